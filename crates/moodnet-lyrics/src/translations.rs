//! Takes the translation out of bilingual timed lyrics.

use crate::Line;

/// `lines` are in time order, and lines with the same stamp in file order.
pub(crate) fn remove(lines: &mut Vec<Line>) {
    remove_paired(lines);
    remove_inline(lines);
}

/// Most stamps have two lines, one of them a translation. A duet shares only a few stamps.
fn remove_paired(lines: &mut Vec<Line>) {
    let groups: Vec<&[Line]> = lines.chunk_by(|a, b| a.start == b.start).collect();
    let pairs = groups.iter().filter(|group| group.len() > 1).count();
    if groups.len() < 3 || pairs * 2 < groups.len() {
        return;
    }
    // Some editors stamp each translation with the next line's time, so that it comes first.
    let is_shifted = match groups[..] {
        [[first], [translation, original], .., [last]] => {
            is_latin(first) == is_latin(original)
                && is_latin(last) == is_latin(translation)
                && is_latin(first) != is_latin(last)
        }
        _ => false,
    };
    *lines = if is_shifted {
        groups[..groups.len() - 1].iter().map(|group| group[group.len() - 1].clone()).collect()
    } else {
        groups.iter().map(|group| group[0].clone()).collect()
    };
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

fn is_latin(line: &Line) -> bool {
    !line.text.contains(is_other_script)
}

fn is_other_script(letter: char) -> bool {
    letter.is_alphabetic() && letter >= '\u{370}' && !('\u{1e00}'..='\u{1eff}').contains(&letter)
}
