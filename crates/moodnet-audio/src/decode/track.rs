//! A file's audio track as symphonia's packets, carrying on past damage.

use std::io;
use std::sync::Arc;

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::packet::Packet;
use xxhash_rust::xxh3::Xxh3;

use super::codec::{Decoder, is_mpeg};
use super::container::AudioFile;
use super::damage::{Damage, PacketCounts, is_bare_stream};
use super::mpeg::MpegWatch;
use super::reader::{self, is_system_failure};
use crate::{AudioError, watched};

/// A reader that fails this often in a row is stuck.
const MAX_READ_FAILURES: u32 = 100;
/// So that even a slow drive shows progress in time.
const BYTES_AT_ONCE: usize = 4 << 20;

/// The audio track of an open file.
pub(super) struct Track {
    file: Arc<AudioFile>,
    reader: Box<dyn FormatReader>,
    id: u32,
    pub parameters: AudioCodecParameters,
    /// The length that the container states.
    pub declared_seconds: Option<f64>,
    pub decoder: Decoder,
    /// How often the stream has needed a new decoder.
    pub stream: u32,
    /// The lead-in of the next packets, while other decoders than its own take them.
    pub recent: Vec<Packet>,
    /// The first packet of another format.
    held: Option<Packet>,
    damage: Damage,
}

/// What follows some packets.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Next {
    #[default]
    More,
    /// MP3 frames of another rate, or with other channels.
    OtherFormat,
    /// The next stream of a chained Ogg file.
    ChainedStream,
    End,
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
        let damage =
            Damage { mpeg: is_mpeg(&parameters).then(MpegWatch::default), ..Damage::default() };
        Ok(Self {
            file,
            reader,
            id,
            parameters,
            declared_seconds,
            decoder,
            stream: 0,
            recent: Vec::new(),
            held: None,
            damage,
        })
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
            self.decoder
                .may_be_he_aac()
                .then_some("if this is HE-AAC, its treble was lost: that needs ffmpeg")
        }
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
        while bytes < BYTES_AT_ONCE {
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

    /// The next `count` packets, or fewer where the stream ends or changes.
    pub fn read(&mut self, count: usize, packets: &mut Vec<Packet>) -> Result<Next, AudioError> {
        packets.extend(self.held.take());
        let (damage, mut failures, mut bytes) = (&mut self.damage, 0, 0);
        while failures < MAX_READ_FAILURES {
            if packets.len() >= count || bytes >= BYTES_AT_ONCE {
                return Ok(Next::More);
            }
            let packet = match self.reader.next_packet() {
                Ok(Some(packet)) => packet,
                Ok(None) => break,
                Err(Error::ResetRequired) => return Ok(Next::ChainedStream),
                Err(Error::IoError(error)) if is_system_failure(&error) => {
                    return Err(error.into());
                }
                Err(error) => {
                    let is_end = matches!(error, Error::IoError(_));
                    damage.ended_early |= is_end;
                    damage.read_failed |= !is_end && !damage.ended_early;
                    failures += 1;
                    continue;
                }
            };
            bytes += packet.data.len();
            if packet.track_id != self.id {
                continue;
            }
            failures = 0;
            if damage
                .mpeg
                .as_mut()
                .is_some_and(|mpeg| mpeg.starts_new_format(&packet.data, &self.file))
            {
                self.held = Some(packet);
                return Ok(Next::OtherFormat);
            }
            if !damage.mpeg.as_ref().is_some_and(MpegWatch::is_stray) {
                packets.push(packet);
            }
        }
        Ok(Next::End)
    }

    /// Makes ready for what comes next, once the packets so far are decoded or given away.
    pub fn go_on(mut self, next: Next) -> Result<Self, AudioError> {
        match next {
            Next::More | Next::End => return Ok(self),
            Next::OtherFormat => self.decoder = Decoder::new(&self.parameters)?,
            Next::ChainedStream => {
                let (damage, stream) = (self.damage, self.stream);
                self = Self {
                    damage,
                    stream,
                    declared_seconds: None,
                    ..Self::select(self.file, self.reader)?
                };
            }
        }
        self.recent.clear();
        self.stream += 1;
        Ok(self)
    }

    /// A sentence on each loss, or an error if one is most of the file.
    pub fn losses(&self, packets: PacketCounts, decoded: f64) -> Result<Vec<String>, AudioError> {
        let format = self.reader.format_info().short_name;
        self.damage.notes(&self.file, format, packets, decoded, self.declared_seconds)
    }
}
