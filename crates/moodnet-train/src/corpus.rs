//! The songs of one or more data sets, with their features read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use moodnet::model::QUADRANTS;
use moodnet::{Error, contain_panic};
use moodnet_lyrics::{Language, Lyrics, LyricsFinder, artist_tag};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::dataset::CLUSTERS;
use crate::progress::Stage;
use crate::{Dataset, Entry, FeatureCache, LyricsSource, OnProgress, TrainError, groups};

/// A label needs this many songs to be learned.
pub(crate) const MIN_SONGS_PER_LABEL: usize = 3;
const MAX_LABELS: usize = 500;

/// Everything that training and scoring need to know about some songs.
#[derive(Debug, Default)]
pub struct Corpus {
    /// The data sets' names.
    pub datasets: Vec<String>,
    /// The label sets, in order of first use.
    pub label_sets: Vec<LabelSet>,
    /// The songs.
    pub examples: Vec<Example>,
    /// Files and rows that could not be used, and why.
    pub problems: Vec<String>,
}

/// Labels of which a song has one.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelSet {
    /// Its name, such as `mood`.
    pub name: String,
    /// Its labels.
    pub classes: Vec<String>,
}

/// One song.
#[derive(Clone, Debug, Default)]
pub struct Example {
    /// Which data set it is from.
    pub dataset: usize,
    /// Songs that share an artist, audio or lyrics have the same group, and never part in a split.
    pub group: usize,
    /// Its artist, if known.
    pub artist: Option<String>,
    /// Its class in each label set.
    pub labels: Vec<Option<usize>>,
    /// Its audio descriptors.
    pub descriptors: Option<Vec<f32>>,
    /// Its lyrics' words: empty if it came with a text that is not lyrics.
    pub words: Option<Vec<String>>,
    /// Their language.
    pub language: Option<Language>,
    /// Hashes of its audio and of its words.
    pub fingerprints: Vec<u64>,
}

impl Corpus {
    /// Reads every song in parallel. A bad file costs that file and adds to [`Self::problems`].
    pub fn read(
        datasets: &[Dataset],
        with_audio: bool,
        cache: &FeatureCache,
        progress: &OnProgress<'_>,
    ) -> Result<Self, TrainError> {
        let entries = datasets.iter().enumerate();
        let entries: Vec<(usize, &Entry)> = entries
            .flat_map(|(index, dataset)| dataset.entries.iter().map(move |entry| (index, entry)))
            .collect();
        let mut corpus = Self {
            datasets: datasets.iter().map(|dataset| dataset.name.clone()).collect(),
            label_sets: label_sets(entries.iter().map(|(_, entry)| *entry)),
            problems: datasets.iter().flat_map(|dataset| dataset.problems.clone()).collect(),
            examples: Vec::new(),
        };
        let (stage, finder) =
            (Stage::start("Reading songs", entries.len(), progress)?, LyricsFinder::default());
        let outcomes = entries.par_iter().with_max_len(4).map(|&(dataset, entry)| {
            let labels = corpus.label_sets.iter().map(|set| set.class_of(entry)).collect();
            let mut example =
                Example { dataset, labels, artist: artist_of(entry), ..Example::default() };
            let audio = entry
                .audio
                .as_deref()
                .filter(|_| with_audio)
                .map(|path| example.add_audio(path, cache));
            let lyrics = example.add_lyrics(entry, &finder);
            stage.step().map(|()| (example, [audio.and_then(Result::err), lyrics.err()]))
        });
        for (example, errors) in outcomes.collect::<Result<Vec<_>, _>>()? {
            corpus.problems.extend(errors.iter().flatten().map(Error::to_string));
            if example.descriptors.is_some() || example.words.is_some() {
                corpus.examples.push(example);
            }
        }
        groups::assign(&mut corpus.examples);
        Ok(corpus)
    }

    /// Forgets labels with too few songs to learn, and label sets that this leaves without a
    /// choice. Returns a sentence on each.
    pub fn drop_rare_labels(&mut self) -> Vec<String> {
        let mut notes = Vec::new();
        for index in (0..self.label_sets.len()).rev() {
            let set = &mut self.label_sets[index];
            let mut counts = vec![0; set.classes.len()];
            self.examples
                .iter()
                .filter_map(|example| example.labels[index])
                .for_each(|class| counts[class] += 1);
            let (kept, rare): (Vec<usize>, Vec<usize>) =
                (0..counts.len()).partition(|&class| counts[class] >= MIN_SONGS_PER_LABEL);
            let rare_songs: usize = rare.iter().map(|&class| counts[class]).sum();
            let is_measurement =
                set.classes.iter().all(|class| class.replace(',', ".").parse::<f64>().is_ok())
                    && set.classes.iter().any(|class| class.contains(['.', ',']));
            if is_measurement
                || !(2..=MAX_LABELS).contains(&kept.len())
                || rare_songs * 2 > counts.iter().sum()
            {
                if is_measurement {
                    notes.push(format!(
                        "`{}` is not learned: it holds numbers, not labels",
                        set.name
                    ));
                } else if counts.iter().any(|count| *count > 0) {
                    notes.push(format!(
                        "`{}` is not learned: it needs 2 to {MAX_LABELS} labels, with {MIN_SONGS_PER_LABEL} or more songs each",
                        set.name
                    ));
                }
                self.label_sets.remove(index);
                self.examples.iter_mut().for_each(|example| _ = example.labels.remove(index));
                continue;
            }
            if !rare.is_empty() {
                let names: Vec<&str> =
                    rare.iter().map(|&class| set.classes[class].as_str()).collect();
                notes.push(format!(
                    "labels of `{}` with under {MIN_SONGS_PER_LABEL} songs are left out: {}",
                    set.name,
                    names.join(", ")
                ));
            }
            let classes =
                in_usual_order(kept.iter().map(|&class| set.classes[class].as_str()).collect());
            for label in self.examples.iter_mut().map(|example| &mut example.labels[index]) {
                *label = label
                    .and_then(|class| classes.iter().position(|name| *name == set.classes[class]));
            }
            set.classes = classes;
        }
        self.examples.retain(|example| example.labels.iter().any(Option::is_some));
        notes
    }
}

impl LabelSet {
    fn class_of(&self, entry: &Entry) -> Option<usize> {
        let (_, label) = entry.labels.iter().find(|(set, _)| *set == self.name)?;
        let position = || self.classes.iter().position(|class| class == label);
        self.classes.binary_search(label).ok().or_else(position)
    }
}

impl Example {
    /// Each label set that the song is in, and its class there.
    pub(crate) fn classes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.labels.iter().enumerate().filter_map(|(set, class)| Some((set, (*class)?)))
    }

    fn add_audio(&mut self, path: &Path, cache: &FeatureCache) -> Result<(), Error> {
        let (fingerprint, descriptors) = cache.describe(path)?;
        self.fingerprints.push(fingerprint);
        self.descriptors = Some(descriptors);
        Ok(())
    }

    fn add_lyrics(&mut self, entry: &Entry, finder: &LyricsFinder) -> Result<(), Error> {
        let lyrics = match (&entry.lyrics, &entry.audio) {
            (LyricsSource::File(path), _) => {
                Some(Lyrics::read(path).map_err(|error| Error::file(path, error))?)
            }
            (LyricsSource::Text(text), _) => Some(Lyrics::parse(text, "")?),
            (LyricsSource::Find, Some(song)) => {
                contain_panic(song, || Ok(finder.find(song).lyrics))?
            }
            _ => None,
        };
        match lyrics {
            Some(Lyrics { unusable: Some(_), .. }) => self.words = Some(Vec::new()),
            Some(lyrics) => {
                let words = lyrics.words();
                self.fingerprints.push(xxh3_64(words.join(" ").as_bytes()));
                (self.words, self.language) = (Some(words), lyrics.language());
            }
            None => {}
        }
        Ok(())
    }
}

/// The listed artist, or the tagged one, or the first part of a name like "Artist - Title".
fn artist_of(entry: &Entry) -> Option<String> {
    let lyrics_file = if let LyricsSource::File(path) = &entry.lyrics { Some(path) } else { None };
    let tagged = || {
        contain_panic(entry.audio.as_ref()?, || Ok(entry.audio.as_deref().and_then(artist_tag)))
            .ok()?
    };
    let named = || {
        let name = entry.audio.as_ref().or(lyrics_file)?.file_stem()?.to_str()?;
        let mut parts = name.rsplit_once(" - ")?.0.split(" - ");
        parts.find(|part| part.contains(char::is_alphabetic)).map(String::from)
    };
    entry.artist.clone().or_else(tagged).or_else(named)
}

fn label_sets<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<LabelSet> {
    let mut order = Vec::new();
    let mut classes: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (set, label) in entries.flat_map(|entry| &entry.labels) {
        if !classes.contains_key(set.as_str()) {
            order.push(set);
        }
        classes.entry(set).or_default().insert(label);
    }
    let set = |name: &String| LabelSet {
        name: name.clone(),
        classes: in_usual_order(classes[name.as_str()].clone()),
    };
    order.into_iter().map(set).collect()
}

/// Quadrants and clusters have an order of their own. Other labels go by the alphabet.
fn in_usual_order(classes: BTreeSet<&str>) -> Vec<String> {
    let mut orders = [&QUADRANTS[..], &CLUSTERS[..]].into_iter();
    match orders.find(|order| classes.iter().all(|class| order.contains(class))) {
        Some(order) => order
            .iter()
            .filter(|class| classes.contains(*class))
            .map(|&class| class.to_owned())
            .collect(),
        None => classes.into_iter().map(String::from).collect(),
    }
}
