//! What the header of a *window* says beyond that of a run. A window is a span that was copied out of a look-back.

use serde::{Deserialize, Serialize};

/// A window's ID is that of its source, then this, and then the time at which it was made.
pub(crate) const WINDOW_MARK: &str = "-w";

/// Where a window's rows come from. All times are the recorder's UTC, in nanoseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WindowInfo {
    /// The time of this track's first row, if it has any.
    pub first_utc_ns: Option<u64>,
    /// That of its last.
    pub last_utc_ns: Option<u64>,
    /// The time up to which the look-back had only thinned rows, if the window has any of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinned_until_utc_ns: Option<u64>,
    /// Whether it lies inside the recording of the run that it is from, among that run's own records.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub saved: bool,
}

/// One host's UTC against another's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostClock {
    /// The name of the host that measured it.
    pub against: String,
    /// The recorder's UTC less that host's, at one moment.
    pub offset_ns: i64,
    /// The most by which that was wrong.
    pub error_ns: u64,
}

/// Where a thinned run's rows have the columns that follow its counters.
///
/// A thinned row is the last sample of its *step*, and sums that step up:
///
/// ```text
/// each counter's value | each one's least | each one's greatest | how many samples the row stands for
/// ```
///
/// A gauge's least and greatest are values. A total's are rises in one period. A row that is not
/// thinned has no value in any of these columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepColumns {
    /// How many counters have a least and a greatest.
    pub counters: usize,
    /// The column of the first counter's least.
    pub first: usize,
}

impl StepColumns {
    /// Those that follow directly on so many counters.
    pub fn after(counters: usize) -> Self {
        Self { counters, first: counters }
    }

    /// The column of a counter's least.
    #[inline]
    pub fn least(self, counter: usize) -> usize {
        self.first + counter
    }

    /// The column of a counter's greatest.
    #[inline]
    pub fn greatest(self, counter: usize) -> usize {
        self.first + self.counters + counter
    }

    /// The column that counts the samples. It is the last.
    #[inline]
    pub fn samples(self) -> usize {
        self.first + 2 * self.counters
    }
}
