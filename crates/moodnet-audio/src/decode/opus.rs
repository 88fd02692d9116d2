//! Opus packets to planes, following RFC 7845.

use opus_rs::multistream::{ChannelMappingTable, MultistreamDecoder};

const RATE_HZ: u32 = 48_000;
/// 120 ms, the longest packet.
const MAX_FRAMES: usize = 5760;

/// For 3 to 8 channels: the WAVE speaker mask, and where Vorbis order keeps each of its channels.
const SURROUND_LAYOUTS: [(u64, &[usize]); 6] = [
    (0x007, &[0, 2, 1]),
    (0x033, &[0, 1, 2, 3]),
    (0x037, &[0, 2, 1, 3, 4]),
    (0x03f, &[0, 2, 1, 5, 3, 4]),
    (0x70f, &[0, 2, 1, 6, 5, 3, 4]),
    (0x63f, &[0, 2, 1, 7, 5, 6, 3, 4]),
];

pub(super) struct OpusDecoder {
    streams: Streams,
    positions: u64,
    order: &'static [usize],
    interleaved: Vec<f32>,
    /// How many more frames belong to the encoder's warm-up.
    pre_skip: usize,
}

enum Streams {
    One(Box<opus_rs::OpusDecoder>),
    Many(MultistreamDecoder),
}

impl OpusDecoder {
    /// Reads an `OpusHead`. Its gain is ignored, because no feature depends on volume.
    pub fn new(header: &[u8]) -> Option<Self> {
        let (channels, family) = (*header.get(9)?, *header.get(18)?);
        let (positions, order): (u64, &[usize]) = match (family, channels) {
            (0 | 1, 1) => (0, &[0]),
            (0 | 1, 2) => (0, &[0, 1]),
            (1, 3..=8) => SURROUND_LAYOUTS[usize::from(channels) - 3],
            _ => return None,
        };
        // MP4 keeps the header as version 0, big-endian.
        let bytes = [header[10], header[11]];
        let pre_skip = usize::from(if header[8] == 0 {
            u16::from_be_bytes(bytes)
        } else {
            u16::from_le_bytes(bytes)
        });
        let rate_hz = RATE_HZ.cast_signed();
        let streams = if family == 0 {
            Streams::One(Box::new(opus_rs::OpusDecoder::new(rate_hz, order.len()).ok()?))
        } else {
            let table = ChannelMappingTable::parse(family, channels, &header[19..])?;
            Streams::Many(MultistreamDecoder::new(rate_hz, table).ok()?)
        };
        Some(Self {
            streams,
            positions,
            order,
            interleaved: vec![0.0; MAX_FRAMES * order.len()],
            pre_skip,
        })
    }

    /// Fills one plane a channel, and returns their speaker mask and sample rate.
    pub fn decode(
        &mut self,
        packet: &[u8],
        planes: &mut Vec<Vec<f32>>,
    ) -> Result<(u64, u32), &'static str> {
        if packet.is_empty() {
            return Err("empty packet");
        }
        let frames = match &mut self.streams {
            Streams::One(decoder) => decoder.decode(packet, MAX_FRAMES, &mut self.interleaved)?,
            Streams::Many(decoder) => decoder.decode(packet, MAX_FRAMES, &mut self.interleaved)?,
        };
        let skipped = self.pre_skip.min(frames);
        self.pre_skip -= skipped;
        planes.resize(self.order.len(), Vec::new());
        for (plane, &channel) in planes.iter_mut().zip(self.order) {
            let decoded =
                self.interleaved.chunks_exact(self.order.len()).take(frames).skip(skipped);
            plane.clear();
            plane.extend(decoded.map(|frame| frame[channel]));
        }
        Ok((self.positions, RATE_HZ))
    }
}
