//! Which songs must stay on the same side of a split.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Example;

/// These part one artist from another, as in "Art Blakey & the Jazz Messengers".
const JOINING_WORDS: &[&str] = &["&", "and", "feat", "featuring", "ft", "vs", "with"];
const NOBODY: &[&str] = &[
    "",
    "artist unknown",
    "artists various",
    "unknown",
    "va",
    "various",
    "band",
    "friends",
    "his orchestra",
    "jr",
    "orchestra",
];

#[derive(PartialEq, Eq, Hash)]
enum Link {
    Artist(String),
    Content(u64),
}

/// Gives one group to all songs that a chain of shared artists, audio or lyrics joins.
pub(crate) fn assign(examples: &mut [Example]) {
    let mut parents: Vec<usize> = (0..examples.len()).collect();
    let mut first_with: HashMap<Link, usize> = HashMap::new();
    for (index, example) in examples.iter().enumerate() {
        let artists = example.artist.iter().flat_map(|name| artist_keys(name)).map(Link::Artist);
        for link in artists.chain(example.fingerprints.iter().copied().map(Link::Content)) {
            let other = root(&mut parents, *first_with.entry(link).or_insert(index));
            let own = root(&mut parents, index);
            parents[own.max(other)] = own.min(other);
        }
    }
    for (index, example) in examples.iter_mut().enumerate() {
        example.group = root(&mut parents, index);
    }
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

/// The whole name and each artist in it, as sorted words: "Brown, Ruth" is "Ruth Brown".
fn artist_keys(name: &str) -> Vec<String> {
    let plain: String = name
        .nfkd()
        .filter(|letter| !is_combining_mark(*letter) && !"'’.".contains(*letter))
        .collect();
    let plain = plain.to_lowercase().replace(['&', '+', '/', ';', '('], " & ").replace(',', " , ");
    // Catalogues tell namesakes apart in brackets, as in "X [1]".
    let plain = plain.split('[').next().unwrap_or_default();
    let words = plain.split(|letter: char| !letter.is_alphanumeric() && !"&,".contains(letter));
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty() && *word != "the").collect();
    // Between two names, "x" joins them.
    for word in words.iter_mut().skip(1).rev().skip(1).filter(|word| **word == "x") {
        *word = "&";
    }
    let mut names = vec![&words[..]];
    for part in words.split(|word| JOINING_WORDS.contains(word)) {
        // A comma parts a list of artists, or a surname from a first name, which is too common to link by.
        let listed: Vec<&[&str]> = part.split(|word| *word == ",").collect();
        let is_first_name = |index: usize| listed.len() == 2 && index == 1 && listed[1].len() == 1;
        names.push(part);
        names.extend(
            (0..listed.len()).filter(|&index| !is_first_name(index)).map(|index| listed[index]),
        );
    }
    let key = |words: &[&str]| {
        let mut words: Vec<&str> = words
            .iter()
            .copied()
            .filter(|word| *word != "," && !JOINING_WORDS.contains(word))
            .collect();
        words.sort_unstable();
        words.join(" ")
    };
    names.into_iter().map(key).filter(|key| !NOBODY.contains(&key.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same_group(a: &str, b: &str) -> bool {
        let mut songs =
            [a, b].map(|name| Example { artist: Some(name.into()), ..Example::default() });
        assign(&mut songs);
        songs[0].group == songs[1].group
    }

    #[test]
    fn spellings_of_one_artist_share_a_group() {
        for (a, b) in [
            ("Brown, Ruth", "Ruth Brown"),
            ("Beatles, The", "the beatles"),
            ("Blakey, Art & the Jazz Messengers", "Art Blakey"),
            ("Björk", "BJORK feat. Someone"),
            ("X [1]", "X"),
            ("Drake, Future", "Drake x Someone"),
            ("Someone (feat. Drake)", "Drake"),
            ("Ann Other, Jo Doe", "Doe, Jo"),
            ("AC/DC", "AC-DC"),
            ("R.E.M.", "REM"),
            ("Simon & Garfunkel", "Simon and Garfunkel"),
        ] {
            assert!(same_group(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn other_artists_and_unknown_ones_do_not() {
        assert!(!same_group("Ruth Brown", "James Brown"));
        assert!(!same_group("Brown, Ruth", "Etting, Ruth"));
        assert!(!same_group("Unknown Artist", "Unknown Artist"));
    }

    #[test]
    fn shared_content_chains_artists_together() {
        let song = |artist: &str, print| Example {
            artist: Some(artist.into()),
            fingerprints: vec![print],
            ..Example::default()
        };
        let mut songs = [song("A", 1), song("B", 2), song("C", 3), song("B", 1)];
        assign(&mut songs);
        assert_eq!(songs.map(|song| song.group), [0, 0, 2, 0]);
    }
}
