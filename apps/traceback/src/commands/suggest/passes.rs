//! One pass over the data, which must be of one run. Of its tracks, only one is read.

use anyhow::Result;
use traceback_read::{Entry, Files, Run, Sample};

use crate::usage::usage;

/// Gives `take` each sample once, even where the files overlap.
pub fn each_sample(files: &Files, run: &Run, mut take: impl FnMut(Sample)) -> Result<()> {
    let mut latest_number = None;
    let is_no_other_track = |other: &Run| !other.is_recorded_with(run) || other.track() == run.track();
    files.read_in_time_order(None, is_no_other_track, |entry| {
        match entry {
            Entry::Sample(sample) if Some(sample.number()) > latest_number => {
                latest_number = Some(sample.number());
                take(sample);
            }
            Entry::Run(other) if !run.is_same_run(other) => {
                return Err(usage(
                    "these files hold more than one run, as any two CSV files do; give those of one, or a time within one with --since and --until",
                ));
            }
            _ => {}
        }
        Ok(())
    })
}
