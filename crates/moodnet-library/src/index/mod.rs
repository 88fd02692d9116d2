//! The `SQLite` file: opening it, its versions and its settings.

mod features;
mod roots;
mod rows;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use moodnet::{Error, Model};
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior,
};

use crate::catalog::Catalog;
use crate::paths::bytes_of;
use crate::{Labels, Result};
pub(crate) use features::{Feature, copy_sound, load_feature, store_feature};
pub(crate) use rows::{FileState, Finding, settle_sound};

/// "mood" in ASCII.
const APPLICATION_ID: i32 = 0x6d6f_6f64;
/// Each brings an index from the version of its place here to the next. They never change.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];
const PATIENCE: Duration = Duration::from_mins(1);
/// For readers of the log, which loses nothing by staying.
const LOG_PATIENCE: Duration = Duration::from_secs(2);

/// The moods of a library's tracks. Any number of programs may read it while one changes it.
pub struct Index {
    pub(crate) database: Connection,
    pub(crate) path: PathBuf,
    pub(crate) labels: Labels,
    pub(crate) catalog: Option<Arc<Catalog>>,
    _lock: Option<File>,
}

impl Index {
    /// `moodnet/library.db` in the platform's data folder.
    pub fn default_path() -> Option<PathBuf> {
        Some(
            etcetera::base_strategy::choose_native_strategy()
                .ok()?
                .data_dir()
                .join("moodnet/library.db"),
        )
    }

    /// For queries and corrections.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_if_made(path)?.ok_or_else(|| no_index(path))
    }

    pub(crate) fn open_if_made(path: &Path) -> Result<Option<Self>> {
        match path.exists().then(|| connect(path, false)).transpose()? {
            Some(database) if version(&database)? > 0 => {
                Self::prepare(database, path, None).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// One without tracks or a file.
    pub(crate) fn empty() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?, Path::new(""), None)
    }

    /// For scanning and tagging, which one program does at a time. It calls `on_wait` before it waits for another.
    pub fn open_to_change(path: &Path, creates: bool, on_wait: &dyn Fn()) -> Result<Self> {
        let database = connect(path, creates)?;
        let lock = || {
            let name = path.canonicalize()?.with_added_extension("lock");
            let file = File::options().create(true).append(true).open(name)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                on_wait();
                file.lock()?;
            }
            Ok(file)
        };
        let lock = lock().map_err(|error: std::io::Error| {
            Error::file(path, format!("cannot be locked: {error}"))
        })?;
        Self::prepare(database, path, Some(lock))
    }

    fn prepare(database: Connection, path: &Path, lock: Option<File>) -> Result<Self> {
        if version(&database)? == 0 {
            // Large pages hold a track's descriptors with little waste.
            database.execute_batch("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")?;
        }
        database
            .execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16000000")?;
        let mut index = Self {
            database,
            path: path.to_owned(),
            labels: Labels::default(),
            catalog: None,
            _lock: lock,
        };
        if version(&index.database)? < MIGRATIONS.len() {
            let change = index.begin()?;
            for migration in MIGRATIONS.iter().skip(version(&change)?) {
                change.execute_batch(migration)?;
            }
            change.pragma_update(None, "application_id", APPLICATION_ID)?;
            change.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
            change.commit()?;
        }
        index.labels = index.stored_labels()?;
        Ok(index)
    }

    /// The label sets of the model that scored it.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// That model's name or file, once there has been a scan.
    pub fn model_name(&self) -> Result<Option<String>> {
        self.setting("model")
    }

    /// Fails unless this model gave the index its scores.
    pub fn check_model(&self, model: &Model) -> Result<()> {
        if self.model_checksum()? == Some(checksum_text(model)?) {
            return Ok(());
        }
        Err(Error::file(&self.path, "its model has changed; run `moodnet scan` first").into())
    }

    pub(crate) fn model_checksum(&self) -> Result<Option<String>> {
        self.setting("model checksum")
    }

    pub(crate) fn stored_labels(&self) -> Result<Labels> {
        let labels = serde_json::from_str(&self.setting("labels")?.unwrap_or("[]".into()));
        Ok(labels
            .map_err(|error| Error::file(&self.path, format!("the index is damaged: {error}")))?)
    }

    pub(crate) fn begin(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?)
    }

    pub(crate) fn setting(&self, name: &str) -> Result<Option<String>> {
        let found =
            self.database
                .query_row("SELECT value FROM settings WHERE name = ?", [name], |row| row.get(0));
        Ok(found.optional()?)
    }

    /// Whether that changed it.
    pub(crate) fn set(&self, name: &str, value: &str) -> Result<bool> {
        let sql = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2";
        Ok(self.database.execute(sql, [name, value])? > 0)
    }
}

/// `SQLite` empties its log only when the last connection closes. While a busy server has one, a copy of the
/// file alone would lack the latest changes.
impl Drop for Index {
    fn drop(&mut self) {
        if self.database.total_changes() > 0 && self.database.busy_timeout(LOG_PATIENCE).is_ok() {
            self.database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").ok();
        }
    }
}

/// It lies beside the file that a link leads to.
pub(crate) fn log_of(index: &Path) -> Option<PathBuf> {
    let mut log = index.canonicalize().ok()?;
    log.as_mut_os_string().push("-wal");
    Some(log)
}

pub(crate) fn checksum_text(model: &Model) -> Result<String> {
    Ok(format!("{:016x}", model.checksum()?))
}

fn no_index(path: &Path) -> crate::LibraryError {
    Error::file(path, "there is no index yet; make one with `moodnet scan FOLDER`").into()
}

fn version(database: &Connection) -> Result<usize> {
    Ok(database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

/// Changes nothing in a file that is not an index of a version that this one reads.
fn connect(path: &Path, creates: bool) -> Result<Connection> {
    let path = &std::path::absolute(path).map_err(|error| Error::file(path, error))?;
    if !path.exists() && !creates {
        return Err(no_index(path));
    } else if let Some(folder) = path.parent().filter(|_| creates) {
        fs::create_dir_all(folder)
            .map_err(|error| Error::file(folder, format!("cannot be made: {error}")))?;
    }
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, creates);
    let check = |database: Connection| {
        database.busy_timeout(PATIENCE)?;
        let sql = "SELECT application_id = ? OR NOT EXISTS (SELECT * FROM sqlite_schema) FROM pragma_application_id";
        match database.query_row(sql, [APPLICATION_ID], |row| row.get(0)) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                Ok((database, false))
            }
            is_index => is_index.map(|is_index| (database, is_index)),
        }
    };
    let has_no_log = || log_of(path).is_some_and(|log| !log.exists());
    let (database, is_index) = match check(Connection::open_with_flags(path, flags)?) {
        // Even a reader makes files beside it. In a folder that takes none, it is read as it stands.
        Err(error)
            if matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)
            ) && has_no_log() =>
        {
            let name: Vec<String> =
                bytes_of(path).iter().map(|byte| format!("%{byte:02x}")).collect();
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            check(Connection::open_with_flags(
                format!("file:{}?immutable=1", name.concat()),
                flags,
            )?)?
        }
        checked => checked?,
    };
    if !is_index {
        Err(Error::file(path, "this is not a moodnet index, and is left as it is").into())
    } else if version(&database)? > MIGRATIONS.len() {
        Err(Error::file(path, "a later moodnet wrote this index; upgrade moodnet").into())
    } else {
        Ok(database)
    }
}
