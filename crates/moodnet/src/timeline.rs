//! Mood over time.

use moodnet_audio::Segment;
use moodnet_lyrics::{Line, shape, tokenize};

use crate::analyze::ReadableLyrics;
use crate::model::{Features, Sides};
use crate::{Model, Moment};

/// The length of a moment when there are only lyrics.
const STEP_SECONDS: f64 = 10.0;
/// A line counts for the moments within this many seconds of its start.
const LINE_REACH_SECONDS: f64 = 5.0;

impl Model {
    /// A moment for each segment, or without audio for each stretch in which a line starts.
    pub(crate) fn timeline(
        &self,
        segments: &[Segment],
        lyrics: Option<&ReadableLyrics<'_>>,
    ) -> Vec<Moment> {
        let lines: &[Line] = lyrics.map_or(&[], |lyrics| &lyrics.lyrics.lines);
        let whole_shape = lyrics.map(|lyrics| shape(&lyrics.words));
        let is_timed = lines.iter().all(|line| line.start.is_some());
        let untimed = self
            .lyrics
            .as_ref()
            .zip(lyrics)
            .filter(|_| !is_timed)
            .map(|(encoder, lyrics)| encoder.encode(&lyrics.words));
        let lyrics_between = |start: f64, end: f64| -> Option<Features> {
            if !is_timed {
                return untimed.clone();
            }
            let index = |time: f64| lines.partition_point(|line| line.start < Some(time));
            let near = &lines[index(start - LINE_REACH_SECONDS)..index(end + LINE_REACH_SECONDS)];
            let words: Vec<String> = near.iter().flat_map(|line| tokenize(&line.text)).collect();
            let encoder = self.lyrics.as_ref().filter(|_| !words.is_empty())?;
            Some(encoder.encode_passage(&words, &whole_shape?))
        };
        let moment = |start: f64, end: f64, audio: Option<Features>| {
            let verdict = self.judge(&Sides { audio, lyrics: lyrics_between(start, end) });
            Moment { start, end, position: verdict.position, labels: verdict.labels }
        };

        if segments.is_empty() {
            let mut starts: Vec<f64> = lines
                .iter()
                .filter_map(|line| Some((line.start? / STEP_SECONDS).floor() * STEP_SECONDS))
                .collect();
            starts.dedup();
            return starts.iter().map(|&start| moment(start, start + STEP_SECONDS, None)).collect();
        }
        // With its neighbours a segment spans the 30 s that classifiers are trained on.
        let around =
            |index: usize| &segments[index.saturating_sub(1)..segments.len().min(index + 2)];
        let moments = segments.iter().enumerate();
        moments
            .map(|(index, segment)| {
                moment(segment.start, segment.end, self.encode_audio(around(index)))
            })
            .collect()
    }
}
