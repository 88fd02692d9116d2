//! The private parsers, for `fuzz/`. Each function panics if its parser breaks a promise.

use std::path::Path;

use crate::scan::cue;
use crate::tags::{Field, Source, Tagged};

/// A sheet's tracks come in order.
pub fn cue_sheet(text: &str) {
    for (name, tracks) in cue::parse(text).unwrap_or_default() {
        assert!(tracks.len() > 1 && tracks.is_sorted_by(|one, next| one.start < next.start));
        cue::meant(&name, None, &["a.flac".as_ref()]);
    }
}

/// A file that takes a mood then reads it back. The file is changed.
pub fn tags(path: &Path) {
    let open = || Source::new(std::fs::File::open(path).unwrap()).unwrap();
    let (source, mood) = (open(), ["sad".to_owned()]);
    cue::embedded(path);
    let Ok(tagged) = Tagged::read(&source) else { return };
    let mut tag = tagged.tag.clone();
    let written = tag
        .values(&Field::Mood)
        .and_then(|_| tag.set(&Field::Mood, &tag.written(&Field::Mood, &mood)));
    let Ok(splices) = written.and_then(|()| tagged.splices(&source, Some(&tag))) else { return };
    let mut bytes = std::fs::read(path).unwrap();
    for (place, new) in splices.into_iter().rev() {
        bytes.splice(place.start as usize..place.end as usize, new);
    }
    std::fs::write(path, bytes).unwrap();
    // One that cannot be read again is refused before it replaces the song.
    if let Ok(changed) = Tagged::read(&open()) {
        assert_eq!(changed.tag.values(&Field::Mood).unwrap(), mood);
    }
}
