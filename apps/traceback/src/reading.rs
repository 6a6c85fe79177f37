//! Opens the files that a command reads, with their warnings in the log and a progress bar on the terminal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use traceback_read::{Event, Files, Format, Kind, Observer, Options, TimeUnit, Warning};
use traceback_rules::{RuleSet, Test};

use crate::losses::Losses;
use crate::plural::count;
use crate::terminal;
use crate::threads::lock;
use crate::usage::usage;

/// Less than this is read before anyone would look for a progress bar.
const PROGRESS_FROM_BYTES: u64 = 32 << 20;
const PROGRESS_TEMPLATE: &str = "{wide_bar} {bytes}/{total_bytes}, {eta} left";
/// What was evicted is said for this many rules, and summed for the rest.
const MAX_EVICTED_RULES: usize = 5;

/// Options that accept CSV files too.
pub fn options() -> Options {
    Options::new().observer(Stderr::default())
}

/// The same, which also add to `losses` whatever a reading finds that the files have lost.
pub fn options_noting(losses: &Losses) -> Options {
    Options::new().observer(Stderr { losses: losses.clone(), ..Stderr::default() })
}

/// Opens recordings and text logs.
pub fn open(paths: &[PathBuf]) -> Result<Files> {
    open_with(options().without_csv(), paths)
}

/// The same, for files that are to be read in just this order.
pub fn open_in_order(paths: &[PathBuf]) -> Result<Files> {
    open_with(options().without_csv().in_named_order(), paths)
}

/// Opens recordings and text logs, and adds to `losses` whatever a reading finds that they have lost.
pub fn open_noting(paths: &[PathBuf], losses: &Losses) -> Result<Files> {
    open_with(options_noting(losses).without_csv(), paths)
}

/// The same, which also opens tables and dumps, with a run for each of their devices.
pub fn open_any_noting(paths: &[PathBuf], losses: &Losses) -> Result<Files> {
    open_with(options_noting(losses).every_device(), paths)
}

fn open_with(options: Options, paths: &[PathBuf]) -> Result<Files> {
    allow_many_open_files();
    let files = options.open(paths)?;
    for sentence in evictions(&files) {
        tracing::warn!("{sentence}");
    }
    Ok(files)
}

/// The reader keeps its files open as far as this limit lets it. It also works, less safely, if that stays low.
pub fn allow_many_open_files() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// What recorders have evicted from `files`, in a few sentences.
pub fn evictions(files: &Files) -> Vec<String> {
    let evicted = files.evicted();
    let (named, others) = evicted.split_at(evicted.len().min(MAX_EVICTED_RULES));
    let mut sentences: Vec<String> = named.iter().map(ToString::to_string).collect();
    if !others.is_empty() {
        let events = others.iter().fold(0, |sum: u64, other| sum.saturating_add(other.events));
        let rules = count(others.len() as u64, "other rule");
        sentences.push(format!("eviction also took {} of {rules}", count(events, "event")));
    }
    sentences
}

/// The paths that an output must not replace: those that were `named`, and those that a folder stood for.
pub fn paths_in_use(named: &[PathBuf], files: &Files) -> Vec<PathBuf> {
    named.iter().cloned().chain(files.paths().map(Path::to_owned)).collect()
}

/// The flags that say how to read a CSV, for each command that takes one.
#[derive(clap::Args)]
#[command(next_help_heading = "CSV files")]
pub struct TableArgs {
    /// The column that has the times, by its name or its number from 1
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// What the numbers in the time column count
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Unit>,
    /// Each row has the counts since the row before, and not running totals
    #[arg(long)]
    per_interval: bool,
    /// Read only the rows with this value, such as device=eth0; may be repeated for other columns
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = parse_condition)]
    conditions: Vec<Condition>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Unit {
    #[value(alias = "sec", alias = "seconds")]
    S,
    #[value(alias = "milliseconds")]
    Ms,
    #[value(alias = "µs", alias = "microseconds")]
    Us,
    #[value(alias = "nanoseconds")]
    Ns,
}

#[derive(Clone)]
struct Condition {
    column: String,
    value: String,
}

fn parse_condition(text: &str) -> Result<Condition, &'static str> {
    match text.split_once('=') {
        Some((column, value)) if !column.trim().is_empty() => {
            Ok(Condition { column: column.trim().to_owned(), value: value.trim().to_owned() })
        }
        _ => Err("write a column's name and a value, such as device=eth0"),
    }
}

impl TableArgs {
    /// Opens files of any kind. The `rules`, if there are any, tell which columns matter and what they are.
    pub fn open(&self, paths: &[PathBuf], rules: Option<&RuleSet>) -> Result<Files> {
        self.open_from(rules.map_or_else(options, |rules| with_needs_of(rules, options())), paths)
    }

    /// Opens files of any kind, with a run for each device of a table or a dump.
    pub fn open_every_device(&self, paths: &[PathBuf]) -> Result<Files> {
        self.open_from(options().every_device(), paths)
    }

    fn open_from(&self, mut options: Options, paths: &[PathBuf]) -> Result<Files> {
        if let Some(name) = &self.time_column {
            options = options.time_column(name);
        }
        if let Some(unit) = self.time_unit {
            options = options.time_unit(match unit {
                Unit::S => TimeUnit::Seconds,
                Unit::Ms => TimeUnit::Milliseconds,
                Unit::Us => TimeUnit::Microseconds,
                Unit::Ns => TimeUnit::Nanoseconds,
            });
        }
        if self.per_interval {
            options = options.per_interval();
        }
        for Condition { column, value } in &self.conditions {
            options = options.rows_where(column, value);
        }
        let files = open_with(options, paths)?;
        self.warn_if_of_no_use(&files);
        Ok(files)
    }

    fn warn_if_of_no_use(&self, files: &Files) {
        let has_a_flag = self.time_column.is_some()
            || self.time_unit.is_some()
            || self.per_interval
            || !self.conditions.is_empty();
        if has_a_flag && let Some(path) = files.paths().find(|path| Format::of(path).is_some()) {
            tracing::warn!(
                "{} is no CSV, so --time-column, --time-unit, --per-interval and --where do not apply to it",
                path.display()
            );
        }
    }
}

fn with_needs_of(rules: &RuleSet, mut options: Options) -> Options {
    for column in used_columns(rules) {
        let counter = &rules.counters[column];
        let kind = counter.kind.map(|kind| match kind {
            traceback_rules::Kind::Counter => Kind::Total,
            traceback_rules::Kind::Gauge => Kind::Gauge,
        });
        options = options.wanted_counter(&counter.name, &counter.id, kind);
    }
    options.expected_period_ns(rules.period_ns)
}

/// The columns that some rule reads, a ratio's divisor included.
pub fn used_columns(rules: &RuleSet) -> BTreeSet<usize> {
    let mut used = BTreeSet::new();
    for condition in rules.rules.iter().flat_map(|rule| &rule.conditions) {
        used.insert(condition.column);
        if let Test::RatioAbove { per, .. } = condition.test {
            used.insert(per);
        }
    }
    used
}

/// The event that a user asked for.
pub struct Chosen {
    pub event: Event,
    /// How many events the files have.
    pub total: u64,
}

/// The files have no event to choose.
#[derive(Debug)]
pub struct NoEvents;

impl std::error::Error for NoEvents {}

impl std::fmt::Display for NoEvents {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("there are no events")
    }
}

/// Finds the event with this number, or the latest one if there is no number.
pub fn choose_event(files: &Files, number: Option<u64>) -> Result<Chosen> {
    let mut found = None;
    let mut total = 0;
    files.for_each_event(|event| {
        total = event.number().max(total);
        if event.number() == number.unwrap_or(total) {
            found = Some(event);
        }
        anyhow::Ok(())
    })?;
    match (found, number) {
        (Some(event), _) => Ok(Chosen { event, total }),
        (None, Some(number)) if total > 0 => {
            Err(usage(format!("there is no event {number}; they go from 1 to {total}")))
        }
        (None, _) => Err(NoEvents.into()),
    }
}

/// Shows the reader's warnings and progress on standard error.
#[derive(Default)]
struct Stderr {
    /// The bar of the pass under way, if that is long enough to have one. Dropping it clears it.
    bar: Mutex<Option<ProgressBar>>,
    losses: Losses,
}

impl Stderr {
    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        lock(&self.bar)
    }
}

impl Observer for Stderr {
    fn warning(&self, warning: &Warning) {
        self.losses.hear(warning);
        let log = || tracing::warn!("{}", terminal::plain(&warning.to_string()));
        match &*self.bar() {
            Some(bar) => bar.suspend(log),
            None => log(),
        }
    }

    fn found_unclosed(&self, path: &Path) {
        self.losses.add_unclosed(path);
    }

    fn pass_began(&self, total_bytes: u64) {
        if total_bytes >= PROGRESS_FROM_BYTES
            && let Ok(style) = ProgressStyle::with_template(PROGRESS_TEMPLATE)
        {
            *self.bar() =
                Some(ProgressBar::new(total_bytes).with_style(style).with_finish(ProgressFinish::AndClear));
        }
    }

    fn pass_advanced(&self, bytes: u64) {
        if let Some(bar) = &*self.bar() {
            bar.inc(bytes);
        }
    }

    fn pass_ended(&self) {
        *self.bar() = None;
    }
}
