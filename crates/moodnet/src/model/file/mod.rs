//! The model file: safetensors, with a JSON description in its header. See `docs/formats.md`.

mod network;
mod stacked;
mod tensors;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use moodnet_audio::{DESCRIPTOR_VERSION, MEL_VERSION};
use moodnet_lyrics::TEXT_VERSION;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use super::{Classifier, Head, Languages, Model, Plane, QUADRANTS, Sides};
use crate::network::Architecture;
use crate::{Error, write_whole};
pub use tensors::MAX_WEIGHT;
use tensors::{Reader, Writer};

/// A model gets the earliest format that can hold it.
const STACKED_FORMAT: u32 = 1;
const NETWORK_FORMAT: u32 = 2;
const HEADER_KEY: &str = "moodnet";
const MAX_FILE_BYTES: u64 = 4 << 30;

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Deserialize, Serialize)]
struct Header {
    format: u32,
    /// The version of the features of each modality that the model uses.
    features: Sides<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    network: Option<Architecture>,
    label_sets: Vec<LabelSet>,
    languages: Vec<String>,
    provenance: serde_json::Value,
    /// The words in order, separated by newlines.
    vocabulary: String,
}

#[derive(Deserialize, Serialize)]
struct LabelSet {
    name: String,
    classes: Vec<String>,
    sides: Sides<stacked::SideHeader>,
    plane: Option<Plane>,
}

impl Model {
    /// Reads a model file. This runs no code and needs no other file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let bytes = read_model_bytes(path).map_err(|cause| Error::file(path, cause))?;
        Self::from_bytes(&bytes, &path.to_string_lossy()).map_err(|cause| Error::file(path, cause))
    }

    /// Writes the model file, replacing any earlier one only once it is whole.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let write = || -> Result<(), Box<dyn std::error::Error>> {
            let bytes = self.to_bytes()?;
            Ok(write_whole(path, |file| file.write_all(&bytes))?)
        };
        write().map_err(|cause| Error::file(path, format!("cannot write the model: {cause}")))
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let label_set = |Head { name, classes, plane }| LabelSet {
            name,
            classes,
            sides: Sides::default(),
            plane,
        };
        let mut header = Header {
            format: STACKED_FORMAT,
            features: Sides::default(),
            network: None,
            label_sets: self.heads.iter().cloned().map(label_set).collect(),
            languages: self.languages.0.clone(),
            provenance: self.provenance.clone(),
            vocabulary: String::new(),
        };
        let mut writer = Writer::default();
        match &self.classifier {
            Classifier::Stacked(stacked) => stacked::write(stacked, &mut header, &mut writer),
            Classifier::Network(classifier) => {
                header.format = NETWORK_FORMAT;
                network::write(classifier, &mut header, &mut writer)?;
            }
        }
        writer.hashes("trained_on", &self.trained_on);
        Ok(writer
            .finish(HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header)?)]))?)
    }

    pub(super) fn from_bytes(bytes: &[u8], name: &str) -> Result<Self, String> {
        let broken = |error| format!("not a moodnet model, or a damaged one ({error})");
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(broken)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = parse_header(header.ok_or("a safetensors file, but not a moodnet model")?)?;
        let reader = Reader(SafeTensors::deserialize(bytes).map_err(broken)?);
        let classifier = match &header.network {
            Some(architecture) => {
                Classifier::Network(network::read(architecture, &header, &reader)?)
            }
            None => Classifier::Stacked(stacked::read(&header, &reader)?),
        };
        let head = |LabelSet { name, classes, plane, .. }| Head { name, classes, plane };
        Ok(Self {
            name: name.to_owned(),
            heads: header.label_sets.into_iter().map(head).collect(),
            classifier,
            languages: Languages(header.languages),
            trained_on: reader.hashes("trained_on").map_err(broken)?,
            provenance: header.provenance,
        })
    }
}

fn read_model_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(std::io::Error::other("not a moodnet model, which is a file of at most 4 GiB"));
    }
    // Nine bytes are enough to refuse a large file of another kind.
    let mut file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    (&file).take(9).read_to_end(&mut bytes)?;
    if bytes.get(8) == Some(&b'{') {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn parse_header(json: &str) -> Result<Header, String> {
    let damaged = |error| format!("the model's header is damaged ({error})");
    let Version { format } = serde_json::from_str(json).map_err(damaged)?;
    if format > NETWORK_FORMAT {
        return Err(format!(
            "the model has format {format}, and this moodnet reads up to {NETWORK_FORMAT}; upgrade moodnet"
        ));
    }
    let header: Header = serde_json::from_str(json).map_err(damaged)?;
    let audio_version = if header.network.is_some() { MEL_VERSION } else { DESCRIPTOR_VERSION };
    if header.features.audio.is_some_and(|version| version != audio_version)
        || header.features.lyrics.is_some_and(|version| version != TEXT_VERSION)
    {
        return Err(
            "the model uses features that this moodnet does not have; upgrade moodnet".into()
        );
    }
    if header.label_sets.is_empty() {
        return Err("the model has no labels".into());
    }
    let is_wrong = |set: &&LabelSet| {
        set.classes.len() < 2 || (set.plane.is_some() && set.classes != QUADRANTS)
    };
    if let Some(set) = header.label_sets.iter().find(is_wrong) {
        return Err(format!("the model is damaged: `{}` has the wrong labels", set.name));
    }
    Ok(header)
}
