//! Parquet. The labels are a map, so that files with different ones still make one table.

use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::{Encoding, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::Type;
use traceback_eventlog::Header;

use super::Destination;
use super::table::{Cell, Column, TableWriter};

/// A row group is held in memory until it has this many cells.
const GROUP_CELLS: usize = 2 << 20;
const PLACE: &str = "message place {
    required binary host (STRING);
    required binary device (STRING);
    required group labels (MAP) { repeated group key_value { required binary key (STRING); required binary value (STRING); } }
}";

#[derive(Default)]
struct Gathered {
    is_rate: bool,
    /// Unsigned, in the signed type that Parquet stores them in.
    values: Vec<i64>,
    rates: Vec<f64>,
    present: Vec<i16>,
}

pub struct Parquet {
    file: SerializedFileWriter<Destination>,
    /// `sample`, `timestamp_ns`, then the counters.
    columns: Vec<Gathered>,
    header: Arc<Header>,
}

impl Parquet {
    pub fn new(out: Destination, columns: &[Column]) -> Result<Self> {
        let own = ["sample", "timestamp_ns"].map(|name| Column { name: name.to_owned(), is_rate: false });
        let (mut fields, mut properties) = (Vec::new(), WriterProperties::builder());
        for column in own.iter().chain(columns) {
            let name = column.name_apart_from(&["host", "device", "labels"]);
            let field = Type::primitive_type_builder(
                &name,
                if column.is_rate { Physical::DOUBLE } else { Physical::INT64 },
            );
            let field = field.with_logical_type((!column.is_rate).then(|| LogicalType::integer(64, false)));
            fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
            if !column.is_rate {
                properties = properties.set_column_dictionary_enabled(name.as_str().into(), false);
                properties =
                    properties.set_column_encoding(name.as_str().into(), Encoding::DELTA_BINARY_PACKED);
            }
        }
        fields.extend_from_slice(parse_message_type(PLACE)?.get_fields());
        let schema = Type::group_type_builder("traceback").with_fields(fields).build()?;
        let columns = own
            .iter()
            .chain(columns)
            .map(|column| Gathered { is_rate: column.is_rate, ..Gathered::default() });
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?;
        Ok(Self { file, columns: columns.collect(), header: Arc::default() })
    }

    fn write_group(&mut self) -> Result<()> {
        let rows = self.columns[0].present.len();
        if rows == 0 {
            return Ok(());
        }
        let mut open = self.file.next_row_group()?;
        let group = &mut open;
        for column in &mut self.columns {
            let Gathered { is_rate, values, rates, present } =
                std::mem::replace(column, Gathered { is_rate: column.is_rate, ..Gathered::default() });
            match is_rate {
                true => write_column::<DoubleType>(group, &rates, Some(&present), None)?,
                false => write_column::<Int64Type>(group, &values, Some(&present), None)?,
            }
        }
        let Header { host, device, labels, .. } = &*self.header;
        let for_each_row = |texts: Vec<&String>| {
            let texts: Vec<ByteArray> = texts.into_iter().map(|text| text.as_str().into()).collect();
            texts.iter().cycle().take(rows * texts.len()).cloned().collect::<Vec<_>>()
        };
        for text in [host, device] {
            write_column::<ByteArrayType>(group, &for_each_row(vec![text]), None, None)?;
        }
        let entries = labels.len().max(1);
        let defined = vec![i16::from(!labels.is_empty()); rows * entries];
        let repeated: Vec<i16> = (0..rows * entries).map(|at| i16::from(at % entries > 0)).collect();
        for texts in [labels.keys().collect(), labels.values().collect()] {
            write_column::<ByteArrayType>(group, &for_each_row(texts), Some(&defined), Some(&repeated))?;
        }
        open.close()?;
        Ok(())
    }
}

fn write_column<T: DataType>(
    group: &mut SerializedRowGroupWriter<Destination>,
    values: &[T::T],
    defined: Option<&[i16]>,
    repeated: Option<&[i16]>,
) -> Result<()> {
    let mut column = group.next_column()?.context("the schema has too few columns")?;
    column.typed::<T>().write_batch(values, defined, repeated)?;
    Ok(column.close()?)
}

impl TableWriter for Parquet {
    fn header(&mut self, header: &Arc<Header>) -> Result<()> {
        self.write_group()?;
        self.header = header.clone();
        Ok(())
    }

    fn row(&mut self, sample: u64, ns: u64, cells: &[Cell]) -> Result<()> {
        for (column, cell) in
            self.columns.iter_mut().zip([Cell::Value(sample), Cell::Value(ns)].iter().chain(cells))
        {
            column.present.push(i16::from(!matches!(cell, Cell::Empty)));
            match *cell {
                Cell::Value(value) => column.values.push(value as i64),
                Cell::Rate(rate) => column.rates.push(rate),
                Cell::Empty => {}
            }
        }
        // A text takes about four cells' worth of memory.
        let cells_a_row = self.columns.len() + 4 * (1 + self.header.labels.len());
        if self.columns[0].present.len() * cells_a_row >= GROUP_CELLS { self.write_group() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.write_group()?;
        Ok(self.file.into_inner()?.finish()?)
    }
}
