//! From a track's tags to its labels.

use moodnet::model::QUADRANTS;

use crate::dataset::{CLUSTERS, tidy};

/// Table 3 of the `MoodNet` paper.
const CLUSTER_TAGS: [&[&str]; 5] = [
    &["passionate", "rousing", "confident", "boisterous"],
    &["cheerful", "fun", "sweet", "amiable"],
    &["poignant", "wistful", "bittersweet", "autumnal"],
    &["humorous", "silly", "campy", "quirky", "witty"],
    &["aggressive", "fiery", "intense", "volatile"],
];
const QUADRANT_TAGS: [&[&str]; 4] = [
    &["happy", "happiness", "joyful", "joyous", "cheerful", "upbeat", "fun", "feel good"],
    &["angry", "anger", "aggressive", "fierce", "hostile", "rage", "tense", "anxious"],
    &["sad", "sadness", "melancholy", "melancholic", "depressing", "gloomy", "sorrow", "tragic"],
    &["relaxed", "relaxing", "relax", "calm", "mellow", "peaceful", "soothing", "gentle"],
];

/// The cluster and the mood that these weighted tags give, where they give one.
pub(super) fn labels(tags: &[(String, f64)]) -> Vec<(String, String)> {
    let labels = [
        ("cluster", heaviest(tags, &CLUSTERS, &CLUSTER_TAGS)),
        ("mood", heaviest(tags, &QUADRANTS, &QUADRANT_TAGS)),
    ];
    labels.into_iter().filter_map(|(set, label)| Some((set.into(), label?.into()))).collect()
}

/// The label whose tags weigh most, unless another's weigh the same.
fn heaviest(
    tags: &[(String, f64)],
    labels: &[&'static str],
    words: &[&[&str]],
) -> Option<&'static str> {
    let weight = |words: &&[&str]| {
        tags.iter()
            .filter(|(tag, _)| words.contains(&tidy(tag).as_str()))
            .map(|(_, weight)| weight)
            .sum()
    };
    let mut weights: Vec<(f64, &str)> =
        words.iter().map(weight).zip(labels.iter().copied()).collect();
    weights.sort_by(|a, b| b.0.total_cmp(&a.0));
    (weights[0].0 > weights[1].0).then_some(weights[0].1)
}

pub(super) fn is_mood_tag(tag: &str) -> bool {
    let tag = tidy(tag);
    CLUSTER_TAGS.iter().chain(&QUADRANT_TAGS).any(|words| words.contains(&tag.as_str()))
}
