//! Works out from its rows what a text log does not state: kinds, units, and each event's value and peak.

use std::collections::BTreeMap;
use std::sync::Arc;

use traceback_diag_sampler::catalogue::CounterId;
use traceback_eventlog::{Header, Item, Marker, Note, RowRing};

use crate::quantity::first_condition;

#[derive(Default)]
pub struct Measurer {
    run: Option<(Arc<Header>, RowRing)>,
    /// Each open event's peak, as a value and its divisor.
    peaks: BTreeMap<u32, (i128, u64)>,
}

/// What `rule` compares on the newest row. For `inc_gt`, whose base is unknown, the last step.
fn measure(header: &Header, recent: &RowRing, rule: u32) -> Option<(i128, u64)> {
    let (condition, newest) = (first_condition(header, rule)?, recent.count().checked_sub(1)?);
    let row = recent.row(newest);
    let earlier = match condition.window {
        Some(window) if condition.comparison.ends_with("less_than") => {
            recent.seek(row[0].checked_sub(window)?.saturating_add(1)).checked_sub(1)?
        }
        Some(window) => recent.seek(row[0].saturating_sub(window)).min(newest),
        None if condition.comparison == "incremental" => newest.checked_sub(1)?,
        None => return Some((header.value(row, condition.counter)?.into(), 0)),
    };
    let rise = |counter| {
        Some(
            i128::from(header.value(row, counter)?) - i128::from(header.value(recent.row(earlier), counter)?),
        )
    };
    let per = condition.per.map_or(Some(0), |per| u64::try_from(rise(per)?).ok().filter(|&per| per > 0))?;
    Some((rise(condition.counter)?, per))
}

impl Measurer {
    pub fn complete<'a>(&mut self, item: Item<'a>) -> Item<'a> {
        match (item, &mut self.run) {
            (Item::Header(header), run) => {
                let mut header = Header::clone(&header);
                for counter in &mut header.counters {
                    let facts = CounterId::parse(&counter.id).map(|id| id.facts()).unwrap_or_default();
                    (counter.gauge, counter.unit) = (facts.gauge, facts.unit.map(str::to_owned));
                }
                let recent =
                    run.take().filter(|run| run.0.same_run(&header)).map(|run| run.1).unwrap_or_else(|| {
                        self.peaks.clear();
                        RowRing::new(header.width(), header.depth + 1)
                    });
                Item::Header(run.insert((Arc::new(header), recent)).0.clone())
            }
            (Item::Rows(row), Some((header, recent))) => {
                recent.push(row);
                for (&rule, peak) in &mut self.peaks {
                    let Some(now) = measure(header, recent, rule) else { continue };
                    let sought = first_condition(header, rule)
                        .map(|condition| condition.comparison.ends_with("less_than"));
                    let size = |(value, per): (i128, u64)| value as f64 / per.max(1) as f64;
                    if sought == Some(size(now) < size(*peak)) {
                        *peak = now;
                    }
                }
                Item::Rows(row)
            }
            (Item::Note(Note::Begin(marker)), Some((header, recent))) => {
                // The row that tripped it may be one that the log lost.
                let has_its_row = recent.seek(marker.sample) < recent.count();
                let (value, per) =
                    measure(header, recent, marker.rule).filter(|_| has_its_row).unwrap_or_default();
                self.peaks.insert(marker.rule, (value, per));
                Item::Note(Note::Begin(Marker { value, per, ..marker }))
            }
            (Item::Open(notes), Some((header, recent))) => {
                for note in &notes {
                    if let Note::Begin(marker) = note {
                        self.peaks
                            .insert(marker.rule, measure(header, recent, marker.rule).unwrap_or_default());
                    }
                }
                Item::Open(notes)
            }
            (Item::Note(Note::End(marker)), _) => {
                let (value, per) = self.peaks.remove(&marker.rule).unwrap_or_default();
                Item::Note(Note::End(Marker { value, per, ..marker }))
            }
            (item, _) => item,
        }
    }
}
