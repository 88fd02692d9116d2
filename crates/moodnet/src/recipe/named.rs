//! The recipes inside the binary, and the lists of them that make a paper's experiments.

macro_rules! recipes {
    ($($folder:literal: [$($name:literal),*]),*) => {
        &[$($(($name, include_str!(concat!("../../recipes/", $folder, $name, ".toml")))),*),*]
    };
}

/// Each recipe's name and text. With `-audio` or `-lyrics` after its name, one that is not a
/// fusion uses only that modality.
pub const NAMED: &[(&str, &str)] = recipes!(
    "": ["builtin", "large", "audio-only", "lyrics-only", "moodnet-3", "moodnet-4", "moodnet-5"],
    "chen-li/": [
        "combined", "cnn", "lstm", "cnn-lstm", "svm", "forest", "svm-30s", "svm-15s", "svm-voice",
        "svm-tf-idf", "stacking", "stacking-probabilities", "decision", "line-voting", "lfsm"
    ]
);

/// Chen and Li's experiments. Each starts with the method that the paper finds best.
pub const EXPERIMENTS: &[(&str, &[&str])] = &[
    ("chen-li-figure-8", &["svm-audio", "svm-30s", "svm-15s", "svm-voice"]),
    (
        "chen-li-table-2",
        &["combined-audio", "svm-audio", "cnn-audio", "lstm-audio", "cnn-lstm-audio"],
    ),
    (
        "chen-li-table-3",
        &[
            "combined-lyrics",
            "svm-tf-idf",
            "svm-lyrics",
            "cnn-lyrics",
            "lstm-lyrics",
            "cnn-lstm-lyrics",
        ],
    ),
    ("chen-li-table-4", &["stacking", "stacking-probabilities", "decision", "combined"]),
    ("chen-li-table-5", &["stacking", "svm", "forest", "line-voting", "lfsm"]),
];

/// The recipes of the experiment with this name.
pub(super) fn experiment(name: &str) -> Option<&'static [&'static str]> {
    EXPERIMENTS.iter().find(|(known, _)| *known == name).map(|(_, recipes)| *recipes)
}

/// The text of the recipe with this name.
pub(super) fn text(name: &str) -> Result<String, String> {
    let text = |name: &str| NAMED.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
    match (text(name), name.rsplit_once('-'), experiment(name)) {
        (Some(text), ..) => Ok(text.to_owned()),
        (_, Some((base, side @ ("audio" | "lyrics"))), _) if text(base).is_some() => {
            Ok(format!("base = '{base}'\nmodalities = ['{side}']"))
        }
        (.., Some(recipes)) => Err(format!(
            "`{name}` is a list of recipes for `moodnet evaluate`; use one of {}",
            recipes.join(", ")
        )),
        _ => {
            let names: Vec<&str> = NAMED.iter().map(|(name, _)| *name).collect();
            Err(format!(
                "there is no recipe `{name}`; use one of {} (also with -audio or -lyrics)",
                names.join(", ")
            ))
        }
    }
}
