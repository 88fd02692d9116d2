//! `moodnet scan`.

use std::ops::ControlFlow;
use std::path::Path;

use moodnet::DeviceChoice;
use moodnet_library::{ScanEvent, ScanOptions, ScanSummary};

use super::arguments::Scan;
use crate::print::{self, counted};
use crate::{Completion, UsageError, models, progress};

pub fn run(arguments: &Scan, path: &Path, device: DeviceChoice) -> anyhow::Result<Completion> {
    let Scan { folders, model, exclude, retry, prune, moved_from, forget, .. } = arguments;
    let mut index = super::open_to_change(
        path,
        folders.iter().any(|folder| folder.is_dir()) && !forget && moved_from.is_none(),
    )
    .map_err(|error| match folders.first() {
        Some(folder) if !path.exists() && !folder.is_dir() => {
            moodnet::Error::file(folder, "there is no such folder").into()
        }
        _ => error,
    })?;
    if *forget {
        for folder in folders {
            print::message(&format!(
                "Dropped {} of {}.",
                counted(index.forget_folder(folder)?, "track"),
                folder.display()
            ));
            let place = index.locate_folder(folder)?;
            if let Some(root) =
                index.roots()?.into_keys().find(|root| place.starts_with(root) && place.exists())
            {
                print::warning(&format!(
                    "the next scan of {} will find it again; leave it out there with --exclude",
                    root.display()
                ));
            }
        }
        return Ok(Completion::Whole);
    }
    let name = match model {
        // A later scan may run in another folder.
        Some(file) if !models::is_shipped(file) => std::path::absolute(file)?,
        Some(name) => name.clone(),
        None => super::model_name(&index)?,
    };
    let model = models::load_onto(&name, device)?;
    match (moved_from, &folders[..]) {
        (Some(old), [new]) => print::message(&format!(
            "Moved {} to {}.",
            counted(index.move_folder(old, new)?, "track"),
            new.display()
        )),
        (Some(_), _) => return Err(UsageError("--moved-from goes with one folder".into()).into()),
        (None, _) => {}
    }

    let options = ScanOptions {
        folders: folders.clone(),
        excludes: exclude.clone(),
        retries: *retry,
        prunes: *prune,
    };
    let bar = progress::bar("Looking for changes", 0);
    bar.tick();
    let summary = index.scan(&model, &options, &mut |event| {
        match event {
            ScanEvent::Examined { done: 0, total } => {
                bar.set_message("Scanning");
                bar.set_length(total as u64);
                bar.reset_eta();
            }
            ScanEvent::Examined { done, .. } => bar.set_position(done as u64),
            ScanEvent::Problem(problem) => bar.suspend(|| print::error(&problem.to_string())),
        }
        ControlFlow::Continue(())
    })?;
    drop(bar);
    print::message(&sentences(summary));
    Ok(if summary.problems == 0 { Completion::Whole } else { Completion::SomeFailed })
}

fn sentences(summary: ScanSummary) -> String {
    let ScanSummary { files, decoded, rescored, recognised, failed, missing, pruned, .. } = summary;
    let unchanged = files - decoded - rescored - recognised - failed;
    let parts = [
        (decoded, "analysed"),
        (rescored, "rescored"),
        (recognised, "recognised"),
        (unchanged, "unchanged"),
        (failed, "failed"),
    ];
    let parts: Vec<String> = parts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let found = if parts.is_empty() {
        "No files.".into()
    } else {
        format!("{}: {}.", counted(files, "file"), parts.join(", "))
    };
    let pruned = (pruned > 0).then(|| format!("Dropped {}.", counted(pruned, "missing track")));
    let missing = (missing > 0).then(|| {
        format!("{} kept: see `moodnet list --status missing`.", counted(missing, "missing track"))
    });
    [found].into_iter().chain(pruned).chain(missing).collect::<Vec<_>>().join(" ")
}
