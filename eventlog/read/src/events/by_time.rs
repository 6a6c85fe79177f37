//! Puts the events of a run with several tracks in the order of their times.
//!
//! A file has them in the order in which its writer got them, and each track tells of its own at its own pace.

use std::collections::{BTreeMap, BTreeSet};

use super::event::Event;

/// No event is taken to be further from its place than this.
const MAX_HELD: usize = 20_000;

#[derive(Default)]
pub struct ByTime {
    /// By their UTC, and then by their track and their number so far.
    held: BTreeMap<(u64, Option<usize>, u64), Event>,
    /// Their numbers, which go to them anew as they leave.
    numbers: BTreeSet<u64>,
}

impl ByTime {
    /// Takes the next event, and gives `take` those whose place is settled.
    pub fn add<E>(&mut self, event: Event, take: &mut impl FnMut(Event) -> Result<(), E>) -> Result<(), E> {
        if self.held.values().next().is_some_and(|held| !held.run().is_recorded_with(event.run())) {
            self.release(0, take)?;
        }
        if event.run().track().is_none() {
            return take(event);
        }
        self.numbers.insert(event.number());
        self.held.insert((event.rough_begin_utc_ns(), event.run().track(), event.number()), event);
        self.release(MAX_HELD, take)
    }

    /// Gives `take` the earliest, until only so many are `left`.
    pub fn release<E>(
        &mut self,
        left: usize,
        take: &mut impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        while self.held.len() > left
            && let (Some((_, event)), Some(number)) = (self.held.pop_first(), self.numbers.pop_first())
        {
            take(event.numbered(number))?;
        }
        Ok(())
    }
}
