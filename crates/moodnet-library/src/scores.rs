//! A track's scores as the index stores them.

/// A score keeps the top three bytes of its float, which is five digits.
pub const SCORE_BYTES: usize = 3;

pub type PackedScore = [u8; SCORE_BYTES];

/// A view of one track's scores.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    pub all: &'a [PackedScore],
    /// A copy of the first few, which may be quicker to reach.
    pub front: &'a [PackedScore],
}

impl<'a> Packed<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { all: bytes.as_chunks().0, front: bytes.as_chunks().0 }
    }

    /// NaN past the last.
    #[inline]
    pub fn at(self, place: usize) -> f32 {
        self.front.get(place).or_else(|| self.all.get(place)).copied().map_or(f32::NAN, widened)
    }

    pub fn to_vec(self) -> Vec<f32> {
        self.all.iter().copied().map(widened).collect()
    }
}

#[inline]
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
