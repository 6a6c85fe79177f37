//! What eviction has taken out of some files, summed over them.

use std::collections::BTreeMap;
use std::fmt;

use traceback_eventlog::recording::Part;

use crate::run::Run;

/// Events of one rule that a recorder deleted to stay within its disk budget.
///
/// Its text is a whole sentence for a person.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evicted {
    /// The recorder's host.
    pub host: String,
    /// The recorder's device. It is empty if the recorder had several tracks, whose events are counted together.
    pub device: String,
    /// The rule's name.
    pub rule: String,
    /// How many events.
    pub events: u64,
    /// The host's UTC when the first of them was detected.
    pub first_utc_ns: u64,
    /// The same for the last of them.
    pub last_utc_ns: u64,
}

impl Evicted {
    /// One for each rule of each recorder, with the most events first. Each file comes with its first run.
    pub(crate) fn sum<'a>(files: impl IntoIterator<Item = (&'a Part, &'a Run)>) -> Vec<Self> {
        let mut sums: BTreeMap<[&str; 3], Self> = BTreeMap::new();
        for (part, run) in files {
            let (host, device) = (run.host(), if run.track().is_some() { "" } else { run.device() });
            for listed in part.evicted.iter().filter(|listed| listed.events > 0) {
                let sum = sums.entry([host, device, &listed.rule]).or_insert_with(|| Self {
                    host: host.to_owned(),
                    device: device.to_owned(),
                    rule: listed.rule.clone(),
                    events: 0,
                    first_utc_ns: u64::MAX,
                    last_utc_ns: 0,
                });
                sum.events = sum.events.saturating_add(listed.events);
                sum.first_utc_ns = sum.first_utc_ns.min(listed.first_utc_ns);
                sum.last_utc_ns = sum.last_utc_ns.max(listed.last_utc_ns);
            }
        }
        let mut sums: Vec<Self> = sums.into_values().collect();
        sums.sort_by_key(|sum| std::cmp::Reverse(sum.events));
        sums
    }
}

impl fmt::Display for Evicted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, device, rule, events, .. } = self;
        let place = format!("{host} {device}");
        let whose = format!("of rule {rule:?} on {}", place.trim());
        let (first, last) = (date(self.first_utc_ns), date(self.last_utc_ns));
        match events {
            1 => write!(out, "1 event {whose} at {first} was evicted")?,
            _ => write!(out, "{events} events {whose} between {first} and {last} were evicted")?,
        }
        out.write_str(" to stay within --max-disk")
    }
}

fn date(utc_ns: u64) -> String {
    // Every count of nanoseconds that 64 bits can hold is a date within the range of a timestamp.
    format!("{:.0}", jiff::Timestamp::from_nanosecond(utc_ns.into()).unwrap_or_default())
}
