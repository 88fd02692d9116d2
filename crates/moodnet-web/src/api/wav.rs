//! Any audio as a WAV file, which is decoded while it is sent and never stored.
//!
//! Its length follows from the track's, so a browser can ask for any range. Each request decodes from the
//! track's start, so that all ranges fit together to the sample.

use std::cell::{Cell, RefCell};
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use moodnet::{Error, contain_panic};
use moodnet_audio::{SampleSink, decode_stereo};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use crate::lane::Turn;
use crate::refusal::{Answer, Refusal};

const RATE_HZ: u32 = 44_100;
/// Two channels of 16 bits.
const FRAME_BYTES: u16 = 4;
const HEADER_BYTES: u32 = 44;
/// A WAV file counts its bytes in 32 bits.
const MAX_HOURS: f64 = 6.0;
const CHUNK_BYTES: usize = 1 << 16;
const CHUNKS_AHEAD: usize = 4;
/// A paused player loses its stream after this, and asks for the rest when it goes on.
const PATIENCE: Duration = Duration::from_mins(5);

pub struct Wav {
    path: PathBuf,
    seconds: Range<f64>,
    sample_bytes: u32,
}

impl Wav {
    pub fn new(path: PathBuf, start: f64, length: f64) -> Answer<Self> {
        if !(0.0..=MAX_HOURS * 3600.0).contains(&length) {
            let cause = format!("only up to {MAX_HOURS} hours of audio are decoded for a browser");
            return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, cause));
        }
        let frames = (length * f64::from(RATE_HZ)).round() as u32;
        Ok(Self {
            path,
            seconds: start..start + length,
            sample_bytes: frames * u32::from(FRAME_BYTES),
        })
    }

    fn header(&self) -> Vec<u8> {
        let [rest, format_bytes, rate, byte_rate, sample_bytes] = [
            HEADER_BYTES - 8 + self.sample_bytes,
            16,
            RATE_HZ,
            RATE_HZ * u32::from(FRAME_BYTES),
            self.sample_bytes,
        ]
        .map(u32::to_le_bytes);
        let [pcm, channels, frame_bytes, bits] = [1, 2, FRAME_BYTES, 16].map(u16::to_le_bytes);
        [
            &b"RIFF"[..],
            &rest,
            b"WAVEfmt ",
            &format_bytes,
            &pcm,
            &channels,
            &rate,
            &byte_rate,
            &frame_bytes,
            &bits,
            b"data",
            &sample_bytes,
        ]
        .concat()
    }

    /// `reword` gets any error, and what it holds is kept until decoding ends.
    pub async fn answer(
        self,
        headers: &HeaderMap,
        turn: Turn,
        reword: impl FnOnce(Error) -> Error + Send + 'static,
    ) -> Answer {
        let size = u64::from(HEADER_BYTES + self.sample_bytes);
        let asked = headers.get(header::RANGE).and_then(|range| range.to_str().ok());
        let ranges =
            asked.map(|asked| http_range_header::parse_range_header(asked)?.validate(size));
        let part = match ranges.as_ref().map(Result::as_deref) {
            Some(Ok([range])) => Some(*range.start()..range.end() + 1),
            Some(Err(cause)) => {
                let refusal = Refusal::new(
                    StatusCode::RANGE_NOT_SATISFIABLE,
                    format!("the range is wrong: {cause}"),
                );
                return Ok(
                    ([(header::CONTENT_RANGE, format!("bytes */{size}"))], refusal).into_response()
                );
            }
            _ => None,
        };
        let (range, (sender, mut chunks)) =
            (part.clone().unwrap_or(0..size), mpsc::channel(CHUNKS_AHEAD));
        let outlet = Outlet {
            sender,
            runtime: Handle::current(),
            next: range.start.into(),
            end: range.end,
            chunk: RefCell::default(),
        };
        tokio::task::spawn_blocking(move || {
            if let Err(error) = self.pour(&outlet) {
                outlet.send(Err(reword(error).into()));
            }
            drop(turn);
        });
        // A file that cannot be decoded at all gets an error, and not a stream that breaks off.
        let first = chunks.recv().await.transpose()?.map(Ok);
        let chunks = tokio_stream::iter(first).chain(ReceiverStream::new(chunks));
        let body = Body::from_stream(
            chunks.map(|chunk| chunk.map_err(|refusal| io::Error::other(refusal.cause))),
        );
        let status = if part.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
        let part = part.map(|part| {
            [(header::CONTENT_RANGE, format!("bytes {}-{}/{size}", part.start, part.end - 1))]
        });
        let kind = [(header::CONTENT_TYPE, "audio/wav"), (header::ACCEPT_RANGES, "bytes")];
        Ok((status, kind, part, [(header::CONTENT_LENGTH, range.end - range.start)], body)
            .into_response())
    }

    fn pour(&self, outlet: &Outlet) -> Result<(), Error> {
        outlet.offer(0, &self.header());
        let new_sink =
            || Encoder { outlet, seconds: self.seconds.clone(), position: HEADER_BYTES.into() };
        let path = &self.path;
        contain_panic(path, || {
            decode_stereo(path, RATE_HZ, new_sink).map_err(|cause| Error::audio(path, cause))
        })?;
        // Rounding may leave it a few samples short.
        while !outlet.is_done() {
            outlet.offer(outlet.next.get(), &vec![0; CHUNK_BYTES]);
        }
        Ok(())
    }
}

/// Sends one range of the file's bytes.
struct Outlet {
    sender: mpsc::Sender<Answer<Vec<u8>>>,
    runtime: Handle,
    /// The first byte that it still lacks.
    next: Cell<u64>,
    end: u64,
    chunk: RefCell<Vec<u8>>,
}

impl Outlet {
    fn is_done(&self) -> bool {
        self.next.get() >= self.end || self.sender.is_closed()
    }

    /// Takes what it lacks of the bytes that start at `position`.
    fn offer(&self, position: u64, bytes: &[u8]) {
        let [from, to] = [self.next.get(), self.end]
            .map(|place| place.saturating_sub(position).min(bytes.len() as u64) as usize);
        let mut chunk = self.chunk.borrow_mut();
        chunk.extend_from_slice(&bytes[from..to]);
        self.next.update(|next| next + (to - from) as u64);
        if chunk.len() >= CHUNK_BYTES || (from < to && self.is_done()) {
            self.send(Ok(std::mem::take(&mut chunk)));
        }
    }

    fn send(&self, chunk: Answer<Vec<u8>>) {
        if self.runtime.block_on(self.sender.send_timeout(chunk, PATIENCE)).is_err() {
            self.next.set(self.end);
        }
    }
}

/// If `ffmpeg` starts over, a new one offers the first bytes again, and the outlet passes them over.
struct Encoder<'a> {
    outlet: &'a Outlet,
    seconds: Range<f64>,
    position: u64,
}

impl SampleSink for Encoder<'_> {
    fn seconds(&self) -> Range<f64> {
        if self.outlet.is_done() { 0.0..0.0 } else { self.seconds.clone() }
    }

    fn push(&mut self, samples: &[f32]) {
        let samples: Vec<[u8; 2]> =
            samples.iter().map(|sample| ((sample * 32_768.0) as i16).to_le_bytes()).collect();
        self.outlet.offer(self.position, samples.as_flattened());
        self.position += samples.as_flattened().len() as u64;
    }
}
