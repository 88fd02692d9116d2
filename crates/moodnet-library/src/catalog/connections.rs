//! Connections to an index's file that other programs may delete or replace.
//!
//! None stays open while nothing is asked, or else a backup could not be copied over the file. And those of a
//! replaced file all close before its successor is opened: the two share `-shm`, and closing a file
//! drops every lock that the process has on it.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, RwLock};

use super::locked;
use crate::{Index, LibraryError};

/// Queries seldom read a page twice, and so few stay in the processor's cache.
const CACHED_PAGES: u32 = 12;

pub struct Connections {
    pub path: PathBuf,
    /// The file that they are to. Each loan holds it for reading.
    inode: RwLock<Option<u64>>,
    /// How many are on loan, and those that are not.
    pool: Mutex<(usize, Vec<Index>)>,
}

/// Gives its connection back, also after a panic.
struct Loan<'a> {
    pool: &'a Mutex<(usize, Vec<Index>)>,
    index: Option<Index>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        // One that has written must close, which empties the log.
        let index = self.index.take().filter(|index| index.database.total_changes() == 0);
        let (loans, idle) = &mut *locked(self.pool);
        idle.extend(index);
        *loans -= 1;
        if *loans == 0 {
            idle.clear();
        }
    }
}

impl Connections {
    pub fn new(path: PathBuf) -> Self {
        Self { path, inode: RwLock::default(), pool: Mutex::default() }
    }

    /// `job` gets nothing if there is no index. It must not borrow another.
    pub fn lend<T, E: From<LibraryError>>(
        &self,
        job: impl FnOnce(Option<&mut Index>) -> Result<T, E>,
    ) -> Result<T, E> {
        let _same_file = loop {
            let held = self.inode.read().unwrap_or_else(PoisonError::into_inner);
            if *held == self.current_inode() {
                break held;
            }
            drop(held);
            *self.inode.write().unwrap_or_else(PoisonError::into_inner) = self.current_inode();
        };
        let mut loan = {
            let (loans, idle) = &mut *locked(&self.pool);
            *loans += 1;
            Loan { pool: &self.pool, index: idle.pop() }
        };
        if loan.index.is_none() {
            loan.index = Index::open_if_made(&self.path)?;
            if let Some(index) = &loan.index {
                index
                    .database
                    .pragma_update(None, "cache_size", CACHED_PAGES)
                    .map_err(LibraryError::from)?;
            }
        }
        job(loan.index.as_mut())
    }

    /// Other systems let nobody replace a file that is open.
    fn current_inode(&self) -> Option<u64> {
        #[cfg(unix)]
        return self.path.metadata().ok().as_ref().map(std::os::unix::fs::MetadataExt::ino);
        #[cfg(not(unix))]
        None
    }
}
