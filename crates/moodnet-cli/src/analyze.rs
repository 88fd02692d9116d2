//! `moodnet analyze`.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;

use indicatif::ProgressBar;
use moodnet::table::{ParquetWriter, Table};
use moodnet::{
    Analysis, AnalyzeOptions, DeviceChoice, Error, Input, LyricsChoice, Model, Status,
    expand_inputs, is_lyrics_file, write_slowly,
};

use crate::arguments::{Analyze, SongFormat};
use crate::destination::Destination;
use crate::print::{self, song_csv, song_text};
use crate::{Completion, UsageError, progress};

pub fn run(arguments: &Analyze, device: DeviceChoice) -> anyhow::Result<Completion> {
    check_output(arguments)?;
    let inputs = expand_inputs(&arguments.files);
    let options =
        AnalyzeOptions { lyrics: lyrics_choice(arguments, &inputs)?, timeline: arguments.timeline };
    let model = Model::named(&arguments.model)?;
    model.fetch_encoders_for(&inputs, &options.lyrics, &progress::downloads())?;
    let model = device.place(model, &print::notice)?;

    let failures = Cell::new(0);
    let analyze = |write: &mut dyn FnMut(&Analysis) -> io::Result<()>| {
        let bar = if inputs.len() > 1 {
            progress::bar("Analysing", inputs.len())
        } else {
            ProgressBar::hidden()
        };
        let outcome = model.analyze_files(&inputs, &options, |analysis| {
            failures.update(|count| count + usize::from(analysis.status == Status::Error));
            bar.inc(1);
            let written = bar.suspend(|| {
                analysis.error.iter().for_each(|error| print::error(error));
                write(&analysis)
            });
            written.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        outcome.break_value().map_or(Ok(()), Err)
    };
    let mut output = io::stdout();
    match arguments.format {
        SongFormat::Text => {
            let mut output = anstream::stdout();
            analyze(&mut |analysis| output.write_all(song_text::render(analysis).as_bytes()))?;
        }
        SongFormat::Json => {
            analyze(&mut |analysis| writeln!(output, "{}", serde_json::to_string(analysis)?))?;
        }
        SongFormat::Csv => {
            let table = Table::new(&model, arguments.timeline);
            output.write_all(&song_csv::header(&table))?;
            analyze(&mut |analysis| output.write_all(&song_csv::rows(&table, analysis)))?;
        }
        SongFormat::Parquet => {
            let fill = |file: &mut (dyn Write + Send)| {
                let mut writer = ParquetWriter::new(&model, &options, file)?;
                analyze(&mut |analysis| writer.write(analysis))?;
                writer.finish()
            };
            match &arguments.out {
                Some(path) => write_slowly(path, |file| {
                    fill(file)?;
                    // A mistyped folder must not cost earlier results.
                    if failures.get() == inputs.len() && path.exists() {
                        return Err(io::Error::other(
                            "every input failed, so the earlier file is kept",
                        ));
                    }
                    Ok(())
                })
                .map_err(|error| Error::file(path, format!("cannot be written: {error}")))?,
                None => fill(&mut output)?,
            }
        }
    }
    let failures = failures.get();
    if failures > 0 && inputs.len() > 1 {
        print::warning(&format!("{failures} of {} inputs could not be analysed", inputs.len()));
    }
    Ok(if failures == 0 { Completion::Whole } else { Completion::SomeFailed })
}

fn check_output(arguments: &Analyze) -> anyhow::Result<()> {
    let is_for_text = |path: &Path| {
        let extension = path.extension().unwrap_or_default();
        ["csv", "json", "jsonl", "txt"].iter().any(|text| extension.eq_ignore_ascii_case(text))
    };
    let mistake = match (&arguments.out, arguments.format) {
        (Some(path), SongFormat::Parquet) if !is_for_text(path) => {
            return Ok(Destination::Parquet.check(path)?);
        }
        (Some(_), _) => "--out writes Parquet; for text, use --format and `> FILE`",
        (None, SongFormat::Parquet) if io::stdout().is_terminal() => {
            "Parquet is not for a terminal; name a file with --out"
        }
        _ => return Ok(()),
    };
    Err(UsageError(mistake.into()).into())
}

fn lyrics_choice(arguments: &Analyze, inputs: &[Input]) -> Result<LyricsChoice, UsageError> {
    match &arguments.lyrics {
        Some(_) if inputs.len() > 1 || inputs.iter().flatten().any(|path| is_lyrics_file(path)) => Err(UsageError(
            "--lyrics goes with one audio file; for several, put a .lrc or .txt file beside each".into(),
        )),
        Some(path) => Ok(LyricsChoice::File(path.clone())),
        None if arguments.no_lyrics => Ok(LyricsChoice::None),
        None => Ok(LyricsChoice::Find),
    }
}
