//! Turns the samples of some files into the rows that a live run would have judged: with no bad readings, and
//! with wraps carried.

mod opening;
mod slower;

pub use slower::position_ns;

use traceback_diag_sampler::Column;
use traceback_diag_sampler::catalogue::CounterId;
use traceback_diag_sampler::mend::{Finding, Mender, Tally, Treatment};
use traceback_read::{Counter, Run, Sample, Timing};
use traceback_rows::{Layout, value_word};

use crate::plural::count;
pub use opening::IMPOSSIBLE_BYTES_A_SECOND;
use opening::{Opening, Settled};

/// One column of the rows.
pub struct Wanted<'a> {
    /// What warnings call it.
    pub name: &'a str,
    /// The counter of the data that supplies its values, if any does.
    pub source: Option<Counter>,
    /// What is known or stated of it.
    pub column: Column<'a>,
}

/// Where one column's values come from.
struct Supply {
    name: String,
    source: Option<Counter>,
    has_had_a_value: bool,
}

/// The rows of one run. They are masked, since the data may lack any value.
pub struct MendedRows {
    supplies: Vec<Supply>,
    /// Whether the data may be a table or a dump, whose rows need not hold totals.
    is_a_table: bool,
    /// It is `None` once the opening is over, or if it is not in doubt.
    opening: Option<Opening>,
    opening_rows_left_out: usize,
    mender: Mender,
    /// The row that is being filled.
    row: Vec<u64>,
    /// The lowest sample number that has not been passed. It is 0 until a sample has been added.
    next_sample: u64,
    /// Set if only some of the data's rows are this track's.
    slower: Option<slower::Slower>,
}

impl MendedRows {
    pub fn new(run: &Run, wanted: Vec<Wanted>) -> Self {
        Self::at_period(run, wanted, run.period_ns(), false)
    }

    /// The same, for a track whose period may be longer than the data's. See [`slower`] for `is_sparse`.
    pub fn at_period(run: &Run, wanted: Vec<Wanted>, period_ns: u64, is_sparse: bool) -> Self {
        let stride = (period_ns + run.period_ns() / 2) / run.period_ns();
        let slower = (stride > 1 || is_sparse)
            .then(|| slower::Slower::new(period_ns, run.period_ns(), is_sparse, wanted.len()));
        let treatments: Vec<Treatment> = wanted.iter().map(|wanted| treatment(run, wanted)).collect();
        let layout = Layout::masked(wanted.len());
        let row = vec![0; layout.width()];
        let may_open_badly = |&column: &usize| {
            let id = CounterId::parse(wanted[column].column.id).ok();
            let unit = id.and_then(|id| id.facts().unit);
            run.has_times() && treatments[column].doubts() && unit == Some("bytes")
        };
        let opening = Opening::new(layout, (0..wanted.len()).filter(may_open_badly).collect());
        let mut supplies = Vec::new();
        for Wanted { name, source, .. } in wanted {
            supplies.push(Supply { name: name.to_owned(), source, has_had_a_value: false });
        }
        let mender = Mender::new(&treatments, period_ns);
        let is_a_table = run.device().is_empty() || run.timing() != Timing::Paced;
        Self { supplies, is_a_table, opening, opening_rows_left_out: 0, mender, row, next_sample: 0, slower }
    }

    pub fn layout(&self) -> Layout {
        Layout::masked(self.supplies.len())
    }

    /// Adds the next sample, and gives `take` the rows that this settles.
    pub fn add(&mut self, sample: Sample, mut take: impl FnMut(&[u64])) {
        // Numbers must rise, and a partial copy of a file that is also given has the same samples again.
        if sample.number() < self.next_sample {
            return;
        }
        let Some(next_sample) = sample.number().checked_add(1) else { return };
        self.next_sample = next_sample;

        let layout = self.layout();
        let sources = self.supplies.iter().map(|supply| supply.source.as_ref());
        let number =
            self.slower.as_mut().map_or(Some(sample.number()), |slower| slower.pick(sample, sources));
        let Some(number) = number else { return };
        traceback_rows::stamp(&mut self.row, number, sample.time_ns());
        self.row[layout.mask_words()].fill(0);
        for (index, supply) in self.supplies.iter_mut().enumerate() {
            let value = match &self.slower {
                Some(slower) => slower.value(index),
                None => supply.source.as_ref().and_then(|counter| sample.value(counter)),
            };
            match value {
                Some(value) => {
                    self.row[value_word(index)] = value;
                    supply.has_had_a_value = true;
                }
                None => layout.set_missing(&mut self.row, index),
            }
        }
        if let Some(opening) = &mut self.opening {
            let Some(settled) = opening.take(&self.row) else { return };
            self.end_opening(settled, &mut take);
        }
        self.mender.push(&self.row);
        self.hand_over(take);
    }

    /// Gives `take` the rows that are left at the run's end.
    pub fn finish(&mut self, mut take: impl FnMut(&[u64])) {
        if let Some(settled) = self.opening.as_mut().map(Opening::believe) {
            self.end_opening(settled, &mut take);
        }
        self.mender.flush();
        self.hand_over(take);
    }

    fn end_opening(&mut self, settled: Settled, take: &mut impl FnMut(&[u64])) {
        self.opening = None;
        match settled {
            Settled::LeftOut { rows } => self.opening_rows_left_out = rows,
            Settled::Believed(rows) => {
                for row in self.layout().rows(&rows) {
                    self.mender.push(row);
                    self.hand_over(&mut *take);
                }
            }
        }
    }

    fn hand_over(&mut self, mut take: impl FnMut(&[u64])) {
        while let Some(row) = self.mender.pop() {
            take(row);
        }
    }

    /// What has happened to a column so far.
    pub fn tally(&self, column: usize) -> Tally {
        self.mender.tally(column)
    }

    /// A warning for each column that was blank, or that had to be mended.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.opening_rows_left_out > 0 {
            let rows = count(self.opening_rows_left_out as u64, "row");
            warnings.push(format!(
                "the data opens with {rows} of zeros that no port could have counted on from; they are left out"
            ));
        }
        for (column, Supply { name, source, has_had_a_value }) in self.supplies.iter().enumerate() {
            if let Some(source) = source
                && !has_had_a_value
                && self.next_sample > 0
            {
                warnings.push(format!(
                    "the column {} has no values, so its rules gave no verdict",
                    source.name()
                ));
            }
            let tally = self.tally(column);
            for finding in tally.findings().into_iter().flatten() {
                let warning = finding.warning(name);
                warnings.push(match finding {
                    Finding::KeepsFalling if self.is_a_table => format!(
                        "{warning}; if each row holds that interval's count, give --per-interval; if the \
                         rows are of several ports, record each by itself"
                    ),
                    Finding::BadReading => format!("{warning} ({})", count(tally.bad_readings, "reading")),
                    _ => warning,
                });
            }
        }
        warnings
    }
}

/// A live run mends only what it polls. It believes a device's own samples and a program's own counters, so their
/// replay must too, and must also believe whatever was mended once.
fn treatment(run: &Run, wanted: &Wanted) -> Treatment {
    let mending = Treatment::of(wanted.column);
    // A table names no device. It may be from any collector, unless its rows have a device's own numbers.
    let is_from_a_device = !run.device().is_empty();
    let recorded_id = wanted.source.as_ref().and_then(|counter| CounterId::parse(counter.id()).ok());
    if is_from_a_device && recorded_id.is_some_and(|id| id.is_hardware() || id.source().name == "app") {
        return Treatment::NONE;
    }
    let is_hardware = CounterId::parse(wanted.column.id).is_ok_and(|id| id.is_hardware());
    if run.is_mended() || (is_hardware && run.timing() == Timing::Paced) {
        mending.believing()
    } else {
        mending
    }
}
