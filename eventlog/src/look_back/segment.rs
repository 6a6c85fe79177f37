//! A segment: a packed block of one track's rows, with the notes among them and all that it takes to read it alone.

use std::ops::RangeInclusive;
use std::sync::Arc;

use traceback_rows::{Layout, sample, time_ns};

use super::thinner::thinned_layout;
use crate::header::Header;
use crate::note::{Anchor, Clock, Note, OpenEvents};
use crate::recording::{Block, BlockEncoder};
use crate::varint::{self, Cursor};

/// About what the allocator adds to a segment's three allocations.
const ALLOCATOR_BYTES: usize = 64;
/// About what one counter, rule or label takes in a header.
const HEADER_ENTRY_BYTES: usize = 256;

/// A note, and its place in its track's stream.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    /// The number of the whole segment that it first went into.
    pub segment: u64,
    /// It comes after all rows with lower sample numbers than this, and before the others.
    pub next_sample: u64,
    pub note: Note,
}

/// Which rows a segment has, if it has any.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub first_sample: u64,
    pub last_sample: u64,
    pub earliest_utc_ns: u64,
    pub latest_utc_ns: u64,
}

impl Bounds {
    pub fn followed_by(self, later: Self) -> Self {
        Self {
            first_sample: self.first_sample,
            last_sample: later.last_sample,
            earliest_utc_ns: self.earliest_utc_ns.min(later.earliest_utc_ns),
            latest_utc_ns: self.latest_utc_ns.max(later.latest_utc_ns),
        }
    }
}

/// What is known of a segment without unpacking it.
#[derive(Clone)]
pub(super) struct Label {
    /// A track's whole segments are numbered from 0. A thinned one has the numbers of all that it was made from.
    pub numbers: RangeInclusive<u64>,
    /// That of the track's whole rows, even if these are thinned.
    pub header: Arc<Header>,
    pub is_thinned: bool,
    /// What was open before its first note.
    pub open: OpenEvents,
    pub bounds: Option<Bounds>,
    /// When it ends, by its shelf's steady clock.
    pub ends_at_ns: u64,
}

impl Label {
    pub fn layout(&self) -> Layout {
        if self.is_thinned { thinned_layout(self.header.counters.len()) } else { self.header.layout() }
    }
}

pub(super) struct Segment {
    pub label: Label,
    block: Box<[u8]>,
    notes: Box<[u8]>,
    /// All the memory that it takes.
    pub bytes: u64,
}

impl Segment {
    /// Its rows, if it has any.
    pub fn block(&self) -> Option<Block<'_>> {
        Block::open(&self.block, self.label.layout().width())
    }

    /// Replaces the contents of `out` with its rows.
    pub fn unpack(&self, out: &mut Vec<u64>) {
        if self.block().and_then(|block| block.decode(out)).is_none() {
            out.clear();
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = Placed> {
        let mut bytes = Cursor::new(&self.notes);
        std::iter::from_fn(move || {
            let (segment, next_sample, length) = (bytes.number()?, bytes.number()?, bytes.narrow()?);
            Some(Placed { segment, next_sample, note: Note::decode(bytes.bytes(length)?)? })
        })
    }

    /// What is open just before the row of this sample.
    pub fn open_before(&self, sample: u64) -> OpenEvents {
        let mut open = self.label.open.clone();
        self.notes()
            .take_while(|placed| placed.next_sample <= sample)
            .for_each(|placed| open.apply(&placed.note));
        open
    }
}

/// The clock of `row`, given the latest word on it.
pub(super) fn clock_of(header: &Header, anchor: Option<Anchor>, row: &[u64]) -> Clock {
    anchor.unwrap_or_default().clock_at(header.timeline(), sample(row), time_ns(row))
}

/// A segment that is still being filled.
pub(super) struct Draft {
    pub label: Label,
    pub block: BlockEncoder,
    notes: Vec<u8>,
    /// What its header takes, if no earlier segment has that.
    header_bytes: usize,
}

impl Draft {
    pub fn new(label: Label) -> Self {
        Self { block: BlockEncoder::new(label.layout().width()), label, notes: Vec::new(), header_bytes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.block.rows() == 0 && self.notes.is_empty()
    }

    /// The bytes of its rows and notes so far.
    pub fn bytes(&self) -> usize {
        self.block.bytes() + self.notes.len()
    }

    pub fn add_note(&mut self, placed: &Placed) {
        let bytes = placed.note.encode();
        varint::put_all(&mut self.notes, &[placed.segment, placed.next_sample, bytes.len() as u64]);
        self.notes.extend_from_slice(&bytes);
    }

    pub fn extend_bounds(&mut self, later: Bounds) {
        self.label.bounds = Some(self.label.bounds.map_or(later, |bounds| bounds.followed_by(later)));
    }

    /// A segment of what it has so far.
    pub fn to_segment(&self) -> Segment {
        let (block, notes) = (self.block.payload(), Box::<[u8]>::from(&self.notes[..]));
        let fixed_bytes = size_of::<Segment>() + ALLOCATOR_BYTES + self.header_bytes;
        let bytes =
            fixed_bytes + block.len() + notes.len() + self.label.open.events.len() * 2 * size_of::<Note>();
        Segment { label: self.label.clone(), block, notes, bytes: bytes as u64 }
    }

    /// Empties it, to become another segment of the same track.
    pub fn begin_anew(&mut self, label: Label) {
        // Each reload has a header of its own, and many reloads must not get past the limit on memory that way.
        let Header { counters, labels, .. } = &*label.header;
        let entries = counters.len() + labels.len() + label.header.rule_count();
        let is_new = !Arc::ptr_eq(&label.header, &self.label.header);
        self.header_bytes = if is_new { entries * HEADER_ENTRY_BYTES } else { 0 };
        self.label = label;
        self.block.clear();
        self.notes.clear();
    }
}
