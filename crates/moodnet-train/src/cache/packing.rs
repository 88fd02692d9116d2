//! A song's segments as bytes, without loss: their levels come in whole steps.

use moodnet_audio::{CLIP_DESCRIPTORS, MEL_STEP_DB, Segment, clip_level, clip_steps};

/// Ends a spectrogram. It is far under the quietest level.
const SPECTROGRAM_END: i16 = i16::MIN;

pub fn pack_spectrograms(segments: &[Segment]) -> Vec<u8> {
    let steps = segments.iter().flat_map(|segment| {
        segment.values.iter().map(|level| (level / MEL_STEP_DB) as i16).chain([SPECTROGRAM_END])
    });
    steps.flat_map(i16::to_le_bytes).collect()
}

pub fn unpack_spectrograms(bytes: &[u8]) -> Vec<Vec<f32>> {
    let segments = bytes.as_chunks().0.split(|bytes| *bytes == SPECTROGRAM_END.to_le_bytes());
    let levels = |segment: &[[u8; 2]]| {
        segment.iter().map(|bytes| f32::from(i16::from_le_bytes(*bytes)) * MEL_STEP_DB).collect()
    };
    segments.filter(|segment| !segment.is_empty()).map(levels).collect()
}

/// For each clip: its number of levels, its descriptors, and a byte for each level.
pub fn pack_clips(segments: &[Segment]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (descriptors, levels) in segments.iter().map(|clip| clip.values.split_at(CLIP_DESCRIPTORS))
    {
        bytes.extend((levels.len() as u32).to_le_bytes());
        bytes.extend(descriptors.iter().flat_map(|value| value.to_le_bytes()));
        bytes.extend(levels.iter().copied().map(clip_steps));
    }
    bytes
}

pub fn unpack_clips(mut bytes: &[u8]) -> Vec<Vec<f32>> {
    let next = || {
        let count = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
        let descriptors = bytes
            .split_off(..4 * CLIP_DESCRIPTORS)?
            .as_chunks()
            .0
            .iter()
            .map(|bytes| f32::from_le_bytes(*bytes));
        Some(
            descriptors
                .chain(bytes.split_off(..count as usize)?.iter().copied().map(clip_level))
                .collect(),
        )
    };
    std::iter::from_fn(next).collect()
}
