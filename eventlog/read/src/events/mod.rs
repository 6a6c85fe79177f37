//! The events in some files: listing them, following them live, and writing their captures out again.

mod by_time;
mod companions;
mod event;
mod evicted_start;
mod left_open;
mod omissions;
mod outlet;
mod rewrite;
mod scan;
mod span_filter;
mod track_scan;

use crate::error::Error;
use crate::files::{Files, Followed, Manner, NO_SAMPLES};
use crate::observer::Warning;
pub use event::{Event, Measurement};
use scan::Scan;

/// What [`Files::follow_events`] has to tell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum News {
    /// This event has begun and is still open. One that is over by the time it is read is only told as over.
    Open(Event),
    /// This event has ended, or its run has.
    Over(Event),
    /// All that has been written so far has been told. This comes several times a second.
    CaughtUp,
}

impl Files {
    /// Every event, in the order of their begins. An event that spans several files is joined.
    pub fn events(&self) -> Result<Vec<Event>, Error> {
        let mut events = Vec::new();
        self.for_each_event(|event| {
            events.push(event);
            Ok::<(), Error>(())
        })?;
        events.sort_by_key(Event::number);
        Ok(events)
    }

    /// Gives `take` each of the [events](Self::events), without holding them all.
    ///
    /// They come in the order of their begins, except that an event comes late if it stays open while tens
    /// of thousands of others end, or through a hundred files and reloads.
    pub fn for_each_event<E: From<Error>>(
        &self,
        mut take: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut scan = Scan::new(self);
        let mut by_time = by_time::ByTime::default();
        self.with_scouts(|| {
            self.pass::<E>(NO_SAMPLES, Manner::EVENTS, |run, item| {
                scan.follow(run, &item);
                while let Some(event) = scan.take_in_order() {
                    by_time.add(event, &mut take)?;
                }
                Ok(())
            })
        })?;
        if scan.found.missed_markers > 0 {
            self.warn(&Warning::EventsMissed { begins_and_ends: scan.found.missed_markers });
        }
        scan.finish_open_events();
        while let Some(event) = scan.take_finished() {
            by_time.add(event, &mut take)?;
        }
        by_time.release(0, &mut take)
    }

    /// Tells of the events in the files, and then of those that their recorders add, through any rotations.
    /// The observer hears of what was evicted before it could be read. It goes on until `tell` or the reading fails.
    ///
    /// Events of different tracks that begin close together are numbered as they come here, and not by their times.
    pub fn follow_events<E: From<Error>>(
        &self,
        mut tell: impl FnMut(News) -> Result<(), E>,
    ) -> Result<(), E> {
        // Each recorder has a scan, and all of them number their events from one count.
        let mut scans: Vec<Scan> = Vec::new();
        let mut events_begun = 0;
        let mut last_told_open = 0;
        let mut has_caught_up = false;
        self.follow(|step| {
            let scan = match step {
                Followed::Item { recorder, run, item } => {
                    scans.resize_with(scans.len().max(recorder + 1), || Scan::new(self));
                    let scan = &mut scans[recorder];
                    scan.found.events_begun = events_begun;
                    scan.follow(run, &item);
                    events_begun = scan.found.events_begun;
                    scan
                }
                Followed::Ended { recorder } => {
                    let Some(scan) = scans.get_mut(recorder) else { return Ok(()) };
                    scan.finish_open_events();
                    scan
                }
                Followed::CaughtUp => {
                    // Whatever begins after the first reading is from a recorder that is running.
                    if !std::mem::replace(&mut has_caught_up, true) {
                        scans.iter_mut().for_each(Scan::trace_open_events);
                    }
                    let mut open: Vec<Event> =
                        scans.iter().flat_map(|scan| scan.open_after(last_told_open)).collect();
                    open.sort_by_key(Event::number);
                    last_told_open = events_begun;
                    open.into_iter().try_for_each(|event| tell(News::Open(event)))?;
                    return tell(News::CaughtUp);
                }
            };
            while let Some(event) = scan.take_finished() {
                tell(News::Over(event))?;
            }
            if scan.found.missed_markers > 0 {
                self.warn(&Warning::EventsMissed {
                    begins_and_ends: std::mem::take(&mut scan.found.missed_markers),
                });
            }
            Ok(())
        })
    }
}
