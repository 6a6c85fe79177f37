//! Works out a run's derived counters as its rows are read, so that everything after that sees ordinary gauges.

use std::sync::Arc;

use traceback_eventlog::{CounterInfo, DerivedInfo, Header};
use traceback_rows::{Layout, sample, time_ns};
use traceback_rules::Derived;

/// The header of rows that have a gauge for each derived counter after the sampled ones.
pub(crate) fn widened(stored: &Arc<Header>) -> Arc<Header> {
    if stored.derived.is_empty() {
        return stored.clone();
    }
    let mut header = Header { masked: true, ..Header::clone(stored) };
    let step_columns = header.counters.split_off(stored.own_counters().len());
    for DerivedInfo { name, id, unit, .. } in &stored.derived {
        header.counters.push(CounterInfo {
            name: name.clone(),
            id: id.clone(),
            gauge: Some(true),
            unit: unit.clone(),
        });
    }
    header.counters.extend(step_columns);
    Arc::new(header)
}

/// Widens the rows of one run at a time.
#[derive(Default)]
pub(crate) struct Widener {
    /// The stored row before the next. It is empty at the start of a run.
    previous: Vec<u64>,
    rows: Vec<u64>,
}

impl Widener {
    pub fn begin_run(&mut self) {
        self.previous.clear();
    }

    pub fn widen(&mut self, stored: &Header, rows: &[u64]) -> &[u64] {
        let narrow = stored.layout();
        let wide = Layout::masked(stored.counters.len() + stored.derived.len());
        self.rows.clear();
        self.rows.resize(narrow.rows(rows).len() * wide.width(), 0);
        for (row, out) in narrow.rows(rows).zip(wide.rows_mut(&mut self.rows)) {
            traceback_rows::stamp(out, sample(row), time_ns(row));
            wide.set_all_missing(out);
            // A row that begins a capture has nothing to do with the last one of the capture before.
            let is_near = !self.previous.is_empty()
                && stored.first_sample_in(row).wrapping_sub(sample(&self.previous)) <= stored.depth;
            let sampled = stored.own_counters().len();
            let readings = (0..sampled).map(|column| narrow.value(row, column));
            let of_the_step = (sampled..stored.counters.len()).map(|column| narrow.value(row, column));
            let quotients =
                stored.derived.iter().map(|it| is_near.then(|| quotient(it, narrow, &self.previous, row))?);
            for (column, value) in readings.chain(quotients).chain(of_the_step).enumerate() {
                if let Some(value) = value {
                    wide.set_value(out, column, value);
                }
            }
            row.clone_into(&mut self.previous);
        }
        &self.rows
    }
}

/// It is rounded to the nearest whole number. There is none where the divisor has not risen, or either total fell.
fn quotient(derived: &DerivedInfo, layout: Layout, previous: &[u64], row: &[u64]) -> Option<u64> {
    let rise =
        |column| layout.value(row, column)?.checked_sub(layout.value(previous, column)?).map(u128::from);
    let scale = if derived.unit.as_deref() == Some(Derived::SHARE_UNIT) { 1_000_000 } else { 1 };
    let divisor = rise(derived.per)?;
    (rise(derived.counter)? * scale + divisor / 2).checked_div(divisor)?.try_into().ok()
}
