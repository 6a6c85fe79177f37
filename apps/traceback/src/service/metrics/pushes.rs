//! The metrics of what was not passed on.

use std::collections::BTreeMap;

use traceback_engine::Stats;

use super::page::{Metric, Page};
use crate::families::Label;
use crate::push::{OTLP, Tally};

const DROPPED_EVENTS: Metric =
    Metric::counter("dropped_notifications_total", "Begins and ends that were not passed on.");
const DROPPED_READINGS: Metric =
    Metric::counter("dropped_readings_total", "Values of metrics or counters that an output did not get.");
const FAILING: Metric =
    Metric::gauge("push_failing", "1 while the latest try to send to an output has failed.");

pub fn add(page: &mut Page, stats: &Stats, tallies: &[Tally]) {
    // OTLP has its series even when it is off.
    let mut dropped_events = BTreeMap::from([("subscriber", stats.notices_dropped), (OTLP.key, 0)]);
    for Tally { kind, progress } in tallies {
        if kind.takes_events() {
            dropped_events.insert(kind.key, progress.dropped.events);
        }
        let output = || vec![Label::new("output", kind.key)];
        if kind.takes_readings {
            page.add(DROPPED_READINGS, output(), progress.dropped.readings);
        }
        page.add(FAILING, output(), u64::from(progress.is_failing));
    }
    page.by_label(DROPPED_EVENTS, "cause", &dropped_events);
}
