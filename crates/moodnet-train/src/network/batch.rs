//! One mini-batch, read from the cache and augmented.

use moodnet::model::Sides;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Beta;
use rayon::prelude::*;

use super::family::Family;
use crate::TrainError;
use crate::lesson::{Lesson, Target};
use crate::song::Song;

pub(super) struct Batch {
    /// An input for each side of each song.
    pub inputs: Vec<Sides<Vec<f32>>>,
    /// `[songs, classes]` for each label set.
    pub targets: Vec<Vec<f32>>,
}

impl Batch {
    pub fn read(
        songs: &[Song<'_>],
        lesson: &Lesson<'_>,
        family: &impl Family,
        mixup: f64,
        random: &mut ChaCha8Rng,
    ) -> Result<Self, TrainError> {
        let (seeds, cache): (Vec<u64>, _) =
            (songs.iter().map(|_| random.random()).collect(), &lesson.corpus.cache);
        let inputs = songs.par_iter().zip(seeds).map(|(song, seed)| {
            Ok(family.draw(
                &song.segments(cache)?,
                song.words(cache)?.as_deref(),
                &mut ChaCha8Rng::seed_from_u64(seed),
            ))
        });
        let of_set =
            |target: &Target| songs.iter().flat_map(|song| target.row(song.example)).collect();
        let mut batch = Self {
            inputs: inputs.collect::<Result<_, TrainError>>()?,
            targets: lesson.targets.iter().map(of_set).collect(),
        };
        // An α of zero is no Beta distribution, and turns mixup off.
        if let Ok(shares) = Beta::new(mixup, mixup) {
            batch.mix(shares, random);
        }
        Ok(batch)
    }

    /// Mixes each song with another of the batch, if that has the same sides, of the same lengths.
    fn mix(&mut self, shares: Beta<f64>, random: &mut ChaCha8Rng) {
        let (inputs, targets) = (self.inputs.clone(), self.targets.clone());
        let mut partners: Vec<usize> = (0..inputs.len()).collect();
        partners.shuffle(random);
        let sides = |song: usize| inputs[song].as_ref().map(Vec::len).both();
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
}
