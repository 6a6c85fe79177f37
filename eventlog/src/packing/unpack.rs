//! Turns groups back into rows, four neighbouring columns at a time.

use std::array::from_fn;

use super::bits;
use super::cells::{Cells, LANES};
use super::columns::{PackedColumn, PackedGroup};
use super::weave::{Thread, Threads, weave};

/// Fills in all of `rows` after the first, which the caller has set, from the groups in `bytes`.
///
/// `None` if the groups make no sense, or do not end exactly where `rows` does.
pub(crate) fn unpack_groups(mut bytes: &[u8], width: usize, mut rows: &mut [u64]) -> Option<()> {
    let mut group = PackedGroup::default();
    let mut room = [Cells::ZEROS; LANES];
    // Each turn, `rows` starts with the last row that is known.
    while rows.len() > width {
        group.read_next(&mut bytes, width)?;
        let (row_above, later_rows) = rows.split_at_mut(width);
        let own_rows = later_rows.get_mut(..group.rows * width)?;
        // As in the packer, the last strip moves left to stay inside the row.
        for first_column in (0..width).step_by(LANES) {
            let first_column = first_column.min(width.saturating_sub(LANES));
            unpack_narrow_columns(&group, first_column, row_above, own_rows, &mut room);
        }
        for (index, column) in group.columns.iter().enumerate().filter(|(_, column)| column.is_wide()) {
            let tag = column.tag;
            let (reference, moving) = (row_above[index] as i64, tag.reference.moving_mask());
            let cells = (0..group.rows).map(|row| bits::read(column.body_onward, tag.bits, row));
            Thread { least: tag.least, reference, moving, column: index }
                .weave(cells, own_rows.chunks_exact_mut(width));
        }
        rows = &mut rows[group.rows * width..];
    }
    Some(())
}

/// Fills in four columns of `rows`. A wide one among them gets words that mean nothing.
fn unpack_narrow_columns(
    group: &PackedGroup,
    first_column: usize,
    row_above: &[u64],
    rows: &mut [u64],
    room: &mut [Cells; LANES],
) {
    // A row of three words has no fourth column, and that lane is not woven.
    let indexes: [usize; LANES] = from_fn(|lane| (first_column + lane).min(row_above.len() - 1));
    let columns: [&PackedColumn; LANES] = indexes.map(|index| &group.columns[index]);
    for (column, cells) in columns.iter().zip(room.iter_mut()) {
        if column.tag.has_narrow_cells() {
            column.spread(group.rows, cells);
        }
    }
    let threads = Threads {
        cells: from_fn(|lane| if columns[lane].tag.has_narrow_cells() { &room[lane] } else { &Cells::ZEROS }),
        leasts: columns.map(PackedColumn::least),
        references: indexes.map(|index| row_above[index] as i64),
        moving: columns.map(|column| column.tag.reference.moving_mask()),
        first_column,
    };
    weave(threads, rows, row_above.len());
}
