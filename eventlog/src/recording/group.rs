//! Packs a group of rows: each column's differences, less their least, in as few bits as the largest needs.

use std::array::from_fn;

use super::cells::{self, AT_ONCE, LANES, Lanes};
use super::{HAS_LEAST, MAX_PACKED_BITS};
use crate::HEADER_WORDS;
use crate::varint::{self, zigzag};

/// Short groups follow on/off traffic closely, and stay in the L1 cache between the two passes.
const GROUP_WORDS: usize = 3072;

/// A group's differences in neighbouring columns, with their bounds.
#[derive(Clone)]
struct Strip {
    previous: Lanes,
    least: Lanes,
    most: Lanes,
    differences: Vec<Lanes>,
}

/// Allocates only when it is made.
pub(super) struct Group {
    width: usize,
    /// The rows of a full group.
    pub capacity: usize,
    strips: Vec<Strip>,
    pub rows: usize,
}

impl Group {
    pub fn new(width: usize) -> Self {
        let capacity = (GROUP_WORDS / width).clamp(32, 128) / AT_ONCE * AT_ONCE;
        let (least, most) = ([i64::MAX; LANES], [i64::MIN; LANES]);
        let strip = Strip { previous: least, least, most, differences: vec![least; capacity] };
        Self { width, capacity, strips: vec![strip; width.div_ceil(LANES)], rows: 0 }
    }

    /// The room that [`Group::pack`] needs.
    pub fn most_bytes(&self) -> usize {
        1 + self.width * (1 + varint::MAX_BYTES + self.capacity * 8)
    }

    /// The last strip moves left to stay inside the row.
    fn start_of(&self, strip: usize) -> usize {
        (strip * LANES).min(self.width.saturating_sub(LANES))
    }

    /// Makes `row` the one before the next. The group is empty.
    pub fn follow(&mut self, row: &[u64]) {
        for index in 0..self.strips.len() {
            let words = &row[self.start_of(index)..];
            self.strips[index].previous = from_fn(|lane| words.get(lane).map_or(0, |&word| word as i64));
        }
    }

    pub fn last_sample(&self) -> u64 {
        self.strips[0].previous[0] as u64
    }

    /// Takes rows from the front until it is full, and returns how many words that was.
    #[allow(unsafe_code)]
    pub fn take(&mut self, rows: &[u64]) -> usize {
        let rows = &rows[..rows.len().min((self.capacity - self.rows) * self.width)];
        // x86 must ask for 64-bit vector comparisons. Arm has registers enough to do without.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn with_avx2(group: &mut Group, rows: &[u64]) -> usize {
                group.take_inline(rows)
            }
            // SAFETY: this CPU has it.
            return unsafe { with_avx2(self, rows) };
        }
        self.take_inline(rows)
    }

    #[inline(always)]
    fn take_inline(&mut self, rows: &[u64]) -> usize {
        if self.width < LANES {
            self.gather::<{ HEADER_WORDS + 1 }>(rows)
        } else {
            self.gather::<LANES>(rows)
        }
        rows.len()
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

    /// Writes the group, which has rows, and empties it. Returns its length.
    pub fn pack(&mut self, out: &mut [u8]) -> usize {
        let (rows, padded) = (self.rows, self.rows.next_multiple_of(AT_ONCE));
        self.strips.iter_mut().for_each(|strip| strip.differences[rows..padded].fill(strip.least));
        out[0] = rows as u8;
        let mut length = 1;
        for column in 0..self.width {
            let (strip, lane) = (&self.strips[column / LANES], column - self.start_of(column / LANES));
            let least = strip.least[lane];
            let bits = (u64::BITS - strip.most[lane].wrapping_sub(least).leading_zeros()) as usize;
            let bits = if bits > MAX_PACKED_BITS { 64 } else { bits };
            out[length] = bits as u8 | if least == 0 { 0 } else { HAS_LEAST };
            length += 1;
            if least != 0 {
                length += varint::write(&mut out[length..], zigzag(least));
            }
            if bits > 0 {
                cells::pack(&mut out[length..], strip.differences[..padded].as_chunks().0, lane, least, bits);
                length += (rows * bits).div_ceil(8);
            }
        }
        for strip in &mut self.strips {
            (strip.least, strip.most) = ([i64::MAX; LANES], [i64::MIN; LANES]);
        }
        self.rows = 0;
        length
    }
}
