//! The samples around an event, as levels, in bounded memory.

use std::fmt;
use std::ops::Range;

use super::meter::Weighted;
use super::sheet::Sheet;
use super::tally::{Count, Tally};
use super::thinned::{Bucket, Moment, Summary, Thinned};
use super::trace::Trace;
use crate::error::Error;
use crate::events::Event;
use crate::files::Files;
use crate::run::Counter;

/// An event and its history as each counter's *level*: a gauge's value, or a total's rise a second.
/// In a run with no times, a total's level is its rise a sample. A sum of latencies whose reads are counted too
/// has the mean for each read as its level; see [`Counter::per`].
///
/// It is a row of *points*. The history and the first part of the event are kept whole, with a point for each
/// sample. Each point after those is a [`Bucket`] of samples, so that an event of any length fits. So is each
/// point that lies over a million samples before the event's begin.
///
/// Get one from [`Files::excerpt`](crate::Files::excerpt), to draw it or to [analyse](crate::Analysis) it.
#[derive(Clone)]
pub struct Excerpt {
    pub(super) event: Event,
    /// The files that it is from.
    pub(super) files: Files,
    /// The run's counters, with each sum of latencies paired with its count of reads.
    pub(super) counters: Vec<Counter>,
    /// The samples that come before `moments`.
    pub(super) early: Thinned,
    /// The samples that are kept whole.
    pub(super) moments: Vec<Moment>,
    /// The levels on each of `moments`.
    pub(super) whole: Sheet,
    /// The samples that follow `moments`.
    pub(super) rest: Thinned,
    /// Each counter's levels before the rule matched, on samples that the files have only thinned.
    pub(super) thinned_before: Vec<Summary>,
    /// Each counter's levels while the rule matched.
    pub(super) while_matching: Vec<Summary>,
    /// The levels on the last samples of the event, on which the rule had stopped matching.
    pub(super) after: Sheet,
    pub(super) tally: Tally,
    pub(super) gaps: Vec<Gap>,
    /// How many samples the gaps lack before the event's begin, and from it on. Unlisted gaps count too.
    pub(super) lost_in_history: u64,
    pub(super) lost_in_event: u64,
    /// The event's begin, on the scale of [`Moment::elapsed_ns`].
    pub(super) begin_ns: f64,
    /// The sample that the counts start from, on the same scale.
    pub(super) counted_from_ns: f64,
    pub(super) last: Option<Moment>,
    pub(super) thinned_until: Option<Moment>,
}

/// Samples that are missing from an [`Excerpt`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gap {
    /// How many are missing.
    pub samples: u64,
    /// The sample that follows them.
    pub next: Moment,
}

impl Excerpt {
    /// An excerpt with no samples.
    pub(super) fn empty(files: &Files, event: Event) -> Self {
        Self {
            counters: event.run().counters().iter().map(Counter::paired).collect(),
            files: files.clone(),
            early: Thinned::new(event.run().key(), 1),
            moments: Vec::new(),
            whole: Sheet::new(),
            rest: Thinned::new(event.run().key(), 1),
            thinned_before: vec![Summary::default(); event.run().counters().len()],
            while_matching: vec![Summary::default(); event.run().counters().len()],
            after: Sheet::new(),
            tally: Tally::new(&event),
            gaps: Vec::new(),
            lost_in_history: 0,
            lost_in_event: 0,
            begin_ns: 0.0,
            counted_from_ns: 0.0,
            last: None,
            thinned_until: None,
            event,
        }
    }

    /// The event that it is around.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// How many points it has. It has none if the event's samples are not in the files.
    pub fn points(&self) -> usize {
        self.whole_points().end + self.rest.buckets.len()
    }

    /// Which of its points are the [whole samples](Self::whole_samples).
    pub fn whole_points(&self) -> Range<usize> {
        self.early.buckets.len()..self.early.buckets.len() + self.moments.len()
    }

    /// The samples that are kept whole.
    pub fn whole_samples(&self) -> &[Moment] {
        &self.moments
    }

    /// Its first sample, whether or not that is kept whole.
    pub fn first_sample(&self) -> Option<Moment> {
        self.early.buckets.first().map(Bucket::first).or(self.moments.first().copied())
    }

    /// Its last sample, whether or not that is kept whole.
    pub fn last_sample(&self) -> Option<Moment> {
        self.last
    }

    /// The last of its samples that the files have only [thinned](crate::Sample::thinned), if they have any so.
    pub fn thinned_until(&self) -> Option<Moment> {
        self.thinned_until
    }

    /// Where samples are missing, in order. Of very many gaps, only the first are listed.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// How many of the event's samples are lost. Unlike [`Event::lost_samples`], this also counts
    /// those that were written and then lost to damage.
    pub fn lost_samples(&self) -> u64 {
        let begin = self.event.begin_sample();
        let first_held = self.first_sample().map_or(begin, |first| first.sample);
        let first_not_held = self.last.map_or(begin, |last| last.sample.saturating_add(1).max(begin));
        let after_last =
            self.event.end_sample().map_or(0, |end| end.saturating_add(1).saturating_sub(first_not_held));
        let before_first =
            if self.event.began_in_another_file { 0 } else { first_held.saturating_sub(begin) };
        let missing = before_first.saturating_add(self.lost_in_event).saturating_add(after_last);
        missing.max(self.event.lost_samples())
    }

    /// How many samples are missing between its first one and the event's begin.
    pub(crate) fn lost_in_history(&self) -> u64 {
        self.lost_in_history
    }

    /// Some of its points, with neighbours merged as long as a bucket spans at most `span` sample numbers.
    /// With a `span` of 0, each point is a bucket of its own. Points that it does not have are left out.
    ///
    /// A large excerpt reads its samples from the files again for this, which is what may fail.
    pub fn buckets(&self, points: Range<usize>, span: u64) -> Result<Vec<Bucket>, Error> {
        let mut thinned = Thinned::new(self.event.run().key(), span);
        let whole = self.whole_points();
        // The indexes of the wanted points within one of the three parts.
        let within = |part: Range<usize>| {
            let start = points.start.clamp(part.start, part.end);
            start - part.start..points.end.clamp(start, part.end) - part.start
        };
        for bucket in &self.early.buckets[within(0..whole.start)] {
            thinned.push_bucket(bucket);
        }
        let push_row = |row: usize, levels: &[Weighted]| thinned.push(self.moments[row], levels);
        self.for_each_row_in(&self.whole, within(whole.clone()), push_row)?;
        for bucket in &self.rest.buckets[within(whole.end..self.points())] {
            thinned.push_bucket(bucket);
        }
        Ok(thinned.buckets)
    }

    /// The index of the first whole sample that is numbered `sample` or later.
    pub(crate) fn row_of(&self, sample: u64) -> usize {
        self.moments.partition_point(|moment| moment.sample < sample)
    }

    /// Gives `take` each counter's levels on the first `rows` whole samples.
    pub(crate) fn for_each_trace(&self, rows: usize, take: impl FnMut(&Counter, Trace)) -> Result<(), Error> {
        self.for_each_trace_in(&self.whole, rows, take)
    }

    /// Gives `take` each counter's levels from when the rule stopped matching to the event's end.
    pub(crate) fn for_each_trace_after(&self, take: impl FnMut(&Counter, Trace)) -> Result<(), Error> {
        self.for_each_trace_in(&self.after, usize::MAX, take)
    }

    pub(crate) fn history_ns(&self) -> f64 {
        self.begin_ns
    }

    /// The time from the sample that the counts start from to its last one.
    pub(crate) fn counted_ns(&self) -> f64 {
        self.last.map_or(0.0, |last| last.elapsed_ns - self.counted_from_ns)
    }

    pub(crate) fn count_of(&self, counter: &Counter) -> Option<Count> {
        self.tally.count(&self.event, counter)
    }

    pub(crate) fn thinned_before(&self, counter: &Counter) -> Summary {
        self.thinned_before[counter.index()]
    }

    pub(crate) fn while_matching(&self, counter: &Counter) -> Summary {
        self.while_matching[counter.index()]
    }
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Excerpt").field("event", &self.event).field("points", &self.points()).finish()
    }
}
