//! What can be decoded.

use std::path::Path;

use super::{Output, SampleSink};
use crate::AudioError;

/// About a packet of a file, since the downmix decides on polarity once for each.
const BLOCK_FRAMES: usize = 4096;

/// A file, or samples that are decoded already. A reference to any path converts to it.
#[derive(Clone, Copy, Debug)]
pub enum Audio<'a> {
    /// A file in any format.
    File(&'a Path),
    /// Samples from -1 to 1.
    Samples {
        /// The samples of each channel. Those past the end of the shortest are left out.
        channels: &'a [Vec<f32>],
        /// How many there are in a second.
        rate_hz: u32,
    },
}

impl<'a, P: AsRef<Path> + ?Sized> From<&'a P> for Audio<'a> {
    fn from(path: &'a P) -> Self {
        Self::File(path.as_ref())
    }
}

impl<'a> Audio<'a> {
    /// What results and errors call it: the file's path, or `<samples>`.
    pub fn name(self) -> &'a Path {
        match self {
            Self::File(path) => path,
            Self::Samples { .. } => Path::new("<samples>"),
        }
    }
}

pub(super) fn push_samples<S: SampleSink>(
    channels: &[Vec<f32>],
    rate_hz: u32,
    output: &mut Output<S>,
) -> Result<(), AudioError> {
    let frames = channels.iter().map(Vec::len).min().unwrap_or(0);
    for start in (0..frames).step_by(BLOCK_FRAMES) {
        let block = start..frames.min(start + BLOCK_FRAMES);
        let planes: Vec<Vec<f32>> =
            channels.iter().map(|channel| channel[block.clone()].to_vec()).collect();
        output.push(&planes, 0, rate_hz)?;
    }
    Ok(())
}
