//! Text to words, and what the words' counts say about a text.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// Raised whenever [`tokenize`] or [`shape`] changes, so that models can tell.
pub const TEXT_VERSION: u32 = 1;
/// How many numbers [`shape`] gives.
pub const SHAPE_COUNT: usize = 4;

const APOSTROPHES: [char; 6] = ['’', '‘', '`', '´', 'ʼ', '′'];

/// The text in lowercase, with plain letters (NFKC) and one kind of apostrophe.
pub(crate) fn plain(text: &str) -> String {
    text.replace(APOSTROPHES, "'").nfkc().collect::<String>().to_lowercase()
}

/// Splits text into lowercase words at Unicode's word boundaries, without numbers.
///
/// A dropped "g" is restored, so that "dancin'" is "dancing". Chinese gives a word a character.
pub fn tokenize(text: &str) -> Vec<String> {
    // Without this, "go.now" and "go:now" would each be one word.
    let text = plain(text).replace(['.', ':', '_'], " ");
    let is_word =
        |word: &str| word.contains(char::is_alphabetic) && !word.contains(char::is_numeric);
    let words = text.unicode_word_indices().filter(|(_, word)| is_word(word));
    words
        .map(|(start, word)| {
            let drops_g = word.len() > 3
                && word.ends_with("in")
                && text[start + word.len()..].starts_with('\'');
            if drops_g { format!("{word}g") } else { word.to_owned() }
        })
        .collect()
}

/// How wordy and repetitive a text is: the logarithms of its counts of words and of distinct
/// words, the share of words that are distinct, and the mean word length.
pub fn shape(words: &[String]) -> [f32; SHAPE_COUNT] {
    let count = words.len().max(1) as f32;
    let distinct = words.iter().collect::<HashSet<_>>().len().max(1) as f32;
    let letters: usize = words.iter().map(|word| word.chars().count()).sum();
    [count.ln(), distinct.ln(), distinct / count, letters as f32 / count]
}
