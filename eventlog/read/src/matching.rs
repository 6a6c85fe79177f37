//! Finds the column of some data that holds a counter which a rules file names.

use traceback_eventlog::CounterInfo;

use crate::run::{Counter, Run};

impl Run {
    /// The counter that answers to a rules file's `name` and `id`.
    ///
    /// It tries the ID, the name, and then in any spelling the name and the ID without its prefix. Last, it
    /// takes the only counter whose name ends in one of those, as `mlx5_0:1:port_xmit_wait` does.
    pub fn counter_for(&self, name: &str, id: &str) -> Option<&Counter> {
        self.counters().get(find(self.header().own_counters(), name, id)?)
    }
}

/// The index of the column that [`Run::counter_for`] describes.
pub fn find(columns: &[CounterInfo], name: &str, id: &str) -> Option<usize> {
    let bare_id = id.split(':').nth(1).unwrap_or("");
    let by_id = columns.iter().position(|column| !id.is_empty() && column.id == id);
    by_id
        .or_else(|| columns.iter().position(|column| column.name == name))
        .or_else(|| columns.iter().position(|column| is_called(&column.name, name)))
        .or_else(|| columns.iter().position(|column| is_called(&column.name, bare_id)))
        .or_else(|| only_one_ending_in(columns, name))
        .or_else(|| only_one_ending_in(columns, bare_id))
}

fn only_one_ending_in(columns: &[CounterInfo], name: &str) -> Option<usize> {
    let mut found = (0..columns.len()).filter(|&index| {
        let last_part = columns[index].name.rsplit([':', '.', '/']).next();
        last_part.is_some_and(|part| is_called(part, name))
    });
    let first = found.next()?;
    found.next().is_none().then_some(first)
}

/// Whether `name` is `wanted` in some spelling, as `Sample ID` and `SampleId` are `sample_id`.
pub fn is_called(name: &str, wanted: &str) -> bool {
    letters(wanted).next().is_some() && letters(name).eq(letters(wanted))
}

/// A name's letters and digits, in lower case.
pub fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}
