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

use super::samples::{Entry, Sample};
use crate::error::Error;
use crate::files::{ALL_SAMPLES, Files, SampleSet, Stretch};
use crate::run::RunKey;

/// A saved span of one track, beside the run that it is from.
struct Saved {
    stretch: Stretch,
    /// How many samples it has, and how many of the same numbers the run has.
    own_samples: u64,
    runs_samples: u64,
    /// The samples that it has whole, and those that its thinned ones stand for.
    whole: SampleSet,
    thinned: SampleSet,
    /// Its samples from this one on are not thinned.
    first_whole: u64,
}

impl Files {
    /// The same files, in which a sample that a saved span repeats is there only once. An event may then lack
    /// samples that are in a span, so this is for reading them all. Thinned samples replace no whole ones.
    pub fn without_repeats(&self) -> Result<Self, Error> {
        if !self.runs().any(|run| run.header().is_saved()) {
            return Ok(self.clone());
        }
        let all = self.stretches(ALL_SAMPLES, |_| true)?;
        let mut needed = self.survey_saved(&all)?;
        // A span's tracks stay or go together, so that a time within one span is left with one run.
        let mut gains: HashMap<String, u64> = HashMap::new();
        for span in &needed {
            let gain = gains.entry(span.whole_run().to_owned()).or_default();
            *gain = gain.saturating_add(span.own_samples.saturating_sub(span.runs_samples));
        }
        let needless: Vec<RunKey> =
            needed.extract_if(.., |span| gains[span.whole_run()] == 0).map(|span| span.key()).collect();
        needed.sort_by_key(|span| Reverse(gains[span.whole_run()]));
        let holes: HashMap<RunKey, SampleSet> =
            all.iter().map(|it| (it.run.key(), had_elsewhere(it, &needed))).collect();
        let is_kept = |sample: &Sample| {
            let run = sample.run.key();
            !needless.contains(&run) && holes.get(&run).is_none_or(|holes| !holes.contains(sample.number()))
        };
        let mut stretches = self.stretches(ALL_SAMPLES, is_kept)?;
        for stretch in &mut stretches {
            holes.get(&stretch.run.key()).inspect(|holes| stretch.holes.add(holes));
        }
        Ok(self.cut_to(stretches))
    }

    fn survey_saved(&self, all: &[Stretch]) -> Result<Vec<Saved>, Error> {
        let mut saved: Vec<Saved> =
            all.iter().filter(|it| it.run.header().is_saved()).map(Saved::new).collect();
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

/// The samples of `stretch` that are left to others of the `spans`. Of two equal copies, the earlier span keeps its own.
fn had_elsewhere(stretch: &Stretch, spans: &[Saved]) -> SampleSet {
    let own = spans.iter().position(|span| span.key() == stretch.run.key());
    let first_whole = own.map_or(0, |own| spans[own].first_whole);
    let mut holes = SampleSet::default();
    for (index, other) in
        spans.iter().enumerate().filter(|(_, it)| it.stretch.run.has_the_source_of(&stretch.run))
    {
        if own.is_none_or(|own| index < own) {
            holes.add(&other.whole);
            holes.add_before(&other.thinned, first_whole);
        } else {
            holes.add_before(&other.whole, first_whole);
        }
    }
    holes
}

impl Saved {
    fn new(stretch: &Stretch) -> Self {
        let (whole, thinned) = Default::default();
        Self { stretch: stretch.clone(), own_samples: 0, runs_samples: 0, whole, thinned, first_whole: 0 }
    }

    fn whole_run(&self) -> &str {
        self.stretch.run.header().whole_run()
    }

    fn key(&self) -> RunKey {
        self.stretch.run.key()
    }

    fn count(&mut self, sample: &Sample) {
        let number = sample.number();
        if !sample.run.header().is_saved() {
            self.runs_samples +=
                u64::from((self.stretch.first.sample..=self.stretch.last.sample).contains(&number));
            return;
        }
        // The first row's step lies before the span.
        let samples = sample.thinned().filter(|_| number > self.stretch.first.sample).unwrap_or(1);
        self.own_samples = self.own_samples.saturating_add(samples);
        if sample.thinned().is_some() {
            self.thinned.push(number.saturating_sub(samples - 1)..=number);
            self.first_whole = number.saturating_add(1);
        } else {
            self.whole.push(number..=number);
        }
    }
}
