//! Commands that write files for each song.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use moodnet::{Error, contain_panic, expand_inputs, is_lyrics_file};
use moodnet_audio::with_decoder_threads;
use rayon::prelude::*;

use crate::{Completion, print, progress};

/// Calls `save` with each song, the start of its files' paths under `out`, and a list for those
/// that it writes. Prints that list, and each song's error. In a folder, a file with one of the
/// `endings` is an earlier run's, and no song.
pub fn write_for_each(
    roots: &[PathBuf],
    out: &Path,
    title: &'static str,
    endings: &[&str],
    save: impl Fn(&Path, &Path, &mut Vec<PathBuf>) -> Result<(), Error> + Sync,
) -> anyhow::Result<Completion> {
    let is_output = |file: &Path| {
        endings
            .iter()
            .any(|ending| file.to_string_lossy().to_lowercase().ends_with(&format!(".{ending}")))
    };
    let (mut jobs, mut taken) = (Vec::new(), HashSet::new());
    for root in roots {
        for input in expand_inputs(std::slice::from_ref(root)) {
            match input {
                Ok(song) if root.is_dir() && (is_lyrics_file(&song) || is_output(&song)) => {}
                Ok(song) => jobs.push(Ok((output_name(&song, root, &mut taken), song))),
                Err((_, error)) => jobs.push(Err(error)),
            }
        }
    }
    let bar = progress::bar(title, jobs.len());
    let threads_per_song = rayon::current_num_threads() / jobs.len().max(1);
    let results = jobs.into_par_iter().map(|job| {
        let mut written = Vec::new();
        let outcome = job.and_then(|(name, song)| {
            let save = || save(&song, &out.join(name), &mut written);
            with_decoder_threads(threads_per_song, || contain_panic(&song, save))
        });
        bar.inc(1);
        (written, outcome)
    });
    let (results, mut completion): (Vec<_>, _) = (results.collect(), Completion::Whole);
    drop(bar);
    for (written, outcome) in results {
        for path in written {
            writeln!(io::stdout(), "{}", print::inert(&path.to_string_lossy()))?;
        }
        if let Err(error) = outcome {
            print::error(&error.to_string());
            completion = Completion::SomeFailed;
        }
    }
    Ok(completion)
}

/// The song's path under `root` without its extension, numbered if an earlier song has that name.
fn output_name(song: &Path, root: &Path, taken: &mut HashSet<String>) -> OsString {
    let relative = song.strip_prefix(root).ok().filter(|relative| *relative != "");
    let plain = relative
        .unwrap_or(Path::new(song.file_name().unwrap_or_default()))
        .with_extension("")
        .into_os_string();
    let (mut name, mut number) = (plain.clone(), 1);
    while !taken.insert(name.to_string_lossy().to_lowercase()) {
        number += 1;
        name.clone_from(&plain);
        name.push(format!("-{number}"));
    }
    name
}
