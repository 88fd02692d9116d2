//! Mood over time.

use moodnet_audio::{AudioFeatures, Segment};
use moodnet_lyrics::Line;

use crate::analyze::ReadableLyrics;
use crate::model::Classify;
use crate::{Error, Model, Moment};

/// The length of a moment when there are only lyrics.
const STEP_SECONDS: f64 = 10.0;
/// A line counts for the moments within this many seconds of its start.
const LINE_REACH_SECONDS: f64 = 5.0;

impl Model {
    /// A moment for each segment, or without audio for each stretch in which a line starts.
    pub(crate) fn timeline<C: Classify>(
        &self,
        classifier: &C,
        segments: &[Segment],
        lyrics: Option<&ReadableLyrics<'_>>,
    ) -> Result<Vec<Moment>, Error> {
        let lines: &[Line] = lyrics.map_or(&[], |lyrics| &lyrics.lyrics.lines);
        let is_timed = lines.iter().all(|line| line.start.is_some());
        let untimed = lyrics
            .filter(|_| !is_timed)
            .map_or(Ok(None), |lyrics| classifier.encode_lyrics(&lyrics.lines, &lyrics.shape))?;
        let lyrics_between = |start: f64, end: f64| -> Result<Option<C::Lyrics>, Error> {
            if !is_timed {
                return Ok(untimed.clone());
            }
            let index = |time: f64| lines.partition_point(|line| line.start < Some(time));
            let near = &lines[index(start - LINE_REACH_SECONDS)..index(end + LINE_REACH_SECONDS)];
            let words = Line::words_of(near);
            lyrics
                .filter(|_| !words.is_empty())
                .map_or(Ok(None), |lyrics| classifier.encode_lyrics(&words, &lyrics.shape))
        };
        let moment = |start: f64, end: f64, segments: &[Segment]| {
            let verdict =
                self.verdict(&classifier.predict(segments, lyrics_between(start, end)?.as_ref())?);
            Ok(Moment { start, end, position: verdict.position, labels: verdict.labels })
        };

        if segments.is_empty() {
            let mut starts: Vec<f64> = lines
                .iter()
                .filter_map(|line| Some((line.start? / STEP_SECONDS).floor() * STEP_SECONDS))
                .collect();
            starts.dedup();
            return starts.iter().map(|&start| moment(start, start + STEP_SECONDS, &[])).collect();
        }
        // With its neighbours, a segment of descriptors spans the 30 s that classifiers are trained on.
        let reach = usize::from(self.audio_features() == AudioFeatures::Descriptors);
        let around = |index: usize| {
            &segments[index.saturating_sub(reach)..segments.len().min(index + reach + 1)]
        };
        let moments = segments.iter().enumerate();
        moments.map(|(index, segment)| moment(segment.start, segment.end, around(index))).collect()
    }
}
