//! The columns of a window: those of a track's counters that were asked for, and those that thinning adds.

use traceback_rows::{Layout, sample, time_ns};

use super::thinner::thinned_layout;
use crate::header::{CounterInfo, Header, RuleInfo, ThinnedInfo};
use crate::window_info::StepColumns;

/// What stands in place of the conditions of a rule whose counters a window lacks.
const LEFT_OUT: &str = "its conditions match, on counters that this file leaves out";

/// Some of a track's counters.
pub(super) struct Choice {
    /// Their indexes, in order.
    kept: Vec<usize>,
    /// How many the track has.
    of: usize,
}

/// Whether `header` has a counter, sampled or derived, with this name or ID.
pub(super) fn has_counter(header: &Header, name: &str) -> bool {
    !Choice::of(header, &[name]).is_empty()
}

impl Choice {
    /// The counters with these names or IDs, and those that derived ones with them are made of. No names mean all.
    pub fn of(header: &Header, names: &[&str]) -> Self {
        let is_named =
            |name: &str, id: &str| names.iter().any(|&it| it == name || it.eq_ignore_ascii_case(id));
        let is_wanted = |&index: &usize| {
            let CounterInfo { name, id, .. } = &header.counters[index];
            let mut users = header.derived.iter().filter(|it| it.counter == index || it.per == index);
            names.is_empty()
                || is_named(name, id)
                || users.any(|derived| is_named(&derived.name, &derived.id))
        };
        Self { kept: (0..header.counters.len()).filter(is_wanted).collect(), of: header.counters.len() }
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    fn place_of(&self, index: usize) -> Option<usize> {
        self.kept.binary_search(&index).ok()
    }

    /// The header of the rows that have only these counters.
    pub fn header(&self, whole: &Header) -> Header {
        let mut header = whole.clone();
        header.counters = self.kept.iter().map(|&index| whole.counters[index].clone()).collect();
        header.derived.retain_mut(|derived| {
            let places = self.place_of(derived.counter).zip(self.place_of(derived.per));
            places.inspect(|&places| (derived.counter, derived.per) = places).is_some()
        });
        for rule in header.rules.iter_mut().chain(header.later_rules.values_mut()) {
            if self.renumber(rule).is_none() {
                rule.conditions.clear();
                rule.elsewhere = vec![LEFT_OUT.to_owned()];
            }
        }
        header
    }

    /// `None` if the rule uses a counter that is not kept.
    fn renumber(&self, rule: &mut RuleInfo) -> Option<()> {
        for condition in &mut rule.conditions {
            condition.counter = self.place_of(condition.counter)?;
            if let Some(per) = &mut condition.per {
                *per = self.place_of(*per)?;
            }
        }
        Some(())
    }

    /// `rows`, which have this `layout`, with only these counters. `room` is used if that leaves any out.
    pub fn rows<'a>(&self, layout: Layout, rows: &'a [u64], room: &'a mut Vec<u64>) -> &'a [u64] {
        if self.kept.len() == self.of {
            return rows;
        }
        let mut columns = self.kept.clone();
        if layout.counters() > self.of {
            let at = StepColumns::after(self.of);
            columns.extend(self.kept.iter().map(|&index| at.least(index)));
            columns.extend(self.kept.iter().map(|&index| at.greatest(index)));
            columns.push(at.samples());
        }
        let narrow = Layout::new(columns.len(), layout.is_masked());
        room.clear();
        room.resize(layout.rows(rows).len() * narrow.width(), 0);
        for (row, out) in layout.rows(rows).zip(narrow.rows_mut(room)) {
            traceback_rows::stamp(out, sample(row), time_ns(row));
            for (place, &column) in columns.iter().enumerate() {
                narrow.set_value(out, place, row[traceback_rows::value_word(column)]);
                if layout.is_missing(row, column) {
                    narrow.set_missing(out, place);
                }
            }
        }
        room
    }
}

/// The header of rows that may be thinned to steps of this length.
pub(super) fn thinned_header(mut header: Header, step_ns: u64) -> Header {
    let counters = header.counters.clone();
    let column = |name: String, unit| CounterInfo { name, id: String::new(), gauge: Some(true), unit };
    for extreme in ["least", "greatest"] {
        header
            .counters
            .extend(counters.iter().map(|it| column(format!("{}_{extreme}", it.name), it.unit.clone())));
    }
    header.counters.push(column("samples".to_owned(), None));
    Header { masked: true, thinned: Some(ThinnedInfo { step_ns, counters: counters.len() }), ..header }
}

/// Appends whole `rows`, which have this `layout`, to thinned ones. They have nothing in the columns of a step.
pub(super) fn widen(layout: Layout, rows: &[u64], out: &mut Vec<u64>) {
    let wide = thinned_layout(layout.counters());
    let mut next = vec![0; wide.width()];
    wide.set_all_missing(&mut next);

    for row in layout.rows(rows) {
        traceback_rows::stamp(&mut next, sample(row), time_ns(row));
        for counter in 0..layout.counters() {
            match layout.value(row, counter) {
                Some(value) => wide.set_value(&mut next, counter, value),
                None => wide.set_missing(&mut next, counter),
            }
        }
        out.extend_from_slice(&next);
    }
}
