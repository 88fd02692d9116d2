//! A song's voice and backing as two WAV files.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::Path;

use hound::{SampleFormat, WavSpec, WavWriter};
use tempfile::NamedTempFile;

use super::Separator;
use super::pieces::StemSink;
use crate::Error;
use crate::output::{nameless_beside, temporary_beside};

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
        let open = |sample_rate, channels| {
            let spec = WavSpec {
                channels: channels as u16,
                sample_rate,
                bits_per_sample: 32,
                sample_format: SampleFormat::Float,
            };
            let open = |path| Stem::open(path, spec).map_err(|error| unwritable(path, error));
            Ok(StemFiles { song, stems: [open(voice)?, open(backing)?] })
        };
        let (StemFiles { stems, .. }, notes) = self.separate_into(song.into(), &open)?;
        let close = |stem: Stem<'_>, path| stem.close().map_err(|error| unwritable(path, error));
        let [voice_stem, backing_stem] = stems;
        let files = [close(voice_stem, voice)?, close(backing_stem, backing)?];
        for (file, path) in files.into_iter().zip([voice, backing]) {
            file.persist(path).map_err(|error| unwritable(path, error.error))?;
        }
        Ok(notes)
    }
}

struct Stem<'a> {
    path: &'a Path,
    writer: WavWriter<BufWriter<File>>,
    /// It has no name, so nothing is left of it if the program is killed.
    file: File,
}

impl<'a> Stem<'a> {
    fn open(path: &'a Path, spec: WavSpec) -> hound::Result<Self> {
        let file = nameless_beside(path)?;
        let handle = BufWriter::with_capacity(1 << 16, file.try_clone()?);
        Ok(Self { path, writer: WavWriter::new(handle, spec)?, file })
    }

    fn close(mut self) -> hound::Result<NamedTempFile> {
        self.writer.finalize()?;
        let mut named = temporary_beside(self.path)?;
        self.file.rewind()?;
        io::copy(&mut self.file, named.as_file_mut())?;
        Ok(named.as_file().sync_all().map(|()| named)?)
    }
}

struct StemFiles<'a> {
    song: &'a Path,
    stems: [Stem<'a>; 2],
}

impl StemSink for StemFiles<'_> {
    fn write(&mut self, voice: &[f32], backing: &[f32]) -> Result<(), Error> {
        for (Stem { path, writer, .. }, samples) in self.stems.iter_mut().zip([voice, backing]) {
            if writer.len() as usize + samples.len() > MAX_SAMPLES {
                let cause = "its stems would be over a WAV file's 4 GiB, which is 3 hours of CD audio; cut it into parts";
                return Err(Error::file(self.song, cause));
            }
            samples
                .iter()
                .try_for_each(|sample| writer.write_sample(*sample))
                .map_err(|error| unwritable(path, error))?;
        }
        Ok(())
    }
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("cannot be written: {cause}"))
}
