//! What subscribers are told.

use std::sync::Arc;

use traceback_eventlog::{Anchor, Header, Marker, Note, Quantity, Reason};
use traceback_rules::words;

use super::run_info::RunInfo;

/// What a subscriber hears.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Notice {
    /// An event begins.
    Begin(Event),
    /// An event ends.
    End(Event),
    /// Something that an operator should know: a failing device, a full disk, a deleted file.
    Warning(String),
    /// The sampler has stopped: it was asked to, its source ended, or a thread panicked.
    Stopped,
}

impl Notice {
    /// What subscribers hear of `note`, if it begins or ends an event. `anchor` is the stream's latest.
    pub(crate) fn of(note: &Note, header: &Arc<Header>, anchor: Anchor) -> Option<Self> {
        let event = |marker, reason| Event { header: header.clone(), anchor, marker, reason };
        match *note {
            Note::Begin(marker) | Note::End(marker) if header.is_echo(marker.rule) => None,
            Note::Begin(marker) => Some(Self::Begin(event(marker, None))),
            Note::Trigger(marker, reason) => Some(Self::Begin(event(marker, Some(reason)))),
            Note::End(marker) => Some(Self::End(event(marker, None))),
            _ => None,
        }
    }
}

/// One end of an event.
#[derive(Clone, Debug)]
pub struct Event {
    header: Arc<Header>,
    anchor: Anchor,
    marker: Marker,
    reason: Option<Reason>,
}

impl Event {
    /// The rule's name, or `manual`.
    pub fn rule(&self) -> &str {
        self.header.rule_name(self.marker.rule)
    }

    /// The sample on which the rule flipped.
    pub fn sample(&self) -> u64 {
        self.marker.sample
    }

    /// That sample's time, in nanoseconds since 1970 on the source's own clock.
    pub fn timestamp_ns(&self) -> u64 {
        self.marker.ns
    }

    /// That sample's time as the host's UTC. `None` if the source does not know its clock.
    pub fn utc_ns(&self) -> Option<u64> {
        let clock = self.anchor.clock_at(self.header.timeline(), self.marker.sample, self.marker.ns);
        clock.is_known().then(|| clock.to_utc_ns(self.marker.ns))
    }

    /// At a begin, the value, rise or ratio that tripped the rule; at an end, the event's peak.
    pub fn value(&self) -> f64 {
        self.header.float_value(&self.marker)
    }

    /// At a manual event's begin, the reason that was given.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_ref().map(Reason::as_str)
    }

    /// [`Event::value`] exactly, unless it is a ratio.
    pub fn whole_value(&self) -> Option<i128> {
        self.header.whole_value(&self.marker)
    }

    /// [`Event::value`] in real units, such as `80 Gbit/s`. It is empty for a manual event.
    pub fn value_text(&self) -> String {
        match self.header.quantity(&self.marker) {
            Some(Quantity::Amount { value, unit }) => words::amount(value, unit),
            Some(Quantity::Rate { per_second, unit }) => {
                words::rate_of(self.header.measured_id(self.marker.rule), per_second, unit)
            }
            Some(Quantity::Percent(percent)) => format!("{}%", words::digits(percent)),
            Some(Quantity::Fall) => "a reset".to_owned(),
            None => String::new(),
        }
    }

    /// The run that the event is in, with the device of its track, and with the labels as they were then.
    pub fn run(&self) -> RunInfo {
        RunInfo::new(self.header.clone())
    }
}
