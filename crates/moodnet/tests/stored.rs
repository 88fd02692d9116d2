//! Linear models and models with encoders, as earlier versions wrote them.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use moodnet::model::Modality;
use moodnet::{Hub, LyricsChoice, Model, Song};

fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// If this fails, stored models would score differently: the change needs a new format or feature
/// version. Encoders round differently on each kind of processor.
#[test]
fn stored_models_keep_their_scores_and_their_bytes() {
    let local = Some(path("../moodnet-encoders/tests/fixtures"));
    let hub = Hub { local, is_offline: true, ..Hub::from_env() };
    for (name, set, label, expected, tolerance) in [
        ("format-1", "feel", "calm", [0.001, 0.0, 0.657], 0.002),
        ("format-4", "feel", "calm", [0.128, 0.002, 0.983], 0.08),
        ("format-4", "tags", "warm", [0.169, 0.136, 0.540], 0.08),
        ("format-4", "tempo", "value", [124.4, 154.4, 87.3], 6.0),
        ("format-4-svm", "feel", "calm", [0.902, 0.887, 0.899], 0.08),
    ] {
        let stored = path(&format!("tests/fixtures/{name}.safetensors"));
        let model = Model::load(&stored).unwrap();
        model
            .fetch_encoders(&[Modality::Audio, Modality::Lyrics], &hub, &|_| {
                ControlFlow::Continue(())
            })
            .unwrap();
        let song =
            Song::read_for(&model, &path("../../examples/open-road.mp3"), &LyricsChoice::Find);
        let labels = &model.analyze(&song.unwrap(), false).labels[set];
        let found =
            [&labels.scores, labels.audio.as_ref().unwrap(), labels.lyrics.as_ref().unwrap()]
                .map(|scores| scores[label]);
        assert!(
            found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
            "{name}: {found:?}"
        );

        let copy = tempfile::NamedTempFile::new().unwrap();
        model.save(copy.path()).unwrap();
        assert!(std::fs::read(copy).unwrap() == std::fs::read(stored).unwrap());
    }
}
