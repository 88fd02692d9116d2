//! What a label column of the user's holds: one label a song, several, or a number.

use std::collections::{BTreeSet, HashMap};

use moodnet::LabelKind;

use super::numbers::{decimal_mark, number};
use super::{Entry, label_name};
use crate::Grade;

const SEPARATORS: [char; 6] = [';', '|', ',', '；', '，', '、'];
/// A column of whole numbers with more different values than this holds a quantity.
const MAX_NUMBERED_LABELS: usize = 10;
/// A model's weights must stay under ten times this.
const MAX_NUMBER: f64 = 1e6;
/// The name of a number column's one label.
const QUANTITY: &str = "value";

/// How one column's cells are read.
pub(super) struct LabelColumn {
    pub name: String,
    pub kind: LabelKind,
    decimal_mark: char,
}

impl LabelColumn {
    /// Without a `kind`, the cells decide it. The error says why they cannot be learned.
    pub fn new(name: String, kind: Option<LabelKind>, cells: &[&str]) -> Result<Self, String> {
        let mark = decimal_mark(cells);
        let decimal_mark = mark.unwrap_or(',');
        let kind = kind.unwrap_or_else(|| kind_of(cells, decimal_mark));
        let is_large =
            |cell: &&&str| number(cell, decimal_mark).is_some_and(|value| value.abs() > MAX_NUMBER);
        match (kind, mark, cells.iter().find(is_large)) {
            (LabelKind::Number, Err(cell), _) => Err(format!(
                "`{name}` is left out: `{cell}` may have a fraction or thousands; write the numbers without thousands separators, and fractions as in 1.5"
            )),
            (LabelKind::Number, _, Some(cell)) => Err(format!(
                "`{name}` is left out: numbers must be from -1,000,000 to 1,000,000, and it has `{cell}`"
            )),
            _ => Ok(Self { name, kind, decimal_mark }),
        }
    }

    /// Gives the song what its cell says.
    pub fn add(&self, entry: &mut Entry, cell: &str) -> Result<(), String> {
        let (set, value) = (&self.name, number(cell, self.decimal_mark));
        match self.kind {
            LabelKind::One => {
                // Data frames write 3 as 3.0 in a column that has gaps.
                let whole =
                    value.filter(|value| value.fract() == 0.0 && cell.contains(self.decimal_mark));
                entry.labels.push((
                    set.clone(),
                    whole.map_or_else(|| label_name(cell), |value| value.to_string()),
                ));
            }
            LabelKind::Many => match Grade::listed(set, parts(cell)) {
                none if none.is_empty() => {
                    entry.grades.push(Grade::share(set, "", 0.0));
                }
                listed => entry.grades.extend(listed),
            },
            LabelKind::Number => {
                let value = value.ok_or_else(|| format!("`{cell}` in `{set}` is not a number"))?;
                entry.grades.push(Grade::number(set, QUANTITY, value));
            }
        }
        Ok(())
    }
}

/// The kind that fits the column's cells. A few odd cells do not decide it.
fn kind_of(cells: &[&str], decimal_mark: char) -> LabelKind {
    let numbers: Vec<f64> = cells.iter().filter_map(|cell| number(cell, decimal_mark)).collect();
    if numbers.len() * 10 > cells.len() * 9 {
        let distinct: BTreeSet<u64> = numbers.iter().map(|number| number.to_bits()).collect();
        let is_quantity = distinct.len() > MAX_NUMBERED_LABELS
            || numbers.iter().any(|number| number.fract() != 0.0);
        return if is_quantity { LabelKind::Number } else { LabelKind::One };
    }
    if cells.iter().filter_map(|cell| inside_brackets(cell)).count() * 2 > cells.len() {
        return LabelKind::Many;
    }
    // "Folk, World" is one label, unless a part of it comes in other company too.
    let lists: Vec<BTreeSet<String>> = cells.iter().map(|cell| parts(cell)).collect();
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

/// A list's labels. It may be written as Python writes one: `['calm', 'dark']` or `['calm' 'dark']`.
fn parts(cell: &str) -> BTreeSet<String> {
    let list = inside_brackets(cell).unwrap_or(cell).replace("' '", ",");
    let bare = |part: &str| label_name(part.trim_matches(['\'', '"', ' ']));
    list.split(SEPARATORS).map(bare).filter(|part| !part.is_empty()).collect()
}

fn inside_brackets(cell: &str) -> Option<&str> {
    cell.strip_prefix(['[', '{', '('])?.strip_suffix([']', '}', ')'])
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
            ("['calm']/[]/{'wild'}", LabelKind::Many),
            ("静か、暗い/静か", LabelKind::Many),
            ("0,5/1/−2,25", LabelKind::Number),
            ("60/70/80/90/100/110/120/130/140/150/160/fast", LabelKind::Number),
        ] {
            assert_eq!(
                LabelColumn::new(String::new(), None, &cells.split('/').collect::<Vec<_>>())
                    .unwrap()
                    .kind,
                kind,
                "{cells}"
            );
        }
    }
}
