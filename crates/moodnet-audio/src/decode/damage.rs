//! What a decoder lost of a file, as notes or as an error.

use super::container::AudioFile;
use super::mpeg::MpegWatch;
use crate::AudioError;

/// Encoders' delay and padding make the declared length a little off.
const LENGTH_SLACK_SECONDS: f64 = 0.5;

/// How many packets could be decoded, and how many not.
#[derive(Clone, Copy, Default)]
pub(super) struct PacketCounts {
    pub good: usize,
    pub bad: usize,
    /// Those of the good ones that damage made silent or far too loud.
    pub marred: usize,
}

/// Seen while reading.
#[derive(Default)]
pub(super) struct Damage {
    /// Whether the container's reader met malformed data.
    pub read_failed: bool,
    /// Whether the file ended where the container promised more.
    pub ended_early: bool,
    pub mpeg: Option<MpegWatch>,
}

impl Damage {
    /// A sentence on each loss, or an error if one is most of the file. `format` is symphonia's
    /// short name of the container.
    pub fn notes(
        &self,
        file: &AudioFile,
        format: &str,
        packets: PacketCounts,
        decoded: f64,
        declared: Option<f64>,
    ) -> Result<Vec<String>, AudioError> {
        // The probe finds a few bytes that look like a frame in most large files.
        if is_bare_stream(format) && decoded < 1.0 && !file.has(0, b"\xff") && file.body.start == 0
        {
            return Err(AudioError::NotAudio);
        }
        let mut losses = Vec::new();
        if packets.bad > 0 {
            let all = packets.good + packets.bad;
            let loss = format!("{} of {all} frames could not be decoded", packets.bad);
            losses.push((loss, packets.bad > packets.good));
        }
        if packets.marred > 0 {
            losses.push((
                format!(
                    "{} of {} frames were muted or clipped, as they are damaged",
                    packets.marred, packets.good
                ),
                false,
            ));
        }
        // Matroska declares only the length of its longest track, which may be the video.
        let declared = declared.filter(|_| {
            format != "matroska" || self.read_failed || self.ended_early || packets.bad > 0
        });
        if let Some(mpeg) = self.mpeg.as_ref().filter(|_| is_bare_stream(format)) {
            let (lost, all) = mpeg.lost_bytes(file);
            if lost > 0 {
                losses.push((format!("{lost} of {all} bytes are junk or cut off"), lost > all / 2));
            }
        } else if let Some(declared) =
            declared.filter(|declared| decoded < declared - LENGTH_SLACK_SECONDS)
        {
            // Recorders that stream PCM write a placeholder length.
            let is_reliable = !matches!(format, "wave" | "aiff" | "caf");
            let loss = format!("only {decoded:.1} of {declared:.1} s could be decoded");
            losses.push((loss, is_reliable && decoded < declared / 2.0));
        } else if self.read_failed || (self.ended_early && !matches!(format, "wave" | "matroska")) {
            // Those two end like this whenever they were recorded as a stream.
            losses.push(("part of the file is damaged or cut off".into(), packets.good == 0));
        }
        let note = |(loss, is_most)| {
            if is_most {
                Err(AudioError::Damaged(loss))
            } else {
                Ok(format!("{loss}; what is intact was used"))
            }
        };
        losses.into_iter().map(note).collect()
    }
}

/// Frames without a container, whose declared length is only a guess.
pub(super) fn is_bare_stream(format: &str) -> bool {
    matches!(format, "mp1" | "mp2" | "mp3" | "aac")
}
