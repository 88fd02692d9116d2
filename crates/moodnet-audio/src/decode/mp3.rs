//! MP3 frames to planes. nanomp3 gives symphonia's samples to a millionth, 1.6 times as fast.

use std::borrow::Cow;

use nanomp3_core::{DecodeError, MAX_SAMPLES_PER_FRAME};
use symphonia::core::errors::Error;

use super::codec::Frames;

pub(super) struct Mp3Decoder {
    decoder: nanomp3_core::Decoder,
    interleaved: [f32; MAX_SAMPLES_PER_FRAME],
    has_started: bool,
}

impl Mp3Decoder {
    pub fn new() -> Self {
        Self {
            decoder: nanomp3_core::Decoder::new(),
            interleaved: [0.0; MAX_SAMPLES_PER_FRAME],
            has_started: false,
        }
    }

    pub fn decode(&mut self, packet: &[u8], frames: &mut Frames) -> Result<(), Error> {
        let (info, length) =
            match self.decoder.decode(&without_private_bits(packet), &mut self.interleaved) {
                (_, Err(DecodeError::UnsupportedLayer(_))) => {
                    return Err(Error::Unsupported("another layer"));
                }
                (_, Err(DecodeError::NoFrame | DecodeError::Corrupt(_))) => {
                    return Err(Error::DecodeError("the frame is damaged"));
                }
                (bytes, _) if bytes != packet.len() => {
                    return Err(Error::Unsupported("several frames in a packet"));
                }
                (_, Ok(info)) => {
                    self.has_started = true;
                    (info, info.samples_produced)
                }
                // It needs bytes of a damaged frame, or of one before the file's start. Silence keeps the rest in its place.
                (_, Err(DecodeError::ReservoirUnavailable(info))) => {
                    self.interleaved.fill(0.0);
                    frames.is_marred = self.has_started;
                    let is_mpeg_1 = info.sample_rate >= 32_000;
                    (info, if is_mpeg_1 { 1152 } else { 576 })
                }
                _ => return Err(Error::Unsupported("this kind of frame")),
            };
        (frames.positions, frames.rate_hz) = (0, info.sample_rate);
        let planes = &mut frames.planes;
        planes.resize(info.channels.num().into(), Vec::new());
        planes.iter_mut().for_each(Vec::clear);
        if let [left, right] = &mut planes[..] {
            let pairs = &self.interleaved.as_chunks::<2>().0[..length];
            left.extend(pairs.iter().map(|[sample, _]| sample));
            right.extend(pairs.iter().map(|[_, sample]| sample));
        } else {
            planes[0].extend(&self.interleaved[..length]);
        }
        Ok(())
    }
}

/// An encoder may set these bits of MPEG-1's side information as it likes, and nanomp3 would read them as `scfsi`.
fn without_private_bits(packet: &[u8]) -> Cow<'_, [u8]> {
    let mut frame = Cow::Borrowed(packet);
    if let [_, kind, _, mode, ..] = *packet
        && kind & 0x1e == 0x1a
    {
        let (has_checksum, is_mono) = (kind & 1 == 0, mode >> 6 == 3);
        let (place, bits) = (if has_checksum { 7 } else { 5 }, if is_mono { 0x7c } else { 0x70 });
        if packet.get(place).is_some_and(|byte| byte & bits != 0) {
            frame.to_mut()[place] &= !bits;
        }
    }
    frame
}
