//! Finds exactly which of a track's rows lie in a span of time. Only the segments at its two ends are unpacked.

use std::ops::RangeInclusive;
use std::sync::Arc;

use traceback_rows::{sample, time_ns};

use super::STEP_NS;
use super::segment::{Bounds, Label, Placed, Segment, clock_of};
use super::store::{Shared, ShelfId};
use crate::note::{Cause, Clock, Note};
use crate::recording::Block;
use crate::window_info::StepColumns;

/// One row, and when it was taken.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub sample: u64,
    /// The first of the samples that the row stands for, which is its own unless it is thinned.
    pub first_sample: u64,
    pub ns: u64,
    pub clock: Clock,
}

impl Point {
    pub fn utc_ns(&self) -> u64 {
        self.clock.to_utc_ns(self.ns)
    }
}

/// Some rows of a track that follow each other.
pub(super) struct Extent {
    /// The segment that has the first. It is held from here on, so that a window always has its start.
    pub first_segment: Arc<Segment>,
    pub first: Point,
    pub last: Point,
}

/// The rows of a shelf whose UTC is in `span`, if there are any.
pub(super) fn find(look_back: &impl Shared, shelf: ShelfId, span: &RangeInclusive<u64>) -> Option<Extent> {
    let touches = |label: &&Label| {
        label.bounds.is_some_and(|it| it.earliest_utc_ns <= *span.end() && it.latest_utc_ns >= *span.start())
    };
    let numbers: Vec<u64> =
        look_back.hold().shelf(shelf)?.labels().filter(touches).map(|label| *label.numbers.end()).collect();
    let points_in = |&number: &u64| {
        let segment = look_back.hold().shelf(shelf)?.segment_from(number)?;
        // A thinned row has the time of its step's end, and the step that the span ends in is wanted too.
        let until_ns = span.end().saturating_add(if segment.label.is_thinned { STEP_NS - 1 } else { 0 });
        let mut points = points_of(&segment);
        points.retain(|point| (*span.start()..=until_ns).contains(&point.utc_ns()));
        Some(Extent { first: *points.first()?, last: *points.last()?, first_segment: segment })
    };
    // The end is found first. If the start is in a segment that is still growing, its copy then reaches that end.
    let end = numbers.iter().rev().find_map(points_in).map(|extent| extent.last);
    let start = numbers.iter().find_map(points_in)?;
    Some(Extent { last: end.filter(|end| end.sample > start.last.sample).unwrap_or(start.last), ..start })
}

impl Extent {
    /// The same with the rows before it, back to `sample` or as far as they are held.
    pub fn reaching_back_to(self, look_back: &impl Shared, shelf: ShelfId, sample: u64) -> Self {
        let has_it =
            |label: &&Label| label.bounds.is_some_and(|Bounds { last_sample, .. }| last_sample >= sample);
        let segment = look_back
            .hold()
            .shelf(shelf)
            .and_then(|shelf| shelf.segment_from(*shelf.labels().find(has_it)?.numbers.start()));
        let Some(segment) = segment else { return self };
        match points_of(&segment).into_iter().find(|point| point.sample >= sample) {
            Some(first) if first.sample < self.first.sample => Self { first_segment: segment, first, ..self },
            _ => self,
        }
    }

    /// How many samples the source lost between its first row and its last. Those that were lost on the way to the
    /// look-back are left out, since each such gap has a note with its count.
    pub fn lost_by_source(&self, look_back: &impl Shared, shelf: ShelfId) -> u64 {
        let (mut counted_to, mut accounted_for) = (self.first.sample, 0);
        let mut next = Some(self.first_segment.clone());
        while let Some(segment) = next.take().filter(|_| counted_to < self.last.sample) {
            let wanted = counted_to + 1..=self.last.sample;
            accounted_for += samples_accounted_for(&segment, &wanted);
            counted_to = counted_to.max(segment.label.bounds.map_or(0, |bounds| bounds.last_sample));
            next =
                look_back.hold().shelf(shelf).and_then(|it| it.segment_from(segment.label.numbers.end() + 1));
        }
        (self.last.sample - self.first.sample).saturating_sub(accounted_for)
    }
}

/// How many of the `wanted` samples a segment has, or has a note for that does not blame the source.
fn samples_accounted_for(segment: &Segment, wanted: &RangeInclusive<u64>) -> u64 {
    let rows_of_gap = |placed: Placed| match placed.note {
        Note::Gap(gap) if gap.cause != Cause::Device && wanted.contains(&gap.last_sample) => gap.rows,
        _ => 0,
    };
    let in_gaps: u64 = segment.notes().map(rows_of_gap).sum();
    let is_all_wanted =
        |block: &Block| wanted.contains(&block.first_sample) && wanted.contains(&block.last_sample);
    if let Some(block) = segment.block().filter(|block| !segment.label.is_thinned && is_all_wanted(block)) {
        return in_gaps + block.rows as u64;
    }
    let points = points_of(segment).into_iter().filter(|point| wanted.contains(&point.sample));
    in_gaps + points.map(|point| point.sample - point.first_sample + 1).sum::<u64>()
}

fn points_of(segment: &Segment) -> Vec<Point> {
    let Label { header, open, .. } = &segment.label;
    let mut rows = Vec::new();
    segment.unpack(&mut rows);
    let mut notes = segment.notes().peekable();
    let mut anchor = open.clock;
    let mut points = Vec::new();
    let (layout, counted_in) = (segment.label.layout(), StepColumns::after(header.counters.len()).samples());
    for row in layout.rows(&rows) {
        while let Some(placed) = notes.next_if(|placed| placed.next_sample <= sample(row)) {
            if let Note::Clock(news) = placed.note {
                anchor = Some(news);
            }
        }
        let samples = segment.label.is_thinned.then(|| layout.value(row, counted_in)).flatten().unwrap_or(1);
        let first_sample = sample(row).saturating_sub(samples.saturating_sub(1));
        points.push(Point {
            sample: sample(row),
            first_sample,
            ns: time_ns(row),
            clock: clock_of(header, anchor, row),
        });
    }
    points
}
