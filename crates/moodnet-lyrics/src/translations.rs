//! Takes the translation out of bilingual lyrics.

use crate::{Language, Line};

/// `lines` are in time order, and lines with the same stamp in file order.
pub(crate) fn without(mut lines: Vec<Line>) -> Vec<Line> {
    remove_paired(&mut lines);
    remove_alternating(&mut lines);
    remove_inline(&mut lines);
    lines
}

/// Whether the second set of lines cannot be a translation of the first.
pub(crate) fn share_a_language(first: &[Line], second: &[Line]) -> bool {
    Language::of(first)
        .zip(Language::of(second))
        .is_some_and(|(first, second)| first.code == second.code)
}

/// Nearly every line is in another script than the one before.
fn remove_alternating(lines: &mut Vec<Line>) {
    let changes = lines.windows(2).filter(|pair| script(&pair[0]) != script(&pair[1])).count();
    if lines.len() >= 4 && changes * 4 >= lines.len() * 3 {
        let translated = script(&lines[1]);
        if translated != script(&lines[0]) {
            lines.retain(|line| script(line) != translated);
        }
    }
}

/// Most stamps have two lines, one of them a translation. A duet shares only a few stamps.
fn remove_paired(lines: &mut Vec<Line>) {
    let groups: Vec<&[Line]> = lines.chunk_by(|a, b| a.start == b.start).collect();
    let pairs = groups.iter().filter(|group| group.len() > 1).count();
    if groups.len() < 3 || pairs * 2 < groups.len() {
        return;
    }
    let (firsts, others): (Vec<Line>, Vec<&[Line]>) =
        groups.iter().map(|group| (group[0].clone(), &group[1..])).unzip();
    if share_a_language(&firsts, &others.concat()) {
        return;
    }
    *lines = match shifted_translation_script(&groups) {
        Some(translated) => {
            let sung =
                groups.iter().filter(|group| group.len() > 1 || script(&group[0]) != translated);
            sung.map(|group| group[group.len() - 1].clone()).collect()
        }
        None => firsts,
    };
}

/// Some editors stamp each translation with the next line's time. Then the pairs start with the
/// translation, an original stands alone before them, and a translation alone after them.
fn shifted_translation_script(groups: &[&[Line]]) -> Option<Script> {
    let is_pair = |group: &&[Line]| group.len() > 1 && script(&group[0]) != script(&group[1]);
    let (first, last) = (groups.iter().position(is_pair)?, groups.iter().rposition(is_pair)?);
    let (before, after) = (groups.get(first.checked_sub(1)?)?, groups.get(last + 1)?);
    let translated = script(&groups[last][0]);
    (script(&before[0]) == script(&groups[first][1]) && script(&after[0]) == translated)
        .then_some(translated)
}

/// Most lines are in Latin letters, followed by their translation in another script.
fn remove_inline(lines: &mut [Line]) {
    let original_length = |line: &Line| {
        let (original, _) = line.text.split_once(is_other_script)?;
        (original.split_whitespace().count() >= 2).then_some(original.len())
    };
    if lines.iter().filter_map(original_length).count() * 2 > lines.len() {
        for line in lines {
            if let Some(length) = original_length(line) {
                line.text = line.text[..length].trim_end_matches([' ', '/', '(', '（']).to_owned();
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Latin,
    Chinese,
    Other,
}

/// Japanese has Chinese characters too, but hardly a line without kana.
fn script(line: &Line) -> Script {
    let mut letters = line.text.chars().filter(|letter| is_other_script(*letter)).peekable();
    if letters.peek().is_none() {
        Script::Latin
    } else if letters.all(|letter| ('\u{3400}'..='\u{9fff}').contains(&letter)) {
        Script::Chinese
    } else {
        Script::Other
    }
}

fn is_other_script(letter: char) -> bool {
    letter.is_alphabetic() && letter >= '\u{370}' && !('\u{1e00}'..='\u{1eff}').contains(&letter)
}
