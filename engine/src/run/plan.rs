//! Sizes a run's buffers, and refuses what passes a limit before anything is allocated.

use std::collections::BTreeSet;
use std::time::Duration;

use traceback_eventlog::disk::Budget;
use traceback_eventlog::look_back::Limits;
use traceback_eventlog::{Header, Timestamps, TrackInfo};
use traceback_rules::RuleSet;

use super::describe;
use super::reload::{self, Change, RulesInForce};
use super::settings::Settings;
use crate::error::Error;
use crate::feed::card::Lead;
use crate::feed::node::{self, Node};
use crate::feed::{Feed, TrackSpec, push};
use crate::sync::clock;
use crate::sync::outlet::Overflow;
use crate::sync::queue::Shape;
use crate::track::history::History;
use crate::track::peers;

const MAX_TRACKS: usize = 512;
/// The most that the buffers of one track may take, and those of all tracks.
const MAX_BUFFER_BYTES: u64 = 2 << 30;
const MAX_RUN_BUFFER_BYTES: u64 = 16 << 30;
/// It bounds a history's spare rows where the period is very short, or the poll interval very long.
const MOST_SPARE_ROWS: u64 = 1 << 18;
/// Beside a faster one, a track with at least this period is *slow*.
const SLOW_PERIOD_NS: u64 = 5_000_000;
/// A slow track's second of rows is given this much room, which still holds the largest message.
const SLOW_QUEUED_SECOND_BYTES: u64 = 1 << 20;
/// A queue holds a full history and a second of rows. That second is given at least this much room.
const LEAST_QUEUED_SECOND_BYTES: u64 = 16 << 20;
/// And it is given at most this much.
const MOST_QUEUED_SECOND_BYTES: u64 = 256 << 20;
/// Where a full queue is waited for, the recording's queue loses nothing by being short. A long one would only
/// double what is still to be written after a stop. This holds several of the largest messages.
const WAITING_RECORDING_QUEUE_BYTES: u64 = 4 << 20;

/// A tap's queue holds a second of rows, and at least this much unless its track is slow.
const LEAST_TAP_QUEUE_BYTES: u64 = 4 << 20;
/// What a look-back may take by default for each device, and the least that it can be given.
const KEEP_MEMORY_FOR_EACH_DEVICE: u64 = 384 << 20;
const LEAST_KEEP_MEMORY: u64 = 1 << 20;
/// The shortest look-back. Its segments span a small part of that, and shorter ones would hardly be packed.
const SHORTEST_KEEP: Duration = Duration::from_millis(100);

/// A run that is within every limit.
pub(crate) struct RunPlan {
    /// Never empty.
    pub tracks: Vec<TrackPlan>,
    /// The rules and the header of each track. A header lacks what only its source can say.
    pub(super) rules: Vec<Change>,
    /// How the first tracks were made from the run's own rules, if devices feed those.
    pub(super) node: Option<Node>,
    /// What to tell the operator as the run starts.
    pub warnings: Vec<String>,
    /// The size of all headers together.
    pub(super) header_bytes: u64,
    /// Those of the look-back, if there is one.
    pub look_back: Option<Limits>,
}

impl RunPlan {
    pub fn new(
        specs: Vec<TrackSpec>,
        node: Option<Node>,
        warnings: Vec<String>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        if specs.len() > MAX_TRACKS {
            let count = specs.len();
            return Err(Error::Config(format!("{count} tracks are too many; the most is {MAX_TRACKS}")));
        }
        let headers = headers_for(&specs, settings);
        let look_back = look_back_limits(&specs, settings)?;
        let sets: Vec<RuleSet> = specs.iter().map(|spec| spec.set.clone()).collect();
        let mut tracks = Vec::new();
        for (spec, header) in specs.into_iter().zip(&headers) {
            tracks.push(TrackPlan::new(spec, header, settings)?);
        }
        let all_bytes: u64 = tracks.iter().map(|track| track.buffer_bytes).sum();
        if all_bytes > MAX_RUN_BUFFER_BYTES {
            let gibibytes = all_bytes >> 30;
            return Err(Error::Config(format!(
                "sample_history_depth: these tracks need {gibibytes} GiB of buffers, and the most is 16; lower it"
            )));
        }
        let width = headers.iter().map(Header::width).sum();
        let none_yet: Vec<RulesInForce> = sets.iter().map(|_| RulesInForce::default()).collect();
        let too_large =
            || Error::Config("the rules and labels take over 15 MiB to describe; use fewer".to_owned());
        let rules = reload::changes(&none_yet, &sets, headers, 0).ok_or_else(too_large)?;
        let header_bytes = rules.iter().map(|rules| describe::header_bytes(&rules.header)).sum();
        check_disk(header_bytes, width, settings)?;
        Ok(Self { tracks, rules, node, warnings, header_bytes, look_back })
    }

    /// The plan of a run whose tracks a program feeds.
    #[cfg(test)]
    pub(super) fn of_sets(sets: Vec<RuleSet>, mut feed: impl FnMut() -> Feed, settings: &Settings) -> Self {
        let specs = sets.into_iter().map(|set| TrackSpec::of_program(feed(), set).unwrap()).collect();
        Self::new(specs, None, Vec::new(), settings).unwrap()
    }

    /// The sources of each track's counters.
    pub fn sources(&self) -> Vec<String> {
        self.rules.iter().map(|rules| rules.header.sources()).collect()
    }
}

pub(crate) struct TrackPlan {
    pub spec: TrackSpec,
    /// The track's queue to the router, and also the one from there to the text log.
    pub(super) queue: Shape,
    pub(super) recording_queue: Shape,
    /// Its queue to the look-back, if there is one.
    pub(super) tap_queue: Shape,
    /// The rows in the input ring, or 0 unless rows are pushed.
    pub(super) input_rows: u64,
    /// The rows that its history keeps for other tracks' events.
    pub(super) spare_rows: u64,
    pub(super) is_slow: bool,
    /// The most that all its buffers take together.
    pub buffer_bytes: u64,
}

impl TrackPlan {
    fn new(spec: TrackSpec, header: &Header, settings: &Settings) -> Result<Self, Error> {
        let TrackSpec { feed, set, .. } = &spec;
        let layout = header.layout();
        let input_rows = if matches!(feed, Feed::Push) { push::ring_rows(set.period_ns, layout) } else { 0 };
        let lag_rows = (peers::lag_ns(settings.poll_interval) / set.period_ns + 2).min(MOST_SPARE_ROWS);
        let spare_rows = if header.track.is_some() { lag_rows } else { 0 };
        let history_bytes = History::capacity_for(set.depth, spare_rows).saturating_mul(layout.row_bytes());
        let is_first = header.track_number() == 0;
        let is_slow = !is_first && set.period_ns >= SLOW_PERIOD_NS;
        let least_bytes = if is_slow { SLOW_QUEUED_SECOND_BYTES } else { LEAST_QUEUED_SECOND_BYTES };
        let second_bytes = 1_000_000_000 / set.period_ns * layout.row_bytes();
        // A depth that was scaled to a very short period is refused below, and must not overflow before that.
        let history_bytes = history_bytes.min(u64::MAX >> 4);
        let queue_bytes = history_bytes + second_bytes.clamp(least_bytes, MOST_QUEUED_SECOND_BYTES);
        let mut buffer_bytes = input_rows * layout.row_bytes() + history_bytes + queue_bytes;
        let has_text_log = is_first && settings.text_log.is_some();
        if has_text_log {
            // The text log repeats each capture's history, from a ring of its own.
            buffer_bytes += queue_bytes + history_bytes;
        }
        check_buffers(buffer_bytes, set.depth)?;
        let recording_queue_bytes = match settings.overflow {
            Overflow::Drop => queue_bytes,
            Overflow::Wait => WAITING_RECORDING_QUEUE_BYTES,
        };
        if settings.recording.is_some() {
            // The limit does not count this queue, which takes a page only once the disk falls that far behind.
            buffer_bytes += recording_queue_bytes;
        }
        if settings.max_write_bytes.is_some() {
            // Nor does it count the history that each file holds back until it knows whose that is.
            buffer_bytes +=
                (u64::from(settings.recording.is_some()) + u64::from(has_text_log)) * history_bytes;
        }
        let tap_bytes = second_bytes.clamp(least_bytes.min(LEAST_TAP_QUEUE_BYTES), MOST_QUEUED_SECOND_BYTES);
        if settings.keep.is_some() {
            buffer_bytes += tap_bytes;
        }
        if matches!(feed, Feed::Port(_)) {
            buffer_bytes += Lead::relay_bytes(set.counters.len(), set.period_ns);
        }
        let shape_of =
            |bytes| Shape { capacity_words: bytes as usize / size_of::<u64>(), width: layout.width() };
        let (queue, recording_queue) = (shape_of(queue_bytes), shape_of(recording_queue_bytes));
        let tap_queue = shape_of(tap_bytes);
        Ok(Self { spec, queue, recording_queue, tap_queue, input_rows, spare_rows, is_slow, buffer_bytes })
    }
}

fn headers_for(specs: &[TrackSpec], settings: &Settings) -> Vec<Header> {
    let started_ns = clock::utc_ns();
    let mut headers = Vec::new();
    for (number, TrackSpec { feed, set, device }) in (0..).zip(specs) {
        let usual_timestamps = if feed.is_hardware() { Timestamps::Doca } else { Timestamps::Ns };
        let described = describe::header(set, started_ns);
        let name = if let Feed::Source(source) = feed { Some(source.info().device) } else { device.clone() };
        let own_labels = name.and_then(|name| settings.device_labels.get(&name));
        let host_wide = node::is_host_wide(set);
        headers.push(Header {
            track: (specs.len() > 1).then(|| TrackInfo { number, of_run: described.run.clone(), host_wide }),
            run: if number == 0 { described.run } else { format!("{}.{number}", described.run) },
            host: settings.host.clone().unwrap_or(described.host),
            host_clock: settings.host_clock.clone(),
            masked: feed.is_masked(),
            mended: feed.is_mended(),
            timestamps: settings.timestamps.unwrap_or(usual_timestamps),
            record_all: settings.record_all,
            look_back: settings.keep.is_some(),
            labels: own_labels.unwrap_or(&settings.labels).clone(),
            ..described
        });
    }
    headers
}

fn look_back_limits(specs: &[TrackSpec], settings: &Settings) -> Result<Option<Limits>, Error> {
    let Some(keep) = settings.keep else {
        return match settings.keep_memory {
            Some(_) => Err(Error::Config("--keep-memory needs --keep, to say for how long".to_owned())),
            None => Ok(None),
        };
    };
    if keep < SHORTEST_KEEP {
        return Err(Error::Config("--keep: the least is 100ms".to_owned()));
    }
    let of_devices = specs.iter().filter(|spec| !node::is_host_wide(&spec.set));
    let devices: BTreeSet<Option<&str>> = of_devices.map(|spec| spec.device.as_deref()).collect();
    let bytes = settings.keep_memory.unwrap_or(devices.len().max(1) as u64 * KEEP_MEMORY_FOR_EACH_DEVICE);
    if bytes < LEAST_KEEP_MEMORY {
        return Err(Error::Config(format!("--keep-memory: {bytes} bytes are too few; give 1MiB or more")));
    }
    Ok(Some(Limits { keep_ns: keep.as_nanos().try_into().unwrap_or(u64::MAX), bytes }))
}

fn check_buffers(bytes: u64, depth: u64) -> Result<(), Error> {
    if bytes > MAX_BUFFER_BYTES {
        let mebibytes = bytes >> 20;
        return Err(Error::Config(format!(
            "sample_history_depth: {depth} needs {mebibytes} MiB of buffers with these counters, and the most is \
             2 GiB; lower it"
        )));
    }
    Ok(())
}

/// The headers must leave room for rows within the disk budget and the day's writes.
fn check_disk(header_bytes: u64, width: usize, settings: &Settings) -> Result<(), Error> {
    let least = Budget::least(header_bytes, width);
    for (flag, limit) in
        [("--max-disk", Some(settings.max_disk_bytes)), ("--max-write", settings.max_write_bytes)]
    {
        if let Some(bytes) = limit.filter(|&bytes| bytes < least) {
            return Err(Error::Config(format!(
                "{flag}: {bytes} bytes are too few for these rules; give {least} or more"
            )));
        }
    }
    Ok(())
}
