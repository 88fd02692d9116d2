//! How strongly each word goes with a label.

use std::collections::{BTreeMap, BTreeSet};

/// Each word's χ² against the documents' classes, counting a word once in each document.
///
/// It equals scikit-learn's `chi2` of `CountVectorizer(binary=True)`. A chorus therefore cannot
/// make one song's word look telling.
pub fn chi_squared<'a>(documents: &[(&'a [String], usize)]) -> BTreeMap<&'a str, f64> {
    let mut sizes: BTreeMap<usize, f64> = BTreeMap::new();
    let mut counts: BTreeMap<&str, BTreeMap<usize, f64>> = BTreeMap::new();
    for (words, class) in documents {
        *sizes.entry(*class).or_default() += 1.0;
        for word in words.iter().collect::<BTreeSet<_>>() {
            *counts.entry(word).or_default().entry(*class).or_default() += 1.0;
        }
    }
    let score = |observed: &BTreeMap<usize, f64>| {
        let share = observed.values().sum::<f64>() / documents.len() as f64;
        let term = |(class, size): (&usize, &f64)| {
            (observed.get(class).unwrap_or(&0.0) - share * size).powi(2) / (share * size)
        };
        sizes.iter().map(term).sum()
    };
    counts.iter().map(|(word, observed)| (*word, score(observed))).collect()
}
