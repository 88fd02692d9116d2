//! Lists tracks.

mod condition;
mod filter;
mod matches;
mod page;
mod summary;
mod text;

use crate::column::{Column, StoredCells};
use crate::{Index, LibraryError, Result, Track};
pub(crate) use condition::{Condition, Test, wanted_score};
pub(crate) use filter::range;
pub use filter::{Criterion, Filter};
pub use matches::{Candidate, Matches};
pub(crate) use page::Order;
pub use page::{Page, Sort};
pub use summary::Summary;
pub(crate) use text::{folded, wheel_place};

impl Index {
    /// The matching tracks.
    pub fn tracks(&self, filter: &Filter, page: &Page) -> Result<Vec<Track>> {
        self.matches(filter).tracks(page)
    }

    /// The same from the index's file, without holding them all. It stops at the first error.
    pub fn for_each_track<E: From<LibraryError>>(
        &self,
        filter: &Filter,
        page: &Page,
        take: impl FnMut(Track) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.select(filter, &page.sql(), [], page.is_brief, take)
    }

    /// How many files that are there have a matching track, whatever its status.
    pub fn file_count(&self, filter: &Filter) -> Result<usize> {
        self.count(&filter.with_any_status(), "AND is_present AND part < 2")
    }

    pub(crate) fn count(&self, filter: &Filter, after: &str) -> Result<usize> {
        let sql =
            format!("SELECT count(*) FROM tracks WHERE {}", filter.sql(&self.database, after)?);
        Ok(self.database.query_row(&sql, [], |row| row.get::<_, u32>(0))? as usize)
    }

    /// `after` follows the filter's conditions.
    pub(crate) fn select<E: From<LibraryError>>(
        &self,
        filter: &Filter,
        after: &str,
        values: impl rusqlite::Params,
        is_brief: bool,
        mut take: impl FnMut(Track) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let last = if is_brief { Column::Error } else { Column::Scores };
        let conditions = filter.sql(&self.database, after)?;
        let sql = format!("SELECT {} FROM tracks WHERE {conditions}", last.sql_up_to());
        let mut query = self.database.prepare(&sql).map_err(LibraryError::from)?;
        let mut tracks = query
            .query_map(values, |row| Ok(Track::from_cells(&StoredCells { row, last })))
            .map_err(LibraryError::from)?;
        tracks.try_for_each(|track| take(track.map_err(LibraryError::from)?))
    }
}
