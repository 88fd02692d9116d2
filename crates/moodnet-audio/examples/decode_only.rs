//! The floor of the speed benchmark: decodes each file with the same libraries, and drops the samples.

use std::error::Error;
use std::fs::File;
use std::hint::black_box;

use symphonia::core::codecs::audio::{AudioDecoderOptions, well_known};
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, TrackType};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions};
use symphonia::core::meta::MetadataOptions;
use symphonia::core::packet::Packet;

const OPUS_FRAMES: usize = 5760;

fn main() -> Result<(), Box<dyn Error>> {
    for path in std::env::args_os().skip(1) {
        let stream = MediaSourceStream::new(
            Box::new(File::open(path)?),
            MediaSourceStreamOptions::default(),
        );
        let mut reader = symphonia::default::get_probe().probe(
            &Hint::new(),
            stream,
            FormatOptions::default(),
            MetadataOptions::default(),
        )?;
        let track = reader.default_track(TrackType::Audio).ok_or("no audio track")?;
        let parameters =
            track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or("no codec")?;
        let mut samples = vec![0.0_f32; 2 * OPUS_FRAMES];
        let mut decode: Box<dyn FnMut(&Packet) -> bool> = match parameters.codec {
            well_known::CODEC_ID_MP3 => {
                let mut decoder = nanomp3_core::Decoder::new();
                Box::new(move |packet| decoder.decode(&packet.data, &mut samples).1.is_ok())
            }
            well_known::CODEC_ID_OPUS => {
                let channels = parameters.channels.as_ref().ok_or("no channels")?.count();
                let mut decoder = opus_rs::OpusDecoder::new(48_000, channels)?;
                Box::new(move |packet| {
                    decoder.decode(&packet.data, OPUS_FRAMES, &mut samples).is_ok()
                })
            }
            _ => {
                let mut decoder = symphonia::default::get_codecs()
                    .make_audio_decoder(parameters, &AudioDecoderOptions::default())?;
                Box::new(move |packet| decoder.decode(packet).is_ok())
            }
        };
        while let Some(packet) = reader.next_packet()? {
            black_box(decode(&packet));
        }
    }
    Ok(())
}
