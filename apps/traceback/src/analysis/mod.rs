//! What an event's rows say: each counter's levels, and the order in which counters moved.

mod excerpt;
mod onset;
mod thinned;

use serde::Serialize;
use traceback_eventlog::CounterInfo;
use traceback_rules::words;

pub use excerpt::{Excerpt, Stamp};
pub use onset::Direction;
pub use thinned::{Bucket, Cell, Thinned};

/// With less history than this, a counter's normal rhythm may well not be in it.
const TRUSTED_HISTORY_ROWS: usize = 500;

/// A rate in the counter's unit a second, or a gauge's value, in words.
pub fn in_units(counter: &CounterInfo, value: f32) -> String {
    let format = if counter.gauge == Some(true) { words::amount } else { words::rate };
    format(value.into(), counter.unit.as_deref())
}

#[derive(Clone, Copy, Serialize)]
pub struct Level {
    /// The mean; for on/off traffic, the rate while it is on.
    pub value: f32,
    /// For on/off traffic, the share of the time that it is on.
    pub duty_cycle: Option<f32>,
}

#[derive(Serialize)]
pub struct Levels {
    pub counter: String,
    /// `counter` (values are its rise a second) or `gauge`.
    pub kind: &'static str,
    pub unit: Option<String>,
    pub before: Option<Level>,
    pub peak: Option<f32>,
    pub trough: Option<f32>,
    pub after: Option<Level>,
}

#[derive(Serialize)]
pub struct Moved {
    pub counter: String,
    #[serde(skip)]
    pub index: usize,
    pub onset_ns: u64,
    pub onset_sample: u64,
    /// By how much the onset may be off.
    pub error_ns: u64,
    /// After the first counter that moved.
    pub lag_ns: u64,
    /// From 1. Counters whose order cannot be told share one.
    pub rank: usize,
    pub direction: Direction,
    pub from: f32,
    pub to: f32,
    #[serde(skip)]
    pub elapsed_ns: f64,
}

#[derive(Serialize)]
pub struct Blip {
    pub counter: String,
    #[serde(skip)]
    pub index: usize,
    pub ns: u64,
    pub value: f32,
    #[serde(skip)]
    pub elapsed_ns: f64,
}

#[derive(Serialize)]
pub struct Analysis {
    pub counters: Vec<Levels>,
    /// In order of onset.
    pub moved: Vec<Moved>,
    pub blips: Vec<Blip>,
    pub unmoved: Vec<String>,
    pub history_ns: u64,
    pub history_too_short: bool,
    /// Where in the excerpt the event began.
    #[serde(skip)]
    pub trigger_elapsed_ns: f64,
}

fn level(series: &[f32]) -> Option<Level> {
    Some(onset::level(series))
        .filter(|_| !series.is_empty())
        .map(|(value, duty_cycle)| Level { value, duty_cycle })
}

impl Analysis {
    pub fn of(excerpt: &Excerpt) -> Self {
        let Excerpt { event, stamps, .. } = excerpt;
        let row_of = |sample: u64| stamps.partition_point(|stamp| stamp.sample < sample);
        let trigger = row_of(event.begin.sample).min(stamps.len().saturating_sub(1));
        let all: Vec<Vec<f32>> =
            (0..excerpt.counters()).map(|counter| excerpt.series(&excerpt.values, counter)).collect();
        let (mut moved, mut blips, mut unmoved) = (Vec::new(), Vec::new(), Vec::new());
        let can_tell = trigger >= onset::LEAST_HISTORY;
        for (index, (series, info)) in all.iter().zip(&event.header.counters).enumerate().filter(|_| can_tell)
        {
            let (found, counter) = (onset::find_move(series, trigger), &info.name);
            let calm = &series[..found.map_or(series.len(), |found| found.onset)];
            blips.extend(onset::find_blips(calm).into_iter().map(|row| Blip {
                counter: counter.clone(),
                index,
                ns: stamps[row].ns,
                value: series[row],
                elapsed_ns: stamps[row].elapsed_ns,
            }));
            let Some(onset::Move { onset, blur, direction, from, to }) = found else {
                unmoved.push(counter.clone());
                continue;
            };
            let (Stamp { sample, ns, elapsed_ns }, earliest) =
                (stamps[onset], stamps[onset.saturating_sub(blur)]);
            let (counter, error_ns) = (counter.clone(), (elapsed_ns - earliest.elapsed_ns) as u64);
            let (onset_ns, onset_sample) = (ns, sample);
            moved.push(Moved {
                counter,
                index,
                onset_ns,
                onset_sample,
                error_ns,
                lag_ns: 0,
                rank: 1,
                direction,
                from,
                to,
                elapsed_ns,
            });
        }
        moved.sort_by_key(|moved| moved.onset_sample);
        blips.sort_by_key(|blip| blip.ns);
        rank(&mut moved);

        let first_change = moved.first().map_or(u64::MAX, |first| first.onset_sample).min(event.begin.sample);
        // The rule's own window is not "before", unless that would leave too little.
        let before = row_of(first_change.min(*event.matching().start())).max(row_of(first_change) / 2);
        let levels = |((index, info), series): ((usize, &CounterInfo), &Vec<f32>)| Levels {
            counter: info.name.clone(),
            kind: if info.gauge == Some(true) { "gauge" } else { "counter" },
            unit: info.unit.clone(),
            before: series.get(..before).and_then(level),
            trough: Some(excerpt.during[index].0).filter(|value| !value.is_nan()),
            peak: Some(excerpt.during[index].1).filter(|value| !value.is_nan()),
            after: level(&excerpt.series(&excerpt.after, index)),
        };
        let trigger_elapsed_ns = stamps.get(trigger).map_or(0.0, |stamp| stamp.elapsed_ns);
        Self {
            counters: event.header.counters.iter().enumerate().zip(&all).map(levels).collect(),
            history_ns: trigger_elapsed_ns as u64,
            history_too_short: trigger < TRUSTED_HISTORY_ROWS,
            moved,
            blips,
            unmoved,
            trigger_elapsed_ns,
        }
    }

    /// The finding in one sentence.
    pub fn headline(&self) -> String {
        let Some(first) = self.moved.first() else {
            return match self.unmoved.is_empty() || self.history_too_short {
                true => format!(
                    "The history ({}) is too short to tell what moved first.",
                    words::duration(self.history_ns as f64)
                ),
                false => "No counter held a level for much longer than it had earlier.".to_owned(),
            };
        };
        let leaders: Vec<&Moved> = self.moved.iter().filter(|moved| moved.rank == 1).collect();
        let lead = match leaders[..] {
            [_, other] if other.direction == first.direction => {
                format!("{} and {}", first.counter, other.phrase())
            }
            [_, other] => format!("{} and {}", first.phrase(), other.phrase()),
            [_, _, ..] => format!("{} and {} others moved", first.counter, leaders.len() - 1),
            _ => first.phrase(),
        };
        match self.moved.get(leaders.len()) {
            Some(next) => format!(
                "{lead} {} before {}.",
                milliseconds(next.elapsed_ns - first.elapsed_ns),
                next.phrase()
            ),
            None if leaders.len() > 1 => format!("{lead}, too close together to order."),
            None => format!("Only {lead}."),
        }
    }

    pub fn is_tied(&self, moved: &Moved) -> bool {
        self.moved.iter().filter(|other| other.rank == moved.rank).count() > 1
    }

    /// What qualifies the order, a sentence each.
    pub fn remarks(&self, counters: &[CounterInfo]) -> Vec<String> {
        let blip = |blip: &Blip| {
            let at = blip.elapsed_ns - self.trigger_elapsed_ns;
            let side = if at < 0.0 { "before" } else { "after" };
            format!(
                "{} ({}, {} {side} the trigger)",
                blip.counter,
                in_units(&counters[blip.index], blip.value),
                milliseconds(at.abs())
            )
        };
        let blips: Vec<String> = self.blips.iter().map(blip).collect();
        let history = words::duration(self.history_ns as f64);
        let remarks = [
            (!blips.is_empty(), format!("Lone blips: {}.", blips.join("; "))),
            (!self.unmoved.is_empty(), format!("Did not move: {}.", self.unmoved.join(", "))),
            (
                self.history_too_short && !self.moved.is_empty(),
                format!("The history ({history}) is too short to be sure of this."),
            ),
            (self.history_too_short, "A larger sample_history_depth keeps more.".to_owned()),
            (self.moved.len() > 1, "This is an order in time, not a proof of cause.".to_owned()),
        ];
        remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
    }
}

pub fn milliseconds(ns: f64) -> String {
    format!("{} ms", words::digits(ns / 1e6))
}

impl Moved {
    fn phrase(&self) -> String {
        format!("{} {}", self.counter, self.verb())
    }

    pub fn verb(&self) -> &'static str {
        match self.direction {
            Direction::Rose => "rose",
            Direction::Fell => "fell",
            Direction::Stayed => "stayed busy",
        }
    }

    pub fn change(&self, counters: &[CounterInfo]) -> String {
        let [from, to] = [self.from, self.to].map(|value| in_units(&counters[self.index], value));
        if self.direction == Direction::Stayed { format!("at {to}") } else { format!("{from} to {to}") }
    }
}

/// A counter ties with the first of a rank if either's error covers the time between them.
fn rank(moved: &mut [Moved]) {
    let mut leader = 0;
    for index in 0..moved.len() {
        let apart = moved[index].elapsed_ns - moved[leader].elapsed_ns;
        // The error of one that stayed busy lies before its onset, and is no reason to tie it with others.
        let error = |moved: &Moved| if moved.direction == Direction::Stayed { 0 } else { moved.error_ns };
        if apart > error(&moved[index]).max(error(&moved[leader])) as f64 + 1.0 {
            leader = index;
        }
        (moved[index].rank, moved[index].lag_ns) =
            (leader + 1, (moved[index].elapsed_ns - moved[0].elapsed_ns) as u64);
    }
}
