//! A first reading of the files, for the times that each run covers. The axis is made from those.

use std::collections::HashMap;
use std::ops::Range;

use super::axis::MILLISECOND_NS;
use crate::clock::ClockKind;
use crate::diagnosis::answer::Times;
use crate::diagnosis::knowledge::Role;
use crate::error::Error;
use crate::files::{Files, Manner, Place};
use crate::run::{Run, RunKey};
use crate::series::{Entry, Sample};

/// Samples that lie further apart than this many periods, and than this long, have a hole between them.
const MOST_LOST_SAMPLES: u64 = 20;
const LONGEST_LOSS_NS: u64 = 100 * MILLISECOND_NS;
/// A few dumps may lie any time apart.
const STEPS_TO_TELL_A_PACE: u64 = 8;
/// A run with more captures than this has neighbours taken together.
const MOST_SPANS: usize = 1 << 16;

/// What one run covers.
pub struct Coverage {
    pub run: Run,
    pub place: Place,
    /// The role of each of its counters.
    pub roles: Vec<Option<Role>>,
    /// What is taken off its host's UTC, to give the time on the axis.
    offset_ns: i64,
    pub times: Times,
    pub spans: Vec<Range<u64>>,
    steps: u64,
    covered_ns: u64,
    latest_ns: Option<u64>,
}

impl Coverage {
    fn new(run: &Run, place: Place, corrects_hosts: bool) -> Self {
        Self {
            run: run.clone(),
            place,
            roles: run.counters().iter().map(Role::of).collect(),
            offset_ns: run.host_clock().filter(|_| corrects_hosts).map_or(0, |clock| clock.offset_ns),
            times: Times::None,
            spans: Vec::new(),
            steps: 0,
            covered_ns: 0,
            latest_ns: None,
        }
    }

    /// Where `sample` lies on the axis.
    #[inline]
    pub fn time_of(&self, sample: &Sample) -> u64 {
        sample.clock().to_utc_ns(sample.time_ns()).saturating_add_signed(self.offset_ns.saturating_neg())
    }

    /// The longest time between two readings for which what was counted can be placed between them.
    #[inline]
    pub fn longest_step_ns(&self) -> u64 {
        let period_ns = self.run.period_ns().max(self.run.thinned_step_ns().unwrap_or(0));
        let has_no_pace = self.run.is_from_a_table() && self.steps < STEPS_TO_TELL_A_PACE;
        if has_no_pace { u64::MAX } else { period_ns.saturating_mul(MOST_LOST_SAMPLES).max(LONGEST_LOSS_NS) }
    }

    /// The mean time from one sample to the next.
    pub fn step_ns(&self) -> u64 {
        self.covered_ns / self.steps.max(1)
    }

    fn add(&mut self, sample: &Sample) {
        let now_ns = self.time_of(sample);
        let Some(step) = self.latest_ns.replace(now_ns).map(|latest_ns| latest_ns..now_ns) else {
            self.times = times_of(sample);
            return;
        };
        if step.is_empty() || step.end - step.start > self.longest_step_ns() {
            return;
        }
        self.steps += 1;
        self.covered_ns = self.covered_ns.saturating_add(step.end - step.start);
        match self.spans.last_mut() {
            Some(span) if span.end == step.start => span.end = step.end,
            _ => self.spans.push(step),
        }
        if self.spans.len() > MOST_SPANS {
            let joined = |pair: &[Range<u64>]| {
                let (one, other) = (&pair[0], &pair[pair.len() - 1]);
                one.start.min(other.start)..one.end.max(other.end)
            };
            self.spans = self.spans.chunks(2).map(joined).collect();
        }
    }
}

fn times_of(sample: &Sample) -> Times {
    match sample.clock().kind {
        _ if !sample.run().has_times() => Times::None,
        ClockKind::Relative => Times::Relative,
        ClockKind::Unknown => Times::Estimated,
        _ => Times::Utc,
    }
}

/// Whether the hosts' measured offsets are taken off. One host's own UTC is what its other logs have, so that is done
/// only to compare hosts.
pub fn corrects_hosts(files: &Files) -> bool {
    let first_host = files.runs().next().map(Run::host);
    files.runs().any(|run| Some(run.host()) != first_host)
}

/// The runs of `files` that have two samples in a row, in the order in which they come.
pub fn survey(files: &Files, places: &HashMap<RunKey, Place>) -> Result<Vec<Coverage>, Error> {
    let corrects_hosts = corrects_hosts(files);
    let shares = files.in_shares(|share| survey_share(share, places, corrects_hosts))?;
    Ok(shares.into_iter().flatten().collect())
}

fn survey_share(
    files: &Files,
    places: &HashMap<RunKey, Place>,
    corrects_hosts: bool,
) -> Result<Vec<Coverage>, Error> {
    let mut runs: Vec<Coverage> = Vec::new();
    let mut indexes: HashMap<RunKey, usize> = HashMap::new();
    let mut current = 0;
    files.read_in_manner(&|_| Some(0..=u64::MAX), Manner::ROWS, |entry| {
        match entry {
            Entry::Run(run) => {
                current = *indexes.entry(run.key()).or_insert_with(|| {
                    runs.push(Coverage::new(
                        run,
                        places.get(&run.key()).cloned().unwrap_or_default(),
                        corrects_hosts,
                    ));
                    runs.len() - 1
                });
            }
            Entry::Sample(sample) => runs[current].add(&sample),
        }
        Ok::<(), Error>(())
    })?;
    runs.retain(|run| run.steps > 0);
    Ok(runs)
}
