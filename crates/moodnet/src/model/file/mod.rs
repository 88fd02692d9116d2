//! The model file: safetensors, with a JSON description in its header. See `docs/formats.md`.

mod embedded;
mod fused;
mod network;
mod stacked;
mod tensors;
mod voting;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use moodnet_audio::{CLIP_VERSION, DESCRIPTOR_VERSION, MEL_VERSION};
use moodnet_lyrics::TEXT_VERSION;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use super::{Classifier, Head, Languages, Model, Plane, QUADRANTS, Sides};
use crate::network::Architecture;
use crate::{Error, LabelKind, check_destination, write_whole};
pub use tensors::MAX_WEIGHT;
use tensors::{Reader, Writer};

/// A model gets the earliest format that can hold it.
const STACKED_FORMAT: u32 = 1;
const NETWORK_FORMAT: u32 = 2;
const VOTING_FORMAT: u32 = 3;
/// For a model with a pretrained encoder, or a label set of another kind than one.
const LATEST_FORMAT: u32 = 4;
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    voting: Option<voting::VotingHeader>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fused: Option<fused::FusedHeader>,
    /// The prefix of the member whose word vectors this one shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    vectors_of: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encoders: Option<Sides<embedded::EncoderHeader>>,
    label_sets: Vec<LabelSet>,
    languages: Vec<String>,
    provenance: serde_json::Value,
    /// The words in order, separated by newlines.
    vocabulary: String,
}

#[derive(Deserialize, Serialize)]
struct LabelSet {
    name: String,
    #[serde(default, skip_serializing_if = "is_one")]
    kind: LabelKind,
    classes: Vec<String>,
    sides: Sides<stacked::SideHeader>,
    plane: Option<Plane>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_one(kind: &LabelKind) -> bool {
    *kind == LabelKind::One
}

impl Model {
    /// Reads a model file. This runs no code, and reads none of the encoders that it may name.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let bytes = read_model_bytes(path).map_err(|cause| Error::file(path, cause))?;
        Self::from_bytes(&bytes, &path.to_string_lossy())
    }

    /// Fails if saving a model there would replace another kind of file, or has no folder.
    pub fn check_destination(path: &Path) -> Result<(), Error> {
        // A safetensors file starts with its header's length in 64 bits.
        check_destination(path, "model", (8, r#"{"__metadata__":{"moodnet":"#))
    }

    /// Writes the model file, replacing any earlier one only once it is whole.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let write = || -> Result<(), Box<dyn std::error::Error>> {
            let bytes = self.serialize()?;
            Ok(write_whole(path, |file| file.write_all(&bytes))?)
        };
        write().map_err(|cause| Error::file(path, format!("cannot write the model: {cause}")))
    }

    /// A hash of its file, which tells it from any other model.
    pub fn checksum(&self) -> Result<u64, Error> {
        Ok(xxhash_rust::xxh3::xxh3_64(&self.to_bytes()?))
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.serialize().map_err(|cause| Error::file(self.name.as_ref(), cause))
    }

    /// Reads the contents of a model file. Results and errors call it `name`.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Self, Error> {
        Self::parse(bytes, name).map_err(|cause| Error::file(name.as_ref(), cause))
    }

    fn serialize(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let mut writer = Writer::default();
        let header = serde_json::to_string(&self.to_tensors(&mut writer)?)?;
        writer.hashes("trained_on", &self.trained_on);
        Ok(writer.finish(HashMap::from([(HEADER_KEY.to_owned(), header)]))?)
    }

    fn to_tensors(&self, writer: &mut Writer) -> moodnet_ops::Result<Header> {
        let label_set = |Head { name, kind, classes, plane }| LabelSet {
            name,
            kind,
            classes,
            sides: Sides::default(),
            plane,
        };
        let mut header = Header {
            format: match self.classifier {
                _ if !self.embedders().is_empty()
                    || !self.heads.iter().all(|head| is_one(&head.kind)) =>
                {
                    LATEST_FORMAT
                }
                Classifier::Stacked(_) => STACKED_FORMAT,
                Classifier::Network(_) => NETWORK_FORMAT,
                Classifier::Voting(_) | Classifier::Fused(_) => VOTING_FORMAT,
            },
            features: Sides::default(),
            network: None,
            voting: None,
            fused: None,
            vectors_of: None,
            encoders: None,
            label_sets: self.heads.iter().cloned().map(label_set).collect(),
            languages: self.languages.0.clone(),
            provenance: self.provenance.clone(),
            vocabulary: String::new(),
        };
        match &self.classifier {
            Classifier::Stacked(stacked) => stacked::write(stacked, &mut header, writer),
            Classifier::Network(classifier) => network::write(classifier, &mut header, writer)?,
            Classifier::Voting(voting) => voting::write(voting, &mut header, writer)?,
            Classifier::Fused(fused) => fused::write(fused, &mut header, writer)?,
        }
        Ok(header)
    }

    fn parse(bytes: &[u8], name: &str) -> Result<Self, String> {
        let broken = |error| format!("not a moodnet model, or a damaged one ({error})");
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(broken)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = parse_header(header.ok_or("a safetensors file, but not a moodnet model")?)?;
        let reader = Reader {
            file: &SafeTensors::deserialize(bytes).map_err(broken)?,
            prefix: String::new(),
            last_vectors: &RefCell::default(),
        };
        let model = Self::from_tensors(&header, &reader)?;
        Ok(Self {
            name: name.to_owned(),
            trained_on: reader.hashes("trained_on").map_err(broken)?,
            ..model
        })
    }

    fn from_tensors(header: &Header, reader: &Reader<'_>) -> Result<Self, String> {
        header.check()?;
        let classifier = match header {
            Header { network: Some(own), .. } => {
                Classifier::Network(network::read(own, header, reader)?)
            }
            Header { voting: Some(own), .. } => {
                Classifier::Voting(voting::read(own, header, reader)?)
            }
            Header { fused: Some(own), .. } => Classifier::Fused(fused::read(own, header, reader)?),
            _ => Classifier::Stacked(stacked::read(header, reader)?),
        };
        let head = |set: &LabelSet| Head {
            name: set.name.clone(),
            kind: set.kind,
            classes: set.classes.clone(),
            plane: set.plane.clone(),
        };
        Ok(Self {
            name: String::new(),
            heads: header.label_sets.iter().map(head).collect(),
            classifier,
            languages: Languages(header.languages.clone()),
            trained_on: Vec::new(),
            provenance: header.provenance.clone(),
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
    if format > LATEST_FORMAT {
        return Err(format!(
            "the model has format {format}, and this moodnet reads up to {LATEST_FORMAT}; upgrade moodnet"
        ));
    }
    serde_json::from_str(json).map_err(damaged)
}

impl Header {
    fn class_counts(&self) -> Vec<usize> {
        self.label_sets.iter().map(|set| set.classes.len()).collect()
    }

    fn check(&self) -> Result<(), String> {
        let audio_version = match self {
            Self { network: Some(_), .. } => MEL_VERSION,
            Self { voting: Some(_), .. } => CLIP_VERSION,
            _ => DESCRIPTOR_VERSION,
        };
        if self.features.audio.is_some_and(|version| version != audio_version)
            || self.features.lyrics.is_some_and(|version| version != TEXT_VERSION)
        {
            return Err(
                "the model uses features that this moodnet does not have; upgrade moodnet".into()
            );
        }
        if self.label_sets.is_empty() {
            return Err("the model has no labels".into());
        }
        let is_stacked = self.network.is_none() && self.voting.is_none() && self.fused.is_none();
        let is_wrong = |set: &&LabelSet| match set.kind {
            LabelKind::One => {
                set.classes.len() < 2 || (set.plane.is_some() && set.classes != QUADRANTS)
            }
            _ => set.classes.is_empty() || set.plane.is_some() || !is_stacked,
        };
        if let Some(set) = self.label_sets.iter().find(is_wrong) {
            return Err(format!("the model is damaged: `{}` has the wrong labels", set.name));
        }
        Ok(())
    }
}
