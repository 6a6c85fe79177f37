//! Decides, from an event's markers alone, what its excerpt keeps of which samples.
//!
//! ```text
//! thinned    | whole                         | thinned
//! -----------+---- history ---- begin -------+--------- rule matches ---------+-- after -- end
//! ```
//!
//! The first part is empty unless the history has over a million samples.

use std::ops::{Range, RangeInclusive};

use super::meter::Weighted;
use super::sheet::MAX_HELD_LEVELS;
use super::thinned::{Moment, Summary};
use crate::events::Event;

/// After the begin, as many samples are kept whole as the history holds, and at least this many.
const MIN_WHOLE_SAMPLES: u64 = 2000;
/// On either side of the begin, no more than this many are. The analysis needs a few numbers for each at once.
pub(super) const MAX_WHOLE_SAMPLES: u64 = 1 << 20;
/// The longest span that is kept whole.
const MAX_WHOLE_SPAN: u64 = 60_000;
/// A part that is thinned has at most this many buckets, and this many summaries of one counter in them all.
const MAX_BUCKETS: usize = 4096;
const MAX_SUMMARIES: usize = 512 << 10;

pub(super) struct Plan {
    pub whole_samples: RangeInclusive<u64>,
    pub matching_samples: RangeInclusive<u64>,
    /// The last samples of the event, on which the rule had stopped matching.
    pub samples_after: Range<u64>,
    pub max_buckets: usize,
    /// About the most memory that the excerpt takes.
    pub bytes: usize,
}

impl Plan {
    pub fn of(event: &Event) -> Self {
        let depth = event.run().header().depth;
        let counters = event.run().counters().len();
        let begin = event.begin_sample();
        let whole_after_begin = match event.end_sample().filter(|_| event.is_span()) {
            // No part of a span matters more than another, so it is kept whole throughout or not at all.
            Some(end) if end - begin <= MAX_WHOLE_SPAN => end - begin,
            Some(_) => 0,
            // What a saved span was saved for may lie anywhere in it.
            None if event.run().is_a_saved_span() => MAX_WHOLE_SAMPLES,
            None => (2 * depth).clamp(MIN_WHOLE_SAMPLES, MAX_WHOLE_SAMPLES),
        };
        let last_whole = begin.saturating_add(whole_after_begin);
        let whole_samples = begin.saturating_sub(MAX_WHOLE_SAMPLES)..=last_whole;

        let matching_samples = event.matching_samples();
        // A rule may wait long before it ends an event, so only the last `depth` samples of that are kept.
        let past_the_end = event.end_sample().map_or(0, |end| end.saturating_add(1));
        let near_the_end = past_the_end.saturating_sub(depth.min(MAX_WHOLE_SAMPLES));
        let samples_after = near_the_end.max(matching_samples.end().saturating_add(1))..past_the_end;

        let max_buckets = MAX_BUCKETS.min(MAX_SUMMARIES / counters);
        let samples = event.samples();
        let count = |first: u64, past_last: u64| past_last.saturating_sub(first) as usize;
        let whole_rows = count(*samples.start().max(whole_samples.start()), last_whole.min(*samples.end()));
        let buckets = count(*samples.start(), *whole_samples.start()).min(max_buckets)
            + count(last_whole, *samples.end()).min(max_buckets);
        let sheet_bytes = |rows: usize| (rows * counters).min(MAX_HELD_LEVELS) * size_of::<Weighted>();
        let bytes = whole_rows * size_of::<Moment>()
            + sheet_bytes(whole_rows)
            + sheet_bytes(count(samples_after.start, samples_after.end))
            + buckets * counters * size_of::<Summary>();
        Self { whole_samples, matching_samples, samples_after, max_buckets, bytes }
    }
}
