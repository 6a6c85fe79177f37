//! Judges from its statistics whether a recorder is healthy.

use std::fmt;
use std::time::{Duration, Instant};

use traceback_engine::{NoVerdictCause, Stats};

/// Health fails for this long after output was last lost.
const LOSS_REMEMBERED: Duration = Duration::from_secs(10);
/// A sampler may be silent for this long, however fast it should be.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Ok,
    /// A call to write it has not returned.
    RecordingBlocked,
    TextLogBlocked,
    SamplingStopped,
    /// Some track has no samples, though another has.
    PartlyStopped,
    /// Samples arrive, but without the values that the rules need.
    Blind,
    /// Samples arrive with their values, but too seldom or with the wrong times for any rule.
    UnfitSamples,
    LosingOutput,
}

impl Health {
    pub fn is_ok(self) -> bool {
        self == Self::Ok
    }
}

impl fmt::Display for Health {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Ok => "ok",
            Self::RecordingBlocked => "the recording is blocked, so output is being lost",
            Self::TextLogBlocked => "the text log is blocked, so output is being lost",
            Self::SamplingStopped => "sampling has stopped",
            Self::PartlyStopped => "sampling has stopped on some tracks",
            Self::Blind => "counters cannot be read, so no rule can be judged",
            Self::UnfitSamples => "samples are lost or mistimed, so no rule can be judged",
            Self::LosingOutput => "output is being lost",
        })
    }
}

/// How long a sampler may go without a sample: a fixed time, three periods and two polls.
pub fn patience(period: Duration, poll_interval: Duration) -> Duration {
    LEAST_PATIENCE.saturating_add(period * 3).saturating_add(poll_interval.saturating_mul(2))
}

/// Remembers when output was last lost, which the statistics alone do not say.
#[derive(Default)]
pub struct HealthWatch {
    /// The rows and markers that had been lost at the latest look.
    lost: u64,
    /// The look at which `lost` last rose.
    last_loss: Option<Instant>,
}

impl HealthWatch {
    /// A loss is dated by the first call that sees it, so this should be called regularly.
    pub fn judge(&mut self, stats: &Stats, patience: Duration) -> Health {
        let lost = stats.dropped_by_writer + stats.dropped_by_text_log + stats.markers_lost;
        if lost > self.lost {
            self.lost = lost;
            self.last_loss = Some(Instant::now());
        }
        let has_lost_lately = self.last_loss.is_some_and(|time| time.elapsed() < LOSS_REMEMBERED);
        // With `--on-overflow wait`, a blocked output is why sampling has stopped, so it is named first.
        if stats.recording_blocked.is_some() {
            Health::RecordingBlocked
        } else if stats.text_log_blocked.is_some() {
            Health::TextLogBlocked
        } else if stats.since_last_sample > patience {
            Health::SamplingStopped
        } else if stats.tracks.iter().any(|track| track.silence.is_some()) && stats.tracks.len() > 1 {
            Health::PartlyStopped
        } else if stats.blind {
            kind_of_blindness(stats)
        } else if stats.output_failing || has_lost_lately {
            Health::LosingOutput
        } else {
            Health::Ok
        }
    }
}

fn kind_of_blindness(stats: &Stats) -> Health {
    let mut causes = stats.rules.iter().filter_map(|rule| Some(rule.no_verdict?.cause));
    let is_unfit = |cause| matches!(cause, NoVerdictCause::LostSamples | NoVerdictCause::BadTimestamps);
    if !stats.rules.is_empty() && causes.all(is_unfit) { Health::UnfitSamples } else { Health::Blind }
}
