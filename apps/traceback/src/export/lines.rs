//! CSV and JSON lines. Numbers need no quoting, so only the names go through a library.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use traceback_eventlog::Header;

use super::Destination;
use super::table::{Cell, Column, TableWriter};

pub struct Lines {
    out: Destination,
    /// What stands before the sample, the time and each cell.
    prefixes: Vec<Vec<u8>>,
    empty: &'static [u8],
    end: Vec<u8>,
}

/// A spreadsheet would run a cell that starts like a formula. A leading apostrophe marks it as text.
fn as_text(name: String) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}

fn names(columns: &[Column], own: &[&str]) -> impl Iterator<Item = String> {
    ["sample", "timestamp_ns"]
        .map(String::from)
        .into_iter()
        .chain(columns.iter().map(|column| column.name_apart_from(own)))
}

impl Lines {
    pub fn csv(mut out: Destination, columns: &[Column]) -> Result<Self> {
        let mut heading = csv::Writer::from_writer(Vec::new());
        heading.write_record(names(columns, &[]).map(as_text))?;
        out.write_all(&heading.into_inner()?)?;
        let prefixes =
            (0..columns.len() + 2).map(|index| if index == 0 { vec![] } else { vec![b','] }).collect();
        Ok(Self { out, prefixes, empty: b"", end: b"\n".into() })
    }

    pub fn json(out: Destination, columns: &[Column]) -> Self {
        let prefix = |(index, name)| {
            format!("{}{}:", if index == 0 { '{' } else { ',' }, serde_json::Value::from(name))
        };
        Self {
            out,
            prefixes: names(columns, &["labels"]).enumerate().map(prefix).map(String::into_bytes).collect(),
            empty: b"null",
            end: Vec::new(),
        }
    }
}

impl TableWriter for Lines {
    fn header(&mut self, header: &Arc<Header>) -> Result<()> {
        // JSON has room for the labels; CSV's columns are fixed.
        if !self.empty.is_empty() {
            let labels = (!header.labels.is_empty())
                .then(|| format!(",\"labels\":{}", serde_json::json!(header.labels)));
            self.end = format!("{}}}\n", labels.unwrap_or_default()).into_bytes();
        }
        Ok(())
    }

    fn row(&mut self, sample: u64, ns: u64, cells: &[Cell]) -> Result<()> {
        let mut digits = itoa::Buffer::new();
        for (prefix, cell) in
            self.prefixes.iter().zip([Cell::Value(sample), Cell::Value(ns)].iter().chain(cells))
        {
            self.out.write_all(prefix)?;
            match *cell {
                Cell::Value(value) => self.out.write_all(digits.format(value).as_bytes())?,
                Cell::Rate(rate) => write!(self.out, "{rate}")?,
                Cell::Empty => self.out.write_all(self.empty)?,
            }
        }
        Ok(self.out.write_all(&self.end)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.out.finish()?)
    }
}
