//! A sample's time as people read it: the host's UTC, or as much as is known.

use traceback_read::{Clock, ClockKind, Event};

use super::phrases;

const SECOND_NS: u64 = 1_000_000_000;

/// How much a clock lets us say of a time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Utc,
    /// A text log's markers confirm the host's UTC, but only to about a second.
    ToASecond,
    /// The time is a date on a clock that may be anything.
    OwnClock,
    /// The time counts from some start of its own.
    Relative,
    NoTimes,
}

impl Certainty {
    pub fn of(event: &Event) -> Self {
        match event.clock() {
            _ if !event.run().has_times() => Self::NoTimes,
            Clock { kind: ClockKind::Relative, .. } => Self::Relative,
            Clock { kind: ClockKind::Unknown, error_ns: u64::MAX, .. } => Self::OwnClock,
            Clock { kind: ClockKind::Unknown, .. } => Self::ToASecond,
            _ => Self::Utc,
        }
    }

    /// What a reader must know of such times, if they are not plainly UTC.
    pub fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Utc => None,
            Self::ToASecond => Some(
                "the clock is unknown: a text log does not state it, and its markers give UTC only to about a second",
            ),
            Self::OwnClock => Some("the clock is unknown: times are the samples' own, and may not be UTC"),
            Self::Relative => {
                Some("the clock is unknown: times are the data's own seconds, and have no date")
            }
            Self::NoTimes => Some("the data has no times, so dates and durations are unknown"),
        }
    }
}

/// When `event` began. Only UTC ends in `Z`.
pub fn begin(event: &Event) -> String {
    at(event, event.begin_sample(), event.begin_ns())
}

/// When it ended, or else began.
pub fn end(event: &Event) -> String {
    event.end_sample().zip(event.end_ns()).map_or_else(|| begin(event), |(sample, ns)| at(event, sample, ns))
}

/// When one of its samples was taken, given that sample's number and its own time.
pub fn at(event: &Event, sample: u64, own_ns: u64) -> String {
    let time_ns = event.clock_at(sample, own_ns).to_utc_ns(own_ns);
    let date = phrases::time(time_ns);
    match Certainty::of(event) {
        // The fraction is the sample's own only if the marker agreed with the sample's time.
        Certainty::ToASecond if event.clock().offset_ns != 0 => {
            format!("{}Z", date.split_once('.').map_or(date.as_str(), |(seconds, _)| seconds))
        }
        Certainty::Utc | Certainty::ToASecond => date,
        Certainty::OwnClock => date.replace('Z', "?"),
        Certainty::Relative => format!("{}.{:06} s", time_ns / SECOND_NS, time_ns % SECOND_NS / 1000),
        Certainty::NoTimes => format!("sample {sample}"),
    }
}
