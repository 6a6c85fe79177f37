//! Asks for a span of the look-back, and writes it as a recording.

use std::io::{self, Write};
use std::time::Duration;

use traceback_eventlog::HostClock;
use traceback_eventlog::look_back::{self, Plan, Request};

use crate::output::keeper::SharedLookBack;
use crate::sync::clock;

/// A span of time, and what is wanted of it. Give it to [`Handle::window`](crate::Handle::window).
#[derive(Clone, Debug)]
#[must_use]
pub struct Span(Request);

impl Span {
    /// All counters of all tracks between these times, both included. They are UTC, as [`now_ns`](crate::now_ns) gives it.
    pub fn new(since_utc_ns: u64, until_utc_ns: u64) -> Self {
        Self(Request {
            span: since_utc_ns..=until_utc_ns,
            step_ns: None,
            counters: Vec::new(),
            device: None,
            host_clock: None,
            saved_as: None,
            now_ns: 0,
        })
    }

    /// Thins every track that is faster than this to one row for each step, with its least and its greatest.
    pub fn step(mut self, step: Duration) -> Self {
        self.0.step_ns = Some(step.as_nanos().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Leaves out all counters but those named in this way: by name or ID, and with commas between several.
    pub fn counters(mut self, names: &str) -> Self {
        self.0.counters.push(names.to_owned());
        self
    }

    /// Leaves out the tracks of other devices. The host's own stay.
    pub fn device(mut self, name: &str) -> Self {
        self.0.device = Some(name.to_owned());
        self
    }

    /// Stores that this host's UTC is `offset_ns` ahead of that of the host called `against`, give or take `error_ns`.
    pub fn host_clock(mut self, against: &str, offset_ns: i64, error_ns: u64) -> Self {
        self.0.host_clock = Some(HostClock { against: against.to_owned(), offset_ns, error_ns });
        self
    }

    pub(crate) fn into_request(self) -> Request {
        Request { now_ns: clock::utc_ns(), ..self.0 }
    }
}

/// The part of a span that the look-back has. Times are UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Held {
    /// The time of its first sample.
    pub since_utc_ns: u64,
    /// The time of its last.
    pub until_utc_ns: u64,
    /// The time up to which it is thinned, if any of it is.
    pub thinned_until_utc_ns: Option<u64>,
}

impl Held {
    pub(super) fn new(held: look_back::Held) -> Self {
        Self {
            since_utc_ns: held.since_ns,
            until_utc_ns: held.until_ns,
            thinned_until_utc_ns: held.thinned_until_ns,
        }
    }
}

/// A span that the look-back has, at least in part, and that is ready to be written.
pub struct Window {
    pub(super) plan: Plan,
    pub(super) look_back: SharedLookBack,
}

impl Window {
    /// What it is going to have.
    pub fn held(&self) -> Held {
        Held::new(self.plan.held)
    }

    /// Writes it as a recording that stands alone, with its events, labels and clock.
    ///
    /// `out` may be as slow as it likes: that costs no sample, and holds only a few blocks of memory. Rows that the
    /// look-back lets go before they are written become a gap.
    pub fn write_to(self, out: &mut impl Write) -> io::Result<()> {
        look_back::write_recording(self.plan, &self.look_back, out)
    }
}
