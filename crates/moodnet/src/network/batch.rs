//! Songs that may lack a side, on their way into a network and out of it.

use candle_core::{DType, Device, Result, Tensor};

use super::Pass;
use crate::model::Sides;

/// A network that the training loop can teach.
pub trait Forward {
    /// Each label set's logits, `[songs, classes]`, for one input of each side of each song. A
    /// missing side counts as an embedding of zeros.
    fn forward(&self, songs: &[Sides<&[f32]>], pass: &mut Pass<'_>) -> Result<Vec<Tensor>>;
}

/// The inputs of the audio and those of the lyrics, and where each song's are among them.
pub(crate) fn sorted_inputs<'a>(
    songs: &[Sides<&'a [f32]>],
) -> ([Vec<&'a [f32]>; 2], Vec<Sides<usize>>) {
    let mut inputs = [Vec::new(), Vec::new()];
    let mut place = |side: usize, input| {
        inputs[side].push(input);
        inputs[side].len() - 1
    };
    let pick = |song: &Sides<&'a [f32]>| Sides {
        audio: song.audio.map(|input| place(0, input)),
        lyrics: song.lyrics.map(|input| place(1, input)),
    };
    let picks = songs.iter().map(pick).collect();
    (inputs, picks)
}

/// The picked ones of the parts' rows, with zeros where none is picked.
pub(crate) fn picked_rows(
    parts: &[Tensor],
    width: usize,
    picks: impl Iterator<Item = Option<usize>>,
) -> Result<Tensor> {
    let zeros = Tensor::zeros((1, width), DType::F32, &Device::Cpu)?;
    let rows =
        Tensor::from_iter(picks.map(|pick| pick.map_or(0, |row| row as u32 + 1)), &Device::Cpu)?;
    Tensor::cat(&[&[zeros], parts].concat(), 0)?.index_select(&rows, 0)
}

/// The rows of some logits, unless the network has broken down.
pub(crate) fn finite_rows(logits: &Tensor) -> Result<Vec<Vec<f32>>> {
    let rows: Vec<Vec<f32>> = logits.to_vec2()?;
    if !rows.iter().flatten().all(|logit| logit.is_finite()) {
        candle_core::bail!("its output is not a number")
    }
    Ok(rows)
}
