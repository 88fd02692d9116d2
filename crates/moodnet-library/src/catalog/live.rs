//! An index that many threads query while other programs change it.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::connections::Connections;
use super::{Catalog, HeldCells, locked};
use crate::index::log_of;
use crate::stamp::Stamp;
use crate::{Index, LibraryError, Result, SoundId, Track};

/// A file that changed less than this ago may change again under the same time.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

/// How the file and its log were before the tracks were loaded.
#[derive(Default)]
struct Stamps {
    of_files: Option<[Option<Stamp>; 2]>,
    /// Whether they were too old to hide another change.
    are_settled: bool,
}

/// Holds an index's tracks in memory. The file need not exist yet.
pub struct LiveIndex {
    stamps: Mutex<Stamps>,
    latest: Mutex<Arc<Snapshot>>,
    connections: Arc<Connections>,
}

/// A library as it was at one moment.
pub struct Snapshot {
    /// It counts the times that the tracks were loaded.
    pub revision: u64,
    /// As [`Index::model_name`].
    pub model_name: Option<String>,
    /// It differs after a scan with another model, even one of the same name.
    pub model_checksum: Option<String>,
    catalog: Arc<Catalog>,
    /// Those without a file that are not on loan.
    idle: Mutex<Vec<Index>>,
    connections: Arc<Connections>,
}

impl LiveIndex {
    /// Loads the tracks.
    pub fn open(path: &Path) -> Result<Self> {
        let connections = Arc::new(Connections::new(path.to_owned()));
        let latest = Mutex::new(Snapshot::load(&Index::empty()?, &connections, 0)?);
        let live = Self { stamps: Mutex::default(), latest, connections };
        live.refresh().map(|()| live)
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.connections.path
    }

    /// What the last [`Self::refresh`] found.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        locked(&self.latest).clone()
    }

    /// Loads the tracks again, after a change that is known.
    pub fn reload(&self) -> Result<()> {
        *locked(&self.stamps) = Stamps::default();
        self.refresh()
    }

    /// Loads the tracks again if they may have changed. Queries go on meanwhile, and after a failure.
    pub fn refresh(&self) -> Result<()> {
        let mut earlier = locked(&self.stamps);
        // Readers make an empty log.
        let files = [Some(self.path().into()), log_of(self.path())]
            .map(|path| path?.metadata().ok().filter(|file| file.len() > 0));
        let stamps = files.each_ref().map(|file| file.as_ref().map(Stamp::of));
        let mut ages =
            files.iter().flatten().filter_map(|file| file.modified().ok()?.elapsed().ok());
        let are_settled = ages.all(|age| age > COARSEST_CLOCK);
        // One more load, once they have settled, finds any change that they hid.
        if earlier.of_files == Some(stamps) && (earlier.are_settled || !are_settled) {
            return Ok(());
        }
        let revision = self.snapshot().revision + 1;
        let snapshot = self.connections.lend(|index| match index {
            Some(index) => Snapshot::load(index, &self.connections, revision),
            None => Snapshot::load(&Index::empty()?, &self.connections, revision),
        })?;
        *locked(&self.latest) = snapshot;
        *earlier = Stamps { of_files: Some(stamps), are_settled };
        Ok(())
    }
}

impl Snapshot {
    fn load(index: &Index, connections: &Arc<Connections>, revision: u64) -> Result<Arc<Self>> {
        let _one_moment = index.database.unchecked_transaction()?;
        Ok(Arc::new(Self {
            revision,
            model_name: index.model_name()?,
            model_checksum: index.model_checksum()?,
            catalog: Catalog::load(index)?.into(),
            idle: Mutex::default(),
            connections: connections.clone(),
        }))
    }

    /// Lends an index that has only its labels and [`Index::matches`], and so playlists without examples.
    pub fn read<T, E: From<LibraryError>>(
        &self,
        query: impl FnOnce(&Index) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let idle = locked(&self.idle).pop();
        let mut index = idle.map_or_else(Index::empty, Ok)?;
        let found = query(self.attach(&mut index));
        locked(&self.idle).push(index);
        found
    }

    /// The same with its file open for all else, if there is one. `job` must not call this again.
    pub fn with_file<T, E: From<LibraryError>>(
        &self,
        job: impl FnOnce(&Index) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        self.connections.lend(|index| match index {
            Some(index) => job(self.attach(index)),
            None => self.read(job),
        })
    }

    fn attach<'a>(&self, index: &'a mut Index) -> &'a Index {
        if index.catalog.as_ref().is_none_or(|own| !Arc::ptr_eq(own, &self.catalog)) {
            (index.labels, index.catalog) =
                (self.catalog.labels.clone(), Some(self.catalog.clone()));
        }
        index
    }

    /// Every track with this audio, whatever its status, in the order of their paths.
    pub fn copies(&self, sound: SoundId) -> impl Iterator<Item = Track> {
        let catalog = &*self.catalog;
        catalog.rows_of(sound).map(|row| Track::from_cells(&HeldCells { catalog, row }))
    }
}
