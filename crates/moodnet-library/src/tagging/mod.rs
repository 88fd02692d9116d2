//! Writes moods into files' tags, and takes them out again.

mod history;
mod wording;

use std::ops::ControlFlow;
use std::path::Path;

use moodnet::{Song, contain_panic};
use moodnet_audio::{Fingerprint, identify};
use moodnet_lyrics::{Details, LyricsFinder};
use rusqlite::params;

use crate::index::copy_sound;
use crate::paths::file_key;
use crate::stamp::{Stamp, lyrics_stamp, words_hash};
use crate::tags::{Dialect, Field, Refusal, Replacement, Tagged, open_locked};
use crate::{Filter, Index, LibraryError, Result, SoundId, Track, TrackStatus};
use history::Edit;
pub(crate) use history::History;
pub use wording::{Axis, TagOptions};
pub(crate) use wording::{tag_safe, without_marks};

/// Tracks are read in batches, so that the index is not held while files are written.
const BATCH: usize = 500;
const STALE: &str = "it has changed since the scan; run `moodnet scan` first";

/// What [`Index::tag`] does.
#[derive(Clone, Debug)]
pub enum TagJob {
    /// Says what would change.
    Preview(TagOptions),
    /// Changes it.
    Write(TagOptions),
    /// Gives each field that moodnet wrote the values that it had before.
    Undo,
}

/// One field's change.
#[derive(Clone, Debug)]
pub struct Change {
    /// The field.
    pub field: Field,
    /// Its values before.
    pub before: Vec<String>,
    /// And after.
    pub after: Vec<String>,
}

/// What became of one file, or would.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Its fields that change.
    pub changes: Vec<Change>,
    /// The size of the new file, if there is one.
    pub bytes: u64,
    /// Why it is left alone, or one of its fields is.
    pub reasons: Vec<String>,
    /// Whether that is a failure, which another run may get past.
    pub has_failed: bool,
}

/// How a file stands to its scan.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freshness {
    Scanned,
    /// As by `chmod`. Its results hold, and the next scan looks at its other tags.
    Touched(Stamp),
    Stale,
}

/// Stops the work on one file, or on all.
enum Stop {
    File(Refusal),
    All(LibraryError),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::File(refusal)
    }
}

impl From<LibraryError> for Stop {
    fn from(error: LibraryError) -> Self {
        Self::All(error)
    }
}

impl Index {
    /// Does the job for each matching file that is there, in the order of their paths, and reports each.
    pub fn tag(
        &mut self,
        filter: &Filter,
        job: &TagJob,
        report: &mut dyn FnMut(&Track, Outcome) -> ControlFlow<()>,
    ) -> Result<()> {
        job.options().map_or(Ok(()), TagOptions::check)?;
        let (filter, mut last) = (filter.with_any_status(), [Vec::new(), Vec::new()]);
        // What cannot be restored because it is missing must not pass in silence.
        let is_undo = matches!(job, TagJob::Undo);
        loop {
            let (mut tracks, finder) = (Vec::new(), LyricsFinder::default());
            let after = format!(
                "AND (is_present OR {is_undo}) AND (folder, name) > (?, ?) ORDER BY folder, name, part LIMIT {BATCH}"
            );
            self.select(&filter, &after, last.each_ref(), false, |track| {
                tracks.push(track);
                Ok::<_, LibraryError>(())
            })?;
            tracks.dedup_by(|a, b| a.path == b.path);
            let Some(end) = tracks.last() else { return Ok(()) };
            last = file_key(&end.path());
            for track in &tracks {
                let outcome = match self.tag_file(track, job, &finder) {
                    Ok(outcome) => outcome,
                    Err(Stop::All(error)) => return Err(error),
                    Err(Stop::File(refusal)) => Outcome {
                        has_failed: matches!(refusal, Refusal::Failed(_)),
                        reasons: vec![refusal.to_string()],
                        ..Outcome::default()
                    },
                };
                if report(track, outcome).is_break() {
                    return Err(LibraryError::Cancelled);
                }
            }
        }
    }

    fn tag_file(
        &self,
        track: &Track,
        job: &TagJob,
        finder: &LyricsFinder,
    ) -> std::result::Result<Outcome, Stop> {
        let (options, mut outcome) = (job.options(), Outcome::default());
        let (mut history, sound) = match (track.id, options) {
            (sound, None) => {
                match History::load(&self.database, &track.path, sound.filter(|_| track.part == 0))?
                {
                    Some(found) if !found.0.is_undone() => found,
                    _ => return Ok(outcome),
                }
            }
            _ if track.part > 0 => {
                return Err(Refusal::LeftAlone(
                    "its cue sheet parts it into tracks, and it has only one tag".into(),
                )
                .into());
            }
            (Some(sound), _) if !track.scores.is_empty() => {
                History::load(&self.database, &track.path, Some(sound))?
                    .unwrap_or((History::default(), sound))
            }
            _ => return Err(Refusal::LeftAlone(no_mood(track)).into()),
        };
        if track.status == TrackStatus::Missing && !track.path().exists() {
            return Err(Refusal::Failed(
                "it is missing, and keeps its tags; scan the folder that it is in now".into(),
            )
            .into());
        }
        let (path, source) = open_locked(&track.path(), !matches!(job, TagJob::Preview(_)))?;
        let (metadata, tagged) =
            (source.file.metadata().map_err(Refusal::from)?, Tagged::read(&source)?);
        let mut tag = tagged.tag.clone();
        let fields = match options {
            Some(options) => {
                let labels = options.labels(track, &self.labels)?;
                if labels.is_empty() {
                    outcome
                        .reasons
                        .push(format!("no label has a score of {} or more", options.min_score));
                }
                options.fields(track, labels, |field| {
                    tag.values(field).ok()?.pop().filter(|_| history.has_written(&tag, field))
                })
            }
            None => history.fields().map(|field| (field, Vec::new())).collect(),
        };
        for (field, words) in fields {
            let before = tag.values(&field)?;
            match history.edit(
                &tag,
                &field,
                &words,
                options.is_some_and(|options| options.overwrites),
            )? {
                Some(Edit::Set(part)) => {
                    tag.set(&field, &part)?;
                    outcome.changes.push(Change { after: tag.values(&field)?, before, field });
                }
                Some(Edit::Blocked(values)) => {
                    outcome.reasons.push(format!("its {field} is \"{}\", which moodnet did not write; --overwrite replaces it", values.join("; ")));
                }
                None => {}
            }
        }
        if outcome.changes.is_empty() {
            return Ok(outcome);
        }

        let stamp = Stamp::of(&metadata);
        let own_copy =
            history.unrecorded.filter(|_| history.last_write == (stamp.size, stamp.modified));
        let sound = own_copy.map_or(sound, SoundId);
        let freshness = self.freshness(track, stamp, own_copy.is_some(), finder)?;
        if options.is_some() && freshness == Freshness::Stale {
            return Err(Refusal::Failed(STALE.into()).into());
        }
        Replacement::check(&metadata)?;
        check_nothing_is_hidden(&path, &tagged, &outcome.changes)?;
        history.is_new_tag |= !tagged.exists;
        let tag = Some(&tag).filter(|tag| !(tag.entries.is_empty() && history.is_new_tag));
        let splices = tagged.splices(&source, tag)?;
        outcome.bytes = splices.iter().fold(source.length, |size, (old, new)| {
            size + new.len() as u64 - (old.end - old.start)
        });
        if !matches!(job, TagJob::Preview(_)) {
            let replacement = Replacement::write(&path, &source, metadata, &splices, tag)?;
            let new_sound = same_audio(sound, &path, &replacement.copy)?;
            self.commit(
                track,
                [sound, new_sound],
                history,
                &outcome.changes,
                replacement,
                freshness,
            )?;
        }
        Ok(outcome)
    }

    fn freshness(
        &self,
        track: &Track,
        stamp: Stamp,
        is_own_copy: bool,
        finder: &LyricsFinder,
    ) -> Result<Freshness> {
        let (path, key) = (track.path(), file_key(&track.path()));
        let Some(state) = self.file_state(&key)? else { return Ok(Freshness::Stale) };
        if state.stamp.still_holds(stamp) && state.lyrics_stamp == lyrics_stamp(&path, finder) {
            return Ok(Freshness::Scanned);
        } else if !is_own_copy && !state.stamp.seems_to_hold(stamp) {
            return Ok(Freshness::Stale);
        }
        let mut song = Song { path, ..Song::default() };
        song.find_lyrics(finder);
        let mut query = self
            .database
            .prepare_cached("SELECT words_hash = ? FROM tracks WHERE folder = ? AND name = ?")?;
        let has_same_words =
            query.query_row(params![words_hash(&song), key[0], key[1]], |row| row.get(0))?;
        Ok(if has_same_words { Freshness::Touched(stamp) } else { Freshness::Stale })
    }

    /// The history is safe before the file is replaced, and the index knows the new file afterwards.
    fn commit(
        &self,
        track: &Track,
        [old, new]: [SoundId; 2],
        mut history: History,
        changes: &[Change],
        replacement: Replacement,
        freshness: Freshness,
    ) -> std::result::Result<(), Stop> {
        let save = |history: &History, file: Option<(SoundId, Stamp)>| -> Result<()> {
            let transaction = self.begin()?;
            if old != new {
                history.save(&transaction, old, &track.path)?;
                copy_sound(&transaction, old, new)?;
            }
            history.save(&transaction, new, &track.path)?;
            if let Some((sound, Stamp { size, modified, changed: status_time })) = file {
                let [folder, name] = file_key(&track.path());
                let status_time =
                    if freshness == Freshness::Scanned { status_time } else { Some(0) };
                let sql = "UPDATE tracks SET sound = iif(part = 0, ?, sound), size = ?, modified = ?, changed = ? WHERE folder = ? AND name = ?";
                transaction.prepare_cached(sql)?.execute(params![
                    sound,
                    size,
                    modified,
                    status_time,
                    folder,
                    name
                ])?;
            }
            Ok(transaction.commit()?)
        };
        let is_current = freshness != Freshness::Stale;
        let copy = Stamp::of(&replacement.copy.metadata().map_err(Refusal::from)?);
        (history.last_write, history.unrecorded) =
            ((copy.size, copy.modified), is_current.then_some(new.0));
        // The history now forgets a copy that a killed run left, so the index must know that file.
        let present = match freshness {
            Freshness::Touched(stamp) => Some((old, stamp)),
            Freshness::Scanned | Freshness::Stale => None,
        };
        save(&history, present)?;
        replacement.put_in_place()?;
        history.settle(changes);
        Ok(save(
            &history,
            track.path().metadata().ok().filter(|_| is_current).map(|file| (new, Stamp::of(&file))),
        )?)
    }
}

impl TagJob {
    fn options(&self) -> Option<&TagOptions> {
        match self {
            Self::Preview(options) | Self::Write(options) => Some(options),
            Self::Undo => None,
        }
    }
}

fn no_mood(track: &Track) -> String {
    let cause = match track.status {
        TrackStatus::Silent => "it is silent",
        TrackStatus::TooShort => "it is too short",
        _ => track.error.as_deref().unwrap_or("the last scan did not finish"),
    };
    format!("it has no mood: {cause}")
}

/// Players read only the first kind of tag that they find, or of genre, and would lose the user's to a mood.
fn check_nothing_is_hidden(
    path: &Path,
    tagged: &Tagged,
    changes: &[Change],
) -> std::result::Result<(), Refusal> {
    let details = || moodnet::read_tags(path, Details::read).unwrap_or_default();
    let is_first_genre =
        changes.iter().any(|change| change.field == Field::Genre && change.before.is_empty());
    let hidden = if tagged.tag.entries.is_empty()
        && tagged.tag.dialect != Dialect::Mp4
        && details() != Details::default()
    {
        "title or artist"
    } else if is_first_genre && details().genre.is_some() {
        "genre"
    } else {
        return Ok(());
    };
    Err(Refusal::LeftAlone(format!(
        "its {hidden} is only in an older kind of tag, such as ID3v1, which a new one would hide; convert it with a tagger"
    )))
}

/// The copy's name for its audio, if the file is the one that was scanned and a decoder finds the same packets in both.
fn same_audio(scanned: SoundId, file: &Path, copy: &Path) -> std::result::Result<SoundId, Refusal> {
    let identify = |path: &Path| {
        let found = contain_panic(file, || Ok(identify(path))).map_err(|error| error.to_string());
        found.and_then(|found| found.map_err(|error| error.to_string())).map_err(Refusal::Failed)
    };
    match (identify(file)?, identify(copy)?) {
        (Fingerprint { hash, .. }, _) if hash != scanned.0 => Err(Refusal::Failed(STALE.into())),
        (before, after) if before.is_of_packets && before != after => {
            Err(Refusal::Failed("the new copy's audio did not read back the same".into()))
        }
        (_, after) => Ok(SoundId(after.hash)),
    }
}
