//! Fills the excerpts of many events in few passes over the files, and in bounded memory.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use traceback_eventlog::{Item, Note};

use super::excerpt::Excerpt;
use super::filling::Filling;
use super::plan::Plan;
use crate::error::Error;
use crate::events::Event;
use crate::files::{Files, Manner};
use crate::run::Run;

/// The most excerpts that are filled at once. Where more events overlap, the others take a further pass.
const MAX_FILLING: usize = 8;
/// So do those that would bring the memory of all to more than this. One is always filled.
const MAX_FILLING_BYTES: usize = 40 << 20;

impl Files {
    /// The samples around `event`, which is one of these files' events.
    pub fn excerpt(&self, event: &Event) -> Result<Excerpt, Error> {
        let mut found = None;
        self.for_each_excerpt([event.clone()], |excerpt| {
            found = Some(excerpt);
            Ok::<(), Error>(())
        })?;
        Ok(found.unwrap_or_else(|| Excerpt::empty(self, event.clone())))
    }

    /// Gives `take` the [excerpt](Self::excerpt) of each of `events`, in no particular order. This takes far
    /// fewer passes over the files than asking for them one by one.
    pub fn for_each_excerpt<E: From<Error>>(
        &self,
        events: impl IntoIterator<Item = Event>,
        mut take: impl FnMut(Excerpt) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut events: Vec<Event> = events.into_iter().collect();
        // Other captures may have left rows in such an event's history, which would pass for the event itself.
        for event in events.extract_if(.., |event| event.is_wholly_omitted()) {
            take(Excerpt::empty(self, event))?;
        }
        events.sort_by_key(|event| Reverse(*event.samples().start()));
        while !events.is_empty() {
            let mut sweep = Sweep::new(self, events.clone(), &mut take);
            self.pass(&|run| samples_needed(&events, run), Manner::ROWS, |run, item| {
                sweep.follow(run, item)
            })?;
            events = sweep.finish()?;
        }
        Ok(())
    }
}

/// The range that covers the samples of those `events` that are in `run`.
fn samples_needed(events: &[Event], run: &Run) -> Option<RangeInclusive<u64>> {
    let ranges = events.iter().filter(|event| event.run().is_same_run(run)).map(Event::samples);
    ranges.reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()))
}

/// One pass. An event goes from `in_later_runs` to `waiting`, and then to `filling` or to `postponed`.
struct Sweep<'a, E> {
    files: &'a Files,
    take: &'a mut dyn FnMut(Excerpt) -> Result<(), E>,
    run: Option<Run>,
    /// The events whose run has not come yet, with the latest first.
    in_later_runs: Vec<Event>,
    /// The events of this run whose history has not begun yet, with the latest first.
    waiting: Vec<Event>,
    filling: Vec<Filling>,
    /// The events that there was no room for, with the earliest first.
    postponed: Vec<Event>,
}

impl<'a, E> Sweep<'a, E> {
    fn new(
        files: &'a Files,
        latest_first: Vec<Event>,
        take: &'a mut dyn FnMut(Excerpt) -> Result<(), E>,
    ) -> Self {
        Self {
            files,
            take,
            run: None,
            in_later_runs: latest_first,
            waiting: Vec::new(),
            filling: Vec::new(),
            postponed: Vec::new(),
        }
    }

    fn follow(&mut self, run: &Run, item: Item) -> Result<(), E> {
        match item {
            Item::Header(_) if !self.run.as_ref().is_some_and(|current| current.is_same_run(run)) => {
                self.finish_run()?;
                self.run = Some(run.clone());
                self.waiting =
                    self.in_later_runs.extract_if(.., |event| event.run().is_same_run(run)).collect();
            }
            Item::Rows(rows) => {
                for row in run.header().layout().rows(rows) {
                    self.add_row(run, row)?;
                }
            }
            Item::Damage(_) => self.filling.iter_mut().for_each(Filling::meet_damage),
            // An event whose end was lost cannot have outlasted its capture.
            Item::Note(Note::CaptureEnd(last)) => {
                for full in self.filling.extract_if(.., |filling| filling.has_no_end_by(last)) {
                    (self.take)(full.excerpt)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_row(&mut self, run: &Run, row: &[u64]) -> Result<(), E> {
        let sample = traceback_rows::sample(row);
        while let Some(event) = self.waiting.pop_if(|event| *event.samples().start() <= sample) {
            let plan = Plan::of(&event);
            if self.has_room_for(&plan) {
                self.filling.push(Filling::new(self.files, event, plan));
            } else {
                self.postponed.push(event);
            }
        }
        for full in
            self.filling.extract_if(.., |filling| filling.is_over_at(run.header().first_sample_in(row)))
        {
            (self.take)(full.excerpt)?;
        }
        for filling in &mut self.filling {
            filling.add(run.header(), row);
        }
        Ok(())
    }

    fn has_room_for(&self, plan: &Plan) -> bool {
        let bytes = plan.bytes + self.filling.iter().map(|filling| filling.plan.bytes).sum::<usize>();
        self.filling.is_empty() || (self.filling.len() < MAX_FILLING && bytes <= MAX_FILLING_BYTES)
    }

    /// Hands over the excerpts of the present run, with as many samples as they have got.
    fn finish_run(&mut self) -> Result<(), E> {
        for filling in self.filling.drain(..) {
            (self.take)(filling.excerpt)?;
        }
        for event in self.waiting.drain(..) {
            (self.take)(Excerpt::empty(self.files, event))?;
        }
        Ok(())
    }

    /// Hands over every excerpt that is left. Returns the events for the next pass, with the latest first.
    fn finish(mut self) -> Result<Vec<Event>, E> {
        self.finish_run()?;
        for event in self.in_later_runs {
            (self.take)(Excerpt::empty(self.files, event))?;
        }
        self.postponed.reverse();
        Ok(self.postponed)
    }
}
