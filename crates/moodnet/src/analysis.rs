//! What a model says about a song. These types serialise to the documented JSON.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A score for each label, in the model's order.
pub type Scores = IndexMap<String, f32>;

/// How the analysis of one input ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// It has labels.
    #[default]
    Ok,
    /// There is nothing to hear.
    Silent,
    /// There are under 3 s of sound or, for lyrics alone, hardly any words.
    TooShort,
    /// It could not be analysed.
    Error,
}

impl Status {
    /// The name that JSON and CSV use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Silent => "silent",
            Self::TooShort => "too-short",
            Self::Error => "error",
        }
    }
}

impl Serialize for Status {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The result for one input.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Analysis {
    /// The input's path.
    pub path: String,
    /// How it ended.
    pub status: Status,
    /// For [`Status::Error`], a sentence that names the file and the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The model's name.
    pub model: String,
    /// Seconds of audio.
    pub duration: Option<f64>,
    /// Valence and energy from everything that the song has.
    #[serde(flatten)]
    pub position: Position,
    /// Each label set's result, the main one first. Empty unless the status is [`Status::Ok`].
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub labels: IndexMap<String, Label>,
    /// Valence and energy from the audio alone, if it was used.
    pub audio: Option<Position>,
    /// The lyrics, if they were used.
    pub lyrics: Option<LyricsReport>,
    /// What was missing, skipped or set aside, and why.
    pub notes: Vec<String>,
    /// The mood over time, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Vec<Moment>>,
}

/// A place on Thayer's plane. Both are `None` for a model without quadrants.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Position {
    /// From -1, negative, to 1, positive.
    pub valence: Option<f32>,
    /// From -1, calm, to 1, energetic.
    pub energy: Option<f32>,
}

/// How a label set's scores relate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LabelKind {
    /// A song has one of the labels, and the scores sum to 1.
    #[default]
    One,
    /// A song may have several labels, and each has its own score from 0 to 1.
    Many,
    /// Each label is a quantity, and its score is in the unit that it was trained on.
    Number,
}

impl LabelKind {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::One => "one",
            Self::Many => "many",
            Self::Number => "number",
        }
    }

    /// A classifier's outputs as scores.
    pub fn scores(self, outputs: &[f32]) -> Vec<f32> {
        match self {
            Self::One => crate::model::softmax(outputs),
            Self::Many => outputs.iter().copied().map(moodnet_ops::sigmoid).collect(),
            Self::Number => outputs.to_vec(),
        }
    }
}

/// One label set's result.
#[derive(Clone, Debug, Serialize)]
pub struct Label {
    /// How the scores relate.
    pub kind: LabelKind,
    /// The label with the highest score.
    pub best: String,
    /// From everything that the song has.
    pub scores: Scores,
    /// From the audio alone.
    pub audio: Option<Scores>,
    /// From the lyrics alone.
    pub lyrics: Option<Scores>,
}

/// The lyrics that were used.
#[derive(Clone, Debug, Serialize)]
pub struct LyricsReport {
    /// The file or tag that they came from.
    pub source: String,
    /// Their language's ISO 639-3 code.
    pub language: Option<String>,
    /// The words that counted most for the lyrics' own best label, strongest first.
    pub words: Vec<String>,
    /// Valence and energy from the lyrics alone.
    #[serde(flatten)]
    pub position: Position,
}

/// The mood of a stretch of a song.
#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    /// Where it starts, in seconds.
    pub start: f64,
    /// Where it ends.
    pub end: f64,
    /// Its valence and energy.
    #[serde(flatten)]
    pub position: Position,
    /// Its labels.
    pub labels: IndexMap<String, Label>,
}
