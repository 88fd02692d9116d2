//! Features on disk, so that each song is decoded once and a network need not hold them all.

mod packing;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use moodnet::{Error, read_audio};
use moodnet_audio::{
    AudioFeatures, CLIP_VERSION, DESCRIPTOR_COUNT, DESCRIPTOR_VERSION, MEL_VERSION, Segment, Sound,
    mean_descriptors,
};
use moodnet_lyrics::TEXT_VERSION;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::TrainError;

/// A folder of features, named by their kind, its version and a hash of the song.
///
/// It is safe to delete between runs, and to share. A damaged entry is computed again. The
/// default keeps nothing past the run.
#[derive(Clone, Debug, Default)]
pub struct FeatureCache {
    folder: Option<PathBuf>,
    _temporary: Option<Arc<TempDir>>,
}

/// A kind of entry: its name and version.
pub(crate) type EntryKind = (&'static str, u32);
const DESCRIPTORS: EntryKind = ("descriptors", DESCRIPTOR_VERSION);
const SPECTROGRAMS: EntryKind = ("spectrograms", MEL_VERSION);
const CLIPS: EntryKind = ("clips", CLIP_VERSION);
const LINES: EntryKind = ("lines", TEXT_VERSION);

impl FeatureCache {
    /// A cache inside `folder`, which is created on first use.
    pub fn new(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), _temporary: None }
    }

    /// This cache, or a temporary one if it has no folder.
    pub(crate) fn writable(&self) -> Result<Self, Error> {
        if self.folder.is_some() {
            return Ok(self.clone());
        }
        let folder =
            tempfile::tempdir().map_err(|error| Error::file(&std::env::temp_dir(), error))?;
        Ok(Self { folder: Some(folder.path().to_owned()), _temporary: Some(folder.into()) })
    }

    /// The descriptors of the song with this fingerprint.
    pub(crate) fn descriptors(&self, song: &Path, fingerprint: u64) -> Result<Vec<f32>, Error> {
        self.descriptors_from(fingerprint, || {
            read_segments(song, AudioFeatures::Descriptors, false)
        })
    }

    /// The same, where `read` gives the song's segments and whether they are final.
    pub(crate) fn descriptors_from<T: AsRef<[Segment]>>(
        &self,
        fingerprint: u64,
        read: impl FnOnce() -> Result<(T, bool), Error>,
    ) -> Result<Vec<f32>, Error> {
        self.row(DESCRIPTORS, fingerprint, Some(DESCRIPTOR_COUNT), || {
            read().map(|(segments, is_final)| (mean_descriptors(segments.as_ref()), is_final))
        })
    }

    /// A row of numbers from here, if it has any `width` that is known, or else from `compute`, which
    /// also says whether it may be kept.
    pub(crate) fn row(
        &self,
        kind: EntryKind,
        key: u64,
        width: Option<usize>,
        compute: impl FnOnce() -> Result<(Vec<f32>, bool), Error>,
    ) -> Result<Vec<f32>, Error> {
        let fits = |bytes: &Vec<u8>| width.is_none_or(|width| bytes.len() == 4 * width);
        if let Some(bytes) = self.load(kind, key).filter(fits) {
            return Ok(bytes
                .as_chunks()
                .0
                .iter()
                .map(|bytes| f32::from_le_bytes(*bytes))
                .collect());
        }
        let (row, is_final) = compute()?;
        if is_final {
            self.store(kind, key, row.iter().flat_map(|value| value.to_le_bytes()).collect()).ok();
        }
        Ok(row)
    }

    /// Makes sure that the song's spectrograms or clips are here, and gives their key. The inner
    /// error is the song's own.
    pub(crate) fn keep_segments(
        &self,
        song: &Path,
        fingerprint: u64,
        features: AudioFeatures,
    ) -> Result<Result<u64, Error>, TrainError> {
        let (kind, key) = match features {
            AudioFeatures::Clips(clips) => {
                (CLIPS, xxh3_64(format!("{fingerprint} {clips:?}").as_bytes()))
            }
            _ => (SPECTROGRAMS, fingerprint),
        };
        if self.load(kind, key).is_some() {
            return Ok(Ok(key));
        }
        let (segments, is_final) = match read_segments(song, features, false) {
            Ok(found) => found,
            Err(error) => return Ok(Err(error)),
        };
        let bytes = if kind == CLIPS {
            packing::pack_clips(&segments)
        } else {
            packing::pack_spectrograms(&segments)
        };
        self.keep(kind, if is_final { key } else { xxh3_64(&bytes) }, bytes).map(Ok)
    }

    /// The values of each of a song's segments.
    pub(crate) fn segments(
        &self,
        features: AudioFeatures,
        key: u64,
    ) -> Result<Vec<Vec<f32>>, TrainError> {
        Ok(match features {
            AudioFeatures::Clips(_) => packing::unpack_clips(&self.fetch(CLIPS, key)?),
            _ => packing::unpack_spectrograms(&self.fetch(SPECTROGRAMS, key)?),
        })
    }

    /// Makes sure that a song's words are here, and gives their key.
    pub(crate) fn keep_lines(&self, lines: &[Vec<String>]) -> Result<u64, TrainError> {
        let text = lines.iter().map(|words| words.join("\t")).collect::<Vec<_>>().join("\n");
        let key = xxh3_64(text.as_bytes());
        if self.load(LINES, key).is_some() {
            Ok(key)
        } else {
            self.keep(LINES, key, text.into_bytes())
        }
    }

    pub(crate) fn lines(&self, key: u64) -> Result<Vec<Vec<String>>, TrainError> {
        let bytes = self.fetch(LINES, key)?;
        Ok(String::from_utf8_lossy(&bytes)
            .lines()
            .map(|line| line.split('\t').map(String::from).collect())
            .collect())
    }

    pub(crate) fn path(&self, (name, version): EntryKind, key: u64) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{name}-v{version}/{key:016x}")))
    }

    /// An entry is its contents and then their checksum, little-endian.
    pub(crate) fn load(&self, kind: EntryKind, key: u64) -> Option<Vec<u8>> {
        let mut bytes = std::fs::read(self.path(kind, key)?).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(8)?);
        (checksum == xxh3_64(&bytes).to_le_bytes()).then_some(bytes)
    }

    pub(crate) fn store(&self, kind: EntryKind, key: u64, mut bytes: Vec<u8>) -> io::Result<()> {
        let Some(entry) = self.path(kind, key) else { return Ok(()) };
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        let folder = entry.with_file_name("");
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&bytes)?;
        file.persist(entry)?;
        Ok(())
    }

    fn keep(&self, kind: EntryKind, key: u64, bytes: Vec<u8>) -> Result<u64, TrainError> {
        self.store(kind, key, bytes).map(|()| key).map_err(|error| {
            self.failure(&format!("this method needs the feature cache, which cannot be written ({error}); make room, or name another folder with --cache"))
        })
    }

    fn fetch(&self, kind: EntryKind, key: u64) -> Result<Vec<u8>, TrainError> {
        let lost = || {
            self.failure("the feature cache lost an entry during the run; run the command again")
        };
        self.load(kind, key).ok_or_else(lost)
    }

    fn failure(&self, cause: &str) -> TrainError {
        Error::file(self.folder.as_deref().unwrap_or(Path::new("")), cause).into()
    }
}

/// The song's segments, and whether they are final. A song with notes may decode better next
/// time, for example once ffmpeg is there.
pub(crate) fn read_segments(
    song: &Path,
    features: AudioFeatures,
    keeps_sound: bool,
) -> Result<(Vec<Segment>, bool), Error> {
    let profile = read_audio(song, features, keeps_sound)?;
    match profile.sound {
        Sound::Segments(segments) => Ok((segments, profile.notes.is_empty())),
        Sound::Silent => Err(Error::file(song, "it is silent")),
        Sound::TooShort => Err(Error::file(song, "it is too short")),
    }
}
