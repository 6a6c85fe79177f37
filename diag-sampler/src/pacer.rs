//! Numbers the samples of a source that is read by the clock.

use std::time::{Duration, Instant};

/// Absolute deadlines on the monotonic clock, so that neither lateness nor a step of the wall clock
/// shifts later samples. Sample `n` is due `n` periods after the first.
#[derive(Debug)]
pub struct Pacer {
    period_ns: u64,
    origin: Option<Instant>,
    next: u64,
}

impl Pacer {
    /// The first call of [`Pacer::tick`] is sample 0.
    pub fn new(period_ns: u64) -> Self {
        Self { period_ns: period_ns.max(1), origin: None, next: 0 }
    }

    /// The sample to take at `now`, if one is due, and the next deadline. Missed ones are skipped.
    pub fn tick(&mut self, now: Instant) -> (Option<u64>, Instant) {
        let origin = *self.origin.get_or_insert(now);
        let current = now.duration_since(origin).as_nanos() as u64 / self.period_ns;
        let due = (current >= self.next).then_some(current);
        self.next = self.next.max(current + 1);
        (due, origin + Duration::from_nanos(self.next.saturating_mul(self.period_ns)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_deadline_is_skipped_and_lateness_does_not_add_up() {
        let (mut pacer, start) = (Pacer::new(100), Instant::now());
        let at = |ns| start + Duration::from_nanos(ns);
        assert_eq!(pacer.tick(at(0)), (Some(0), at(100)));
        assert_eq!(pacer.tick(at(99)), (None, at(100)));
        assert_eq!(pacer.tick(at(170)), (Some(1), at(200)));
        assert_eq!(pacer.tick(at(520)), (Some(5), at(600)));
    }
}
