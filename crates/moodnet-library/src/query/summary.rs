//! A library in a few numbers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::paths::path_of;
use crate::scores::Packed;
use crate::{Filter, Index, Result, TrackStatus};

/// What the matching tracks add up to, whatever their status.
#[derive(Debug, Default)]
pub struct Summary {
    /// How many have each of [`TrackStatus::ALL`].
    pub statuses: [usize; 6],
    /// The length of those that are there, in seconds.
    pub duration: f64,
    /// How many of them have lyrics.
    pub with_lyrics: usize,
    /// And a correction.
    pub corrected: usize,
    /// For each set of one label a track, its name and how many have each label as their best.
    pub labels: Vec<(String, Vec<(String, usize)>)>,
    /// For each cause of failure, how many files have it, and the first.
    pub failures: BTreeMap<String, (usize, PathBuf)>,
}

impl Index {
    /// Counts the matching tracks.
    pub fn summary(&self, filter: &Filter) -> Result<Summary> {
        let (mut summary, filter) = (Summary::default(), filter.with_any_status());
        let sets: Vec<_> = self.labels.shown_spans(false).collect();
        let mut counts = vec![0; sets.last().map_or(0, |(_, span)| span.end)];
        let columns = "iif(is_present, status, 5), duration, scores, opinion IS NOT NULL, has_lyrics, error, iif(error IS NULL, NULL, CAST(folder || name AS BLOB))";
        let mut query = self.database.prepare(&format!(
            "SELECT {columns} FROM tracks WHERE {}",
            filter.sql(&self.database, "")?
        ))?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let status: TrackStatus = row.get(0)?;
            summary.statuses[status as usize] += 1;
            if status == TrackStatus::Missing {
                continue;
            }
            summary.duration += row.get::<_, Option<f64>>(1)?.unwrap_or(0.0);
            summary.corrected += usize::from(row.get::<_, bool>(3)?);
            summary.with_lyrics += usize::from(row.get::<_, bool>(4)?);
            let scores = Packed::new(row.get_ref(2)?.as_blob().unwrap_or_default());
            for (_, span) in sets.iter().filter(|(_, span)| !scores.at(span.start).is_nan()) {
                let best =
                    span.clone().rev().max_by(|a, b| scores.at(*a).total_cmp(&scores.at(*b)));
                counts[best.unwrap_or(0)] += 1;
            }
            if let Some(cause) = row.get::<_, Option<String>>(5)? {
                summary.failures.entry(cause).or_insert((0, path_of(row.get(6)?))).0 += 1;
            }
        }
        for (set, span) in sets {
            summary.labels.push((
                set.name.clone(),
                set.classes.iter().cloned().zip(counts[span].iter().copied()).collect(),
            ));
        }
        Ok(summary)
    }
}
