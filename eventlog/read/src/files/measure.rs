//! Works out what a text log does not state: its counters' kinds and units, and each event's value and peak.

use std::collections::BTreeMap;
use std::sync::Arc;

use traceback_diag_sampler::catalogue::CounterId;
use traceback_eventlog::{ConditionInfo, Header, Item, Marker, Note, RowRing, RuleInfo};
use traceback_rules::{Condition, History, Measure, Rate, Test};

use crate::rule::{is_change, is_step};

/// Follows a text log's items, and fills in each one so that it says what a recording's would.
#[derive(Default)]
pub struct Measurer {
    run: Option<MeasuredRun>,
    /// Whether only headers are to be completed.
    pub ignores_rows: bool,
}

struct MeasuredRun {
    header: Arc<Header>,
    /// Each rule's first condition, which is the one that its markers measure, by the rule's number.
    conditions: BTreeMap<u32, Condition>,
    recent: RecentRows,
    /// The peak so far of each open event, by rule.
    peaks: BTreeMap<u32, Measure>,
}

/// Enough rows for the longest window that a rule can have.
struct RecentRows(RowRing);

impl History for RecentRows {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn row(&self, index: usize) -> &[u64] {
        self.0.row(index)
    }
}

impl Measurer {
    /// Takes the log's next item, and returns it with the missing facts filled in.
    pub fn complete<'a>(&mut self, item: Item<'a>) -> Item<'a> {
        if let Item::Header(header) = &item {
            return Item::Header(self.complete_header(header));
        }
        let Some(run) = &mut self.run else { return item };
        match &item {
            Item::Rows(row) if !self.ignores_rows => run.add_row(row),
            Item::Open(notes) => run.resume_events(notes),
            Item::Note(Note::Begin(marker)) => return Item::Note(Note::Begin(run.begin_event(*marker))),
            Item::Note(Note::End(marker)) => return Item::Note(Note::End(run.end_event(*marker))),
            Item::Note(Note::StillOpen(last)) => return Item::Note(Note::StillOpen(run.with_peak(*last))),
            _ => {}
        }
        item
    }

    fn complete_header(&mut self, stated: &Header) -> Arc<Header> {
        let header = Arc::new(with_catalogue_facts(stated.clone()));
        let conditions = header
            .numbered_rules()
            .filter_map(|(number, rule)| Some((number, measured_condition(rule)?)))
            .collect();
        match &mut self.run {
            Some(run) if run.header.same_run(&header) => {
                run.header = header.clone();
                run.conditions = conditions;
            }
            _ => {
                let recent = RecentRows(RowRing::new(header.layout().width(), header.depth + 1));
                let header = header.clone();
                self.run = Some(MeasuredRun { header, conditions, recent, peaks: BTreeMap::new() });
            }
        }
        header
    }
}

impl MeasuredRun {
    fn add_row(&mut self, row: &[u64]) {
        self.recent.0.push(row);
        for (&rule, peak) in &mut self.peaks {
            if let Some(condition) = self.conditions.get(&rule)
                && let Some(now) =
                    condition.measure_newest(self.header.layout(), self.header.timeline(), &self.recent)
                && now.is_beyond(*peak, condition, self.header.period_ns)
            {
                *peak = now;
            }
        }
    }

    /// What `rule` compares on the newest row, or zero if the rows do not show that.
    fn measure(&self, rule: u32) -> Measure {
        let Some(condition) = self.conditions.get(&rule) else { return Measure::default() };
        condition
            .measure_newest(self.header.layout(), self.header.timeline(), &self.recent)
            .unwrap_or_default()
    }

    fn begin_event(&mut self, begin: Marker) -> Marker {
        // The row that tripped the rule may be one that the log lost.
        let has_its_row = self.recent.0.seek(begin.sample) < self.recent.count();
        let mut measure = Measure::default();
        if has_its_row {
            self.notice_a_rate(begin.rule);
            measure = self.measure(begin.rule);
        }
        self.peaks.insert(begin.rule, measure);
        with_measure(begin, measure)
    }

    /// A log gives a rate threshold as a plain rise. A `dt_gt` that begins without passing that rise shows
    /// itself to be a rate, which is measured across a gap and not from its near side.
    fn notice_a_rate(&mut self, rule: u32) {
        let rise = self.measure(rule).value;
        if let Some(condition) = self.conditions.get_mut(&rule)
            && let Test::RiseAbove { window } = condition.test
            && rise <= condition.threshold.into()
        {
            condition.rate =
                Some(Rate::of(condition.threshold, window.saturating_mul(self.header.period_ns)));
        }
    }

    /// Starts to follow the events that were already open when this file was begun.
    fn resume_events(&mut self, notes: &[Note]) {
        for note in notes {
            if let Note::Begin(begin) = note {
                self.peaks.insert(begin.rule, self.measure(begin.rule));
            }
        }
    }

    fn end_event(&mut self, end: Marker) -> Marker {
        let end = self.with_peak(end);
        self.peaks.remove(&end.rule);
        end
    }

    fn with_peak(&self, marker: Marker) -> Marker {
        with_measure(marker, self.peaks.get(&marker.rule).copied().unwrap_or_default())
    }
}

fn with_measure(marker: Marker, measure: Measure) -> Marker {
    Marker { value: measure.value, per: measure.per, elapsed_ns: measure.elapsed_ns, ..marker }
}

fn with_catalogue_facts(mut header: Header) -> Header {
    for counter in &mut header.counters {
        let facts = CounterId::parse(&counter.id).map(|id| id.facts()).unwrap_or_default();
        counter.gauge = facts.gauge;
        counter.unit = facts.unit.map(str::to_owned);
    }
    header
}

/// A rule's first condition, as far as measuring needs it.
fn measured_condition(rule: &RuleInfo) -> Option<Condition> {
    let info = rule.conditions.first()?;
    let threshold = info.threshold.parse().unwrap_or(0);
    Some(Condition { column: info.counter, test: measured_test(info), threshold, rate: None })
}

/// Goes by the condition's shape, so that a comparison whose name this release does not know is measured too.
fn measured_test(info: &ConditionInfo) -> Test {
    let seeks_least = info.comparison.ends_with("less_than");
    match (info.window, info.per) {
        (Some(window), Some(per)) => {
            Test::RatioAbove { window, per, min_per: info.min_per.unwrap_or(1).max(1), scale: 1 }
        }
        (Some(window), None) if seeks_least => Test::RiseBelow { window },
        (Some(window), None) => Test::RiseAbove { window },
        (None, _) if is_step(info) => Test::Step,
        (None, _) if is_change(info) => Test::Changed,
        (None, _) if seeks_least => Test::Below,
        (None, _) => Test::Above,
    }
}
