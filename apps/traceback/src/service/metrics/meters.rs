//! The metrics of what each counter did between two scrapes: its peaks, its count, and its time at each rate.

use std::collections::HashSet;
use std::time::Duration;

use traceback_engine::Meter;

use super::page::{Metric, Page};
use crate::families::{Bucket, Distribution, Label, Value};

const INFO: Metric = Metric::gauge("value_info", "Always 1. Its labels say what the counter is.");
const COUNTED: Metric =
    Metric::counter("counted_total", "What a running total has risen by, in its own unit.");
const PEAK_RATE: Metric =
    Metric::gauge("peak_rate", "A total's greatest rise a second over the window, in the last minute.");
const GREATEST: Metric = Metric::gauge("greatest_value", "A gauge's greatest value in the last minute.");
const LEAST: Metric = Metric::gauge("least_value", "A gauge's least value in the last minute.");
const BYTE_RATE: Metric = Metric::histogram(
    "byte_rate",
    "How many milliseconds a total of bytes has spent at each rate, in bytes a second.",
);

/// Of a device's counters that have the same name, the first is shown.
pub fn add(page: &mut Page, meters: &[Meter]) {
    let mut shown = HashSet::new();
    for of_device in meters.chunk_by(|one, next| one.run.device() == next.run.device()) {
        page.about(&of_device[0].run, |page| {
            for meter in of_device.iter().filter(|meter| shown.insert((meter.run.device(), &meter.name))) {
                add_meter(page, meter);
            }
        });
    }
}

fn add_meter(page: &mut Page, meter: &Meter) {
    let counter = || Label::new("counter", &meter.name);
    let kind = match meter.is_gauge {
        Some(true) => "gauge",
        Some(false) => "total",
        None => "unknown",
    };
    let unit = meter.unit.as_deref().unwrap_or("unknown");
    let facts =
        vec![counter(), Label::new("data_id", &meter.id), Label::new("kind", kind), Label::new("unit", unit)];
    page.add(INFO, facts, 1);
    if let Some(counted) = meter.counted {
        page.add(COUNTED, vec![counter()], counted);
    }
    for peak in &meter.peak_rates {
        page.add(
            PEAK_RATE,
            vec![counter(), Label::new("window", &window_label(peak.window))],
            peak.per_second,
        );
    }
    if let (Some(least), Some(greatest)) = (meter.least, meter.greatest) {
        page.add(GREATEST, vec![counter()], greatest);
        page.add(LEAST, vec![counter()], least);
    }
    if !meter.rate_bins.is_empty() {
        page.add(BYTE_RATE, vec![counter()], Value::Distribution(byte_rates(meter)));
    }
}

/// Such as `1ms`, `2.5ms` or `10s`.
fn window_label(window: Duration) -> String {
    format!("{window:?}")
}

/// A histogram with one observation for each millisecond, which is that millisecond's rate.
fn byte_rates(meter: &Meter) -> Distribution {
    let mut distribution =
        Distribution { buckets: Vec::new(), count: 0, sum: meter.binned_bytes as f64 * 1000.0 };
    for bin in &meter.rate_bins {
        // Each bin is rounded by itself, so that no difference between two buckets can ever fall.
        distribution.count += bin.time.as_millis() as u64;
        if bin.bound.is_finite() {
            let label = bound_label(bin.bound);
            distribution.buckets.push(Bucket { bound: bin.bound, label, at_most: distribution.count });
        }
    }
    distribution
}

/// A bound of 0 or of a million and more, as `4.5e+10`. Prometheus 3 rewrites any other spelling to this, and 2 does not.
fn bound_label(bound: f64) -> String {
    match format!("{bound:e}").split_once('e') {
        Some((digits, exponent)) if bound > 0.0 => format!("{digits}e+{exponent:0>2}"),
        _ => "0.0".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_spelled_as_the_queries_have_them() {
        assert_eq!([0.0, 1.25e6, 4.5e10, 1e11].map(bound_label), ["0.0", "1.25e+06", "4.5e+10", "1e+11"]);
        let windows = [1000, 2500, 100_000, 10_000_000].map(|us| window_label(Duration::from_micros(us)));
        assert_eq!(windows, ["1ms", "2.5ms", "100ms", "10s"]);
    }
}
