//! Packs rows: each column's differences, less their least, in as few bits as the largest needs.

use super::{HAS_LEAST, MAX_BLOCK_WORDS, MAX_PACKED_BITS, record};
use crate::varint::{self, zigzag};

/// Short groups follow on/off traffic closely, and stay in the L1 cache between the two passes.
const GROUP_WORDS: usize = 3072;

pub(super) struct BlockEncoder {
    width: usize,
    group_rows: usize,
    /// The block so far, less the group being gathered.
    body: Vec<u8>,
    rows: usize,
    first_sample: u64,
    group: Group,
}

/// Row-major differences, with each column's bounds.
struct Group {
    previous: Vec<u64>,
    differences: Vec<i64>,
    least: Vec<i64>,
    most: Vec<i64>,
    rows: usize,
}

impl Group {
    #[inline(always)]
    fn gather(&mut self, rows: &[u64]) {
        let width = self.previous.len();
        let (least, most) = (&mut self.least[..width], &mut self.most[..width]);
        let mut previous = &self.previous[..];
        for (row, out) in
            rows.chunks_exact(width).zip(self.differences[self.rows * width..].chunks_exact_mut(width))
        {
            subtract(row, previous, out, least, most);
            (previous, self.rows) = (row, self.rows + 1);
        }
        self.previous.copy_from_slice(&rows[rows.len() - width..]);
    }

    /// The compiler vectorises 64-bit minima only with AVX2 or NEON, and x86 must ask for it.
    #[allow(unsafe_code)]
    fn gather_fast(&mut self, rows: &[u64]) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn with_avx2(group: &mut Group, rows: &[u64]) {
                group.gather(rows);
            }
            // SAFETY: this CPU has AVX2.
            return unsafe { with_avx2(self, rows) };
        }
        self.gather(rows);
    }
}

#[inline(always)]
fn subtract(row: &[u64], previous: &[u64], out: &mut [i64], least: &mut [i64], most: &mut [i64]) {
    for ((((now, before), out), least), most) in row.iter().zip(previous).zip(out).zip(least).zip(most) {
        *out = now.wrapping_sub(*before) as i64;
        (*least, *most) = ((*least).min(*out), (*most).max(*out));
    }
}

impl BlockEncoder {
    pub fn new(width: usize) -> Self {
        let group_rows = (GROUP_WORDS / width).clamp(32, 128);
        let group = Group {
            previous: vec![0; width],
            differences: vec![0; group_rows * width],
            least: vec![i64::MAX; width],
            most: vec![i64::MIN; width],
            rows: 0,
        };
        Self { width, group_rows, body: Vec::new(), rows: 0, first_sample: 0, group }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn is_full(&self, bytes: usize) -> bool {
        self.body.len() >= bytes || (self.rows + self.group_rows) * self.width > MAX_BLOCK_WORDS
    }

    /// Takes rows from the front, up to the end of a group, and returns how many words that was.
    pub fn push(&mut self, rows: &[u64]) -> usize {
        if self.rows == 0 {
            let first = &rows[..self.width];
            first.iter().for_each(|&word| varint::put(&mut self.body, word));
            self.group.previous.copy_from_slice(first);
            (self.rows, self.first_sample) = (1, first[0]);
            return self.width;
        }
        let (before, words) =
            (self.group.rows, rows.len().min((self.group_rows - self.group.rows) * self.width));
        self.group.gather_fast(&rows[..words]);
        self.rows += self.group.rows - before;
        if self.group.rows == self.group_rows {
            self.pack_group();
        }
        words
    }

    /// Appends the block as a record, if it has rows, and starts another.
    pub fn seal(&mut self, out: &mut Vec<u8>) {
        if self.group.rows > 0 {
            self.pack_group();
        }
        if self.rows > 0 {
            let mut front = arrayvec::ArrayVec::<u8, 40>::new();
            for number in [self.rows as u64, self.width as u64, self.first_sample, self.group.previous[0]] {
                varint::put(&mut front, number);
            }
            record::put(out, record::ROWS, &[&front, &self.body]);
        }
        self.body.clear();
        self.rows = 0;
    }

    fn pack_group(&mut self) {
        let (Group { differences, least, most, rows, .. }, body) = (&mut self.group, &mut self.body);
        body.push(*rows as u8);
        for column in 0..self.width {
            let least = std::mem::replace(&mut least[column], i64::MAX);
            let range = std::mem::replace(&mut most[column], i64::MIN).wrapping_sub(least) as u64;
            let bits = (u64::BITS - range.leading_zeros()) as usize;
            let bits = if bits > MAX_PACKED_BITS { 64 } else { bits };
            body.push(bits as u8 | if least == 0 { 0 } else { HAS_LEAST });
            if least != 0 {
                varint::put(body, zigzag(least));
            }
            let cell = |row: usize| differences[row * self.width + column].wrapping_sub(least) as u64;
            match bits {
                0 => {}
                1..=14 => pack::<4>(body, *rows, bits, cell),
                15..=18 => pack::<3>(body, *rows, bits, cell),
                19..=28 => pack::<2>(body, *rows, bits, cell),
                29..=MAX_PACKED_BITS => pack::<1>(body, *rows, bits, cell),
                _ => (0..*rows).for_each(|row| body.extend(cell(row).to_le_bytes())),
            }
        }
        *rows = 0;
    }
}

/// Appends `count` cells of `bits` each, lowest bit first, joining `JOINED` of them for each store.
#[inline(always)]
fn pack<const JOINED: usize>(body: &mut Vec<u8>, count: usize, bits: usize, cell: impl Fn(usize) -> u64) {
    let (start, length) = (body.len(), (count * bits).div_ceil(8));
    body.resize(start + length + 8, 0);
    let out = &mut body[start..];
    let (mut pending, mut position) = (0u64, 0usize);
    let mut put = |cells: u64, bits: usize| {
        pending |= cells << (position % 8);
        out[position / 8..][..8].copy_from_slice(&pending.to_le_bytes());
        pending >>= (position % 8 + bits) & !7;
        position += bits;
    };
    let whole = count - count % JOINED;
    for first in (0..whole).step_by(JOINED) {
        put((0..JOINED).fold(0, |cells, k| cells | cell(first + k) << (k * bits)), JOINED * bits);
    }
    (whole..count).for_each(|row| put(cell(row), bits));
    body.truncate(start + length);
}
