//! Reads a CSV as a run: the DOCA diag sample's, the program's own export, or any table with a time column.
//!
//! ```text
//! bytes -> text -> records -> rows ---------> owners ---> numbering -> values
//!          lines   cells      times, in order  one port    sample       counts
//! ```
//!
//! Each step that has a choice makes it once, from the first rows: `heading` finds the delimiter and the names,
//! `time_column` and `clock` the times, `pace` the period, and `columns` the counters. Whatever they assume
//! goes into `remarks`.

mod cells;
mod clock;
mod columns;
mod heading;
mod names;
mod numbering;
mod numbers;
mod owners;
mod pace;
mod records;
mod remarks;
mod row;
mod rows;
mod settings;
mod split;
mod splitter;
mod swallowed;
mod text;
mod time_column;
mod values;

use std::io::Read;
use std::sync::Arc;

use traceback_eventlog::{Header, Item, Timestamps};
use traceback_rows::{Layout, value_word};

use crate::error::Fault;
use crate::words::duration_text;
use columns::Candidates;
use numbering::{Numbering, Stamp};
use owners::Owners;
use pace::Pace;
pub use pace::period_of_steps;
use remarks::Remarks;
pub use remarks::as_argument;
use row::Row;
use rows::Rows;
pub use settings::{Filter, Settings, TimeUnit, WantedCounter};
pub use split::Owner;
use values::Values;

/// So many rows are given at once, because passing an item on costs as much as reading a row does.
const ROWS_IN_AN_ITEM: usize = 64;

/// Gives a CSV as the items that a recording of it would give: one header, and then its rows.
pub struct Table {
    rows: Rows,
    owners: Owners,
    numbering: Numbering,
    /// How to read each of the header's counters.
    values: Vec<Values>,
    header: Arc<Header>,
    next: Next,
    remarks: Remarks,
    /// The latest row as text, and the one before it.
    row: Row,
    previous_row: Row,
    /// The latest rows as words.
    words: Vec<u64>,
}

enum Next {
    Header {
        zeros: Option<Stamp>,
    },
    /// The sample from which totals that are added up start, so that the first row's counts are a rise too.
    Zeros(Stamp),
    Rows,
    /// What was met after the rows that were given last.
    Fault(Fault),
}

impl Table {
    /// Reads enough of `file` to describe it as a run with the ID `run`.
    pub fn open(file: impl Read + Send + 'static, run: String, settings: &Settings) -> Result<Self, Fault> {
        let mut remarks = Remarks::default();
        let mut rows = Rows::open(file, settings, &mut remarks).map_err(defused)?;
        rows.put_oldest_first(&mut remarks).map_err(defused)?;
        Self::describe(rows, run, settings, remarks).map_err(defused)
    }

    /// The same for the rows of one `owner` in the file at `path`.
    pub fn open_for(
        owner: &Owner,
        file: impl Read + Send + 'static,
        path: &str,
        settings: &Settings,
    ) -> Result<Self, Fault> {
        let mut settings = settings.clone();
        settings.filters.extend(owner.filters.iter().cloned());
        let values: Vec<&str> = owner.filters.iter().map(|filter| filter.value.as_str()).collect();
        let mut table = Self::open(file, format!("{path} ({})", values.join(" ")), &settings)?;
        let header = Arc::make_mut(&mut table.header);
        (header.host, header.device) = (owner.host(), owner.device());
        header.defuse();
        Ok(table)
    }

    fn describe(rows: Rows, run: String, settings: &Settings, mut remarks: Remarks) -> Result<Self, Fault> {
        let names = rows.names();
        let trial = rows.trial();
        let candidates = Candidates::new(names, trial[0], rows.time_column(), settings);
        let owners = Owners::check_trial(names, &trial, &candidates.never_owners())?;
        let pace = Pace::find(names, rows.time_column(), &trial, settings.expected_period_ns)?;
        let columns = candidates.choose(&trial, rows.delimiter(), &mut remarks)?;

        let period_ns = pace.timeline.period_ns;
        let mut header = Header {
            run,
            period_ns,
            depth: 1,
            masked: true,
            record_all: true,
            counters: columns.infos,
            ..Header::default()
        };
        header.set_timing(pace.timeline.timing);
        let is_on_utc = names::device_of_export(names, trial[0]).is_some();
        if (names::is_own_export(names) && !is_on_utc)
            || names::is_diag_sample_time(names.cell(rows.time_column()))
        {
            // These times are a device's own, whose distance from UTC the table does not state.
            header.timestamps = Timestamps::Doca;
        }
        header.defuse();
        let zeros = settings.is_per_interval.then(|| Stamp {
            sample: pace.sample_column.and_then(|column| column.read(trial[0])).unwrap_or(0),
            time_ns: trial[0].time_ns.saturating_sub(period_ns),
        });
        Ok(Self {
            rows,
            owners,
            numbering: Numbering::new(pace, zeros.is_some().into()),
            values: columns.values,
            words: Vec::new(),
            header: Arc::new(header),
            next: Next::Header { zeros },
            remarks,
            row: Row::default(),
            previous_row: Row::default(),
        })
    }

    /// How far it has read.
    pub fn offset(&self) -> u64 {
        self.rows.offset()
    }

    /// What has been assumed or skipped since the last call.
    pub fn take_remarks(&mut self) -> Vec<String> {
        self.remarks.take()
    }

    /// The next item, or `None` at the end of the file.
    pub fn read(&mut self) -> Result<Option<Item<'_>>, Fault> {
        self.words.clear();
        match std::mem::replace(&mut self.next, Next::Rows) {
            Next::Header { zeros } => {
                self.next = zeros.map_or(Next::Rows, Next::Zeros);
                return Ok(Some(Item::Header(self.header.clone())));
            }
            Next::Zeros(stamp) => self.add_zeros(stamp),
            Next::Fault(fault) => return Err(fault),
            Next::Rows => match self.add_rows().map_err(defused) {
                Ok(()) => {}
                Err(fault) if self.words.is_empty() => return Err(fault),
                Err(fault) => self.next = Next::Fault(fault),
            },
        }
        if self.words.is_empty() {
            self.remarks.finish();
            return Ok(None);
        }
        Ok(Some(Item::Rows(&self.words)))
    }

    /// After a fault, the words have only whole rows.
    fn add_rows(&mut self) -> Result<(), Fault> {
        for _ in 0..ROWS_IN_AN_ITEM {
            let Some(stamp) = self.next_row()? else { break };
            let whole_words = self.words.len();
            self.add_row(stamp).inspect_err(|_| self.words.truncate(whole_words))?;
        }
        Ok(())
    }

    /// Reads the next row that is a sample, and numbers it.
    fn next_row(&mut self) -> Result<Option<Stamp>, Fault> {
        std::mem::swap(&mut self.row, &mut self.previous_row);
        while self.rows.read(&mut self.row, &mut self.remarks)? {
            if self.row.cells == self.previous_row.cells {
                self.remarks.add_place(format!(
                    "line {} repeats the row before, timestamp and all; that line is skipped",
                    self.row.line
                ));
                continue;
            }
            let breaks_off = || self.values.iter().any(|values| values.breaks_off_in(&self.row));
            self.owners.check_row(
                self.rows.names(),
                &self.row,
                self.header.period_ns,
                breaks_off,
                &mut self.remarks,
            )?;
            if self.is_stray()? {
                let line = self.row.line;
                self.remarks.add_place(format!("line {line} is out of time order; that line is skipped"));
                continue;
            }
            self.refuse_second_run()?;
            return self.numbering.stamp(&self.row, &mut self.remarks).map(Some);
        }
        Ok(None)
    }

    fn is_stray(&mut self) -> Result<bool, Fault> {
        if !self.numbering.is_out_of_line(&self.row) {
            return Ok(false);
        }
        match self.rows.next_time_ns(&mut self.remarks)? {
            Some(next_ns) => self.numbering.is_stray(&self.row, next_ns),
            None => Ok(false),
        }
    }

    /// Where the times start over, only the totals tell another port's rows from a clock that was set.
    fn refuse_second_run(&self) -> Result<(), Fault> {
        if !self.numbering.starts_over(&self.row)
            || !self.values.iter().any(|values| values.breaks_off_in(&self.row))
        {
            return Ok(());
        }
        Err(Fault::malformed(format!(
            "its times start over at line {} with other totals, so it has the rows of several ports or runs; \
             choose one with --where COLUMN=VALUE, or split the file there",
            self.row.line
        )))
    }

    /// Whether the counts in the latest row may not belong to the time since the row before. If so, its totals are
    /// left out, so that no rate is taken across that step.
    fn is_step_in_doubt(&mut self) -> bool {
        let Some(step_ns) = self.numbering.odd_step_ns() else { return false };
        let mut repeats =
            self.values.iter().filter_map(|values| values.repeats_its_rise_in(&self.row)).peekable();
        let counted_as_usual = repeats.peek().is_some() && repeats.all(|repeats| repeats);
        let doubt = if self.values.iter().any(Values::is_added_up) && step_ns > self.header.period_ns {
            "so its counts may be those of one interval, or of all that time"
        } else if counted_as_usual {
            "but its totals rise as in any other step, so the clock may have been set"
        } else {
            return false;
        };
        let step = duration_text(step_ns as f64);
        self.remarks.add_place(format!(
            "line {} comes {step} after the row before, {doubt}; no rate is judged across it",
            self.row.line
        ));
        true
    }

    fn add_row(&mut self, stamp: Stamp) -> Result<(), Fault> {
        let is_step_in_doubt = self.is_step_in_doubt();
        let (layout, names) = (self.header.layout(), self.rows.names());
        let words = new_row(&mut self.words, layout, stamp);
        for (counter, values) in self.values.iter_mut().enumerate() {
            let has_no_rate = is_step_in_doubt && values.is_a_total();
            match values.read(names, &self.row, &mut self.remarks)? {
                Some(value) if !has_no_rate => words[value_word(counter)] = value,
                _ => layout.set_missing(words, counter),
            }
        }
        Ok(())
    }

    fn add_zeros(&mut self, stamp: Stamp) {
        let layout = self.header.layout();
        let words = new_row(&mut self.words, layout, stamp);
        for (counter, _) in self.values.iter().enumerate().filter(|(_, values)| !values.is_added_up()) {
            layout.set_missing(words, counter);
        }
    }
}

/// Appends a row to `words`, in which every value is 0 and none is missing.
#[inline]
fn new_row(words: &mut Vec<u64>, layout: Layout, stamp: Stamp) -> &mut [u64] {
    let start = words.len();
    words.resize(start + layout.width(), 0);
    traceback_rows::stamp(&mut words[start..], stamp.sample, stamp.time_ns);
    &mut words[start..]
}

/// A fault may quote the file, whose text must not steer a terminal.
fn defused(fault: Fault) -> Fault {
    match fault {
        Fault::Malformed { what } => Fault::malformed(what.replace(char::is_control, " ")),
        other => other,
    }
}
