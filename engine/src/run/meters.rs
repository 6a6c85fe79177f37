//! A run's meters as its handles see them, and how they are joined to its tracks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use traceback_eventlog::{CounterInfo, Header};

use super::state::{Run, TrackEntry};
use crate::output::run_info::RunInfo;
use crate::sync::clock;
use crate::track::metering::dial::Dial;
use crate::track::metering::{LONG_WINDOW_NS, Metering, SHORT_WINDOW_NS, counts_bytes, in_whole_periods};
use crate::track::track::Track;

/// What one counter has done, as far as that is known. It comes from [`Handle::meters`](crate::Handle::meters).
///
/// A counter whose kind is unknown is measured both as a total and as a gauge.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Meter {
    /// The track that it is on.
    pub run: RunInfo,
    /// The counter's name.
    pub name: String,
    /// Its ID.
    pub id: String,
    /// What it counts, such as `bytes`.
    pub unit: Option<String>,
    /// True for a gauge or a derived counter, and false for a running total.
    pub is_gauge: Option<bool>,
    /// The sum of a total's rises. It never falls, even if the counter is reset.
    pub counted: Option<u64>,
    /// A total's greatest rates in the last minute, over 1 ms and over 100 ms. A slow track has longer windows.
    pub peak_rates: Vec<PeakRate>,
    /// A gauge's least value in the last minute. That of a derived counter is over the shorter window.
    pub least: Option<f64>,
    /// Its greatest.
    pub greatest: Option<f64>,
    /// For a total of bytes, how long it has had each rate. The bins rise, and the last has no bound.
    pub rate_bins: Vec<RateBin>,
    /// The bytes of the time that is in those bins, which leaves out long gaps between samples.
    pub binned_bytes: u64,
}

/// A total's greatest rate over a length of time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PeakRate {
    /// That length.
    pub window: Duration,
    /// The rise a second, in the counter's own unit.
    pub per_second: f64,
}

/// The time that a total spent at rates above those of the bin before, up to a bound.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RateBin {
    /// The greatest rate in it, in bytes a second.
    pub bound: f64,
    /// The time.
    pub time: Duration,
}

/// What makes a counter of one run the same as one of another.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    device: String,
    name: String,
    id: String,
    is_gauge: Option<bool>,
    period_ns: u64,
}

/// The dials of a run that has ended, for the next to go on with.
#[derive(Default)]
pub(crate) struct EarlierDials(HashMap<Identity, Arc<Dial>>);

/// The counters that have a dial: those that are sampled, and then the derived ones.
fn metered_counters(header: &Header) -> impl Iterator<Item = CounterInfo> {
    let derived = header.derived.iter().map(|derived| CounterInfo {
        name: derived.name.clone(),
        id: derived.id.clone(),
        gauge: Some(true),
        unit: derived.unit.clone(),
    });
    header.counters.iter().cloned().chain(derived)
}

fn identities(header: &Header) -> impl Iterator<Item = Identity> {
    metered_counters(header).map(|CounterInfo { name, id, gauge, .. }| Identity {
        device: header.device.clone(),
        name,
        id,
        is_gauge: gauge,
        period_ns: header.period_ns,
    })
}

/// Has `track` meter its counters. Each earlier dial is taken at most once, since a dial has one writer.
pub(super) fn join(track: &mut Track, entry: &mut TrackEntry, earlier: &mut EarlierDials) {
    let header = entry.state.header.get();
    let dial_for =
        |identity| earlier.0.remove(&identity).unwrap_or_else(|| Arc::new(Dial::new(clock::now())));
    entry.dials = identities(&header).map(dial_for).collect();
    track.set_metering(Metering::new(&header, entry.dials.clone()));
}

impl Run {
    pub fn meters(&self) -> Vec<Meter> {
        let now = clock::now();
        let mut meters = Vec::new();
        for track in &self.tracks {
            let header = track.state.header.get();
            let run = RunInfo::new(header.clone());
            let counters = track.dials.iter().zip(metered_counters(&header));
            meters.extend(counters.map(|(dial, counter)| read(dial, counter, &run, now)));
        }
        meters
    }

    /// The run must have ended.
    pub fn dials_to_inherit(&self) -> EarlierDials {
        let mut earlier = EarlierDials::default();
        for track in &self.tracks {
            for (identity, dial) in identities(&track.state.header.get()).zip(&track.dials) {
                earlier.0.entry(identity).or_insert_with(|| dial.clone());
            }
        }
        earlier
    }
}

/// A window is a whole number of periods. It goes by its usual length unless that makes it over a quarter longer.
fn stated_window(usual_ns: u64, period: Duration) -> Duration {
    let real_ns = in_whole_periods(usual_ns, (period.as_nanos() as u64).max(1));
    Duration::from_nanos(if real_ns <= usual_ns + usual_ns / 4 { usual_ns } else { real_ns })
}

fn read(dial: &Dial, counter: CounterInfo, run: &RunInfo, now: Instant) -> Meter {
    let known = |value: f64| (!value.is_nan()).then_some(value);
    let peaks = dial.peaks(now);
    let peak_rate = |window_ns, rate| {
        Some(PeakRate { window: stated_window(window_ns, run.period()), per_second: known(rate)? })
    };
    let mut peak_rates = Vec::from_iter(peak_rate(SHORT_WINDOW_NS, peaks.short_rate));
    peak_rates.extend(peak_rate(LONG_WINDOW_NS, peaks.long_rate));
    peak_rates.dedup_by_key(|peak| peak.window);

    let counted = dial.counted();
    let mut rate_bins = Vec::new();
    if counts_bytes(&counter) && counted.is_some() {
        rate_bins
            .extend(dial.bins().map(|bin| RateBin { bound: bin.bound, time: Duration::from_nanos(bin.ns) }));
    }
    Meter {
        run: run.clone(),
        name: counter.name,
        id: counter.id,
        unit: counter.unit,
        is_gauge: counter.gauge,
        counted,
        peak_rates,
        least: known(peaks.least),
        greatest: known(peaks.greatest),
        rate_bins,
        binned_bytes: dial.binned_bytes(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_that_the_period_stretches_says_so() {
        let stated = |period_ms| stated_window(LONG_WINDOW_NS, Duration::from_millis(period_ms)).as_millis();
        assert_eq!([1, 30, 70, 100, 1000].map(stated), [100, 100, 140, 100, 1000]);
    }
}
