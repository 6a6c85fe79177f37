//! The metrics that `/metrics` has, and where in the statistics each one comes from.

mod devices;
mod disk;
mod look_back;
mod meters;
mod page;
mod pushes;
pub mod text;

use std::collections::BTreeMap;

use traceback_engine::{Latency, Meter, NoVerdictCause, RunInfo, Stats};

use super::health::Health;
use super::latest_events::LatestEvents;
use super::summary::{latencies, seconds};
use crate::families::{Bucket, Distribution, Family, Label, Value};
use crate::push::Tally;
use page::{Metric, Page};

use self::devices::{Device, Devices};

/// All that the metrics are made from.
pub struct Sources<'a> {
    pub stats: &'a Stats,
    /// The first track.
    pub run: &'a RunInfo,
    pub health: Health,
    pub meters: &'a [Meter],
    pub pushes: &'a [Tally],
    pub latest_events: &'a LatestEvents,
    pub has_reload_failed: bool,
}

pub fn gather(sources: &Sources) -> Vec<Family> {
    let Sources { stats, run, health, .. } = *sources;
    let devices = Devices::of(stats);
    let mut page = devices.page(run);
    let healthy = Metric::gauge("healthy", "1 while rules can be judged and no output is being lost.");
    page.single(healthy, u64::from(health.is_ok()));
    let samples = Metric::counter("samples_total", "Samples judged.");
    devices.each(&mut page, |page, device| page.single(samples, device.sum(|track| track.samples)));
    devices.each(&mut page, add_events);
    devices.each(&mut page, |page, device| add_latest_events(page, device, sources.latest_events));
    devices.each(&mut page, add_active_rules);
    let refused =
        Metric::gauge("reload_failed", "1 while the rules file, as it was last read, is not in force.");
    page.single(refused, u64::from(sources.has_reload_failed));
    page.single(Metric::gauge("blind", "1 while no rule can be judged."), u64::from(stats.blind));
    devices.each(&mut page, add_unjudged_rules);
    let silent = Metric::gauge("silent_tracks", "The device's tracks on which sampling has stopped.");
    devices.each(&mut page, |page, device| {
        page.single(silent, device.sum(|track| track.silence.is_some().into()))
    });
    add_blocked_outputs(&mut page, stats);
    add_losses(&mut page, stats, &devices);
    pushes::add(&mut page, stats, sources.pushes);
    let failures = Metric::counter("source_failures_total", "Times that the device had to be reopened.");
    devices.each(&mut page, |page, device| page.single(failures, device.sum(|track| track.source_failures)));
    disk::add(&mut page, stats);
    if let Some(kept) = &stats.look_back {
        look_back::add(&mut page, kept);
    }
    devices.each(&mut page, add_latest_values);
    meters::add(&mut page, sources.meters);
    for named in latencies(stats) {
        let (name, help) = (format!("{}_seconds", named.key), format!("The {}.", named.words));
        page.single(Metric::histogram(&name, &help), in_seconds(named.latency));
    }
    page.into_families()
}

fn in_seconds(latency: &Latency) -> Value {
    let mut buckets = Vec::new();
    for &(bound, at_most) in &latency.buckets {
        let bound = bound.as_secs_f64();
        buckets.push(Bucket { bound, label: bound.to_string(), at_most });
    }
    Value::Distribution(Distribution { buckets, count: latency.count, sum: latency.total.as_secs_f64() })
}

fn add_latest_events(page: &mut Page, device: &Device, latest: &LatestEvents) {
    let rules = device.rules().map(|rule| rule.name.as_str()).chain(["manual"]);
    let with_time = |rule| Some((rule, latest.begin_ns(device.name(), rule)? as f64 / 1e9));
    let metric = Metric::gauge("last_event_timestamp_seconds", "When the rule's latest event began.");
    page.by_label(metric, "rule", &rules.filter_map(with_time).collect());
}

/// Rules that have the same name share a series, and so does a rule called `manual` with the triggers.
fn add_events(page: &mut Page, device: &Device) {
    let mut events = BTreeMap::from([("manual", device.sum(|track| track.manual_events))]);
    for rule in device.rules() {
        let total = events.entry(&rule.name).or_default();
        *total = total.saturating_add(rule.events);
    }
    page.by_label(Metric::counter("events_total", "Events begun."), "rule", &events);
}

fn add_active_rules(page: &mut Page, device: &Device) {
    let mut active: BTreeMap<&str, u64> = BTreeMap::new();
    for rule in device.rules() {
        *active.entry(&rule.name).or_default() |= u64::from(rule.active);
    }
    page.by_label(Metric::gauge("rule_active", "1 while the rule has an event open."), "rule", &active);
}

/// Of rules that have the same name, a fault is shown before idleness, and then the one that has lasted longest.
fn add_unjudged_rules(page: &mut Page, device: &Device) {
    let mut unjudged: Vec<_> =
        device.rules().filter_map(|rule| Some((&rule.name, rule.no_verdict?))).collect();
    unjudged.sort_by_key(|(_, no_verdict)| (no_verdict.cause != NoVerdictCause::Idle, no_verdict.duration));
    let help = "For how long the rule has had no verdict. A rule that has one has no series.";
    let metric = Metric::gauge("rule_no_verdict_seconds", help);
    page.family(metric);
    for (name, no_verdict) in BTreeMap::from_iter(unjudged) {
        let labels = vec![Label::new("rule", name), Label::new("cause", no_verdict.cause.name())];
        page.add(metric, labels, seconds(no_verdict.duration));
    }
}

fn add_blocked_outputs(page: &mut Page, stats: &Stats) {
    let failing = Metric::gauge("output_failing", "1 while an output refuses writes, or is blocked.");
    page.single(failing, u64::from(stats.output_failing));
    let recording =
        Metric::gauge("recording_blocked_seconds", "For how long the recording has been blocked, or 0.");
    page.single(recording, stats.recording_blocked.map_or(0.0, seconds));
    let text_log =
        Metric::gauge("text_log_blocked_seconds", "For how long the text log has been blocked, or 0.");
    page.single(text_log, stats.text_log_blocked.map_or(0.0, seconds));
}

fn add_losses(page: &mut Page, stats: &Stats, devices: &Devices) {
    let lost =
        Metric::counter("lost_samples_total", "Samples lost by the source, or dropped before an output.");
    devices.each(page, |page, device| {
        page.by_label(lost, "cause", &BTreeMap::from([("source", device.sum(|track| track.lost_by_source))]));
    });
    let dropped = [("writer", stats.dropped_by_writer), ("text_log", stats.dropped_by_text_log)];
    page.by_label(lost, "cause", &BTreeMap::from(dropped));
    page.single(
        Metric::counter(
            "lost_markers_total",
            "Begins and ends that an output lacks, or has only as a count.",
        ),
        stats.markers_lost,
    );
}

/// Of counters that have the same name, the first that has a value is shown.
fn add_latest_values(page: &mut Page, device: &Device) {
    let mut latest = BTreeMap::new();
    for (name, value) in device.latest() {
        if let Some(value) = value {
            latest.entry(name.as_str()).or_insert(*value);
        }
    }
    page.by_label(Metric::gauge("latest_value", "Each counter's latest value."), "counter", &latest);
}
