//! A network in a model file.

use candle_core::{Device, Error, Tensor};
use moodnet_audio::MEL_VERSION;
use moodnet_lyrics::{TEXT_VERSION, WordVectors};

use super::{Header, Reader, Writer};
use crate::network::{Architecture, Network, NetworkClassifier};

const VECTORS: &str = "lyrics.vectors";

pub(super) fn write(
    classifier: &NetworkClassifier,
    header: &mut Header,
    writer: &mut Writer,
) -> Result<(), Error> {
    let architecture = classifier.network.architecture();
    header.network = Some(architecture.clone());
    header.features.audio = architecture.frames.map(|_| MEL_VERSION);
    if let Some(vectors) = &classifier.vectors {
        let (words, values) = vectors.table();
        header.features.lyrics = Some(TEXT_VERSION);
        header.vocabulary = words.join("\n");
        writer.floats(VECTORS, values, &[words.len(), vectors.dimensions()]);
    }
    for (name, tensor) in classifier.network.tensors() {
        writer.floats(name, &tensor.flatten_all()?.to_vec1()?, tensor.dims());
    }
    Ok(())
}

pub(super) fn read(
    architecture: &Architecture,
    header: &Header,
    reader: &Reader<'_>,
) -> Result<NetworkClassifier, String> {
    architecture.check().map_err(|rule| format!("the model is damaged: {rule}"))?;
    let vectors = architecture.grid.map(|grid| {
        let words: Vec<&str> = header.vocabulary.lines().collect();
        let values = reader.floats(VECTORS, &[words.len(), grid.dimensions])?;
        let vectors = WordVectors::from_table(&words, grid.dimensions, values);
        vectors.map(Into::into).ok_or_else(|| "the model is damaged: a word comes twice".to_owned())
    });
    let classes: Vec<usize> = header.label_sets.iter().map(|set| set.classes.len()).collect();
    let mut damage = None;
    let network = Network::new(architecture, &classes, &mut |name, shape, _| {
        let values =
            reader.floats(name, shape).map_err(|cause| Error::msg(damage.insert(cause)))?;
        Tensor::from_vec(values, shape, &Device::Cpu)
    });
    let network = network.map_err(|error| damage.unwrap_or(error.to_string()))?;
    Ok(NetworkClassifier { network, vectors: vectors.transpose()? })
}
