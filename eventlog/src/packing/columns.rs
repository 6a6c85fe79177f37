//! Reads groups a column at a time, for the unpacker and for whoever can use the cells as they are.

use super::cells::{Cells, NARROW_BITS};
use super::spread::spread;
use super::tag::{Reference, Tag};
use crate::varint::Cursor;

/// One column of a group. Each of its differences is `least` plus a cell.
pub(crate) struct PackedColumn<'a> {
    pub(super) tag: Tag,
    /// Its cells, and all that follows them. Reading is faster if it may go on past the cells.
    pub(super) body_onward: &'a [u8],
}

impl PackedColumn<'_> {
    /// No difference is less than this, but none need be so small.
    pub fn least(&self) -> i64 {
        self.tag.least
    }

    /// The width of its cells.
    pub fn bits(&self) -> usize {
        self.tag.bits
    }

    pub fn reference(&self) -> Reference {
        self.tag.reference
    }

    /// The one step by which each of its rows differs from the row above, if there is one.
    pub fn constant(&self) -> Option<i64> {
        (self.tag.bits == 0 && self.tag.reference == Reference::RowAbove).then_some(self.tag.least)
    }

    /// Whether its cells are too wide to be spread.
    pub(super) fn is_wide(&self) -> bool {
        self.tag.bits > NARROW_BITS
    }

    /// Writes the cells of the group's `rows` to the start of `out`. They must have no more than 31 bits.
    #[inline]
    pub fn spread(&self, rows: usize, out: &mut Cells) {
        match self.tag.exceptions {
            None => spread(self.body_onward, self.tag.bits, out.batches_mut(rows)),
            Some(exceptions) => exceptions.read(self.body_onward, rows, self.tag.bits, out),
        }
    }
}

/// A group that has been read, but not unpacked.
#[derive(Default)]
pub(crate) struct PackedGroup<'a> {
    pub rows: usize,
    pub columns: Vec<PackedColumn<'a>>,
    /// All of it, as [`unpack_groups`](super::unpack_groups) takes it.
    pub bytes: &'a [u8],
}

impl<'a> PackedGroup<'a> {
    /// Becomes the group at the front of `groups`, and takes that off. `None` if there is none, or it makes no sense.
    pub fn read_next(&mut self, groups: &mut &'a [u8], width: usize) -> Option<()> {
        let mut bytes = Cursor::new(groups);
        self.rows = bytes.byte().filter(|&rows| rows > 0)?.into();
        self.columns.clear();
        for _ in 0..width {
            let tag = Tag::read(&mut bytes)?;
            self.columns.push(PackedColumn { tag, body_onward: bytes.rest() });
            bytes.bytes(tag.body_bytes(self.rows))?;
        }
        (self.bytes, *groups) = groups.split_at(groups.len() - bytes.rest().len());
        Some(())
    }
}
