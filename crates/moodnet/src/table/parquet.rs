//! A [`Table`] as a Parquet file. See `docs/analyze.md`.

use std::io::{self, Write};

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, FloatType};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::{Cell, ColumnKind, Table};
use crate::{Analysis, AnalyzeOptions, LyricsChoice, Model};

/// About 25 MB of memory, and over 5,000 rows of the built-in model.
const GROUP_CELLS: usize = 1 << 20;

/// Writes analyses as they come, in bounded memory.
pub struct ParquetWriter<'a, W: Write + Send> {
    table: Table<'a>,
    file: SerializedFileWriter<W>,
    /// The cells that are not written yet, by column.
    pending: Vec<Vec<Cell>>,
}

impl<'a, W: Write + Send> ParquetWriter<'a, W> {
    /// Starts a file. Its metadata says, under `moodnet`, which model and options made it.
    pub fn new(model: &'a Model, options: &AnalyzeOptions, output: W) -> io::Result<Self> {
        let table = Table::new(model, options.timeline);
        let field = |(name, kind): &(String, ColumnKind)| {
            let (physical, logical) = match kind {
                ColumnKind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
                ColumnKind::Seconds => (Physical::DOUBLE, None),
                ColumnKind::Score | ColumnKind::Quantity => (Physical::FLOAT, None),
            };
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            field.with_repetition(Repetition::OPTIONAL).build().map(Into::into)
        };
        let fields = table.columns().iter().map(field).collect::<Result<_, _>>()?;
        let schema = Type::group_type_builder("moodnet").with_fields(fields).build()?;
        let origin = serde_json::json!({
            "model": format!("{:016x}", model.checksum().map_err(io::Error::other)?),
            "lyrics": !matches!(options.lyrics, LyricsChoice::None),
            "timeline": options.timeline,
        });
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_key_value_metadata(Some(vec![KeyValue::new(
                "moodnet".into(),
                origin.to_string(),
            )]));
        let file = SerializedFileWriter::new(output, schema.into(), properties.build().into())?;
        Ok(Self { pending: vec![Vec::new(); table.columns().len()], table, file })
    }

    /// Adds a song's rows.
    pub fn write(&mut self, analysis: &Analysis) -> io::Result<()> {
        for row in self.table.rows(analysis) {
            self.pending.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
        }
        if self.pending[0].len() * self.pending.len() >= GROUP_CELLS {
            self.write_group().map_err(io_error)?;
        }
        Ok(())
    }

    /// Ends the file, which cannot be read without this.
    pub fn finish(mut self) -> io::Result<()> {
        if !self.pending[0].is_empty() {
            self.write_group().map_err(io_error)?;
        }
        self.file.close().map(drop).map_err(io_error)
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.file.next_row_group()?;
        let text = |cell: Cell| Some(ByteArray::from(cell.into_text()?.into_bytes()));
        for (cells, (_, kind)) in self.pending.iter_mut().zip(self.table.columns()) {
            let Some(column) = group.next_column()? else { break };
            let cells = cells.drain(..);
            match kind {
                ColumnKind::Text => fill::<ByteArrayType>(column, cells.map(text)),
                ColumnKind::Seconds => fill::<DoubleType>(column, cells.map(Cell::into_number)),
                ColumnKind::Score | ColumnKind::Quantity => {
                    fill::<FloatType>(column, cells.map(|cell| Some(cell.into_number()? as f32)))
                }
            }?;
        }
        group.close().map(drop)
    }
}

fn fill<T: DataType>(
    mut column: SerializedColumnWriter<'_>,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<(), ParquetError> {
    let mut is_present = Vec::new();
    let values: Vec<T::T> =
        cells.inspect(|cell| is_present.push(i16::from(cell.is_some()))).flatten().collect();
    column.typed::<T>().write_batch(&values, Some(&is_present), None)?;
    column.close()
}

/// Keeps the kind of a failed write, such as a closed pipe.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |io| *io),
        other => other.into(),
    }
}
