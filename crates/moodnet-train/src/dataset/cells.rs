//! What a label column of the user's holds: one label a song, several, or a number.

use std::collections::{BTreeSet, HashMap};

use moodnet::LabelKind;

use super::{Entry, label_name};
use crate::Grade;

const SEPARATORS: [char; 3] = [';', '|', ','];
/// A column of whole numbers with more different values than this holds a quantity.
const MAX_NUMBERED_LABELS: usize = 10;
/// A model's weights must stay under ten times this.
const MAX_NUMBER: f64 = 1e6;
/// The name of a number column's one label.
const QUANTITY: &str = "value";

/// The kind that fits the column's cells. A few odd cells do not decide it.
pub(super) fn kind_of(cells: &[&str]) -> LabelKind {
    let numbers: Vec<f64> = cells.iter().filter_map(|cell| number(cell)).collect();
    if numbers.len() * 10 > cells.len() * 9 {
        let distinct: BTreeSet<u64> = numbers.iter().map(|number| number.to_bits()).collect();
        let is_quantity = distinct.len() > MAX_NUMBERED_LABELS
            || numbers.iter().any(|number| number.fract() != 0.0);
        return if is_quantity { LabelKind::Number } else { LabelKind::One };
    }
    // "Folk, World" is one label, unless a part of it comes in other company too.
    let lists: Vec<BTreeSet<String>> = cells.iter().map(|cell| parts(cell).collect()).collect();
    let mut company: HashMap<&String, usize> = HashMap::new();
    for part in lists.iter().collect::<BTreeSet<_>>().into_iter().flatten() {
        *company.entry(part).or_default() += 1;
    }
    let is_list =
        |list: &&BTreeSet<String>| list.len() > 1 && list.iter().any(|part| company[part] > 1);
    if lists.iter().filter(is_list).count() * 10 > cells.len() {
        LabelKind::Many
    } else {
        LabelKind::One
    }
}

/// Gives the song what its cell says.
pub(super) fn add(entry: &mut Entry, set: &str, kind: LabelKind, cell: &str) -> Result<(), String> {
    match kind {
        LabelKind::One => entry.labels.push((set.into(), label_name(cell))),
        LabelKind::Many => {
            entry.grades.extend(Grade::listed(set, parts(cell).collect::<BTreeSet<_>>()));
        }
        LabelKind::Number => {
            let value = number(cell).filter(|value| value.abs() <= MAX_NUMBER);
            let wrong =
                || format!("`{cell}` in `{set}` is not a number from -1,000,000 to 1,000,000");
            entry.grades.push(Grade::number(set, QUANTITY, value.ok_or_else(wrong)?));
        }
    }
    Ok(())
}

/// A list's labels. It may be written as a data frame writes one: `['calm', 'dark']`.
fn parts(cell: &str) -> impl Iterator<Item = String> {
    let bare = |part: &str| label_name(part.trim_matches(['[', ']', '\'', '"', ' ']));
    cell.split(SEPARATORS).map(bare).filter(|part| !part.is_empty())
}

/// With a decimal point or comma. A percentage counts as it is written.
fn number(cell: &str) -> Option<f64> {
    super::table::number(cell.trim_end_matches(['%', ' ']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_columns_cells_decide_its_kind() {
        let strays = "happy/sad/".repeat(10) + "happy, sad";
        for (cells, kind) in [
            ("happy/sad/Happy", LabelKind::One),
            (&strays, LabelKind::One),
            ("Folk, World/Rock/Folk, World", LabelKind::One),
            ("1/2/3/4/5/3.0", LabelKind::One),
            ("calm; dark/calm/wild|dark", LabelKind::Many),
            ("['calm', 'dark']/['calm']", LabelKind::Many),
            ("0,5/1/−2.25", LabelKind::Number),
            ("60/70/80/90/100/110/120/130/140/150/160/fast", LabelKind::Number),
        ] {
            assert_eq!(kind_of(&cells.split('/').collect::<Vec<_>>()), kind, "{cells}");
        }
    }
}
