//! The report's pictures, as inline SVG.

use maud::{Markup, html};

use crate::{Epoch, Estimate};

const BAR_WIDTH: f64 = 120.0;
/// The plot's left and top edges, width and height.
const PLOT: [f64; 4] = [40.0, 10.0, 380.0, 190.0];

/// A score and its interval on a scale from 0 to 100.
pub fn interval(estimate: Estimate) -> Markup {
    let place = |share: f64| format!("{:.1}", 4.0 + share * BAR_WIDTH);
    html! {
        svg.main width=(BAR_WIDTH + 8.0) height="14" aria-hidden="true" {
            @for quarter in 0..=4 {
                @let x = place(f64::from(quarter) / 4.0);
                line.grid x1=(x) x2=(x) y2="14" {}
            }
            line x1=(place(estimate.low)) x2=(place(estimate.high)) y1="7" y2="7" stroke="currentColor" stroke-width="2" {}
            circle cx=(place(estimate.value)) cy="7" r="3.5" fill="currentColor" {}
        }
    }
}

/// A bar of this share of the full width.
pub fn bar(share: f64) -> Markup {
    html! { svg.main width=(BAR_WIDTH) height="12" aria-hidden="true" { rect width=(format!("{:.1}", share * BAR_WIDTH)) height="12" fill="currentColor" {} } }
}

/// One figure of each epoch, and its name.
pub type Series = (&'static str, fn(&Epoch) -> Option<f64>);

/// A training and a validation line for each run, with a dot on the epoch that was kept.
pub fn curves(runs: &[Vec<Epoch>], series: [Series; 2]) -> Markup {
    let [left, top, width, height] = PLOT;
    let values =
        runs.iter().flatten().flat_map(|epoch| series.map(|(_, figure)| figure(epoch))).flatten();
    let (epochs, highest) =
        (runs.iter().map(Vec::len).max().unwrap_or(0).max(2), values.fold(1e-3, f64::max));
    let (value_step, epoch_step) =
        (round_step(highest), round_step(epochs as f64).max(1.0) as usize);
    let lines = (highest / value_step).ceil();
    let x =
        |epoch: usize| format!("{:.1}", left + width * (epoch - 1) as f64 / (epochs - 1) as f64);
    let y = |value: f64| format!("{:.1}", top + height * (1.0 - value / (lines * value_step)));
    html! {
        figure {
            figcaption { span.main { "— " (series[0].0) } " " span.other { "— " (series[1].0) } }
            svg width="440" height="240" viewBox="0 0 440 240" role="img" aria-label={ (series[0].0) " and " (series[1].0) " by epoch" } {
                @for line in 0..=lines as u32 {
                    @let value = f64::from(line) * value_step;
                    line.grid x1=(left) x2=(left + width) y1=(y(value)) y2=(y(value)) {}
                    text x=(left - 6.0) y=(y(value)) dy="4" text-anchor="end" { (value as f32) }
                }
                @for epoch in (1..=epochs).filter(|epoch| epoch % epoch_step == 0 || *epoch == 1) {
                    text x=(x(epoch)) y=(top + height + 16.0) text-anchor="middle" { (epoch) }
                }
                text x=(left + width / 2.0) y=(top + height + 34.0) text-anchor="middle" { "epoch" }
                @for ((_, figure), class) in series.iter().zip(["main", "other"]) {
                    @for run in runs {
                        @let points: Vec<String> = (1..).zip(run).filter_map(|(number, epoch)| Some(format!("{},{}", x(number), y(figure(epoch)?)))).collect();
                        polyline class=(class) points=(points.join(" ")) {}
                        @let best = Epoch::best(run);
                        @if let Some(value) = figure(&run[best]) {
                            circle class=(class) cx=(x(best + 1)) cy=(y(value)) r="3.5" fill="currentColor" {}
                        }
                    }
                }
            }
        }
    }
}

/// 1, 2 or 5 times a power of ten, which parts `range` into at most six.
fn round_step(range: f64) -> f64 {
    let power = 10_f64.powf((range / 6.0).log10().floor());
    [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|step| range / step <= 6.0)
        .unwrap_or(10.0 * power)
}
