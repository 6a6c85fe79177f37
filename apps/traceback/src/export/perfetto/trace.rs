//! Writes a trace's tracks, points and slices.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::ops::Range;

use prost::Message;
use traceback_read::{Files, Run};

use super::messages::{
    self, Clock, ClockSnapshot, CounterDescriptor, DebugAnnotation, TrackDescriptor, TrackEvent,
};
use super::messages::{COUNTER, REAL_TIME, SLICE_BEGIN, SLICE_END, TracePacket};
use crate::export::Destination;

/// Each point repeats its track's ID, so IDs are short. They are hashes, so that traces can be joined with `cat`.
const ID_BITS: u32 = 35;
const SEQUENCE: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TrackId(u64);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    /// It only holds other tracks.
    Group,
    /// Points on one track must come from one stream of samples.
    Counter { unit: String, stream: usize },
    /// Slices on one track cannot overlap, so a name may need several lanes.
    Slices { lane: usize },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TrackKey {
    parent: Option<TrackId>,
    name: String,
    shape: Shape,
}

/// A counter's value, as the format can hold it.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Whole(i64),
    Real(f64),
}

/// One fact in a slice's details.
pub struct Detail {
    pub name: String,
    pub text: String,
}

pub struct Trace<'a> {
    /// These name the host of a run that does not.
    files: &'a Files,
    out: Destination,
    tracks: HashMap<TrackKey, TrackId>,
    ids: HashSet<TrackId>,
    has_a_clock: bool,
    /// Room for one packet.
    encoded: Vec<u8>,
}

impl<'a> Trace<'a> {
    pub fn new(files: &'a Files, out: Destination) -> Self {
        Self {
            files,
            out,
            tracks: HashMap::new(),
            ids: HashSet::new(),
            has_a_clock: false,
            encoded: Vec::new(),
        }
    }

    /// The group of the run's device, inside that of its host.
    pub fn device_of(&mut self, run: &Run) -> io::Result<TrackId> {
        let host = self.files.host_of(run);
        let host = self.track(None, host.as_deref().unwrap_or("unknown host"), Shape::Group)?;
        let device = if run.device().is_empty() { "unknown device" } else { run.device() };
        self.track(Some(host), device, Shape::Group)
    }

    /// The track is described when it is first asked for.
    pub fn track(&mut self, parent: Option<TrackId>, name: &str, shape: Shape) -> io::Result<TrackId> {
        let key = TrackKey { parent, name: name.to_owned(), shape };
        if let Some(&id) = self.tracks.get(&key) {
            return Ok(id);
        }
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let mut id = TrackId((hasher.finish() >> (u64::BITS - ID_BITS)).max(1));
        while !self.ids.insert(id) {
            id.0 += 1;
        }
        let counter = match &key.shape {
            Shape::Counter { unit, .. } => Some(CounterDescriptor { unit_name: unit.clone() }),
            Shape::Group | Shape::Slices { .. } => None,
        };
        let parent_uuid = parent.map(|parent| parent.0);
        let descriptor = TrackDescriptor { uuid: id.0, name: key.name.clone(), parent_uuid, counter };
        self.tracks.insert(key, id);
        self.write(TracePacket { track_descriptor: Some(descriptor), ..TracePacket::default() })?;
        Ok(id)
    }

    /// The track has this level from then until its next point.
    pub fn point(&mut self, track: TrackId, utc_ns: u64, level: Level) -> io::Result<()> {
        let mut event = TrackEvent { r#type: COUNTER, track_uuid: track.0, ..TrackEvent::default() };
        match level {
            Level::Whole(whole) => event.counter_value = Some(whole),
            Level::Real(real) => event.double_counter_value = Some(real),
        }
        self.write_event(utc_ns, event)
    }

    pub fn slice(
        &mut self,
        track: TrackId,
        name: &str,
        utc_ns: Range<u64>,
        details: Vec<Detail>,
    ) -> io::Result<()> {
        let annotation = |Detail { name, text }| DebugAnnotation { name, string_value: Some(text) };
        let end = TrackEvent { r#type: SLICE_END, track_uuid: track.0, ..TrackEvent::default() };
        let debug_annotations = details.into_iter().map(annotation).collect();
        let begin =
            TrackEvent { r#type: SLICE_BEGIN, name: name.to_owned(), debug_annotations, ..end.clone() };
        self.write_event(utc_ns.start, begin)?;
        // A clock that was set back can put the end first.
        self.write_event(utc_ns.end.max(utc_ns.start), end)
    }

    fn write_event(&mut self, utc_ns: u64, event: TrackEvent) -> io::Result<()> {
        // Unless it is told, a reader takes the time since boot for the trace's clock, and drops what it cannot convert.
        if !std::mem::replace(&mut self.has_a_clock, true) {
            let clocks = vec![Clock { clock_id: REAL_TIME, timestamp: Some(utc_ns) }];
            let snapshot = ClockSnapshot { clocks, primary_trace_clock: REAL_TIME };
            self.write(TracePacket { clock_snapshot: Some(snapshot), ..TracePacket::default() })?;
        }
        self.write(TracePacket {
            timestamp: Some(utc_ns),
            timestamp_clock_id: REAL_TIME,
            track_event: Some(event),
            ..TracePacket::default()
        })
    }

    fn write(&mut self, packet: TracePacket) -> io::Result<()> {
        let packet = Some(TracePacket { trusted_packet_sequence_id: SEQUENCE, ..packet });
        self.encoded.clear();
        messages::Trace { packet }.encode(&mut self.encoded)?;
        self.out.write_all(&self.encoded)
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.finish()
    }
}
