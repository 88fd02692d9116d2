//! Mood line by line.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use moodnet_lyrics::{Line, Lyrics};
use serde::Serialize;

use crate::model::{Classify, Heard, with_classifier};
use crate::{Error, LabelKind, Model};

/// Only so many different lines of one song are judged.
const MAX_JUDGED_LINES: usize = 1000;

/// A line of lyrics, and what it says when it is read by itself.
#[derive(Clone, Debug, Serialize)]
pub struct LineMood {
    /// When it is sung, in seconds, if the lyrics are timed.
    pub start: Option<f64>,
    /// Its words.
    pub text: String,
    /// Its best label in the main set, unless the model cannot read it.
    pub mood: Option<String>,
    /// That label's score.
    pub score: Option<f32>,
}

impl Model {
    /// Every line of the lyrics, even if the model does not read them.
    pub fn analyze_lines(&self, lyrics: &Lyrics) -> Result<Vec<LineMood>, Error> {
        with_classifier!(&self.classifier, |classifier| self.lines_with(classifier, lyrics))
    }

    fn lines_with(
        &self,
        classifier: &impl Classify,
        lyrics: &Lyrics,
    ) -> Result<Vec<LineMood>, Error> {
        let main = self.heads.first().filter(|head| head.kind != LabelKind::Number);
        let readable = self.read(lyrics).ok().zip(main);
        let judge = |line: &Line| -> Result<Option<(String, f32)>, Error> {
            let Some((readable, main)) = &readable else { return Ok(None) };
            let encoded = readable.encode_lines(classifier, std::slice::from_ref(line))?;
            let verdict = self.judge(classifier, Heard::default(), encoded.as_ref())?;
            Ok(verdict
                .labels
                .get(&main.name)
                .map(|label| (label.best.clone(), label.scores[&label.best])))
        };
        let (mut judged, mut lines) = (HashMap::new(), Vec::new());
        for line in &lyrics.lines {
            let has_room = judged.len() < MAX_JUDGED_LINES;
            let (mood, score) = match judged.entry(&line.text) {
                Entry::Occupied(entry) => Option::clone(entry.get()),
                Entry::Vacant(entry) if has_room => entry.insert(judge(line)?).clone(),
                Entry::Vacant(_) => None,
            }
            .unzip();
            lines.push(LineMood { start: line.start, text: line.text.clone(), mood, score });
        }
        Ok(lines)
    }
}
