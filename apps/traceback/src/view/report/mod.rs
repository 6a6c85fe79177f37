//! The report: one HTML page that needs no network, with the latest events that it has room for.
//!
//! The page is `page.html` with its styles, its scripts and its data written into it. The data is one JSON
//! element that lists the events, and one more for each event, which the script parses when that is opened.

mod chart_data;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};
use traceback_read::{Event, Excerpt, Files, Run};

use chart_data::BUCKET_BYTES;

/// The charts of all events are thinned to come to about this size.
const CHART_BYTES: usize = 22_000_000;
/// If the events' data comes to more than this all the same, the earliest are left out.
const MAX_DATA_BYTES: usize = 27_000_000;
/// A chart with fewer buckets would not be worth looking at, and one with more would be slow to draw.
const MIN_BUCKETS: usize = 600;
const MAX_BUCKETS: usize = 60_000;
/// All charts of one event are made at once, from buckets of 16 bytes each.
const MAX_BUCKETS_IN_AN_EVENT: usize = 1_400_000;
const MAX_EVENTS: usize = 500;
const MAX_RULES: usize = 4096;

const TEMPLATE: &str = include_str!("page.html");
const STYLES: &str = concat!(include_str!("uplot/uPlot.min.css"), include_str!("page.css"));
const SCRIPTS: &str = concat!(
    "/* uPlot\n",
    include_str!("uplot/LICENSE"),
    "*/\n",
    include_str!("uplot/uPlot.iife.min.js"),
    include_str!("units.js"),
    include_str!("elements.js"),
    include_str!("charts.js"),
    include_str!("page.js"),
);

/// A report that is ready to be written.
pub struct Page {
    file_names: Vec<String>,
    /// How many events the files have, whether or not the page has room for them.
    pub total_events: usize,
    /// The events on the page, by their number.
    events: BTreeMap<u64, EventData>,
    /// One for each track whose whole span is on the page.
    spans: Vec<EventData>,
    /// How many more spans there are.
    spans_left_out: usize,
    rules: BTreeSet<DescribedRule>,
}

struct EventData {
    /// Its entry in the list of events.
    heading: Value,
    /// The HTML element with everything else.
    element: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DescribedRule {
    name: String,
    description: String,
}

impl Page {
    /// Reads `files` once for the events that are `wanted`, and again for their samples and for those of `spans`.
    pub fn of(files: &Files, wanted: &dyn Fn(&Event) -> bool, mut spans: Vec<Event>) -> Result<Self> {
        let all_spans = spans.len();
        let mut span_charts = 0;
        spans.retain(|span| {
            let fits = (span_charts + charts_of(span)) * MIN_BUCKETS * BUCKET_BYTES <= CHART_BYTES / 2;
            span_charts += if fits { charts_of(span) } else { 0 };
            fits
        });
        let latest = Latest::of(files, wanted, span_charts)?;
        let buckets = latest.buckets_per_chart();
        let data_of = |excerpt: &Excerpt, heading: Value| {
            let buckets = buckets.min(MAX_BUCKETS_IN_AN_EVENT / charts_of(excerpt.event()));
            anyhow::Ok(EventData {
                heading,
                element: data_element("event", &chart_data::event(excerpt, buckets)?),
            })
        };
        let mut span_data = Vec::new();
        for (number, span) in (1..).zip(&spans) {
            let mut heading = chart_data::heading(span);
            heading["number"] = format!("span-{number}").into();
            span_data.push(data_of(&files.excerpt(span)?, heading)?);
        }
        let rules = describe_rules(files, &latest.events);
        let mut events = BTreeMap::new();
        files.for_each_excerpt(latest.events, |excerpt| {
            events.insert(excerpt.event().number(), data_of(&excerpt, chart_data::heading(excerpt.event()))?);
            anyhow::Ok(())
        })?;
        while events.values().chain(&span_data).map(|event| event.element.len()).sum::<usize>()
            > MAX_DATA_BYTES
            && events.pop_first().is_some()
        {}
        let file_names = files.paths().map(|path| path.display().to_string()).collect();
        Ok(Self {
            file_names,
            total_events: latest.total,
            events,
            spans_left_out: all_spans - spans.len(),
            spans: span_data,
            rules,
        })
    }

    /// How many events are on the page.
    pub fn shown_events(&self) -> usize {
        self.events.len()
    }

    /// `losses` says what is damaged or missing in the files.
    pub fn write(&self, out: &mut impl Write, losses: &[String]) -> io::Result<()> {
        let (top, bottom) = TEMPLATE.split_once("<!-- data -->").unwrap_or_default();
        out.write_all(top.replace("/* styles */", STYLES).as_bytes())?;
        out.write_all(data_element("index", &self.index(losses)).as_bytes())?;
        for event in self.spans.iter().chain(self.events.values()) {
            out.write_all(event.element.as_bytes())?;
        }
        out.write_all(bottom.replace("/* scripts */", SCRIPTS).as_bytes())
    }

    fn index(&self, losses: &[String]) -> Value {
        let headings: Vec<&Value> = self.events.values().map(|event| &event.heading).collect();
        let spans: Vec<&Value> = self.spans.iter().map(|span| &span.heading).collect();
        let rules: Vec<Value> =
            self.rules.iter().take(MAX_RULES).map(|rule| json!([rule.name, rule.description])).collect();
        json!({
            "files": self.file_names,
            "total": self.total_events,
            "events": headings,
            "spans": spans,
            "spansLeftOut": self.spans_left_out,
            "rules": rules,
            "losses": losses,
        })
    }
}

/// The latest events whose charts fit the page at their coarsest.
#[derive(Default)]
struct Latest {
    events: VecDeque<Event>,
    /// How many charts the page has with `events`.
    charts: usize,
    /// How many events there are, with those that were pushed out.
    total: usize,
}

impl Latest {
    /// The page has so many `other_charts` too.
    fn of(files: &Files, wanted: &dyn Fn(&Event) -> bool, other_charts: usize) -> Result<Self> {
        let mut latest = Self { charts: other_charts, ..Self::default() };
        files.for_each_event(|event| {
            if wanted(&event) {
                latest.push(event);
            }
            anyhow::Ok(())
        })?;
        Ok(latest)
    }

    fn push(&mut self, event: Event) {
        self.total += 1;
        self.charts += charts_of(&event);
        self.events.push_back(event);
        while self.is_too_much()
            && let Some(earliest) = self.events.pop_front()
        {
            self.charts -= charts_of(&earliest);
        }
    }

    fn is_too_much(&self) -> bool {
        self.events.len() > MAX_EVENTS || self.charts * MIN_BUCKETS * BUCKET_BYTES > CHART_BYTES
    }

    fn buckets_per_chart(&self) -> usize {
        (CHART_BYTES / BUCKET_BYTES / self.charts.max(1)).clamp(MIN_BUCKETS, MAX_BUCKETS)
    }
}

/// The time axis counts as a chart, since it takes about as much room as a counter does.
fn charts_of(event: &Event) -> usize {
    event.run().counters().len() + 1
}

/// The distinct rules of `events`, and those that each run had at the last of them or else in its last file.
fn describe_rules(files: &Files, events: &VecDeque<Event>) -> BTreeSet<DescribedRule> {
    let runs = files.runs().chain(events.iter().map(Event::run));
    let by_id: BTreeMap<&str, &Run> = runs.map(|run| (run.id(), run)).collect();
    let of_events = events.iter().map(Event::rule).filter(|rule| !rule.is_manual());
    by_id
        .into_values()
        .flat_map(Run::rules)
        .chain(of_events)
        .map(|rule| DescribedRule { name: rule.name().to_owned(), description: rule.description() })
        .collect()
}

/// A script element with `data` in it. No string in the JSON can end the element, since `<` is escaped.
fn data_element(class: &str, data: &Value) -> String {
    let json = data.to_string().replace('<', "\\u003c");
    format!("<script type=\"application/json\" class=\"{class}\">{json}</script>\n")
}
