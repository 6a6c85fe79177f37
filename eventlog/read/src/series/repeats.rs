//! Leaves out the second copy of a sample that is both in a saved span and elsewhere in the same recording.
//!
//! ```text
//! the run's captures     ####        ######      ####
//! a saved span                    ============
//! what is left           ####     ============   ####
//! ```
//!
//! A span is left out altogether if the run itself has as many of its samples, as with `--record-all`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::samples::{Entry, Sample};
use crate::error::Error;
use crate::files::{ALL_SAMPLES, Files, Stretch};
use crate::run::RunKey;

/// A saved span of one track, beside the run that it is from.
struct Saved {
    stretch: Stretch,
    /// How many samples it has, and how many of the same numbers the run has.
    own_samples: u64,
    runs_samples: u64,
    /// Its samples from this one on are not thinned.
    first_whole: u64,
}

impl Files {
    /// The same files, in which a sample that a saved span repeats is there only once. An event may then lack
    /// samples that are in a span, so this is for reading them all. Thinned samples replace no others.
    pub fn without_repeats(&self) -> Result<Self, Error> {
        if !self.runs().any(|run| run.header().is_saved()) {
            return Ok(self.clone());
        }
        let mut left_out: HashMap<RunKey, Vec<RangeInclusive<u64>>> = HashMap::new();
        let all = self.stretches(ALL_SAMPLES, |_| true)?;
        let mut saved = self.survey_saved(&all)?;
        saved.sort_by_key(|span| Reverse(span.own_samples));
        let mut taken = Vec::new();
        for span in &saved {
            let run = &span.stretch.run;
            if span.runs_samples >= span.own_samples {
                left_out.entry(run.key()).or_default().push(0..=u64::MAX);
                continue;
            }
            taken.push(run.key());
            for other in
                all.iter().filter(|it| it.run.has_the_source_of(run) && !taken.contains(&it.run.key()))
            {
                left_out
                    .entry(other.run.key())
                    .or_default()
                    .push(span.first_whole..=span.stretch.last.sample);
            }
        }
        let holes_of = |run: RunKey| left_out.get(&run).map_or(&[][..], Vec::as_slice);
        let is_kept =
            |sample: &Sample| !holes_of(sample.run.key()).iter().any(|hole| hole.contains(&sample.number()));
        let mut stretches = self.stretches(ALL_SAMPLES, is_kept)?;
        for stretch in &mut stretches {
            stretch.holes.extend_from_slice(holes_of(stretch.run.key()));
        }
        Ok(self.cut_to(stretches))
    }

    fn survey_saved(&self, all: &[Stretch]) -> Result<Vec<Saved>, Error> {
        let begin = |stretch: &Stretch| Saved {
            stretch: stretch.clone(),
            own_samples: 0,
            runs_samples: 0,
            first_whole: stretch.first.sample,
        };
        let mut saved: Vec<Saved> = all.iter().filter(|it| it.run.header().is_saved()).map(begin).collect();
        // These are the spans that the present run's samples count for.
        let mut concerned: Vec<usize> = Vec::new();
        self.read_wanted(ALL_SAMPLES, |entry| {
            match entry {
                Entry::Run(run) => {
                    let is_concerned = |&index: &usize| {
                        let own = &saved[index].stretch.run;
                        own.key() == run.key() || (!run.header().is_saved() && own.has_the_source_of(run))
                    };
                    concerned = (0..saved.len()).filter(is_concerned).collect();
                }
                Entry::Sample(sample) => concerned.iter().for_each(|&index| saved[index].count(&sample)),
            }
            Ok::<(), Error>(())
        })?;
        Ok(saved)
    }
}

impl Saved {
    fn count(&mut self, sample: &Sample) {
        if sample.run.header().is_saved() {
            // The first row's step lies before the span.
            let is_first = sample.number() == self.stretch.first.sample;
            self.own_samples =
                self.own_samples.saturating_add(sample.thinned().filter(|_| !is_first).unwrap_or(1));
            if sample.thinned().is_some() {
                self.first_whole = sample.number().saturating_add(1);
            }
        } else if (self.stretch.first.sample..=self.stretch.last.sample).contains(&sample.number()) {
            self.runs_samples += 1;
        }
    }
}
