//! What a scan does to the index as a whole, before and after it examines files.

use std::path::Path;

use moodnet::{Error, Model};

use crate::index::{checksum_text, settle_sound};
use crate::paths::path_of;
use crate::{Index, Labels, Result, SoundId, TrackStatus};

impl Index {
    /// Makes this the index's model, and says whether it had another.
    pub(super) fn adopt(&mut self, model: &Model, retries: bool) -> Result<bool> {
        let (checksum, labels) = (checksum_text(model)?, Labels::of(model));
        let is_new = self.model_checksum()?.is_some_and(|earlier| earlier != checksum);
        let change = self.begin()?;
        self.set("model", &model.name)?;
        self.set("model checksum", &checksum)?;
        self.set(
            "labels",
            &serde_json::to_string(&labels).map_err(|error| Error::file(&self.path, error))?,
        )?;
        let [ok, error, pending] =
            [TrackStatus::Ok, TrackStatus::Error, TrackStatus::Pending].map(|status| status as u8);
        if is_new {
            change.execute(
                "UPDATE tracks SET status = iif(status IN (?, ?), ?, status), error = NULL,
                 mood = NULL, score = NULL, valence = NULL, energy = NULL, scores = NULL, opinion = NULL",
                [ok, error, pending],
            )?;
            change.execute("UPDATE folders SET stamp = NULL", [])?;
            let mut corrected = change.prepare("SELECT DISTINCT sound FROM corrections")?;
            for sound in corrected
                .query_map([], |row| row.get(0))?
                .collect::<rusqlite::Result<Vec<SoundId>>>()?
            {
                settle_sound(&change, &labels, sound)?;
            }
        }
        // Another moodnet, or an ffmpeg that was not there, may read what failed.
        let has_ffmpeg = moodnet_audio::has_ffmpeg();
        let has_new_ffmpeg = self.set("has ffmpeg", &has_ffmpeg.to_string())? && has_ffmpeg;
        if self.set("version", env!("CARGO_PKG_VERSION"))? || has_new_ffmpeg || retries {
            change.execute("UPDATE tracks SET is_retried = TRUE WHERE status = ?", [error])?;
            change.execute("UPDATE folders SET stamp = NULL WHERE path IN (SELECT folder FROM tracks WHERE is_retried)", [])?;
        }
        change.commit()?;
        self.labels = labels;
        Ok(is_new)
    }

    /// Drops the missing tracks of the folders that the scan has reached, and says how many. It keeps those
    /// where the nearest thing that is left is an empty folder or a dead link, as of an unplugged drive.
    pub(super) fn prune(&self, is_reached: &dyn Fn(&[u8]) -> bool) -> Result<usize> {
        let mut query =
            self.database.prepare("SELECT DISTINCT folder FROM tracks WHERE NOT is_present")?;
        let mut dropped = 0;
        for key in
            query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<Vec<u8>>>>()?
        {
            let folder: std::path::PathBuf = path_of(key.clone()).components().collect();
            let left = folder.ancestors().find(|above| above.symlink_metadata().is_ok());
            if is_reached(&key) && !left.is_none_or(is_empty) {
                dropped += self
                    .database
                    .prepare_cached("DELETE FROM tracks WHERE folder = ? AND NOT is_present")?
                    .execute([&key])?;
            }
        }
        self.database.execute_batch(
            "DELETE FROM features WHERE NOT EXISTS (SELECT * FROM tracks WHERE tracks.sound = features.sound);
             DELETE FROM folders WHERE NOT EXISTS (SELECT * FROM tracks WHERE folder = path)",
        )?;
        Ok(dropped)
    }
}

/// Also if it cannot be read, or has only hidden files.
pub fn is_empty(folder: &Path) -> bool {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .all(|entry| moodnet::is_passed_over(&entry.file_name()))
}
