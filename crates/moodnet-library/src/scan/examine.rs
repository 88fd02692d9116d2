//! One file to its tracks, with as little work as the index allows.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use moodnet::model::Sides;
use moodnet::{Error, Model, Song, Status, contain_panic, read_audio_parts, read_tags};
use moodnet_audio::{AudioError, AudioFeatures, AudioProfile, DESCRIPTOR_VERSION, fingerprint};
use moodnet_lyrics::Details;
use rusqlite::{OptionalExtension, params};
use xxhash_rust::xxh3::xxh3_64;

use super::cue::{self, CueTrack};
use super::plan::Job;
use crate::index::{Finding, load_feature};
use crate::paths::file_key;
use crate::stamp::words_hash;
use crate::tagging::{History, without_marks};
use crate::{Index, Labels, LibraryError, Result, SoundId, Track, TrackStatus};

/// The kind of feature that holds a track's duration and then its mean descriptors.
pub fn descriptors_kind() -> String {
    format!("descriptors-{DESCRIPTOR_VERSION}")
}

/// The most that a file needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Recognised,
    Rescored,
    Decoded,
}

/// What a file came to.
pub struct Examined {
    pub findings: Vec<Finding>,
    pub effort: Effort,
    /// Whether the index had other audio at its path, or none.
    pub is_new: bool,
    /// The history of its tags that it brought along, and its audio as a whole.
    pub history: Option<(History, SoundId)>,
    /// Whether it has a cue sheet that cannot be its own.
    pub has_wrong_sheet: bool,
}

impl Examined {
    fn new(findings: Vec<Finding>, effort: Effort) -> Self {
        Self { findings, effort, is_new: false, history: None, has_wrong_sheet: false }
    }
}

pub struct Examiner<'a> {
    pub model: &'a Model,
    pub labels: &'a Labels,
    /// A connection of its own, which it only reads.
    pub index: Mutex<Index>,
}

impl Examiner<'_> {
    /// A file that fails gives one track with the error. Only a failure of the index is passed on.
    pub fn examine(&self, job: &Job) -> Result<Examined> {
        let path = &job.path;
        let mut details = read_tags(path, Details::read).unwrap_or_default();
        details.genre = details.genre.as_deref().and_then(without_marks);
        let mut whole = Track { details, ..Track::default() };
        match contain_panic(path, || Ok(self.file(job, &mut whole)))
            .unwrap_or_else(|error| Err(error.into()))
        {
            Err(LibraryError::Input(error)) => {
                // A missing ffmpeg is not among these: the scan that first finds one tries every failure again.
                let is_retried = matches!(error, Error::Audio { cause: AudioError::Io(_), .. });
                let track = Track {
                    status: TrackStatus::Error,
                    error: Some(cause_of(&error.to_string(), path)),
                    ..whole
                };
                Ok(Examined::new(
                    vec![Finding { track, is_retried, ..Finding::default() }],
                    Effort::Decoded,
                ))
            }
            found => found,
        }
    }

    fn file(&self, job: &Job, whole: &mut Track) -> Result<Examined> {
        let path = &job.path;
        let sound = SoundId(fingerprint(path).map_err(|cause| Error::audio(path, cause))?);
        whole.id = Some(sound);
        let cue_tracks =
            if job.cue_tracks.is_empty() { &cue::embedded(path) } else { &job.cue_tracks };
        let mut examined = self.tracks(job, whole, sound, cue_tracks)?;
        let is_past_the_end =
            |finding: &Finding| finding.track.part > 0 && finding.track.duration == Some(0.0);
        if examined.findings.iter().any(is_past_the_end) {
            examined = Examined { has_wrong_sheet: true, ..self.tracks(job, whole, sound, &[])? };
        }
        let (database, [folder, name]) = (&self.index().database, file_key(path));
        let mut is_new = database.prepare_cached(
            "SELECT NOT EXISTS (SELECT * FROM tracks WHERE folder = ? AND name = ? AND sound = ?)",
        )?;
        examined.is_new = is_new
            .query_row(params![folder, name, examined.findings[0].track.id], |row| row.get(0))?;
        if examined.is_new {
            let seconds =
                examined.findings.iter().filter_map(|finding| finding.track.duration).sum();
            examined.history = History::inherited(database, path, sound, job.state.stamp, seconds)?
                .map(|history| (history, sound));
        }
        Ok(examined)
    }

    fn tracks(
        &self,
        job: &Job,
        whole: &Track,
        sound: SoundId,
        cue_tracks: &[CueTrack],
    ) -> Result<Examined> {
        let path = &job.path;
        let mut song = Song { path: path.clone(), ..Song::default() };
        // A file's lyrics belong to none of its several tracks.
        let tracks = if cue_tracks.is_empty() {
            song.find_lyrics(&job.finder);
            let language = song.lyrics.as_ref().and_then(moodnet_lyrics::Lyrics::language);
            vec![Track {
                has_lyrics: song.lyrics.is_some(),
                language: language.map(|found| found.code.into()),
                ..whole.clone()
            }]
        } else {
            parts(whole, sound, cue_tracks)
        };
        let words_hash = words_hash(&song);
        let mut findings: Vec<Finding> = tracks
            .into_iter()
            .map(|track| Finding { track, words_hash, ..Finding::default() })
            .collect();

        let mut effort = Effort::Recognised;
        for finding in &mut findings {
            if effort < Effort::Decoded && !self.recognise(finding)? {
                effort = effort.max(if self.rescore(finding, &song)? {
                    Effort::Rescored
                } else {
                    Effort::Decoded
                });
            }
        }
        if effort == Effort::Decoded {
            let starts: Vec<f64> =
                findings.iter().map(|finding| finding.track.start.unwrap_or(0.0)).collect();
            let has_sound = self.model.embedders().audio.is_some();
            findings = read_audio_parts(
                path,
                self.model.audio_features(),
                has_sound,
                (&starts, f64::INFINITY),
                &|part, audio| {
                    let mut finding = Finding {
                        track: findings[part].track.clone(),
                        words_hash,
                        ..Finding::default()
                    };
                    finding
                        .features
                        .extend(audio.summary().map(|summary| (descriptors_kind(), summary)));
                    self.score(&mut finding, Song { audio: Some(audio), has_sound, ..song.clone() })
                        .map(|()| finding)
                },
            )?
            .into_iter()
            .collect::<Result<_>>()?;
        }
        Ok(Examined::new(findings, effort))
    }

    /// Takes the result of any track with the same audio and lyrics.
    fn recognise(&self, finding: &mut Finding) -> Result<bool> {
        let database = &self.index().database;
        let mut query = database.prepare_cached(
            "SELECT status, duration, coalesce(opinion, scores, x'') FROM tracks
             WHERE sound = ? AND (status IN (?, ?) OR status = ? AND words_hash = ?) LIMIT 1",
        )?;
        let [silent, too_short, ok] = [TrackStatus::Silent, TrackStatus::TooShort, TrackStatus::Ok]
            .map(|status| status as u8);
        let found = query.query_row(
            params![finding.track.id, silent, too_short, ok, finding.words_hash],
            |row| row.try_into(),
        );
        Ok(found
            .optional()?
            .map(|found| (finding.track.status, finding.track.duration, finding.opinion) = found)
            .is_some())
    }

    /// Scores it from stored features, if they are all that the model needs.
    fn rescore(&self, finding: &mut Finding, song: &Song) -> Result<bool> {
        let summary = self
            .feature(finding, &descriptors_kind())?
            .filter(|_| self.model.audio_features() == AudioFeatures::Descriptors);
        let Some(audio) = summary.and_then(|summary| AudioProfile::from_summary(&summary)) else {
            return Ok(false);
        };
        if let Some(kind) = self.embedding_kinds(finding).audio
            && self.feature(finding, &kind)?.is_none()
        {
            return Ok(false);
        }
        self.score(finding, Song { audio: Some(audio), ..song.clone() }).map(|()| true)
    }

    fn score(&self, finding: &mut Finding, mut song: Song) -> Result<()> {
        let kinds = self.embedding_kinds(finding);
        let stored =
            kinds.as_ref().try_map(|kind| self.feature(finding, kind))?.filter_map(|found| found);
        song.embeddings = stored.clone();
        let analysis = self.model.analyze_and_embed(&mut song);
        let new = kinds
            .zip(song.embeddings)
            .both()
            .into_iter()
            .zip(stored.both())
            .filter(|(_, stored)| stored.is_none());
        finding.features.extend(new.filter_map(|(feature, _)| feature));
        finding.track.duration = analysis.duration;
        finding.track.error = analysis.error.as_ref().map(|error| cause_of(error, &song.path));
        finding.track.status = match analysis.status {
            Status::Ok => TrackStatus::Ok,
            Status::Silent => TrackStatus::Silent,
            Status::TooShort => TrackStatus::TooShort,
            Status::Error => TrackStatus::Error,
        };
        // An encoder or the GPU may work the next time. A song without lyrics for a model that only reads will not.
        finding.is_retried = analysis.status == Status::Error
            && (song.lyrics.is_some() || self.model.uses(moodnet::model::Modality::Audio));
        if analysis.status == Status::Ok {
            finding.opinion = self.labels.pack_analysis(&analysis);
        }
        Ok(())
    }

    fn embedding_kinds(&self, finding: &Finding) -> Sides<String> {
        let keys = self
            .model
            .embedders()
            .map(|embedder| format!("{}-{:016x}", moodnet::EMBEDDING_VERSION, embedder.key()));
        Sides {
            audio: keys.audio.map(|key| format!("audio-{key}")),
            lyrics: keys.lyrics.map(|key| format!("lyrics-{key}-{:016x}", finding.words_hash)),
        }
    }

    fn feature(&self, finding: &Finding, kind: &str) -> Result<Option<Vec<f32>>> {
        finding.track.id.map_or(Ok(None), |sound| load_feature(&self.index().database, sound, kind))
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A cue track's audio is named by its file's, and by where it starts and ends.
fn parts(whole: &Track, sound: SoundId, cue_tracks: &[CueTrack]) -> Vec<Track> {
    let part = |(index, CueTrack { start, details }): (usize, &CueTrack)| {
        let end = cue_tracks.get(index + 1).map_or(f64::INFINITY, |next| next.start);
        let id = SoundId(xxh3_64(
            [sound.0, start.to_bits(), end.to_bits()].map(u64::to_le_bytes).as_flattened(),
        ));
        let (own, album) = (details.clone(), whole.details.clone());
        let details = Details {
            artist: own.artist.or(album.artist),
            album: own.album.or(album.album),
            genre: own.genre.or(album.genre),
            year: own.year.or(album.year),
            ..own
        };
        Track {
            part: index as u32 + 1,
            start: Some(*start),
            id: Some(id),
            details,
            ..Track::default()
        }
    };
    cue_tracks.iter().enumerate().map(part).collect()
}

/// Without the file's name, which may change.
fn cause_of(error: &str, path: &Path) -> String {
    error.strip_prefix(&format!("{}: ", path.display())).unwrap_or(error).to_owned()
}
