//! Finds the samples that lie in a span of time, without unpacking the blocks that lie outside it.
//!
//! A block's first row can be read without unpacking it, and the next block's first row bounds its end. So one quick
//! pass tells which blocks may have samples of the span, and a second looks into those alone.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use traceback_eventlog::Item;
use traceback_rows::{sample, time_ns};

use super::samples::{Entry, Sample};
use crate::clock::RunClock;
use crate::error::Error;
use crate::events::Event;
use crate::files::{ALL_SAMPLES, Cut, Files, Manner, Stamp, Stretch, Wanted};
use crate::run::{Run, RunKey};

impl Files {
    /// The same files with only the samples from `since_utc_ns` to `until_utc_ns`, and only the runs that have any.
    /// Blocks outside that span are never unpacked. [Events](Self::events) are not affected.
    ///
    /// Where a clock is not [known](crate::Clock::is_known), the best estimate of UTC decides.
    pub fn between(&self, since_utc_ns: u64, until_utc_ns: u64) -> Result<Self, Error> {
        let span = since_utc_ns..=until_utc_ns;
        let is_in_span = |sample: &Sample| span.contains(&sample.clock().to_utc_ns(sample.time_ns()));
        // Text has no blocks, and would only be read twice.
        let stretches = if self.runs().all(Run::is_from_a_recording) {
            let blocks = self.with_scouts(|| self.blocks_near(&span))?;
            self.stretches(&|run| blocks.get(&run.key()).and_then(Blocks::samples), is_in_span)?
        } else {
            self.stretches(ALL_SAMPLES, is_in_span)?
        };
        let has_saved_spans = stretches.iter().any(|stretch| stretch.run.header().is_saved());
        Ok(self.cut_to(if has_saved_spans { self.evened(&stretches)? } else { stretches }))
    }

    /// A run and its saved spans may know their one clock a little differently. This cuts them all at the same samples.
    fn evened(&self, stretches: &[Stretch]) -> Result<Vec<Stretch>, Error> {
        let samples_of = |run: &Run| {
            let kin = stretches.iter().filter(|stretch| stretch.run.has_the_source_of(run));
            Some(kin.clone().map(|it| it.first.sample).min()?..=kin.map(|it| it.last.sample).max()?)
        };
        let by_run = RefCell::new(HashMap::new());
        let wanted =
            |run: &Run| by_run.borrow_mut().entry(run.key()).or_insert_with(|| samples_of(run)).clone();
        self.stretches(&wanted, |sample| {
            wanted(sample.run).is_some_and(|wanted| wanted.contains(&sample.number()))
        })
    }

    /// The same files without their [thinned](Sample::thinned) samples, for whatever needs every sample to be there.
    pub fn without_thinned(&self) -> Result<Self, Error> {
        if self.runs().all(|run| run.thinned_step_ns().is_none()) {
            return Ok(self.clone());
        }
        let mut last_thinned = HashMap::new();
        for stretch in self.stretches(ALL_SAMPLES, |sample| sample.thinned().is_some())? {
            last_thinned.insert(stretch.run.key(), stretch.last.sample);
        }
        let is_whole =
            |sample: &Sample| last_thinned.get(&sample.run.key()).is_none_or(|&last| sample.number() > last);
        Ok(self.cut_to(self.stretches(ALL_SAMPLES, is_whole)?))
    }

    /// All samples of each run, as an [`Event`] that begins on the first and ends on the last. So a time with no event
    /// in it has an [excerpt](Self::excerpt) too. They are in the order of the runs, and have the number 0.
    pub fn spans(&self) -> Result<Vec<Event>, Error> {
        let stretches = match &self.cut {
            Some(cut) => cut.stretches.clone(),
            None => self.stretches(ALL_SAMPLES, |_| true)?,
        };
        Ok(stretches.iter().map(Event::of_stretch).collect())
    }

    pub(super) fn cut_to(&self, stretches: Vec<Stretch>) -> Self {
        let mut files = self.clone();
        files.cut = Some(Arc::new(Cut { stretches }));
        files
    }

    /// For each run, the first and the last of the `wanted` samples that `keep` accepts.
    pub(super) fn stretches(
        &self,
        wanted: Wanted,
        keep: impl Fn(&Sample) -> bool,
    ) -> Result<Vec<Stretch>, Error> {
        let mut stretches: Vec<Stretch> = Vec::new();
        let mut current = None;
        self.read_wanted(wanted, |entry| {
            match entry {
                Entry::Run(run) => current = stretches.iter().position(|known| known.run.key() == run.key()),
                Entry::Sample(sample) if keep(&sample) => {
                    let stamp = Stamp { sample: sample.number(), ns: sample.time_ns() };
                    let index = *current.get_or_insert_with(|| {
                        stretches.push(Stretch {
                            run: sample.run.clone(),
                            clock: *sample.clock,
                            first: stamp,
                            last: stamp,
                            holes: self
                                .cut
                                .as_ref()
                                .and_then(|cut| cut.holes_of(sample.run).cloned())
                                .unwrap_or_default(),
                        });
                        stretches.len() - 1
                    });
                    if stamp.sample > stretches[index].last.sample {
                        stretches[index].last = stamp;
                    }
                }
                Entry::Sample(_) => {}
            }
            Ok::<(), Error>(())
        })?;
        stretches.sort_by_cached_key(|stretch| self.runs().position(|run| run.key() == stretch.run.key()));
        Ok(stretches)
    }

    fn blocks_near(&self, span: &RangeInclusive<u64>) -> Result<HashMap<RunKey, Blocks>, Error> {
        let mut by_run: HashMap<RunKey, Blocks> = HashMap::new();
        self.pass(ALL_SAMPLES, Manner::BLOCKS, |run, item| {
            let blocks = by_run.entry(run.key()).or_insert_with(|| Blocks::new(run));
            let Item::Rows(row) = item else {
                blocks.clock.follow(&item);
                return Ok(());
            };
            if blocks.latest.is_none() && !blocks.clock.is_stated() {
                blocks.clock = self.first_clock(run);
            }
            let utc_ns = blocks.clock.local.at(sample(row), time_ns(row)).to_utc_ns(time_ns(row));
            blocks.add(BlockStart { sample: sample(row), utc_ns }, span);
            Ok::<(), Error>(())
        })?;
        by_run.values_mut().for_each(|blocks| blocks.end(span));
        Ok(by_run)
    }
}

#[derive(Clone, Copy)]
struct BlockStart {
    sample: u64,
    utc_ns: u64,
}

/// Those of one run's blocks so far that may have samples of a span.
struct Blocks {
    clock: RunClock,
    period_ns: u64,
    latest: Option<BlockStart>,
    first_sample: Option<u64>,
    last_sample: u64,
}

impl Blocks {
    fn new(run: &Run) -> Self {
        Self {
            clock: RunClock::new(run),
            period_ns: run.period_ns(),
            latest: None,
            first_sample: None,
            last_sample: 0,
        }
    }

    /// Takes the start of the `next` block, which shows how far the latest one goes.
    fn add(&mut self, next: BlockStart, span: &RangeInclusive<u64>) {
        let Some(latest) = self.latest.replace(next) else { return };
        let is_near = match next.utc_ns.checked_sub(latest.utc_ns) {
            // Where the clock was set back so far, the block may have any time at all.
            None => true,
            Some(elapsed_ns) => {
                // A smaller step shows as too little time for the samples, and puts rows that far beyond either end.
                let nominal_ns = next.sample.saturating_sub(latest.sample).saturating_mul(self.period_ns);
                let step_ns = nominal_ns.saturating_sub(elapsed_ns);
                latest.utc_ns.saturating_sub(step_ns) <= *span.end()
                    && next.utc_ns.saturating_add(step_ns) >= *span.start()
            }
        };
        if is_near {
            self.keep(latest.sample..=next.sample.saturating_sub(1));
        }
    }

    /// Takes the end of the run. Nothing bounds the end of its last block.
    fn end(&mut self, span: &RangeInclusive<u64>) {
        if let Some(last) = self.latest.filter(|last| last.utc_ns <= *span.end()) {
            self.keep(last.sample..=u64::MAX);
        }
    }

    fn keep(&mut self, samples: RangeInclusive<u64>) {
        self.first_sample.get_or_insert(*samples.start());
        self.last_sample = self.last_sample.max(*samples.end());
    }

    fn samples(&self) -> Option<RangeInclusive<u64>> {
        Some(self.first_sample?..=self.last_sample)
    }
}
