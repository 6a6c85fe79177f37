//! Makes rows small, and whole again.
//!
//! From one row to the next, a counter rises by much the same amount, or not at all. So rows are packed in
//! *groups* of up to 128, a column at a time, where a *column* is the same word of every row:
//!
//! 1. Take each word's *difference* from the word above it. The row above the group is already known.
//! 2. Find the *least* of the column's differences, and store it once.
//! 3. Store each difference less that least as a *cell*, of only as many bits as the largest cell needs.
//!
//! # Example
//!
//! ```text
//!                 sample   time          counter
//! row above       7        1000          500
//! the group       8        1100          510
//!                 9        1200          523
//!                 10       1300          534
//!
//! differences     1 1 1    100 100 100   10 13 11
//! least           1        100           10
//! cells           0 0 0    0 0 0         0 3 1
//! bits in a cell  0        0             2
//! ```
//!
//! The group's 72 bytes become 9. The first is the number of rows. Then each column has a tag, which is its
//! bits in a cell plus 0x80 if a least follows; the least, as a zigzag varint; and the cells, lowest bit
//! first, which here are `01 11 00` in binary.
//!
//! ```text
//! rows   sample      time         counter
//!        tag least   tag least    tag least cells
//! 03     80  02      80  c8 01    82  14    1c
//! ```
//!
//! All arithmetic wraps, so any words come back exactly. Words that jump about merely get wide cells.
//!
//! Two things make real traffic smaller still. A few far cells are kept apart as [`exceptions`], so that they do not widen all
//! the others. And a gauge's differences may be taken from the row above the whole group, which [`habit`] decides.

mod bits;
mod cells;
mod columns;
mod exceptions;
mod group;
mod habit;
mod packed;
mod split;
mod spread;
mod squeeze;
mod strip;
mod tag;
mod unpack;
mod weave;

pub(crate) use cells::Cells;
pub(crate) use columns::{PackedColumn, PackedGroup};
pub(crate) use group::Group;
pub use packed::{Packed, Packer};
pub(crate) use tag::Reference;
pub(crate) use unpack::unpack_groups;

#[cfg(test)]
mod tests;
