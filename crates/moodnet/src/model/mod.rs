//! A trained model and its parts, which are public so that a trainer can assemble them.

mod encoders;
mod file;
mod head;
mod linear;
mod plane;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub use encoders::{Features, LyricsEncoder, Scaler};
pub use head::{Head, Prediction, Side, StackInput};
pub use linear::{Linear, argmax, softmax};
pub use plane::{Plane, QUADRANTS};

/// One side of a song.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    /// Its sound.
    Audio,
    /// Its words.
    Lyrics,
}

/// Something that a song may have for each modality.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Sides<T> {
    /// For its sound.
    pub audio: Option<T>,
    /// For its words.
    pub lyrics: Option<T>,
}

/// Feature encoders, and a [`Head`] for each label set.
#[derive(Clone, Debug)]
pub struct Model {
    /// `builtin`, or the path that it was loaded from.
    pub name: String,
    /// Standardises audio descriptors. `None` if no head listens to audio.
    pub audio: Option<Scaler>,
    /// Encodes lyrics. `None` if no head reads them.
    pub lyrics: Option<LyricsEncoder>,
    /// The label sets, the main one first.
    pub heads: Vec<Head>,
    /// Sorted fingerprints of the audio and lyrics that it was trained on.
    pub trained_on: Vec<u64>,
    /// Its recipe, seed, data and measured scores, as a record for people.
    pub provenance: serde_json::Value,
}

impl Model {
    /// The model inside the binary, parsed on first use.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Model> = LazyLock::new(|| {
            let bytes = include_bytes!("../../models/builtin.safetensors");
            Model::from_bytes(bytes, "builtin")
                .expect("a test checks that the built-in model is current")
        });
        &BUILTIN
    }
}
