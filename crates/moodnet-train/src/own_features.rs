//! Features that the user computed, as a `.npy` file for each song.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use moodnet::model::{Modality, Sides};
use moodnet::recipe::{AudioFeatures, LyricsFeatures, Method};
use moodnet::{Error, Recipe, contain_panic};
use npyz::{NpyFile, Order};

use crate::dataset::has_extension;
use crate::{Corpus, Entry, LyricsSource, TrainError};

const MAX_WIDTH: u64 = 4096;
const MAX_HEADER_BYTES: usize = 4096;
const MAX_FILE_BYTES: u64 = 1 << 30;

/// Where one modality's `.npy` files are.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnFeatures {
    modality: Modality,
    folder: Option<PathBuf>,
}

impl OwnFeatures {
    /// The sides for which the recipe takes such files.
    pub fn of(recipe: &Recipe) -> Sides<Self> {
        let Method::Stacking(method) = &recipe.method else {
            return Sides::default();
        };
        let source = |modality, is_own: bool, folder: &Option<PathBuf>| {
            (is_own && recipe.uses(modality)).then(|| Self { modality, folder: folder.clone() })
        };
        Sides {
            audio: source(
                Modality::Audio,
                method.audio.features == AudioFeatures::Npy,
                &method.audio.folder,
            ),
            lyrics: source(
                Modality::Lyrics,
                method.lyrics.features == LyricsFeatures::Npy,
                &method.lyrics.folder,
            ),
        }
    }

    pub(crate) fn is_file(path: &Path) -> bool {
        has_extension(path, "npy")
    }

    /// `None` if the song has no such modality and no file. One that has the modality must have the file.
    pub(crate) fn read(&self, entry: &Entry, dataset: &str) -> Result<Option<Vec<f32>>, Error> {
        let (own, is_expected) = match self.modality {
            Modality::Audio => (entry.audio.as_deref(), entry.audio.is_some()),
            Modality::Lyrics => (
                entry.lyrics_file(),
                matches!(entry.lyrics, LyricsSource::File(_) | LyricsSource::Text(_)),
            ),
        };
        let name = format!("{}.npy", entry.id);
        let path = match (&self.folder, own) {
            (Some(folder), _) if folder.join(dataset).join(&name).exists() => {
                folder.join(dataset).join(name)
            }
            (Some(folder), _) => folder.join(name),
            (None, Some(own)) if Self::is_file(own) => own.to_owned(),
            (None, Some(own)) => own.with_extension("npy"),
            (None, None) => return Ok(None),
        };
        if !is_expected && !path.exists() {
            return Ok(None);
        }
        let unusable = |error| Error::file(&path, format!("cannot be used as features: {error}"));
        contain_panic(&path, || mean_row(&path).map(Some).map_err(unusable))
    }
}

/// The array's mean over every axis but the last.
fn mean_row(path: &Path) -> io::Result<Vec<f32>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it must be a file of at most 1 GiB"));
    }
    let bytes = std::fs::read(path)?;
    // The parser trusts the header's length, and takes exponential time over nested brackets.
    let length_bytes = if bytes.get(6) == Some(&1) { 2 } else { 4 };
    let length = bytes
        .iter()
        .skip(8)
        .take(length_bytes)
        .rev()
        .fold(0, |length, byte| length << 8 | usize::from(*byte));
    let is_plain = |header: &[u8]| header.iter().filter(|byte| b"[({".contains(byte)).count() <= 2;
    if length > MAX_HEADER_BYTES
        || !bytes.get(8 + length_bytes..8 + length_bytes + length).is_some_and(is_plain)
    {
        return Err(io::Error::other("it is not a plain array as numpy.save writes it"));
    }
    let open = || NpyFile::new(&bytes[..]);
    let header = open()?;
    let count = header.shape().iter().fold(1, |count: u64, size| count.saturating_mul(*size));
    let width = header.shape().last().copied().unwrap_or(1);
    if count == 0 || width > MAX_WIDTH || count > metadata.len() {
        let shape = header.shape();
        return Err(io::Error::other(format!(
            "its shape is {shape:?}; it must hold that much, with 1 to {MAX_WIDTH} features on the last axis"
        )));
    }
    let values = match header.dtype().descr().trim_matches('\'').get(1..) {
        Some("f2") => widened::<npyz::half::f16>(open()?),
        Some("f4") => widened::<f32>(open()?),
        Some("f8") => widened::<f64>(open()?),
        _ => Err(io::Error::other("it must hold float16, float32 or float64")),
    }?;
    let (rows, mut sums) = ((count / width) as usize, vec![0.0; width as usize]);
    for (index, value) in values.iter().enumerate() {
        sums[if header.order() == Order::C { index % width as usize } else { index / rows }] +=
            value;
    }
    let row: Vec<f32> = sums.iter().map(|sum| (sum / rows as f64) as f32).collect();
    if row.iter().all(|value| value.is_finite()) {
        Ok(row)
    } else {
        Err(io::Error::other("it holds NaN or infinity"))
    }
}

fn widened<T: npyz::Deserialize + Into<f64>>(file: NpyFile<&[u8]>) -> io::Result<Vec<f64>> {
    Ok(file.into_vec::<T>()?.into_iter().map(Into::into).collect())
}

/// Leaves out rows whose length is not their source's usual one, and fails if a source has none.
pub(crate) fn check(corpus: &mut Corpus) -> Result<(), TrainError> {
    for (index, source) in corpus.own_features.iter().enumerate() {
        let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
        for row in corpus.examples.iter().filter_map(|example| example.own[index].as_ref()) {
            *counts.entry(row.len()).or_default() += 1;
        }
        let Some((&usual, _)) = counts.iter().max_by_key(|(_, count)| **count) else {
            let place = source.folder.as_ref().map_or("beside it".into(), |folder| {
                format!("in {}, named by its id", folder.display())
            });
            let first = corpus
                .problems
                .iter()
                .find(|problem| problem.contains(".npy"))
                .map(|problem| format!(" ({problem})"));
            return Err(TrainError::Data(format!(
                "no song has a usable .npy file {place}{}",
                first.unwrap_or_default()
            )));
        };
        for example in &mut corpus.examples {
            if let Some(row) = example.own[index].take_if(|row| row.len() != usual) {
                let (id, length) = (&example.id, row.len());
                corpus.problems.push(format!("{id}.npy: it has {length} features on its last axis, and most songs have {usual}"));
            }
        }
    }
    Ok(())
}
