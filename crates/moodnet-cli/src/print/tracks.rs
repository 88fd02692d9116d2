//! A library's tracks on standard output, as they come.

use std::io::{self, BufWriter, StdoutLock, Write};

use moodnet::model::argmax;
use moodnet::{LabelKind, spreadsheet_text};
use moodnet_library::{Labels, PathStyle, Track, TrackJson, TrackStatus, m3u_entry, m3u_header};

use super::inert;
use crate::Completion;
use crate::library::{TrackFormat, TrackOutput};

const CSV_COLUMNS: [&str; 19] = [
    "path",
    "id",
    "status",
    "track",
    "start",
    "duration",
    "score",
    "valence",
    "energy",
    "corrected",
    "artist",
    "album",
    "title",
    "genre",
    "year",
    "bpm",
    "key",
    "has_lyrics",
    "language",
];

pub struct TrackWriter<'a> {
    labels: &'a Labels,
    options: &'a TrackOutput,
    has_distance: bool,
    output: BufWriter<StdoutLock<'static>>,
    /// That of the column of moods.
    width: usize,
    count: usize,
    completion: Completion,
}

impl<'a> TrackWriter<'a> {
    pub fn new(
        labels: &'a Labels,
        options: &'a TrackOutput,
        has_distance: bool,
    ) -> io::Result<Self> {
        let moods =
            labels.0.iter().take(1).flat_map(|set| &set.classes).map(|class| class.chars().count());
        let (output, width) = (
            BufWriter::with_capacity(1 << 16, io::stdout().lock()),
            moods.fold(TrackStatus::TooShort.name().len(), usize::max),
        );
        let mut writer = Self {
            labels,
            options,
            has_distance,
            output,
            width,
            count: 0,
            completion: Completion::Whole,
        };
        match options.format {
            TrackFormat::Csv => {
                let sets = labels.shown_spans(options.all_labels).flat_map(|(set, _)| {
                    [set.name.clone()]
                        .into_iter()
                        .chain(set.classes.iter().map(|class| format!("{}_{class}", set.name)))
                });
                let last = ["error"]
                    .into_iter()
                    .chain(has_distance.then_some("distance"))
                    .map(String::from);
                writer.csv_row(
                    CSV_COLUMNS
                        .map(String::from)
                        .into_iter()
                        .chain(sets)
                        .chain(last)
                        .map(|name| spreadsheet_text(&name)),
                )?;
            }
            TrackFormat::M3u8 => writer.output.write_all(m3u_header(None).as_bytes())?,
            TrackFormat::Text | TrackFormat::Json => {}
        }
        Ok(writer)
    }

    pub fn write(&mut self, track: &Track, distance: Option<f32>) -> io::Result<()> {
        self.count += 1;
        match self.options.format {
            TrackFormat::Text => self.text(track, distance),
            TrackFormat::Csv => self.csv(track, distance),
            TrackFormat::Json => {
                let json = TrackJson {
                    track,
                    labels: self.labels,
                    has_all_sets: self.options.all_labels,
                    distance,
                };
                serde_json::to_writer(&mut self.output, &json)?;
                self.output.write_all(b"\n")
            }
            TrackFormat::M3u8 => match m3u_entry(track, &PathStyle::Absolute) {
                Ok(entry) => self.output.write_all(&entry),
                Err(cause) => {
                    super::error(&format!("{}: {cause}", inert(&track.path().to_string_lossy())));
                    self.completion = Completion::SomeFailed;
                    Ok(())
                }
            },
        }
    }

    pub fn finish(mut self) -> io::Result<Completion> {
        if self.count == 0 {
            super::message("No track matches.");
        }
        self.output.flush().map(|()| self.completion)
    }

    fn text(&mut self, track: &Track, distance: Option<f32>) -> io::Result<()> {
        let (output, width) = (&mut self.output, self.width);
        if self.count == 1 && io::IsTerminal::is_terminal(output.get_ref()) {
            writeln!(
                output,
                "{}{:width$}  score  valence  energy  length  file",
                if self.has_distance { "distance  " } else { "" },
                "mood"
            )?;
        }
        distance.map_or(Ok(()), |distance| write!(output, "{distance:8.2}  "))?;
        // Whole numbers are written several times as fast as floats.
        let hundredths = |value: f32| (100.0 * value.abs()).round() as u32;
        match track.mood.filter(|_| track.status != TrackStatus::Missing) {
            Some(mood) => write!(
                output,
                "{:width$}  {:4}%",
                inert(self.labels.mood_name(mood)),
                hundredths(mood.1)
            )?,
            None => write!(output, "{:width$}       ", track.status.name())?,
        }
        for (axis, gap) in [(track.position.valence, "    "), (track.position.energy, "   ")] {
            let digits = axis.map_or(*b"     ", |value| {
                let size = hundredths(value);
                let [one, ten, hundred] = [100, 10, 1].map(|unit| b'0' + (size / unit % 10) as u8);
                [if value < 0.0 { b'-' } else { b'+' }, one, b'.', ten, hundred]
            });
            output.write_all(gap.as_bytes())?;
            output.write_all(&digits)?;
        }
        let length = track.duration.map(super::song_text::clock).unwrap_or_default();
        write!(output, "{length:>8}  {}", inert(&track.path().to_string_lossy()))?;
        if track.part > 0 {
            write!(output, "  (track {})", track.part)?;
        }
        track.error.iter().try_for_each(|error| write!(output, ": {}", inert(error)))?;
        output.write_all(b"\n")
    }

    fn csv(&mut self, track: &Track, distance: Option<f32>) -> io::Result<()> {
        let text =
            |text: &Option<String>| text.as_deref().map(spreadsheet_text).unwrap_or_default();
        let number = |value: Option<f32>| {
            value
                .filter(|value| !value.is_nan())
                .map(|value| ((1e4 * value).round() / 1e4).to_string())
                .unwrap_or_default()
        };
        let seconds =
            |value: Option<f64>| value.map(|value| format!("{value:.3}")).unwrap_or_default();
        let details = &track.details;
        let mut cells = vec![
            spreadsheet_text(&track.path().to_string_lossy()),
            track.id.map(|id| id.to_string()).unwrap_or_default(),
            track.status.name().into(),
            track.start.map(|_| track.part.to_string()).unwrap_or_default(),
            seconds(track.start),
            seconds(track.duration),
            number(track.mood.map(|(_, score)| score)),
            number(track.position.valence),
            number(track.position.energy),
            track.is_corrected.to_string(),
        ];
        cells.extend([&details.artist, &details.album, &details.title, &details.genre].map(text));
        cells.extend([
            number(details.year.map(f32::from)),
            number(details.bpm),
            text(&details.key),
            track.has_lyrics.to_string(),
            text(&track.language),
        ]);
        for (set, span) in self.labels.shown_spans(self.options.all_labels) {
            let scores = track
                .scores
                .get(span.clone())
                .filter(|scores| !scores[0].is_nan() && set.kind != LabelKind::Number);
            cells.push(
                scores
                    .map(|scores| spreadsheet_text(&set.classes[argmax(scores)]))
                    .unwrap_or_default(),
            );
            cells.extend(span.map(|place| number(track.scores.get(place).copied())));
        }
        cells.push(text(&track.error));
        self.csv_row(cells.into_iter().chain(distance.map(|distance| number(Some(distance)))))
    }

    fn csv_row(&mut self, cells: impl Iterator<Item = String>) -> io::Result<()> {
        self.output.write_all(&moodnet::csv_record(cells))
    }
}
