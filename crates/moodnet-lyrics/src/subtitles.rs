//! SRT and `WebVTT` files.

use crate::Line;

/// One line for each line of each cue, or `None` if the text has no cues.
pub(crate) fn parse(text: &str) -> Option<Vec<Line>> {
    let mut lines = Vec::new();
    let mut cue_start = None;
    for line in text.lines().map(str::trim) {
        match line.split_once("-->").and_then(|(start, _)| seconds(start)) {
            Some(start) => cue_start = Some(start),
            None if line.is_empty()
                && lines.last().is_some_and(|last: &Line| last.start == cue_start) =>
            {
                cue_start = None;
            }
            None if cue_start.is_some() && !line.is_empty() => {
                lines.push(Line { start: cue_start, text: line.into() });
            }
            None => {}
        }
    }
    lines.sort_by(|a, b| a.start.unwrap_or(0.0).total_cmp(&b.start.unwrap_or(0.0)));
    (!lines.is_empty()).then_some(lines)
}

/// Reads `hh:mm:ss,mmm` and `mm:ss.mmm`.
fn seconds(stamp: &str) -> Option<f64> {
    let (whole, fraction) = stamp.trim().split_once([',', '.'])?;
    let fields: Vec<u16> =
        whole.split(':').map(|field| field.parse().ok()).collect::<Option<_>>()?;
    let seconds = fields.iter().fold(0.0, |sum, &field| sum * 60.0 + f64::from(field));
    let fraction: f64 = format!("0.{fraction}").parse().ok().filter(|fraction| *fraction < 1.0)?;
    matches!(fields.len(), 2 | 3).then_some(seconds + fraction)
}
