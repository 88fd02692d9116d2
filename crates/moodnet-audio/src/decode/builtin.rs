//! Decoding with symphonia, carrying on past damage.

use std::io::{self, Read, Seek, SeekFrom};

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{
    AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known as codecs,
};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions, ReadOnlySource};
use symphonia::core::meta::MetadataOptions;
use symphonia::core::packet::Packet;
use xxhash_rust::xxh3::Xxh3;

use super::container::AudioFile;
use super::mpeg::MpegWatch;
use super::opus::OpusDecoder;
use super::{FORMAT_CHANGE_NOTE, MonoOutput, SampleSink};
use crate::AudioError;

/// A reader that fails this often in a row is stuck.
const MAX_READ_FAILURES: u32 = 100;

/// The audio track of an open file.
pub(super) struct Track<'a> {
    file: &'a AudioFile,
    reader: Box<dyn FormatReader>,
    id: u32,
    parameters: AudioCodecParameters,
    declared_seconds: Option<f64>,
    decoder: Decoder,
}

enum Decoder {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Box<OpusDecoder>),
}

impl<'a> Track<'a> {
    pub fn open(file: &'a AudioFile) -> Result<Self, AudioError> {
        Self::select(file, open_reader(file)?)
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
        let declared_seconds = track.duration.zip(track.time_base).map(|(duration, unit)| {
            let ticks = duration.get().saturating_sub(track.delay.unwrap_or(0).into());
            ticks as f64 * f64::from(unit.numer.get()) / f64::from(unit.denom.get())
        });
        let (id, decoder) = (track.id, Decoder::new(&parameters)?);
        Ok(Self { file, reader, id, parameters, declared_seconds, decoder })
    }

    /// HE-AAC often poses as plain AAC at half its rate, and then loses its upper band.
    pub fn may_be_he_aac(&self) -> bool {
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

    pub fn decode<S: SampleSink>(mut self, output: &mut MonoOutput<S>) -> Result<(), AudioError> {
        let is_mpeg = [codecs::CODEC_ID_MP1, codecs::CODEC_ID_MP2, codecs::CODEC_ID_MP3]
            .contains(&self.parameters.codec);
        let mut mpeg = is_mpeg.then(MpegWatch::default);
        let mut planes = Vec::new();
        let (mut good_packets, mut bad_packets, mut read_failures) = (0_u64, 0_u64, 0);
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
                Err(Error::IoError(error)) if error.raw_os_error().is_some() => {
                    return Err(error.into());
                }
                Err(_) => {
                    read_failures += 1;
                    continue;
                }
            };
            read_failures = 0;
            if mpeg.as_mut().is_some_and(|mpeg| mpeg.starts_new_format(&packet.data, self.file)) {
                self.decoder = Decoder::new(&self.parameters)?;
                output.note(FORMAT_CHANGE_NOTE);
            }
            if mpeg.as_ref().is_some_and(MpegWatch::is_stray) {
                continue;
            }
            match self.decoder.decode(&packet, &mut planes) {
                Ok((positions, rate_hz)) => {
                    trim(&mut planes, &packet, matches!(self.decoder, Decoder::Opus(_)));
                    output.push(&planes, positions, rate_hz)?;
                    good_packets += 1;
                }
                Err(Error::Unsupported(_)) if good_packets == 0 => {
                    return Err(needs_ffmpeg(&self.parameters));
                }
                Err(_) => bad_packets += 1,
            }
        }
        self.report_damage(mpeg.as_ref(), good_packets, bad_packets, output)
    }

    /// Notes what was lost, or fails if that is most of the file.
    fn report_damage<S: SampleSink>(
        &self,
        mpeg: Option<&MpegWatch>,
        good_packets: u64,
        bad_packets: u64,
        output: &mut MonoOutput<S>,
    ) -> Result<(), AudioError> {
        let format = self.reader.format_info().short_name;
        // The probe finds a few bytes that look like a frame in most large files.
        if matches!(format, "mp1" | "mp2" | "mp3" | "aac")
            && output.duration < 1.0
            && self.file.head.first() != Some(&0xff)
            && self.file.body.start == 0
        {
            return Err(AudioError::NotAudio);
        }
        let mut losses = Vec::new();
        if bad_packets > 0 {
            let all = good_packets + bad_packets;
            let loss = format!("{bad_packets} of {all} frames could not be decoded");
            losses.push((loss, bad_packets > good_packets));
        }
        if let Some(mpeg) = mpeg.filter(|_| format.starts_with("mp")) {
            // A bare MPEG stream's declared length is a guess, so its bytes are counted instead.
            let (lost, all) = mpeg.lost_bytes(self.file);
            if lost > 0 {
                losses.push((format!("{lost} of {all} bytes are junk or cut off"), lost > all / 2));
            }
        } else if let Some(declared) = self.declared_seconds.filter(|_| format != "aac")
            && output.duration < declared - 0.5
        {
            let loss = format!("only {:.1} of {declared:.1} s could be decoded", output.duration);
            // Recorders that stream PCM write a placeholder length.
            let is_reliable = !matches!(format, "wave" | "aiff" | "caf");
            losses.push((loss, is_reliable && output.duration < declared / 2.0));
        }
        for (loss, is_most) in losses {
            if is_most {
                return Err(AudioError::Damaged(loss));
            }
            output.note(&format!("{loss}; the rest was used"));
        }
        Ok(())
    }
}

/// Opens the container past any leading tags, which symphonia refuses when they are malformed.
fn open_reader(file: &AudioFile) -> Result<Box<dyn FormatReader>, AudioError> {
    let mut handle = file.handle.try_clone()?;
    let options = MediaSourceStreamOptions::default();
    let mut stream;
    if file.head.starts_with(b"fLaC") && file.head.len() >= 42 {
        // Only STREAMINFO is passed on: a flawed cue sheet or picture must not cost the audio.
        let mut header = file.head[..42].to_vec();
        header[4] |= 0x80;
        skip_flac_metadata(&mut handle, file.body.start + 4)?;
        // A trailing tag would be taken for part of the last frame.
        let length = file.body.end.saturating_sub(handle.stream_position()?);
        let source = ReadOnlySource::new(io::Cursor::new(header).chain(handle.take(length)));
        stream = MediaSourceStream::new(Box::new(source), options);
    } else {
        handle.rewind()?;
        stream = MediaSourceStream::new(Box::new(handle), options);
        stream.seek(SeekFrom::Start(file.body.start))?;
    }
    let probe = symphonia::default::get_probe();
    let opened =
        probe.probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default());
    opened.map_err(|error| match error {
        Error::IoError(error) if error.raw_os_error().is_some() => error.into(),
        _ if !has_container_signature(&file.head) => AudioError::NotAudio,
        Error::Unsupported(what) => AudioError::NeedsFfmpeg(format!("this file ({what})")),
        Error::IoError(_) => AudioError::Damaged("the file ends inside its header".into()),
        other => AudioError::Damaged(other.to_string()),
    })
}

fn has_container_signature(head: &[u8]) -> bool {
    let signatures: [(usize, &[u8]); 7] = [
        (0, b"fLaC"),
        (0, b"OggS"),
        (0, b"caff"),
        (0, b"\x1a\x45\xdf\xa3"),
        (4, b"ftyp"),
        (8, b"WAVE"),
        (8, b"AIF"),
    ];
    signatures.iter().any(|(at, bytes)| head.get(*at..).is_some_and(|rest| rest.starts_with(bytes)))
}

fn skip_flac_metadata(file: &mut std::fs::File, first_block: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(first_block))?;
    let mut header = [0; 4];
    while header[0] & 0x80 == 0 && file.read_exact(&mut header).is_ok() {
        file.seek_relative(i64::from(u32::from_be_bytes(header) & 0xff_ffff))?;
    }
    Ok(())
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
