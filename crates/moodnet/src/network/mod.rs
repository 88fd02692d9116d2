//! `MoodNet`: a convolutional tower for each modality, joined by dense layers. See `docs/moodnet.md`.

mod architecture;
mod classifier;
pub mod input;
mod layers;

use candle_core::{DType, Device, Result, Tensor};
use indexmap::IndexMap;
use moodnet_ops::channel_max;

use crate::model::{Modality, Sides};
pub use architecture::{Architecture, BlockPlan, Grid, Layers};
pub use classifier::NetworkClassifier;
use layers::{Block, Dense};
pub use layers::{Pass, Source, Start};

/// candle holds a gradient three times over while it adds it up, so a block takes only as many
/// songs at once as have this many values in all.
const VALUES_AT_ONCE: usize = 1 << 22;

/// A network with an output layer for each label set. Its clones share its tensors.
#[derive(Clone, Debug)]
pub struct Network {
    architecture: Architecture,
    towers: Sides<Tower>,
    dense: Vec<Dense>,
    outputs: Vec<Dense>,
    tensors: IndexMap<String, Tensor>,
}

impl Network {
    /// Builds it for label sets with these numbers of `classes`.
    pub fn new(
        architecture: &Architecture,
        classes: &[usize],
        source: &mut Source<'_>,
    ) -> Result<Self> {
        let mut tensors = IndexMap::new();
        let source: &mut Source<'_> = &mut |name, shape, start| {
            let tensor = source(name, shape, start)?;
            tensors.insert(name.to_owned(), tensor.clone());
            Ok(tensor)
        };
        let towers = Sides {
            audio: Tower::new(source, "audio", architecture, Modality::Audio)?,
            lyrics: Tower::new(source, "lyrics", architecture, Modality::Lyrics)?,
        };
        let mut inputs =
            towers.audio.iter().chain(&towers.lyrics).count() * architecture.embedding();
        let mut dense = Vec::new();
        for (index, units) in architecture.dense_units().into_iter().enumerate() {
            dense.push(Dense::new(source, &format!("dense.{index}"), inputs, units)?);
            inputs = units;
        }
        let output =
            |(index, &classes)| Dense::new(source, &format!("labels.{index}"), inputs, classes);
        let outputs = classes.iter().enumerate().map(output).collect::<Result<_>>()?;
        Ok(Self { architecture: architecture.clone(), towers, dense, outputs, tensors })
    }

    /// Its shapes.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Every tensor by name.
    pub fn tensors(&self) -> &IndexMap<String, Tensor> {
        &self.tensors
    }

    /// Each label set's logits, `[songs, classes]`, for a window and a grid of each song, as
    /// [`input`] makes them. A missing side counts as an embedding of zeros.
    pub fn forward(&self, songs: &[Sides<&[f32]>], pass: &mut Pass<'_>) -> Result<Vec<Tensor>> {
        let (mut windows, mut grids) = (Vec::new(), Vec::new());
        let picks: Vec<Sides<usize>> = songs
            .iter()
            .map(|song| Sides {
                audio: song.audio.map(|window| push(&mut windows, window)),
                lyrics: song.lyrics.map(|grid| push(&mut grids, grid)),
            })
            .collect();
        let embeddings = self.embed(&windows, &grids, windows.len(), pass)?;
        self.classify(&embeddings, &picks, pass)
    }

    /// Multiplies a label set's logits by `factor` from now on.
    pub fn rescale(&self, label_set: usize, factor: f64) -> Result<()> {
        self.outputs[label_set].rescale(factor)
    }

    fn embed(
        &self,
        windows: &[&[f32]],
        grids: &[&[f32]],
        windows_at_once: usize,
        pass: &mut Pass<'_>,
    ) -> Result<Sides<Tensor>> {
        let mut embed = |tower: &Option<Tower>, inputs: &[&[f32]], at_once: usize| {
            let Some(tower) = tower else { return Ok(None) };
            let zeros = Tensor::zeros((1, self.architecture.embedding()), DType::F32, &Device::Cpu);
            let parts = inputs.chunks(at_once.max(1)).map(|inputs| tower.forward(inputs, pass));
            Tensor::cat(&std::iter::once(zeros).chain(parts).collect::<Result<Vec<_>>>()?, 0)
                .map(Some)
        };
        Ok(Sides {
            audio: embed(&self.towers.audio, windows, windows_at_once)?,
            lyrics: embed(&self.towers.lyrics, grids, grids.len())?,
        })
    }

    /// Runs the dense layers on the picked pairs. Each tower's embeddings follow a row of zeros.
    fn classify(
        &self,
        embeddings: &Sides<Tensor>,
        picks: &[Sides<usize>],
        pass: &mut Pass<'_>,
    ) -> Result<Vec<Tensor>> {
        let picked = |embeddings: &Tensor, side: fn(&Sides<usize>) -> Option<usize>| {
            let rows = picks.iter().map(|pick| side(pick).map_or(0, |index| index as u32 + 1));
            embeddings.index_select(&Tensor::from_iter(rows, &Device::Cpu)?, 0)
        };
        let audio = embeddings.audio.iter().map(|audio| picked(audio, |pick| pick.audio));
        let lyrics = embeddings.lyrics.iter().map(|lyrics| picked(lyrics, |pick| pick.lyrics));
        let mut hidden = Tensor::cat(&audio.chain(lyrics).collect::<Result<Vec<_>>>()?, 1)?;
        for layer in &self.dense {
            hidden = layer.activate(&hidden, self.architecture.layers.dropout as f32, pass)?;
        }
        self.outputs.iter().map(|layer| layer.forward(&hidden)).collect()
    }
}

/// Appends the item and gives its index.
fn push<T>(items: &mut Vec<T>, item: T) -> usize {
    items.push(item);
    items.len() - 1
}

#[derive(Clone, Debug)]
struct Tower {
    input: [usize; 3],
    blocks: Vec<Block>,
    /// For each block. It never falls from one to the next.
    songs_at_once: Vec<usize>,
    projection: Option<Dense>,
}

impl Tower {
    fn new(
        source: &mut Source<'_>,
        name: &str,
        architecture: &Architecture,
        modality: Modality,
    ) -> Result<Option<Self>> {
        let plans = architecture.blocks(modality);
        let Some((first, last)) = plans.first().zip(plans.last()) else { return Ok(None) };
        let block = |(index, plan): (usize, &BlockPlan)| {
            Block::new(source, &format!("{name}.{index}"), *plan, architecture.layers.batch_norm)
        };
        let blocks = plans.iter().enumerate().map(block).collect::<Result<_>>()?;
        let project = || {
            Dense::new(
                source,
                &format!("{name}.projection"),
                last.output[2],
                architecture.embedding(),
            )
        };
        let songs_at_once = |block: usize| {
            let largest =
                plans[block..].iter().map(|plan| plan.input.iter().product::<usize>()).max();
            // Batch norm must see the whole batch.
            largest
                .filter(|_| !architecture.layers.batch_norm)
                .map_or(usize::MAX, |largest| (VALUES_AT_ONCE / largest).max(1))
        };
        let songs_at_once = (0..plans.len()).map(songs_at_once).collect();
        Ok(Some(Self {
            input: first.input,
            blocks,
            songs_at_once,
            projection: architecture.projects().then(project).transpose()?,
        }))
    }

    /// Inputs of `[rows, columns, channels]` to `[inputs, embedding]`.
    fn forward(&self, inputs: &[&[f32]], pass: &mut Pass<'_>) -> Result<Tensor> {
        let [rows, columns, channels] = self.input;
        let (first, later) = self.blocks.split_at(self.blocks.len().min(2));
        let start = |inputs: &[&[f32]]| {
            let image =
                Tensor::from_vec(inputs.concat(), ((), rows, columns, channels), &Device::Cpu)?;
            Block::forward_first(first, &image, pass)
        };
        let mut parts: Vec<Tensor> =
            inputs.chunks(self.songs_at_once[0]).map(start).collect::<Result<_>>()?;
        for (block, songs) in later.iter().zip(&self.songs_at_once[first.len()..]) {
            let joined = parts.chunks((songs / parts[0].dim(0)?).max(1));
            parts = joined
                .map(|parts| block.forward(&Tensor::cat(parts, 0)?, pass))
                .collect::<Result<_>>()?;
        }
        let maxima = channel_max(&Tensor::cat(&parts, 0)?)?;
        match &self.projection {
            Some(projection) => projection.activate(&maxima, 0.0, pass),
            None => Ok(maxima),
        }
    }
}
