//! Finds a song's track, and makes a song into an example for others.

use std::path::Path;

use moodnet::{Analysis, Error, Model, Song};
use moodnet_audio::{AudioProfile, fingerprint};

use crate::index::load_feature;
use crate::paths::{bytes_of, file_key};
use crate::scan::descriptors_kind;
use crate::scores::Packed;
use crate::stamp::Stamp;
use crate::{Filter, Index, LibraryError, Result, SoundId, Track};

/// A song that others are compared with.
#[derive(Clone, Debug)]
pub struct Example {
    pub(crate) track: Track,
    pub(crate) descriptors: Option<Vec<f32>>,
}

impl Index {
    /// The track of a file that has not changed since its scan. `part` picks one of a cue sheet's tracks.
    pub fn track(&self, file: &Path, part: Option<u32>) -> Result<Option<Track>> {
        let (key, mut tracks) = (file_key(&self.locate_file(file)?), Vec::new());
        let any = Filter::default().with_any_status();
        self.select(&any, "AND folder = ? AND name = ?", key.each_ref(), false, |track| {
            tracks.push(track);
            Ok::<_, LibraryError>(())
        })?;
        if tracks.is_empty()
            || !file.metadata().map_or(Ok(true), |now| self.is_unchanged(&key, &now))?
        {
            return Ok(None);
        }
        Ok(Some(one_of(tracks, |track| track.part, file, part)?))
    }

    /// Fails unless the track's file is there and still has its audio, whatever has happened to its tags.
    pub fn check_file(&self, track: &Track) -> Result<()> {
        let path = track.path();
        let now = path
            .metadata()
            .map_err(|error| Error::file(&path, format!("cannot be read: {error}")))?;
        if self.is_unchanged(&file_key(&path), &now)?
            || (now.is_file()
                && fingerprint(&path).is_ok_and(|hash| track.id == Some(SoundId(hash))))
        {
            return Ok(());
        }
        Err(Error::file(&path, "it has changed since its scan; run `moodnet scan`").into())
    }

    fn is_unchanged(&self, key: &[Vec<u8>; 2], now: &std::fs::Metadata) -> Result<bool> {
        Ok(self.file_state(key)?.is_some_and(|state| state.stamp.seems_to_hold(Stamp::of(now))))
    }

    /// A track of the index as an example.
    pub fn example(&self, track: Track) -> Result<Example> {
        if track.scores.is_empty() {
            let cause =
                track.error.clone().unwrap_or(format!("its status is {}", track.status.name()));
            return Err(
                Error::file(&track.path(), format!("it has no mood to go by: {cause}")).into()
            );
        }
        Ok(Example { descriptors: self.descriptors(&track)?, track })
    }

    /// Any file as an example, scored by the index's model. It is not added to the index.
    pub fn analyse_example(
        &self,
        model: &Model,
        file: &Path,
        part: Option<u32>,
    ) -> Result<Example> {
        self.check_model(model)?;
        let finding =
            one_of(self.examine_alone(model, file)?, |finding| finding.track.part, file, part)?;
        let scores = finding.settled(&self.database, &self.labels)?.scores.unwrap_or_default();
        let scores = Packed::new(&scores).to_vec();
        let mut example = self.example(Track { scores, path: bytes_of(file), ..finding.track })?;
        let summary = finding.features.into_iter().find(|(kind, _)| *kind == descriptors_kind());
        example.descriptors =
            example.descriptors.or(summary.and_then(|(_, own)| descriptors_in(own)));
        Ok(example)
    }

    /// A song that has been analysed already, by a model that passes [`Self::check_model`].
    pub fn analysed_example(&self, song: &Song, analysis: &Analysis) -> Example {
        let scores = Packed::new(&self.labels.pack_analysis(analysis)).to_vec();
        let summary = song.audio.as_ref().and_then(AudioProfile::summary);
        Example {
            track: Track { scores, ..Track::default() },
            descriptors: summary.and_then(descriptors_in),
        }
    }

    pub(crate) fn descriptors(&self, track: &Track) -> Result<Option<Vec<f32>>> {
        let load = |sound| load_feature(&self.database, sound, &descriptors_kind());
        Ok(track.id.map_or(Ok(None), load)?.and_then(descriptors_in))
    }
}

/// A summary starts with the duration.
fn descriptors_in(mut summary: Vec<f32>) -> Option<Vec<f32>> {
    (summary.len() == 1 + moodnet_audio::DESCRIPTOR_COUNT).then(|| summary.split_off(1))
}

fn one_of<T>(
    all: Vec<T>,
    part_of: impl Fn(&T) -> u32,
    file: &Path,
    part: Option<u32>,
) -> Result<T> {
    let cause = match (all.len(), part) {
        (1, _) => "it has no cue sheet, and so takes no --track".into(),
        (count, _) => format!("its cue sheet has {count} tracks; choose one with --track N"),
    };
    Ok(all
        .into_iter()
        .find(|one| part_of(one) == part.unwrap_or(0))
        .ok_or_else(|| Error::file(file, cause))?)
}
