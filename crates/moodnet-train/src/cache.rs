//! Features on disk, so that each song is decoded once and a network need not hold them all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use moodnet::{Error, contain_panic};
use moodnet_audio::{
    AudioFeatures, AudioProfile, DESCRIPTOR_COUNT, DESCRIPTOR_VERSION, MEL_STEP_DB, MEL_VERSION,
    Segment, Sound, mean_descriptors,
};
use moodnet_lyrics::TEXT_VERSION;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::TrainError;

/// Parts a song's segments. It is far under the quietest level.
const SEGMENT_END: i16 = i16::MIN;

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
        if let Some(bytes) =
            self.load(DESCRIPTORS, fingerprint).filter(|bytes| bytes.len() == 4 * DESCRIPTOR_COUNT)
        {
            return Ok(bytes
                .as_chunks()
                .0
                .iter()
                .map(|bytes| f32::from_le_bytes(*bytes))
                .collect());
        }
        let (segments, is_final) = read_segments(song, AudioFeatures::Descriptors)?;
        let descriptors = mean_descriptors(&segments);
        if is_final {
            self.store(
                DESCRIPTORS,
                fingerprint,
                descriptors.iter().flat_map(|value| value.to_le_bytes()).collect(),
            )
            .ok();
        }
        Ok(descriptors)
    }

    /// Makes sure that the song's spectrograms are here, and gives their key. The inner error is the song's own.
    pub(crate) fn keep_spectrograms(
        &self,
        song: &Path,
        fingerprint: u64,
    ) -> Result<Result<u64, Error>, TrainError> {
        if self.load(SPECTROGRAMS, fingerprint).is_some() {
            return Ok(Ok(fingerprint));
        }
        let (segments, is_final) = match read_segments(song, AudioFeatures::Spectrogram) {
            Ok(found) => found,
            Err(error) => return Ok(Err(error)),
        };
        let mut bytes = Vec::new();
        for Segment { values, .. } in &segments {
            let steps = values.iter().map(|level| (level / MEL_STEP_DB) as i16);
            bytes.extend(steps.chain([SEGMENT_END]).flat_map(i16::to_le_bytes));
        }
        let key = if is_final { fingerprint } else { xxh3_64(&bytes) };
        self.keep(SPECTROGRAMS, key, bytes).map(Ok)
    }

    /// A spectrogram for each of a song's segments.
    pub(crate) fn spectrograms(&self, key: u64) -> Result<Vec<Vec<f32>>, TrainError> {
        let bytes = self.fetch(SPECTROGRAMS, key)?;
        let segments = bytes.as_chunks().0.split(|bytes| *bytes == SEGMENT_END.to_le_bytes());
        let levels = |segment: &[[u8; 2]]| {
            segment
                .iter()
                .map(|bytes| f32::from(i16::from_le_bytes(*bytes)) * MEL_STEP_DB)
                .collect()
        };
        Ok(segments.filter(|segment| !segment.is_empty()).map(levels).collect())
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
            self.failure(&format!("a network needs the feature cache, which cannot be written ({error}); make room, or name another folder with --cache"))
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
fn read_segments(song: &Path, features: AudioFeatures) -> Result<(Vec<Segment>, bool), Error> {
    let profile = contain_panic(song, || {
        AudioProfile::read(song, features).map_err(|error| Error::file(song, error))
    })?;
    match profile.sound {
        Sound::Segments(segments) => Ok((segments, profile.notes.is_empty())),
        Sound::Silent => Err(Error::file(song, "it is silent")),
        Sound::TooShort => Err(Error::file(song, "it is too short")),
    }
}
