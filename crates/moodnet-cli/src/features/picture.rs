//! A spectrogram as an SVG picture with axes and a colour scale.

use std::io;

use maud::html;
use moodnet_audio::{
    IMAGE_RANGE_DB, MEL_BANDS, MEL_HOP, MEL_RATE_HZ, Spectrogram, SpectrogramImage,
};
use ndarray::Array2;

/// The plot's left and top edges, width and height.
const PLOT: [f64; 4] = [64.0, 36.0, 900.0, 288.0];
const TICKS_HZ: [f64; 6] = [250.0, 500.0, 1000.0, 2000.0, 3000.0, 5000.0];
const TIME_STEPS: [u32; 13] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 18_000];

pub fn draw(spectrogram: &Array2<f32>, title: &str) -> io::Result<String> {
    let [left, top, width, height] = PLOT;
    let image = SpectrogramImage::data_url(&SpectrogramImage::of(spectrogram).png()?);
    let scale = SpectrogramImage::data_url(&SpectrogramImage::scale_png()?);

    let seconds = (spectrogram.ncols() * MEL_HOP) as f64 / f64::from(MEL_RATE_HZ);
    let step =
        TIME_STEPS.into_iter().find(|step| seconds / f64::from(*step) <= 12.0).unwrap_or(u32::MAX);
    let (bottom, scale_left) = (top + height, left + width + 16.0);
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" width="1060" height="372" viewBox="0 0 1060 372" font-family="sans-serif" font-size="13" {
            rect width="100%" height="100%" fill="white" {}
            text x=(left) y="24" font-size="15" font-weight="bold" { (title) }
            image x=(left) y=(top) width=(width) height=(height) preserveAspectRatio="none" href=(image) {}
            image x=(scale_left) y=(top) width="14" height=(height) preserveAspectRatio="none" href=(scale) {}
            @for time in (0..=seconds as u32).step_by(step as usize) {
                @let x = format!("{:.1}", left + width * f64::from(time) / seconds);
                line x1=(x) x2=(x) y1=(bottom) y2=(bottom + 5.0) stroke="black" {}
                text x=(x) y=(bottom + 19.0) text-anchor="middle" { (format!("{}:{:02}", time / 60, time % 60)) }
            }
            text x=(left + width / 2.0) y=(bottom + 39.0) text-anchor="middle" { "time (min:s)" }
            @for hz in TICKS_HZ {
                @let y = format!("{:.1}", bottom - height * (Spectrogram::band_of(hz) + 0.5) / MEL_BANDS as f64);
                line x1=(left - 5.0) x2=(left) y1=(y) y2=(y) stroke="black" {}
                text x=(left - 8.0) y=(y) dy="4" text-anchor="end" { (hz) }
            }
            text transform=(format!("translate(16 {}) rotate(-90)", top + height / 2.0)) text-anchor="middle" { "frequency (Hz, mel scale)" }
            @for quarter in 0..=4_i8 {
                text x=(scale_left + 19.0) y=(top + height * f64::from(quarter) / 4.0) dy="4" { (IMAGE_RANGE_DB * f32::from(-quarter) / 4.0) " dB" }
            }
        }
    };
    Ok(picture.into_string())
}
