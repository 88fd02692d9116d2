//! The settings of a fusion of two other recipes. `recipes/chen-li/stacking.toml` explains each.

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::{MAX_FOLDS, Recipe, first_broken, one_line};
use crate::model::{JointKind, Modality, StackInput};

/// A recipe for each modality, and how their answers are joined.
#[derive(Clone, Debug, Serialize)]
pub struct FusedRecipe {
    /// The two recipes.
    pub members: Members,
    /// Their fusion.
    pub fusion: JointRecipe,
}

/// The `[members]` table. Each uses only its own modality.
#[derive(Clone, Debug, Serialize)]
pub struct Members {
    /// For the sound.
    pub audio: Box<Recipe>,
    /// For the words.
    pub lyrics: Box<Recipe>,
}

/// The `[fusion]` table.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct JointRecipe {
    /// How the answers are joined.
    pub method: JointKind,
    /// How many models each member has, each trained without one fold.
    pub folds: usize,
    /// What they pass on to stacking.
    pub input: StackInput,
    /// The audio's share in decision fusion.
    pub audio_share: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unread {
    members: UnreadMembers,
    fusion: JointRecipe,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UnreadMembers {
    audio: Table,
    lyrics: Table,
}

impl FusedRecipe {
    pub(super) fn from_table(table: Table, modalities: &[Modality]) -> Result<Self, String> {
        let Unread { members, fusion } = table.try_into().map_err(|error| one_line(&error))?;
        first_broken(&[
            (
                [Modality::Audio, Modality::Lyrics].iter().all(|side| modalities.contains(side)),
                "a fusion needs both audio and lyrics",
            ),
            ((2..=MAX_FOLDS).contains(&fusion.folds), "`fusion.folds` must be from 2 to 20"),
            ((0.0..=1.0).contains(&fusion.audio_share), "`fusion.audio_share` must be from 0 to 1"),
        ])?;
        let member = |side: &str, mut table: Table| {
            let name = table.remove("name").and_then(|name| name.as_str().map(String::from));
            let own = table.insert("modalities".into(), vec![side].into());
            if own.as_ref().and_then(Value::as_array).is_some_and(|own| !own.contains(&side.into()))
            {
                return Err(format!("`members.{side}` is a recipe that does not use {side}"));
            }
            let kind = super::Kind::of(&table);
            let recipe = Recipe::from_table(name.as_deref().unwrap_or(side), table, kind);
            recipe.map(Box::new).map_err(|cause| format!("in `members.{side}`, {cause}"))
        };
        Ok(Self {
            members: Members {
                audio: member("audio", members.audio)?,
                lyrics: member("lyrics", members.lyrics)?,
            },
            fusion,
        })
    }
}
