//! A run's statistics, for people and as JSON.

use std::time::Duration;

use serde_json::{Value, json};
use traceback_engine::{Latency, LookBackStats, NoVerdict, RuleStats, Stats, TrackStats, WriteStats};
use traceback_rules::words;
use tracing::{info, warn};

use crate::plural::count;
use crate::push::{ALL_KINDS, Tally};

/// One of the latencies that the engine measures, with its names.
pub struct NamedLatency<'a> {
    /// The start of its JSON key, and of its metric's name.
    pub key: &'static str,
    /// What a sentence calls it.
    pub words: &'static str,
    pub latency: &'a Latency,
}

pub fn latencies(stats: &Stats) -> [NamedLatency<'_>; 4] {
    [
        NamedLatency { key: "query", words: "query time", latency: &stats.query_time },
        NamedLatency { key: "evaluation", words: "evaluation time", latency: &stats.evaluation_time },
        NamedLatency { key: "detection_to_log", words: "detection to log", latency: &stats.detection_to_log },
        NamedLatency { key: "lateness", words: "lateness", latency: &stats.lateness },
    ]
}

/// The object that `--summary` writes, and that `/status` adds to.
pub fn json(stats: &Stats, pushes: &[Tally]) -> Value {
    let mut summary = json!({
        "samples": stats.samples,
        "lost_by_source": stats.lost_by_source,
        "dropped_by_writer": stats.dropped_by_writer,
        "dropped_by_text_log": stats.dropped_by_text_log,
        "markers_lost": stats.markers_lost,
        "source_failures": stats.source_failures,
        "events": stats.events,
        "rules": stats.tracks.iter().flat_map(|track| track.rules.iter().map(|rule| rule_json(track, rule))).collect::<Value>(),
        "tracks": stats.tracks.iter().map(track_json).collect::<Value>(),
        "faults": stats.faults,
        "recording_blocked_seconds": stats.recording_blocked.map(seconds),
        "text_log_blocked_seconds": stats.text_log_blocked.map(seconds),
        "evicted_events": stats.evicted_events,
        "max_write": stats.writes.as_ref().map(writes_json),
        "look_back": stats.look_back.as_ref().map(look_back_json),
    });
    for kind in &ALL_KINDS {
        let tally = pushes.iter().find(|tally| tally.kind.key == kind.key);
        summary[format!("{}_dropped", kind.key)] = tally.map_or(0, Tally::dropped).into();
    }
    for named in latencies(stats) {
        summary[format!("{}_ns", named.key)] = latency_json(named.latency);
    }
    summary
}

fn track_json(track: &TrackStats) -> Value {
    json!({
        "device": track.run.device(),
        "sources": track.run.sources(),
        "period_ns": track.run.period().as_nanos() as u64,
        "samples": track.samples,
        "lost_by_source": track.lost_by_source,
        "source_failures": track.source_failures,
        "silent_seconds": track.silence.map(seconds),
    })
}

fn rule_json(track: &TrackStats, rule: &RuleStats) -> Value {
    let no_verdict = rule.no_verdict.map(|no_verdict| {
        let NoVerdict { cause, duration, .. } = no_verdict;
        json!({"seconds": seconds(duration), "cause": cause.name(), "why": cause.to_string()})
    });
    let RuleStats { name, events, active, .. } = rule;
    json!({"name": name, "device": track.run.device(), "events": events, "active": active, "no_verdict": no_verdict})
}

/// In whole milliseconds, rounded up so that a fault never lasts for 0.
pub fn seconds(time: Duration) -> f64 {
    (time.as_millis() + 1) as f64 / 1000.0
}

fn look_back_json(look_back: &LookBackStats) -> Value {
    json!({
        "keep_seconds": look_back.keep.as_secs_f64(),
        "whole_seconds": look_back.whole.as_secs_f64(),
        "reach_seconds": look_back.reach.as_secs_f64(),
        "bytes": look_back.bytes,
        "limit_bytes": look_back.limit_bytes,
        "dropped_rows": look_back.dropped_rows,
    })
}

fn writes_json(writes: &WriteStats) -> Value {
    json!({
        "limit_bytes": writes.limit_bytes,
        "written_bytes": writes.written_bytes,
        "withheld_rows": writes.withheld_rows,
        "withheld_events": writes.withheld_events,
        "limited_rules": writes.limited_rules,
    })
}

fn latency_json(latency: &Latency) -> Value {
    let ns = |time: Duration| time.as_nanos() as u64;
    json!({"count": latency.count, "p50": ns(latency.p50), "p99": ns(latency.p99), "max": ns(latency.max)})
}

/// Logs the lines that end a run.
pub fn log(stats: &Stats, pushes: &[Tally]) {
    for tally in pushes.iter().filter(|tally| tally.dropped() > 0) {
        warn!("{}: {} did not arrive", tally.kind.title, count(tally.dropped(), "record"));
    }
    info!(
        "summary: {}, {}, {} lost by the source, {} dropped by the writer",
        count(stats.samples, "sample"),
        count(stats.events, "event"),
        stats.lost_by_source,
        stats.dropped_by_writer
    );
    if let Some(writes) = stats.writes.as_ref().filter(|writes| writes.withheld_rows > 0) {
        info!(
            "--max-write left out {}, and the markers of {}",
            count(writes.withheld_rows, "row"),
            count(writes.withheld_events, "event")
        );
    }
    for NamedLatency { words, latency, .. } in latencies(stats) {
        if latency.count > 0 {
            info!("{words}: p50 {}, p99 {}, max {}", said(latency.p50), said(latency.p99), said(latency.max));
        }
    }
}

fn said(time: Duration) -> String {
    words::duration(time.as_nanos() as f64)
}

/// Why the run counts as failed, with a line for each cause.
pub fn shortfalls(stats: &Stats) -> Vec<String> {
    let mut lines = Vec::new();
    if stats.dropped_by_writer > 0 {
        let rows = count(stats.dropped_by_writer, "row");
        lines.push(format!("output was lost: {rows} could not be written"));
    }
    // With no recording, both counts are of the text log's rows, and one line is enough.
    if stats.dropped_by_text_log > 0 && stats.dropped_by_text_log != stats.dropped_by_writer {
        let rows = count(stats.dropped_by_text_log, "row");
        lines.push(format!("output was lost: {rows} did not reach the text log"));
    }
    if stats.markers_lost > 0 {
        let markers = count(stats.markers_lost, "marker");
        lines.push(format!("output was lost: {markers} could only be counted"));
    }
    lines.extend_from_slice(&stats.faults);
    lines
}
