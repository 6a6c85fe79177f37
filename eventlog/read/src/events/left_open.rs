//! Finds the last sample of the events that a recording leaves open without a word.
//!
//! A recorder that stops notes each event that is still open. One that is killed cannot, and nor can a file
//! whose successor was not opened. Then only the rows tell how far an event went.

use std::ops::ControlFlow;

use traceback_eventlog::Item;
use traceback_eventlog::disk::Place;
use traceback_rows::{sample, time_ns};

use super::event::{Event, Outcome};
use crate::files::Files;
use crate::run::Run;

/// An open event, and how many rows have come after its begin.
struct Traced<'a> {
    event: &'a mut Event,
    rows: u64,
}

/// Tells each of the `open` events of `run` where its rows end, unless a recorder is still adding to them.
pub fn trace<'a>(files: &Files, run: &Run, open: impl Iterator<Item = &'a mut Event>) {
    let silent = open.filter(|event| matches!(event.outcome, Outcome::Unknown));
    let mut traced: Vec<Traced> = silent.map(|event| Traced { event, rows: 0 }).collect();
    let Some(first_sample) = traced.iter().map(|each| each.event.begin_sample()).min() else { return };
    if !run.is_from_a_recording() || files.paths_of(run).any(Place::is_claimed) {
        return;
    }
    for each in &mut traced {
        each.event.was_last_seen(each.event.begin_sample(), each.event.begin_ns(), 0);
    }
    let (header, layout) = (run.stored(), run.stored().layout());
    files.look_into(run, Some(first_sample..=u64::MAX), |item| {
        if let Item::Rows(block) = item
            && let Some(last) = layout.rows(block).next_back()
        {
            for Traced { event, rows } in &mut traced {
                if *rows == 0 && event.began_in_another_file {
                    // The rows up to this first one are in that file.
                    *rows =
                        header.first_sample_in(block).saturating_sub(event.begin_sample()).saturating_sub(1);
                }
                // A thinned row stands for many samples, of which some may come before the begin.
                let after_begin = |row: &[u64]| {
                    sample(row)
                        .saturating_sub(event.begin_sample())
                        .min(header.thinned_samples(row).unwrap_or(1))
                };
                *rows = layout.rows(block).map(after_begin).fold(*rows, u64::saturating_add);
                if *rows > 0 {
                    event.was_last_seen(sample(last), time_ns(last), *rows);
                }
            }
        }
        ControlFlow::Continue(())
    });
}
