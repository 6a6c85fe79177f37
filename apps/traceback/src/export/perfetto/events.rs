//! Events as slices, on a track for each rule.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use traceback_read::Event;

use super::trace::{Detail, Shape, Trace, TrackId};

#[derive(PartialEq, Eq, Hash)]
struct RuleKey {
    device: TrackId,
    rule: String,
}

#[derive(Default)]
pub struct Slices {
    /// For each rule, the times of the latest slice on each of its lanes.
    lanes: HashMap<RuleKey, Vec<Range<u64>>>,
}

impl Slices {
    pub fn write(&mut self, trace: &mut Trace, event: &Event) -> io::Result<()> {
        let (rule, times) = (event.rule().name(), times(event));
        let device = trace.device_of(event.run())?;
        let lanes = self.lanes.entry(RuleKey { device, rule: rule.to_owned() }).or_default();
        // A recording and a fetched copy of it have the same event.
        if lanes.contains(&times) {
            return Ok(());
        }
        let lane = lanes.iter().position(|latest| latest.end <= times.start).unwrap_or(lanes.len());
        lanes.resize(lanes.len().max(lane + 1), 0..0);
        lanes[lane] = times.clone();
        let track = trace.track(Some(device), &format!("event: {rule}"), Shape::Slices { lane })?;
        trace.slice(track, rule, times, details(event))
    }
}

/// From its begin to where it was last seen, by the best estimate of UTC.
pub fn times(event: &Event) -> Range<u64> {
    let utc_ns = |sample, ns| event.clock_at(sample, ns).to_utc_ns(ns);
    let begin_ns = utc_ns(event.begin_sample(), event.begin_ns());
    let last_ns = event.last_seen_sample().zip(event.last_seen_ns()).map(|(sample, ns)| utc_ns(sample, ns));
    begin_ns..last_ns.unwrap_or(begin_ns).max(begin_ns)
}

fn details(event: &Event) -> Vec<Detail> {
    let mut details = Vec::new();
    let mut add = |name: &str, text: Option<String>| {
        details.extend(text.map(|text| Detail { name: name.to_owned(), text }))
    };
    add("event", Some(event.number().to_string()));
    add("value", event.value().map(|value| value.to_string()));
    add("peak", event.peak().map(|peak| peak.to_string()));
    add("reason", event.reason().map(str::to_owned));
    add("end", event.end_sample().is_none().then(|| "not in these files".to_owned()));
    for (key, value) in event.run().labels() {
        add(&format!("label_{key}"), Some(value.clone()));
    }
    details
}
