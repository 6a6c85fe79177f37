//! What comes before each column's cells in a group.
//!
//! ```text
//! plain      | width        | least |
//! otherwise  | 0x70 + flags | width | least | low bits | count |      (the last two only with exceptions)
//! ```

use super::cells::{NARROW_BITS, bytes_of};
use super::exceptions::Exceptions;
use crate::varint::{self, Cursor, zigzag};

/// The bit of the first byte that says that a least follows.
const HAS_LEAST: u8 = 0x80;
/// These bits, which no width has all of, say that the others are flags.
const HAS_FLAGS: u8 = 0x70;
const FROM_GROUP_START: u8 = 1;
const HAS_EXCEPTIONS: u8 = 2;
const USUALLY_ONES: u8 = 4;
const KNOWN_BITS: u8 = HAS_LEAST | HAS_FLAGS | FROM_GROUP_START | HAS_EXCEPTIONS | USUALLY_ONES;
/// A cell starts at any of a byte's 8 bits, so this is the widest that one 8-byte access always covers.
const MAX_PACKED_BITS: usize = 56;
/// Any wider cell takes a whole word, and so starts on a byte.
const WHOLE_WORD_BITS: usize = 64;

/// The word from which a column's differences are taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reference {
    /// The word in the row just above, so that the differences are steps.
    #[default]
    RowAbove,
    /// The word in the row above the whole group, so that the differences are levels.
    GroupStart,
}

impl Reference {
    /// All ones if the reference moves down with each row, and otherwise zeros. With it, no loop needs a branch.
    #[inline]
    pub(super) fn moving_mask(self) -> i64 {
        if self == Self::RowAbove { -1 } else { 0 }
    }
}

/// How one column of a group is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tag {
    /// The width of each cell: 0 to 56, or 64.
    pub bits: usize,
    /// No difference is less than this, and each cell is added to it.
    pub least: i64,
    pub reference: Reference,
    pub exceptions: Option<Exceptions>,
}

impl Tag {
    /// The most that [`Tag::write`] writes.
    pub const MAX_BYTES: usize = 4 + varint::MAX_BYTES;

    /// The tag of a column whose differences run from `least` to `most`, with no exceptions.
    #[inline]
    pub fn for_differences(least: i64, most: i64, reference: Reference) -> Self {
        let largest_cell = most.wrapping_sub(least);
        let needed_bits = (i64::BITS - largest_cell.leading_zeros()) as usize;
        let bits = if needed_bits > MAX_PACKED_BITS { WHOLE_WORD_BITS } else { needed_bits };
        // A word that does not change is the same from either reference, and this one's tag is shorter.
        let reference = if least == 0 && most == 0 { Reference::RowAbove } else { reference };
        Self { bits, least, reference, exceptions: None }
    }

    /// Whether it has cells, and they are narrow.
    #[inline]
    pub fn has_narrow_cells(&self) -> bool {
        (1..=NARROW_BITS).contains(&self.bits)
    }

    /// How many bytes follow the tag, in a group of so many rows.
    #[inline]
    pub fn body_bytes(&self, rows: usize) -> usize {
        match &self.exceptions {
            None => bytes_of(rows, self.bits),
            Some(exceptions) => exceptions.parts(rows, self.bits).end,
        }
    }

    #[inline]
    fn flags(&self) -> u8 {
        let of_reference = if self.reference == Reference::GroupStart { FROM_GROUP_START } else { 0 };
        let of_exceptions = match self.exceptions {
            None => 0,
            Some(Exceptions { usually_ones: false, .. }) => HAS_EXCEPTIONS,
            Some(Exceptions { usually_ones: true, .. }) => HAS_EXCEPTIONS | USUALLY_ONES,
        };
        of_reference | of_exceptions
    }

    /// Writes the tag at the start of `out`, and returns how many bytes that took.
    #[inline(always)]
    pub fn write(&self, out: &mut [u8]) -> usize {
        let has_least = if self.least == 0 { 0 } else { HAS_LEAST };
        let mut length = 1;
        if self.flags() == 0 {
            out[0] = has_least | self.bits as u8;
        } else {
            out[0] = has_least | HAS_FLAGS | self.flags();
            out[1] = self.bits as u8;
            length = 2;
        }
        if self.least != 0 {
            length += varint::write(&mut out[length..], zigzag(self.least));
        }
        if let Some(Exceptions { low_bits, count, .. }) = self.exceptions {
            out[length..length + 2].copy_from_slice(&[low_bits as u8, count as u8]);
            length += 2;
        }
        length
    }

    /// `None` if the bytes end too soon, or make no sense.
    #[inline(always)]
    pub fn read(bytes: &mut Cursor) -> Option<Self> {
        let first = bytes.byte()?;
        let has_flags = first & HAS_FLAGS == HAS_FLAGS;
        let flags = if has_flags { first } else { 0 };
        let bits = usize::from(if has_flags { bytes.byte()? } else { first & !HAS_LEAST });
        if flags & !KNOWN_BITS != 0 || (bits > MAX_PACKED_BITS && bits != WHOLE_WORD_BITS) {
            return None;
        }
        let least = if first & HAS_LEAST == 0 { 0 } else { bytes.signed()? };
        let reference =
            if flags & FROM_GROUP_START == 0 { Reference::RowAbove } else { Reference::GroupStart };
        let mut exceptions = None;
        if flags & HAS_EXCEPTIONS != 0 {
            let (low_bits, count) = (usize::from(bytes.byte()?), usize::from(bytes.byte()?));
            if bits > NARROW_BITS || low_bits >= bits {
                return None;
            }
            exceptions = Some(Exceptions { low_bits, count, usually_ones: flags & USUALLY_ONES != 0 });
        }
        Some(Self { bits, least, reference, exceptions })
    }
}
