//! A Perfetto trace on UTC, with a group for each host and in that one for each device.
//!
//! ```text
//! host3
//!   mlx5_0
//!     rx_bytes               a counter track, with a total as its rate
//!     event: PFC storm       a slice for each event
//!     no samples: doca       a slice for each gap
//! ```

mod counters;
mod events;
mod messages;
mod trace;

use anyhow::Result;
use traceback_read::{Event, Files};

use super::Destination;
use super::table::Table;
use counters::Counters;
use events::Slices;
use trace::Trace;

/// What is wanted of the files, apart from the table's columns and device.
pub struct Scope<'a> {
    /// Only this event's samples, and the events of its recorder that overlap it.
    pub event: Option<&'a Event>,
    /// Whether an event lies in the time that the files have been cut to.
    pub is_in_range: &'a dyn Fn(&Event) -> bool,
}

impl Scope<'_> {
    fn has(&self, event: &Event) -> bool {
        let Some(chosen) = self.event else { return (self.is_in_range)(event) };
        let (times, chosen_times) = (events::times(event), events::times(chosen));
        let overlaps = times.start <= chosen_times.end && chosen_times.start <= times.end;
        overlaps && chosen.run().is_recorded_with(event.run())
    }
}

pub fn write(files: &Files, table: &Table, scope: &Scope, out: Destination) -> Result<()> {
    let mut trace = Trace::new(files, out);
    let mut slices = Slices::default();
    files.for_each_event(|event| {
        if table.has_device_of(event.run()) && scope.has(&event) {
            slices.write(&mut trace, &event)?;
        }
        anyhow::Ok(())
    })?;
    table.write(files, scope.event, Counters::new(trace, &table.columns))
}
