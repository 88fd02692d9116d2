//! The sizes of `MoodNet`'s layers: Tables 1 and 2 of the paper.

use moodnet_audio::{MEL_BANDS, MEL_WINDOW_FRAMES};
use moodnet_ops::ConvPool;
use serde::{Deserialize, Serialize};

use crate::model::Modality;
use crate::recipe::first_broken;

pub(super) const KERNEL: [usize; 2] = [3, 3];
const CHANNELS: [usize; 5] = [128, 256, 512, 1024, 2048];
const DENSE_UNITS: [usize; 4] = [2048, 1024, 512, 256];
const AUDIO_POOLS: [[usize; 2]; 5] = [[2, 4], [2, 4], [2, 4], [3, 5], [4, 4]];
const LYRICS_POOLS: [[usize; 2]; 5] = [[2, 2], [2, 2], [2, 2], [3, 2], [4, 2]];
/// The zeros on each side of the rows and of the columns that give Table 2's shapes.
const LYRICS_PADDING: [[usize; 2]; 5] = [[0, 1], [1, 3], [1, 1], [1, 1], [1, 1]];
const FILTERS_PER_LINE: usize = 6;

/// A recipe's `[network]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Layers {
    /// The blocks in each tower, from 1 to 5.
    pub blocks: usize,
    /// Scales every layer's channels and units.
    pub width: f64,
    /// The share of each dense layer's outputs that training drops.
    pub dropout: f64,
    /// Whether each block's output is normalised.
    pub batch_norm: bool,
}

/// The size of the lyrics tower's input.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Grid {
    /// The length of a word vector: its rows.
    pub dimensions: usize,
    /// The words of a line: its columns.
    pub words: usize,
    /// The lines: its channels.
    pub lines: usize,
}

impl Grid {
    /// The most words of a line, and the most lines.
    pub const MAX_SIDE: usize = 200;
}

/// Everything that decides a network's shapes, but for its labels.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Architecture {
    /// Its depth and width.
    #[serde(flatten)]
    pub layers: Layers,
    /// The frames of a window, if it has an audio tower.
    pub frames: Option<usize>,
    /// Its lyrics, if it has a tower for them.
    pub grid: Option<Grid>,
}

/// One block of a tower.
#[derive(Clone, Copy, Debug)]
pub struct BlockPlan {
    /// Its padding, groups and pool.
    pub operation: ConvPool,
    /// The rows, columns and channels of its input.
    pub input: [usize; 3],
    /// And of its output.
    pub output: [usize; 3],
}

impl Architecture {
    /// Whether it has a tower for this modality.
    pub fn uses(&self, modality: Modality) -> bool {
        self.input(modality).is_some()
    }

    /// The blocks of a modality's tower: none if it has no such tower.
    pub fn blocks(&self, modality: Modality) -> Vec<BlockPlan> {
        let Some(mut input) = self.input(modality) else { return Vec::new() };
        let plan = |block: usize| {
            let [rows, columns, channels] = input;
            let (pool, padding) = match modality {
                Modality::Audio => (AUDIO_POOLS[block], [1, 1]),
                Modality::Lyrics => (LYRICS_POOLS[block], LYRICS_PADDING[block]),
            };
            let (groups, outputs) = match (modality, block) {
                (Modality::Lyrics, 0) => (channels, channels * self.scaled(FILTERS_PER_LINE)),
                _ => (1, self.scaled(CHANNELS[block])),
            };
            // As the paper says, zeros are added wherever a size would reach zero.
            let padding = [0, 1].map(|axis| {
                let lacking = (pool[axis] + KERNEL[axis] - 1).saturating_sub([rows, columns][axis]);
                [padding[axis].max(lacking.div_ceil(2)); 2]
            });
            let operation = ConvPool { padding, groups, pool };
            let [rows, columns] = operation.output_size([rows, columns], KERNEL);
            let output = [rows, columns, outputs];
            BlockPlan { operation, input: std::mem::replace(&mut input, output), output }
        };
        (0..self.layers.blocks).map(plan).collect()
    }

    /// The length of each tower's output: the paper's "Flatten 2048".
    pub fn embedding(&self) -> usize {
        self.scaled(CHANNELS[4])
    }

    /// Whether a tower ends in a projection, because its last block has fewer channels than that.
    pub(super) fn projects(&self) -> bool {
        self.layers.blocks < CHANNELS.len()
    }

    pub(super) fn dense_units(&self) -> [usize; 4] {
        DENSE_UNITS.map(|units| self.scaled(units))
    }

    /// The first of its limits that it is past.
    pub fn check(&self) -> Result<(), &'static str> {
        let Layers { blocks, width, dropout, .. } = self.layers;
        let fits = |Grid { words, lines, .. }| {
            [words, lines].iter().all(|side| (1..=Grid::MAX_SIDE).contains(side))
        };
        first_broken(&[
            ((1..=CHANNELS.len()).contains(&blocks), "`network.blocks` must be from 1 to 5"),
            ((0.01..=2.0).contains(&width), "`network.width` must be from 0.01 to 2"),
            ((0.0..1.0).contains(&dropout), "`network.dropout` must be at least 0 and under 1"),
            (self.frames.is_some() || self.grid.is_some(), "a network needs a tower"),
            (
                self.frames.is_none_or(|frames| (1..=MEL_WINDOW_FRAMES).contains(&frames)),
                "a window has 1 to 1,366 frames",
            ),
            (self.grid.is_none_or(fits), "`lyrics.lines` and `lyrics.words` must be from 1 to 200"),
            (
                self.grid.is_none_or(|grid| (2..=4096).contains(&grid.dimensions)),
                "a word vector has 2 to 4,096 numbers",
            ),
        ])
    }

    fn input(&self, modality: Modality) -> Option<[usize; 3]> {
        match modality {
            Modality::Audio => self.frames.map(|frames| [MEL_BANDS, frames, 1]),
            Modality::Lyrics => self.grid.map(|grid| [grid.dimensions, grid.words, grid.lines]),
        }
    }

    fn scaled(&self, count: usize) -> usize {
        ((count as f64 * self.layers.width).round() as usize).max(1)
    }
}
