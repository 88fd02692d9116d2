//! Stacked linear classifiers in a model file.

use moodnet_audio::{DESCRIPTOR_COUNT, DESCRIPTOR_VERSION};
use moodnet_lyrics::{SHAPE_COUNT, TEXT_VERSION, Vocabulary};
use serde::{Deserialize, Serialize};

use super::{Header, LabelSet, Reader, Writer, embedded};
use crate::LabelKind;
use crate::model::{
    Embedded, Linear, LyricsEncoder, Scaler, Side, Sides, Stack, StackInput, Stacked,
};

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct SideHeader {
    members: usize,
    output: StackInput,
    /// Each member's number of outputs, where it is not the number of labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rank: Option<usize>,
}

pub(super) fn write(stacked: &Stacked, header: &mut Header, writer: &mut Writer) {
    embedded::write(&stacked.embedded, header, writer);
    if let Some(scaler) = &stacked.audio {
        header.features.audio = Some(DESCRIPTOR_VERSION);
        writer.scaler("audio", scaler);
    }
    if let Some(lyrics) = &stacked.lyrics {
        header.features.lyrics = Some(TEXT_VERSION);
        header.vocabulary = lyrics.vocabulary.words().join("\n");
        writer.scaler("lyrics.shape", &lyrics.shape);
        writer.row("lyrics.idf", lyrics.vocabulary.idf());
    }
    for (index, (set, Stack { sides, fusion, .. })) in
        header.label_sets.iter_mut().zip(&stacked.stacks).enumerate()
    {
        writer.linear(&format!("labels.{index}.fusion"), fusion);
        set.sides = Sides {
            audio: sides
                .audio
                .as_ref()
                .map(|side| writer.side(&format!("labels.{index}.audio"), side)),
            lyrics: sides
                .lyrics
                .as_ref()
                .map(|side| writer.side(&format!("labels.{index}.lyrics"), side)),
        };
    }
}

pub(super) fn read(header: &Header, reader: &Reader<'_>) -> Result<Stacked, String> {
    let audio =
        header.features.audio.map(|_| reader.scaler("audio", DESCRIPTOR_COUNT)).transpose()?;
    let lyrics = header.features.lyrics.map(|_| {
        let words: Vec<String> = header.vocabulary.lines().map(String::from).collect();
        let idf = reader.floats("lyrics.idf", &[words.len()])?;
        let shape = reader.scaler("lyrics.shape", SHAPE_COUNT)?;
        Ok::<_, String>(LyricsEncoder { vocabulary: Vocabulary::new(words, idf), shape })
    });
    let lyrics = lyrics.transpose()?;
    let embedded = embedded::read(header, reader)?;
    let [heard, read] =
        embedded.as_ref().map(Embedded::width).both().map(Option::unwrap_or_default);
    let widths = Sides {
        audio: audio.as_ref().map(|_| 2 * DESCRIPTOR_COUNT + heard),
        lyrics: lyrics.as_ref().map(|encoder| encoder.width() + read),
    };
    let sets = header.label_sets.iter().enumerate();
    let stacks = sets.map(|(index, set)| reader.stack(&format!("labels.{index}"), set, widths));
    Ok(Stacked { stacks: stacks.collect::<Result<_, _>>()?, audio, lyrics, embedded })
}

impl Writer {
    pub(super) fn scaler(&mut self, name: &str, scaler: &Scaler) {
        self.row(&format!("{name}.mean"), &scaler.mean);
        self.row(&format!("{name}.scale"), &scaler.scale);
    }

    pub(super) fn linear(&mut self, name: &str, Linear { weights, bias }: &Linear) {
        self.floats(&format!("{name}.weights"), weights, &[weights.len() / bias.len(), bias.len()]);
        self.row(&format!("{name}.bias"), bias);
    }

    fn side(&mut self, name: &str, side: &Side) -> SideHeader {
        for (index, member) in side.members.iter().enumerate() {
            self.linear(&format!("{name}.{index}"), member);
        }
        self.linear(&format!("{name}.calibration"), &side.calibration);
        let rank = side.members.first().map(|member| member.bias.len());
        SideHeader {
            members: side.members.len(),
            output: side.output,
            rank: rank.filter(|rank| *rank != side.calibration.bias.len()),
        }
    }
}

impl Reader<'_> {
    pub(super) fn scaler(&self, name: &str, width: usize) -> Result<Scaler, String> {
        Ok(Scaler {
            mean: self.floats(&format!("{name}.mean"), &[width])?,
            scale: self.floats(&format!("{name}.scale"), &[width])?,
        })
    }

    pub(super) fn linear(
        &self,
        name: &str,
        inputs: usize,
        classes: usize,
    ) -> Result<Linear, String> {
        let weights = self.floats(&format!("{name}.weights"), &[inputs, classes])?;
        Ok(Linear { weights, bias: self.floats(&format!("{name}.bias"), &[classes])? })
    }

    fn stack(&self, name: &str, set: &LabelSet, widths: Sides<usize>) -> Result<Stack, String> {
        let classes = set.classes.len();
        let side = |modality: &str, header: Option<SideHeader>, width: Option<usize>| {
            let Some((header, width)) = header.zip(width) else { return Ok::<_, String>(None) };
            let rank = header
                .rank
                .filter(|rank| *rank > 0 && set.kind != LabelKind::One)
                .unwrap_or(classes);
            let member = |index| self.linear(&format!("{name}.{modality}.{index}"), width, rank);
            Ok(Some(Side {
                members: (0..header.members).map(member).collect::<Result<_, _>>()?,
                output: header.output,
                calibration: self.linear(
                    &format!("{name}.{modality}.calibration"),
                    rank,
                    classes,
                )?,
            }))
        };
        Ok(Stack {
            kind: set.kind,
            sides: Sides {
                audio: side("audio", set.sides.audio, widths.audio)?,
                lyrics: side("lyrics", set.sides.lyrics, widths.lyrics)?,
            },
            fusion: self.linear(&format!("{name}.fusion"), 2 * classes, classes)?,
        })
    }
}
