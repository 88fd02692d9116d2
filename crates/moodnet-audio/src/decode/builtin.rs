//! Decoding with symphonia, carrying on past damage.

use std::io;
use std::sync::Arc;

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{
    AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known as codecs,
};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::packet::Packet;
use xxhash_rust::xxh3::Xxh3;

use super::container::AudioFile;
use super::damage::{Damage, is_bare_stream};
use super::mpeg::MpegWatch;
use super::opus::OpusDecoder;
use super::reader::{self, is_system_failure};
use super::{FORMAT_CHANGE_NOTE, Output, SampleSink};
use crate::{AudioError, watched};

/// A reader that fails this often in a row is stuck.
const MAX_READ_FAILURES: u32 = 100;
/// Few enough to stay in the processor's cache, and enough that passing them between threads costs little.
const BLOCK_SAMPLES: usize = 1 << 17;
const HASHED_BYTES_AT_ONCE: usize = 4 << 20;

/// The audio track of an open file.
pub(super) struct Track {
    file: Arc<AudioFile>,
    reader: Box<dyn FormatReader>,
    id: u32,
    parameters: AudioCodecParameters,
    /// The length that the container states.
    pub declared_seconds: Option<f64>,
    decoder: Decoder,
}

enum Decoder {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Box<OpusDecoder>),
}

/// The samples of one packet.
#[derive(Default)]
struct Frames {
    planes: Vec<Vec<f32>>,
    positions: u64,
    rate_hz: u32,
}

/// What is decoded in one step. Its buffers are used again.
#[derive(Default)]
struct Block {
    packets: Vec<Frames>,
    filled: usize,
    has_format_change: bool,
    damage: Damage,
    is_last: bool,
}

impl Track {
    pub fn open(file: &Arc<AudioFile>) -> Result<Self, AudioError> {
        let file = file.clone();
        watched(move || reader::open(&file).and_then(|reader| Self::select(file, reader)))?
    }

    fn select(file: Arc<AudioFile>, reader: Box<dyn FormatReader>) -> Result<Self, AudioError> {
        let track = reader.default_track(TrackType::Audio);
        let Some((track, parameters)) =
            track.and_then(|track| Some((track, track.codec_params.as_ref()?.audio()?.clone())))
        else {
            let tracks = reader.tracks();
            let only_video =
                tracks.iter().all(|track| track.track_type() == Some(TrackType::Video));
            return Err(if only_video && !tracks.is_empty() {
                AudioError::NoAudioTrack
            } else {
                AudioError::NeedsFfmpeg(format!("this kind of {}", reader.format_info().long_name))
            });
        };
        let media = reader.media_info();
        let length = track.duration.zip(track.time_base).or(media.duration.zip(media.time_base));
        let length = length.filter(|_| !is_bare_stream(reader.format_info().short_name));
        let declared_seconds = length.map(|(duration, unit)| {
            let ticks = duration.get().saturating_sub(track.delay.unwrap_or(0).into());
            ticks as f64 * f64::from(unit.numer.get()) / f64::from(unit.denom.get())
        });
        let (id, decoder) = (track.id, Decoder::new(&parameters)?);
        Ok(Self { file, reader, id, parameters, declared_seconds, decoder })
    }

    /// What is lost by decoding this track here and not with ffmpeg, if anything.
    pub fn shortcoming(&self) -> Option<&'static str> {
        let audio_tracks = self
            .reader
            .tracks()
            .iter()
            .filter(|track| track.track_type() == Some(TrackType::Audio));
        if audio_tracks.count() > 1 {
            Some("the first of several audio tracks was used; finding the default one needs ffmpeg")
        } else {
            self.may_be_he_aac()
                .then_some("if this is HE-AAC, its treble was lost: that needs ffmpeg")
        }
    }

    /// HE-AAC often poses as plain AAC at half its rate, and then loses its upper band.
    fn may_be_he_aac(&self) -> bool {
        // The decoder's rate, since the container may give the doubled one.
        let Decoder::Symphonia(decoder) = &self.decoder else { return false };
        let parameters = decoder.codec_params();
        parameters.codec == codecs::CODEC_ID_AAC
            && parameters.sample_rate.is_some_and(|rate| rate <= 24_000)
    }

    /// Hashes the packets, and says whether the whole file was read.
    pub fn hash_packets(mut self, hash: &mut Xxh3) -> io::Result<bool> {
        hash.update(&self.parameters.sample_rate.unwrap_or(0).to_le_bytes());
        loop {
            let mut state = hash.clone();
            let is_whole;
            (is_whole, self, *hash) = watched(move || (self.hash_some(&mut state), self, state))?;
            if let Some(is_whole) = is_whole {
                return Ok(is_whole);
            }
        }
    }

    /// `None` if there are more.
    fn hash_some(&mut self, hash: &mut Xxh3) -> Option<bool> {
        let mut bytes = 0;
        while bytes < HASHED_BYTES_AT_ONCE {
            match self.reader.next_packet() {
                Ok(Some(packet)) => {
                    bytes += packet.data.len();
                    if packet.track_id == self.id {
                        hash.update(&packet.data);
                    }
                }
                Ok(None) => return Some(true),
                Err(_) => return Some(false),
            }
        }
        None
    }

    pub fn decode<S: SampleSink>(mut self, output: &mut Output<S>) -> Result<(), AudioError> {
        let is_mpeg = [codecs::CODEC_ID_MP1, codecs::CODEC_ID_MP2, codecs::CODEC_ID_MP3]
            .contains(&self.parameters.codec);
        let damage = Damage { mpeg: is_mpeg.then(MpegWatch::default), ..Damage::default() };
        let mut block = Block { damage, ..Block::default() };
        while !block.is_last {
            let track;
            (track, block) = watched(move || (self.fill(&mut block), block))?;
            for frames in &block.packets[..block.filled] {
                output.push(&frames.planes, frames.positions, frames.rate_hz)?;
                if output.is_done() {
                    return Ok(());
                }
            }
            if block.has_format_change {
                output.note(FORMAT_CHANGE_NOTE);
            }
            self = track?;
        }
        let format = self.reader.format_info().short_name;
        for note in
            block.damage.notes(&self.file, format, output.duration, self.declared_seconds)?
        {
            output.note(&note);
        }
        Ok(())
    }

    /// Decodes the next block. What came before an error is in it too.
    fn fill(mut self, block: &mut Block) -> Result<Self, AudioError> {
        block.filled = 0;
        let (damage, mut samples, mut read_failures) = (&mut block.damage, 0, 0);
        while read_failures < MAX_READ_FAILURES {
            let packet = match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.id => packet,
                Ok(Some(_)) => continue,
                Ok(None) => break,
                // A chained Ogg file has started its next stream.
                Err(Error::ResetRequired) => {
                    self = Self::select(self.file, self.reader)?;
                    self.declared_seconds = None;
                    continue;
                }
                Err(Error::IoError(error)) if is_system_failure(&error) => {
                    return Err(error.into());
                }
                Err(error) => {
                    let is_end = matches!(error, Error::IoError(_));
                    damage.ended_early |= is_end;
                    damage.read_failed |= !is_end && !damage.ended_early;
                    read_failures += 1;
                    continue;
                }
            };
            read_failures = 0;
            if damage
                .mpeg
                .as_mut()
                .is_some_and(|mpeg| mpeg.starts_new_format(&packet.data, &self.file))
            {
                self.decoder = Decoder::new(&self.parameters)?;
                block.has_format_change = true;
            }
            if damage.mpeg.as_ref().is_some_and(MpegWatch::is_stray) {
                continue;
            }
            block.packets.resize_with(block.packets.len().max(block.filled + 1), Frames::default);
            let Frames { planes, positions, rate_hz } = &mut block.packets[block.filled];
            match self.decoder.decode(&packet, planes) {
                Ok(format) => {
                    (*positions, *rate_hz) = format;
                    // Empty packets count too, or a file of them would fill the memory.
                    samples += planes.iter().map(Vec::len).sum::<usize>().max(64);
                    trim(planes, &packet, matches!(self.decoder, Decoder::Opus(_)));
                    block.filled += 1;
                    damage.good_packets += 1;
                    if samples >= BLOCK_SAMPLES {
                        return Ok(self);
                    }
                }
                Err(Error::Unsupported(_)) if damage.good_packets == 0 => {
                    return Err(needs_ffmpeg(&self.parameters));
                }
                Err(_) => damage.bad_packets += 1,
            }
        }
        block.is_last = true;
        Ok(self)
    }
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

fn needs_ffmpeg(parameters: &AudioCodecParameters) -> AudioError {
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

impl Decoder {
    fn new(parameters: &AudioCodecParameters) -> Result<Self, AudioError> {
        let decoder = if parameters.codec == codecs::CODEC_ID_OPUS {
            let header = parameters.extra_data.as_deref();
            header.and_then(OpusDecoder::new).map(|decoder| Self::Opus(Box::new(decoder)))
        } else {
            let options = AudioDecoderOptions::default().gapless(false);
            let codecs = symphonia::default::get_codecs();
            codecs.make_audio_decoder(parameters, &options).ok().map(Self::Symphonia)
        };
        decoder.ok_or_else(|| needs_ffmpeg(parameters))
    }

    /// Fills one plane a channel, and returns their speaker mask and sample rate.
    fn decode(&mut self, packet: &Packet, planes: &mut Vec<Vec<f32>>) -> Result<(u64, u32), Error> {
        match self {
            Self::Opus(decoder) => decoder.decode(&packet.data, planes).map_err(Error::DecodeError),
            Self::Symphonia(decoder) => {
                let buffer = decoder.decode(packet)?;
                buffer.copy_to_vecs_planar(planes);
                let positions = match buffer.spec().channels() {
                    Channels::Positioned(positions) => positions.bits(),
                    _ => 0,
                };
                Ok((positions, buffer.spec().rate()))
            }
        }
    }
}
