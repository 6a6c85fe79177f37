//! Gives an excerpt its rows, one at a time.

use traceback_eventlog::Header;

use super::excerpt::{Excerpt, Gap};
use super::meter::{Meter, Weighted};
use super::plan::{MAX_WHOLE_SAMPLES, Plan};
use super::samples::Extremes;
use super::stopwatch::{Stopwatch, since_begin_ns};
use super::thinned::{Moment, Summary};
use crate::events::Event;
use crate::files::Files;
use crate::run::Counter;

const MAX_GAPS: usize = 2000;

/// An excerpt that is being given its rows.
pub(super) struct Filling {
    pub excerpt: Excerpt,
    pub plan: Plan,
    /// How many rows it has been given.
    rows: usize,
    stopwatch: Stopwatch,
    meter: Meter,
}

impl Filling {
    pub fn new(files: &Files, event: Event, plan: Plan) -> Self {
        let excerpt = Excerpt::empty(files, event);
        Self { plan, rows: 0, stopwatch: Stopwatch::default(), meter: Meter::new(&excerpt.counters), excerpt }
    }

    /// Whether `sample` lies past the event's end.
    pub fn is_over_at(&self, sample: u64) -> bool {
        self.excerpt.event.end_sample().is_some_and(|end| sample > end)
    }

    /// Whether the event had begun by `sample`, and the files hold no end of it.
    pub fn has_no_end_by(&self, sample: u64) -> bool {
        self.excerpt.event.begin_sample() <= sample && self.excerpt.event.end_sample().is_none()
    }

    pub fn meet_damage(&mut self) {
        self.excerpt.tally.meet_damage(&self.excerpt.event);
    }

    /// Adds the next row, which does not lie past the event's end.
    pub fn add(&mut self, header: &Header, row: &[u64]) {
        let moment = self.stopwatch.time(&self.excerpt.event, header, row);
        self.meter.measure(header, row, moment.elapsed_ns);
        self.excerpt.tally.add(&self.excerpt.event, header, row);
        self.place_begin(header, row, moment);
        match header.thinned_samples(row) {
            Some(samples) => self.add_step(header, row, moment, samples),
            None => {
                self.note_gap_before(moment);
                self.add_point(moment);
                self.add_to_phase(moment.sample);
            }
        }
        if self.rows == 0 || moment.sample < self.excerpt.tally.first_sample {
            self.excerpt.counted_from_ns = moment.elapsed_ns;
        }
        self.excerpt.last = Some(moment);
        self.rows += 1;
    }

    /// Adds a thinned row, which stands for so many `samples`, of which `last` is the last.
    fn add_step(&mut self, header: &Header, row: &[u64], last: Moment, samples: u64) {
        let earlier_ns = (samples - 1).saturating_mul(header.period_ns);
        let first = Moment {
            sample: header.first_sample_in(row),
            time_ns: last.time_ns.saturating_sub(earlier_ns),
            elapsed_ns: (last.elapsed_ns - earlier_ns as f64)
                .max(self.excerpt.last.map_or(0.0, |it| it.elapsed_ns)),
        };
        self.note_gap_before(first);
        let excerpt = &mut self.excerpt;
        let levels = excerpt.counters.iter().zip(&self.meter.levels);
        let summaries: Vec<Summary> =
            levels.map(|(counter, &level)| step_summary(header, row, counter, level, samples)).collect();
        let part = if excerpt.moments.is_empty() { &mut excerpt.early } else { &mut excerpt.rest };
        part.push_step(first, last, &summaries);
        part.coarsen_to(self.plan.max_buckets);
        let matching = &self.plan.matching_samples;
        if last.sample < *matching.start() {
            excerpt.thinned_before.iter_mut().zip(summaries).for_each(|(so_far, own)| so_far.merge(own));
        } else if first.sample <= *matching.end() {
            excerpt.while_matching.iter_mut().zip(summaries).for_each(|(so_far, own)| so_far.merge(own));
        }
        excerpt.thinned_until = Some(last);
    }

    /// Finds where the event's begin lies among the rows, also if its own row is lost.
    fn place_begin(&mut self, header: &Header, row: &[u64], moment: Moment) {
        let last = self.excerpt.last;
        if last.is_none_or(|last| last.sample < self.excerpt.event.begin_sample()) {
            let earliest_ns = last.map_or(0.0, |last| last.elapsed_ns);
            let late_ns = since_begin_ns(&self.excerpt.event, header, row);
            self.excerpt.begin_ns = (moment.elapsed_ns - late_ns).max(earliest_ns);
        }
    }

    fn note_gap_before(&mut self, next: Moment) {
        let Some(last) = self.excerpt.last else { return };
        let samples = next.sample.saturating_sub(last.sample).saturating_sub(1);
        let first_in_event =
            last.sample.max(self.excerpt.event.begin_sample().saturating_sub(1)).saturating_add(1);
        let in_event = next.sample.saturating_sub(first_in_event);
        self.excerpt.lost_in_event = self.excerpt.lost_in_event.saturating_add(in_event);
        self.excerpt.lost_in_history =
            self.excerpt.lost_in_history.saturating_add(samples.saturating_sub(in_event));
        if samples > 0 && self.excerpt.gaps.len() < MAX_GAPS {
            self.excerpt.gaps.push(Gap { samples, next });
        }
    }

    fn add_point(&mut self, moment: Moment) {
        let excerpt = &mut self.excerpt;
        let levels = &self.meter.levels;
        let whole_samples = &self.plan.whole_samples;
        let is_whole = excerpt.rest.buckets.is_empty()
            && excerpt.moments.len() <= 2 * MAX_WHOLE_SAMPLES as usize
            && moment.sample <= *whole_samples.end();
        if excerpt.moments.is_empty() && moment.sample < *whole_samples.start() {
            excerpt.early.push(moment, levels);
            excerpt.early.coarsen_to(self.plan.max_buckets);
        } else if excerpt.moments.is_empty() || is_whole {
            excerpt.moments.push(moment);
            excerpt.whole.push(self.rows, levels);
        } else {
            excerpt.rest.push(moment, levels);
            excerpt.rest.coarsen_to(self.plan.max_buckets);
        }
    }

    /// Counts the levels as being from while the rule matched, or from after that, if they are either.
    fn add_to_phase(&mut self, sample: u64) {
        let excerpt = &mut self.excerpt;
        if self.plan.matching_samples.contains(&sample) {
            for (summary, &level) in excerpt.while_matching.iter_mut().zip(&self.meter.levels) {
                summary.merge(Summary::of(level));
            }
        } else if self.plan.samples_after.contains(&sample) {
            excerpt.after.push(self.rows, &self.meter.levels);
        }
    }
}

/// A counter's levels over the `samples` that a thinned row stands for. `level` is what the meter made of that row.
fn step_summary(header: &Header, row: &[u64], counter: &Counter, level: Weighted, samples: u64) -> Summary {
    let weight = if counter.is_gauge() { level.weight * samples as f32 } else { level.weight };
    let summary = Summary::of(Weighted { weight, ..level });
    // The extremes of a sum of latencies say nothing of those of its mean for each read.
    let Some(extremes) = Extremes::of(header, row, counter.index()).filter(|_| counter.divisor().is_none())
    else {
        return summary;
    };
    let scale = if counter.is_gauge() { 1.0 } else { 1e9 / header.period_ns as f64 };
    summary.between((extremes.least as f64 * scale) as f32, (extremes.greatest as f64 * scale) as f32)
}
