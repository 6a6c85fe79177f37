//! The metrics that `/metrics` has, and where in the statistics each one comes from.

mod devices;
mod disk;
mod look_back;
mod page;

use std::collections::BTreeMap;

use traceback_engine::{NoVerdictCause, RunInfo, Stats};

use super::health::Health;
use super::summary::{latencies, seconds};
use page::{Caused, Metric, Page};

use self::devices::{Device, Devices};

/// The whole page, in Prometheus's text format.
pub fn render(stats: &Stats, run: &RunInfo, health: Health, otlp_dropped: u64) -> String {
    let devices = Devices::of(stats);
    let mut page = devices.page(run);
    let healthy = Metric::gauge("healthy", "1 while rules can be judged and no output is being lost.");
    page.single(healthy, u64::from(health.is_ok()));
    let samples = Metric::counter("samples_total", "Samples judged.");
    devices.each(&mut page, |page, device| page.single(samples, device.sum(|track| track.samples)));
    devices.each(&mut page, add_events);
    devices.each(&mut page, add_active_rules);
    page.single(Metric::gauge("blind", "1 while no rule can be judged."), u64::from(stats.blind));
    devices.each(&mut page, add_unjudged_rules);
    let silent = Metric::gauge("silent_tracks", "The device's tracks on which sampling has stopped.");
    devices.each(&mut page, |page, device| {
        page.single(silent, device.sum(|track| track.silence.is_some().into()))
    });
    add_blocked_outputs(&mut page, stats);
    add_losses(&mut page, stats, &devices, otlp_dropped);
    let failures = Metric::counter("source_failures_total", "Times that the device had to be reopened.");
    devices.each(&mut page, |page, device| page.single(failures, device.sum(|track| track.source_failures)));
    disk::add(&mut page, stats);
    if let Some(kept) = &stats.look_back {
        look_back::add(&mut page, kept);
    }
    devices.each(&mut page, add_latest_values);
    for named in latencies(stats) {
        page.histogram(&format!("{}_seconds", named.key), &format!("The {}.", named.words), named.latency);
    }
    page.into_text()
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
    let mut series = BTreeMap::new();
    for (name, no_verdict) in unjudged {
        series.insert(
            name.as_str(),
            Caused { cause: no_verdict.cause.name(), value: seconds(no_verdict.duration) },
        );
    }
    let help = "For how long the rule has had no verdict. A rule that has one has no series.";
    page.by_rule_and_cause(Metric::gauge("rule_no_verdict_seconds", help), &series);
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

fn add_losses(page: &mut Page, stats: &Stats, devices: &Devices, otlp_dropped: u64) {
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
    page.by_label(
        Metric::counter("dropped_notifications_total", "Begins and ends that were not passed on."),
        "cause",
        &BTreeMap::from([("subscriber", stats.notices_dropped), ("otlp", otlp_dropped)]),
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
