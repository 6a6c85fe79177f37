//! Reads groups a column at a time, for whoever can use the cells as they are and needs no rows made of them.

use std::ops::Range;

use super::cells::BATCH;
use super::spread;
use super::tag::Tag;
use crate::varint::Cursor;

/// The cells of one column of a group, which has at most 255 rows. No batch of them crosses a cache line.
#[derive(Clone, Default)]
#[repr(align(32))]
pub(crate) struct Cells([[u32; BATCH]; 256 / BATCH]);

impl Cells {
    pub fn of(&self, rows: Range<usize>) -> &[u32] {
        &self.0.as_flattened()[rows]
    }
}

/// One column of a group. Each of its differences is `least` plus a cell.
#[derive(Clone, Copy)]
pub(crate) struct PackedColumn<'a> {
    tag: Tag,
    /// Its cells, and all that follows them.
    cells_onward: &'a [u8],
}

impl PackedColumn<'_> {
    pub fn least(&self) -> i64 {
        self.tag.least
    }

    /// The one difference that all its rows have, if they do.
    pub fn constant(&self) -> Option<i64> {
        (self.tag.bits == 0).then_some(self.tag.least)
    }

    /// Whether [`PackedColumn::spread`] can hold its cells.
    pub fn is_narrow(&self) -> bool {
        self.tag.bits <= spread::MOST_BITS
    }

    /// Writes its cells for so many `rows` to the start of `out`. It must be narrow.
    pub fn spread(&self, rows: usize, out: &mut Cells) {
        spread::spread(self.cells_onward, self.tag.bits, &mut out.0[..rows.div_ceil(BATCH)]);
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
        self.rows = bytes.byte()?.into();
        self.columns.clear();
        for _ in 0..width {
            let tag = Tag::read(&mut bytes)?;
            self.columns.push(PackedColumn { tag, cells_onward: bytes.rest() });
            bytes.bytes(tag.cell_bytes(self.rows))?;
        }
        (self.bytes, *groups) = groups.split_at(groups.len() - bytes.rest().len());
        Some(())
    }
}
