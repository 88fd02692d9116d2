//! Files' hashes, computed again only when a file has changed: a gigabyte takes a second or more.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::catalog::is_hex;

/// Smaller files are hashed each time.
const MIN_NOTED_BYTES: u64 = 16 << 20;

pub(super) struct Checksums<'a> {
    pub notes: &'a Path,
}

impl Checksums<'_> {
    /// The file's SHA-256, in hexadecimal.
    pub fn of(&self, path: &Path) -> io::Result<String> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        if metadata.len() < MIN_NOTED_BYTES {
            return sha256(path);
        }
        let state = format!(
            "{} {} {:?}",
            path.canonicalize()?.display(),
            metadata.len(),
            last_change(&metadata)
        );
        let note = self.notes.join(hex::encode(Sha256::digest(state)));
        // A note holds the hash twice, so that damage to the note is not taken for damage to the file.
        let noted = fs::read_to_string(&note).unwrap_or_default();
        if let Some((hash, _)) =
            noted.split_once(' ').filter(|(hash, copy)| hash == copy && is_hex(hash, 64))
        {
            return Ok(hash.to_owned());
        }
        let hash = sha256(path)?;
        fs::create_dir_all(self.notes)
            .and_then(|()| fs::write(note, format!("{hash} {hash}")))
            .ok();
        Ok(hash)
    }
}

pub(super) fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher) =
        (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// Unlike the time of modification, no program can set this back.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<std::time::SystemTime> {
    metadata.modified().ok()
}
