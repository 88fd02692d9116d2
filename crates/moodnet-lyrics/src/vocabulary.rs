use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Numbered words with their inverse document frequencies.
///
/// The weights are those of scikit-learn's `TfidfVectorizer(sublinear_tf=True)`.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    words: Vec<String>,
    idf: Vec<f32>,
    indices: HashMap<String, u32>,
}

impl Vocabulary {
    /// Pairs each word with its inverse document frequency.
    pub fn new(words: Vec<String>, idf: Vec<f32>) -> Self {
        let indices = words.iter().cloned().zip(0..idf.len() as u32).collect();
        Self { words, idf, indices }
    }

    /// Takes the words of at least `min_documents` documents, and all `extra_words`, in order.
    pub fn fit<'a>(
        documents: &[&'a [String]],
        min_documents: usize,
        extra_words: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for document in documents {
            for word in document.iter().collect::<BTreeSet<_>>() {
                *counts.entry(word).or_default() += 1;
            }
        }
        let common = counts.iter().filter(|(_, count)| **count >= min_documents);
        let words: BTreeSet<&str> = common.map(|(word, _)| *word).chain(extra_words).collect();
        let idf = |word: &&str| {
            let count = counts.get(word).copied().unwrap_or(0);
            1.0 + ((1 + documents.len()) as f32 / (1 + count) as f32).ln()
        };
        Self::new(
            words.iter().map(|&word| word.to_owned()).collect(),
            words.iter().map(idf).collect(),
        )
    }

    /// The words, by index.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Their inverse document frequencies.
    pub fn idf(&self) -> &[f32] {
        &self.idf
    }

    /// The share of `words` that the vocabulary has.
    pub fn coverage(&self, words: &[String]) -> f32 {
        let known = words.iter().filter(|word| self.indices.contains_key(*word)).count();
        known as f32 / words.len().max(1) as f32
    }

    /// The index and TF-IDF weight of each known word, by index, scaled to a length of 1.
    pub fn tf_idf(&self, words: &[String]) -> Vec<(u32, f32)> {
        let mut counts: BTreeMap<u32, f32> = BTreeMap::new();
        for index in words.iter().filter_map(|word| self.indices.get(word)) {
            *counts.entry(*index).or_default() += 1.0;
        }
        let weight =
            |(index, count): (u32, f32)| (index, (1.0 + count.ln()) * self.idf[index as usize]);
        let mut weights: Vec<(u32, f32)> = counts.into_iter().map(weight).collect();
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        for (_, weight) in &mut weights {
            *weight /= length.max(f32::MIN_POSITIVE);
        }
        weights
    }
}
