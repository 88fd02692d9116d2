//! Pretrained encoders in a model file, which names them and does not hold them.

use moodnet_encoders::{EMBEDDING_VERSION, Embedder, Embedding, Input};
use serde::{Deserialize, Serialize};

use super::{Header, Reader, Writer};
use crate::model::{Embedded, Sides};

const NAMES: Sides<&str> =
    Sides { audio: Some("audio.embedding"), lyrics: Some("lyrics.embedding") };
const INPUTS: Sides<Input> = Sides { audio: Some(Input::Audio), lyrics: Some(Input::Text) };

#[derive(Deserialize, Serialize)]
pub(super) struct EncoderHeader {
    #[serde(flatten)]
    embedding: Embedding,
    version: u32,
    width: usize,
}

pub(super) fn write(embedded: &Sides<Embedded>, header: &mut Header, writer: &mut Writer) {
    let sides = embedded.as_ref().zip(NAMES).map(|(embedded, name)| {
        writer.scaler(name, &embedded.scaler);
        EncoderHeader {
            embedding: embedded.embedder.embedding().clone(),
            version: EMBEDDING_VERSION,
            width: embedded.width(),
        }
    });
    header.encoders = Some(sides).filter(|sides| !sides.is_empty());
}

pub(super) fn read(header: &Header, reader: &Reader<'_>) -> Result<Sides<Embedded>, String> {
    let Some(sides) = &header.encoders else { return Ok(Sides::default()) };
    sides.as_ref().zip(NAMES.zip(INPUTS)).try_map(|(own, (name, input))| {
        if own.version != EMBEDDING_VERSION {
            return Err(
                "the model uses embeddings that this moodnet does not have; upgrade moodnet".into(),
            );
        }
        if !own.embedding.is_sound(input) {
            return Err("the model is damaged: it does not name its encoder properly".into());
        }
        Ok(Embedded {
            embedder: Embedder::new(own.embedding.clone()).into(),
            scaler: reader.scaler(name, own.width)?,
        })
    })
}
