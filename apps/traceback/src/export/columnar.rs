//! Tables as Parquet, with each row's host, device, labels and UTC. The labels are a map, so that files
//! with different ones still make one table. The UTC is in microseconds, since Spark refuses nanoseconds.

use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::{Encoding, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::Type;
use traceback_read::{Run, Sample};

use super::destination::Destination;
use super::names::{self, Sameness};
use super::table::{Cell, Column, STAMP_COLUMNS, TableWriter};
use super::units;

/// A row group is held in memory until it has this many cells.
const GROUP_CELLS: usize = 2 << 20;
/// A text takes about as much memory as this many cells of numbers.
const CELLS_PER_TEXT: usize = 4;
/// The columns that follow the counters' and say where and when each row is from.
const PLACE_COLUMNS: [&str; 4] = ["host", "device", "labels", TIME_COLUMN];
const TIME_COLUMN: &str = "time";
const PLACE_SCHEMA: &str = "message place {
    required binary host (STRING);
    required binary device (STRING);
    required group labels (MAP) {
        repeated group key_value { required binary key (STRING); required binary value (STRING); }
    }
    optional int64 time (TIMESTAMP(MICROS, true));
}";

type RowGroup<'a> = SerializedRowGroupWriter<'a, Destination>;

/// Gathers rows into row groups, and writes each when it is full or its run changes.
pub struct Parquet {
    file: SerializedFileWriter<Destination>,
    /// The present row group's numbers, for each cell of a row.
    columns: Vec<Gathered>,
    /// Its rows' UTC.
    times: Gathered,
    /// Whether any row's UTC was unknown.
    lacks_a_time: bool,
    /// How many rows the present row group has.
    rows: usize,
    /// The runs of those rows. The last is that of the rows to come.
    stretches: Vec<Stretch>,
}

/// One column of numbers in a row group.
#[derive(Default)]
struct Gathered {
    /// Whether its numbers are in `rates`. Otherwise they are in `values`.
    is_rate: bool,
    /// The bits of the unsigned values, in the signed type that Parquet stores them in.
    values: Vec<i64>,
    rates: Vec<f64>,
    /// Parquet's definition level for each row: 1 if it has a number, and 0 if its cell is empty.
    definitions: Vec<i16>,
}

impl Parquet {
    pub fn new(out: Destination, counters: &[Column]) -> Result<Self> {
        let columns = number_columns(counters);
        Ok(Self {
            file: SerializedFileWriter::new(
                out,
                Arc::new(schema(&columns)?),
                Arc::new(properties(&columns)),
            )?,
            columns: columns.iter().map(|column| Gathered::empty(column.is_rate)).collect(),
            times: Gathered::default(),
            lacks_a_time: false,
            rows: 0,
            stretches: Vec::new(),
        })
    }

    fn write_group(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            column.write(&mut group)?;
            *column = Gathered::empty(column.is_rate);
        }
        write_place(&mut group, &self.stretches)?;
        self.stretches = Vec::from_iter(self.stretches.pop().map(|last| Stretch { rows: 0, ..last }));
        std::mem::take(&mut self.times).write(&mut group)?;
        group.close()?;
        self.rows = 0;
        Ok(())
    }

    fn is_group_full(&self) -> bool {
        let labels = self.stretches.last().map_or(0, |last| last.run.labels().len());
        let cells_per_row = self.columns.len() + CELLS_PER_TEXT * (1 + labels);
        self.rows * cells_per_row >= GROUP_CELLS
    }
}

impl TableWriter for Parquet {
    fn set_run(&mut self, run: &Run) -> Result<()> {
        // Tracks take turns row by row, and so share their groups.
        if run.track().is_none() {
            self.write_group()?;
        }
        self.stretches.pop_if(|last| last.rows == 0);
        self.stretches.push(Stretch { run: run.clone(), rows: 0 });
        Ok(())
    }

    fn write_row(&mut self, sample: Sample, cells: &[Cell]) -> Result<()> {
        for (column, &cell) in self.columns.iter_mut().zip(cells) {
            column.push(cell);
        }
        let utc_ns = sample.utc_ns();
        self.times.push(utc_ns.map_or(Cell::Empty, |ns| Cell::Value(ns / 1000)));
        self.lacks_a_time |= utc_ns.is_none();
        self.rows += 1;
        if let Some(last) = self.stretches.last_mut() {
            last.rows += 1;
        }
        if self.is_group_full() {
            self.write_group()?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.write_group()?;
        if self.lacks_a_time {
            tracing::warn!("`time` is null where the clock is unknown, as it is in a text log");
        }
        Ok(self.file.into_inner()?.finish()?)
    }
}

impl Gathered {
    fn empty(is_rate: bool) -> Self {
        Self { is_rate, ..Self::default() }
    }

    fn push(&mut self, cell: Cell) {
        self.definitions.push(i16::from(!matches!(cell, Cell::Empty)));
        match cell {
            Cell::Value(value) => self.values.push(value.cast_signed()),
            Cell::Rate(rate) => self.rates.push(rate),
            Cell::Empty => {}
        }
    }

    fn write(&self, group: &mut RowGroup) -> Result<()> {
        if self.is_rate {
            write_column::<DoubleType>(group, &self.rates, Some(&self.definitions), None)
        } else {
            write_column::<Int64Type>(group, &self.values, Some(&self.definitions), None)
        }
    }
}

/// The columns before [`PLACE_COLUMNS`]. Spark and DuckDB ignore case, so their names differ by more than that.
fn number_columns(counters: &[Column]) -> Vec<Column> {
    let mut columns = STAMP_COLUMNS.map(Column::of_numbers).to_vec();
    columns.extend_from_slice(counters);
    let apart = |column: &Column| names::apart_from(&column.name, &PLACE_COLUMNS, Sameness::IgnoringCase);
    let wanted: Vec<String> = columns.iter().map(apart).collect();
    for (column, name) in columns.iter_mut().zip(names::numbered(&wanted, &[], Sameness::IgnoringCase)) {
        column.name = name;
    }
    columns
}

fn schema(columns: &[Column]) -> Result<Type> {
    let mut fields = Vec::new();
    for column in columns {
        let name = &column.name;
        let field = if column.is_rate {
            Type::primitive_type_builder(name, Physical::DOUBLE)
        } else {
            let unsigned = LogicalType::integer(64, false);
            Type::primitive_type_builder(name, Physical::INT64).with_logical_type(Some(unsigned))
        };
        fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
    }
    fields.extend_from_slice(parse_message_type(PLACE_SCHEMA)?.get_fields());
    Ok(Type::group_type_builder("traceback").with_fields(fields).build()?)
}

/// Whole numbers are stored as differences, which are small for running totals, sample numbers and times.
fn properties(columns: &[Column]) -> WriterProperties {
    let mut properties = WriterProperties::builder().set_key_value_metadata(Some(units::metadata(columns)));
    let whole = columns.iter().filter(|column| !column.is_rate).map(|column| column.name.as_str());
    for name in whole.chain([TIME_COLUMN]) {
        properties = properties
            .set_column_dictionary_enabled(name.into(), false)
            .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
    }
    properties.build()
}

/// Some rows on end that are of one run.
struct Stretch {
    run: Run,
    rows: usize,
}

/// Writes the columns that say where each row is from.
fn write_place(group: &mut RowGroup, stretches: &[Stretch]) -> Result<()> {
    write_column::<ByteArrayType>(group, &in_each_row(stretches, |run| vec![run.host()]), None, None)?;
    write_column::<ByteArrayType>(group, &in_each_row(stretches, |run| vec![run.device()]), None, None)?;

    // A row with no labels still has one entry, which says that its map is empty.
    let mut definitions = Vec::new();
    let mut repetitions = Vec::new();
    for Stretch { run, rows } in stretches {
        let entries_per_row = run.labels().len().max(1);
        definitions.resize(definitions.len() + rows * entries_per_row, i16::from(!run.labels().is_empty()));
        repetitions.extend((0..rows * entries_per_row).map(|entry| i16::from(entry % entries_per_row > 0)));
    }
    let keys = in_each_row(stretches, |run| run.labels().keys().map(String::as_str).collect());
    let values = in_each_row(stretches, |run| run.labels().values().map(String::as_str).collect());
    for texts in [keys, values] {
        write_column::<ByteArrayType>(group, &texts, Some(&definitions), Some(&repetitions))?;
    }
    Ok(())
}

fn in_each_row(stretches: &[Stretch], texts_of: impl Fn(&Run) -> Vec<&str>) -> Vec<ByteArray> {
    let mut all = Vec::new();
    for Stretch { run, rows } in stretches {
        let texts: Vec<ByteArray> = texts_of(run).into_iter().map(ByteArray::from).collect();
        all.extend(texts.iter().cycle().take(rows * texts.len()).cloned());
    }
    all
}

/// Writes the group's next column, with its definition and repetition levels if it has any.
fn write_column<T: DataType>(
    group: &mut RowGroup,
    values: &[T::T],
    definitions: Option<&[i16]>,
    repetitions: Option<&[i16]>,
) -> Result<()> {
    let mut column = group.next_column()?.context("the schema has too few columns")?;
    column.typed::<T>().write_batch(values, definitions, repetitions)?;
    Ok(column.close()?)
}
