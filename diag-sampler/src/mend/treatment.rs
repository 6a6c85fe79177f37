//! What may be done to one column, and the values at which its counter runs out of bits.

use crate::catalogue::{AtTop, CounterId, Facts, Width};

/// The width that a counter of no known width is suspected of.
const USUAL_NARROW_BITS: u32 = 32;
/// A failed read of a register gives all ones in one of these widths, of which 31 is for a signed one.
const REGISTER_BITS: [u32; 4] = [16, 31, 32, 64];

/// A counter that a run asks for.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    /// Its `data_id`.
    pub id: &'a str,
    /// Whether it is a running total, which falls only when it is reset. A gauge is not.
    pub is_total: bool,
    /// How many bits wide the user says that it is.
    pub bits: Option<u32>,
}

/// How a [`Mender`](super::Mender) treats one column.
#[derive(Clone, Copy, Debug)]
pub struct Treatment {
    pub(super) is_total: bool,
    /// Whether a reading may be taken for a bad one.
    pub(super) doubts: bool,
    pub(super) width: Option<Width>,
    /// The recorded value is the counter's own times this.
    scale: u64,
}

impl Treatment {
    /// Every value passes as it was read.
    pub const NONE: Self = Self { is_total: false, doubts: false, width: None, scale: 1 };

    /// The treatment of `column`, whose ID need not be one that the catalogue knows.
    pub fn of(column: Column) -> Self {
        let facts: Facts = CounterId::parse(column.id).map(|id| id.facts()).unwrap_or_default();
        // A stated width does not make a counter wrap that is known to stop.
        let at_top = facts.width.map_or(AtTop::Wraps, |known| known.at_top);
        let stated = column.bits.map(|bits| Width { bits: bits.clamp(1, u64::BITS), at_top });
        Self { is_total: column.is_total, doubts: true, width: stated.or(facts.width), scale: facts.scale() }
    }

    /// The same, except that every reading is believed. Wraps are still carried.
    pub fn believing(self) -> Self {
        Self { doubts: false, ..self }
    }

    /// Whether it is a total whose readings may be taken for bad ones.
    pub fn doubts(&self) -> bool {
        self.is_total && self.doubts
    }

    /// Whether `value` is a top at which this counter is known, or very likely, to count no further.
    #[inline]
    pub fn is_top(&self, value: u64) -> bool {
        let is_top_of = |bits| value == self.top(bits);
        self.width.is_some_and(|width| is_top_of(width.bits)) || REGISTER_BITS.into_iter().any(is_top_of)
    }

    /// The value at which the counter is known to stop, if it does.
    pub(super) fn stopping_top(&self) -> Option<u64> {
        let width = self.width.filter(|width| width.at_top == AtTop::Stops)?;
        Some(self.top(width.bits))
    }

    /// Whether `value` is 64 bits of ones, which no counter reaches by counting.
    pub(super) fn is_widest_top(&self, value: u64) -> bool {
        value == self.top(u64::BITS) || value == u64::MAX
    }

    fn top(&self, bits: u32) -> u64 {
        (u64::MAX >> (u64::BITS - bits)).wrapping_mul(self.scale)
    }

    /// The value that would follow the top, if the counter wraps there or, with no known width, may do so.
    pub(super) fn modulus(&self) -> Option<u64> {
        let bits = match self.width {
            Some(Width { at_top: AtTop::Stops, .. }) => return None,
            Some(Width { bits, at_top: AtTop::Wraps }) => bits,
            None => USUAL_NARROW_BITS,
        };
        1u64.checked_shl(bits)?.checked_mul(self.scale)
    }
}
