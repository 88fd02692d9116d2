//! Decoding with symphonia, carrying on past damage.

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
use crate::AudioError;

/// A reader that fails this often in a row is stuck.
const MAX_READ_FAILURES: u32 = 100;

/// The audio track of an open file.
pub(super) struct Track<'a> {
    file: &'a AudioFile,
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

impl<'a> Track<'a> {
    pub fn open(file: &'a AudioFile) -> Result<Self, AudioError> {
        Self::select(file, reader::open(file)?)
    }

    fn select(file: &'a AudioFile, reader: Box<dyn FormatReader>) -> Result<Self, AudioError> {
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
    pub fn hash_packets(mut self, hash: &mut Xxh3) -> bool {
        hash.update(&self.parameters.sample_rate.unwrap_or(0).to_le_bytes());
        loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.id => hash.update(&packet.data),
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    pub fn decode<S: SampleSink>(mut self, output: &mut Output<S>) -> Result<(), AudioError> {
        let is_mpeg = [codecs::CODEC_ID_MP1, codecs::CODEC_ID_MP2, codecs::CODEC_ID_MP3]
            .contains(&self.parameters.codec);
        let mut damage = Damage { mpeg: is_mpeg.then(MpegWatch::default), ..Damage::default() };
        let (mut planes, mut read_failures) = (Vec::new(), 0);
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
                .is_some_and(|mpeg| mpeg.starts_new_format(&packet.data, self.file))
            {
                self.decoder = Decoder::new(&self.parameters)?;
                output.note(FORMAT_CHANGE_NOTE);
            }
            if damage.mpeg.as_ref().is_some_and(MpegWatch::is_stray) {
                continue;
            }
            match self.decoder.decode(&packet, &mut planes) {
                Ok((positions, rate_hz)) => {
                    trim(&mut planes, &packet, matches!(self.decoder, Decoder::Opus(_)));
                    output.push(&planes, positions, rate_hz)?;
                    if output.is_done() {
                        return Ok(());
                    }
                    damage.good_packets += 1;
                }
                Err(Error::Unsupported(_)) if damage.good_packets == 0 => {
                    return Err(needs_ffmpeg(&self.parameters));
                }
                Err(_) => damage.bad_packets += 1,
            }
        }
        let format = self.reader.format_info().short_name;
        for note in damage.notes(self.file, format, output.duration, self.declared_seconds)? {
            output.note(&note);
        }
        Ok(())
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
