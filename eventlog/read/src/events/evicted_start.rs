//! Finds how much an event has lost whose start lay in a file that eviction has thinned since.
//!
//! Files are thinned one at a time. So an event that crosses into a later file is listed from that file's start, with
//! no note there that the rows before are gone.

use std::ops::ControlFlow;

use traceback_eventlog::{Cause, Item};

use super::event::Event;
use crate::files::Files;

/// Counts the samples that `event` lacks before its first row as evicted, if they were. It began in another file.
pub fn count(files: &Files, event: &mut Event) {
    let run = event.run().clone();
    if !files.has_thinned_file_of(&run) {
        return;
    }
    let (first_wanted, begin) = (*event.samples().start(), event.begin_sample());
    let mut first_held = None;
    files.look_into(&run, Some(first_wanted..=u64::MAX), |item| {
        if let Item::Rows(rows) = item {
            first_held =
                run.stored().layout().rows(rows).map(traceback_rows::sample).find(|&it| it >= first_wanted);
        }
        if first_held.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let Some(first_held) = first_held else { return };
    event.omitted_from_history.add(Cause::Evicted, first_held.min(begin).saturating_sub(first_wanted));
    event.omitted.add(Cause::Evicted, first_held.saturating_sub(begin));
}
