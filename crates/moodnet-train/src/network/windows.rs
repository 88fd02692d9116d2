//! The window of a song that `MoodNet` is shown in one step.

use moodnet::network::input;
use moodnet::recipe::WindowRecipe;
use moodnet_audio::MEL_BANDS;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// `SpecAugment` blanks this many runs along each axis, each up to this share of it.
const BLANKED_RUNS: usize = 2;
const MAX_BLANKED_SHARE: f32 = 0.125;

/// One of the song's windows. `None` if it has no audio.
pub(super) fn draw_window(
    segments: &[Vec<f32>],
    recipe: &WindowRecipe,
    random: &mut ChaCha8Rng,
) -> Option<Vec<f32>> {
    let (segment, frames) = (segments.choose(random)?, recipe.frames());
    let start = if recipe.random_crops {
        random.random_range(0..=(segment.len() / MEL_BANDS).saturating_sub(frames))
    } else {
        *input::window_starts(segment, frames).collect::<Vec<_>>().choose(random)?
    };
    let mut window = input::window(segment, start, frames);
    if recipe.spec_augment {
        let mean = window.iter().sum::<f32>() / window.len() as f32;
        let mut run = |length: usize| {
            let blanked = random.random_range(0..=(length as f32 * MAX_BLANKED_SHARE) as usize);
            let first = random.random_range(0..=length - blanked);
            first..first + blanked
        };
        for _ in 0..BLANKED_RUNS {
            let (bands, times) = (run(MEL_BANDS), run(frames));
            window[bands.start * frames..bands.end * frames].fill(mean);
            window.chunks_mut(frames).for_each(|band| band[times.clone()].fill(mean));
        }
    }
    Some(window)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn crops_move_and_blanks_cover_at_most_half_a_window() {
        let segment: Vec<f32> =
            (0..200 * MEL_BANDS).map(|index| ((index * index) % 61) as f32).collect();
        let draw = |random_crops, spec_augment, seed| {
            let recipe = WindowRecipe { window_seconds: 3.0, random_crops, spec_augment };
            draw_window(
                std::slice::from_ref(&segment),
                &recipe,
                &mut ChaCha8Rng::seed_from_u64(seed),
            )
            .unwrap()
        };
        assert_eq!(draw(false, false, 1), draw(false, false, 2));
        assert_ne!(draw(true, false, 1), draw(true, false, 2));
        let (plain, blanked) = (draw(false, false, 1), draw(false, true, 1));
        let changed = plain
            .iter()
            .zip(&blanked)
            .filter(|(plain, blanked)| plain.to_bits() != blanked.to_bits())
            .count();
        assert!((1..=plain.len() / 2).contains(&changed), "{changed}");
    }
}
