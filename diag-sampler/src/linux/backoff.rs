//! Spaces out retries: each failed read may put a firmware error in the kernel log.

const MAX_PAUSE_NS: u64 = 5_000_000_000;

/// Counts in sample numbers.
#[derive(Default)]
pub(super) struct Backoff {
    pause: u64,
    retry_at: u64,
}

impl Backoff {
    pub fn failing(&self) -> bool {
        self.pause > 0
    }

    /// Runs `read` unless it failed too recently.
    pub fn attempt<T, E>(
        &mut self,
        sample: u64,
        period_ns: u64,
        read: impl FnOnce() -> Result<T, E>,
    ) -> Option<Result<T, E>> {
        let outcome = (sample >= self.retry_at).then(read)?;
        self.pause = if outcome.is_ok() { 0 } else { (self.pause * 2).min(MAX_PAUSE_NS / period_ns).max(2) };
        self.retry_at = sample + self.pause;
        Some(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minute_of_failures_at_100_us_costs_a_few_reads() {
        let mut backoff = Backoff::default();
        let reads =
            (0..600_000).filter_map(|sample| backoff.attempt(sample, 100_000, || Err::<(), ()>(()))).count();
        assert_eq!(reads, 26);
        assert_eq!(
            (650_000..650_010)
                .filter_map(|sample| backoff.attempt(sample, 100_000, || Ok::<_, ()>(())))
                .count(),
            10
        );
    }
}
