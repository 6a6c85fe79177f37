//! Tells the operator when a counter can no longer be read, and when it is back.
//!
//! Readers note each outcome here, which allocates nothing. The words are made only when a warning is taken.
//! A counter that flaps is told of a few times, and after that only if an outage lasts or a minute has passed.

use rustix::io::Errno;

use super::reader::Moment;

/// So many outages of a counter are told of at once.
const TOLD_AT_ONCE: u32 = 3;
/// After those, a short outage is told of only this long after the last that was.
const QUIET_NS: u64 = 60_000_000_000;
/// An outage that has lasted this long is no flap.
const LASTING_NS: u64 = 10_000_000_000;

/// Why a counter cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("{0}")]
    Os(Errno),
    /// A file is often caught between its writer's truncate and write.
    #[error("the file is empty")]
    Empty,
    /// An RDMA counter reads `N/A (no PMA)` where nothing keeps it.
    #[error("it reads N/A")]
    NotAvailable,
    #[error("the file does not hold one whole number from 0 up")]
    NotANumber,
    #[error("the interface has been removed")]
    NoInterface,
    #[error("the driver has no statistic of that name at present")]
    NotInDriver,
    #[error("DOCA's {call} failed with status {code}")]
    Doca { call: &'static str, code: i32 },
    #[error("{0}")]
    Because(&'static str),
}

/// What there is to say of a counter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum News {
    /// It has failed, and `times` counts the outages since the last one that was told of.
    Failed {
        cause: Unreadable,
        times: u64,
    },
    Back,
}

/// One counter's outages.
struct Watched {
    column: usize,
    id: String,
    /// When the present outage began. `None` while the counter can be read.
    failing_since_ns: Option<u64>,
    /// The cause of the latest failure.
    cause: Unreadable,
    /// The outages that have begun since the last one that was told of.
    untold: u64,
    times_told: u32,
    last_told_ns: u64,
    /// Whether the last thing said of it is that it has failed.
    is_known_to_fail: bool,
}

impl Watched {
    fn news(&self, now_ns: u64) -> Option<News> {
        if self.is_known_to_fail {
            return self.failing_since_ns.is_none().then_some(News::Back);
        }
        let has_lasted =
            self.failing_since_ns.is_some_and(|since| now_ns.saturating_sub(since) >= LASTING_NS);
        let has_been_quiet = now_ns.saturating_sub(self.last_told_ns) >= QUIET_NS;
        let may_tell = self.times_told < TOLD_AT_ONCE || has_lasted || has_been_quiet;
        (self.untold > 0 && may_tell).then_some(News::Failed { cause: self.cause, times: self.untold })
    }

    fn mark_told(&mut self, news: News, now_ns: u64) {
        self.is_known_to_fail = news != News::Back;
        if self.is_known_to_fail {
            self.untold = 0;
            self.times_told = self.times_told.saturating_add(1);
            self.last_told_ns = now_ns;
        }
    }
}

/// The outages of the counters that one reader reads.
#[derive(Default)]
pub(crate) struct Outages {
    counters: Vec<Watched>,
    /// The time of the latest outcome, from the start of the run.
    now_ns: u64,
}

impl Outages {
    /// Adds the counter in `column`, which warnings call `id`.
    pub fn watch(&mut self, column: usize, id: &str) {
        self.counters.push(Watched {
            column,
            id: id.to_owned(),
            failing_since_ns: None,
            cause: Unreadable::Empty,
            untold: 0,
            times_told: 0,
            last_told_ns: 0,
            is_known_to_fail: false,
        });
    }

    /// Notes how each counter has fared. Given a column, `fault_of` says why it has no value, if it has none.
    pub fn note(&mut self, moment: Moment, fault_of: impl Fn(usize) -> Option<Unreadable>) {
        self.now_ns = moment.time_ns();
        for counter in &mut self.counters {
            let Some(cause) = fault_of(counter.column) else {
                counter.failing_since_ns = None;
                continue;
            };
            counter.cause = cause;
            if counter.failing_since_ns.is_none() {
                counter.failing_since_ns = Some(self.now_ns);
                counter.untold += 1;
            }
        }
    }

    /// One warning for all the counters that have the same news.
    pub fn take_warning(&mut self) -> Option<String> {
        let now_ns = self.now_ns;
        let news = self.counters.iter().find_map(|counter| counter.news(now_ns))?;
        let mut ids = Vec::new();
        for counter in self.counters.iter_mut().filter(|counter| counter.news(now_ns) == Some(news)) {
            counter.mark_told(news, now_ns);
            ids.push(counter.id.as_str());
        }
        let ids = ids.join(", ");
        Some(match news {
            News::Back => format!("{ids} can be read again"),
            News::Failed { cause, times: 1 } => {
                format!("cannot read {ids}: {cause}; no rule is judged on a missing value")
            }
            News::Failed { cause, times } => {
                format!(
                    "cannot read {ids}: {cause}; that has happened {times} times since it was last reported"
                )
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The warnings of so many samples, a millisecond apart, of two counters that fail together.
    fn warnings(samples: u64, fails: impl Fn(u64) -> bool) -> Vec<String> {
        let mut outages = Outages::default();
        outages.watch(0, "a");
        outages.watch(1, "b");
        let mut said = Vec::new();
        for sample in 0..samples {
            let fault = fails(sample).then_some(Unreadable::NotAvailable);
            outages.note(Moment { sample, period_ns: 1_000_000 }, |_| fault);
            said.extend(std::iter::from_fn(|| outages.take_warning()));
        }
        said
    }

    #[test]
    fn an_outage_is_told_of_once_and_so_is_its_end() {
        let said = warnings(100_000, |sample| (10..90_000).contains(&sample));
        assert_eq!(
            said,
            [
                "cannot read a, b: it reads N/A; no rule is judged on a missing value",
                "a, b can be read again"
            ]
        );
    }

    #[test]
    fn flapping_is_counted_and_hides_no_lasting_outage() {
        let said = warnings(100_000, |sample| sample % 10 == 0);
        assert_eq!(said.len(), 8);
        assert!(said[6].contains("6000 times"), "{said:?}");

        let said = warnings(12_000, |sample| sample % 10 == 0 || sample > 1000);
        assert_eq!(said.len(), 7);
        assert!(said[6].starts_with("cannot read a, b"));
    }
}
