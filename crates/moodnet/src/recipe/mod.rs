//! A method as a small TOML file: its features, classifiers, fusion and training settings.

mod encoder;
mod fused;
mod named;
mod network;
mod stacking;
mod tables;
mod voting;

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Table;

use crate::Error;
use crate::model::{Modality, Sides};
pub use encoder::*;
pub use fused::*;
pub use named::{EXPERIMENTS, NAMED};
pub use network::*;
pub use stacking::*;
pub use voting::*;

/// The most folds inside the training songs.
pub(crate) const MAX_FOLDS: usize = 20;

/// Everything that decides how a model is trained, but for its data and seed.
///
/// ```
/// use moodnet::recipe::{Method, Recipe};
///
/// let recipe = Recipe::load("moodnet-4-audio", &["network.width=0.25".into()])?;
/// assert!(matches!(recipe.method, Method::Network(method) if method.network.width == 0.25));
/// # Ok::<(), moodnet::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Recipe {
    /// The name or file stem that it was loaded by.
    pub name: String,
    /// The sides of a song that it uses.
    pub modalities: Vec<Modality>,
    /// What it trains on them.
    #[serde(flatten)]
    pub method: Method,
}

/// The kinds of recipe.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Method {
    /// Stacked linear classifiers.
    Stacking(StackingRecipe),
    /// `MoodNet`: a recipe with a `[network]` table.
    Network(NetworkRecipe),
    /// A support vector machine or a random forest: one with a `[classifier]` table.
    Shallow(ShallowRecipe),
    /// Chen and Li's network: one with `[clips]` and `[network]` tables.
    Combined(CombinedRecipe),
    /// Two other recipes, joined: one with a `[members]` table.
    Fused(FusedRecipe),
}

/// Which [`Method`] a table describes.
#[derive(Clone, Copy)]
enum Kind {
    Stacking,
    Network,
    Shallow,
    Combined,
    Fused,
}

impl Kind {
    fn of(table: &Table) -> Self {
        let marks = [
            ("members", Self::Fused),
            ("classifier", Self::Shallow),
            ("clips", Self::Combined),
            ("network", Self::Network),
        ];
        marks
            .into_iter()
            .find(|(key, _)| table.contains_key(*key))
            .map_or(Self::Stacking, |(_, kind)| kind)
    }
}

#[derive(Deserialize)]
struct Common {
    modalities: Vec<Modality>,
}

impl Recipe {
    /// Loads a recipe of [`NAMED`] or a TOML file, and applies `KEY=VALUE` overrides.
    pub fn load(name_or_path: &str, overrides: &[String]) -> Result<Self, Error> {
        Ok(Self::load_each(&[name_or_path], overrides)?.remove(0))
    }

    /// Loads several, and those of any of the [`EXPERIMENTS`]. An override that only some of them,
    /// or of their members, have the setting for goes to those.
    pub fn load_all(
        names_or_paths: &[impl AsRef<str>],
        overrides: &[String],
    ) -> Result<Vec<Self>, Error> {
        let mut names = Vec::new();
        for name in names_or_paths.iter().map(AsRef::as_ref) {
            match named::experiment(name) {
                Some(recipes) => names.extend(
                    recipes.iter().filter(|recipe| !names.contains(*recipe)).collect::<Vec<_>>(),
                ),
                None => names.push(name),
            }
        }
        Self::load_each(&names, overrides)
    }

    fn load_each(names: &[&str], overrides: &[String]) -> Result<Vec<Self>, Error> {
        let mut tables: Vec<(&str, Table)> = names
            .iter()
            .map(|&name| Ok((name, tables::read(name)?)))
            .collect::<Result<_, Error>>()?;
        // Known before the overrides, so that an error names the one that does not belong.
        let kinds: Vec<Kind> = tables.iter().map(|(_, table)| Kind::of(table)).collect();
        for setting in overrides {
            tables::apply(&mut tables, setting)?;
        }
        let build = |((name, table), kind)| {
            Self::from_table(name, table, kind).map_err(|cause| invalid(name, &cause))
        };
        tables.into_iter().zip(kinds).map(build).collect()
    }

    /// Whether it uses this side of a song.
    pub fn uses(&self, modality: Modality) -> bool {
        self.modalities.contains(&modality)
    }

    /// The recipes that train a classifier: its members, or else itself.
    pub fn parts(&self) -> Vec<&Self> {
        match &self.method {
            Method::Fused(fused) => vec![&fused.members.audio, &fused.members.lyrics],
            _ => vec![self],
        }
    }

    /// Whether it trains a neural network.
    pub fn is_network(&self) -> bool {
        self.parts()
            .iter()
            .any(|part| matches!(part.method, Method::Network(_) | Method::Combined(_)))
    }

    /// What it needs a song's audio reduced to, if it listens.
    pub fn audio_features(&self) -> Option<moodnet_audio::AudioFeatures> {
        use moodnet_audio::AudioFeatures;
        match &self.method {
            _ if !self.uses(Modality::Audio) => None,
            Method::Stacking(_) => Some(AudioFeatures::Descriptors),
            Method::Network(_) => Some(AudioFeatures::Spectrogram),
            Method::Shallow(ShallowRecipe { clips, .. })
            | Method::Combined(CombinedRecipe { clips, .. }) => {
                Some(AudioFeatures::Clips(clips.clips()))
            }
            Method::Fused(fused) => fused.members.audio.audio_features(),
        }
    }

    /// Its own pretrained encoders, without those of its members.
    pub fn encoders(&self) -> Sides<EncoderChoice<'_>> {
        match &self.method {
            Method::Stacking(StackingRecipe { encoders, .. })
            | Method::Shallow(ShallowRecipe { encoders, .. }) => {
                encoders.choices().only(&self.modalities)
            }
            _ => Sides::default(),
        }
    }

    /// Every setting, as a recipe file.
    pub fn to_toml(&self) -> String {
        let mut table = Table::try_from(self).unwrap_or_default();
        table.remove("name");
        table.to_string()
    }

    fn from_table(name_or_path: &str, mut table: Table, kind: Kind) -> Result<Self, String> {
        let Common { modalities } = table.clone().try_into().map_err(|error| one_line(&error))?;
        first_broken(&[(!modalities.is_empty(), "`modalities` must name audio, lyrics or both")])?;
        table.remove("modalities");
        let method = match kind {
            Kind::Stacking => table.try_into().map(Method::Stacking),
            Kind::Network => table.try_into().map(Method::Network),
            Kind::Shallow => table.try_into().map(Method::Shallow),
            Kind::Combined => table.try_into().map(Method::Combined),
            Kind::Fused => Ok(Method::Fused(FusedRecipe::from_table(table, &modalities)?)),
        };
        let method = method.map_err(|error| one_line(&error))?;
        match &method {
            Method::Stacking(method) => method.check()?,
            Method::Network(method) => method.check()?,
            Method::Shallow(method) => method.check(modalities.contains(&Modality::Audio))?,
            Method::Combined(method) => method.check()?,
            Method::Fused(_) => {}
        }
        let name = Path::new(name_or_path).file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self { name: name.into_owned(), modalities, method })
    }
}

/// The first rule that does not hold.
pub(crate) fn first_broken(rules: &[(bool, &'static str)]) -> Result<(), &'static str> {
    rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(rule))
}

fn invalid(name_or_path: &str, cause: &str) -> Error {
    Error::Recipe(format!("recipe {name_or_path}: {cause}"))
}

fn one_line(error: &toml::de::Error) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
