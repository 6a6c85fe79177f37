//! The pauses between attempts to reopen a failed source, and what the operator is told about them.

use std::time::{Duration, Instant};

use traceback_diag_sampler::SourceError;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A source that fails again sooner than this after its reopening has relapsed.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);

/// How an outage ended.
#[derive(Clone, Copy)]
pub(super) struct Recovery {
    at: Instant,
    next_pause: Duration,
}

/// The time from a source's failure until it has been reopened.
pub(super) struct Outage {
    next_pause: Duration,
    /// A relapse goes on with the last outage's pauses, and is not reported again. So a source that fails at
    /// every read neither spins nor floods the log.
    is_relapse: bool,
    /// Why the latest attempt failed. Only a new cause is reported.
    last_cause: Option<String>,
}

impl Outage {
    pub fn begin(error: &SourceError, last: Option<Recovery>, now: Instant, warn: &dyn Fn(String)) -> Self {
        let recent = last.filter(|recovery| now - recovery.at < HEALTHY_AFTER);
        if recent.is_none() {
            warn(format!("{error}; reopening the device"));
        }
        Self {
            next_pause: recent.map_or(FIRST_PAUSE, |recovery| recovery.next_pause),
            is_relapse: recent.is_some(),
            last_cause: None,
        }
    }

    /// How long to wait before the next attempt. Each pause is twice the one before.
    pub fn take_pause(&mut self) -> Duration {
        let pause = self.next_pause;
        self.next_pause = (pause * 2).min(LONGEST_PAUSE);
        pause
    }

    pub fn attempt_failed(&mut self, error: &SourceError, warn: &dyn Fn(String)) {
        let cause = error.to_string();
        if !self.is_relapse && self.last_cause.as_ref() != Some(&cause) {
            warn(format!("{cause}; still trying"));
        }
        self.last_cause = Some(cause);
    }

    pub fn end(self, now: Instant, warn: &dyn Fn(String)) -> Recovery {
        if !self.is_relapse {
            warn("the device is back; the samples in between are a gap".to_owned());
        }
        Recovery { at: now, next_pause: self.next_pause }
    }
}
