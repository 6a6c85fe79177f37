//! Samples as a table: which columns it has, and each cell as a value or a rate.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use traceback_read::{Counter, Entry, Event, Files, Run, Sample};
use traceback_rules::words::nearest;

use super::names::{self, Sameness};
use crate::usage::usage;

/// The columns that every table starts with.
pub const STAMP_COLUMNS: [&str; 2] = ["sample", "timestamp_ns"];

/// How a table gives the counters that are running totals.
#[derive(Clone, Copy, PartialEq)]
pub enum Totals {
    AsRead,
    AsRates,
}

#[derive(Clone, Copy)]
pub enum Cell {
    Empty,
    Value(u64),
    /// A total's rise a second, in its own unit.
    Rate(f64),
}

/// The column of one counter.
#[derive(Clone)]
pub struct Column {
    /// The counter's name, with a suffix if an earlier column has that name.
    pub name: String,
    pub is_rate: bool,
    /// The unit of its numbers, such as `bytes` or `bytes/s`, if that is known.
    pub unit: Option<String>,
    part: Part,
}

/// The column that marks thinned rows.
pub const THINNED_SAMPLES: &str = "thinned_samples";

/// What a column tells of its counter.
#[derive(Clone)]
enum Part {
    Reading,
    /// An extreme of a thinned row, of the counter whose readings are in the column of this name.
    Least(String),
    Greatest(String),
    /// How many samples a thinned row stands for, which is of no one counter.
    Samples,
}

impl Column {
    /// A column of whole numbers.
    pub fn of_numbers(name: &str) -> Self {
        Self { name: name.to_owned(), is_rate: false, unit: None, part: Part::Reading }
    }

    fn of(counter: &Counter, totals: Totals) -> Self {
        let is_rate = totals == Totals::AsRates && !counter.is_gauge();
        let unit = counter.unit().map(|unit| if is_rate { format!("{unit}/s") } else { unit.to_owned() });
        Self { name: counter.name().to_owned(), is_rate, unit, part: Part::Reading }
    }

    #[inline(always)]
    fn cell(&self, sample: Sample, counter: &Counter) -> Cell {
        if !matches!(self.part, Part::Reading) {
            self.cell_of_step(sample, counter).unwrap_or(Cell::Empty)
        } else if self.is_rate {
            sample.rate(counter).map_or(Cell::Empty, Cell::Rate)
        } else {
            sample.value(counter).map_or(Cell::Empty, Cell::Value)
        }
    }

    #[cold]
    fn cell_of_step(&self, sample: Sample, counter: &Counter) -> Option<Cell> {
        let extreme = match self.part {
            Part::Least(_) => sample.extremes(counter)?.least,
            Part::Greatest(_) => sample.extremes(counter)?.greatest,
            Part::Reading | Part::Samples => return sample.thinned().map(Cell::Value),
        };
        let rate = extreme as f64 * 1e9 / sample.run().period_ns() as f64;
        Some(if self.is_rate { Cell::Rate(rate) } else { Cell::Value(extreme) })
    }
}

/// A format for tables.
pub trait TableWriter: Sized {
    /// Says that the rows that follow are from `run`, and have its labels.
    fn set_run(&mut self, run: &Run) -> Result<()>;
    /// Writes a cell for each of [`STAMP_COLUMNS`], and then one for each counter's column. They are
    /// those of `sample`.
    fn write_row(&mut self, sample: Sample, cells: &[Cell]) -> Result<()>;
    fn finish(self) -> Result<()>;
    /// Ends a table that cannot be finished. No file appears, but a stream may still be given the rows so far.
    fn break_off(self) {}
}

/// The columns for some files. Runs with different counters make one table, in which a counter that a run
/// lacks is empty.
pub struct Table {
    pub columns: Vec<Column>,
    /// Whether some run has several tracks. Each row then says which device it is of, and has its time as UTC.
    pub has_tracks: bool,
    /// The one device whose rows are wanted, beside the host's.
    device: Option<String>,
    /// The name of each counter's column, whether or not that is kept.
    column_names: HashMap<Key, String>,
    keys: Keys,
}

impl Table {
    /// A table with every counter of `files`, in the order in which they first appear.
    pub fn of(files: &Files, totals: Totals, device: Option<&str>) -> Result<Self> {
        let known: BTreeSet<&str> = files.runs().map(Run::device).collect();
        if let Some(device) = device.filter(|device| !known.contains(device)) {
            let known = Vec::from_iter(known).join(", ");
            return Err(usage(format!("--device: these files have no device {device:?}, only: {known}")));
        }
        let keys = Keys::of(files);
        let mut columns: Vec<Column> = Vec::new();
        let mut indexes: HashMap<Key, usize> = HashMap::new();
        for (key, counter) in
            files.runs().filter(|run| is_of(device, run)).flat_map(|run| keys.counters_of(run))
        {
            let column = Column::of(counter, totals);
            let index = *indexes.entry(key).or_insert(columns.len());
            match columns.get_mut(index) {
                // Runs that disagree leave the unit unknown.
                Some(earlier) if earlier.unit != column.unit => earlier.unit = None,
                Some(_) => {}
                None => columns.push(column),
            }
        }
        let wanted: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        let names = names::numbered(&wanted, &STAMP_COLUMNS, Sameness::Exact);
        let column_names = indexes.into_iter().map(|(key, index)| (key, names[index].clone())).collect();
        for (column, name) in columns.iter_mut().zip(names) {
            column.name = name;
        }
        let has_tracks = files.runs().any(|run| run.track().is_some());
        Ok(Self { columns, has_tracks, device: device.map(str::to_owned), column_names, keys })
    }

    /// Keeps only the columns that `lists` name, in that order. Each list has commas between its names.
    pub fn keep_only(&mut self, lists: &[String]) -> Result<()> {
        let mut kept: Vec<Column> = Vec::new();
        for name in lists.iter().flat_map(|list| self.names_in(list)) {
            let Some(column) = self.column(name) else {
                let near =
                    nearest(name, self.columns.iter().map(|column| column.name.as_str())).unwrap_or_default();
                return Err(usage(format!(
                    "--counters: there is no counter {name:?}; did you mean {near:?}?"
                )));
            };
            if kept.iter().all(|column| column.name != name) {
                kept.push(column.clone());
            }
        }
        self.columns = kept;
        Ok(())
    }

    /// Adds the columns that mark a thinned row: how many samples it stands for, and each counter's extremes in them.
    pub fn add_step_columns(&mut self) {
        let readings = self.columns.clone();
        self.columns.push(Column { part: Part::Samples, ..Column::of_numbers(THINNED_SAMPLES) });
        for column in readings {
            let name = &column.name;
            self.columns.push(Column {
                name: format!("{name}_least"),
                part: Part::Least(name.clone()),
                ..column.clone()
            });
            self.columns.push(Column {
                name: format!("{name}_greatest"),
                part: Part::Greatest(name.clone()),
                ..column.clone()
            });
        }
        let wanted: Vec<String> = self.columns.iter().map(|column| column.name.clone()).collect();
        for (column, name) in
            self.columns.iter_mut().zip(names::numbered(&wanted, &STAMP_COLUMNS, Sameness::Exact))
        {
            column.name = name;
        }
    }

    fn names_in<'a>(&self, list: &'a str) -> Vec<&'a str> {
        // A name may itself have a comma in it.
        if self.column(list).is_some() { vec![list] } else { list.split(',').map(str::trim).collect() }
    }

    fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Whether `run` is of a device whose rows are wanted.
    pub fn has_device_of(&self, run: &Run) -> bool {
        is_of(self.device.as_deref(), run)
    }

    /// Writes a row for each sample of `files`, or only for those of `event` and its history.
    pub fn write(&self, files: &Files, event: Option<&Event>, mut writer: impl TableWriter) -> Result<()> {
        // The track may change with every row, so each one's counters are looked up once.
        let mut by_run: HashMap<String, Rc<Layout>> = HashMap::new();
        let mut layout = Rc::default();
        let mut cells = Vec::new();
        let keep = |run: &Run| {
            let has_a_column = || self.counters_in(run).iter().any(Option::is_some);
            self.has_device_of(run) && (run.track().is_none() || has_a_column())
        };
        let kept: HashSet<&str> = files.runs().filter(|run| keep(run)).map(Run::id).collect();
        let write_entry = |entry: Entry| match entry {
            Entry::Run(run) => {
                if !by_run
                    .get(run.id())
                    .is_some_and(|known| known.run.as_ref().is_some_and(|it| it.is_same_run(run)))
                {
                    let known = Layout { run: Some(run.clone()), counters: self.counters_in(run) };
                    by_run.insert(run.id().to_owned(), Rc::new(known));
                }
                layout = by_run[run.id()].clone();
                writer.set_run(run)
            }
            Entry::Sample(sample) => {
                self.fill_row(&mut cells, sample, &layout.counters);
                writer.write_row(sample, &cells)
            }
            _ => Ok(()),
        };
        let is_wanted = |run: &Run| run.track().map_or_else(|| keep(run), |_| kept.contains(run.id()));
        if let Err(error) = files.read_in_time_order(event, is_wanted, write_entry) {
            writer.break_off();
            return Err(error);
        }
        writer.finish()
    }

    /// Each column's counter in `run`, if that has one.
    fn counters_in(&self, run: &Run) -> Vec<Option<Counter>> {
        let by_name: HashMap<&String, &Counter> = self
            .keys
            .counters_of(run)
            .filter_map(|(key, counter)| Some((self.column_names.get(&key)?, counter)))
            .collect();
        let any_kept = self.columns.iter().find_map(|column| by_name.get(&column.name));
        let counter_of = |column: &Column| match &column.part {
            Part::Reading => by_name.get(&column.name),
            Part::Least(name) | Part::Greatest(name) => by_name.get(name),
            Part::Samples => any_kept,
        };
        self.columns.iter().map(|column| counter_of(column).copied().cloned()).collect()
    }

    fn fill_row(&self, cells: &mut Vec<Cell>, sample: Sample, counters: &[Option<Counter>]) {
        cells.clear();
        let time = match sample.run() {
            // Such a run's timestamps only keep its rows in order.
            run if !run.has_times() => Cell::Empty,
            // Tracks have different clocks, and their rows must be comparable.
            run if run.track().is_some() => Cell::Value(sample.clock().to_utc_ns(sample.time_ns())),
            _ => Cell::Value(sample.time_ns()),
        };
        cells.extend([Cell::Value(sample.number()), time]);
        cells.extend(self.columns.iter().zip(counters).map(|(column, counter)| match counter {
            Some(counter) => column.cell(sample, counter),
            None => Cell::Empty,
        }));
    }
}

/// Which counter of a run a column is for.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    name: String,
    /// How many earlier counters of its device, or of the host, have the same name.
    namesakes_before: usize,
}

/// The counter of each column in one run.
#[derive(Default)]
struct Layout {
    run: Option<Run>,
    counters: Vec<Option<Counter>>,
}

fn is_of(device: Option<&str>, run: &Run) -> bool {
    device.is_none_or(|device| run.device() == device || run.is_host_wide())
}

/// Devices share their columns, but two tracks of one device never do.
struct Keys {
    /// For each track, by its ID, the names on its device's earlier tracks.
    earlier_names: HashMap<String, Vec<String>>,
}

impl Keys {
    fn of(files: &Files) -> Self {
        let mut tracks: Vec<&Run> = Vec::new();
        let mut earlier_names = HashMap::new();
        for run in files.runs().filter(|run| run.track().is_some()) {
            if !earlier_names.contains_key(run.id()) {
                tracks.retain(|track| track.is_recorded_with(run));
                let earlier = tracks.iter().filter(|track| track.device() == run.device());
                let names =
                    earlier.flat_map(|track| track.counters()).map(|counter| counter.name().to_owned());
                earlier_names.insert(run.id().to_owned(), names.collect());
                tracks.push(run);
            }
        }
        Self { earlier_names }
    }

    /// The run's counters, each with the key of its column.
    fn counters_of<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = (Key, &'a Counter)> {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for name in self.earlier_names.get(run.id()).into_iter().flatten() {
            *uses.entry(name).or_default() += 1;
        }
        run.counters().iter().map(move |counter| {
            let count = uses.entry(counter.name()).or_default();
            let key = Key { name: counter.name().to_owned(), namesakes_before: *count };
            *count += 1;
            (key, counter)
        })
    }
}
