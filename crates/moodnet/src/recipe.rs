//! A method as a small TOML file: its features, classifiers, fusion and training settings.

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::Error;
use crate::model::{Modality, StackInput};

/// The recipes inside the binary, by name.
pub const NAMED: &[(&str, &str)] = &[
    ("builtin", include_str!("../recipes/builtin.toml")),
    ("audio-only", include_str!("../recipes/audio-only.toml")),
    ("lyrics-only", include_str!("../recipes/lyrics-only.toml")),
];
const MAX_RECIPE_BYTES: u64 = 1 << 20;

/// Everything that decides how a model is trained, but for its data and seed.
///
/// ```
/// let recipe = moodnet::Recipe::load("builtin", &["fusion.folds=3".into()])?;
/// assert_eq!(recipe.fusion.folds, 3);
/// # Ok::<(), moodnet::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The name or file stem that it was loaded by.
    #[serde(skip_deserializing)]
    pub name: String,
    /// The sides of a song that it uses.
    pub modalities: Vec<Modality>,
    /// The audio classifier.
    pub audio: AudioRecipe,
    /// The lyrics classifier.
    pub lyrics: LyricsRecipe,
    /// How they are combined.
    pub fusion: FusionRecipe,
    /// Settings for every classifier.
    pub training: TrainingRecipe,
}

/// The `[audio]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AudioRecipe {
    /// What the classifier sees.
    pub features: AudioFeatures,
    /// What is trained on that.
    pub classifier: Classifier,
    /// The L2 strengths to choose from.
    pub penalties: Vec<f64>,
    /// The scale of each descriptor's distance from its mean, where the descriptor has scale 1.
    pub distance_weight: f32,
}

/// The `[lyrics]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LyricsRecipe {
    /// What the classifier sees.
    pub features: LyricsFeatures,
    /// What is trained on that.
    pub classifier: Classifier,
    /// The L2 strengths to choose from.
    pub penalties: Vec<f64>,
    /// A word gets a weight of its own if this many songs have it.
    pub min_songs: usize,
    /// How many of the word-vector file's first words the model learns to read.
    pub vector_words: usize,
    /// The size of the summed word vectors, where TF-IDF has size 1.
    pub vector_weight: f32,
    /// The size of the text's shape, likewise.
    pub shape_weight: f32,
}

/// The `[fusion]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct FusionRecipe {
    /// How the classifiers are combined.
    pub method: FusionMethod,
    /// How many folds give the out-of-fold outputs.
    pub folds: usize,
    /// What the classifiers pass on.
    pub input: StackInput,
    /// How much audio counts until songs with both modalities say otherwise.
    pub audio_weight: f64,
    /// The same for lyrics.
    pub lyrics_weight: f64,
}

/// The `[training]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct TrainingRecipe {
    /// The most passes over the songs.
    pub epochs: usize,
}

/// Features of audio.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AudioFeatures {
    /// Statistics of timbre, dynamics, rhythm and harmony.
    Descriptors,
}

/// Features of lyrics.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LyricsFeatures {
    /// TF-IDF, the word vectors summed by it, and the text's shape.
    TfIdf,
}

/// Kinds of classifier.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Classifier {
    /// Multinomial logistic regression with balanced classes.
    Logistic,
}

/// Ways to combine classifiers.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FusionMethod {
    /// A softmax layer trained on out-of-fold outputs, after Chen and Li.
    Stacking,
}

impl Recipe {
    /// Loads a recipe of [`NAMED`] or a TOML file, and applies `KEY=VALUE` overrides.
    pub fn load(name_or_path: &str, overrides: &[String]) -> Result<Self, Error> {
        let path = Path::new(name_or_path);
        let invalid = |cause: String| Error::Recipe(format!("recipe {name_or_path}: {cause}"));
        let text = match named(name_or_path) {
            Ok(text) => text.to_owned(),
            Err(unknown) if !path.exists() => {
                return Err(Error::Recipe(unknown + ", or a TOML file"));
            }
            Err(_) => moodnet_lyrics::read_text(path, MAX_RECIPE_BYTES)
                .map_err(|error| Error::file(path, error))?,
        };
        let mut table = with_base(&text).map_err(invalid)?;
        for setting in overrides {
            merge(&mut table, parse_override(setting).map_err(Error::Recipe)?);
        }
        let mut recipe: Self =
            table.try_into().map_err(|error: toml::de::Error| invalid(one_line(&error)))?;
        recipe.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        recipe.check().map_err(|rule| invalid(rule.into()))?;
        Ok(recipe)
    }

    fn check(&self) -> Result<(), &'static str> {
        let Self { audio, lyrics, fusion, .. } = self;
        let are_penalties = |values: &[f64]| {
            (1..=32).contains(&values.len())
                && values.iter().all(|value| (1e-9..=1e9).contains(value))
        };
        let weights = [
            audio.distance_weight.into(),
            lyrics.vector_weight.into(),
            lyrics.shape_weight.into(),
            fusion.audio_weight,
            fusion.lyrics_weight,
        ];
        let rules = [
            (!self.modalities.is_empty(), "`modalities` must name audio, lyrics or both"),
            (
                are_penalties(&audio.penalties) && are_penalties(&lyrics.penalties),
                "`penalties` must list 1 to 32 numbers from 1e-9 to 1e9",
            ),
            (
                weights.iter().all(|weight| (0.0..=100.0).contains(weight)),
                "each weight must be from 0 to 100",
            ),
            ((2..=20).contains(&fusion.folds), "`fusion.folds` must be from 2 to 20"),
            (self.training.epochs > 0, "`training.epochs` must be at least 1"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(rule))
    }
}

fn named(name: &str) -> Result<&'static str, String> {
    NAMED.iter().find(|(known, _)| *known == name).map(|(_, text)| *text).ok_or_else(|| {
        let names: Vec<&str> = NAMED.iter().map(|(name, _)| *name).collect();
        format!("there is no recipe `{name}`; use one of {}", names.join(", "))
    })
}

/// Fills in what the text leaves out from the named recipe that is its `base`.
fn with_base(text: &str) -> Result<Table, String> {
    let mut table: Table = text.parse().map_err(|error: toml::de::Error| error.to_string())?;
    let Some(base) = table.remove("base") else { return Ok(table) };
    let mut merged = with_base(named(base.as_str().unwrap_or_default())?)?;
    merge(&mut merged, table);
    Ok(merged)
}

fn merge(table: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            (Some(Value::Table(inner)), Value::Table(change)) => merge(inner, change),
            (Some(Value::Array(list)), change) if !change.is_array() => *list = vec![change],
            (_, change) => drop(table.insert(key, change)),
        }
    }
}

/// A value that is not TOML is a string, so that words need no quotes in a shell.
fn parse_override(setting: &str) -> Result<Table, String> {
    let usage = || format!("`{setting}` is not a setting; write KEY=VALUE, such as fusion.folds=3");
    let (key, value) = setting.split_once('=').ok_or_else(usage)?;
    setting
        .parse()
        .or_else(|_| format!("{key}={}", Value::from(value.trim())).parse())
        .map_err(|_| usage())
}

fn one_line(error: &toml::de::Error) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
