//! The clock that a sample's time is on, and what a run's notes say of it.

use traceback_eventlog::{Anchor, Clock as StoredClock, Item, Note, Timestamps};
use traceback_rows::{Timeline, Timing};

use crate::run::Run;

/// The start of 1990. A time before it is counted from something else than 1970, such as a boot.
const EARLIEST_DATE_NS: u64 = 631_152_000 * 1_000_000_000;

/// How the samples' clock stood against the host's UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clock {
    /// Whose clock it is.
    pub kind: ClockKind,
    /// A sample's time less the host's UTC at that moment.
    pub offset_ns: i64,
    /// The most by which that offset is wrong. It is `u64::MAX` if nothing bounds that.
    pub error_ns: u64,
}

impl Clock {
    /// A time on this clock as the host's UTC. If the clock is not [known](Self::is_known), this is only an
    /// estimate, or the time as it was.
    pub fn to_utc_ns(&self, time_ns: u64) -> u64 {
        time_ns.saturating_add_signed(self.offset_ns.saturating_neg())
    }

    /// Whether [`Clock::to_utc_ns`] gives the host's UTC.
    pub fn is_known(&self) -> bool {
        !matches!(self.kind, ClockKind::Unknown | ClockKind::Relative)
    }

    pub(crate) fn known_utc_ns(&self, time_ns: u64) -> Option<u64> {
        self.is_known().then(|| self.to_utc_ns(time_ns))
    }
}

/// Whose clock stamped the samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockKind {
    /// The host's.
    Host,
    /// The device's real-time clock.
    DeviceRealTime,
    /// The device's free-running clock, shifted to UTC.
    DeviceFreeRunning,
    /// One that this release does not know.
    Other,
    /// The times are dates, but the files do not say on which clock. A text log's markers give an estimate of
    /// the offset, which is good to about a second.
    Unknown,
    /// The times are no dates: they count from some start of their own, or the run
    /// [has none](crate::Run::has_times).
    Relative,
}

/// Tells the clock of any sample near one point of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LocalClock {
    anchor: Anchor,
    timeline: Timeline,
}

impl LocalClock {
    /// The clock of the sample that has this number and time.
    #[inline]
    pub fn at(&self, sample: u64, time_ns: u64) -> Clock {
        let stored = self.anchor.clock_at(self.timeline, sample, time_ns);
        if self.timeline.timing == Timing::Untimed || stored.to_utc_ns(time_ns) < EARLIEST_DATE_NS {
            return Clock { kind: ClockKind::Relative, offset_ns: 0, error_ns: u64::MAX };
        }
        let kind = match stored.kind {
            _ if !stored.is_known() => ClockKind::Unknown,
            StoredClock::HOST => ClockKind::Host,
            StoredClock::DEVICE_REAL_TIME => ClockKind::DeviceRealTime,
            StoredClock::DEVICE_FREE_RUNNING => ClockKind::DeviceFreeRunning,
            _ => ClockKind::Other,
        };
        Clock { kind, offset_ns: stored.offset_ns, error_ns: stored.error_ns }
    }
}

/// Where the present idea of a run's clock comes from, from the worst to the best.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Witness {
    Header,
    /// Text logs, and recordings of earlier releases, state a clock only as each capture begins.
    Capture,
    ClockNote,
}

/// Follows one run's items, and knows its clock at the latest of them.
#[derive(Clone, Copy)]
pub(crate) struct RunClock {
    pub local: LocalClock,
    witness: Witness,
    /// The clock of a capture that has just begun. The marker that follows gives the sample that it is of.
    of_new_capture: Option<StoredClock>,
}

impl RunClock {
    pub fn new(run: &Run) -> Self {
        let header = run.header();
        let clock = if run.is_from_a_recording() {
            StoredClock::implied_by(header)
        } else if run.is_from_a_table() && header.timestamps != Timestamps::Doca {
            // A table's dates are UTC, unless they are a device's own timestamps.
            StoredClock::default()
        } else {
            StoredClock::UNMEASURED
        };
        let local = LocalClock { anchor: Anchor { clock, ..Anchor::default() }, timeline: header.timeline() };
        Self { local, witness: Witness::Header, of_new_capture: None }
    }

    /// Whether any note has spoken of the clock yet.
    pub fn is_stated(&self) -> bool {
        self.witness > Witness::Header
    }

    pub fn follow(&mut self, item: &Item) {
        match item {
            Item::Note(note) => self.follow_note(note),
            Item::Open(notes) => notes.iter().for_each(|note| self.follow_note(note)),
            _ => {}
        }
    }

    pub fn follow_note(&mut self, note: &Note) {
        match *note {
            Note::Clock(anchor) => self.set(anchor, Witness::ClockNote),
            Note::Capture(capture) => self.of_new_capture = Some(capture.clock),
            Note::Begin(marker) | Note::Trigger(marker, _) => {
                if let Some(clock) = self.of_new_capture.take() {
                    self.set(Anchor { sample: marker.sample, ns: marker.ns, clock }, Witness::Capture);
                }
            }
            _ => {}
        }
    }

    fn set(&mut self, anchor: Anchor, witness: Witness) {
        if witness >= self.witness {
            self.local.anchor = anchor;
            self.witness = witness;
        }
    }
}
