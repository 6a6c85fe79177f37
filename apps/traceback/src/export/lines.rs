//! Tables as CSV and as JSON lines. Numbers need no quoting, so only the names go through a library.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use traceback_read::{Run, Sample};

use super::destination::Destination;
use super::names::{self, Sameness};
use super::printers::{Batch, Printers};
use super::table::{Cell, Column, STAMP_COLUMNS, Table, TableWriter};

const DEVICE: &str = "device";
/// A batch is handed to a printer once its text may be this long, which is about half a millisecond's work.
const BATCH_BYTES: usize = 768 << 10;
/// The length of the longest whole number.
const CELL_BYTES: usize = 20;

/// Writes each row as one line, made of fixed text with the cells' digits in between.
pub struct Lines {
    out: Destination,
    printers: Printers,
    /// Whether the device follows the stamps.
    has_device: bool,
    /// Those that have not yet been handed to a printer.
    rows: Rows,
}

/// What all the lines of a table have in common.
struct Form {
    syntax: Syntax,
    /// What stands before each cell: a comma in CSV, and also the field's name in JSON.
    prefixes: Vec<Vec<u8>>,
    /// The room that those and the cells may take.
    row_bytes: usize,
}

struct Rows {
    form: Arc<Form>,
    /// Each row's cells in turn.
    cells: Vec<Cell>,
    /// The runs of those rows. The last is that of the rows to come.
    stretches: Vec<Stretch>,
    /// The room that their text may take. Long names and labels count, so that a batch's memory is bounded.
    text_bytes: usize,
}

/// Some rows on end that are of one run.
#[derive(Clone)]
struct Stretch {
    rows: usize,
    /// The device's cell and what stands before that, or else nothing.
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
        Ok(Self::new(out, table, Syntax::Csv, prefixes))
    }

    pub fn json(out: Destination, table: &Table) -> Self {
        let own: &[&str] = if table.has_tracks { &["labels", DEVICE] } else { &["labels"] };
        let mut prefixes = Vec::new();
        for name in all_names(&table.columns, |name| names::apart_from(name, own, Sameness::Exact)) {
            let opening = if prefixes.is_empty() { '{' } else { ',' };
            prefixes.push(format!("{opening}{}:", serde_json::Value::from(name)).into_bytes());
        }
        Self::new(out, table, Syntax::Json, prefixes)
    }

    fn new(out: Destination, table: &Table, syntax: Syntax, prefixes: Vec<Vec<u8>>) -> Self {
        let row_bytes = prefixes.iter().map(|prefix| prefix.len() + CELL_BYTES).sum();
        let form = Arc::new(Form { syntax, prefixes, row_bytes });
        let rows = Rows { form, cells: Vec::new(), stretches: Vec::new(), text_bytes: 0 };
        Self { out, printers: Printers::for_this_machine(), has_device: table.has_tracks, rows }
    }
}

impl TableWriter for Lines {
    fn set_run(&mut self, run: &Run) -> Result<()> {
        let syntax = self.rows.form.syntax;
        let device = if self.has_device { device_cell(run.device(), syntax)? } else { Vec::new() };
        let line_end = match syntax {
            // JSON has room for the labels, but a CSV's columns are fixed.
            Syntax::Csv => "\n".to_owned(),
            Syntax::Json if run.labels().is_empty() => "}\n".to_owned(),
            Syntax::Json => format!(",\"labels\":{}}}\n", serde_json::json!(run.labels())),
        };
        self.rows.stretches.pop_if(|last| last.rows == 0);
        self.rows.stretches.push(Stretch { rows: 0, device, line_end: line_end.into_bytes() });
        Ok(())
    }

    fn write_row(&mut self, _: Sample, cells: &[Cell]) -> Result<()> {
        self.rows.push(cells);
        if self.rows.text_bytes >= BATCH_BYTES {
            self.printers.hand_out(self.rows.take(), &mut self.out)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.printers.end_with(&self.rows, &mut self.out)?;
        Ok(self.out.finish()?)
    }

    fn break_off(mut self) {
        // The failure that ended the table is the one to report.
        let _ = self.printers.end_with(&self.rows, &mut self.out);
    }
}

impl Rows {
    fn push(&mut self, cells: &[Cell]) {
        self.cells.extend_from_slice(cells);
        if let Some(last) = self.stretches.last_mut() {
            last.rows += 1;
            self.text_bytes += self.form.row_bytes + last.device.len() + last.line_end.len();
        }
    }

    /// Takes the rows so far, and leaves room for as many of the same run.
    fn take(&mut self) -> Self {
        let latest = self.stretches.last().map(|last| Stretch { rows: 0, ..last.clone() });
        let next = Self {
            form: self.form.clone(),
            cells: Vec::with_capacity(self.cells.len()),
            stretches: Vec::from_iter(latest),
            text_bytes: 0,
        };
        std::mem::replace(self, next)
    }
}

impl Batch for Rows {
    fn print(&self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.text_bytes);
        let mut rows = self.cells.chunks(self.form.prefixes.len());
        for stretch in &self.stretches {
            for cells in rows.by_ref().take(stretch.rows) {
                self.form.print_line(cells, stretch, &mut text);
            }
        }
        text
    }
}

impl Form {
    fn print_line(&self, cells: &[Cell], stretch: &Stretch, text: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        for (index, (prefix, cell)) in self.prefixes.iter().zip(cells).enumerate() {
            if index == STAMP_COLUMNS.len() {
                text.extend_from_slice(&stretch.device);
            }
            append(text, prefix);
            match *cell {
                Cell::Value(value) => append(text, digits.format(value).as_bytes()),
                // Writing to memory cannot fail.
                Cell::Rate(rate) => _ = write!(text, "{rate}"),
                Cell::Empty if self.syntax == Syntax::Json => text.extend_from_slice(b"null"),
                Cell::Empty => {}
            }
        }
        text.extend_from_slice(&stretch.line_end);
    }
}

/// Most pieces of a CSV are a comma or a zero, for which a call to copy them would cost more than all the rest.
#[inline(always)]
fn append(text: &mut Vec<u8>, piece: &[u8]) {
    match piece {
        [only] => text.push(*only),
        _ => text.extend_from_slice(piece),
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
