//! A column's numbers, as people in any country write them.

/// Group thousands, as does whichever of point and comma is not the decimal mark.
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The decimal mark with which more of the cells are numbers. The error is a cell that could be read either way.
pub(super) fn decimal_mark<'a>(cells: &[&'a str]) -> Result<char, &'a str> {
    let count = |mark: char| cells.iter().filter_map(|cell| number(cell, mark)).count();
    let doubtful =
        |mark: char| cells.iter().find(|cell| cell.contains(mark) && number(cell, mark).is_some());
    // 1.250 is a fraction, unless it stands beside the likes of 980.
    let has_hundreds = || cells.iter().any(|cell| cell.len() == 3 && cell.parse::<u32>().is_ok());
    match count(',').cmp(&count('.')) {
        std::cmp::Ordering::Greater => Ok(','),
        std::cmp::Ordering::Less => Ok('.'),
        std::cmp::Ordering::Equal => doubtful(',')
            .or(doubtful('.').filter(|_| has_hundreds()))
            .map_or(Ok('.'), |cell| Err(cell)),
    }
}

/// A percentage counts as it is written.
pub(super) fn number(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.trim_end_matches(['%', ' ']);
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let is_gap = |letter: char| matches!(letter, '.' | ',') || SPACES.contains(&letter);
    let groups: Vec<&str> = whole.split(is_gap).collect();
    let first = groups[0].trim_start_matches(['+', '-', '−']);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let point = if fraction.is_empty() { "" } else { "." };
    super::table::number(&[&groups.concat(), point, fraction].concat())
        .filter(|_| groups.len() == 1 || is_grouped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_read_by_one_convention_or_not_at_all() {
        for (cells, first) in [
            ("1,540.25/687", Some(1540.25)),
            ("1.540,25/687", Some(1540.25)),
            ("1,540/2,000,000", Some(1540.0)),
            ("1,540/0,125", Some(1.54)),
            ("−1 540/12 %", Some(-1540.0)),
            ("1.540/2.125/3", Some(1.54)),
            ("1.5e-3/2e3", Some(0.0015)),
            ("1,540/687", None),
            ("1.540/687", None),
        ] {
            let cells: Vec<&str> = cells.split('/').collect();
            assert_eq!(
                decimal_mark(&cells).ok().map(|mark| number(cells[0], mark).unwrap()),
                first,
                "{cells:?}"
            );
        }
    }
}
