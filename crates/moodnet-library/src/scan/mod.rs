//! Brings the index in line with the files.

pub(crate) mod cue;
mod examine;
mod plan;
mod save;
mod upkeep;
mod walk;

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use moodnet::{Error, Model};
use rusqlite::params;

use crate::index::{FileState, Finding};
use crate::paths::folder_key;
use crate::{Index, LibraryError, Result, TrackStatus};
pub(crate) use examine::descriptors_kind;
use examine::{Effort, Examined, Examiner};
use plan::Job;
use walk::{Listing, Walk};

/// A scan that is killed loses about this much work.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
/// The stamp of a folder whose tracks have all been marked as missing.
const GONE: i64 = 0;

/// What [`Index::scan`] does.
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    /// With none, it scans those of earlier scans.
    pub folders: Vec<PathBuf>,
    /// Patterns, as in `.gitignore`, that replace those which the folders had.
    pub excludes: Option<Vec<String>>,
    /// Whether files that failed are tried again, even if they have not changed.
    pub retries: bool,
    /// Whether missing tracks are dropped, unless their whole drive or folder is out of reach.
    pub prunes: bool,
}

/// How a scan is going.
#[derive(Debug)]
pub enum ScanEvent<'a> {
    /// So many of the new and changed files are done.
    Examined {
        /// How many.
        done: usize,
        /// Out of how many.
        total: usize,
    },
    /// A file or folder could not be used. The scan goes on.
    Problem(&'a Error),
}

/// What a scan did, in files unless it says otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanSummary {
    /// All that it found.
    pub files: usize,
    /// Those that it decoded.
    pub decoded: usize,
    /// Those that it scored from stored features.
    pub rescored: usize,
    /// Those that were moved, copied or retagged, and kept their scores.
    pub recognised: usize,
    /// Those that failed.
    pub failed: usize,
    /// Those, and the folders and cue sheets that could not be read.
    pub problems: usize,
    /// The index's tracks that are missing now.
    pub missing: usize,
    /// The missing tracks that it dropped.
    pub pruned: usize,
}

type OnEvent<'a> = dyn FnMut(ScanEvent<'_>) -> ControlFlow<()> + 'a;

fn tell(on_event: &mut OnEvent<'_>, event: ScanEvent<'_>) -> Result<()> {
    if on_event(event).is_break() { Err(LibraryError::Cancelled) } else { Ok(()) }
}

impl Index {
    /// Examines the files that are new or changed, on as many threads as rayon's pool has. What is done
    /// is saved as it goes. With another model than the last, every folder of the index is scored again.
    pub fn scan(
        &mut self,
        model: &Model,
        options: &ScanOptions,
        on_event: &mut OnEvent<'_>,
    ) -> Result<ScanSummary> {
        let (mut targets, mut problems) = self.take_folders(options)?;
        if targets.is_empty() && !problems.is_empty() {
            return Err(problems.remove(0).into());
        }
        let is_new_model = self.adopt(model, options.retries)?;
        let roots = self.roots()?;
        if is_new_model {
            targets = roots.keys().cloned().collect();
        }
        let known: HashMap<Vec<u8>, Option<i64>> = self
            .database
            .prepare("SELECT * FROM folders")?
            .query_map([], |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()?;
        let walk = Walk { roots: &roots, targets: &targets, known: &known };
        let Listing { folders, problems: mut unread, .. } = walk.run();
        let mut summary = ScanSummary {
            files: folders.iter().map(|folder| folder.song_count).sum(),
            ..ScanSummary::default()
        };

        // An empty mount point is an unplugged drive, as far as anyone can tell.
        let has_songs = |key: &Vec<u8>| folders.iter().any(|folder| folder.key.starts_with(key));
        let wanted: Vec<Vec<u8>> = targets.iter().map(|target| folder_key(target)).collect();
        let absent: Vec<Vec<u8>> = walk
            .outer_roots()
            .filter(|root| upkeep::is_empty(root))
            .map(|root| folder_key(root))
            .collect();
        for root in walk
            .outer_roots()
            .filter(|root| targets.contains(root) && !has_songs(&folder_key(root)))
        {
            if !unread.iter().any(|(path, _)| path == root) {
                unread.push((
                    root.clone(),
                    Error::file(root, "no songs were found; is its drive plugged in?"),
                ));
            }
        }
        let unreachable: Vec<Vec<u8>> =
            unread.iter().map(|(path, _)| folder_key(path)).chain(absent.clone()).collect();
        problems.extend(unread.into_iter().map(|(_, problem)| problem));

        let change = self.begin()?;
        let seen: HashSet<&[u8]> = folders.iter().map(|folder| &folder.key[..]).collect();
        let is_gone = |key: &[u8]| {
            !seen.contains(key) && wanted.iter().chain(&absent).any(|above| key.starts_with(above))
        };
        for (key, _) in known.iter().filter(|(key, stamp)| **stamp != Some(GONE) && is_gone(key)) {
            change
                .prepare_cached("UPDATE tracks SET is_present = FALSE WHERE folder = ?")?
                .execute([key])?;
            self.stamp_folder(key, Some(GONE))?;
        }
        let (mut jobs, mut stamps) = (Vec::new(), Vec::new());
        for folder in folders.into_iter().filter(|folder| !folder.songs.is_empty()) {
            self.stamp_folder(&folder.key, None)?;
            stamps.push((folder.key.clone(), folder.stamp));
            jobs.extend(plan::plan(&change, &folder, &mut problems)?);
        }
        change.commit()?;
        summary.problems = problems.len();
        problems.iter().try_for_each(|problem| tell(on_event, ScanEvent::Problem(problem)))?;

        self.examine_all(model, &jobs, &unreachable, &mut summary, on_event)?;
        let change = self.begin()?;
        let mut is_unfinished = change.prepare(
            "SELECT EXISTS (SELECT * FROM tracks WHERE folder = ? AND is_retried AND is_present)",
        )?;
        for (key, stamp) in stamps {
            self.stamp_folder(
                &key,
                (!is_unfinished.query_row([&key], |row| row.get::<_, bool>(0))?).then_some(stamp),
            )?;
        }
        drop(is_unfinished);
        let is_reached = |folder: &[u8]| {
            wanted.iter().any(|above| folder.starts_with(above))
                && !unreachable.iter().any(|above| folder.starts_with(above))
        };
        if options.prunes {
            summary.pruned = self.prune(&is_reached)?;
        }
        summary.missing = change.query_row(
            "SELECT count(*) FROM tracks INDEXED BY missing_tracks WHERE NOT is_present",
            [],
            |row| row.get::<_, u32>(0),
        )? as usize;
        change.commit()?;
        Ok(summary)
    }

    /// Remembers the named folders, and gives those to scan with what is wrong with the others.
    fn take_folders(&self, options: &ScanOptions) -> Result<(Vec<PathBuf>, Vec<Error>)> {
        let (roots, excludes) = (self.roots()?, options.excludes.as_deref());
        if let Err(error) =
            walk::patterns(Path::new("/"), excludes.into_iter().flatten().map(String::as_str))
        {
            return Err(LibraryError::Request(format!("--exclude: {error}")));
        } else if options.folders.is_empty() && roots.is_empty() {
            return Err(LibraryError::Request(
                "the index has no folders yet; name one, as in `moodnet scan ~/Music`".into(),
            ));
        }
        let named = if options.folders.is_empty() {
            roots.keys().collect()
        } else {
            Vec::from_iter(&options.folders)
        };
        let (mut targets, mut problems) = (Vec::new(), Vec::new());
        for name in named {
            let folder = self.locate_folder(name)?;
            if folder.is_file() {
                problems.push(Error::file(name, "this is a file; name the folder that holds it"));
            } else if !folder.is_dir() && !roots.keys().any(|root| folder.starts_with(root)) {
                problems.push(Error::file(name, "there is no such folder"));
            } else {
                self.add_root(&folder, excludes)?;
                targets.push(folder);
            }
        }
        Ok((targets, problems))
    }

    fn stamp_folder(&self, key: &[u8], stamp: Option<i64>) -> Result<()> {
        self.database
            .prepare_cached("INSERT OR REPLACE INTO folders VALUES (?, ?)")?
            .execute(params![key, stamp])?;
        Ok(())
    }

    fn examiner<'a>(&'a self, model: &'a Model) -> Result<Examiner<'a>> {
        Ok(Examiner { model, labels: &self.labels, index: Self::open(&self.path)?.into() })
    }

    /// The tracks of a file that need not be in the index, which stays as it is.
    pub(crate) fn examine_alone(&self, model: &Model, path: &Path) -> Result<Vec<Finding>> {
        let job = Job {
            path: path.to_owned(),
            state: FileState::default(),
            cue_tracks: Vec::new(),
            finder: <_>::default(),
        };
        Ok(self.examiner(model)?.examine(&job)?.findings)
    }

    fn examine_all(
        &self,
        model: &Model,
        jobs: &[Job],
        unreachable: &[Vec<u8>],
        summary: &mut ScanSummary,
        on_event: &mut OnEvent<'_>,
    ) -> Result<()> {
        let (worker, total) = (self.examiner(model)?, jobs.len());
        let (mut unsaved, mut saved, mut done) = (Vec::new(), Instant::now(), 0);
        tell(on_event, ScanEvent::Examined { done, total })?;
        let mut take = |found: Result<Examined>| {
            let (examined, job) = (found?, &jobs[done]);
            done += 1;
            if jobs.get(done).is_none_or(|next| !std::sync::Arc::ptr_eq(&next.finder, &job.finder))
            {
                job.finder.forget();
            }
            let failure =
                examined.findings.iter().find(|finding| finding.track.status == TrackStatus::Error);
            *match examined.effort {
                _ if failure.is_some() => &mut summary.failed,
                Effort::Recognised => &mut summary.recognised,
                Effort::Rescored => &mut summary.rescored,
                Effort::Decoded => &mut summary.decoded,
            } += 1;
            let wrong_sheet = examined
                .has_wrong_sheet
                .then_some("its cue sheet has tracks past its end, so it counts as one song");
            if let Some(cause) =
                failure.and_then(|finding| finding.track.error.as_deref()).or(wrong_sheet)
            {
                summary.problems += 1;
                tell(on_event, ScanEvent::Problem(&Error::file(&job.path, cause)))?;
            }
            unsaved.push((job, examined));
            if saved.elapsed() >= SAVE_INTERVAL {
                self.save(&mut unsaved, unreachable)?;
                saved = Instant::now();
            }
            tell(on_event, ScanEvent::Examined { done, total })
        };
        let report = |found| take(found).map_or_else(ControlFlow::Break, ControlFlow::Continue);
        let outcome = model.map_in_order(jobs, |job| worker.examine(job), report);
        self.save(&mut unsaved, unreachable)?;
        outcome.break_value().map_or(Ok(()), Err)
    }
}
