//! Packets to samples.

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{
    AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known as codecs,
};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use super::mp3::Mp3Decoder;
use super::opus::OpusDecoder;
use crate::AudioError;

/// An MP3 frame takes up to 511 bytes from earlier ones, of which at the lowest rates little is data.
const RESERVOIR_BYTES: usize = 2048;

/// 18 dB over full scale. One wrong bit in a frame's gain can give 100 dB, beside which a song counts as silence.
const LOUDEST_LOSSY_SAMPLE: f32 = 8.0;

/// The samples of one packet.
#[derive(Default)]
pub(super) struct Frames {
    /// One for each channel.
    pub planes: Vec<Vec<f32>>,
    /// Their speaker mask.
    pub positions: u64,
    pub rate_hz: u32,
    /// Whether damage made it silent, or so loud that it was clipped.
    pub is_marred: bool,
}

pub(super) enum Decoder {
    Symphonia(Box<dyn AudioDecoder>),
    Mp3(Box<Mp3Decoder>),
    Opus(Box<OpusDecoder>),
}

impl Decoder {
    pub fn new(parameters: &AudioCodecParameters) -> Result<Self, AudioError> {
        let decoder = if parameters.codec == codecs::CODEC_ID_MP3 {
            Some(Self::Mp3(Box::new(Mp3Decoder::new())))
        } else if parameters.codec == codecs::CODEC_ID_OPUS {
            let header = parameters.extra_data.as_deref();
            header.and_then(OpusDecoder::new).map(|decoder| Self::Opus(Box::new(decoder)))
        } else {
            let options = AudioDecoderOptions::default().gapless(false);
            let codecs = symphonia::default::get_codecs();
            codecs.make_audio_decoder(parameters, &options).ok().map(Self::Symphonia)
        };
        decoder.ok_or_else(|| needs_ffmpeg(parameters))
    }

    /// HE-AAC often poses as plain AAC at half its rate, and then loses its upper band.
    pub fn may_be_he_aac(&self) -> bool {
        // The decoder's rate, since the container may give the doubled one.
        let Self::Symphonia(decoder) = self else { return false };
        let parameters = decoder.codec_params();
        parameters.codec == codecs::CODEC_ID_AAC
            && parameters.sample_rate.is_some_and(|rate| rate <= 24_000)
    }

    /// Forgets what it has decoded, and takes up the stream after its [`lead_in`].
    pub fn resume_after(&mut self, lead_in: &[Packet]) {
        match self {
            Self::Symphonia(decoder) => decoder.reset(),
            Self::Mp3(decoder) => **decoder = Mp3Decoder::new(),
            Self::Opus(_) => {}
        }
        let mut unheard = Frames::default();
        for packet in lead_in {
            // These are counted where they belong.
            self.decode(packet, &mut unheard).ok();
        }
    }

    pub fn decode(&mut self, packet: &Packet, frames: &mut Frames) -> Result<(), Error> {
        frames.is_marred = false;
        match self {
            Self::Mp3(decoder) => decoder.decode(&packet.data, frames)?,
            Self::Opus(decoder) => {
                let format = decoder.decode(&packet.data, &mut frames.planes);
                (frames.positions, frames.rate_hz) = format.map_err(Error::DecodeError)?;
            }
            Self::Symphonia(decoder) => {
                let buffer = decoder.decode(packet)?;
                buffer.copy_to_vecs_planar(&mut frames.planes);
                frames.rate_hz = buffer.spec().rate();
                frames.positions = match buffer.spec().channels() {
                    Channels::Positioned(positions) => positions.bits(),
                    _ => 0,
                };
            }
        }
        trim(&mut frames.planes, packet, matches!(self, Self::Opus(_)));
        frames.is_marred |= self.is_lossy() && clip_if_far_too_loud(&mut frames.planes);
        Ok(())
    }

    /// Only these can go past full scale by damage. A file of floats may be at any level.
    fn is_lossy(&self) -> bool {
        let Self::Symphonia(decoder) = self else { return true };
        let parameters = decoder.codec_params();
        is_mpeg(parameters)
            || [codecs::CODEC_ID_AAC, codecs::CODEC_ID_VORBIS].contains(&parameters.codec)
    }
}

/// As a player would. Says whether it did.
fn clip_if_far_too_loud(planes: &mut [Vec<f32>]) -> bool {
    // Without an early exit, this runs on vectors.
    let is_too_loud = |plane: &Vec<f32>| {
        plane.iter().fold(false, |found, sample| found | (sample.abs() > LOUDEST_LOSSY_SAMPLE))
    };
    let is_clipped = planes.iter().any(is_too_loud);
    if is_clipped {
        planes.iter_mut().flatten().for_each(|sample| *sample = sample.clamp(-1.0, 1.0));
    }
    is_clipped
}

pub(super) fn is_mpeg(parameters: &AudioCodecParameters) -> bool {
    [codecs::CODEC_ID_MP1, codecs::CODEC_ID_MP2, codecs::CODEC_ID_MP3].contains(&parameters.codec)
}

/// The last of `earlier` that a new decoder needs to go on with the very same samples. `None` for
/// AAC, Opus and the like, whose state has no end.
pub(super) fn lead_in<'a>(
    parameters: &AudioCodecParameters,
    earlier: &'a [Packet],
) -> Option<&'a [Packet]> {
    let (overlapping, mut bytes) = match parameters.codec {
        codecs::CODEC_ID_FLAC | codecs::CODEC_ID_ALAC => (0, 0),
        codecs::CODEC_ID_VORBIS => (2, 0),
        _ if is_mpeg(parameters) => (3, RESERVOIR_BYTES),
        _ => return None,
    };
    let mut first = earlier.len().saturating_sub(overlapping);
    while first > 0 && bytes > 0 {
        first -= 1;
        bytes = bytes.saturating_sub(earlier[first].data.len());
    }
    Some(&earlier[first..])
}

/// Drops the encoder's delay and padding. An Opus decoder drops its own delay.
fn trim(planes: &mut [Vec<f32>], packet: &Packet, is_opus: bool) {
    let start = if is_opus { 0 } else { packet.trim_start.get() as usize };
    for plane in planes {
        let end = packet.trim_end.get() as usize;
        // Joined MP3 files run on past the declared length, where whole packets are marked padding.
        if end < plane.len() {
            plane.truncate(plane.len() - end);
        }
        plane.drain(..plane.len().min(start));
    }
}

pub(super) fn needs_ffmpeg(parameters: &AudioCodecParameters) -> AudioError {
    let channels = parameters.channels.as_ref().map_or(0, Channels::count);
    let name = match parameters.codec {
        codecs::CODEC_ID_AAC if channels > 2 => "multichannel AAC",
        codecs::CODEC_ID_AAC => "HE-AAC (or another AAC extension)",
        codecs::CODEC_ID_AC3 | codecs::CODEC_ID_EAC3 => "AC-3",
        codecs::CODEC_ID_DCA => "DTS",
        codecs::CODEC_ID_TRUEHD => "TrueHD",
        codecs::CODEC_ID_WAVPACK => "WavPack",
        _ => "this file's codec",
    };
    AudioError::NeedsFfmpeg(name.into())
}
