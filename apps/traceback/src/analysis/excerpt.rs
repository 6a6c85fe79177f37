//! The rows around an event, as rates and levels, in memory that does not grow with the event's length.

use std::ops::RangeInclusive;

use anyhow::Result;
use traceback_eventlog::{Header, Item};

use super::thinned::Thinned;
use crate::events::Event;
use crate::quantity::{elapsed_ns, first_condition};
use crate::read::Files;

/// Excerpts that are filled in one pass over the files. More take further passes.
const MAX_OVERLAPPING: usize = 8;

#[derive(Clone, Copy)]
pub struct Stamp {
    pub sample: u64,
    pub ns: u64,
    /// Since the excerpt's first row, free of clock steps.
    pub elapsed_ns: f64,
}

pub struct Excerpt {
    pub event: Event,
    /// The history and the event's first part, in full: a stamp, and a value for each counter.
    pub stamps: Vec<Stamp>,
    pub values: Vec<f32>,
    /// What follows those.
    pub rest: Thinned,
    /// Each counter's least and greatest value while the rule matched.
    pub during: Vec<(f32, f32)>,
    /// Rows of values from when it no longer did.
    pub after: Vec<f32>,
    /// Each one's time and the samples lost before it.
    pub gaps: Vec<(f64, u64)>,
    pub last: Option<Stamp>,
    matching: RangeInclusive<u64>,
    previous: Vec<u64>,
    row: Vec<f32>,
}

impl Event {
    /// Its history and its rows.
    pub fn samples(&self) -> RangeInclusive<u64> {
        let began_capture = self.capture.sample == self.begin.sample;
        let first = if began_capture {
            self.capture.first_sample
        } else {
            (self.begin.sample.saturating_add(1)).saturating_sub(2 * self.header.depth)
        };
        first..=self.end.map_or(u64::MAX, |end| end.sample)
    }

    /// From the first sample that counted towards its begin to the last before the run that ended it.
    pub fn matching(&self) -> RangeInclusive<u64> {
        let (header, rule) = (&self.header, self.header.rules.get(self.begin.rule as usize));
        let condition = first_condition(header, self.begin.rule);
        let window = condition.and_then(|condition| condition.window);
        // A text log does not state the runs, so they are the defaults.
        let default = condition
            .map_or(0, |c| if c.comparison == "incremental" { 1 } else { window.unwrap_or(header.depth) });
        let stated = rule.filter(|rule| rule.end_after > 0).map(|rule| (rule.begin_after, rule.end_after));
        let (begin_after, end_after) =
            stated.unwrap_or((if window.is_some() { 1 } else { default }, default));
        let lead = begin_after.saturating_add(window.unwrap_or(1)).saturating_sub(2);
        let last =
            self.end.map_or(u64::MAX, |end| end.sample.saturating_sub(end_after).max(self.begin.sample));
        self.begin.sample.saturating_sub(lead)..=last
    }
}

impl Excerpt {
    fn new(event: Event) -> Self {
        let counters = event.header.counters.len();
        Self {
            stamps: Vec::new(),
            values: Vec::new(),
            rest: Thinned::new(),
            during: vec![(f32::NAN, f32::NAN); counters],
            after: Vec::new(),
            gaps: Vec::new(),
            last: None,
            matching: event.matching(),
            previous: Vec::new(),
            row: Vec::new(),
            event,
        }
    }

    pub fn counters(&self) -> usize {
        self.during.len()
    }

    /// One counter's values from row-major `rows`. Where it has none, the nearest earlier one stands in.
    pub fn series(&self, rows: &[f32], counter: usize) -> Vec<f32> {
        let column = || rows.iter().skip(counter).step_by(self.counters()).copied();
        let Some(first) = column().find(|value| !value.is_nan()) else { return Vec::new() };
        column()
            .scan(first, |last, value| {
                Some(*if value.is_nan() {
                    last
                } else {
                    *last = value;
                    last
                })
            })
            .collect()
    }

    fn add(&mut self, header: &Header, row: &[u64]) {
        let steps = self.last.map_or(0, |last| row[0].saturating_sub(last.sample));
        let step_ns = self.last.map_or(0.0, |last| elapsed_ns(header, steps, last.ns, row[1]));
        let stamp = Stamp {
            sample: row[0],
            ns: row[1],
            elapsed_ns: self.last.map_or(0.0, |last| last.elapsed_ns) + step_ns,
        };
        let value = |counter: usize| {
            let value = header.value(row, counter)?;
            if header.counters[counter].gauge == Some(true) {
                return Some(value as f32);
            }
            Some((value.checked_sub(header.value(&self.previous, counter)?)? as f64 * 1e9 / step_ns) as f32)
        };
        self.row.clear();
        self.row.extend((0..header.counters.len()).map(|counter| value(counter).unwrap_or(f32::NAN)));
        if steps > 1 && self.gaps.len() < 2000 {
            self.gaps.push((stamp.elapsed_ns, steps - 1));
        }
        if row[0].saturating_sub(self.event.begin.sample) <= (2 * header.depth).max(2000) {
            self.stamps.push(stamp);
            self.values.extend(&self.row);
        } else {
            self.rest.add(stamp, &self.row);
        }
        if self.matching.contains(&row[0]) {
            self.during
                .iter_mut()
                .zip(&self.row)
                .for_each(|(bounds, &value)| *bounds = (bounds.0.min(value), bounds.1.max(value)));
        } else if row[0] > *self.matching.end()
            && self.event.end.is_some_and(|end| end.sample - row[0] < header.depth)
        {
            self.after.extend(&self.row);
        }
        self.last = Some(stamp);
        self.previous.clear();
        self.previous.extend(row);
    }

    /// Calls `take` with each event's excerpt, in no particular order.
    pub fn each(
        files: &Files,
        mut events: Vec<Event>,
        mut take: impl FnMut(Self) -> Result<()>,
    ) -> Result<()> {
        events.sort_by_key(|event| std::cmp::Reverse(*event.samples().start()));
        while !events.is_empty() {
            let wanted: Vec<_> = events.iter().map(|event| (event.header.clone(), event.samples())).collect();
            let span = |header: &Header| {
                let own =
                    wanted.iter().filter(|wanted| wanted.0.same_run(header)).map(|wanted| wanted.1.clone());
                own.reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()))
            };
            let (mut waiting, mut active, mut postponed): (Vec<Event>, Vec<Self>, _) = Default::default();
            let mut run = None;
            files.read(&span, &mut |header, item| {
                if let Some(Item::Header(_)) = item
                    && run.replace(header.clone()).is_none_or(|run| !run.same_run(header))
                {
                    active.drain(..).chain(waiting.drain(..).map(Self::new)).try_for_each(&mut take)?;
                    waiting = events.extract_if(.., |event| event.header.same_run(header)).collect();
                }
                let Some(Item::Rows(rows)) = item else { return Ok(()) };
                for row in rows.chunks_exact(header.width()) {
                    while let Some(event) = waiting.pop_if(|event| *event.samples().start() <= row[0]) {
                        if active.len() < MAX_OVERLAPPING {
                            active.push(Self::new(event))
                        } else {
                            Vec::push(&mut postponed, event)
                        }
                    }
                    active
                        .extract_if(.., |excerpt| row[0] > *excerpt.event.samples().end())
                        .try_for_each(&mut take)?;
                    active.iter_mut().for_each(|excerpt| excerpt.add(header, row));
                }
                Ok(())
            })?;
            active
                .into_iter()
                .chain(waiting.into_iter().chain(events).map(Self::new))
                .try_for_each(&mut take)?;
            events = postponed.into_iter().rev().collect();
        }
        Ok(())
    }
}
