//! All tracks' shelves, kept within one limit on time and one on memory.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use super::shelf::{SegmentSize, Shelf, Tier};
use crate::header::Header;
use crate::note::Note;
use crate::packing::Packed;

/// Thinned segments get one part in this many of the memory, and whole ones the rest.
const THINNED_ONE_IN: u64 = 4;
/// Larger segments would save little, and this many bytes unpack within a core's cache.
const MOST_SEGMENT_BYTES: u64 = 64 << 10;
/// Each track has room for at least this many segments, so that letting one go is a small loss.
const LEAST_SEGMENTS: u64 = 32;
/// Rows stay whole for one part in this many longer than was asked. A request for all of that time takes a moment
/// to arrive, and should not find its start thinned.
const GRACE_ONE_IN: u64 = 64;

/// How much a look-back keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For how long rows stay whole, if they fit.
    pub keep_ns: u64,
    /// The most memory that all segments take.
    pub bytes: u64,
}

impl Limits {
    /// The part of the memory that is for thinned rows.
    pub fn thinned_bytes(self) -> u64 {
        self.bytes / THINNED_ONE_IN
    }

    /// The part that is for whole ones.
    pub fn whole_bytes(self) -> u64 {
        self.bytes - self.thinned_bytes()
    }
}

/// What a look-back holds. Times are UTC, in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// From this time on, it has all that every track gave, at least thinned.
    pub since_ns: u64,
    /// From this time on, it has all of that whole.
    pub whole_since_ns: u64,
    /// The time of the latest row.
    pub until_ns: u64,
}

/// A look-back that one thread fills while others read it.
pub trait Shared {
    /// Holds the look-back still. Readers do no work meanwhile but to find a segment.
    fn hold(&self) -> impl Deref<Target = LookBack>;
}

/// Which shelf is meant. It stays valid while runs come and go.
#[derive(Clone, Copy)]
pub(super) struct ShelfId {
    pub run: u64,
    pub track: usize,
}

pub(super) struct KeptRun {
    pub id: u64,
    pub shelves: Vec<Shelf>,
    /// Its segments go on ageing from then, with no samples to tell the time.
    ended_at: Option<Instant>,
}

impl KeptRun {
    fn idle_ns(&self, now: Instant) -> u64 {
        self.ended_at.map_or(0, |ended_at| now.saturating_duration_since(ended_at).as_nanos() as u64)
    }
}

/// The last minutes of a run, and of those that it took over from.
pub struct LookBack {
    limits: Limits,
    /// From the oldest. The last is the one that is being filled.
    pub(super) runs: VecDeque<KeptRun>,
    runs_begun: u64,
    /// The time of the first row that it was given, or later of the latest that it has dropped.
    since_ns: Option<u64>,
    /// The time of the latest row that has left the whole part.
    thinned_until_ns: Option<u64>,
}

impl LookBack {
    /// It has no run yet.
    pub fn new(limits: Limits) -> Self {
        Self { limits, runs: VecDeque::new(), runs_begun: 0, since_ns: None, thinned_until_ns: None }
    }

    /// The limits in force.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Begins a run with these tracks and limits. What earlier runs left stays for as long as it would have.
    pub fn begin_run(&mut self, headers: &[Arc<Header>], limits: Limits, now: Instant) {
        if let Some(earlier) = self.runs.back_mut() {
            earlier.ended_at = Some(now);
            earlier.shelves.iter_mut().for_each(Shelf::seal);
        }
        self.limits = limits;
        let share = limits.bytes / LEAST_SEGMENTS / headers.len().max(1) as u64;
        let size = SegmentSize {
            bytes: share.min(MOST_SEGMENT_BYTES) as usize,
            span_ns: limits.keep_ns / LEAST_SEGMENTS,
        };
        let shelves = headers.iter().map(|header| Shelf::new(header.clone(), size)).collect();
        self.runs.push_back(KeptRun { id: self.runs_begun, shelves, ended_at: None });
        self.runs_begun += 1;
    }

    fn on_shelf(&mut self, track: usize, change: impl FnOnce(&mut Shelf)) {
        let Some(shelf) = self.runs.back_mut().and_then(|run| run.shelves.get_mut(track)) else { return };
        change(shelf);
        if self.since_ns.is_none() {
            self.since_ns =
                shelf.labels().find_map(|label| label.bounds).map(|bounds| bounds.earliest_utc_ns);
        }
    }

    /// Adds whole rows to a track of the latest run.
    pub fn rows(&mut self, track: usize, rows: &[u64]) {
        self.on_shelf(track, |shelf| shelf.add_rows(rows));
    }

    /// The same for packed rows.
    pub fn packed(&mut self, track: usize, packed: Packed) {
        self.on_shelf(track, |shelf| shelf.add_packed(packed));
    }

    /// Adds a note after the track's latest row. Those that begin and end captures are not needed.
    pub fn note(&mut self, track: usize, note: &Note) {
        self.on_shelf(track, |shelf| shelf.add_note(note));
    }

    /// Takes the header that describes all that follows on a track.
    pub fn set_header(&mut self, track: usize, header: Arc<Header>) {
        self.on_shelf(track, |shelf| shelf.set_header(header));
    }

    /// Thins and drops what is past the limits. Call it often, since nothing else does either.
    pub fn trim(&mut self, now: Instant) {
        let longest_ns = self.limits.keep_ns.saturating_add(self.limits.keep_ns / GRACE_ONE_IN);
        while let Some(Oldest { run, track, age_ns }) = self.oldest(|shelf| &shelf.whole, now) {
            if age_ns <= longest_ns && self.bytes_of(|shelf| &shelf.whole) <= self.limits.whole_bytes() {
                break;
            }
            let run = &mut self.runs[run];
            let shelf = &mut run.shelves[track];
            let bounds = shelf.thin_oldest();
            self.thinned_until_ns = bounds.map(|bounds| bounds.latest_utc_ns).or(self.thinned_until_ns);
            if run.ended_at.is_some() && shelf.whole.oldest().is_none() {
                shelf.seal_thinned();
            }
        }
        while self.bytes_of(|shelf| &shelf.thinned) > self.limits.thinned_bytes()
            && let Some(Oldest { run, track, .. }) = self.oldest(|shelf| &shelf.thinned, now)
        {
            let bounds = self.runs[run].shelves[track].thinned.pop().and_then(|segment| segment.label.bounds);
            self.since_ns = bounds.map(|bounds| bounds.latest_utc_ns).or(self.since_ns);
        }
        let has_anything = |run: &KeptRun| run.shelves.iter().any(|shelf| shelf.labels().next().is_some());
        self.runs.retain(|run| run.ended_at.is_none() || has_anything(run));
    }

    /// The shelf whose tier has the oldest sealed segment of all. So every track reaches about equally far back.
    fn oldest(&self, tier: fn(&Shelf) -> &Tier, now: Instant) -> Option<Oldest> {
        let mut oldest: Option<Oldest> = None;
        for (run, kept) in self.runs.iter().enumerate() {
            for (track, shelf) in kept.shelves.iter().enumerate() {
                let Some(label) = tier(shelf).oldest() else { continue };
                let age_ns = (shelf.steady_ns - label.ends_at_ns).saturating_add(kept.idle_ns(now));
                if oldest.as_ref().is_none_or(|oldest| age_ns > oldest.age_ns) {
                    oldest = Some(Oldest { run, track, age_ns });
                }
            }
        }
        oldest
    }

    fn bytes_of(&self, tier: fn(&Shelf) -> &Tier) -> u64 {
        self.runs.iter().flat_map(|run| &run.shelves).map(|shelf| tier(shelf).bytes()).sum()
    }

    /// The memory that its segments take.
    pub fn bytes(&self) -> u64 {
        self.bytes_of(|shelf| &shelf.whole) + self.bytes_of(|shelf| &shelf.thinned)
    }

    /// `None` before the first row.
    pub fn reach(&self) -> Option<Reach> {
        let latest_of = |run: &KeptRun| run.shelves.iter().filter_map(|shelf| shelf.latest_utc_ns).max();
        let until_ns = self.runs.iter().rev().find_map(latest_of)?;
        let since_ns = self.since_ns?.min(until_ns);
        let whole_since_ns = self.thinned_until_ns.unwrap_or(0).clamp(since_ns, until_ns);
        Some(Reach { since_ns, whole_since_ns, until_ns })
    }

    /// Whether every track of the latest run has given all the rows that it is going to have up to this time.
    pub fn is_complete_until(&self, utc_ns: u64) -> bool {
        let is_complete = |shelf: &Shelf| {
            shelf
                .latest_utc_ns
                .is_some_and(|latest_ns| latest_ns.saturating_add(shelf.header().period_ns) > utc_ns)
        };
        self.runs.back().is_some_and(|run| run.shelves.iter().all(is_complete))
    }

    pub(super) fn shelf(&self, id: ShelfId) -> Option<&Shelf> {
        self.runs.iter().find(|run| run.id == id.run)?.shelves.get(id.track)
    }
}

/// Where the oldest segment is, by its indexes in the lists.
struct Oldest {
    run: usize,
    track: usize,
    age_ns: u64,
}
