//! TF-IDF, χ² and word vectors. `scripts/sklearn_reference.py` writes the expected weights.

use std::io::Write;

use moodnet_lyrics::{LyricsError, SkipGram, Vocabulary, WordVectors, chi_squared, tokenize};
use serde_json::{Value, from_value};

#[test]
fn tf_idf_agrees_with_scikit_learn() {
    let reference: Value = serde_json::from_str(include_str!("reference/sklearn.json")).unwrap();
    let case = &reference["tf_idf"];
    let texts: Vec<String> = from_value(case["texts"].clone()).unwrap();
    let documents: Vec<Vec<String>> = texts.iter().map(|text| tokenize(text)).collect();
    let training: Vec<&[String]> =
        documents[..documents.len() - 1].iter().map(Vec::as_slice).collect();
    let vocabulary = Vocabulary::fit(&training, 2, []);
    assert_eq!(serde_json::json!(vocabulary.words()), case["words"]);
    for (document, mut expected) in
        documents.iter().zip(from_value::<Vec<Vec<f32>>>(case["weights"].clone()).unwrap())
    {
        for (word, weight) in vocabulary.tf_idf(document) {
            expected[word as usize] -= weight;
        }
        assert!(expected.iter().all(|difference| difference.abs() < 1e-6), "{expected:?}");
    }
}

#[test]
fn chi_squared_agrees_with_scikit_learn() {
    let reference: Value = serde_json::from_str(include_str!("reference/sklearn.json")).unwrap();
    let case = &reference["chi_squared"];
    let texts: Vec<String> = from_value(case["texts"].clone()).unwrap();
    let documents: Vec<Vec<String>> =
        texts.iter().map(|text| text.split(' ').map(String::from).collect()).collect();
    let classes: Vec<usize> = from_value(case["classes"].clone()).unwrap();
    let found = chi_squared(&documents.iter().map(Vec::as_slice).zip(classes).collect::<Vec<_>>());
    assert_eq!(found.len(), case["scores"].as_object().unwrap().len());
    for (word, score) in found {
        assert!((score - case["scores"][word].as_f64().unwrap()).abs() < 1e-8, "{word}");
    }
}

#[test]
fn word2vec_puts_words_of_one_topic_together_and_repeats_itself() {
    let document = |song: usize| {
        (0..60)
            .map(|place| format!("{}-{}", song % 3, (song * 7 + place * place + place / 3) % 40))
            .collect()
    };
    let mut documents: Vec<Vec<String>> = (0..150).map(document).collect();
    documents[0].push("once".into());
    let documents: Vec<&[String]> = documents.iter().map(Vec::as_slice).collect();
    let settings =
        SkipGram { dimensions: 16, window: 5, epochs: 10, min_count: 2, max_words: 1000 };
    let vectors = settings.train(&documents, 0).unwrap();
    let dot = |a: &str, b: &str| -> f32 {
        vectors.get(a).unwrap().iter().zip(vectors.get(b).unwrap()).map(|(a, b)| a * b).sum()
    };
    for (word, other) in
        vectors.words().flat_map(|word| vectors.words().map(move |other| (word, other)))
    {
        assert_eq!(dot(word, other) > 0.0, word[..1] == other[..1], "{word} and {other}");
    }
    assert_eq!(vectors.words().count(), 120);
    assert_eq!(vectors.table(), settings.train(&documents, 0).unwrap().table());
    assert!(SkipGram { min_count: 10_000, ..settings }.train(&documents, 0).is_none());
}

fn read(bytes: &[u8]) -> Result<WordVectors, LyricsError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    WordVectors::read(file.path(), |position, _| position < 3)
}

#[test]
fn every_vector_format_gives_the_same_vectors() {
    let glove = "Sun 1 -0.5\nrain 0 2e0\nsun 9 9\nrare 1 1\n";
    let mut gzipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzipped.write_all(glove.as_bytes()).unwrap();
    let record = |word: &str, values: [f32; 2]| {
        [word.as_bytes(), b" ", &values.map(f32::to_le_bytes).concat(), b"\n"].concat()
    };
    for bytes in [
        glove.into(),
        format!("\u{feff}{}\r\n", glove.replace('\n', " \r\n")).into(),
        format!("4 2\n{glove}").into(),
        gzipped.finish().unwrap(),
        [b"2 2\n".to_vec(), record("Sun", [1.0, -0.5]), record("rain", [0.0, 2.0])].concat(),
    ] {
        let vectors = read(&bytes).unwrap();
        assert_eq!(
            (vectors.get("sun"), vectors.get("rain"), vectors.get("rare")),
            (Some(&[1.0, -0.5][..]), Some(&[0.0, 2.0][..]), None)
        );
    }
}

#[test]
fn a_bad_vector_file_says_where() {
    for (text, expected) in [
        ("sun 1 2\nrain 1\n", "at word 2"),
        ("just some prose\n", "at word 1"),
        ("a 1 nan\n", "at word 1"),
        ("", "empty"),
    ] {
        let message = read(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
