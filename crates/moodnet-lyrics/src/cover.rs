//! A song's cover picture, from its tags or its folder.

use std::fs;
use std::path::{Path, PathBuf};

use lofty::file::TaggedFileExt;
use lofty::picture::PictureType;

use crate::tags;

/// A larger file beside a song is passed over.
const MAX_BYTES: u64 = 32 << 20;
/// In the order in which they are tried.
const NAMES: [&str; 5] = ["cover", "folder", "front", "album", "albumart"];

/// A JPEG, PNG, GIF or WebP picture. None of those can hold a script.
#[derive(Clone, Debug)]
pub struct Cover {
    /// Such as `image/png`. It goes by the bytes, and not by what a tag or a name says.
    pub media_type: &'static str,
    /// Its file.
    pub bytes: Vec<u8>,
}

impl Cover {
    /// The front cover in the song's tags, any other picture there, or one such as `cover.jpg` beside it.
    pub fn find(song: &Path) -> Option<Self> {
        Self::in_tags(song).or_else(|| Self::beside(song))
    }

    fn in_tags(song: &Path) -> Option<Self> {
        let (file, _) = tags::read_with(song, tags::options().read_cover_art(true)).ok()??;
        let mut pictures: Vec<_> = file.tags().iter().flat_map(lofty::tag::Tag::pictures).collect();
        pictures.sort_by_key(|picture| picture.pic_type() != PictureType::CoverFront);
        pictures.into_iter().find_map(|picture| Self::new(picture.data().into()))
    }

    fn beside(song: &Path) -> Option<Self> {
        let rank = |path: PathBuf| {
            let stem = path.file_stem()?;
            let rank = NAMES.iter().position(|name| stem.eq_ignore_ascii_case(name))?;
            path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
            Some((rank, path))
        };
        let entries = song.parent()?.read_dir().ok()?.flatten();
        let mut found: Vec<_> = entries.filter_map(|entry| rank(entry.path())).collect();
        found.sort();
        found.into_iter().find_map(|(_, path)| Self::new(fs::read(path).ok()?))
    }

    fn new(bytes: Vec<u8>) -> Option<Self> {
        let media_type = match bytes[..] {
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [b'G', b'I', b'F', b'8', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return None,
        };
        Some(Self { media_type, bytes })
    }
}
