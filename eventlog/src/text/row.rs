//! Prints a row. This is most of the text log's cost, so digits are made four at a time, and a
//! number's leading digits only when they change.

use crate::{HEADER_WORDS, Header, Timestamps};

const SECOND: u64 = 1_000_000_000;
const EIGHT_DIGITS: u64 = 100_000_000;
/// Room for a separator and the two stores of the longest number.
const CELL_BYTES: usize = 32;

/// The digits of 0000 to 9999, as little-endian words.
static FOUR_DIGITS: [u32; 10_000] = {
    let (mut table, mut n) = ([u32::from_le_bytes(*b"0000"); 10_000], 0);
    while n < 10_000 {
        table[n as usize] += (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    table
};

#[inline(always)]
fn eight_digits(number: u32) -> u64 {
    let number = number.min(EIGHT_DIGITS as u32 - 1);
    u64::from(FOUR_DIGITS[(number / 10_000) as usize])
        | u64::from(FOUR_DIGITS[(number % 10_000) as usize]) << 32
}

/// A column's digits above its last eight, as of the last row that had any.
#[derive(Clone, Copy, Default)]
struct Leading {
    /// The value that they stand for.
    value: u64,
    text: [u8; 16],
    length: u8,
}

impl Leading {
    /// Writes `number`, and perhaps some bytes after it. Returns its length.
    #[inline(always)]
    fn put(&mut self, out: &mut [u8], number: u64) -> usize {
        if number < EIGHT_DIGITS {
            let digits = eight_digits(number as u32);
            let zeros = ((digits ^ u64::from_le_bytes(*b"00000000")) | 1 << 56).trailing_zeros() / 8;
            out[..8].copy_from_slice(&(digits >> (8 * zeros)).to_le_bytes());
            return 8 - zeros as usize;
        }
        if number.checked_sub(self.value).is_none_or(|rest| rest >= EIGHT_DIGITS) {
            self.renew(number / EIGHT_DIGITS);
        }
        let length = usize::from(self.length % 16);
        out[..16].copy_from_slice(&self.text);
        out[length..length + 8].copy_from_slice(&eight_digits((number - self.value) as u32).to_le_bytes());
        length + 8
    }

    #[inline(never)]
    fn renew(&mut self, leading: u64) {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(leading).as_bytes();
        self.text[..digits.len()].copy_from_slice(digits);
        (self.value, self.length) = (leading * EIGHT_DIGITS, digits.len() as u8);
    }
}

pub(super) struct RowPrinter {
    timestamps: Timestamps,
    width: usize,
    time: Leading,
    columns: Vec<Leading>,
    text: Vec<u8>,
}

impl RowPrinter {
    /// It prints as many rows at once as surely fit in `bytes`, and at least one.
    pub fn new(header: &Header, bytes: usize) -> Self {
        let (width, columns) = (header.width(), vec![Leading::default(); header.counters.len()]);
        let text = vec![0; bytes.max(width * CELL_BYTES)];
        Self { timestamps: header.timestamps, width, time: Leading::default(), columns, text }
    }

    /// Prints rows from the front, as far as their samples follow each other. Returns their number and lines.
    pub fn lines(&mut self, rows: &[u64]) -> (usize, &[u8]) {
        let (mut count, mut length) = (0, 0);
        for row in rows.chunks_exact(self.width).take(self.text.len() / (self.width * CELL_BYTES)) {
            if row[0].wrapping_sub(rows[0]) != count as u64 {
                break;
            }
            (count, length) = (count + 1, self.line(row, length));
        }
        (count, &self.text[..length])
    }

    /// Prints after `length` bytes, and returns the new length. A missing value is an empty cell.
    #[inline(always)]
    fn line(&mut self, row: &[u64], mut length: usize) -> usize {
        let time = match self.timestamps {
            Timestamps::Doca => ((row[1] / SECOND) << 32) | (row[1] % SECOND),
            Timestamps::Ns => row[1],
        };
        let text = &mut self.text[..];
        length += self.time.put(&mut text[length..length + CELL_BYTES], time);
        let (values, masks) = row[HEADER_WORDS..].split_at(self.columns.len());
        let complete = masks.iter().all(|&mask| mask == 0);
        for (counter, (column, &value)) in self.columns.iter_mut().zip(values).enumerate() {
            let cell = &mut text[length..length + CELL_BYTES];
            cell[..2].copy_from_slice(b", ");
            let present = complete || masks[counter / 64] >> (counter % 64) & 1 == 0;
            length += 2 + if present { column.put(&mut cell[2..], value) } else { 0 };
        }
        text[length] = b'\n';
        length + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_agree_with_the_standard_library() {
        let mut column = Leading::default();
        let mut rng = fastrand::Rng::with_seed(1);
        let edges = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]).chain([u64::MAX]);
        let every_field = (0..10_000).flat_map(|n| [n, n * 10_001, n * 1_000_003]);
        for number in edges.chain(every_field).chain((0..100_000).map(|_| rng.u64(..) >> rng.u8(..64))) {
            let mut out = [0; CELL_BYTES];
            let length = column.put(&mut out, number);
            assert_eq!(&out[..length], number.to_string().as_bytes());
        }
    }
}
