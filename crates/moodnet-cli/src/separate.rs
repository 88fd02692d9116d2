//! `moodnet separate` and `moodnet train-separator`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use moodnet::separator::Separator;
use moodnet::{DeviceChoice, Error};
use moodnet_train::{SeparationScore, train_separator};

use crate::arguments::{Separate, TrainSeparator};
use crate::destination::Destination;
use crate::outputs::write_for_each;
use crate::{Completion, print, progress};

const ENDINGS: [&str; 2] = ["voice.wav", "backing.wav"];

pub fn run(arguments: &Separate, device: DeviceChoice) -> anyhow::Result<Completion> {
    let separator = match &arguments.separator {
        Some(path) => &Separator::load(path)?,
        None => Separator::builtin(),
    };
    let separator = separator.on(device.open(true, &print::notice)?)?;
    let named: HashSet<_> =
        arguments.files.iter().filter_map(|file| file.canonicalize().ok()).collect();
    write_for_each(
        &arguments.files,
        &arguments.out,
        "Separating",
        &ENDINGS,
        |song, name, written| {
            let stems = ENDINGS.map(|ending| name.with_added_extension(ending));
            if let Some(input) = stems
                .iter()
                .find(|stem| stem.canonicalize().is_ok_and(|stem| named.contains(&stem)))
            {
                return Err(Error::file(
                    input,
                    "this is one of the songs, so it is not replaced; name another folder with --out",
                ));
            }
            // Such a file may be a studio's own stem, which nothing could bring back.
            if let Some(taken) =
                stems.iter().find(|stem| !arguments.overwrite && stem.symlink_metadata().is_ok())
            {
                return Err(Error::file(
                    taken,
                    "this exists; name another folder with --out, or replace it with --overwrite",
                ));
            }
            let folder = name.parent().unwrap_or(Path::new(""));
            std::fs::create_dir_all(folder)
                .map_err(|error| Error::file(folder, format!("cannot be written: {error}")))?;
            for note in separator.write_stems(song, &stems[0], &stems[1])? {
                print::warning(&Error::file(song, note).to_string());
            }
            written.extend(stems);
            Ok(())
        },
    )
}

pub fn train(arguments: &TrainSeparator, device: DeviceChoice) -> anyhow::Result<Completion> {
    let TrainSeparator { stems, music, out, steps, seed } = arguments;
    Destination::Separator.check(out)?;
    let trained = train_separator(
        stems,
        music,
        *steps as usize,
        *seed,
        device.open(true, &print::notice)?,
        &progress::reporter(),
    )?;
    trained.separator.save(out)?;
    print::warnings(&trained.problems);

    let singers = print::inert(&trained.tested_singers.join(", ")).into_owned();
    writeln!(io::stdout(), "Gain in SI-SDR for singers that it was not trained on ({singers}):")?;
    for (backing, score) in
        [("their own backing", Some(trained.own_backing)), ("other music", trained.other_music)]
    {
        if let Some(SeparationScore { clips, voice_gain_db, backing_gain_db }) = score {
            writeln!(
                io::stdout(),
                "  over {backing}: voice {voice_gain_db:.1} dB, backing {backing_gain_db:.1} dB ({clips} clips)"
            )?;
        }
    }
    print::message(&format!(
        "Wrote {0}. Use it with: moodnet separate --separator {0} SONG",
        out.display()
    ));
    Ok(if trained.problems.is_empty() { Completion::Whole } else { Completion::SomeFailed })
}
