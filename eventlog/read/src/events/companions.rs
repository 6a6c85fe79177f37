//! Finds the time of an event on the other tracks of its run, by the echoes that it left there.

use std::collections::BTreeMap;

use super::event::Event;
use super::scan::Scan;
use crate::error::Error;
use crate::files::{Files, Manner, NO_SAMPLES};

/// An echo that begins later than this after an event's end, and two of its periods, is of a later event.
const LATEST_ECHO_NS: u64 = 1_000_000_000;

impl Files {
    /// The time of `event` on each other track that was captured for it, in the order of the tracks.
    ///
    /// Each is an event of that track's [`Run`](crate::Run), with the number and the rule's name of `event` and no
    /// value. So it has an [excerpt](Self::excerpt), and [samples](Self::read_event), like any other.
    pub fn companions(&self, event: &Event) -> Result<Vec<Event>, Error> {
        if event.run().track().is_none() {
            return Ok(Vec::new());
        }
        let mut by_track = BTreeMap::new();
        let mut scan = Scan::new(self);
        scan.found.seeks_echoes = true;
        let mut take_finished = |scan: &mut Scan| {
            while let Some(echo) = scan.take_finished() {
                if is_echo_of(&echo, event) {
                    by_track.entry(echo.run().track()).or_insert(echo);
                }
            }
        };
        self.pass(NO_SAMPLES, Manner::EVENTS, |run, item| {
            if run.is_recorded_with(event.run()) && !run.is_same_run(event.run()) {
                scan.follow(run, &item);
                take_finished(&mut scan);
            }
            Ok::<(), Error>(())
        })?;
        scan.finish_open_events();
        take_finished(&mut scan);
        by_track.values_mut().for_each(|echo| echo.narrow_to(event));
        Ok(by_track.into_values().collect())
    }
}

fn is_echo_of(echo: &Event, event: &Event) -> bool {
    let slack_ns = echo.run().period_ns().saturating_mul(2).saturating_add(LATEST_ECHO_NS);
    // An application's track may have had no row for a while. Its echo is then on an old one, but was made in time.
    let made_ns = echo.last_detected_utc_ns().unwrap_or(u64::MAX);
    let reaches_it = echo.rough_last_utc_ns().is_none_or(|last_ns| last_ns >= event.rough_begin_utc_ns())
        || made_ns >= event.detected_utc_ns();
    let event_last_ns = event.rough_last_utc_ns().unwrap_or(u64::MAX).max(event.detected_utc_ns());
    let is_in_time =
        echo.rough_begin_utc_ns().min(echo.detected_utc_ns()) <= event_last_ns.saturating_add(slack_ns);
    echo.rule().name() == event.rule().name() && reaches_it && is_in_time
}
