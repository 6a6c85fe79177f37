//! What the stream says between rows, and its bytes, which the queue and the recording share.

use arrayvec::{ArrayString, ArrayVec};

use crate::varint::{self, Cursor, zigzag};

/// The rule index of a manual trigger's markers.
pub const MANUAL_RULE: u32 = u32::MAX;

/// Why a capture was asked for. Inline, so that the sampler can pass one on without allocating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reason(ArrayString<{ Reason::MAX_BYTES }>);

impl Reason {
    /// Longer text is cut.
    pub const MAX_BYTES: usize = 120;

    /// Control characters become spaces.
    pub fn new(text: &str) -> Self {
        let mut kept = ArrayString::new();
        let _ = text.chars().try_for_each(|c| kept.try_push(if c.is_control() { ' ' } else { c }));
        Self(kept)
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A rule's flip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marker {
    /// Index into the header's rules, or [`MANUAL_RULE`].
    pub rule: u32,
    /// The sample on which it flipped.
    pub sample: u64,
    /// That sample's own time.
    pub ns: u64,
    /// The host's UTC when the flip was detected.
    pub wall_ns: u64,
    /// Samples that the source had lost since the run began.
    pub lost: u64,
    /// What tripped the rule; at an end, the event's peak.
    pub value: i128,
    /// What a ratio divides `value` by; otherwise 0.
    pub per: u64,
}

/// The samples' clock against the host's UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    /// 0 the host's, 1 the device's real-time clock, 2 its free-running clock shifted to UTC.
    pub kind: u8,
    /// A timestamp less the host's UTC at that moment.
    pub offset_ns: i64,
    /// The most by which that offset is wrong.
    pub error_ns: u64,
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
    /// The first of them.
    pub first_sample: u64,
    /// The last of them.
    pub last_sample: u64,
    /// How many. Any other sample between those two was lost by the source.
    pub rows: u64,
    /// Why.
    pub cause: Cause,
}

/// Why rows are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The device failed and was reopened.
    Device = 0,
    /// The writer fell behind.
    Queue = 1,
    /// The output could not be written.
    Storage = 2,
}

/// Something that happened at the latest row of the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// The first of overlapping events is about to begin.
    Capture(Capture),
    /// The last of them has ended, on this sample.
    CaptureEnd(u64),
    /// A rule begins an event.
    Begin(Marker),
    /// A manual trigger begins one.
    Trigger(Marker, Reason),
    /// An event ends.
    End(Marker),
    /// The run ends with this event open; the marker has its peak so far.
    StillOpen(Marker),
    /// Rows are missing.
    Gap(Gap),
    /// A rule's markers are missing, in pairs.
    Missed {
        /// As in [`Marker::rule`].
        rule: u32,
        /// Begins and ends together.
        flips: u64,
    },
    /// The rules were reloaded for this time.
    Reload(u32),
}

impl Note {
    /// The longest encoding.
    pub const MAX_BYTES: usize = 224;

    /// The note's kind, then its fields. Never allocates.
    pub fn encode(&self) -> ArrayVec<u8, { Self::MAX_BYTES }> {
        let mut out = ArrayVec::new();
        let mut put = |numbers: &[u64]| numbers.iter().for_each(|&number| varint::put(&mut out, number));
        let marker = |kind: u64, m: &Marker| {
            let (wall, size) = (zigzag(m.wall_ns.wrapping_sub(m.ns) as i64), m.value.unsigned_abs() as u64);
            [kind, m.rule.into(), m.sample, m.ns, wall, m.lost, (m.value < 0).into(), size, m.per]
        };
        match self {
            Self::Capture(Capture { first_sample, sample, clock }) => {
                put(&[1, *first_sample, *sample, clock.kind.into(), zigzag(clock.offset_ns), clock.error_ns]);
            }
            Self::CaptureEnd(sample) => put(&[2, *sample]),
            Self::Begin(m) => put(&marker(3, m)),
            Self::Trigger(m, reason) => {
                put(&marker(4, m));
                put(&[reason.0.len() as u64]);
                out.extend(reason.0.bytes());
            }
            Self::End(m) => put(&marker(5, m)),
            Self::StillOpen(m) => put(&marker(6, m)),
            Self::Gap(gap) => put(&[7, gap.first_sample, gap.last_sample, gap.rows, gap.cause as u64]),
            Self::Missed { rule, flips } => put(&[8, (*rule).into(), *flips]),
            Self::Reload(reloads) => put(&[9, (*reloads).into()]),
        }
        out
    }

    /// `None` for a kind that this release does not know. Bytes past the known fields are ignored.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let at = &mut Cursor(bytes);
        Some(match at.number()? {
            1 => Self::Capture(Capture {
                first_sample: at.number()?,
                sample: at.number()?,
                clock: Clock { kind: at.small()?, offset_ns: at.signed()?, error_ns: at.number()? },
            }),
            2 => Self::CaptureEnd(at.number()?),
            3 => Self::Begin(decode_marker(at)?),
            4 => {
                let (marker, length) = (decode_marker(at)?, at.small()?);
                Self::Trigger(marker, Reason::new(str::from_utf8(at.bytes(length)?).ok()?))
            }
            5 => Self::End(decode_marker(at)?),
            6 => Self::StillOpen(decode_marker(at)?),
            7 => Self::Gap(Gap {
                first_sample: at.number()?,
                last_sample: at.number()?,
                rows: at.number()?,
                cause: match at.number()? {
                    0 => Cause::Device,
                    1 => Cause::Queue,
                    _ => Cause::Storage,
                },
            }),
            8 => Self::Missed { rule: at.small()?, flips: at.number()? },
            9 => Self::Reload(at.small()?),
            _ => return None,
        })
    }
}

fn decode_marker(at: &mut Cursor) -> Option<Marker> {
    let (rule, sample, ns) = (at.small()?, at.number()?, at.number()?);
    let (wall_ns, lost) = (ns.wrapping_add_signed(at.signed()?), at.number()?);
    let (negative, size) = (at.number()? != 0, i128::from(at.number()?));
    Some(Marker {
        rule,
        sample,
        ns,
        wall_ns,
        lost,
        value: if negative { -size } else { size },
        per: at.number()?,
    })
}
