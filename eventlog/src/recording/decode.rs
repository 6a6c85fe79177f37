//! Unpacks a block of rows.

use super::cells::{self, Column};
use super::{HAS_LEAST, MAX_BLOCK_WORDS, MAX_PACKED_BITS};
use crate::varint::Cursor;

pub(super) struct Block<'a> {
    rows: usize,
    width: usize,
    pub first_sample: u64,
    pub last_sample: u64,
    body: Cursor<'a>,
}

impl<'a> Block<'a> {
    /// Reads only the numbers at the front.
    pub fn open(payload: &'a [u8], width: usize) -> Option<Self> {
        let mut body = Cursor(payload);
        let (rows, stated_width): (usize, usize) = (body.small()?, body.small()?);
        let sound = stated_width == width && (1..=MAX_BLOCK_WORDS).contains(&rows.checked_mul(width)?);
        sound.then_some(Self { rows, width, first_sample: body.number()?, last_sample: body.number()?, body })
    }

    pub fn decode(mut self, out: &mut Vec<u64>) -> Option<()> {
        out.resize(self.rows * self.width, 0);
        for word in &mut out[..self.width] {
            *word = self.body.number()?;
        }
        groups(self.body, self.width, out)?;
        let samples = out.iter().step_by(self.width);
        (out[0] == self.first_sample && samples.is_sorted_by(|a, b| a < b)).then_some(())
    }
}

/// Fills in all of `rows` after the first.
pub(super) fn groups(mut body: Cursor, width: usize, mut rows: &mut [u64]) -> Option<()> {
    while rows.len() > width {
        let count = usize::from(body.byte().filter(|&count| count > 0)?);
        let (before, group) = rows.get_mut(..(1 + count) * width)?.split_at_mut(width);
        for (index, &word) in before.iter().enumerate() {
            let tag = body.byte()?;
            let least = if tag & HAS_LEAST == 0 { 0 } else { body.signed()? };
            let (bits, bytes) = (usize::from(tag & !HAS_LEAST), body.0);
            body.bytes((count * bits).div_ceil(8)).filter(|_| bits <= MAX_PACKED_BITS || bits == 64)?;
            cells::unpack(bytes, bits, least, word, Column { rows: group.chunks_exact_mut(width), index });
        }
        rows = &mut rows[count * width..];
    }
    Some(())
}
