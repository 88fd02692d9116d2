//! `moodnet features`.

mod picture;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use moodnet::{Error, contain_panic, expand_inputs, is_lyrics_file, write_whole};
use moodnet_audio::{
    AudioFeatures, AudioProfile, MEL_BANDS, MEL_HOP, MEL_RATE_HZ, Sound, Spectrogram,
    descriptor_names, mean_descriptors,
};
use ndarray::Array2;
use npyz::WriterBuilder;
use rayon::prelude::*;

use crate::arguments::{ArrayFormat, FeatureKind, Features};
use crate::{Completion, print, progress};

pub fn run(arguments: &Features) -> anyhow::Result<Completion> {
    let (mut jobs, mut taken) = (Vec::new(), HashSet::new());
    for root in &arguments.files {
        for input in expand_inputs(std::slice::from_ref(root)) {
            match input {
                Ok(song) if root.is_dir() && is_lyrics_file(&song) => {}
                Ok(song) => jobs.push(Ok((output_name(&song, root, &mut taken), song))),
                Err((_, error)) => jobs.push(Err(error)),
            }
        }
    }
    let bar = progress::bar("Saving features", jobs.len());
    let results = jobs.into_par_iter().map(|job| {
        let mut written = Vec::new();
        let outcome = job.and_then(|(name, song)| {
            contain_panic(&song, || save(&song, &arguments.out.join(name), arguments, &mut written))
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

fn save(
    song: &Path,
    name: &Path,
    arguments: &Features,
    written: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let wants = |kind| arguments.only.is_empty() || arguments.only.contains(&kind);
    let mut write = |ending: &str, contents: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        let path = name.with_added_extension(ending);
        let outcome = std::fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| write_whole(&path, contents));
        outcome
            .map_err(|error| Error::file(&path, format!("cannot be written: {error}")))
            .map(|()| written.push(path))
    };
    if wants(FeatureKind::Spectrogram) || wants(FeatureKind::Picture) {
        let spectrogram = Spectrogram::read(song).map_err(|error| Error::file(song, error))?;
        if wants(FeatureKind::Spectrogram) {
            match arguments.format {
                ArrayFormat::Npy => write("mel.npy", &|file| {
                    write_npy(file, spectrogram.shape(), spectrogram.iter())
                }),
                ArrayFormat::Csv => write("mel.csv", &|file| write_frames(file, &spectrogram)),
            }?;
        }
        if wants(FeatureKind::Picture) {
            let title = song.file_name().unwrap_or_default().to_string_lossy();
            write("mel.svg", &|file| {
                file.write_all(picture::draw(&spectrogram, &print::inert(&title))?.as_bytes())
            })?;
        }
    }
    if wants(FeatureKind::Descriptors) {
        let profile = AudioProfile::read(song, AudioFeatures::Descriptors)
            .map_err(|error| Error::file(song, error))?;
        let Sound::Segments(segments) = profile.sound else {
            return Err(Error::file(
                song,
                "it is silent or under 3 s long, so it has no descriptors",
            ));
        };
        let values = mean_descriptors(&segments);
        match arguments.format {
            ArrayFormat::Npy => {
                write("descriptors.npy", &|file| write_npy(file, &[values.len()], &values))
            }
            ArrayFormat::Csv => write("descriptors.csv", &|file| {
                write_csv(file, descriptor_names(), [values.clone()])
            }),
        }?;
    }
    Ok(())
}

fn write_npy<'a>(
    file: &mut dyn Write,
    shape: &[usize],
    values: impl IntoIterator<Item = &'a f32>,
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|size| *size as u64).collect();
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
    writer.extend(values.into_iter().copied())?;
    writer.finish()
}

/// A row for each frame: its time, and its bands from the lowest.
fn write_frames(file: &mut dyn Write, spectrogram: &Array2<f32>) -> io::Result<()> {
    let header =
        std::iter::once("seconds".into()).chain((1..=MEL_BANDS).map(|band| format!("band_{band}")));
    let rows = spectrogram.columns().into_iter().enumerate().map(|(frame, bands)| {
        let seconds = (frame * MEL_HOP) as f64 / f64::from(MEL_RATE_HZ);
        std::iter::once(seconds as f32).chain(bands.iter().copied()).collect()
    });
    write_csv(file, header, rows)
}

fn write_csv(
    file: &mut dyn Write,
    header: impl Iterator<Item = String>,
    rows: impl IntoIterator<Item = Vec<f32>>,
) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    table.write_record(header)?;
    rows.into_iter().try_for_each(|row| table.serialize(row))?;
    table.flush()
}
