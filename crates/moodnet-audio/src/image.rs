//! A spectrogram as a PNG image, in constant memory.

use std::io;
use std::ops::Range;
use std::path::Path;

use ndarray::Array2;

use crate::{AudioError, MEL_BANDS, MEL_HOP, MEL_RATE_HZ, SampleSink, Spectrogram, decode};

/// How far an image's darkest colour is below its loudest.
pub const IMAGE_RANGE_DB: f32 = 80.0;
/// Longer songs have their frames merged, keeping the loudest.
const MAX_COLUMNS: usize = 1800;

/// A column of pixels for each run of frames, and a row for each band, with the lowest at the bottom.
pub struct SpectrogramImage {
    columns: Vec<[f32; MEL_BANDS]>,
    frames_per_column: usize,
    frames: usize,
}

impl SpectrogramImage {
    /// Of `[bands, frames]` of decibels.
    pub fn of(spectrogram: &Array2<f32>) -> Self {
        let mut image = Self::new(spectrogram.ncols());
        image.add(spectrogram);
        image
    }

    /// Of `length` seconds of a file, from `start`.
    pub fn read(path: &Path, start: f64, length: f64) -> Result<Self, AudioError> {
        let frames = (length * f64::from(MEL_RATE_HZ)) as usize / MEL_HOP + 1;
        let new_sink = || Painter {
            spectrogram: Spectrogram::default(),
            image: Self::new(frames),
            seconds: start..start + length,
        };
        let Painter { spectrogram, mut image, .. } = decode(path, MEL_RATE_HZ, new_sink)?.sink;
        image.add(&spectrogram.finish());
        Ok(image)
    }

    fn new(frames: usize) -> Self {
        Self { columns: Vec::new(), frames_per_column: frames.div_ceil(MAX_COLUMNS), frames: 0 }
    }

    fn add(&mut self, spectrogram: &Array2<f32>) {
        for frame in spectrogram.columns() {
            let place = self.frames / self.frames_per_column;
            self.columns.resize(place + 1, [f32::MIN; MEL_BANDS]);
            for (loudest, level) in self.columns[place].iter_mut().zip(frame) {
                *loudest = loudest.max(*level);
            }
            self.frames += 1;
        }
    }

    /// Its file.
    pub fn png(&self) -> io::Result<Vec<u8>> {
        // Silence is drawn dark, and not as its own loudest level.
        let loudest = self.columns.as_flattened().iter().copied().fold(-20.0, f32::max);
        png(self.columns.len(), MEL_BANDS, |column, band| {
            (self.columns[column][band] - loudest) / IMAGE_RANGE_DB + 1.0
        })
    }

    /// A PNG file as an address that holds it.
    pub fn data_url(png: &[u8]) -> String {
        format!(
            "data:image/png;base64,{}",
            base64::Engine::encode(&base64::prelude::BASE64_STANDARD, png)
        )
    }

    /// An image of the colours, with the loudest at the top.
    pub fn scale_png() -> io::Result<Vec<u8>> {
        png(1, 256, |_, row| row as f32 / 255.0)
    }
}

struct Painter {
    spectrogram: Spectrogram,
    image: SpectrogramImage,
    seconds: Range<f64>,
}

impl SampleSink for Painter {
    fn seconds(&self) -> Range<f64> {
        self.seconds.clone()
    }

    fn push(&mut self, samples: &[f32]) {
        self.spectrogram.push(samples);
        self.image.add(&self.spectrogram.take_frames());
    }
}

/// Of levels from 0 to 1, with row 0 at the bottom.
fn png(columns: usize, rows: usize, level: impl Fn(usize, usize) -> f32) -> io::Result<Vec<u8>> {
    let pixel = |index: usize| (255.0 * level(index % columns, rows - 1 - index / columns)) as u8;
    let palette: Vec<u8> =
        (0..256).flat_map(|index| colorous::MAGMA.eval_rational(index, 256).as_array()).collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns as u32, rows as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette);
    encoder
        .write_header()?
        .write_image_data(&(0..columns * rows).map(pixel).collect::<Vec<u8>>())?;
    Ok(bytes)
}
