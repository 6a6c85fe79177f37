//! What the other tracks of a node did around an event.

use anyhow::Result;
use serde::Serialize;
use traceback_read::{Analysis, Event, Excerpt, Files, Levels};
use traceback_rules::words;

use super::{phrases, totals};

/// One other track.
#[derive(Serialize)]
pub struct Elsewhere {
    #[serde(skip)]
    track: Option<usize>,
    pub device: String,
    pub sources: String,
    pub period_ns: u64,
    /// False if the files have no values of it from that time.
    pub has_samples: bool,
    pub findings: Vec<Finding>,
}

/// Something that one counter did.
#[derive(Serialize)]
pub struct Finding {
    pub counter: String,
    pub text: String,
    /// When it moved, less the event's begin. A track with few samples shows only that it changed.
    pub onset_from_begin_ns: Option<i64>,
}

impl Elsewhere {
    /// The tracks that were captured with `event`, in order.
    pub fn of_each(files: &Files, event: &Event) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        files.for_each_excerpt(files.companions(event)?, |excerpt| {
            all.push(Self::of(event, &excerpt, &Analysis::of(&excerpt)?));
            Ok::<(), anyhow::Error>(())
        })?;
        all.sort_by_key(|elsewhere| elsewhere.track);
        Ok(all)
    }

    fn of(event: &Event, excerpt: &Excerpt, analysis: &Analysis) -> Self {
        let run = excerpt.event().run();
        let mut findings = Vec::new();
        for moved in analysis.moves() {
            let onset_ns = excerpt.event().utc_ns_at(moved.onset.sample, moved.onset.time_ns);
            findings.push(Finding {
                counter: moved.counter.name().to_owned(),
                text: format!("{} {}", moved.direction.verb(), phrases::change(run, moved)),
                onset_from_begin_ns: onset_ns
                    .zip(event.begin_utc_ns())
                    .and_then(|(at, begin)| at.checked_signed_diff(begin)),
            });
        }
        let has_no_verdict = |levels: &&Levels| {
            let is_it = |other: &traceback_read::Counter| other.index() == levels.counter.index();
            !analysis.moves().iter().any(|moved| is_it(&moved.counter))
                && !analysis.unmoved().iter().any(is_it)
        };
        for levels in analysis.levels().iter().filter(has_no_verdict) {
            let counter = levels.counter.name().to_owned();
            findings.extend(change_of(levels).map(|text| Finding {
                counter,
                text,
                onset_from_begin_ns: None,
            }));
        }
        let has_samples =
            analysis.levels().iter().any(|levels| levels.before.is_some() || levels.peak.is_some());
        let (device, sources, period_ns) = (run.device().to_owned(), run.sources(), run.period_ns());
        Self { track: run.track(), device, sources, period_ns, has_samples, findings }
    }

    /// Such as `mlx5_1 (phy, every 1 s)`.
    pub fn title(&self) -> String {
        format!("{} ({}, every {})", self.device, self.sources, words::duration(self.period_ns as f64))
            .trim_start()
            .to_owned()
    }
}

/// What a counter with no clear onset counted during the event, or how far a gauge left its earlier level.
fn change_of(levels: &Levels) -> Option<String> {
    if !levels.counter.is_gauge() {
        let total = totals::Total::of(levels);
        return levels.count.filter(|count| count.rise > 0).map(|_| format!("counted {}", total.text));
    }
    let in_units = |level: f32| levels.counter.in_units(level.into());
    let Some(before) = levels.before.map(|before| before.value) else {
        let (trough, peak) = (in_units(levels.trough?), in_units(levels.peak?));
        return (trough != peak).then(|| format!("was between {trough} and {peak}"));
    };
    let furthest = [levels.peak?, levels.trough?]
        .into_iter()
        .max_by(|a, b| (a - before).abs().total_cmp(&(b - before).abs()))?;
    (in_units(furthest) != in_units(before))
        .then(|| format!("was {}, and reached {}", in_units(before), in_units(furthest)))
}
