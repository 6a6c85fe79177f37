//! A span of time as `show` tells of it: each track's counters over all of it, and the events that lie in it.

use anyhow::Result;
use serde::Serialize;
use traceback_read::{Analysis, Bucket, Count, Counter, Event, Excerpt, Files, Moment, Summary};

use super::event_json::EventJson;

/// Times of extremes are told to one part in this many of the span.
const BUCKETS: u64 = 2048;
/// No more events than this are held.
const MOST_EVENTS: usize = 1000;

/// The events that overlap a span.
#[derive(Default)]
pub struct EventsInSpan {
    /// The first of them.
    pub listed: Vec<Event>,
    pub total: u64,
}

impl EventsInSpan {
    pub fn of(files: &Files, is_in_span: impl Fn(&Event) -> bool) -> Result<Self> {
        let mut events = Self::default();
        files.for_each_event(|event| {
            if is_in_span(&event) {
                events.total += 1;
                events.listed.extend((events.listed.len() < MOST_EVENTS).then_some(event));
            }
            anyhow::Ok(())
        })?;
        Ok(events)
    }
}

/// One track over the span.
pub struct Overview<'a> {
    pub excerpt: &'a Excerpt,
    pub analysis: Analysis,
    /// In the run's order.
    pub counters: Vec<Range>,
}

/// One counter over the span.
pub struct Range {
    pub counter: Counter,
    pub levels: Summary,
    /// That of `levels`, unless thinning has left it unknown.
    pub mean: Option<f32>,
    /// About when it first had its greatest level.
    pub greatest_at: Option<Moment>,
    pub count: Option<Count>,
}

impl<'a> Overview<'a> {
    pub fn of(excerpt: &'a Excerpt) -> Result<Self> {
        let span = excerpt.event();
        let samples = span.end_sample().unwrap_or(0).saturating_sub(span.begin_sample());
        let buckets = excerpt.buckets(0..excerpt.points(), samples / BUCKETS)?;
        let analysis = Analysis::of(excerpt)?;
        let counters = analysis
            .levels()
            .iter()
            .map(|it| Range::of(&it.counter, it.count, &buckets, excerpt.thinned_until().is_some()))
            .collect();
        Ok(Self { excerpt, analysis, counters })
    }

    /// A run with no times has no rates, so a script gets no levels of its totals.
    fn json(&self) -> TrackJson {
        let span = self.excerpt.event();
        let run = span.run();
        let utc_of = |moment: Moment| span.utc_ns_at(moment.sample, moment.time_ns);
        let counter_json = |Range { counter, levels, mean, greatest_at, count }: &Range| {
            let levels = if run.has_times() || counter.is_gauge() { *levels } else { Summary::default() };
            CounterJson {
                counter: counter.name().to_owned(),
                kind: if counter.is_gauge() { "gauge" } else { "counter" },
                unit: counter.unit().map(str::to_owned),
                per: counter.per().map(str::to_owned),
                trough: levels.min(),
                mean: levels.mean().and(*mean),
                peak: levels.max(),
                peak_utc_ns: greatest_at.and_then(utc_of),
                total: count.map(|count| count.rise),
                total_is_exact: count.map(|count| count.is_exact),
            }
        };
        TrackJson {
            host: run.host().to_owned(),
            device: run.device().to_owned(),
            sources: run.sources(),
            period_ns: run.period_ns(),
            begin_utc_ns: span.begin_utc_ns(),
            end_utc_ns: span.end_utc_ns(),
            missing_samples: self.excerpt.lost_samples(),
            is_thinned: self.excerpt.thinned_until().is_some(),
            thinned_until_utc_ns: self.excerpt.thinned_until().and_then(utc_of),
            counters: self.counters.iter().map(counter_json).collect(),
        }
    }
}

impl Range {
    fn of(counter: &Counter, count: Option<Count>, buckets: &[Bucket], is_thinned: bool) -> Self {
        let mut range = Self {
            counter: counter.clone(),
            levels: Summary::default(),
            mean: None,
            greatest_at: None,
            count,
        };
        for bucket in buckets {
            let own = bucket.summary(counter);
            if own.max() > range.levels.max() {
                range.greatest_at = Some(bucket.first());
            }
            range.levels.merge(own);
        }
        // A step has a total's exact rise, but of a gauge only the last value and the extremes.
        let is_known = !is_thinned || count.is_some() || range.levels.min() == range.levels.max();
        range.mean = range.levels.mean().filter(|_| is_known);
        range
    }
}

/// Scripts rely on the names of these fields.
#[derive(Serialize)]
pub struct SpanJson<'a> {
    tracks: Vec<TrackJson>,
    event_count: u64,
    events: Vec<EventJson<'a>>,
    pub damage: Vec<String>,
}

impl<'a> SpanJson<'a> {
    pub fn new(events: &'a EventsInSpan) -> Self {
        let listed = events.listed.iter().map(EventJson::of).collect();
        Self { tracks: Vec::new(), event_count: events.total, events: listed, damage: Vec::new() }
    }

    pub fn add(&mut self, track: &Overview) {
        self.tracks.push(track.json());
    }
}

#[derive(Serialize)]
struct TrackJson {
    host: String,
    device: String,
    sources: String,
    period_ns: u64,
    begin_utc_ns: Option<u64>,
    end_utc_ns: Option<u64>,
    missing_samples: u64,
    is_thinned: bool,
    thinned_until_utc_ns: Option<u64>,
    counters: Vec<CounterJson>,
}

#[derive(Serialize)]
struct CounterJson {
    counter: String,
    kind: &'static str,
    unit: Option<String>,
    per: Option<String>,
    trough: Option<f32>,
    mean: Option<f32>,
    peak: Option<f32>,
    peak_utc_ns: Option<u64>,
    total: Option<u64>,
    total_is_exact: Option<bool>,
}
