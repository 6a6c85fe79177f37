//! What a run has done so far, added up over its tracks and files.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use traceback_eventlog::disk::Kind;

use super::look_back::{LookBackStats, RunsLookBack};
use super::no_verdict::{NoVerdict, NoVerdictCause, Outlook};
use super::reload::RulesInForce;
use super::state::{Run, TrackEntry};
use crate::output::run_info::RunInfo;
use crate::sync::timing::Latency;
use crate::sync::{clock, lock};
use crate::track::state::SourceState;

/// Live statistics, and at the end the run's summary.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Samples judged.
    pub samples: u64,
    /// Samples that the source lost, or that found the input ring full.
    pub lost_by_source: u64,
    /// Rows that should be in the recording and are not; with no recording, in the text log. Once an
    /// output has been given up, this and the next two may include up to 30 ms of its last writes.
    pub dropped_by_writer: u64,
    /// Rows that should be in the text log and are not.
    pub dropped_by_text_log: u64,
    /// Begin and end markers that an output lacks, or has only as a count.
    pub markers_lost: u64,
    /// Notices that a slow subscriber did not get.
    pub notices_dropped: u64,
    /// Events begun, manual ones included.
    pub events: u64,
    /// Those that a trigger began.
    pub manual_events: u64,
    /// Times that the source failed and had to be reopened.
    pub source_failures: u64,
    /// Bytes in the outputs' files, those of earlier runs included.
    pub disk_bytes: u64,
    /// Events that this run has evicted from the recording, to keep within the disk budget.
    pub evicted_events: u64,
    /// How the day's writes stand against [`Builder::max_write`](crate::Builder::max_write), if that was set.
    pub writes: Option<WriteStats>,
    /// How far the [look-back](crate::Builder::keep) reaches, if there is one.
    pub look_back: Option<LookBackStats>,
    /// How long ago the latest sample of any track arrived, or the run began if none has.
    pub since_last_sample: Duration,
    /// How long ago any sampler last went round its loop, with or without a sample: for a watchdog.
    pub since_last_poll: Duration,
    /// Whether an output is refusing writes at this moment, or is blocked.
    pub output_failing: bool,
    /// For how long the recording has taken nothing, once that is 3 seconds: a call to it has not returned.
    pub recording_blocked: Option<Duration>,
    /// The same for the text log.
    pub text_log_blocked: Option<Duration>,
    /// Whether no rule can be judged: each has [`RuleStats::no_verdict`], and none for being idle. With no
    /// rules, whether no value arrives.
    pub blind: bool,
    /// The rules in force.
    pub rules: Vec<RuleStats>,
    /// Each counter's name and latest value, if it has one.
    pub latest: Vec<(String, Option<u64>)>,
    /// One read of the source.
    pub query_time: Latency,
    /// Judging one block of rows.
    pub evaluation_time: Latency,
    /// From detecting a begin or an end to having written it.
    pub detection_to_log: Latency,
    /// How long after its deadline a timed source was read.
    pub lateness: Latency,
    /// Each track's share, in order. The figures above are those of all together, and the latencies the first's.
    pub tracks: Vec<TrackStats>,
    /// What went wrong for good: a thread that panicked, an output that could not be finished.
    pub faults: Vec<String>,
}

/// One track's share of [`Stats`], whose fields of the same names say more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrackStats {
    /// Its device, its sources, its period and its labels.
    pub run: RunInfo,
    /// Whether its source answers.
    pub source_state: SourceState,
    /// For how long it has had no sample, once that is 2 seconds, three periods and two polls.
    pub silence: Option<Duration>,
    /// Samples judged.
    pub samples: u64,
    /// Samples that the source lost.
    pub lost_by_source: u64,
    /// Times that the source had to be reopened.
    pub source_failures: u64,
    /// Events that a trigger began on it.
    pub manual_events: u64,
    /// Its rules.
    pub rules: Vec<RuleStats>,
    /// Each counter's name and latest value.
    pub latest: Vec<(String, Option<u64>)>,
}

/// The day's writes. What their limit leaves out is policy, and does not count as lost.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteStats {
    /// The limit.
    pub limit_bytes: u64,
    /// The bytes that count against it, those of earlier runs included.
    pub written_bytes: u64,
    /// Rows that this run has left out of the recording; with no recording, out of the text log.
    pub withheld_rows: u64,
    /// Events that the same output has only as a count, because even their markers were past their share.
    pub withheld_events: u64,
    /// The rules that are past their share in any output, by name. Triggers are `manual`, and the rows outside
    /// captures are `record-all`.
    pub limited_rules: Vec<String>,
}

/// One rule's share of [`Stats`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleStats {
    /// The rule's name.
    pub name: String,
    /// Events that it has begun.
    pub events: u64,
    /// Whether one is open.
    pub active: bool,
    /// Set while the rule, or any one of its conditions, cannot be judged. The first filling of a window, after a
    /// start or a reload, does not count.
    pub no_verdict: Option<NoVerdict>,
}

impl Stats {
    /// Whether everything that was detected has been written, and nothing has failed for good.
    pub fn is_complete(&self) -> bool {
        self.dropped_by_writer + self.dropped_by_text_log + self.markers_lost == 0 && self.faults.is_empty()
    }
}

impl Run {
    pub fn stats(&self) -> Stats {
        let timings = &self.first_track().state.timings;
        let mut stats = Stats {
            notices_dropped: self.hub.dropped(),
            disk_bytes: self.budget.used(),
            evicted_events: self.budget.evicted_events(),
            writes: self.write_stats(),
            look_back: self.look_back.as_ref().map(RunsLookBack::stats),
            query_time: timings.query.read(),
            evaluation_time: timings.evaluation.read(),
            lateness: timings.lateness.read(),
            detection_to_log: self.detection_to_log.read(),
            faults: lock(&self.faults).clone(),

            since_last_sample: Duration::MAX,
            since_last_poll: Duration::MAX,
            ..Stats::default()
        };
        for (track, rules) in self.tracks.iter().zip(&lock(&self.in_force).tracks) {
            let outlook = Outlook::of(track, self.phase());
            let own = track_stats(track, rules, &outlook);
            add_progress(&mut stats, track, &own);

            stats.tracks.push(own);
        }
        stats.blind = is_blind(&stats);
        self.add_losses(&mut stats);
        stats
    }

    fn write_stats(&self) -> Option<WriteStats> {
        let mut stats = WriteStats { limit_bytes: self.max_write_bytes?, ..WriteStats::default() };
        let mut limited_rules = BTreeSet::new();
        // The recording is first, and so has the last word on what was withheld.
        for status in self.files.iter().rev().filter_map(|file| file.losses.writer.limit()) {
            stats.written_bytes += status.written_bytes;
            stats.withheld_rows = status.withheld_rows;
            stats.withheld_events = status.withheld_events;
            limited_rules.extend(status.limited_rules);
        }
        stats.limited_rules = limited_rules.into_iter().collect();
        Some(stats)
    }

    fn add_losses(&self, stats: &mut Stats) {
        let lost_from = |kind| self.file(kind).map(|file| file.losses.total(self.phase()));
        let recording = lost_from(Kind::Recording);
        let text_log = lost_from(Kind::Text);
        stats.dropped_by_writer = recording.or(text_log).unwrap_or_default().rows;
        stats.dropped_by_text_log = text_log.unwrap_or_default().rows;

        // What a track's own queue refuses is lost to the subscribers too, even in a run with no file.
        let before_router: u64 =
            self.tracks.iter().map(|track| track.state.outlet.refused.load().markers).sum();
        // Each file's loss includes that. A marker that both files lack counts once, so the worse file decides.
        let of_recording = recording.unwrap_or_default().markers;
        let of_text_log = text_log.unwrap_or_default().markers;
        stats.markers_lost = before_router.max(of_recording).max(of_text_log);

        let blocked = |kind| self.file(kind)?.losses.writer.pulse.blocked_for();
        stats.recording_blocked = blocked(Kind::Recording);
        stats.text_log_blocked = blocked(Kind::Text);
        let is_any_blocked = stats.recording_blocked.is_some() || stats.text_log_blocked.is_some();
        stats.output_failing = is_any_blocked || self.files.iter().any(|file| file.losses.store_is_failing());
    }
}

fn track_stats(track: &TrackEntry, in_force: &RulesInForce, outlook: &Outlook) -> TrackStats {
    let progress = &track.state.progress;
    // Pushes that were dropped show as a step in the sample numbers only once a later row has followed them.
    let dropped_pushes = track.state.input.as_ref().map_or(0, |input| input.dropped());
    let mut rules = Vec::new();
    for (rule, tally) in
        in_force.set.rules.iter().zip(&in_force.tallies).filter(|(_, it)| it.number().is_some())
    {
        let no_verdict = outlook.no_verdict(&tally.blind_spot);
        let tally = tally.read();
        rules.push(RuleStats {
            name: rule.name.clone(),
            events: tally.events,
            active: tally.is_active,
            no_verdict,
        });
    }
    TrackStats {
        run: RunInfo::new(track.state.header.get()),
        source_state: track.state.source_state(),
        silence: outlook.silence,
        samples: progress.samples.load(Relaxed),
        lost_by_source: progress.lost.load(Relaxed).max(dropped_pushes),
        source_failures: progress.source_failures.load(Relaxed),
        manual_events: progress.manual_events.load(Relaxed),
        rules,
        latest: latest_values(track),
    }
}

fn add_progress(stats: &mut Stats, track: &TrackEntry, own: &TrackStats) {
    let progress = &track.state.progress;
    stats.samples += own.samples;
    stats.events += progress.events.load(Relaxed);
    stats.manual_events += own.manual_events;
    stats.source_failures += own.source_failures;
    stats.lost_by_source += own.lost_by_source;
    stats.rules.extend_from_slice(&own.rules);
    stats.latest.extend_from_slice(&own.latest);
    let age = clock::now() - track.state.started;
    let time_since = |at_ns: &AtomicU64| age.saturating_sub(Duration::from_nanos(at_ns.load(Relaxed)));
    stats.since_last_sample = stats.since_last_sample.min(time_since(&progress.sampled_at_ns));
    stats.since_last_poll = stats.since_last_poll.min(time_since(&progress.polled_at_ns));
}

fn is_blind(stats: &Stats) -> bool {
    if stats.rules.is_empty() {
        let lacks_every_value =
            |track: &TrackStats| track.samples > 0 && track.latest.iter().all(|(_, it)| it.is_none());
        return stats.tracks.iter().all(|track| track.silence.is_some() || lacks_every_value(track));
    }
    stats
        .rules
        .iter()
        .all(|rule| rule.no_verdict.is_some_and(|no_verdict| no_verdict.cause != NoVerdictCause::Idle))
}

fn latest_values(track: &TrackEntry) -> Vec<(String, Option<u64>)> {
    let progress = &track.state.progress;
    let header = track.state.header.get();
    let has_sampled = progress.samples.load(Relaxed) > 0;
    let row: Vec<u64> = progress.latest_row.iter().map(|word| word.load(Relaxed)).collect();
    let value_of = |index| header.layout().value(&row, index).filter(|_| has_sampled);
    header
        .counters
        .iter()
        .enumerate()
        .map(|(index, counter)| (counter.name.clone(), value_of(index)))
        .collect()
}
