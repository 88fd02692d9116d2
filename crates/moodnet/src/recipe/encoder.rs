//! The settings of a pretrained encoder. `recipes/builtin.toml` explains each.

use moodnet_encoders::{Embedding, Input};
use serde::{Deserialize, Serialize};

use super::first_broken;
use crate::model::Sides;

/// The `[encoders]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct EncodersRecipe {
    /// The audio's encoder: `none`, a short name, a repository on the hub, or a folder.
    pub audio: String,
    /// How many of its first layers are run.
    pub audio_depth: usize,
    /// How many of the last of those count.
    pub audio_layers: usize,
    /// The most windows of 5 s that it hears of a song.
    pub audio_windows: usize,
    /// The size of its embedding, where the other features of audio have size 1.
    pub audio_weight: f32,
    /// The lyrics' encoder.
    pub lyrics: String,
    /// How many of its last layers count.
    pub lyrics_layers: usize,
    /// The most tokens that it reads of a song.
    pub lyrics_tokens: usize,
    /// The size of its embedding, where the counted words have size 1.
    pub lyrics_weight: f32,
}

/// One side of an [`EncodersRecipe`].
#[derive(Clone, Copy, Debug)]
pub struct EncoderChoice<'a> {
    /// The encoder's name.
    pub name: &'a str,
    /// What it takes.
    pub input: Input,
    /// As in [`Embedding`].
    pub depth: Option<usize>,
    /// Likewise.
    pub layers: usize,
    /// Likewise.
    pub amount: usize,
}

impl EncodersRecipe {
    /// The sides that have an encoder.
    pub fn choices(&self) -> Sides<EncoderChoice<'_>> {
        let choice = |name, input, depth, layers, amount| {
            (name != "none").then_some(EncoderChoice { name, input, depth, layers, amount })
        };
        Sides {
            audio: choice(
                &self.audio,
                Input::Audio,
                Some(self.audio_depth),
                self.audio_layers,
                self.audio_windows,
            ),
            lyrics: choice(&self.lyrics, Input::Text, None, self.lyrics_layers, self.lyrics_tokens),
        }
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let is_sound = |choice: &EncoderChoice<'_>| {
            Embedding::has_sound_sizes(choice.layers, choice.amount, choice.input)
        };
        first_broken(&[
            (
                self.choices().iter().all(is_sound),
                "an encoder takes 1 to 64 layers, and 1 to 64 `audio_windows` or 1 to 4096 `lyrics_tokens`",
            ),
            (
                [self.audio_weight, self.lyrics_weight]
                    .iter()
                    .all(|weight| (0.0..=100.0).contains(weight)),
                "each weight must be from 0 to 100",
            ),
        ])
    }
}
