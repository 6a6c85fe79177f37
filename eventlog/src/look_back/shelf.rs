//! One track's segments: how the stream becomes whole ones, and those become thinned ones.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use traceback_rows::{STAMP_WORDS, sample, time_ns};

use super::segment::{Bounds, Draft, Label, Placed, Segment, clock_of};
use super::thinner::Thinner;
use super::{STEP_NS, gains_by_thinning, storm};
use crate::header::Header;
use crate::note::{Note, OpenEvents};
use crate::packing::Packed;

/// When a segment is full.
#[derive(Clone, Copy)]
pub(super) struct SegmentSize {
    pub bytes: usize,
    /// This applies to whole segments alone, which have to leave on time.
    pub span_ns: u64,
}

/// Segments in order, of which the last is still being filled.
pub(super) struct Tier {
    sealed: VecDeque<Arc<Segment>>,
    sealed_bytes: u64,
    draft: Draft,
}

impl Tier {
    fn new(label: Label) -> Self {
        Self { sealed: VecDeque::new(), sealed_bytes: 0, draft: Draft::new(label) }
    }

    pub fn bytes(&self) -> u64 {
        self.sealed_bytes + self.draft.bytes() as u64
    }

    /// The oldest segment that can be taken out.
    pub fn oldest(&self) -> Option<&Label> {
        self.sealed.front().map(|segment| &segment.label)
    }

    fn push(&mut self, segment: Arc<Segment>) {
        self.sealed_bytes += segment.bytes;
        self.sealed.push_back(segment);
    }

    pub fn pop(&mut self) -> Option<Arc<Segment>> {
        self.sealed.pop_front().inspect(|segment| self.sealed_bytes -= segment.bytes)
    }

    /// Seals the draft, unless it is empty, and begins one with this label.
    fn go_on_with(&mut self, label: Label) {
        if !self.draft.is_empty() {
            self.push(Arc::new(self.draft.to_segment()));
        }
        self.draft.begin_anew(label);
    }

    fn labels(&self) -> impl DoubleEndedIterator<Item = &Label> {
        let draft = (!self.draft.is_empty()).then_some(&self.draft.label);
        self.sealed.iter().map(|segment| &segment.label).chain(draft)
    }

    fn segment_from(&self, number: u64) -> Option<Arc<Segment>> {
        let index = self.sealed.partition_point(|segment| *segment.label.numbers.end() < number);
        let is_in_draft = !self.draft.is_empty() && *self.draft.label.numbers.end() >= number;
        self.sealed.get(index).cloned().or_else(|| is_in_draft.then(|| Arc::new(self.draft.to_segment())))
    }
}

pub(super) struct Shelf {
    pub whole: Tier,
    pub thinned: Tier,
    /// `None` for a track that is too slow to gain by thinning.
    thinner: Option<Thinner>,
    size: SegmentSize,
    /// What is open after the latest note.
    open: OpenEvents,
    /// The number and the time of the latest sample.
    latest: Option<[u64; STAMP_WORDS]>,
    /// The time from the first sample to the latest, which setting a clock does not change.
    pub steady_ns: u64,
    /// When the whole draft got its first row, by that clock.
    draft_began_ns: u64,
    pub latest_utc_ns: Option<u64>,
}

impl Shelf {
    pub fn new(header: Arc<Header>, size: SegmentSize) -> Self {
        let thinner = gains_by_thinning(header.period_ns).then(|| Thinner::new(&header, STEP_NS));
        let open = OpenEvents::default();
        let label = Label { numbers: 0..=0, header, is_thinned: false, open, bounds: None, ends_at_ns: 0 };
        Self {
            thinned: Tier::new(Label { is_thinned: true, ..label.clone() }),
            whole: Tier::new(label),
            thinner,
            size,
            open: OpenEvents::default(),
            latest: None,
            steady_ns: 0,
            draft_began_ns: 0,
            latest_utc_ns: None,
        }
    }

    /// The track's latest header.
    pub fn header(&self) -> &Arc<Header> {
        &self.whole.draft.label.header
    }

    /// The labels of all its segments, from the oldest.
    pub fn labels(&self) -> impl DoubleEndedIterator<Item = &Label> {
        self.thinned.labels().chain(self.whole.labels())
    }

    /// The segment that has this number, or else the first that comes after it.
    pub fn segment_from(&self, number: u64) -> Option<Arc<Segment>> {
        self.thinned.segment_from(number).or_else(|| self.whole.segment_from(number))
    }

    /// About how many bytes the rows of these samples take.
    pub fn bytes_of(&self, samples: &RangeInclusive<u64>) -> u64 {
        let share = |label: &Label, bytes: u64| {
            let Bounds { first_sample, last_sample, .. } = label.bounds?;
            let common = last_sample.min(*samples.end()).checked_sub(first_sample.max(*samples.start()))?;
            Some((bytes as f64 * (common as f64 + 1.0) / ((last_sample - first_sample) as f64 + 1.0)) as u64)
        };
        let of_tier = |tier: &Tier| {
            let sealed = tier.sealed.iter().filter_map(|segment| share(&segment.label, segment.bytes));
            sealed.chain(share(&tier.draft.label, tier.draft.bytes() as u64)).sum::<u64>()
        };
        of_tier(&self.thinned) + of_tier(&self.whole)
    }

    pub fn add_rows(&mut self, mut rows: &[u64]) {
        let width = self.header().width();
        while rows.len() >= width {
            self.make_room_for(0);
            let (taken, rest) = rows.split_at(self.whole.draft.block.push(rows));
            self.note_rows(&taken[..width], &taken[taken.len() - width..]);
            rows = rest;
        }
    }

    pub fn add_packed(&mut self, packed: Packed) {
        self.make_room_for(packed.rows);
        self.whole.draft.block.push_packed(packed);
        self.note_rows(packed.first, packed.last);
    }

    pub fn add_note(&mut self, note: &Note) {
        // With no rows to end it, as when triggers come while the device is away, a draft must not grow for ever.
        if self.whole.draft.bytes() >= 2 * self.size.bytes {
            self.seal();
        }
        let segment = *self.whole.draft.label.numbers.end();
        let next_sample = self.latest.map_or(0, |latest| sample(&latest).saturating_add(1));
        self.whole.draft.add_note(&Placed { segment, next_sample, note: *note });
        self.open.apply(note);
    }

    /// Ends the whole draft, so that what follows goes into a segment with this header.
    pub fn set_header(&mut self, header: Arc<Header>) {
        let number = self.whole.draft.label.numbers.end() + u64::from(!self.whole.draft.is_empty());
        let (open, ends_at_ns) = (self.open.clone(), self.steady_ns);
        self.whole.go_on_with(Label {
            numbers: number..=number,
            header,
            is_thinned: false,
            open,
            bounds: None,
            ends_at_ns,
        });
        self.draft_began_ns = self.steady_ns;
    }

    pub fn seal(&mut self) {
        self.set_header(self.header().clone());
    }

    /// A draft is sealed only ahead of more rows, so that a note lies in the same segment as the row before it.
    fn make_room_for(&mut self, rows: usize) {
        let draft = &self.whole.draft;
        let is_long = self.steady_ns - self.draft_began_ns >= self.size.span_ns;
        if draft.bytes() >= self.size.bytes || is_long || !draft.block.can_hold(rows) {
            self.seal();
        }
    }

    /// Takes note of the rows from `first` to `last`, which the whole draft has just been given.
    fn note_rows(&mut self, first: &[u64], last: &[u64]) {
        let header = self.header();
        let utc_of = |row: &[u64]| clock_of(header, self.open.clock, row).to_utc_ns(time_ns(row));
        let (first_utc_ns, last_utc_ns) = (utc_of(first), utc_of(last));
        let earlier = self.latest.unwrap_or([sample(first), time_ns(first)]);
        let elapsed_ns = header.timeline().elapsed_ns(&earlier, last).unwrap_or(header.period_ns);
        self.steady_ns = self.steady_ns.saturating_add(elapsed_ns);
        self.latest = Some([sample(last), time_ns(last)]);
        self.latest_utc_ns = Some(last_utc_ns);
        self.whole.draft.label.ends_at_ns = self.steady_ns;
        self.whole.draft.extend_bounds(Bounds {
            first_sample: sample(first),
            last_sample: sample(last),
            earliest_utc_ns: first_utc_ns.min(last_utc_ns),
            latest_utc_ns: first_utc_ns.max(last_utc_ns),
        });
    }

    /// Moves the oldest whole segment into the thinned part, and returns its bounds.
    pub fn thin_oldest(&mut self) -> Option<Bounds> {
        let segment = self.whole.pop()?;
        let label = &segment.label;
        let Some(thinner) = &mut self.thinner else {
            self.thinned.push(segment.clone());
            return label.bounds;
        };
        // No step spans two whole segments here, so that a reader can pass from one part to the other at any of them.
        let mut steps = Vec::new();
        if let Some(block) = segment.block() {
            thinner.add_block(block, &mut steps);
        }
        thinner.end_step(&mut steps);
        self.add_steps(&segment, &steps);
        label.bounds
    }

    fn add_steps(&mut self, segment: &Segment, mut steps: &[u64]) {
        let (label, draft) = (&segment.label, &self.thinned.draft);
        let count = steps.len() / draft.label.layout().width();
        let is_full = draft.bytes() >= self.size.bytes || !draft.block.can_hold(count);
        if draft.is_empty() || is_full || !Arc::ptr_eq(&draft.label.header, &label.header) {
            self.thinned.go_on_with(Label { is_thinned: true, bounds: None, ..label.clone() });
        }
        let draft = &mut self.thinned.draft;
        while !steps.is_empty() {
            steps = &steps[draft.block.push(steps)..];
        }
        storm::calmed(segment.notes().collect()).iter().for_each(|placed| draft.add_note(placed));
        label.bounds.into_iter().for_each(|bounds| draft.extend_bounds(bounds));
        draft.label.numbers = *draft.label.numbers.start()..=*label.numbers.end();
        draft.label.ends_at_ns = label.ends_at_ns;
    }

    /// Seals the thinned draft too, once nothing more can come to it.
    pub fn seal_thinned(&mut self) {
        self.thinned.go_on_with(self.thinned.draft.label.clone());
    }
}
