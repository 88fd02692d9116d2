//! A method as a small TOML file: its features, classifiers, fusion and training settings.

mod network;
mod stacking;

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::Error;
use crate::model::Modality;
pub use network::*;
pub use stacking::*;

/// The recipes inside the binary, by name. With `-audio` or `-lyrics` after its name, a network
/// uses only that modality.
pub const NAMED: &[(&str, &str)] = &[
    ("builtin", include_str!("../../recipes/builtin.toml")),
    ("audio-only", include_str!("../../recipes/audio-only.toml")),
    ("lyrics-only", include_str!("../../recipes/lyrics-only.toml")),
    ("moodnet-3", include_str!("../../recipes/moodnet-3.toml")),
    ("moodnet-4", include_str!("../../recipes/moodnet-4.toml")),
    ("moodnet-5", include_str!("../../recipes/moodnet-5.toml")),
];
const MAX_RECIPE_BYTES: u64 = 1 << 20;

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
    /// One neural network: a recipe with a `[network]` table.
    Network(NetworkRecipe),
}

#[derive(Deserialize)]
struct Common {
    modalities: Vec<Modality>,
}

impl Recipe {
    /// Loads a recipe of [`NAMED`] or a TOML file, and applies `KEY=VALUE` overrides.
    pub fn load(name_or_path: &str, overrides: &[String]) -> Result<Self, Error> {
        Ok(Self::load_all(&[name_or_path], overrides)?.remove(0))
    }

    /// Loads several. An override that only some of them have the setting for goes to those.
    pub fn load_all(
        names_or_paths: &[impl AsRef<str>],
        overrides: &[String],
    ) -> Result<Vec<Self>, Error> {
        let names = || names_or_paths.iter().map(AsRef::as_ref);
        let mut tables: Vec<Table> = names().map(read_table).collect::<Result<_, _>>()?;
        // Known before the overrides, so that an error names the one that does not belong.
        let are_networks: Vec<bool> =
            tables.iter().map(|table| table.contains_key("network")).collect();
        for setting in overrides {
            let change = parse_override(setting).map_err(Error::Recipe)?;
            let is_known = tables.iter().any(|table| has_keys(table, &change));
            for table in tables.iter_mut().filter(|table| !is_known || has_keys(table, &change)) {
                merge(table, change.clone());
            }
        }
        let build = |((name, table), is_network)| {
            Self::from_table(name, table, is_network).map_err(|cause| invalid(name, &cause))
        };
        names().zip(tables).zip(are_networks).map(build).collect()
    }

    /// Whether it uses this side of a song.
    pub fn uses(&self, modality: Modality) -> bool {
        self.modalities.contains(&modality)
    }

    /// Whether it trains a neural network.
    pub fn is_network(&self) -> bool {
        matches!(self.method, Method::Network(_))
    }

    /// Every setting, as a recipe file.
    pub fn to_toml(&self) -> String {
        let mut table = Table::try_from(self).unwrap_or_default();
        table.remove("name");
        table.to_string()
    }

    fn from_table(name_or_path: &str, mut table: Table, is_network: bool) -> Result<Self, String> {
        let Common { modalities } = table.clone().try_into().map_err(|error| one_line(&error))?;
        first_broken(&[(!modalities.is_empty(), "`modalities` must name audio, lyrics or both")])?;
        table.remove("modalities");
        let method = if is_network {
            table.try_into().map(Method::Network)
        } else {
            table.try_into().map(Method::Stacking)
        };
        let method = method.map_err(|error| one_line(&error))?;
        match &method {
            Method::Stacking(method) => method.check()?,
            Method::Network(method) => method.check()?,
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

fn read_table(name_or_path: &str) -> Result<Table, Error> {
    let path = Path::new(name_or_path);
    let text = match named(name_or_path) {
        Ok(text) => text,
        Err(unknown) if !path.exists() => return Err(Error::Recipe(unknown + ", or a TOML file")),
        Err(_) => moodnet_lyrics::read_text(path, MAX_RECIPE_BYTES)
            .map_err(|error| Error::file(path, error))?,
    };
    with_base(&text).map_err(|cause| invalid(name_or_path, &cause))
}

fn named(name: &str) -> Result<String, String> {
    let text = |name: &str| NAMED.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
    match (text(name), name.rsplit_once('-')) {
        (Some(text), _) => Ok(text.to_owned()),
        (_, Some((base, side @ ("audio" | "lyrics"))))
            if text(base).is_some() && base.starts_with("moodnet") =>
        {
            Ok(format!("base = '{base}'\nmodalities = ['{side}']"))
        }
        _ => {
            let names: Vec<&str> = NAMED.iter().map(|(name, _)| *name).collect();
            Err(format!(
                "there is no recipe `{name}`; use one of {} (the last three also with -audio or -lyrics)",
                names.join(", ")
            ))
        }
    }
}

fn has_keys(table: &Table, changes: &Table) -> bool {
    changes.iter().all(|(key, change)| match (table.get(key), change) {
        (Some(Value::Table(inner)), Value::Table(change)) => has_keys(inner, change),
        // `folder` is optional, and goes with `features`.
        (found, _) => found.is_some() || (key == "folder" && table.contains_key("features")),
    })
}

/// Fills in what the text leaves out from the named recipe that is its `base`.
fn with_base(text: &str) -> Result<Table, String> {
    let mut table: Table = text.parse().map_err(|error: toml::de::Error| error.to_string())?;
    let Some(base) = table.remove("base") else { return Ok(table) };
    let mut merged = with_base(&named(base.as_str().unwrap_or_default())?)?;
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
