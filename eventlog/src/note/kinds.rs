//! The kinds of note, and what each one carries.

use arrayvec::ArrayString;

use super::clock::{Anchor, Clock};

/// The rule index of a manual trigger's markers.
pub const MANUAL_RULE: u32 = u32::MAX;

/// Why a capture was asked for. The text is stored inline, so that the sampler can pass one on without allocating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reason(ArrayString<{ Reason::MAX_BYTES }>);

impl Reason {
    /// The most bytes of text that are kept.
    pub const MAX_BYTES: usize = 120;

    /// Keeps as many whole characters of `text` as fit. Control characters become spaces.
    pub fn new(text: &str) -> Self {
        let mut kept = ArrayString::new();
        for character in text.chars() {
            let harmless = if character.is_control() { ' ' } else { character };
            if kept.try_push(harmless).is_err() {
                break;
            }
        }
        Self(kept)
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Where and why a rule *flipped*: its event began, or ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marker {
    /// Index into the header's rules, or [`MANUAL_RULE`].
    pub rule: u32,
    /// The sample on which it flipped.
    pub sample: u64,
    /// That sample's own time, in nanoseconds since 1970.
    pub ns: u64,
    /// The host's UTC when the flip was detected.
    pub wall_ns: u64,
    /// Samples that the source had lost since the run began.
    pub lost: u64,
    /// What tripped the rule; at an end, the event's peak.
    pub value: i128,
    /// What a ratio divides `value` by; otherwise 0.
    pub per: u64,
    /// The real time that a rise took, if that was not its window's nominal length; otherwise 0.
    pub elapsed_ns: u64,
}

/// A capture begins. Its history has come before it in the stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capture {
    /// The oldest sample of its history.
    pub first_sample: u64,
    /// The sample that began it.
    pub sample: u64,
    /// The clock at that time.
    pub clock: Clock,
}

/// Rows that are not in the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The sample number of the first missing row.
    pub first_sample: u64,
    /// The sample number of the last missing row.
    pub last_sample: u64,
    /// How many rows are missing. Any other sample between those two was lost by the source.
    pub rows: u64,
    /// Why they are missing.
    pub cause: Cause,
}

impl Gap {
    /// Makes this gap stand for a `later` one too. It keeps its own cause.
    pub(crate) fn extend_over(&mut self, later: Gap) {
        self.last_sample = later.last_sample;
        self.rows = self.rows.saturating_add(later.rows);
    }

    /// Takes in `next` if that has the same cause and follows directly, and returns whether it did.
    pub fn join(&mut self, next: Gap) -> bool {
        let follows = self.cause == next.cause && self.last_sample.checked_add(1) == Some(next.first_sample);
        if follows {
            self.extend_over(next);
        }
        follows
    }
}

/// Why rows are missing. The numbers are those that a recording stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The device failed and was reopened.
    Device = 0,
    /// The writer fell behind, so the queue to it was full.
    Queue = 1,
    /// The output could not be written.
    Storage = 2,
    /// The rules that wanted them had used their share of the day's writes.
    WriteLimit = 3,
    /// They were written, and later taken out to keep within the disk budget.
    Evicted = 4,
    /// The look-back let them go while a window was being copied out of it.
    Overtaken = 5,
}

/// Something that happened at the latest row of the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// A capture begins, because an event is about to begin while no other is open.
    Capture(Capture),
    /// The capture ends on this sample, because its last open event has ended.
    CaptureEnd(u64),
    /// A rule begins an event.
    Begin(Marker),
    /// A manual trigger begins an event.
    Trigger(Marker, Reason),
    /// An event ends.
    End(Marker),
    /// The run ends with this event open; the marker has its peak so far.
    StillOpen(Marker),
    /// Rows are missing.
    Gap(Gap),
    /// Whole events of a rule are missing, because there was no room for their markers.
    Missed {
        /// As in [`Marker::rule`].
        rule: u32,
        /// How many markers are missing, begins and ends together.
        flips: u64,
    },
    /// The rules were reloaded. The number is how many reloads the run has had, with this one.
    Reload(u32),
    /// How the clock stands for the rows and markers that follow.
    Clock(Anchor),
}

impl Note {
    /// Its marker, if it begins or ends an event.
    pub fn marker(&self) -> Option<&Marker> {
        match self {
            Self::Begin(marker) | Self::Trigger(marker, _) | Self::End(marker) => Some(marker),
            _ => None,
        }
    }
}
