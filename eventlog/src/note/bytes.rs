//! A note as bytes, the form in which it crosses a queue and is stored in a recording.
//!
//! The bytes are varints: the number of the note's kind, and then its fields. `docs/recording-format.md`
//! lists them.

use arrayvec::ArrayVec;

use super::clock::{Anchor, Clock};
use super::kinds::{Capture, Cause, Gap, Marker, Note, Reason};
use crate::varint::{Cursor, put_all, zigzag};

/// The number that each kind of note starts with. Recordings hold these, so they never change.
mod kind {
    pub const CAPTURE: u64 = 1;
    pub const CAPTURE_END: u64 = 2;
    pub const BEGIN: u64 = 3;
    pub const TRIGGER: u64 = 4;
    pub const END: u64 = 5;
    pub const STILL_OPEN: u64 = 6;
    pub const GAP: u64 = 7;
    pub const MISSED: u64 = 8;
    pub const RELOAD: u64 = 9;
    pub const CLOCK: u64 = 10;
}

type NoteBytes = ArrayVec<u8, { Note::MAX_BYTES }>;

impl Note {
    /// No note's bytes are longer than this.
    pub const MAX_BYTES: usize = 224;

    /// The note's kind, then its fields. It never allocates.
    pub fn encode(&self) -> ArrayVec<u8, { Self::MAX_BYTES }> {
        let mut bytes = NoteBytes::new();
        let out = &mut bytes;
        match self {
            Self::Capture(Capture { first_sample, sample, clock }) => {
                put_all(out, &[kind::CAPTURE, *first_sample, *sample]);
                put_clock(out, clock);
            }
            Self::CaptureEnd(sample) => put_all(out, &[kind::CAPTURE_END, *sample]),
            Self::Begin(marker) => put_rule_marker(out, kind::BEGIN, marker),
            Self::Trigger(marker, reason) => {
                put_marker(out, kind::TRIGGER, marker);
                put_all(out, &[reason.as_str().len() as u64]);
                out.extend(reason.as_str().bytes());
            }
            Self::End(marker) => put_rule_marker(out, kind::END, marker),
            Self::StillOpen(marker) => put_rule_marker(out, kind::STILL_OPEN, marker),
            Self::Gap(gap) => {
                put_all(out, &[kind::GAP, gap.first_sample, gap.last_sample, gap.rows, gap.cause as u64]);
            }
            Self::Missed { rule, flips } => put_all(out, &[kind::MISSED, (*rule).into(), *flips]),
            Self::Reload(reloads) => put_all(out, &[kind::RELOAD, (*reloads).into()]),
            Self::Clock(Anchor { sample, ns, clock }) => {
                put_all(out, &[kind::CLOCK, *sample, *ns]);
                put_clock(out, clock);
            }
        }
        bytes
    }

    /// `None` for bytes that make no sense, or a kind that this release does not know. Bytes past the known
    /// fields are ignored, so that a later release can add fields.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let fields = &mut Cursor::new(bytes);
        let note = match fields.number()? {
            kind::CAPTURE => Self::Capture(read_capture(fields)?),
            kind::CAPTURE_END => Self::CaptureEnd(fields.number()?),
            kind::BEGIN => Self::Begin(read_rule_marker(fields)?),
            kind::TRIGGER => Self::Trigger(read_marker(fields)?, read_reason(fields)?),
            kind::END => Self::End(read_rule_marker(fields)?),
            kind::STILL_OPEN => Self::StillOpen(read_rule_marker(fields)?),
            kind::GAP => Self::Gap(read_gap(fields)?),
            kind::MISSED => Self::Missed { rule: fields.narrow()?, flips: fields.number()? },
            kind::RELOAD => Self::Reload(fields.narrow()?),
            kind::CLOCK => Self::Clock(read_anchor(fields)?),
            _ => return None,
        };
        Some(note)
    }
}

fn put_marker(out: &mut NoteBytes, kind: u64, marker: &Marker) {
    let Marker { rule, sample, ns, wall_ns, lost, value, per, .. } = *marker;
    // The two times are close, so their difference is much shorter than the second would be.
    let wall_offset = zigzag(wall_ns.wrapping_sub(ns) as i64);
    // A value is a counter or the difference of two, so a sign and 64 bits hold it.
    let is_negative = u64::from(value < 0);
    let magnitude = value.unsigned_abs() as u64;
    put_all(out, &[kind, rule.into(), sample, ns, wall_offset, lost, is_negative, magnitude, per]);
}

fn read_marker(fields: &mut Cursor) -> Option<Marker> {
    let rule = fields.narrow()?;
    let sample = fields.number()?;
    let ns = fields.number()?;
    let wall_ns = ns.wrapping_add_signed(fields.signed()?);
    let lost = fields.number()?;
    let is_negative = fields.number()? != 0;
    let magnitude = i128::from(fields.number()?);
    let value = if is_negative { -magnitude } else { magnitude };
    let per = fields.number()?;
    Some(Marker { rule, sample, ns, wall_ns, lost, value, per, elapsed_ns: 0 })
}

/// A marker that ends its note may have one more field, which is left out when it is 0.
fn put_rule_marker(out: &mut NoteBytes, kind: u64, marker: &Marker) {
    put_marker(out, kind, marker);
    if marker.elapsed_ns > 0 {
        put_all(out, &[marker.elapsed_ns]);
    }
}

fn read_rule_marker(fields: &mut Cursor) -> Option<Marker> {
    let marker = read_marker(fields)?;
    Some(Marker { elapsed_ns: fields.number().unwrap_or(0), ..marker })
}

fn read_capture(fields: &mut Cursor) -> Option<Capture> {
    let first_sample = fields.number()?;
    let sample = fields.number()?;
    Some(Capture { first_sample, sample, clock: read_clock(fields)? })
}

fn read_anchor(fields: &mut Cursor) -> Option<Anchor> {
    let sample = fields.number()?;
    let ns = fields.number()?;
    Some(Anchor { sample, ns, clock: read_clock(fields)? })
}

fn put_clock(out: &mut NoteBytes, clock: &Clock) {
    put_all(out, &[clock.kind.into(), zigzag(clock.offset_ns), clock.error_ns]);
}

fn read_clock(fields: &mut Cursor) -> Option<Clock> {
    Some(Clock { kind: fields.narrow()?, offset_ns: fields.signed()?, error_ns: fields.number()? })
}

fn read_reason(fields: &mut Cursor) -> Option<Reason> {
    let length = fields.narrow()?;
    let text = str::from_utf8(fields.bytes(length)?).ok()?;
    Some(Reason::new(text))
}

fn read_gap(fields: &mut Cursor) -> Option<Gap> {
    let first_sample = fields.number()?;
    let last_sample = fields.number()?;
    let rows = fields.number()?;
    let cause = match fields.number()? {
        number if number == Cause::Device as u64 => Cause::Device,
        number if number == Cause::Queue as u64 => Cause::Queue,
        number if number == Cause::WriteLimit as u64 => Cause::WriteLimit,
        number if number == Cause::Evicted as u64 => Cause::Evicted,
        number if number == Cause::Overtaken as u64 => Cause::Overtaken,
        // A cause that this release does not know must not hide the gap.
        _ => Cause::Storage,
    };
    Some(Gap { first_sample, last_sample, rows, cause })
}
