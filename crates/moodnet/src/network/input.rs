//! Spectrograms and words to the towers' inputs, in training and in analysis alike.

use moodnet_audio::MEL_BANDS;
use moodnet_lyrics::WordVectors;

use super::Grid;

/// A window's loudest value becomes 1, and this far under it, or anything quieter, -1.
const RANGE_DB: f32 = 80.0;

/// The first frame of each window of `frames` in a segment's spectrogram: as many as nearly fit, evenly spread.
pub fn window_starts(segment: &[f32], frames: usize) -> impl Iterator<Item = usize> + use<> {
    let length = segment.len() / MEL_BANDS;
    let count = ((2 * length + frames - 1) / (2 * frames)).max(1);
    (0..count).map(move |index| index * length.saturating_sub(frames) / (count - 1).max(1))
}

/// `[bands, frames]` from `start` on, the same at any volume, and padded with silence.
pub fn window(segment: &[f32], start: usize, frames: usize) -> Vec<f32> {
    let levels = &segment[start * MEL_BANDS..segment.len().min((start + frames) * MEL_BANDS)];
    let loudest = levels.iter().copied().fold(f32::MIN, f32::max);
    let mut window = vec![-1.0; MEL_BANDS * frames];
    for (frame, levels) in levels.chunks(MEL_BANDS).enumerate() {
        for (band, level) in levels.iter().enumerate() {
            window[band * frames + frame] = ((level - loudest) * (2.0 / RANGE_DB) + 1.0).max(-1.0);
        }
    }
    window
}

/// `[dimensions, words, lines]` of the first lines' first words. Unknown words and padding are zeros.
pub fn grid(lines: &[Vec<String>], vectors: &WordVectors, size: Grid) -> Vec<f32> {
    let mut grid = vec![0.0; size.dimensions * size.words * size.lines];
    for (line, words) in lines.iter().take(size.lines).enumerate() {
        for (word, vector) in line_vectors(words, vectors).take(size.words).enumerate() {
            let slots =
                grid[word * size.lines + line..].iter_mut().step_by(size.words * size.lines);
            slots.zip(vector.unwrap_or_default()).for_each(|(slot, value)| *slot = *value);
        }
    }
    grid
}

/// Each word's vector. `GloVe` knows "don't" only as "do" and "n't", so such a word gives two.
pub fn line_vectors<'a>(
    words: &'a [String],
    vectors: &'a WordVectors,
) -> impl Iterator<Item = Option<&'a [f32]>> {
    words.iter().flat_map(|word| {
        let whole = vectors.get(word);
        let cut =
            word.strip_suffix("n't").map(str::len).or(word.rfind('\'')).filter(|_| whole.is_none());
        let halves = cut.and_then(|cut| vectors.get(&word[..cut]).zip(vectors.get(&word[cut..])));
        let (first, second) =
            halves.map_or((whole, None), |(first, second)| (Some(first), Some(second)));
        std::iter::once(first).chain(second.map(Some))
    })
}

/// The share of the words that have a vector.
pub fn coverage(words: &[String], vectors: &WordVectors) -> f32 {
    let unknown = line_vectors(words, vectors).filter(Option::is_none).count();
    1.0 - unknown as f32 / words.len().max(1) as f32
}
