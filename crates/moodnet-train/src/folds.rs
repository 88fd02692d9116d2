//! Seeded folds that keep groups whole and labels evenly spread.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Example;

/// A data set, a label set and a class.
type Stratum = (usize, usize, usize);

/// Folds inside the training songs. They keep artists whole, unless a label or a fold would then be missing.
pub(crate) fn assign_inner(examples: &[&Example], parts: usize, seed: u64) -> Vec<usize> {
    let split: BTreeSet<usize> = if group_count(examples) < parts {
        examples.iter().map(|example| example.group).collect()
    } else {
        let labels: Vec<_> = examples.iter().map(|example| example.classes().next()).collect();
        dominant_groups(examples, &labels)
    };
    assign_splitting(examples, &split, parts, seed)
}

/// The items outside one fold, and those inside it.
pub(crate) fn without_part<T: Copy>(items: &[T], folds: &[usize], part: usize) -> (Vec<T>, Vec<T>) {
    let having = |is_inside: bool| {
        items
            .iter()
            .zip(folds)
            .filter(|(_, fold)| (**fold == part) == is_inside)
            .map(|(item, _)| *item)
            .collect()
    };
    (having(false), having(true))
}

/// The groups that have over half of a class's songs. Without such a group the class cannot be learned.
pub(crate) fn dominant_groups(examples: &[&Example], classes: &[impl Ord]) -> BTreeSet<usize> {
    let (mut totals, mut shares) = (BTreeMap::new(), BTreeMap::new());
    for (example, class) in examples.iter().zip(classes) {
        *totals.entry(class).or_insert(0) += 1;
        *shares.entry((class, example.group)).or_insert(0) += 1;
    }
    shares
        .iter()
        .filter(|((class, _), share)| **share * 2 > totals[class])
        .map(|((_, group), _)| *group)
        .collect()
}

/// Groups go to the fold that most lacks their labels, and those in `split` go song by song.
pub(crate) fn assign_splitting(
    examples: &[&Example],
    split: &BTreeSet<usize>,
    folds: usize,
    seed: u64,
) -> Vec<usize> {
    let mut members: BTreeMap<(usize, Option<usize>), Vec<usize>> = BTreeMap::new();
    let mut totals: BTreeMap<Stratum, f64> = BTreeMap::new();
    for (index, example) in examples.iter().enumerate() {
        members
            .entry((example.group, split.contains(&example.group).then_some(index)))
            .or_default()
            .push(index);
        strata(example).for_each(|stratum| *totals.entry(stratum).or_default() += 1.0);
    }
    let mut groups: Vec<Vec<usize>> = members.into_values().collect();
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    // Only groups that could upset the balance go first, so that seeds give really different folds.
    let is_large = |group: &Vec<usize>| group.len() * folds * 10 > examples.len();
    groups.sort_by_key(|group| std::cmp::Reverse(if is_large(group) { group.len() } else { 0 }));

    let mut counts: Vec<BTreeMap<Stratum, f64>> = vec![BTreeMap::new(); folds];
    let (mut sizes, mut assigned) = (vec![0; folds], vec![0; examples.len()]);
    for group in groups {
        let group_strata = || group.iter().flat_map(|&index| strata(examples[index]));
        let crowding = |fold: usize| -> f64 {
            group_strata()
                .map(|stratum| counts[fold].get(&stratum).unwrap_or(&0.0) / totals[&stratum])
                .sum()
        };
        let emptier = |a: &usize, b: &usize| {
            crowding(*a).total_cmp(&crowding(*b)).then(sizes[*a].cmp(&sizes[*b]))
        };
        let fold = (0..folds).min_by(emptier).unwrap_or(0);
        group_strata().for_each(|stratum| *counts[fold].entry(stratum).or_default() += 1.0);
        sizes[fold] += group.len();
        for &index in &group {
            assigned[index] = fold;
        }
    }
    assigned
}

/// How many groups the examples fall into.
pub(crate) fn group_count(examples: &[&Example]) -> usize {
    examples.iter().map(|example| example.group).collect::<BTreeSet<_>>().len()
}

fn strata(example: &Example) -> impl Iterator<Item = Stratum> {
    example.classes().map(|(set, class)| (example.dataset, set, class))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn assign(examples: &[&Example], folds: usize, seed: u64) -> Vec<usize> {
        assign_splitting(examples, &BTreeSet::new(), folds, seed)
    }

    fn example(group: usize, class: usize) -> Example {
        Example { group, labels: vec![Some(class)], ..Example::default() }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn groups_stay_whole_and_no_fold_is_empty(
            songs in prop::collection::vec((0..30_usize, 0..4_usize), 1..200), folds in 2..8_usize, seed: u64,
        ) {
            let examples: Vec<Example> = songs.iter().map(|&(group, class)| example(group, class)).collect();
            let examples: Vec<&Example> = examples.iter().collect();
            let assigned = assign(&examples, folds, seed);
            let mut fold_of_group = BTreeMap::new();
            for (example, fold) in examples.iter().zip(&assigned) {
                prop_assert_eq!(*fold_of_group.entry(example.group).or_insert(fold), fold);
            }
            let used = (0..folds).filter(|fold| assigned.contains(fold)).count();
            prop_assert_eq!(used, folds.min(group_count(&examples)));
            prop_assert_eq!(assign(&examples, folds, seed), assigned);
        }
    }

    #[test]
    fn each_fold_gets_its_share_of_each_class_and_seeds_differ() {
        let examples: Vec<Example> =
            (0..200).map(|index| example(index, usize::from(index < 50))).collect();
        let examples: Vec<&Example> = examples.iter().collect();
        let assigned = assign(&examples, 5, 3);
        for fold in 0..5 {
            assert_eq!(assigned[..50].iter().filter(|other| **other == fold).count(), 10);
            assert_eq!(assigned[50..].iter().filter(|other| **other == fold).count(), 30);
        }
        assert_ne!(assigned, assign(&examples, 5, 4));
    }
}
