//! `moodnet features`.

mod picture;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use moodnet::{Error, read_descriptors, write_whole};
use moodnet_audio::{MEL_BANDS, MEL_HOP, MEL_RATE_HZ, Spectrogram, descriptor_names};
use ndarray::Array2;
use npyz::WriterBuilder;

use crate::arguments::{ArrayFormat, FeatureKind, Features};
use crate::outputs::write_for_each;
use crate::{Completion, print};

pub fn run(arguments: &Features) -> anyhow::Result<Completion> {
    write_for_each(
        &arguments.files,
        &arguments.out,
        "Saving features",
        &[],
        |song, name, written| save(song, name, arguments, written),
    )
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
            .and_then(|()| write_whole(&path, |file| contents(file)));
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
        let values = read_descriptors(song)?;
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
