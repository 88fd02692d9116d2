//! A progress bar on standard error, drawn only on a terminal.

use std::ops::ControlFlow;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use moodnet_train::Progress;

use crate::print;

/// The bar clears itself when dropped.
pub fn bar(message: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}, {eta} left");
    ProgressBar::new(steps as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear)
}

/// A callback for one long library call.
pub fn reporter() -> impl Fn(Progress<'_>) -> ControlFlow<()> + Sync {
    let bar = bar("", 0);
    move |progress| {
        if progress.done == 0 {
            bar.set_length(progress.total as u64);
            bar.set_message(print::inert(progress.stage));
        }
        let has_jumped = (progress.done as u64).abs_diff(bar.position()) > 64 || progress.done == 0;
        bar.set_position(progress.done as u64);
        if has_jumped {
            bar.reset_eta();
        }
        if let Some(news) = progress.news {
            bar.suspend(|| print::message(&format!("{}: {news}", progress.stage)));
        }
        ControlFlow::Continue(())
    }
}
