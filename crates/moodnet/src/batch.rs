//! Many files in parallel, with the results in order.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use moodnet_audio::with_decoder_threads;
use moodnet_lyrics::{LyricsFinder, is_lyrics_file};

use crate::model::{Classifier, Modality};
use crate::{Analysis, Error, Hub, Input, LyricsChoice, Model, OnDownload, Song};

/// How [`Model::analyze_files`] treats each file.
#[derive(Clone, Debug, Default)]
pub struct AnalyzeOptions {
    /// Where the lyrics come from.
    pub lyrics: LyricsChoice,
    /// Whether to give the mood over time too.
    pub timeline: bool,
}

impl Model {
    /// Analyses the inputs on as many threads as rayon's pool has, and passes each result to
    /// `report` in order. A bad file gives an error result. `report` may break to cancel the rest.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use moodnet::{AnalyzeOptions, Model, expand_inputs};
    ///
    /// # let music = tempfile::tempdir()?;
    /// # let folder = music.path().to_owned();
    /// # std::fs::write(folder.join("rain.txt"), "Cold rain on the grave, and I cry alone")?;
    /// let (inputs, mut moods) = (expand_inputs(&[folder]), Vec::new());
    /// _ = Model::builtin().analyze_files(&inputs, &AnalyzeOptions::default(), |analysis| {
    ///     moods.extend(analysis.labels.get("mood").map(|mood| mood.best.clone()));
    ///     ControlFlow::<()>::Continue(())
    /// });
    /// assert_eq!(moods, ["sad"]);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn analyze_files<B>(
        &self,
        inputs: &[Input],
        options: &AnalyzeOptions,
        report: impl FnMut(Analysis) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let finder = options.lyrics.finder();
        self.map_in_order(inputs, |input| self.analyze_input(input, options, &finder), report)
    }

    /// Checks or downloads the encoders that [`Self::analyze_files`] would need, and no others.
    pub fn fetch_encoders_for(
        &self,
        inputs: &[Input],
        lyrics: &LyricsChoice,
        progress: &OnDownload<'_>,
    ) -> Result<(), Error> {
        if self.embedders().is_empty() {
            return Ok(());
        }
        let present = || inputs.iter().flatten().filter(|path| path.exists());
        let listens = present().any(|path| !is_lyrics_file(path));
        let reads = !matches!(lyrics, LyricsChoice::None) && present().next().is_some();
        let modalities = [listens.then_some(Modality::Audio), reads.then_some(Modality::Lyrics)];
        let modalities: Vec<Modality> = modalities.into_iter().flatten().collect();
        self.fetch_encoders(&modalities, &Hub::from_env(), progress)
    }

    /// The same as [`Self::analyze_files`] for any work that runs this model.
    pub fn map_in_order<T: Sync, R: Send, B>(
        &self,
        inputs: &[T],
        work: impl Fn(&T) -> R + Sync,
        mut report: impl FnMut(R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let next = AtomicUsize::new(0);
        let threads = rayon::current_num_threads();
        let workers = threads.min(inputs.len());
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(64 * workers);
            for _ in 0..workers {
                let (sender, work, next) = (sender.clone(), &work, &next);
                let work = move || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(input) = inputs.get(index) else { break };
                        if sender.send((index, work(input))).is_err() {
                            break;
                        }
                    }
                };
                scope.spawn(move || self.on_threads(threads / workers, work));
            }
            drop(sender);
            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (index, result) in receiver {
                early.insert(index, result);
                while let Some(result) = early.remove(&due) {
                    report(result)?;
                    due += 1;
                }
            }
            ControlFlow::Continue(())
        })
    }

    /// Keeps decoding, and a network's or an encoder's parallel work, to this worker's share of the threads.
    fn on_threads(&self, threads: usize, work: impl FnOnce() + Send) {
        let work = || with_decoder_threads(threads, work);
        let has_own_pool =
            !matches!(self.classifier, Classifier::Stacked(_)) || !self.embedders().is_empty();
        match has_own_pool.then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build()) {
            Some(Ok(pool)) => pool.install(work),
            _ => work(),
        }
    }

    /// The result for a file that could not be read.
    pub fn failure(&self, path: &Path, error: &Error) -> Analysis {
        let path = path.to_string_lossy().into_owned();
        Analysis { path, model: self.name.clone(), ..Analysis::default() }.failed(error)
    }

    fn analyze_input(
        &self,
        input: &Input,
        options: &AnalyzeOptions,
        finder: &LyricsFinder,
    ) -> Analysis {
        match input {
            Ok(path) => match Song::read_with(path.into(), self.hearing(), &options.lyrics, finder)
            {
                Ok(song) => self.analyze(&song, options.timeline),
                Err(error) => self.failure(path, &error),
            },
            Err((path, error)) => self.failure(path, error),
        }
    }
}
