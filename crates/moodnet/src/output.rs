//! What every writer of a file needs.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;

use crate::Error;

/// Writes a file, replacing any earlier one only once the new one is whole.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = BufWriter::new(temporary_beside(path)?);
    write(&mut file)?;
    let file = file.into_inner()?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// The same for writing that takes long. Until it ends, the file has no name, so Ctrl-C leaves nothing.
pub fn write_slowly(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = nameless_beside(path)?;
    write(&mut file)?;
    file.rewind()?;
    write_whole(path, |whole| io::copy(&mut file, whole).map(drop))
}

pub(crate) fn nameless_beside(path: &Path) -> io::Result<std::fs::File> {
    tempfile::tempfile_in(std::path::absolute(path)?.with_file_name(""))
}

/// Fails before the work is done, and never lets a slip of the hand replace a song or a data set.
/// A file of the kind `name` has the text `start` after `skipped` bytes.
pub fn check_destination(
    path: &Path,
    name: &str,
    (skipped, start): (usize, &str),
) -> Result<(), Error> {
    if !std::path::absolute(path).is_ok_and(|path| path.with_file_name("").is_dir()) {
        return Err(Error::file(
            path,
            format!("cannot write the {name}: its folder does not exist"),
        ));
    }
    let Ok(metadata) = path.metadata() else { return Ok(()) };
    let mut head = Vec::new();
    let read_head =
        |file: std::fs::File| file.take((skipped + start.len()) as u64).read_to_end(&mut head);
    let is_same_kind = metadata.is_file()
        && std::fs::File::open(path).and_then(read_head).is_ok()
        && (head.is_empty() || head.get(skipped..) == Some(start.as_bytes()));
    if is_same_kind {
        Ok(())
    } else {
        Err(Error::file(path, format!("this exists and is not a {name}, so it is not replaced")))
    }
}

/// A file in the same folder, which is deleted unless it is given its name.
pub(crate) fn temporary_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(std::path::absolute(path)?.with_file_name(""))
}

/// Text for a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula.
pub fn spreadsheet_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// One line of a CSV file.
#[expect(clippy::missing_panics_doc, reason = "writing to memory cannot fail")]
pub fn csv_record(cells: impl IntoIterator<Item = String>) -> Vec<u8> {
    let (mut bytes, mut builder) = (Vec::new(), csv::WriterBuilder::new());
    builder
        .buffer_capacity(512)
        .from_writer(&mut bytes)
        .write_record(cells)
        .expect("it is in memory");
    bytes
}
