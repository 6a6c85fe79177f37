//! Tells whether a query has emptied the device's ring. Each further query waits for the firmware, and most would find nothing.
//!
//! A reply that is shorter than was asked for may not have emptied the ring, since the device may have a smaller limit than ours.
//! One that is also shorter than an earlier reply has. But at a steady pace many replies are as long as the longest, so then the
//! time decides: if as many samples have come as were taken since the ring was last empty, hardly any are left.

use super::ffi::Batch;

/// By so many samples the count may differ from what the time gives, since a query takes a while itself.
const TOLERANCE: u64 = 4;
/// The device's clock drifts from the host's, so after so many samples only a shorter reply will do.
const MOST_ON_TRUST: u64 = 8192;

/// What a query may have left in the ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Left {
    Nothing,
    /// No more than so many samples, which can wait for the next poll.
    AtMost(u64),
    Any,
}

pub(super) struct Backlog {
    period_ns: u64,
    /// The most samples that one query has returned.
    largest_batch: usize,
    /// When the ring was last known to be empty, by the host's clock, and how many samples have come since.
    emptied_ns: Option<u64>,
    samples_since: u64,
}

impl Backlog {
    pub fn new(period_ns: u64) -> Self {
        Self { period_ns, largest_batch: 0, emptied_ns: None, samples_since: 0 }
    }

    /// Takes note of the `batch` that a query for so many samples returned at `now_ns`.
    pub fn after(&mut self, batch: Batch, asked: usize, now_ns: u64) -> Left {
        let is_of_the_longest = batch.samples >= self.largest_batch.max(1);
        self.largest_batch = self.largest_batch.max(batch.samples);
        self.samples_since += batch.samples as u64;
        // A reply also stops at a loss.
        if batch.samples == asked || batch.follows_loss {
            return Left::Any;
        }
        if !is_of_the_longest {
            (self.emptied_ns, self.samples_since) = (Some(now_ns), 0);
            return Left::Nothing;
        }
        let taken = self.emptied_ns.and_then(|then| now_ns.checked_sub(then)).map(|ns| ns / self.period_ns);
        match taken {
            _ if self.samples_since > MOST_ON_TRUST => Left::Any,
            Some(taken) if taken.abs_diff(self.samples_since) <= TOLERANCE => Left::AtMost(2 * TOLERANCE),
            _ => Left::Any,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What so many polls cost, and the most that one of them left in the ring.
    struct Polls {
        queries: u64,
        most_left: u64,
    }

    /// Polls a device that gives at most `limit` samples at once, each time that `in_a_poll` more have been taken.
    fn poll(count: u64, in_a_poll: u64, limit: u64) -> Polls {
        let (mut backlog, mut waiting, mut polls) =
            (Backlog::new(100), 0, Polls { queries: 0, most_left: 0 });
        for number in 1..=count {
            waiting += in_a_poll;
            let mut left = Left::Any;
            while left == Left::Any {
                let samples = limit.min(waiting);
                (waiting, polls.queries) = (waiting - samples, polls.queries + 1);
                left = backlog.after(
                    Batch { samples: samples as usize, follows_loss: false },
                    255,
                    number * in_a_poll * 100,
                );
            }
            polls.most_left = polls.most_left.max(waiting);
        }
        polls
    }

    #[test]
    fn a_steady_pace_takes_one_query_for_nearly_each_poll() {
        assert_eq!(poll(100, 200, 255).queries, 103);
    }

    #[test]
    fn samples_do_not_pile_up_behind_a_limit_of_the_devices_own() {
        for limit in [1, 64, 196, 199, 200] {
            assert!(poll(100, 200, limit).most_left <= TOLERANCE, "{limit}");
        }
    }
}
