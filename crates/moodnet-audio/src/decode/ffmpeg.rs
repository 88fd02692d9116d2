//! Decoding through an `ffmpeg` process, for formats that the built-in decoders lack.

use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};

use super::{Output, SampleSink};
use crate::{AudioError, watched};

const RATE_HZ: u32 = 48_000;
/// 4096 frames of two floats.
const PACKET_BYTES: usize = 4096 * 8;

/// Playlist formats are left out: they would make ffmpeg open other files and URLs.
const DEMUXERS: &str = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dtshd,eac3,flac,flv,iff,loas,\
    matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,ogg,oma,rm,shn,spdif,tak,truehd,tta,w64,wav,wv";

/// Whether there is an `ffmpeg` on `PATH`.
pub fn has_ffmpeg() -> bool {
    let name = format!("ffmpeg{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(&name).is_file())
}

/// Decodes the default audio track. `otherwise` is the error so far, kept unless ffmpeg knows better.
pub(super) fn decode<S: SampleSink>(
    path: &Path,
    output: &mut Output<S>,
    otherwise: AudioError,
) -> Result<(), AudioError> {
    // The prefix stops a name with a colon or a leading dash from being read as a URL or an option.
    let mut input = OsString::from("file:");
    input.push(path);
    // A file, because a full pipe of messages would block ffmpeg.
    let mut messages = tempfile::tempfile()?;
    let spawned = Command::new("ffmpeg")
        .args(["-nostdin", "-v", "error", "-threads", "1", "-protocol_whitelist", "file"])
        .args(["-format_whitelist", DEMUXERS, "-i"])
        .arg(input)
        .args(["-vn", "-sn", "-dn", "-ac", "2", "-ar", &RATE_HZ.to_string(), "-f", "f32le", "-"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(messages.try_clone()?)
        .spawn();
    let Ok(mut child) = spawned else { return Err(otherwise) };
    let copied = child.stdout.take().map_or(Ok(()), |samples| copy(samples, output));
    if copied.is_err() || output.is_done() {
        // It may have ended by itself.
        child.kill().ok();
    }
    let status = child.wait()?;
    copied?;
    if output.is_done() {
        return Ok(());
    }
    // A signal, or the status with which ffmpeg answers one, says nothing about the file.
    if status.code().is_none_or(|code| code == 255) {
        return Err(io::Error::other("ffmpeg was stopped").into());
    }

    let mut log = Vec::new();
    messages.rewind()?;
    messages.take(4096).read_to_end(&mut log)?;
    let log = String::from_utf8_lossy(&log);
    if status.success() && output.duration > 0.0 {
        if !log.is_empty() {
            output.note("ffmpeg skipped damaged parts; what is intact was used");
        }
        return Ok(());
    }
    Err(match otherwise {
        AudioError::NeedsFfmpeg(_) if log.contains("does not contain any stream") => {
            AudioError::NoAudioTrack
        }
        AudioError::NeedsFfmpeg(format) => {
            let reason = log.lines().last().and_then(|line| line.rsplit(": ").next());
            let reason = reason.unwrap_or("it holds no samples");
            AudioError::Damaged(format!("ffmpeg could not decode {format}: {reason}"))
        }
        other => other,
    })
}

fn copy<S: SampleSink>(mut pipe: ChildStdout, output: &mut Output<S>) -> Result<(), AudioError> {
    let mut bytes = Vec::new();
    let mut planes = [Vec::new(), Vec::new()];
    loop {
        bytes.clear();
        let length;
        (length, pipe, bytes) = watched(move || {
            ((&mut pipe).take(16 * PACKET_BYTES as u64).read_to_end(&mut bytes), pipe, bytes)
        })?;
        if length? == 0 {
            return Ok(());
        }
        for packet in bytes.chunks(PACKET_BYTES) {
            for (channel, plane) in planes.iter_mut().enumerate() {
                let frames = packet.as_chunks::<4>().0.chunks_exact(2);
                plane.clear();
                plane.extend(frames.map(|frame| f32::from_le_bytes(frame[channel])));
            }
            output.push(&planes, 0, RATE_HZ)?;
            if output.is_done() {
                return Ok(());
            }
        }
    }
}
