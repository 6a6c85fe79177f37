//! Unpacks a block of rows.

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
        let width = self.width;
        out.clear();
        for _ in 0..width {
            out.push(self.body.number()?);
        }
        while out.len() < self.rows * width {
            let (count, start) = (usize::from(self.body.byte()?), out.len());
            if count == 0 || start + count * width > self.rows * width {
                return None;
            }
            out.resize(start + count * width, 0);
            for column in 0..width {
                self.unpack(
                    count,
                    out[start - width + column],
                    out[start + column..].iter_mut().step_by(width),
                )?;
            }
        }
        let samples = out.iter().step_by(width);
        (out[0] == self.first_sample && samples.is_sorted_by(|a, b| a < b)).then_some(())
    }

    fn unpack<'o>(
        &mut self,
        count: usize,
        mut word: u64,
        cells: impl Iterator<Item = &'o mut u64>,
    ) -> Option<()> {
        let tag = self.body.byte()?;
        let least = if tag & HAS_LEAST == 0 { 0 } else { self.body.signed()? };
        let bits = usize::from(tag & !HAS_LEAST);
        if bits > MAX_PACKED_BITS && bits != 64 {
            return None;
        }
        // Reading on into the next column's bytes is harmless, and keeps nearly every load whole.
        let packed = self.body.0;
        self.body.bytes((count * bits).div_ceil(8))?;
        let mask = u64::MAX.checked_shr(64 - bits as u32).unwrap_or(0);
        for (index, cell) in cells.enumerate() {
            let bytes = &packed[index * bits / 8..];
            let loaded = match bytes.first_chunk() {
                Some(whole) => u64::from_le_bytes(*whole),
                None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
            };
            word = word.wrapping_add_signed(least).wrapping_add(loaded >> (index * bits % 8) & mask);
            *cell = word;
        }
        Some(())
    }
}
