//! Voices, their own backings and other music, read into memory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use moodnet::{Error, contain_panic, is_audio_file, walk_matching};
use moodnet_audio::{SAMPLE_RATE_HZ, SampleSink, decode};
use rayon::prelude::*;

use crate::progress::Stage;
use crate::{OnProgress, TrainError};

/// The start of a longer file is enough, and keeps the recordings varied.
const MAX_SECONDS: usize = 300;
/// These take 9 GB.
const MAX_HOURS: usize = 40;
/// One of this many singers, and of this many pieces of music, is kept for the score.
const SINGERS_PER_TEST: usize = 6;
const MUSIC_PER_TEST: usize = 10;

/// Mono samples at [`SAMPLE_RATE_HZ`].
#[derive(Default)]
pub(super) struct Recordings {
    pub singers: BTreeSet<String>,
    /// A voice and its backing, of one length.
    pub pairs: Vec<[Vec<f32>; 2]>,
    pub music: Vec<Vec<f32>>,
}

struct Start(Vec<f32>);

impl SampleSink for Start {
    fn push(&mut self, samples: &[f32]) {
        self.0.extend(samples.iter().take(MAX_SECONDS * SAMPLE_RATE_HZ as usize - self.0.len()));
    }
}

impl Recordings {
    /// Those to train on and those to score on. A bad file costs that file and adds to `problems`.
    pub fn read(
        stems: &Path,
        music: &[PathBuf],
        problems: &mut Vec<String>,
        progress: &OnProgress<'_>,
    ) -> Result<[Self; 2], TrainError> {
        let stem_files = audio_files(stems, problems)?;
        let pairs = find_pairs(&stem_files, problems);
        // As music, a tested singer's files would be trained on.
        let taken: BTreeSet<PathBuf> =
            stem_files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let is_music =
            |file: &&PathBuf| file.canonicalize().is_ok_and(|file| !taken.contains(&file));
        let music: Vec<Vec<PathBuf>> =
            music.iter().map(|folder| audio_files(folder, problems)).collect::<Result<_, _>>()?;
        let files: Vec<&PathBuf> = pairs
            .iter()
            .flat_map(|(_, files)| files)
            .chain(music.iter().flatten().filter(is_music))
            .collect();
        let (stage, total) =
            (Stage::start("Reading recordings", files.len(), progress)?, AtomicUsize::new(0));
        let read = |path: &&PathBuf| {
            let samples = read_samples(path);
            if total.fetch_add(samples.as_ref().map_or(0, Vec::len), Ordering::Relaxed)
                / SAMPLE_RATE_HZ as usize
                > MAX_HOURS * 3600
            {
                return Err(TrainError::Data(format!(
                    "the recordings are longer than the limit of {MAX_HOURS} hours"
                )));
            }
            stage.step().map(|()| samples)
        };
        let decoded: Vec<_> = files.par_iter().map(read).collect::<Result<_, _>>()?;
        let mut decoded = decoded
            .into_iter()
            .map(|samples| samples.map_err(|error| problems.push(error.to_string())).ok());

        let pairs = pairs
            .iter()
            .filter_map(|(singer, _)| Some((singer, decoded.next()?.zip(decoded.next()?)?)));
        let pairs: Vec<_> = pairs.collect();
        let singers: BTreeSet<&String> = pairs.iter().map(|(singer, _)| *singer).collect();
        if singers.len() < 2 {
            let cause = "a separator needs two or more singers, with files named SINGER_SONG.voice.wav and SINGER_SONG.backing.wav, in any audio format";
            return Err(Error::file(stems, cause).into());
        }
        let tested: Vec<&String> = singers.into_iter().skip(1).step_by(SINGERS_PER_TEST).collect();
        let mut parts = [Self::default(), Self::default()];
        for (singer, (mut voice, mut backing)) in pairs {
            voice.truncate(backing.len());
            backing.truncate(voice.len());
            let part = &mut parts[usize::from(tested.contains(&singer))];
            part.singers.insert(singer.clone());
            part.pairs.push([voice, backing]);
        }
        for (index, samples) in decoded.flatten().enumerate() {
            parts[usize::from(index % MUSIC_PER_TEST == 1)].music.push(samples);
        }
        Ok(parts)
    }
}

fn audio_files(folder: &Path, problems: &mut Vec<String>) -> Result<Vec<PathBuf>, Error> {
    folder.metadata().map_err(|error| Error::file(folder, error))?;
    let found = walk_matching(folder, is_audio_file);
    let files: Vec<PathBuf> = found
        .filter_map(|file| file.map_err(|(_, error)| problems.push(error.to_string())).ok())
        .collect();
    if files.is_empty() { Err(Error::file(folder, "it holds no audio files")) } else { Ok(files) }
}

/// Each voice's singer, with its file and that of its backing.
fn find_pairs(files: &[PathBuf], problems: &mut Vec<String>) -> Vec<(String, [PathBuf; 2])> {
    let key = |file: &Path| file.with_extension("").to_string_lossy().to_lowercase();
    let by_key: std::collections::HashMap<String, &PathBuf> =
        files.iter().map(|file| (key(file), file)).collect();
    let pair = |voice: &PathBuf| {
        let name = key(voice).strip_suffix(".voice")?.to_owned();
        let backing: &PathBuf = by_key.get(&format!("{name}.backing"))?;
        let singer = Path::new(&name).file_name()?.to_str()?.split('_').next()?.to_owned();
        Some((singer, [voice.clone(), backing.clone()]))
    };
    let pairs: Vec<_> = files.iter().filter_map(pair).collect();
    let paired: BTreeSet<&PathBuf> = pairs.iter().flat_map(|(_, files)| files).collect();
    let unpaired = files.iter().filter(|file| !paired.contains(file));
    problems.extend(unpaired.map(|file| {
        Error::file(file, "it is not one of a pair of NAME.voice and NAME.backing files")
            .to_string()
    }));
    pairs
}

fn read_samples(path: &Path) -> Result<Vec<f32>, Error> {
    let read = || {
        decode(path, SAMPLE_RATE_HZ, || Start(Vec::new())).map_err(|error| Error::file(path, error))
    };
    let Start(samples) = contain_panic(path, read)?.sink;
    if samples.len() < SAMPLE_RATE_HZ as usize || super::score::energy(&samples) < 1e-6 {
        return Err(Error::file(path, "it is silent or under 1 s long"));
    }
    Ok(samples)
}
