//! A second look into one run's files, for what a pass needs and its own stream has not given it.
//!
//! The observer hears nothing of such a look, and a file that fails is passed over, since the pass itself
//! reports all of that.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;

use traceback_eventlog::Item;

use super::Files;
use super::input::Input;
use crate::clock::RunClock;
use crate::run::Run;

impl Files {
    /// The clock at the start of `run`. A capture states its clock only after its history, so for the rows of
    /// that history it has to be looked up.
    pub(crate) fn first_clock(&self, run: &Run) -> RunClock {
        let mut clock = RunClock::new(run);
        if !run.is_from_a_table() {
            self.look_into(run, None, |item| {
                clock.follow(item);
                if clock.is_stated() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
        }
        clock
    }

    /// Whether eviction has written one of the files of `run`.
    pub(crate) fn has_thinned_file_of(&self, run: &Run) -> bool {
        // Of a saved span, eviction leaves not even the header.
        let is_of_its_recorder = |own: &Run| {
            own.is_recorded_with(run)
                || (run.header().is_saved() && own.header().source_run() == run.header().source_run())
        };
        self.inputs.iter().any(|input| input.is_thinned() && input.runs.iter().any(is_of_its_recorder))
    }

    /// The files that have `run`, in order.
    pub(crate) fn paths_of(&self, run: &Run) -> impl Iterator<Item = &Path> {
        self.inputs_of(run).map(|input| input.path())
    }

    fn inputs_of(&self, run: &Run) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| input.has_run(run))
    }

    /// Gives `visit` the items of `run` in the files that have it, with at least the stored rows of `samples`.
    pub(crate) fn look_into(
        &self,
        run: &Run,
        samples: Option<RangeInclusive<u64>>,
        mut visit: impl FnMut(&Item) -> ControlFlow<()>,
    ) {
        for input in self.inputs_of(run) {
            let Ok(mut reader) = input.open(&self.options.csv, None) else { continue };
            reader.want_track(Some(run.header().track_number()));
            let mut is_in_run = false;
            while let Ok(Some(item)) = reader.read() {
                let was_in_run = is_in_run;
                if let Item::Header(header) = &item {
                    is_in_run = header.same_run(run.stored());
                }
                if (was_in_run && !is_in_run) || (is_in_run && visit(&item).is_break()) {
                    return;
                }
                if matches!(item, Item::Header(_)) {
                    reader.want_samples(samples.clone().filter(|_| is_in_run));
                }
            }
        }
    }
}
