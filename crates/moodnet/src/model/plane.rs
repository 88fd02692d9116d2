use serde::{Deserialize, Serialize};

use crate::Position;

/// Thayer's quadrants, anticlockwise from positive valence and high energy.
pub const QUADRANTS: [&str; 4] = ["happy", "angry", "sad", "relaxed"];
const STEPS: usize = 10;

/// Turns the scores of [`QUADRANTS`] into valence and energy that fill -1 to 1 evenly.
///
/// Each axis is the difference between its two halves' scores. Its size is replaced by its
/// rank among the training songs, and its sign is kept, so that zero still parts the quadrants.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Plane {
    /// The deciles of the size of each axis, from 0 to 1.
    valence: [f32; STEPS + 1],
    energy: [f32; STEPS + 1],
}

impl Plane {
    /// Fits the spread to the scores of songs that the classifiers had not seen.
    pub fn fit(scores: &[Vec<f32>]) -> Self {
        let deciles = |axis: usize| {
            let mut sizes: Vec<f32> =
                scores.iter().map(|scores| axes(scores)[axis].abs()).collect();
            sizes.sort_by(f32::total_cmp);
            std::array::from_fn(|step| match step {
                0 => 0.0,
                _ => sizes.get(step * sizes.len() / STEPS).copied().unwrap_or(1.0),
            })
        };
        Self { valence: deciles(0), energy: deciles(1) }
    }

    /// Places one song's scores.
    pub fn locate(&self, scores: &[f32]) -> Position {
        let [valence, energy] = axes(scores);
        Position {
            valence: Some(spread(valence, &self.valence)),
            energy: Some(spread(energy, &self.energy)),
        }
    }
}

fn axes(scores: &[f32]) -> [f32; 2] {
    let [happy, angry, sad, relaxed] = [scores[0], scores[1], scores[2], scores[3]];
    [happy + relaxed - angry - sad, happy + angry - sad - relaxed]
}

fn spread(value: f32, deciles: &[f32; STEPS + 1]) -> f32 {
    let filled =
        |step: &[f32]| ((value.abs() - step[0]) / (step[1] - step[0]).max(1e-9)).clamp(0.0, 1.0);
    (deciles.windows(2).map(filled).sum::<f32>() / STEPS as f32).copysign(value)
}
