//! Separates audio of any length, a piece at a time.

use moodnet_audio::{Audio, SampleSink, decode_channels};

use super::Separator;
use crate::{Error, contain_panic};

const PIECE_SECONDS: usize = 20;
/// Pieces fade into each other over this time, since the network knows least at their ends.
const OVERLAP_SECONDS: usize = 2;

/// Takes a song's voice and backing, in which the samples of two channels take turns.
pub(super) trait StemSink {
    fn write(&mut self, voice: &[f32], backing: &[f32]) -> Result<(), Error>;
}

/// A song's two parts, which add up to it. The samples of two channels take turns.
#[derive(Clone, Debug, Default)]
pub struct Stems {
    /// The song's own sample rate.
    pub rate_hz: u32,
    /// 1 or 2.
    pub channels: usize,
    /// The singing.
    pub voice: Vec<f32>,
    /// The rest.
    pub backing: Vec<f32>,
    /// What the decoder skipped or changed.
    pub notes: Vec<String>,
}

impl StemSink for Stems {
    fn write(&mut self, voice: &[f32], backing: &[f32]) -> Result<(), Error> {
        self.voice.extend_from_slice(voice);
        self.backing.extend_from_slice(backing);
        Ok(())
    }
}

impl Separator {
    /// What [`Self::write_stems`] writes, in memory.
    pub fn stems<'a>(&self, song: impl Into<Audio<'a>>) -> Result<Stems, Error> {
        let open = |rate_hz, channels| Ok(Stems { rate_hz, channels, ..Stems::default() });
        self.separate_into(song.into(), &open).map(|(stems, notes)| Stems { notes, ..stems })
    }

    /// Fills the sink that `open` makes for a sample rate and channels. Also gives the decoder's notes.
    pub(super) fn separate_into<S: StemSink>(
        &self,
        song: Audio<'_>,
        open: &dyn Fn(u32, usize) -> Result<S, Error>,
    ) -> Result<(S, Vec<String>), Error> {
        let name = song.name();
        let pieces = || Pieces {
            separator: self,
            open,
            rate_hz: 0,
            channels: 0,
            pending: Vec::new(),
            fading: Vec::new(),
            sink: Ok(None),
        };
        let decoded = contain_panic(name, || {
            decode_channels(song, pieces).map_err(|error| Error::audio(name, error))
        })?;
        let mut pieces = decoded.sink;
        let is_empty = pieces.pending.is_empty();
        if !is_empty {
            pieces.write_piece(pieces.pending.len(), 0)?;
        }
        let sink = pieces.sink?.filter(|_| !is_empty);
        Ok((sink.ok_or_else(|| Error::file(name, "it holds no samples"))?, decoded.notes))
    }
}

struct Pieces<'a, S> {
    separator: &'a Separator,
    open: &'a dyn Fn(u32, usize) -> Result<S, Error>,
    rate_hz: u32,
    channels: usize,
    /// The frames that are not written yet.
    pending: Vec<f32>,
    /// The last piece's voice for the first of those.
    fading: Vec<f32>,
    /// There once the format is known; or else the first error.
    sink: Result<Option<S>, Error>,
}

impl<S: StemSink> SampleSink for Pieces<'_, S> {
    fn start(&mut self, rate_hz: u32, channels: usize) {
        (self.rate_hz, self.channels) = (rate_hz, channels);
        self.sink = (self.open)(rate_hz, channels).map(Some);
    }

    fn push(&mut self, samples: &[f32]) {
        let Ok(Some(_)) = self.sink else { return };
        let second = self.rate_hz as usize * self.channels;
        self.pending.extend_from_slice(samples);
        // What is left for the last piece is long enough to be judged by.
        while self.pending.len() >= PIECE_SECONDS * second * 5 / 4 {
            if let Err(error) = self.write_piece(PIECE_SECONDS * second, OVERLAP_SECONDS * second) {
                (self.sink, self.pending) = (Err(error), Vec::new());
            }
        }
    }
}

impl<S: StemSink> Pieces<'_, S> {
    /// Separates the first `length` samples, and writes all but the last `overlap` of them.
    fn write_piece(&mut self, length: usize, overlap: usize) -> Result<(), Error> {
        let (mix, count) = (&self.pending[..length], self.channels);
        let channels: Vec<Vec<f32>> = (0..count)
            .map(|channel| mix[channel..].iter().step_by(count).copied().collect())
            .collect();
        let voices = self
            .separator
            .voice(&channels.iter().map(Vec::as_slice).collect::<Vec<_>>(), self.rate_hz)?;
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
        let backing: Vec<f32> = mix.iter().zip(&voice).map(|(mix, voice)| mix - voice).collect();
        if let Ok(Some(sink)) = &mut self.sink {
            sink.write(&voice, &backing)?;
        }
        self.pending.drain(..length - overlap);
        Ok(())
    }
}
