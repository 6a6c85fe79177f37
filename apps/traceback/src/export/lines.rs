//! CSV and JSON lines. Numbers need no quoting, so only the names go through a library.

use std::io::Write;

use anyhow::Result;

use super::Destination;
use super::table::{Cell, Column, TableWriter};

pub struct Lines {
    out: Destination,
    /// What stands before the sample, the time and each cell.
    prefixes: Vec<Vec<u8>>,
    empty: &'static [u8],
    end: &'static [u8],
}

/// A spreadsheet would run a cell that starts like a formula. A leading apostrophe marks it as text.
fn as_text(name: &str) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.to_owned() }
}

fn names(columns: &[Column]) -> impl Iterator<Item = &str> {
    ["sample", "timestamp_ns"].into_iter().chain(columns.iter().map(|column| column.name.as_str()))
}

impl Lines {
    pub fn csv(mut out: Destination, columns: &[Column]) -> Result<Self> {
        let mut heading = csv::Writer::from_writer(Vec::new());
        heading.write_record(names(columns).map(as_text))?;
        out.write_all(&heading.into_inner()?)?;
        let prefixes =
            (0..columns.len() + 2).map(|index| if index == 0 { vec![] } else { vec![b','] }).collect();
        Ok(Self { out, prefixes, empty: b"", end: b"\n" })
    }

    pub fn json(out: Destination, columns: &[Column]) -> Self {
        let prefix = |(index, name)| {
            format!("{}{}:", if index == 0 { '{' } else { ',' }, serde_json::Value::from(name))
        };
        Self {
            out,
            prefixes: names(columns).enumerate().map(prefix).map(String::into_bytes).collect(),
            empty: b"null",
            end: b"}\n",
        }
    }
}

impl TableWriter for Lines {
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
        Ok(self.out.write_all(self.end)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.out.finish()?)
    }
}
