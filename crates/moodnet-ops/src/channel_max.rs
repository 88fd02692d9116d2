//! Each channel's maximum over an image. candle's own gives every tie the whole gradient.

use candle_core::{Result, Tensor};

use crate::storage::with_floats;

/// `[batch, rows, columns, channels]` to `[batch, channels]`. The first of equal values gets the gradient.
pub fn channel_max(input: &Tensor) -> Result<Tensor> {
    let input = input.flatten(1, 2)?.contiguous()?;
    let (batch, pixels, channels) = input.dims3()?;
    let winners = with_floats([&input], |[values]| {
        let mut winners = vec![0_u32; batch * channels];
        for (image, winners) in values.chunks(pixels * channels).zip(winners.chunks_mut(channels)) {
            let mut best = image[..channels].to_vec();
            for (pixel, values) in (0..).zip(image.chunks(channels)) {
                for ((best, winner), value) in best.iter_mut().zip(&mut *winners).zip(values) {
                    (*best, *winner) =
                        if *value > *best { (*value, pixel) } else { (*best, *winner) };
                }
            }
        }
        winners
    })?;
    input.gather(&Tensor::from_vec(winners, (batch, 1, channels), input.device())?, 1)?.squeeze(1)
}
