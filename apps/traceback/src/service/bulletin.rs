//! Words the changes in a recorder's health for stderr: each fault once as it begins, and once as it ends.

use std::collections::BTreeSet;
use std::time::Duration;

use traceback_engine::{NoVerdictCause, RuleStats, Stats, TrackStats};

use super::health::Health;

/// A rule is told of once it has had no verdict for this long, so that a counter that flaps cannot flood the log.
const LASTING: Duration = Duration::from_secs(2);

/// Remembers what has been said.
pub struct Bulletin {
    health: Health,
    /// Whether the counters were said to be unreadable because no sample arrives.
    has_no_samples: bool,
    /// The names of the rules that were said to have no verdict.
    unjudged: BTreeSet<String>,
}

impl Bulletin {
    pub fn new() -> Self {
        Self { health: Health::Ok, has_no_samples: false, unjudged: BTreeSet::new() }
    }

    /// A line for each thing that has changed since the last call. `health` is that of `stats`.
    pub fn news(&mut self, stats: &Stats, health: Health, patience: Duration) -> Vec<String> {
        let mut lines = Vec::new();
        if health != self.health && !health.is_ok() {
            lines.push(health.to_string());
        }
        self.tell_of_counters(stats, stats.since_last_sample > patience, &mut lines);
        self.tell_of_rules(stats, &mut lines);
        if health != self.health && health.is_ok() {
            lines.push("the recorder is healthy again".to_owned());
        }
        self.health = health;
        lines
    }

    /// A source names the single counters that it cannot read. One that is away or hangs cannot name any.
    fn tell_of_counters(&mut self, stats: &Stats, has_no_samples: bool, lines: &mut Vec<String>) {
        if has_no_samples == self.has_no_samples {
            return;
        }
        self.has_no_samples = has_no_samples;
        let named = stats.latest.iter().filter(|(_, value)| has_no_samples || value.is_some());
        // Every device has the same names.
        let mut seen = BTreeSet::new();
        let names = named.map(|(name, _)| name.as_str()).filter(|&name| seen.insert(name));
        let names = names.collect::<Vec<_>>().join(", ");
        if has_no_samples {
            lines.push(format!("no samples arrive, so there are no values of {names}"));
        } else if !names.is_empty() {
            lines.push(format!("samples arrive again, with values of {names}"));
        }
    }

    fn tell_of_rules(&mut self, stats: &Stats, lines: &mut Vec<String>) {
        let mut unjudged = BTreeSet::new();
        let rules = || {
            stats
                .tracks
                .iter()
                .flat_map(|track| track.rules.iter().map(move |rule| (title(track, rule), rule)))
        };
        for (title, rule) in rules() {
            let Some(fault) = rule.no_verdict.filter(|it| it.cause != NoVerdictCause::Idle) else { continue };
            let is_told = self.unjudged.contains(&title);
            if is_told || fault.duration >= LASTING {
                let is_first_of_its_name = unjudged.insert(title.clone());
                // When no sample arrives, one line has said it for all the rules.
                if !is_told && is_first_of_its_name && !self.has_no_samples {
                    lines.push(format!("the rule {title} has no verdict: {}", fault.cause));
                }
            }
        }
        // A rule that a reload has removed has not come back.
        let in_force: BTreeSet<String> = rules().map(|(title, _)| title).collect();
        let back = self.unjudged.difference(&unjudged).filter(|name| in_force.contains(*name));
        let back: Vec<String> = back.cloned().collect();
        if !back.is_empty() {
            lines.push(format!("{} can be judged again", back.join(", ")));
        }
        self.unjudged = unjudged;
    }
}

/// The rule's name in quotes, and its device if the run has several tracks.
fn title(track: &TrackStats, rule: &RuleStats) -> String {
    let place =
        if track.run.has_other_tracks() { format!(" on {}", track.run.device()) } else { String::new() };
    format!("\"{}\"{place}", rule.name)
}
