//! Opens a file's container with symphonia, steering it round the flaws that it refuses.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, FormatReader};
use symphonia::core::io::{
    MediaSource, MediaSourceStream, MediaSourceStreamOptions, ReadOnlySource,
};
use symphonia::core::meta::MetadataOptions;

use super::container::AudioFile;
use crate::AudioError;

const CONTAINER_SIGNATURES: [(usize, &[u8]); 7] = [
    (0, b"fLaC"),
    (0, b"OggS"),
    (0, b"caff"),
    (0, b"\x1a\x45\xdf\xa3"),
    (4, b"ftyp"),
    (8, b"WAVE"),
    (8, b"AIF"),
];
/// The signature and the STREAMINFO block.
const FLAC_HEADER_BYTES: usize = 42;

pub(super) fn open(file: &AudioFile) -> Result<Box<dyn FormatReader>, AudioError> {
    let stream = |source: Box<dyn MediaSource>| {
        MediaSourceStream::new(source, MediaSourceStreamOptions::default())
    };
    let mut handle = file.handle.try_clone()?;
    let stream = if file.has(0, b"fLaC") && file.head.len() >= FLAC_HEADER_BYTES {
        stream(Box::new(ReadOnlySource::new(bare_flac(file, handle)?)))
    } else if file.has(4, b"ftyp") && is_cut_after_its_index(file, &mut handle)? {
        // Read as a stream, whose length symphonia does not check.
        handle.seek(SeekFrom::Start(file.body.start))?;
        stream(Box::new(ReadOnlySource::new(handle)))
    } else {
        // Leading tags are skipped, since a malformed one would cost the audio.
        let mut stream = stream(Box::new(handle));
        stream.seek(SeekFrom::Start(file.body.start))?;
        stream
    };
    let probe = symphonia::default::get_probe();
    let opened =
        probe.probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default());
    opened.map_err(|error| match error {
        Error::IoError(error) if is_system_failure(&error) => error.into(),
        _ if !CONTAINER_SIGNATURES.iter().any(|(at, bytes)| file.has(*at, bytes)) => {
            AudioError::NotAudio
        }
        Error::Unsupported(what) if what.contains("missing") => {
            AudioError::Damaged(format!("it may be cut off ({what})"))
        }
        Error::Unsupported(what) => AudioError::NeedsFfmpeg(format!("this file ({what})")),
        Error::IoError(_) => AudioError::Damaged("the file ends inside its header".into()),
        other => AudioError::Damaged(other.to_string()),
    })
}

/// Whether the disk failed, and not a read or seek that the file's contents led astray.
pub(super) fn is_system_failure(error: &io::Error) -> bool {
    error.raw_os_error().is_some() && error.kind() != io::ErrorKind::InvalidInput
}

/// The stream without its other metadata and trailing tags: a flawed cue sheet or picture would
/// cost the audio, and a trailing tag the last frame.
fn bare_flac(file: &AudioFile, mut handle: File) -> io::Result<impl Read + use<>> {
    let mut header = file.head[..FLAC_HEADER_BYTES].to_vec();
    header[4] |= 0x80;
    handle.seek(SeekFrom::Start(file.body.start + 4))?;
    let mut block = [0; 4];
    while block[0] & 0x80 == 0 && handle.read_exact(&mut block).is_ok() {
        handle.seek_relative(i64::from(u32::from_be_bytes(block) & 0xff_ffff))?;
    }
    let length = file.body.end.saturating_sub(handle.stream_position()?);
    Ok(io::Cursor::new(header).chain(handle.take(length)))
}

/// Whether an MP4 file has its `moov` box and then one that runs past the end, as a cut download has.
fn is_cut_after_its_index(file: &AudioFile, handle: &mut File) -> io::Result<bool> {
    let (mut position, mut has_index, mut header) = (file.body.start, false, [[0; 4]; 2]);
    while position + 8 <= file.body.end {
        handle.seek(SeekFrom::Start(position))?;
        handle.read_exact(header.as_flattened_mut())?;
        has_index |= &header[1] == b"moov";
        match u32::from_be_bytes(header[0]) {
            ..8 => return Ok(false),
            size => position += u64::from(size),
        }
    }
    Ok(has_index && position > file.body.end)
}
