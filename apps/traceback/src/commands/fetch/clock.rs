//! Measures a recorder's UTC against this host's, as NTP does.
//!
//! The recorder reads its clock at some moment between our question and its answer. So each exchange bounds the offset
//! from both sides, whatever the delay in either direction, and several narrow those bounds:
//!
//! ```text
//! asked at   its time   answered at   the offset is
//! 1000       1530       1100          430 to 530
//! 2000       2470       2060          410 to 470     together: 430 to 470, or 450 ± 20
//! ```

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::service::http::{Client, TimeAnswer};

const MOST_EXCHANGES: usize = 12;
/// No further exchange is begun after this long, so that a distant host is not kept waiting for a better figure.
const TIME_FOR_EXCHANGES: Duration = Duration::from_millis(200);

/// A recorder's host, and its UTC less ours.
pub struct HostClock {
    pub host: String,
    least_ns: i128,
    most_ns: i128,
}

impl HostClock {
    pub fn measure(client: &Client) -> Result<Self> {
        let began = Instant::now();
        let mut clock = Self::of(client.time()?);
        for _ in 1..MOST_EXCHANGES {
            if began.elapsed() > TIME_FOR_EXCHANGES {
                break;
            }
            clock = clock.narrowed_by(Self::of(client.time()?));
        }
        Ok(clock)
    }

    fn of(answer: TimeAnswer) -> Self {
        let most_ns = i128::from(answer.utc_ns) - i128::from(answer.asked_ns);
        Self { host: answer.host, least_ns: most_ns - i128::from(answer.round_trip_ns), most_ns }
    }

    fn narrowed_by(self, later: Self) -> Self {
        let (least_ns, most_ns) = (self.least_ns.max(later.least_ns), self.most_ns.min(later.most_ns));
        // Bounds that exclude each other show that a clock was set between the two.
        if least_ns <= most_ns { Self { least_ns, most_ns, ..later } } else { later }
    }

    pub fn offset_ns(&self) -> i64 {
        self.least_ns.midpoint(self.most_ns).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    pub fn error_ns(&self) -> u64 {
        (self.most_ns.abs_diff(self.least_ns) as u64).div_ceil(2)
    }

    /// What the recorder's clock read at a time of ours. Clocks that may well agree are taken to.
    pub fn its_time_at(&self, utc_ns: u64) -> u64 {
        let may_agree = (self.least_ns..=self.most_ns).contains(&0);
        if may_agree { utc_ns } else { utc_ns.saturating_add_signed(self.offset_ns()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exchange(asked_ns: u64, utc_ns: u64, answered_ns: u64) -> HostClock {
        HostClock::of(TimeAnswer {
            host: String::new(),
            utc_ns,
            asked_ns,
            round_trip_ns: answered_ns - asked_ns,
        })
    }

    #[test]
    fn the_example_holds_and_a_clock_that_was_set_is_measured_anew() {
        let clock = exchange(1000, 1530, 1100).narrowed_by(exchange(2000, 2470, 2060));
        assert_eq!((clock.offset_ns(), clock.error_ns(), clock.its_time_at(5000)), (450, 20, 5450));
        let clock = clock.narrowed_by(exchange(3000, 3010, 3040));
        assert_eq!((clock.offset_ns(), clock.error_ns(), clock.its_time_at(5000)), (-10, 20, 5000));
    }
}
