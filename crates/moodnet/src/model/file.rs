//! The model file: safetensors, with a JSON description in its header. See `docs/formats.md`.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::Path;

use moodnet_audio::{DESCRIPTOR_COUNT, DESCRIPTOR_VERSION};
use moodnet_lyrics::{SHAPE_COUNT, TEXT_VERSION, Vocabulary};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{
    Head, Linear, LyricsEncoder, Model, Plane, QUADRANTS, Scaler, Side, Sides, StackInput,
};
use crate::Error;

const FORMAT_VERSION: u32 = 1;
const HEADER_KEY: &str = "moodnet";
const MAX_FILE_BYTES: u64 = 4 << 30;
/// Far above any trained weight, and low enough that no sum of products overflows.
const MAX_WEIGHT: f32 = 1e7;

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Deserialize, Serialize)]
struct Header {
    format: u32,
    /// The version of the features of each modality that the model uses.
    features: Sides<u32>,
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
    sides: Sides<SideHeader>,
    plane: Option<Plane>,
}

#[derive(Deserialize, Serialize)]
struct SideHeader {
    members: usize,
    output: StackInput,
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
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let mut file = builder.tempfile_in(std::path::absolute(path)?.with_file_name(""))?;
            file.write_all(&self.to_bytes()?)?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|cause| Error::file(path, format!("cannot write the model: {cause}")))
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let mut writer = Writer::default();
        if let Some(scaler) = &self.audio {
            writer.scaler("audio", scaler);
        }
        if let Some(lyrics) = &self.lyrics {
            writer.scaler("lyrics.shape", &lyrics.shape);
            writer.floats("lyrics.idf", lyrics.vocabulary.idf(), None);
        }
        let heads = self.heads.iter().enumerate();
        let header = Header {
            format: FORMAT_VERSION,
            features: Sides {
                audio: self.audio.as_ref().map(|_| DESCRIPTOR_VERSION),
                lyrics: self.lyrics.as_ref().map(|_| TEXT_VERSION),
            },
            label_sets: heads
                .map(|(index, head)| writer.head(&format!("labels.{index}"), head))
                .collect(),
            languages: self.lyrics.iter().flat_map(|lyrics| lyrics.languages.clone()).collect(),
            provenance: self.provenance.clone(),
            vocabulary: self
                .lyrics
                .iter()
                .map(|lyrics| lyrics.vocabulary.words().join("\n"))
                .collect(),
        };
        let fingerprints = self.trained_on.iter().flat_map(|print| print.to_le_bytes()).collect();
        writer.0.push(("trained_on".into(), Dtype::U64, vec![self.trained_on.len()], fingerprints));
        let mut views = Vec::new();
        for (name, dtype, shape, bytes) in &writer.0 {
            views.push((name, TensorView::new(*dtype, shape.clone(), bytes)?));
        }
        let metadata = HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header)?)]);
        Ok(safetensors::serialize(views, Some(metadata))?)
    }

    pub(super) fn from_bytes(bytes: &[u8], name: &str) -> Result<Self, String> {
        let broken = |error| format!("not a moodnet model, or a damaged one ({error})");
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(broken)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = parse_header(header.ok_or("a safetensors file, but not a moodnet model")?)?;
        let reader = Reader(SafeTensors::deserialize(bytes).map_err(broken)?);

        let audio =
            header.features.audio.map(|_| reader.scaler("audio", DESCRIPTOR_COUNT)).transpose()?;
        let lyrics = header.features.lyrics.map(|_| {
            let words: Vec<String> = header.vocabulary.lines().map(String::from).collect();
            let idf = reader.floats("lyrics.idf", &[words.len()])?;
            let shape = reader.scaler("lyrics.shape", SHAPE_COUNT)?;
            Ok::<_, String>(LyricsEncoder {
                vocabulary: Vocabulary::new(words, idf),
                shape,
                languages: header.languages,
            })
        });
        let lyrics = lyrics.transpose()?;
        let widths = Sides {
            audio: audio.as_ref().map(|_| 2 * DESCRIPTOR_COUNT),
            lyrics: lyrics.as_ref().map(LyricsEncoder::width),
        };
        let heads = header.label_sets.into_iter().enumerate();
        let heads = heads.map(|(index, set)| reader.head(&format!("labels.{index}"), set, &widths));
        let fingerprints = reader.0.tensor("trained_on").map_err(broken)?;
        Ok(Self {
            name: name.to_owned(),
            heads: heads.collect::<Result<_, _>>()?,
            audio,
            lyrics,
            trained_on: fingerprints
                .data()
                .as_chunks()
                .0
                .iter()
                .map(|bytes| u64::from_le_bytes(*bytes))
                .collect(),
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
    if format > FORMAT_VERSION {
        return Err(format!(
            "the model has format {format}, and this moodnet reads up to {FORMAT_VERSION}; upgrade moodnet"
        ));
    }
    let header: Header = serde_json::from_str(json).map_err(damaged)?;
    if header.features.audio.is_some_and(|version| version != DESCRIPTOR_VERSION)
        || header.features.lyrics.is_some_and(|version| version != TEXT_VERSION)
    {
        return Err(
            "the model uses features that this moodnet does not have; upgrade moodnet".into()
        );
    }
    if header.label_sets.is_empty() {
        return Err("the model has no labels".into());
    }
    Ok(header)
}

/// Each tensor's name, type, shape and bytes.
#[derive(Default)]
struct Writer(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl Writer {
    fn floats(&mut self, name: &str, values: &[f32], columns: Option<usize>) {
        let shape =
            columns.map_or(vec![values.len()], |columns| vec![values.len() / columns, columns]);
        self.0.push((
            name.into(),
            Dtype::F32,
            shape,
            values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        ));
    }

    fn scaler(&mut self, name: &str, scaler: &Scaler) {
        self.floats(&format!("{name}.mean"), &scaler.mean, None);
        self.floats(&format!("{name}.scale"), &scaler.scale, None);
    }

    fn linear(&mut self, name: &str, layer: &Linear) {
        self.floats(&format!("{name}.weights"), &layer.weights, Some(layer.bias.len()));
        self.floats(&format!("{name}.bias"), &layer.bias, None);
    }

    fn side(&mut self, name: &str, side: &Side) -> SideHeader {
        for (index, member) in side.members.iter().enumerate() {
            self.linear(&format!("{name}.{index}"), member);
        }
        self.linear(&format!("{name}.calibration"), &side.calibration);
        SideHeader { members: side.members.len(), output: side.output }
    }

    fn head(&mut self, name: &str, head: &Head) -> LabelSet {
        self.linear(&format!("{name}.fusion"), &head.fusion);
        let sides = Sides {
            audio: head.sides.audio.as_ref().map(|side| self.side(&format!("{name}.audio"), side)),
            lyrics: head
                .sides
                .lyrics
                .as_ref()
                .map(|side| self.side(&format!("{name}.lyrics"), side)),
        };
        LabelSet {
            name: head.name.clone(),
            classes: head.classes.clone(),
            sides,
            plane: head.plane.clone(),
        }
    }
}

/// Checks every shape and value, so that a model that loads cannot fail in use.
struct Reader<'a>(SafeTensors<'a>);

impl Reader<'_> {
    fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let tensor = self
            .0
            .tensor(name)
            .ok()
            .filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
        let values = tensor.map(|tensor| {
            tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
        });
        let values =
            values.filter(|values: &Vec<f32>| values.iter().all(|value| value.abs() <= MAX_WEIGHT));
        values.ok_or_else(|| {
            format!("the model is damaged: `{name}` is not {shape:?} ordinary numbers")
        })
    }

    fn scaler(&self, name: &str, width: usize) -> Result<Scaler, String> {
        Ok(Scaler {
            mean: self.floats(&format!("{name}.mean"), &[width])?,
            scale: self.floats(&format!("{name}.scale"), &[width])?,
        })
    }

    fn linear(&self, name: &str, inputs: usize, classes: usize) -> Result<Linear, String> {
        let weights = self.floats(&format!("{name}.weights"), &[inputs, classes])?;
        Ok(Linear { weights, bias: self.floats(&format!("{name}.bias"), &[classes])? })
    }

    fn head(&self, name: &str, set: LabelSet, widths: &Sides<usize>) -> Result<Head, String> {
        let classes = set.classes.len();
        if classes < 2 || (set.plane.is_some() && set.classes != QUADRANTS) {
            return Err(format!("the model is damaged: `{}` has the wrong labels", set.name));
        }
        let side = |modality: &str, header: Option<SideHeader>, width: Option<usize>| {
            let Some((header, width)) = header.zip(width) else { return Ok::<_, String>(None) };
            let member = |index| self.linear(&format!("{name}.{modality}.{index}"), width, classes);
            Ok(Some(Side {
                members: (0..header.members).map(member).collect::<Result<_, _>>()?,
                output: header.output,
                calibration: self.linear(
                    &format!("{name}.{modality}.calibration"),
                    classes,
                    classes,
                )?,
            }))
        };
        Ok(Head {
            sides: Sides {
                audio: side("audio", set.sides.audio, widths.audio)?,
                lyrics: side("lyrics", set.sides.lyrics, widths.lyrics)?,
            },
            fusion: self.linear(&format!("{name}.fusion"), 2 * classes, classes)?,
            name: set.name,
            classes: set.classes,
            plane: set.plane,
        })
    }
}
