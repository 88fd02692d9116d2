//! A file of any length to two WAV files, a piece at a time.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::Path;

use hound::{SampleFormat, WavSpec, WavWriter};
use moodnet_audio::{SampleSink, decode_channels};
use tempfile::NamedTempFile;

use super::Separator;
use crate::output::temporary_beside;
use crate::{Error, contain_panic};

const PIECE_SECONDS: usize = 20;
/// Pieces fade into each other over this time, since the network knows least at their ends.
const OVERLAP_SECONDS: usize = 2;
/// A WAV file gives its size in 32 bits.
const MAX_SAMPLES: usize = (u32::MAX as usize - 1024) / size_of::<f32>();

impl Separator {
    /// Writes a song's voice and its backing as 32-bit float WAV files, at its own sample rate and
    /// in mono or stereo. They add up to the song, and take their places only once both are whole.
    /// Returns what the decoder skipped or changed.
    pub fn write_stems(
        &self,
        song: &Path,
        voice: &Path,
        backing: &Path,
    ) -> Result<Vec<String>, Error> {
        let paths = [voice, backing];
        let sink = || Stems {
            separator: self,
            song,
            paths,
            pending: Vec::new(),
            fading: Vec::new(),
            files: Ok(Vec::new()),
        };
        let decoded = contain_panic(song, || {
            decode_channels(song, sink).map_err(|error| Error::file(song, error))
        })?;
        decoded.sink.finish().map(|()| decoded.notes)
    }
}

struct Stem {
    writer: WavWriter<BufWriter<File>>,
    /// It has no name, so nothing is left of it if the program is killed.
    file: File,
}

struct Stems<'a> {
    separator: &'a Separator,
    song: &'a Path,
    paths: [&'a Path; 2],
    /// The frames that are not written yet.
    pending: Vec<f32>,
    /// The last piece's voice for the first of those.
    fading: Vec<f32>,
    /// One for each path, once the format is known; or else the first error.
    files: Result<Vec<Stem>, Error>,
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("cannot be written: {cause}"))
}

impl SampleSink for Stems<'_> {
    fn start(&mut self, sample_rate: u32, channels: usize) {
        let spec = WavSpec {
            channels: channels as u16,
            sample_rate,
            bits_per_sample: 32,
            sample_format: SampleFormat::Float,
        };
        let open = |path: &Path| -> hound::Result<Stem> {
            let file = tempfile::tempfile_in(std::path::absolute(path)?.with_file_name(""))?;
            let handle = BufWriter::with_capacity(1 << 16, file.try_clone()?);
            Ok(Stem { writer: WavWriter::new(handle, spec)?, file })
        };
        self.files = self
            .paths
            .iter()
            .map(|path| open(path).map_err(|error| unwritable(path, error)))
            .collect();
    }

    fn push(&mut self, samples: &[f32]) {
        let Some(spec) = self.spec() else { return };
        let second = spec.sample_rate as usize * usize::from(spec.channels);
        self.pending.extend_from_slice(samples);
        // What is left for the last piece is long enough to be judged by.
        while self.pending.len() >= PIECE_SECONDS * second * 5 / 4 {
            if let Err(error) =
                self.write_piece(spec, PIECE_SECONDS * second, OVERLAP_SECONDS * second)
            {
                (self.files, self.pending) = (Err(error), Vec::new());
            }
        }
    }
}

impl Stems<'_> {
    fn spec(&self) -> Option<WavSpec> {
        Some(self.files.as_ref().ok()?.first()?.writer.spec())
    }

    /// Separates the first `length` samples, and writes all but the last `overlap` of them.
    fn write_piece(&mut self, spec: WavSpec, length: usize, overlap: usize) -> Result<(), Error> {
        let (mix, count) = (&self.pending[..length], usize::from(spec.channels));
        let channels: Vec<Vec<f32>> = (0..count)
            .map(|channel| mix[channel..].iter().step_by(count).copied().collect())
            .collect();
        let voices = self
            .separator
            .voice(&channels.iter().map(Vec::as_slice).collect::<Vec<_>>(), spec.sample_rate)?;
        let mut voice = vec![0.0; length];
        for (channel, samples) in voices.iter().enumerate() {
            voice[channel..]
                .iter_mut()
                .step_by(count)
                .zip(samples)
                .for_each(|(slot, sample)| *slot = *sample);
        }
        for (index, (sample, earlier)) in voice.iter_mut().zip(&self.fading).enumerate() {
            *sample = earlier + (*sample - earlier) * index as f32 / self.fading.len() as f32;
        }
        self.fading = voice.split_off(length - overlap);
        let backing = mix.iter().zip(&voice).map(|(mix, voice)| mix - voice).collect();
        let stems = self.files.iter_mut().flatten().zip(self.paths);
        for ((Stem { writer, .. }, path), samples) in stems.zip([voice, backing]) {
            if writer.len() as usize + samples.len() > MAX_SAMPLES {
                let cause = "its stems would be over a WAV file's 4 GiB, which is 3 hours of CD audio; cut it into parts";
                return Err(Error::file(self.song, cause));
            }
            samples
                .into_iter()
                .try_for_each(|sample| writer.write_sample(sample))
                .map_err(|error| unwritable(path, error))?;
        }
        self.pending.drain(..length - overlap);
        Ok(())
    }

    fn finish(mut self) -> Result<(), Error> {
        let Some(spec) = self.spec().filter(|_| !self.pending.is_empty()) else {
            return self.files.and(Err(Error::file(self.song, "it holds no samples")));
        };
        self.write_piece(spec, self.pending.len(), 0)?;
        let close = |Stem { writer, mut file }, path: &Path| -> hound::Result<NamedTempFile> {
            writer.finalize()?;
            let mut named = temporary_beside(path)?;
            file.rewind()?;
            io::copy(&mut file, named.as_file_mut())?;
            Ok(named.as_file().sync_all().map(|()| named)?)
        };
        let stems = self.files?.into_iter().zip(self.paths);
        let files: Vec<_> = stems
            .map(|(stem, path)| close(stem, path).map_err(|error| unwritable(path, error)))
            .collect::<Result<_, _>>()?;
        for (file, path) in files.into_iter().zip(self.paths) {
            file.persist(path).map_err(|error| unwritable(path, error.error))?;
        }
        Ok(())
    }
}
