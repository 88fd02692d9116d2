//! What a file's first and last bytes say about it, before any decoder sees it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::{AudioError, watched};

/// Offset, signature and name of formats that symphonia lacks and may mistake for MP3.
const FOREIGN_FORMATS: &[(usize, &[u8], &str)] = &[
    (0, b"wvpk", "WavPack"),
    (0, b"MAC ", "Monkey's Audio (APE)"),
    (0, b"\x30\x26\xb2\x75\x8e\x66\xcf\x11", "WMA"),
    (0, b"DSD ", "DSD (DSF)"),
    (0, b"FRM8", "DSD (DSDIFF)"),
    (0, b"MPCK", "Musepack"),
    (0, b"MP+", "Musepack"),
    (0, b"TTA1", "True Audio"),
    (0, b"tBaK", "TAK"),
    (0, b"ajkg", "Shorten"),
    (0, b"RF64", "RF64"),
    (0, b"BW64", "BW64"),
    (0, b"riff", "Wave64"),
    (0, b".snd", "Sun AU"),
    (0, b"#!AMR", "AMR"),
    (0, b".RMF", "RealAudio"),
    (0, b"ADIF", "AAC (ADIF)"),
    (0, b"\x0b\x77", "AC-3"),
    (0, b"\x7f\xfe\x80\x01", "DTS"),
    (0, b"FLV\x01", "Flash video"),
    (0, b"\x00\x00\x01\xba", "MPEG video"),
    (8, b"AVI ", "AVI"),
    (28, b"Speex   ", "Speex"),
];
/// Surround CDs store these streams as if they were PCM: 14- and 16-bit DTS, and IEC 61937.
const BITSTREAM_MARKS: [&[u8]; 3] = [b"\xff\x1f\x00\xe8", b"\xfe\x7f\x01\x80", b"\x72\xf8\x1f\x4e"];
const TRANSPORT_PACKET_BYTES: usize = 188;

pub(super) struct AudioFile {
    pub handle: File,
    /// The bytes between the leading and the trailing tags.
    pub body: Range<u64>,
    /// The first bytes of the body.
    pub head: Vec<u8>,
}

impl AudioFile {
    pub fn open(path: &Path) -> Result<Arc<Self>, AudioError> {
        let path = path.to_owned();
        watched(move || Self::read_ends(&path).map(Arc::new))?
    }

    fn read_ends(path: &Path) -> Result<Self, AudioError> {
        // Checked before opening, because opening a named pipe blocks.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file").into());
        }
        if metadata.len() == 0 {
            return Err(AudioError::Empty);
        }
        let handle = File::open(path)?;
        let start = end_of_leading_tags(&handle, metadata.len())?;
        let end = start_of_trailing_tags(&handle, metadata.len())?.max(start);
        let head = read_at(&handle, start, 8192)?;
        Ok(Self { handle, body: start..end, head })
    }

    /// Whether the body has these bytes at this offset.
    pub fn has(&self, offset: usize, signature: &[u8]) -> bool {
        self.head.get(offset..).is_some_and(|rest| rest.starts_with(signature))
    }

    /// The name of the file's format, if only ffmpeg reads it.
    pub fn foreign_format(&self) -> Option<&'static str> {
        let has = |offset, signature| self.has(offset, signature);
        if has(8, b"WAVE") && self.head.windows(4).any(|bytes| BITSTREAM_MARKS.contains(&bytes)) {
            return Some("DTS or AC-3 inside WAV");
        }
        let is_transport_stream = (0..8).all(|packet| has(packet * TRANSPORT_PACKET_BYTES, b"G"));
        let known = FOREIGN_FORMATS.iter().find(|(offset, signature, _)| has(*offset, signature));
        known.map(|format| format.2).or(is_transport_stream.then_some("MPEG transport stream"))
    }
}

fn read_at(mut file: &File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn end_of_leading_tags(file: &File, length: u64) -> io::Result<u64> {
    let mut start = 0;
    while let [b'I', b'D', b'3', _, _, flags, size @ ..] = &read_at(file, start, 10)?[..] {
        let size = size.iter().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f));
        let footer = if flags & 0x10 == 0 { 0 } else { 10 };
        start += 10 + size + footer;
    }
    Ok(start.min(length))
}

/// Steps back over `ID3v1`, `Lyrics3v2` and `APEv2` tags, in any order.
fn start_of_trailing_tags(file: &File, length: u64) -> io::Result<u64> {
    let mut end = length;
    while end >= 128 {
        let tail = read_at(file, end - 128, 128)?;
        let Ok(tail) = <[u8; 128]>::try_from(tail) else { break };
        let size = if tail[96..].starts_with(b"APETAGEX") {
            let header = if tail[119] & 0x80 == 0 { 0 } else { 32 };
            u64::from(u32::from_le_bytes([tail[108], tail[109], tail[110], tail[111]])) + header
        } else if tail.ends_with(b"LYRICS200") {
            String::from_utf8_lossy(&tail[113..119]).parse().map_or(0, |size: u64| size + 15)
        } else if tail.starts_with(b"TAG") {
            128
        } else {
            0
        };
        if size == 0 || size > end {
            break;
        }
        end -= size;
    }
    Ok(end)
}
