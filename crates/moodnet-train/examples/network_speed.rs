//! Times a full-size network on random inputs, for `benchmarks/network_speed.py`.
//!
//! Takes `train` or `infer`, the blocks, the batch size and the rounds. Prints each round's seconds.

use std::time::Instant;

use moodnet::model::Sides;
use moodnet::network::{Architecture, Grid, Layers, Pass};
use moodnet_audio::{MEL_BANDS, MEL_WINDOW_FRAMES};
use moodnet_train::Learner;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The command's allocator, whose settings `main` also repeats.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CLASSES: usize = 5;
const GRID: Grid = Grid { dimensions: 100, words: 10, lines: 20 };

fn main() -> Result<(), Box<dyn std::error::Error>> {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_eager_commit, 0);
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10_000);
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [job, blocks, batch, rounds] = &arguments[..] else {
        return Err("usage: network_speed train|infer BLOCKS BATCH ROUNDS".into());
    };
    let layers = Layers { blocks: blocks.parse()?, width: 1.0, dropout: 0.2, batch_norm: false };
    let architecture = Architecture { layers, frames: Some(MEL_WINDOW_FRAMES), grid: Some(GRID) };
    let (batch, mut random) = (batch.parse()?, ChaCha8Rng::seed_from_u64(0));
    let mut learner = Learner::new(&architecture, &[CLASSES], &mut random)?;
    for _ in 0..rounds.parse()? {
        let mut draw = |count: usize| {
            Some((0..count).map(|_| random.random_range(-1.0..1.0)).collect::<Vec<f32>>())
        };
        let song = |_| Sides {
            audio: draw(MEL_BANDS * MEL_WINDOW_FRAMES),
            lyrics: draw(GRID.dimensions * GRID.words * GRID.lines),
        };
        let songs: Vec<_> = (0..batch).map(song).collect();
        let songs: Vec<_> = songs.iter().map(|song| song.as_ref().map(Vec::as_slice)).collect();
        let targets = (0..batch * CLASSES)
            .map(|index| f32::from(index / CLASSES % CLASSES == index % CLASSES))
            .collect();

        let start = Instant::now();
        if job == "train" {
            learner.step(&songs, &[targets], 1e-4, &mut random, |_, _| ())?;
        } else {
            learner.network.forward(&songs, &mut Pass::Predicting)?;
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
