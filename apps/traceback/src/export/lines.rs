//! Tables as CSV and as JSON lines. Numbers need no quoting, so only the names go through a library.

use std::io::Write;

use anyhow::Result;
use traceback_read::{Run, Sample};

use super::destination::Destination;
use super::names::{self, Sameness};
use super::table::{Cell, Column, STAMP_COLUMNS, Table, TableWriter};

const DEVICE: &str = "device";

/// Writes each row as one line, made of fixed text with the cells' digits in between.
pub struct Lines {
    out: Destination,
    syntax: Syntax,
    /// What stands before each cell: a comma in CSV, and also the field's name in JSON.
    prefixes: Vec<Vec<u8>>,
    /// Whether the device follows the stamps.
    has_device: bool,
    /// Its cell and what stands before that, or else nothing.
    device: Vec<u8>,
    /// What follows the last cell.
    line_end: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Csv,
    Json,
}

impl Lines {
    /// Starts a CSV by writing its column names.
    pub fn csv(mut out: Destination, table: &Table) -> Result<Self> {
        let own: &[&str] = if table.has_tracks { &[DEVICE] } else { &[] };
        let names = all_names(&table.columns, |name| {
            names::apart_from(&as_spreadsheet_text(name), own, Sameness::Exact)
        });
        let mut heading = csv::Writer::from_writer(Vec::new());
        let (stamps, counters) = names.split_at(STAMP_COLUMNS.len());
        heading.write_record(
            stamps
                .iter()
                .map(String::as_str)
                .chain(own.iter().copied())
                .chain(counters.iter().map(String::as_str)),
        )?;
        out.write_all(&heading.into_inner()?)?;
        let mut prefixes = vec![b",".to_vec(); names.len()];
        prefixes[0].clear();
        Ok(Self {
            out,
            syntax: Syntax::Csv,
            prefixes,
            has_device: table.has_tracks,
            device: Vec::new(),
            line_end: b"\n".to_vec(),
        })
    }

    pub fn json(out: Destination, table: &Table) -> Self {
        let own: &[&str] = if table.has_tracks { &["labels", DEVICE] } else { &["labels"] };
        let mut prefixes = Vec::new();
        for name in all_names(&table.columns, |name| names::apart_from(name, own, Sameness::Exact)) {
            let opening = if prefixes.is_empty() { '{' } else { ',' };
            prefixes.push(format!("{opening}{}:", serde_json::Value::from(name)).into_bytes());
        }
        Self {
            out,
            syntax: Syntax::Json,
            prefixes,
            has_device: table.has_tracks,
            device: Vec::new(),
            line_end: b"}\n".to_vec(),
        }
    }
}

impl TableWriter for Lines {
    fn set_run(&mut self, run: &Run) -> Result<()> {
        if self.has_device {
            self.device = device_cell(run.device(), self.syntax)?;
        }
        // JSON has room for the labels, but a CSV's columns are fixed.
        if self.syntax == Syntax::Json {
            self.line_end.clear();
            if !run.labels().is_empty() {
                write!(self.line_end, ",\"labels\":{}", serde_json::json!(run.labels()))?;
            }
            self.line_end.extend_from_slice(b"}\n");
        }
        Ok(())
    }

    fn write_row(&mut self, _: Sample, cells: &[Cell]) -> Result<()> {
        let mut digits = itoa::Buffer::new();
        for (index, (prefix, cell)) in self.prefixes.iter().zip(cells).enumerate() {
            if index == STAMP_COLUMNS.len() {
                self.out.write_all(&self.device)?;
            }
            self.out.write_all(prefix)?;
            match *cell {
                Cell::Value(value) => self.out.write_all(digits.format(value).as_bytes())?,
                Cell::Rate(rate) => write!(self.out, "{rate}")?,
                Cell::Empty if self.syntax == Syntax::Json => self.out.write_all(b"null")?,
                Cell::Empty => {}
            }
        }
        Ok(self.out.write_all(&self.line_end)?)
    }

    fn finish(self) -> Result<()> {
        Ok(self.out.finish()?)
    }
}

fn device_cell(device: &str, syntax: Syntax) -> Result<Vec<u8>> {
    if syntax == Syntax::Json {
        return Ok(format!(",\"{DEVICE}\":{}", serde_json::Value::from(device)).into_bytes());
    }
    let text = as_spreadsheet_text(device);
    if !text.contains([',', '"']) {
        return Ok(format!(",{text}").into_bytes());
    }
    let mut cell = csv::WriterBuilder::new().from_writer(Vec::new());
    cell.write_record(["", &text])?;
    Ok(cell.into_inner()?.trim_ascii_end().to_vec())
}

/// The name of every column. A counter's is as `spell` has it, and differs from all others.
fn all_names(columns: &[Column], spell: impl Fn(&str) -> String) -> Vec<String> {
    let mut wanted = STAMP_COLUMNS.map(String::from).to_vec();
    wanted.extend(columns.iter().map(|column| spell(&column.name)));
    names::numbered(&wanted, &[], Sameness::Exact)
}

/// A spreadsheet would run a cell that starts like a formula. A leading apostrophe marks it as text. Where
/// semicolons divide cells, as in much of Europe, a cell also starts after each of those.
fn as_spreadsheet_text(name: &str) -> String {
    let as_text = |cell: &str| {
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{cell}") } else { cell.to_owned() }
    };
    name.split(';').map(as_text).collect::<Vec<_>>().join(";")
}
