//! `moodnet features`.

use crate::support::{Scratch, song, wav};

fn read_npy(scratch: &Scratch, name: &str) -> (Vec<u64>, Vec<f32>) {
    let bytes = std::fs::read(scratch.path(name)).unwrap();
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    (file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn arrays_and_tables_hold_the_same_numbers_and_a_tone_is_in_its_band() {
    let scratch = Scratch::new();
    let tone: Vec<f32> = (0..48_000)
        .map(|index| 0.5 * (index as f32 * std::f32::consts::TAU / 12.0).sin())
        .collect();
    scratch.write("a<b.wav", wav(&tone, 12_000, &[1.0]));
    scratch
        .run_line("features a<b.wav")
        .assert(0, &["a<b.mel.npy", "a<b.mel.svg", "a<b.descriptors.npy"]);
    scratch.run_line("features a<b.wav --format csv --only spectrogram,descriptors").assert(0, &[]);
    let row = |name: &str, line: usize| -> Vec<f32> {
        scratch
            .read(name)
            .lines()
            .nth(line)
            .unwrap()
            .split(',')
            .map(|cell| cell.parse().unwrap())
            .collect()
    };

    let (shape, levels) = read_npy(&scratch, "a<b.mel.npy");
    let frame: Vec<f32> = levels.iter().copied().skip(50).step_by(188).collect();
    assert!(shape == [96, 188] && frame == row("a<b.mel.csv", 51)[1..], "{shape:?}");
    assert_eq!(
        moodnet::model::argmax(&frame),
        moodnet_audio::Spectrogram::band_of(1000.0).round() as usize
    );
    assert_eq!(
        read_npy(&scratch, "a<b.descriptors.npy"),
        (vec![415], row("a<b.descriptors.csv", 1))
    );
    assert!(scratch.read("a<b.mel.svg").contains("a&lt;b.wav"));
}

#[test]
fn a_folder_keeps_its_shape_and_a_bad_file_costs_only_itself() {
    let scratch = Scratch::new();
    for name in ["one/Song v1.2.wav", "two/Song v1.2.wav", "two/song v1.2.mp3"] {
        scratch.write(&format!("music/{name}"), song(true, 1));
    }
    scratch.write("music/one/Song v1.2.txt", "You and I");
    scratch.write("music/broken.mp3", "not audio");
    let run = scratch
        .run_line("features music --out saved --only descriptors")
        .assert(1, &["broken.mp3: not an audio file"]);
    let names = ["one/Song v1.2", "two/Song v1.2", "two/song v1.2-2"]
        .map(|name| format!("saved/{name}.descriptors.npy"));
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), names);
}
