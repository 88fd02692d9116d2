//! The floor of the speed benchmark: decodes each file with symphonia and drops the samples.

use std::error::Error;
use std::fs::File;
use std::hint::black_box;

use symphonia::core::codecs::audio::AudioDecoderOptions;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, TrackType};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions};
use symphonia::core::meta::MetadataOptions;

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
        let mut decoder = symphonia::default::get_codecs()
            .make_audio_decoder(parameters, &AudioDecoderOptions::default())?;
        while let Some(packet) = reader.next_packet()? {
            black_box(decoder.decode(&packet).ok());
        }
    }
    Ok(())
}
