//! Times one named encoder for `benchmarks/encoder_speed.py`: `encoder_speed NAME SIZE SEQUENCES`.
//!
//! The size is in seconds or in tokens. It prints the median seconds that all the sequences take.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::time::Instant;

use moodnet_encoders::{Arithmetic, Hub, Input, Known, SentenceEncoder, Whisper};
use rayon::prelude::*;

const ROUNDS: usize = 7;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, name, size, sequences] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: encoder_speed NAME SIZE SEQUENCES".into());
    };
    let known = Known::find(name).ok_or("there is no such encoder")?;
    let (size, sequences): (usize, usize) = (size.parse()?, sequences.parse()?);
    let folder = Hub::from_env().fetch(&known.pin(), &|_| ControlFlow::Continue(()))?;
    let encode: Box<dyn Fn() + Sync> = if known.input == Input::Audio {
        let whisper = Whisper::load(&folder, usize::MAX, Arithmetic::fastest())?;
        let samples: Vec<f32> =
            (0..size * 16_000).map(|index| 0.1 * ((index * index % 9973) as f32).sin()).collect();
        Box::new(move || drop(black_box(whisper.mean_states(&samples))))
    } else {
        let encoder = SentenceEncoder::load(&folder, Arithmetic::fastest())?;
        let tokens: Vec<u32> = (1000..).take(size - 2).collect();
        Box::new(move || drop(black_box(encoder.mean_states(&tokens))))
    };
    let round = |_| {
        let start = Instant::now();
        (0..sequences).into_par_iter().for_each(|_| encode());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..ROUNDS).map(round).collect();
    times.sort();
    println!("{}", times[ROUNDS / 2].as_secs_f64());
    Ok(())
}
