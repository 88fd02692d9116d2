//! Tells a real format change inside an MP3 from junk, which symphonia skips without a word.

use super::container::AudioFile;

/// Junk holds stray frame headers, but not this many alike in a row.
const FRAMES_TO_CONFIRM: u32 = 4;

/// The header bits that a decoder fixes: version, layer, sample rate and whether it is mono.
type Format = (u8, u8, bool);

#[derive(Default)]
pub(super) struct MpegWatch {
    format: Option<Format>,
    /// Another format, and how many frames and bytes of it have come in a row.
    challenger: Option<(Format, u32, u64)>,
    frame_bytes: u64,
}

impl MpegWatch {
    /// Takes the next frame, and says whether it needs a new decoder.
    pub fn starts_new_format(&mut self, frame: &[u8], file: &AudioFile) -> bool {
        let [_, kind, rate, mode, ..] = *frame else { return false };
        let format = (kind & 0x1e, rate & 0x0c, mode >> 6 == 3);
        let length = frame.len() as u64;
        if self.format.is_none() {
            // A Xing frame or padding may come first.
            let offset = file.head.windows(frame.len()).position(|bytes| bytes == frame);
            self.frame_bytes = offset.unwrap_or(0) as u64;
        }
        if *self.format.get_or_insert(format) == format {
            self.challenger = None;
            self.frame_bytes += length;
            return false;
        }
        let (frames, bytes) = match self.challenger {
            Some((other, frames, bytes)) if other == format => (frames + 1, bytes + length),
            _ => (1, length),
        };
        if frames < FRAMES_TO_CONFIRM {
            self.challenger = Some((format, frames, bytes));
            return false;
        }
        *self =
            Self { format: Some(format), challenger: None, frame_bytes: self.frame_bytes + bytes };
        true
    }

    /// Whether the last frame does not belong to the stream.
    pub fn is_stray(&self) -> bool {
        self.challenger.is_some()
    }

    /// The bytes outside any frame, and all bytes outside the tags.
    pub fn lost_bytes(&self, file: &AudioFile) -> (u64, u64) {
        let all = file.body.end - file.body.start;
        (all.saturating_sub(self.frame_bytes), all)
    }
}
