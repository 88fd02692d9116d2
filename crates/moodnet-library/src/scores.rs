//! A track's scores as the index stores them.

/// A score keeps the top three bytes of its float, which is five digits.
pub const SCORE_BYTES: usize = 3;

pub type PackedScore = [u8; SCORE_BYTES];

/// A view of one track's scores, which may lie between those of others.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    pub scores: &'a [PackedScore],
    /// From one of its scores to the next.
    pub step: usize,
}

impl<'a> Packed<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { scores: bytes.as_chunks().0, step: 1 }
    }

    /// NaN past the last.
    pub fn at(self, place: usize) -> f32 {
        self.scores.get(place * self.step).copied().map_or(f32::NAN, widened)
    }

    pub fn to_vec(self) -> Vec<f32> {
        self.scores.iter().step_by(self.step).copied().map(widened).collect()
    }
}

fn widened([low, middle, high]: PackedScore) -> f32 {
    f32::from_le_bytes([0, low, middle, high])
}

pub fn narrowed(score: f32) -> PackedScore {
    let [_, rest @ ..] = (score.to_bits() + 0x80).to_le_bytes();
    rest
}

pub fn pack(scores: impl Iterator<Item = f32>) -> Vec<u8> {
    scores.flat_map(narrowed).collect()
}
