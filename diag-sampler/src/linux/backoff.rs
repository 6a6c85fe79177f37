//! Spaces out retries, because each failed read may put a firmware error in the kernel log.

use super::reader::Moment;

const MIN_PAUSE_SAMPLES: u64 = 2;
const MAX_PAUSE_NS: u64 = 5_000_000_000;

/// A pause that doubles with each failure in a row. It counts in samples, so it needs no clock.
#[derive(Default)]
pub(crate) struct Backoff {
    /// The length of the latest pause. It is 0 if the latest attempt succeeded.
    pause_samples: u64,
    /// The first sample at which to try again.
    retry_at: u64,
}

impl Backoff {
    /// Whether the latest attempt failed.
    pub fn is_failing(&self) -> bool {
        self.pause_samples > 0
    }

    /// Whether the pause, if there is one, is over.
    pub fn allows(&self, moment: Moment) -> bool {
        moment.sample >= self.retry_at
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }

    pub fn note_failure(&mut self, moment: Moment) {
        let longest = MAX_PAUSE_NS / moment.period_ns;
        self.pause_samples = (self.pause_samples * 2).min(longest).max(MIN_PAUSE_SAMPLES);
        self.retry_at = moment.sample + self.pause_samples;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minute_of_failures_at_100_us_costs_a_few_reads() {
        let at = |sample| Moment { sample, period_ns: 100_000 };
        let mut backoff = Backoff::default();
        let mut reads = 0;
        for sample in 0..600_000 {
            if backoff.allows(at(sample)) {
                reads += 1;
                backoff.note_failure(at(sample));
            }
        }
        assert_eq!(reads, 26);
        assert!(backoff.is_failing() && backoff.allows(at(650_000)));

        backoff.reset();
        assert!(!backoff.is_failing() && backoff.allows(at(600_000)));
    }
}
