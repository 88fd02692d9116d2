//! An index that many threads query while other programs change it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Catalog, HeldCells};
use crate::stamp::Stamp;
use crate::{Index, Result, SoundId, Track};

/// Holds an index's tracks in memory, at about 600 bytes each. The file need not exist yet.
pub struct LiveIndex {
    path: PathBuf,
    watch: Mutex<Option<Watch>>,
    latest: Mutex<Arc<Snapshot>>,
}

/// What tells that the index has changed since it was loaded.
struct Watch {
    index: Index,
    /// Another program may replace the file, which its connection would never notice.
    stamp: Stamp,
    data_version: i64,
}

/// A library as it was at one moment.
pub struct Snapshot {
    /// It counts the times that the tracks were loaded.
    pub revision: u64,
    /// `None` while there is no index.
    path: Option<PathBuf>,
    catalog: Arc<Catalog>,
    idle: Mutex<Vec<Index>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LiveIndex {
    /// Loads the tracks.
    pub fn open(path: &Path) -> Result<Self> {
        let latest = Mutex::new(Snapshot::load(&Index::empty()?, None, 0)?);
        let live = Self { path: path.to_owned(), watch: Mutex::default(), latest };
        live.refresh().map(|()| live)
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the last [`Self::refresh`] found.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        locked(&self.latest).clone()
    }

    /// Loads the tracks again if they may have changed. Queries go on meanwhile, and after a failure.
    pub fn refresh(&self) -> Result<()> {
        let (mut watch, latest) = (locked(&self.watch), self.snapshot());
        let stamp = self.path.metadata().ok().map(|metadata| Stamp::of(&metadata));
        if let Some(own) = &*watch
            && Some(own.stamp) == stamp
            && own.data_version == own.index.data_version()?
        {
            return Ok(());
        }
        *watch = None;
        let revision = latest.revision + 1;
        let snapshot = match stamp.zip(Index::open_if_made(&self.path)?) {
            Some((stamp, index)) => {
                let data_version = index.data_version()?;
                let snapshot = Snapshot::load(&index, Some(self.path.clone()), revision)?;
                *watch = Some(Watch { index, stamp, data_version });
                snapshot
            }
            None if latest.path.is_none() => return Ok(()),
            None => Snapshot::load(&Index::empty()?, None, revision)?,
        };
        *locked(&self.latest) = snapshot;
        Ok(())
    }
}

impl Snapshot {
    fn load(index: &Index, path: Option<PathBuf>, revision: u64) -> Result<Arc<Self>> {
        let catalog = Catalog::load(index)?.into();
        Ok(Self { revision, path, catalog, idle: Mutex::default() }.into())
    }

    /// Lends an index whose [`Index::matches`], similar songs and playlists come from memory.
    pub fn read<T, E: From<crate::LibraryError>>(
        &self,
        query: impl FnOnce(&Index) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let idle = locked(&self.idle).pop();
        let index = idle.map_or_else(|| self.connect(), Ok)?;
        let found = query(&index);
        locked(&self.idle).push(index);
        found
    }

    fn connect(&self) -> Result<Index> {
        let mut index = self.path.as_deref().map_or_else(Index::empty, Index::open)?;
        (index.labels, index.catalog) = (self.catalog.labels.clone(), Some(self.catalog.clone()));
        Ok(index)
    }

    /// Every track with this audio, whatever its status, in the order of their paths.
    pub fn copies(&self, sound: SoundId) -> impl Iterator<Item = Track> {
        let catalog = &*self.catalog;
        catalog.rows_of(sound).map(|row| Track::from_cells(&HeldCells { catalog, row }))
    }
}
