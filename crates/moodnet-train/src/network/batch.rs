//! One mini-batch, read from the cache and augmented.

use moodnet::model::Sides;
use moodnet::network::{NetworkClassifier, input};
use moodnet::recipe::{NetworkRecipe, WindowRecipe};
use moodnet_audio::MEL_BANDS;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Beta;
use rayon::prelude::*;

use super::{Song, Target};
use crate::{FeatureCache, TrainError};

/// `SpecAugment` blanks this many runs along each axis, each up to this share of it.
const BLANKED_RUNS: usize = 2;
const MAX_BLANKED_SHARE: f32 = 0.125;

pub(super) struct Batch {
    /// A window and a grid for each song.
    pub inputs: Vec<Sides<Vec<f32>>>,
    /// `[songs, classes]` for each label set.
    pub targets: Vec<Vec<f32>>,
}

impl Batch {
    pub fn read(
        songs: &[Song<'_>],
        targets: &[Target],
        classifier: &NetworkClassifier,
        recipe: &NetworkRecipe,
        cache: &FeatureCache,
        random: &mut ChaCha8Rng,
    ) -> Result<Self, TrainError> {
        let seeds: Vec<u64> = songs.iter().map(|_| random.random()).collect();
        let inputs = songs.par_iter().zip(seeds).map(|(song, seed)| {
            let audio = draw_window(
                &song.segments(cache)?,
                &recipe.audio,
                &mut ChaCha8Rng::seed_from_u64(seed),
            );
            Ok(Sides { audio, lyrics: song.grid(classifier, cache)? })
        });
        let of_set =
            |target: &Target| songs.iter().flat_map(|song| target.row(song.example)).collect();
        let mut batch = Self {
            inputs: inputs.collect::<Result<_, TrainError>>()?,
            targets: targets.iter().map(of_set).collect(),
        };
        // An α of zero is no Beta distribution, and turns mixup off.
        if let Ok(shares) = Beta::new(recipe.training.mixup, recipe.training.mixup) {
            batch.mix(shares, random);
        }
        Ok(batch)
    }

    /// Mixes each song with another of the batch, if that has the same sides.
    fn mix(&mut self, shares: Beta<f64>, random: &mut ChaCha8Rng) {
        let (inputs, targets) = (self.inputs.clone(), self.targets.clone());
        let mut partners: Vec<usize> = (0..inputs.len()).collect();
        partners.shuffle(random);
        let sides = |song: usize| (inputs[song].audio.is_some(), inputs[song].lyrics.is_some());
        for (song, partner) in partners
            .into_iter()
            .enumerate()
            .filter(|(song, partner)| sides(*song) == sides(*partner))
        {
            let share = random.sample(shares) as f32;
            let blend = |own: &mut [f32], other: &[f32]| {
                own.iter_mut().zip(other).for_each(|(own, other)| *own += share * (other - *own));
            };
            let (own, other) = (&mut self.inputs[song], &inputs[partner]);
            for (own, other) in own
                .audio
                .iter_mut()
                .chain(&mut own.lyrics)
                .zip(other.audio.iter().chain(&other.lyrics))
            {
                blend(own, other);
            }
            for (own, other) in self.targets.iter_mut().zip(&targets) {
                let classes = other.len() / inputs.len();
                blend(&mut own[song * classes..][..classes], &other[partner * classes..]);
            }
        }
    }
}

/// One of the song's windows. `None` if it has no audio.
fn draw_window(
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
    use super::*;

    #[test]
    fn mixup_blends_inputs_and_targets_by_the_same_share_and_only_like_songs() {
        let song = |value: f32, has_lyrics: bool| Sides {
            audio: Some(vec![value]),
            lyrics: has_lyrics.then(|| vec![value]),
        };
        let mut has_mixed = false;
        for seed in 0..20 {
            let inputs = vec![song(1.0, true), song(0.0, true), song(5.0, false)];
            let mut batch = Batch { inputs, targets: vec![vec![1.0, 0.0, 0.0, 1.0, 0.0, 1.0]] };
            batch.mix(Beta::new(1.0, 1.0).unwrap(), &mut ChaCha8Rng::seed_from_u64(seed));
            for (input, target) in batch.inputs.iter().zip(batch.targets[0].chunks(2)).take(2) {
                assert_eq!([&input.audio, &input.lyrics], [&Some(vec![target[0]]); 2]);
                assert!((target[0] + target[1] - 1.0).abs() < 1e-6);
                has_mixed |= target[0].fract() > 0.0;
            }
            assert_eq!(batch.inputs[2].audio, Some(vec![5.0]));
        }
        assert!(has_mixed);
    }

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
