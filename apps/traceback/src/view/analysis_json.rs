//! An event with its analysis as a JSON object, for `show --json`. Scripts rely on the names of its fields.
//!
//! A run with no times has null for every rate, and for every time or length of time.

use serde::Serialize;
use traceback_read::{Analysis, Blip, Counter, Direction, Event, Excerpt, Level, Levels, Move};

use super::event_json::EventJson;
use super::phrases;

/// The event's own fields, and then those of its analysis.
#[derive(Serialize)]
pub struct AnalysisJson<'a> {
    #[serde(flatten)]
    event: EventJson<'a>,
    rule_text: String,
    headline: String,
    counters: Vec<LevelsJson<'a>>,
    moved: Vec<MoveJson<'a>>,
    blips: Vec<BlipJson<'a>>,
    unmoved: Vec<&'a str>,
    unclear: Vec<&'a str>,
    unread: Vec<&'a str>,
    totals_ns: Option<u64>,
    history_ns: Option<u64>,
    history_too_short: bool,
    /// The last sample that the files have only thinned.
    #[serde(skip_serializing_if = "Option::is_none")]
    thinned_until_sample: Option<u64>,
    /// What is damaged or missing in the files.
    damage: Vec<String>,
}

impl<'a> AnalysisJson<'a> {
    pub fn of(excerpt: &'a Excerpt, analysis: &'a Analysis, damage: Vec<String>) -> Self {
        let event = excerpt.event();
        let mut event_json = EventJson::of(event);
        event_json.lost_samples = excerpt.lost_samples();
        Self {
            event: event_json,
            rule_text: event.rule().description(),
            headline: if excerpt.points() > 0 { analysis.headline() } else { phrases::no_rows(event) },
            counters: analysis.levels().iter().map(|levels| LevelsJson::of(event, levels)).collect(),
            moved: analysis.moves().iter().map(|moved| MoveJson::of(event, moved)).collect(),
            blips: analysis.blips().iter().map(|blip| BlipJson::of(event, blip)).collect(),
            unmoved: analysis.unmoved().iter().map(Counter::name).collect(),
            unclear: analysis.unclear().iter().map(Counter::name).collect(),
            unread: analysis.unread().iter().map(Counter::name).collect(),
            totals_ns: time(event, analysis.counted_ns() as u64),
            history_ns: time(event, analysis.history_ns() as u64),
            history_too_short: analysis.is_history_too_short(),
            thinned_until_sample: excerpt.thinned_until().map(|moment| moment.sample),
            damage,
        }
    }
}

fn time(event: &Event, ns: u64) -> Option<u64> {
    event.run().has_times().then_some(ns)
}

/// A script would take a total's rise a sample for a rate, so a run with no times has no such levels.
fn level<T>(event: &Event, counter: &Counter, level: T) -> Option<T> {
    (event.run().has_times() || counter.is_gauge() || counter.per().is_some()).then_some(level)
}

#[derive(Serialize)]
struct LevelsJson<'a> {
    counter: &'a str,
    /// `gauge`, or `counter` for a total, whose levels are its rise a second.
    kind: &'static str,
    unit: Option<&'a str>,
    /// The counter of reads, if the levels are the mean for each read instead.
    per: Option<&'a str>,
    before: Option<LevelJson>,
    peak: Option<f32>,
    trough: Option<f32>,
    after: Option<LevelJson>,
    total: Option<u64>,
    total_is_exact: Option<bool>,
}

impl<'a> LevelsJson<'a> {
    fn of(event: &Event, levels: &'a Levels) -> Self {
        let counter = &levels.counter;
        let stated = level(event, counter, levels);
        Self {
            counter: counter.name(),
            kind: if counter.is_gauge() { "gauge" } else { "counter" },
            unit: counter.unit(),
            per: counter.per(),
            before: stated.and_then(|levels| levels.before).map(LevelJson::of),
            peak: stated.and_then(|levels| levels.peak),
            trough: stated.and_then(|levels| levels.trough),
            after: stated.and_then(|levels| levels.after).map(LevelJson::of),
            total: levels.count.map(|count| count.rise),
            total_is_exact: levels.count.map(|count| count.is_exact),
        }
    }
}

#[derive(Serialize)]
struct LevelJson {
    value: f32,
    duty_cycle: Option<f32>,
}

impl LevelJson {
    fn of(level: Level) -> Self {
        Self { value: level.value, duty_cycle: level.duty_cycle }
    }
}

#[derive(Serialize)]
struct MoveJson<'a> {
    counter: &'a str,
    onset_ns: Option<u64>,
    onset_utc_ns: Option<u64>,
    onset_sample: u64,
    error_ns: Option<u64>,
    lag_ns: Option<u64>,
    rank: usize,
    direction: &'static str,
    from: Option<f32>,
    to: Option<f32>,
    held_ns: Option<u64>,
}

impl<'a> MoveJson<'a> {
    fn of(event: &Event, moved: &'a Move) -> Self {
        let direction = match moved.direction {
            Direction::Rose => "rose",
            Direction::Fell => "fell",
            Direction::Stayed => "stayed",
            _ => "other",
        };
        Self {
            counter: moved.counter.name(),
            onset_ns: time(event, moved.onset.time_ns),
            onset_utc_ns: event.utc_ns_at(moved.onset.sample, moved.onset.time_ns),
            onset_sample: moved.onset.sample,
            error_ns: time(event, moved.error_ns),
            lag_ns: time(event, moved.lag_ns),
            rank: moved.rank,
            direction,
            from: level(event, &moved.counter, moved.from),
            to: level(event, &moved.counter, moved.to),
            held_ns: moved.held_ns.and_then(|ns| time(event, ns)),
        }
    }
}

#[derive(Serialize)]
struct BlipJson<'a> {
    counter: &'a str,
    ns: Option<u64>,
    utc_ns: Option<u64>,
    value: Option<f32>,
}

impl<'a> BlipJson<'a> {
    fn of(event: &Event, blip: &'a Blip) -> Self {
        Self {
            counter: blip.counter.name(),
            ns: time(event, blip.at.time_ns),
            utc_ns: event.utc_ns_at(blip.at.sample, blip.at.time_ns),
            value: level(event, &blip.counter, blip.level),
        }
    }
}
