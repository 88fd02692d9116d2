use std::io;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::LyricsError;

/// Reads a text file of at most `max_bytes` in any common encoding, with `\n` for every line end.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, LyricsError> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file").into());
    }
    match metadata.len() {
        0 => return Err(LyricsError::Empty),
        length if length > max_bytes => return Err(LyricsError::TooLarge(max_bytes)),
        _ => {}
    }
    let bytes = std::fs::read(path)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes, true);
    let (text, _, _) = detector.guess(None, Utf8Detection::Allow).decode(&bytes);
    let text = text.trim_end_matches(['\0', '\x1a']);
    if text.contains('\0') {
        return Err(LyricsError::NotText);
    }
    Ok(unify_line_ends(text))
}

pub(crate) fn unify_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n")
}
