//! Packs rows: each column's differences, less their least, in as few bits as the largest needs.

use std::array::from_fn;

use super::{HAS_LEAST, MAX_BLOCK_WORDS, MAX_PACKED_BITS, record};
use crate::HEADER_WORDS;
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

/// Neighbouring columns, as many as one vector holds.
const LANES: usize = 4;
type Lanes = [i64; LANES];

/// A group's differences in neighbouring columns, with their bounds.
#[derive(Clone)]
struct Strip {
    previous: Lanes,
    least: Lanes,
    most: Lanes,
    differences: Vec<Lanes>,
}

struct Group {
    width: usize,
    strips: Vec<Strip>,
    rows: usize,
}

impl Group {
    /// The last strip moves left to stay inside the row.
    fn start_of(&self, strip: usize) -> usize {
        (strip * LANES).min(self.width.saturating_sub(LANES))
    }

    /// Takes the differences of `rows` from the row before each. The bounds stay in registers meanwhile.
    #[inline(always)]
    fn gather<const FILLED: usize>(&mut self, rows: &[u64]) {
        let rows = rows.chunks_exact(self.width);
        for index in 0..self.strips.len() {
            let start = self.start_of(index);
            let Strip { mut previous, mut least, mut most, ref mut differences } = self.strips[index];
            for (row, out) in rows.clone().zip(&mut differences[self.rows..]) {
                let words = &row[start..start + FILLED];
                let now: Lanes = from_fn(|lane| if lane < FILLED { words[lane] as i64 } else { 0 });
                let difference: Lanes = from_fn(|lane| now[lane].wrapping_sub(previous[lane]));
                least = from_fn(|lane| least[lane].min(difference[lane]));
                most = from_fn(|lane| most[lane].max(difference[lane]));
                (*out, previous) = (difference, now);
            }
            let strip = &mut self.strips[index];
            (strip.previous, strip.least, strip.most) = (previous, least, most);
        }
        self.rows += rows.len();
    }

    #[inline(always)]
    fn take(&mut self, rows: &[u64]) {
        if self.width < LANES {
            self.gather::<{ HEADER_WORDS + 1 }>(rows)
        } else {
            self.gather::<LANES>(rows)
        }
    }

    /// Forgets the differences, and keeps the last row.
    fn clear(&mut self) {
        for strip in &mut self.strips {
            (strip.least, strip.most) = ([i64::MAX; LANES], [i64::MIN; LANES]);
        }
        self.rows = 0;
    }
}

impl BlockEncoder {
    pub fn new(width: usize) -> Self {
        let group_rows = (GROUP_WORDS / width).clamp(32, 128);
        let zeros = [0; LANES];
        let strip =
            Strip { previous: zeros, least: zeros, most: zeros, differences: vec![zeros; group_rows] };
        let group = Group { width, strips: vec![strip; width.div_ceil(LANES)], rows: 0 };
        Self { width, group_rows, body: Vec::new(), rows: 0, first_sample: 0, group }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn is_full(&self, bytes: usize) -> bool {
        self.body.len() >= bytes || (self.rows + self.group_rows) * self.width > MAX_BLOCK_WORDS
    }

    /// Takes rows from the front, up to the end of a group, and returns how many words that was.
    #[allow(unsafe_code)]
    pub fn push(&mut self, rows: &[u64]) -> usize {
        // 64-bit vector minima and cheap shifts are a given on Arm; x86 must ask for them.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            #[target_feature(enable = "avx2,bmi2")]
            fn with_avx2(encoder: &mut BlockEncoder, rows: &[u64]) -> usize {
                encoder.push_inline(rows)
            }
            // SAFETY: this CPU has both.
            return unsafe { with_avx2(self, rows) };
        }
        self.push_inline(rows)
    }

    #[inline(always)]
    fn push_inline(&mut self, rows: &[u64]) -> usize {
        if self.rows == 0 {
            let first = &rows[..self.width];
            first.iter().for_each(|&word| varint::put(&mut self.body, word));
            self.group.take(first);
            self.group.clear();
            (self.rows, self.first_sample) = (1, first[0]);
            return self.width;
        }
        let (before, words) =
            (self.group.rows, rows.len().min((self.group_rows - self.group.rows) * self.width));
        self.group.take(&rows[..words]);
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
            let last_sample = self.group.strips[0].previous[0] as u64;
            let mut front = arrayvec::ArrayVec::<u8, 40>::new();
            for number in [self.rows as u64, self.width as u64, self.first_sample, last_sample] {
                varint::put(&mut front, number);
            }
            record::put(out, record::ROWS, &[&front, &self.body]);
        }
        self.body.clear();
        self.rows = 0;
    }

    #[inline(always)]
    fn pack_group(&mut self) {
        let (group, body) = (&self.group, &mut self.body);
        body.push(group.rows as u8);
        for column in 0..self.width {
            let (strip, lane) =
                (&group.strips[column / LANES], (column - group.start_of(column / LANES)) % LANES);
            let (least, rows) = (strip.least[lane], &strip.differences[..group.rows]);
            let bits = (u64::BITS - strip.most[lane].wrapping_sub(least).leading_zeros()) as usize;
            let bits = if bits > MAX_PACKED_BITS { 64 } else { bits };
            body.push(bits as u8 | if least == 0 { 0 } else { HAS_LEAST });
            if least != 0 {
                varint::put(body, zigzag(least));
            }
            let (cell, least) = (|row: &Lanes| row[lane] as u64, least as u64);
            match bits {
                0 => {}
                1..=7 => pack::<8>(body, rows, bits, least, cell),
                8..=14 => pack::<4>(body, rows, bits, least, cell),
                15..=18 => pack::<3>(body, rows, bits, least, cell),
                19..=28 => pack::<2>(body, rows, bits, least, cell),
                29..=MAX_PACKED_BITS => pack::<1>(body, rows, bits, least, cell),
                _ => rows.iter().for_each(|row| body.extend(cell(row).wrapping_sub(least).to_le_bytes())),
            }
        }
        self.group.clear();
    }
}

/// Appends each row's cell, less `least`, in `bits`, lowest bit first, joining `JOINED` of them for each store.
#[inline(always)]
fn pack<const JOINED: usize>(
    body: &mut Vec<u8>,
    rows: &[Lanes],
    bits: usize,
    least: u64,
    cell: impl Fn(&Lanes) -> u64,
) {
    let (start, length) = (body.len(), (rows.len() * bits).div_ceil(8));
    body.resize(start + length + 8, 0);
    let out = &mut body[start..];
    let (mut pending, mut position) = (0u64, 0usize);
    // Joining is linear, so the least comes off all the cells at once.
    let join = |cells: u64, cell: u64| (cells << bits).wrapping_add(cell);
    let mut put = |rows: &[Lanes]| {
        let leasts = rows.iter().fold(0, |cells, _| join(cells, least));
        pending |= rows.iter().map(&cell).rfold(0, join).wrapping_sub(leasts) << (position % 8);
        out[position / 8..position / 8 + 8].copy_from_slice(&pending.to_le_bytes());
        pending >>= (position % 8 + rows.len() * bits) & !7;
        position += rows.len() * bits;
    };
    let (joined, rest) = rows.as_chunks::<JOINED>();
    joined.iter().for_each(|rows| put(rows));
    put(rest);
    body.truncate(start + length);
}
