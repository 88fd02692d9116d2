//! Audio descriptors on disk, so that each song is decoded once.

use std::io::Write;
use std::path::{Path, PathBuf};

use moodnet::{Error, contain_panic};
use moodnet_audio::{
    AudioProfile, DESCRIPTOR_COUNT, DESCRIPTOR_VERSION, Sound, fingerprint, mean_descriptors,
};
use xxhash_rust::xxh3::xxh3_64;

/// A folder of descriptors, named by their version and the hash of the audio packets.
///
/// It is safe to delete, and to share between runs. An entry that cannot be read or written is
/// computed again.
#[derive(Clone, Debug)]
pub struct FeatureCache {
    folder: Option<PathBuf>,
}

impl FeatureCache {
    /// A cache inside `folder`, which is created on first use.
    pub fn new(folder: &Path) -> Self {
        Self { folder: Some(folder.join(format!("descriptors-v{DESCRIPTOR_VERSION}"))) }
    }

    /// A cache that keeps nothing.
    pub fn disabled() -> Self {
        Self { folder: None }
    }

    /// The song's fingerprint and descriptors.
    pub(crate) fn describe(&self, song: &Path) -> Result<(u64, Vec<f32>), Error> {
        contain_panic(song, || {
            let fingerprint = fingerprint(song).map_err(|error| Error::file(song, error))?;
            let entry =
                self.folder.as_ref().map(|folder| folder.join(format!("{fingerprint:016x}")));
            if let Some(descriptors) = entry.as_deref().and_then(load) {
                return Ok((fingerprint, descriptors));
            }
            let profile = AudioProfile::read(song).map_err(|error| Error::file(song, error))?;
            let descriptors = match profile.sound {
                Sound::Segments(segments) => mean_descriptors(&segments),
                Sound::Silent => return Err(Error::file(song, "it is silent")),
                Sound::TooShort => return Err(Error::file(song, "it is too short")),
            };
            // A song with notes may decode better next time, for example once ffmpeg is there.
            if let Some(entry) = entry.filter(|_| profile.notes.is_empty()) {
                store(&entry, &descriptors).ok();
            }
            Ok((fingerprint, descriptors))
        })
    }
}

/// An entry is the descriptors and then their checksum, all little-endian.
fn load(entry: &Path) -> Option<Vec<f32>> {
    let bytes = std::fs::read(entry).ok()?;
    let (values, checksum) = bytes.split_at_checked(4 * DESCRIPTOR_COUNT)?;
    (checksum == xxh3_64(values).to_le_bytes())
        .then(|| values.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect())
}

fn store(entry: &Path, descriptors: &[f32]) -> std::io::Result<()> {
    let mut bytes: Vec<u8> = descriptors.iter().flat_map(|value| value.to_le_bytes()).collect();
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    let folder = entry.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&bytes)?;
    file.persist(entry)?;
    Ok(())
}
