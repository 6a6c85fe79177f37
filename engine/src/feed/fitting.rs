//! Finds out what the columns of a rules file come to on one device.
//!
//! A file of plain, required columns asks the device nothing here. Opening it will refuse what it lacks.

use std::collections::BTreeMap;

use traceback_columns::matches_of;
use traceback_diag_sampler::catalogue::CounterId;
use traceback_diag_sampler::{OpenRequest, Port, discover, inventory};
use traceback_rules::{Counter, Fit, Match, RuleSet, words};

use crate::error::Error;

/// A warning names this many columns, and counts the rest.
const MOST_NAMED: usize = 8;

/// Fits some columns of `set` to one owner: a device, or the host.
pub(super) struct Fitting<'a> {
    pub set: &'a RuleSet,
    /// It is empty for the host.
    pub device: &'a str,
    pub force: bool,
    pub warnings: &'a mut Vec<String>,
    /// All devices of the run.
    pub devices: &'a [String],
}

impl Fitting<'_> {
    /// Fills in `fit` for the `columns` of the file that are this owner's.
    pub fn fill(&mut self, columns: &[usize], fit: &mut Fit) -> Result<(), Error> {
        for &column in columns {
            fit.columns[column] = self.candidates(&self.set.counters[column]);
        }
        let causes = self.drop_what_is_lacking(columns, fit);
        self.report_empty(columns, fit, &causes)?;
        let mut counters: Vec<&mut Counter> =
            fit.columns.iter_mut().flatten().map(|each| &mut each.counter).collect();
        if counters.iter().any(|counter| Port::is_left_open_by(&counter.id)) {
            let port = Port::of_device(self.device).unwrap_or_default();
            counters.iter_mut().for_each(|counter| counter.id = port.fill_in(&counter.id));
            self.warnings.extend(port.assumption);
        }
        Ok(())
    }

    fn candidates(&self, column: &Counter) -> Vec<Match> {
        match CounterId::parse(&column.id) {
            Ok(pattern) if pattern.is_pattern() => {
                matches_of(column, inventory::matches(&pattern, self.device))
            }
            _ => vec![Match::plain(column.clone())],
        }
    }

    /// Asks each source once about all its counters that may be left out. Returns a cause for each such column.
    fn drop_what_is_lacking(&self, columns: &[usize], fit: &mut Fit) -> BTreeMap<usize, String> {
        let mut doubts: BTreeMap<&str, Vec<Doubt>> = BTreeMap::new();
        for &column in columns {
            let declared = &self.set.counters[column];
            for each in &fit.columns[column] {
                let Ok(id) = CounterId::parse(&each.counter.id) else { continue };
                if may_be_left_out(declared) || (declared.origin.is_pattern && id.is_hardware()) {
                    doubts.entry(id.source().name).or_default().push(Doubt { column, id });
                }
            }
        }
        let mut causes = BTreeMap::new();
        for doubts in doubts.into_values() {
            let ids: Vec<CounterId> = doubts.iter().map(|doubt| doubt.id.clone()).collect();

            for (Doubt { column, id }, cause) in doubts.into_iter().zip(self.lacking(&ids)) {
                if let Some(cause) = cause {
                    fit.columns[column].retain(|each| each.counter.id != id.to_string());
                    causes.insert(column, cause);
                }
            }
        }
        causes
    }

    /// Why the device lacks each of `ids`, if it does. A card that cannot be asked now is taken to be like the first that
    /// can. If it kept a counter that such cards lack, it could not be opened later either.
    fn lacking(&self, ids: &[CounterId]) -> Vec<Option<String>> {
        let ask = |device, force| {
            inventory::lacking(ids, &OpenRequest { device, period_ns: self.set.period_ns, force })
        };
        let like_another = || {
            self.devices.iter().filter(|&other| other != self.device).find_map(|other| {
                let assumed =
                    |_| format!("it cannot be asked now, and is taken to be like {other}, which lacks that");
                Some(ask(other, false)?.into_iter().map(|cause| cause.map(assumed)).collect())
            })
        };
        ask(self.device, self.force).or_else(like_another).unwrap_or_else(|| vec![None; ids.len()])
    }

    /// Warns of the columns that have come to nothing, once for each cause, or refuses one that is required.
    fn report_empty(
        &mut self,
        columns: &[usize],
        fit: &Fit,
        causes: &BTreeMap<usize, String>,
    ) -> Result<(), Error> {
        let owner = if self.device.is_empty() { "this host" } else { self.device };
        let mut names_by_cause: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for column in columns.iter().filter(|&&column| fit.columns[column].is_empty()) {
            let declared = &self.set.counters[*column];
            let cause = causes.get(column).map_or("no counter matches", String::as_str);
            if !may_be_left_out(declared) {
                return Err(Error::Config(format!(
                    "{owner} has nothing for {}: {cause}; correct it, or add \"optional\": true",
                    declared.id
                )));
            }
            names_by_cause.entry(cause).or_default().push(&declared.name);
        }
        for (cause, names) in names_by_cause {
            let more = names.len().saturating_sub(MOST_NAMED);
            let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
            let named = names[..names.len() - more].join(", ");
            self.warnings
                .push(format!("{owner}: leaving out {named}{rest}, with any rules on that: {cause}"));
        }
        Ok(())
    }

    /// Lengthens the period of an interface's counters where their reads take too much of it, unless it is stated.
    pub fn slow_down_costly_reads(&mut self, fit: &mut Fit) {
        let mut by_period: BTreeMap<u64, Vec<&mut Counter>> = BTreeMap::new();
        for Match { counter, .. } in fit.columns.iter_mut().flatten() {
            if !counter.is_period_stated && CounterId::parse(&counter.id).is_ok_and(|id| id.is_of_interface())
            {
                by_period.entry(counter.period_ns.unwrap_or(self.set.period_ns)).or_default().push(counter);
            }
        }
        for (period_ns, counters) in by_period {
            let ids = counters.iter().map(|counter| counter.id.as_str());
            let Some(cost) = discover::read_cost(self.device, ids, period_ns) else { continue };
            let Some(needed) = cost.longer_period() else { continue };
            let longer_ns = round_period(needed.as_nanos() as u64);
            counters.into_iter().for_each(|counter| counter.period_ns = Some(longer_ns));
            self.warnings.push(format!(
                "{}: {cost}, so they are read every {} and not every {}; state a \"period\" to choose for yourself",
                self.device,
                words::duration(longer_ns as f64),
                words::duration(period_ns as f64)
            ));
        }
    }
}

/// A counter that its source is asked about.
struct Doubt {
    column: usize,
    id: CounterId,
}

fn may_be_left_out(column: &Counter) -> bool {
    column.is_optional || CounterId::parse(&column.id).is_ok_and(|id| id.source().may_be_lacking())
}

/// Puts `port` in each ID that says `port=device`. The outputs hold only whole IDs.
pub(crate) fn put_on_port(counters: &mut [Counter], port: &Port) {
    for counter in counters {
        counter.id = port.fill_in(&counter.id);
    }
}

/// The next of 1, 2, 5, 10 and so on, so that a little noise in the cost does not give each run another period.
fn round_period(least_ns: u64) -> u64 {
    let power = 10u64.pow(least_ns.max(1).ilog10());
    [1, 2, 5].map(|digit| digit * power).into_iter().find(|&round| round >= least_ns).unwrap_or(10 * power)
}
