//! `moodnet list` and `moodnet similar`.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc;

use moodnet::DeviceChoice;
use moodnet_library::{Example, Index, LibraryError, Page, Track};

use super::arguments::{List, Similar, TrackFormat};
use crate::print::summary;
use crate::print::tracks::TrackWriter;
use crate::{Completion, UsageError, models};

const TRACKS_PER_BATCH: usize = 1000;

pub fn run(arguments: &List, path: &Path) -> anyhow::Result<Completion> {
    let (index, format) = (Index::open(path)?, arguments.output.format);
    let filter = arguments.filter.build(&index)?;
    if arguments.summary {
        let text = match format {
            TrackFormat::Text => {
                summary::text(&index.summary(&filter)?, &super::model_name(&index)?)
            }
            TrackFormat::Json => {
                summary::json(&index.summary(&filter)?, &super::model_name(&index)?)
            }
            _ => return Err(UsageError("a summary is text or JSON".into()).into()),
        };
        anstream::stdout().write_all(text.as_bytes())?;
        return Ok(Completion::Whole);
    }
    let is_brief = format == TrackFormat::Text;
    let page = Page {
        sort: arguments.sort,
        is_reversed: arguments.reverse,
        offset: 0,
        limit: arguments.limit,
        is_brief,
    };
    // Printing takes as long as reading, so it has a thread of its own.
    let ((sender, batches), labels) = (mpsc::sync_channel::<Vec<Track>>(4), index.labels());
    let print = move || {
        let mut writer = TrackWriter::new(labels, &arguments.output, false)?;
        batches.into_iter().flatten().try_for_each(|track| writer.write(&track, None))?;
        writer.finish()
    };
    std::thread::scope(|scope| {
        let (printer, mut batch) = (scope.spawn(print), Vec::new());
        let read = index.for_each_track(&filter, &page, |track| {
            batch.push(track);
            let full = (batch.len() == TRACKS_PER_BATCH).then(|| std::mem::take(&mut batch));
            full.map_or(Ok(()), |batch| sender.send(batch).map_err(|_| LibraryError::Cancelled))
        });
        // This fails only if the printer has, and then its error is the one that counts.
        sender.send(batch).ok();
        drop(sender);
        let completion = printer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(read.map(|()| completion)?)
    })
}

pub fn similar(
    arguments: &Similar,
    path: &Path,
    device: DeviceChoice,
) -> anyhow::Result<Completion> {
    let index = Index::open(path)?;
    let filter = arguments.filter.build(&index)?;
    let examples =
        examples(&index, std::slice::from_ref(&arguments.song), arguments.track, device)?;
    let mut writer = TrackWriter::new(index.labels(), &arguments.output, true)?;
    for (track, distance) in index.similar(&examples, &filter, arguments.limit.into())? {
        writer.write(&track, Some(distance))?;
    }
    Ok(writer.finish()?)
}

/// The model is loaded only for a file that the index does not have as it is now.
pub fn examples(
    index: &Index,
    files: &[std::path::PathBuf],
    part: Option<u32>,
    device: DeviceChoice,
) -> anyhow::Result<Vec<Example>> {
    let (mut examples, mut loaded) = (Vec::new(), None);
    for file in files {
        examples.push(match (index.track(file, part)?, &loaded) {
            (Some(track), _) => index.example(track)?,
            (None, Some(model)) => index.analyse_example(model, file, part)?,
            (None, None) => {
                let model = models::load_onto(&super::model_name(index)?, device)?;
                index.analyse_example(loaded.insert(model.into_owned()), file, part)?
            }
        });
    }
    Ok(examples)
}
