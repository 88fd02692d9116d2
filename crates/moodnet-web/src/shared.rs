//! What all requests share: the library, its model, and the lanes that work runs in.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use moodnet::Model;
use moodnet_library::{Index, LiveIndex, Snapshot};

use crate::lane::Lane;
use crate::refusal::{Answer, Refusal};
use crate::{LoadModel, ServeError, Settings};

pub struct Shared {
    pub library: LiveIndex,
    pub upload_bytes: usize,
    queries: Lane,
    analyses: Lane,
    /// For a file's checks and its cover, which may wait for a disk to spin up, and for corrections.
    pub files: Lane,
    pub uploads: Lane,
    pub streams: Lane,
    threads: rayon::ThreadPool,
    load_model: Box<LoadModel>,
    model: Mutex<Option<Arc<LoadedModel>>>,
}

pub struct LoadedModel {
    pub model: Cow<'static, Model>,
    /// Whether the index's scores are its own. Its file may have been trained again since the scan.
    pub fits_index: bool,
    /// What the index said of its model when this was loaded.
    key: (String, Option<String>),
}

impl Shared {
    pub fn new(settings: Settings) -> Result<Self, ServeError> {
        let jobs = settings.jobs.max(1);
        Ok(Self {
            library: LiveIndex::open(&settings.index)?,
            upload_bytes: (settings.upload_mib as usize).saturating_mul(1 << 20),
            // More threads than cores, to get a fair share of them beside a scan.
            queries: Lane::new("queries", 3 * jobs, 256),
            analyses: Lane::new("analyses", jobs, 32),
            files: Lane::new("files", 8, 256),
            uploads: Lane::new("uploads", 4, 28),
            streams: Lane::new("decoded streams", 16, 0),
            threads: rayon::ThreadPoolBuilder::new()
                .num_threads(jobs)
                .build()
                .map_err(io::Error::other)?,
            load_model: settings.load_model,
            model: Mutex::default(),
        })
    }

    /// Answers from the tracks in memory.
    pub async fn query<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Snapshot, &Index) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        self.query_songs(false, job).await
    }

    /// The same, with the index's file open if the job `has_examples`, whose descriptors are there.
    pub async fn query_songs<T: Send + 'static>(
        &self,
        has_examples: bool,
        job: impl FnOnce(&Snapshot, &Index) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let snapshot = self.library.snapshot();
        let work = move || {
            let job = |index: &Index| job(&snapshot, index);
            if has_examples { snapshot.with_file(job) } else { snapshot.read(job) }
        };
        self.queries.run(work).await
    }

    /// Runs a job that decodes or analyses a song.
    pub async fn analyse<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let shared = self.clone();
        self.analyses.run(move || job(&shared)).await
    }

    /// Runs a job with the index's model, or with the built-in one while there is no index.
    pub fn with_model<T: Send>(
        &self,
        job: impl FnOnce(&LoadedModel) -> Answer<T> + Send,
    ) -> Answer<T> {
        let loaded = self.model()?;
        self.threads.install(|| job(&loaded))
    }

    fn model(&self) -> Answer<Arc<LoadedModel>> {
        let snapshot = self.library.snapshot();
        let key = (
            snapshot.model_name.clone().unwrap_or("builtin".into()),
            snapshot.model_checksum.clone(),
        );
        let mut cached = self.model.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = cached.as_ref().filter(|loaded| loaded.key == key) {
            return Ok(loaded.clone());
        }
        let model = (self.load_model)(Path::new(&key.0)).map_err(Refusal::fault)?;
        let fits_index = snapshot.with_file(|index| index.check_model(&model)).is_ok();
        Ok(cached.insert(Arc::new(LoadedModel { model, fits_index, key })).clone())
    }
}
