//! A trained model and its parts, which are public so that a trainer can assemble them.

mod classifier;
mod embedded;
mod encoders;
mod file;
mod fused;
mod languages;
mod linear;
mod plane;
mod stack;
mod views;

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use moodnet_audio::AudioFeatures;
use moodnet_encoders::{Embedder, Hub, OnDownload};

use serde::{Deserialize, Serialize};

use crate::{Device, Error, LabelKind};
pub use classifier::Classifier;
pub(crate) use classifier::{Classify, Heard, Passage, with_classifier};
pub use embedded::Embedded;
pub use encoders::{Features, LyricsEncoder, Scaler, value_at};
pub use file::MAX_WEIGHT;
pub use fused::{Fused, Joint, JointKind, Opinions};
pub use languages::{Languages, Reading};
pub(crate) use linear::mean_row;
pub use linear::{Linear, argmax, softmax};
pub use plane::{Plane, QUADRANTS};
pub use stack::{Side, Stack, StackInput, Stacked};
pub(crate) use views::Views;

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
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Sides<T> {
    /// For its sound.
    pub audio: Option<T>,
    /// For its words.
    pub lyrics: Option<T>,
}

impl<T> Default for Sides<T> {
    fn default() -> Self {
        Self { audio: None, lyrics: None }
    }
}

impl<T> Sides<T> {
    /// Converts each side that is there.
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides { audio: self.audio.map(&mut convert), lyrics: self.lyrics.map(convert) }
    }

    /// The same, without each side that gives `None`.
    pub fn filter_map<U>(self, mut convert: impl FnMut(T) -> Option<U>) -> Sides<U> {
        Sides { audio: self.audio.and_then(&mut convert), lyrics: self.lyrics.and_then(convert) }
    }

    /// Whether it has neither side.
    pub fn is_empty(&self) -> bool {
        self.audio.is_none() && self.lyrics.is_none()
    }

    /// Only the sides of these modalities.
    #[must_use]
    pub fn only(self, modalities: &[Modality]) -> Self {
        Self {
            audio: self.audio.filter(|_| modalities.contains(&Modality::Audio)),
            lyrics: self.lyrics.filter(|_| modalities.contains(&Modality::Lyrics)),
        }
    }

    /// The sides that both have.
    pub fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides { audio: self.audio.zip(other.audio), lyrics: self.lyrics.zip(other.lyrics) }
    }

    /// Converts each side that is there, unless that fails.
    pub fn try_map<U, E>(self, mut convert: impl FnMut(T) -> Result<U, E>) -> Result<Sides<U>, E> {
        Ok(Sides {
            audio: self.audio.map(&mut convert).transpose()?,
            lyrics: self.lyrics.map(convert).transpose()?,
        })
    }

    /// The audio and then the lyrics.
    pub fn both(self) -> [Option<T>; 2] {
        [self.audio, self.lyrics]
    }

    /// The sides that are there.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.audio.iter().chain(&self.lyrics)
    }

    /// Borrows each side.
    pub fn as_ref(&self) -> Sides<&T> {
        Sides { audio: self.audio.as_ref(), lyrics: self.lyrics.as_ref() }
    }
}

/// A label set that a model answers.
#[derive(Clone, Debug)]
pub struct Head {
    /// Its name, such as `mood`.
    pub name: String,
    /// How its scores relate.
    pub kind: LabelKind,
    /// Its labels.
    pub classes: Vec<String>,
    /// Gives valence and energy, if the classes are the four quadrants.
    pub plane: Option<Plane>,
}

/// A score for each class.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Prediction {
    /// From everything that the song has.
    pub fused: Vec<f32>,
    /// From each modality alone.
    pub sides: Sides<Vec<f32>>,
}

/// A classifier, and the label sets that it answers.
#[derive(Clone, Debug)]
pub struct Model {
    /// `builtin`, `large`, or the path that it was loaded from.
    pub name: String,
    /// The label sets, the main one first.
    pub heads: Vec<Head>,
    /// Scores them.
    pub classifier: Classifier,
    /// The languages whose lyrics it reads.
    pub languages: Languages,
    /// Sorted fingerprints of the audio and lyrics that it was trained on.
    pub trained_on: Vec<u64>,
    /// Its recipe, seed, data and measured scores, as a record for people.
    pub provenance: serde_json::Value,
}

impl Model {
    /// The most accurate model. Its own part is inside the binary, and its encoders are downloaded
    /// on first use, or by [`Self::fetch_encoders`].
    pub fn large() -> &'static Self {
        static LARGE: LazyLock<Model> = LazyLock::new(|| {
            let bytes = include_bytes!("../../models/large.safetensors");
            Model::from_bytes(bytes, "large")
                .expect("a test checks that the large model is current")
        });
        &LARGE
    }

    /// The model that is wholly inside the binary, parsed on first use.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Model> = LazyLock::new(|| {
            let bytes = include_bytes!("../../models/builtin.safetensors");
            Model::from_bytes(bytes, "builtin")
                .expect("a test checks that the built-in model is current")
        });
        &BUILTIN
    }

    /// `builtin`, `large`, or else the model in the file of this name.
    pub fn named(name: &Path) -> Result<Cow<'static, Self>, Error> {
        match name.to_str() {
            Some("builtin") => Ok(Cow::Borrowed(Self::builtin())),
            Some("large") => Ok(Cow::Borrowed(Self::large())),
            _ if !name.exists() => Err(Error::file(
                name,
                "there is no such model; give `builtin`, `large`, or a file that `moodnet train` wrote",
            )),
            _ => Self::load(name).map(Cow::Owned),
        }
    }

    /// A copy whose networks run on this device. A model is loaded onto the CPU, and its file does
    /// not depend on the device.
    pub fn on(&self, device: Device) -> Result<Self, Error> {
        let mut model = self.clone();
        model.classifier.move_to(device).map(|()| model)
    }

    /// Whether any head uses this side of a song.
    pub fn uses(&self, modality: Modality) -> bool {
        self.classifier.uses(modality)
    }

    /// What it needs a song's audio reduced to.
    pub fn audio_features(&self) -> AudioFeatures {
        self.classifier.audio_features()
    }

    /// That, and whether it needs the samples too.
    pub(crate) fn hearing(&self) -> (AudioFeatures, bool) {
        (self.audio_features(), self.embedders().audio.is_some())
    }

    /// Its pretrained encoders.
    pub fn embedders(&self) -> Sides<&Embedder> {
        self.classifier.embedded().map(|embedded| &*embedded.embedder)
    }

    /// Checks the files of its encoders for these modalities, and downloads those that are missing.
    pub fn fetch_encoders(
        &self,
        modalities: &[Modality],
        hub: &Hub,
        progress: &OnDownload<'_>,
    ) -> Result<(), Error> {
        for embedder in self.embedders().only(modalities).iter() {
            embedder.fetch(hub, progress)?;
        }
        Ok(())
    }
}
