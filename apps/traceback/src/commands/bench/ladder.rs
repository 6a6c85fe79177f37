//! Runs the engine at shorter and shorter periods, to find the shortest at which it loses nothing.

use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::time::ClockId;
use traceback_diag_sampler::discover;
use traceback_diag_sampler::trial::Trial;
use traceback_engine::Engine;
use traceback_rules::words;

use super::cost::cpu_time;
use super::progress::{Interrupted, Progress};
use super::subject::Subject;
use super::survey::unless_refused;

const PERIODS_US: [u64; 10] = [1000, 500, 200, 100, 50, 20, 10, 5, 2, 1];
/// An interface starts higher, since its driver may be too slow for any of those.
const FIRST_OF_INTERFACE_NS: u64 = 10_000_000;
/// The rules' own period is tried too, unless it is longer than this, which would give too few samples to judge.
const LONGEST_PERIOD_NS: u64 = 20_000_000;
/// An engine's start costs CPU that a long run would not notice, so this much of each run is left out.
const WARM_UP: Duration = Duration::from_millis(100);
/// How long each period is measured for.
pub const RUN: Duration = Duration::from_millis(1500);
/// The share of the due samples by which a sound run's count may be off, since it is brought up to date once a poll.
const COUNT_TOLERANCE: f64 = 0.05;
/// Once fewer than this share of the due samples arrive, a shorter period would only load the device for nothing.
const HOPELESS_BELOW: f64 = 0.9;

/// What an engine did at one period.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// The period in force, which a device may have lengthened.
    pub period_ns: u64,
    /// For how long the samples were counted.
    pub length: Duration,
    pub samples: u64,
    pub lost: u64,
    /// How often the source failed, and had to be reopened.
    pub failures: u64,
    /// The whole process's CPU time, as a share of one core.
    pub cpu_share: f64,
}

/// Whether a run held its period, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    Held,
    Failed,
    Lost,
    /// Nothing is lost yet, but samples are piling up in the device's ring, or are not being taken.
    Behind,
    /// Samples came faster than the period allows, so they are not being taken in real time.
    Ahead,
}

impl Run {
    fn share_of_due(&self) -> f64 {
        self.samples as f64 * self.period_ns as f64 / self.length.as_nanos() as f64
    }

    pub fn grade(&self) -> Grade {
        if self.failures > 0 {
            Grade::Failed
        } else if self.lost > 0 {
            Grade::Lost
        } else if self.share_of_due() < 1.0 - COUNT_TOLERANCE {
            Grade::Behind
        } else if self.share_of_due() > 1.0 + COUNT_TOLERANCE {
            Grade::Ahead
        } else {
            Grade::Held
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Ran(Run),
    /// The device lengthened the period to this, which the rung above has measured.
    AsAbove {
        period_ns: u64,
    },
    /// The device or the engine refused, in these words.
    Refused(String),
    /// A read takes this long, and the kernel's locks would be held for too much of the time.
    TooCostly {
        read: Duration,
    },
}

/// One period that was asked for, and what came of it.
pub struct Rung {
    pub asked_ns: u64,
    pub outcome: Outcome,
}

/// The rungs, from the longest period down.
pub struct Ladder {
    pub rungs: Vec<Rung>,
}

impl Ladder {
    pub fn descend(subject: &Subject, progress: &Progress) -> Result<Self> {
        let mut ladder = Self { rungs: Vec::new() };
        for asked_ns in periods_for(subject) {
            progress.begin(&format!("Sampling every {}", words::duration(asked_ns as f64)))?;
            let outcome = unless_refused(ladder.try_period(subject, asked_ns, progress))?;
            let outcome = outcome.unwrap_or_else(Outcome::Refused);
            let is_last = ends_the_descent(&outcome);
            ladder.rungs.push(Rung { asked_ns, outcome });
            if is_last {
                break;
            }
        }
        Ok(ladder)
    }

    fn try_period(&self, subject: &Subject, asked_ns: u64, progress: &Progress) -> Result<Outcome> {
        let mut period_ns = asked_ns;
        if subject.is_diag() {
            // An engine refuses any period but the one that it asks for, so the device is asked first.
            period_ns = Trial::start(&subject.device, &subject.ids(), asked_ns)?.period_ns.max(1);
            if self.runs().any(|run| run.period_ns == period_ns) {
                return Ok(Outcome::AsAbove { period_ns });
            }
        } else if let Some(cost) = discover::read_cost(&subject.device, subject.ids(), asked_ns)
            && cost.longer_period().is_some()
        {
            return Ok(Outcome::TooCostly { read: cost.read });
        }
        Ok(Outcome::Ran(watch(&subject.start_engine(period_ns)?, period_ns, progress)?))
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.rungs.iter().filter_map(|rung| match &rung.outcome {
            Outcome::Ran(run) => Some(run),
            _ => None,
        })
    }

    pub fn shortest_held_ns(&self) -> Option<u64> {
        self.runs().filter(|run| run.grade() == Grade::Held).map(|run| run.period_ns).min()
    }
}

fn periods_for(subject: &Subject) -> Vec<u64> {
    let own_ns = subject.set.period_ns;
    let mut periods = PERIODS_US.map(|us| us * 1000).to_vec();
    if !subject.is_diag() {
        periods.push(FIRST_OF_INTERFACE_NS);
    }
    if own_ns <= LONGEST_PERIOD_NS && !periods.contains(&own_ns) {
        periods.push(own_ns);
    }
    periods.sort_unstable_by(|a, b| b.cmp(a));
    periods
}

/// A few lost samples do not end it, since a busy host loses those at any period.
fn ends_the_descent(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Ran(run) => {
            matches!(run.grade(), Grade::Failed | Grade::Ahead) || run.share_of_due() < HOPELESS_BELOW
        }
        _ => true,
    }
}

fn watch(engine: &Engine, period_ns: u64, progress: &Progress) -> Result<Run, Interrupted> {
    progress.wait(WARM_UP)?;
    let before = engine.handle().stats();
    let (began, cpu_before) = (Instant::now(), cpu_time(ClockId::ProcessCPUTime));
    progress.wait(RUN)?;
    let (length, cpu_after) = (began.elapsed(), cpu_time(ClockId::ProcessCPUTime));
    let after = engine.handle().stats();
    Ok(Run {
        period_ns,
        length,
        samples: after.samples.saturating_sub(before.samples),
        lost: after.lost_by_source.saturating_sub(before.lost_by_source),
        failures: after.source_failures,
        cpu_share: cpu_after.saturating_sub(cpu_before).div_duration_f64(length),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A second's run at a period of so many microseconds.
    fn run(period_us: u64, samples: u64, lost: u64) -> Run {
        let length = Duration::from_secs(1);
        Run { period_ns: period_us * 1000, length, samples, lost, failures: 0, cpu_share: 0.0 }
    }

    #[test]
    fn a_period_is_held_only_if_every_sample_arrives_in_real_time() {
        assert_eq!(run(100, 9_800, 0).grade(), Grade::Held);
        assert_eq!(run(100, 9_999, 1).grade(), Grade::Lost);
        assert_eq!(run(100, 9_000, 0).grade(), Grade::Behind);
        assert_eq!(run(100, 11_000, 0).grade(), Grade::Ahead);
        assert_eq!(Run { failures: 1, ..run(100, 10_000, 0) }.grade(), Grade::Failed);
    }

    #[test]
    fn a_small_loss_does_not_hide_a_shorter_period_that_holds() {
        let runs = [run(1000, 1_000, 0), run(500, 1_999, 1), run(200, 5_000, 0), run(100, 6_000, 4_000)];
        let rungs = runs.map(|run| Rung { asked_ns: 1, outcome: Outcome::Ran(run) });
        assert_eq!(rungs.each_ref().map(|rung| ends_the_descent(&rung.outcome)), [false, false, false, true]);
        assert_eq!(Ladder { rungs: rungs.into() }.shortest_held_ns(), Some(200_000));
    }
}
