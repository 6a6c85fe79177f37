//! Gathers rows into a block: the first row, then groups.

use super::group::Group;
use super::{MAX_BLOCK_WORDS, Packed, record};
use crate::varint;

pub(super) struct BlockEncoder {
    width: usize,
    /// The block so far, less the group being gathered.
    body: Vec<u8>,
    rows: usize,
    first_sample: u64,
    group: Group,
    group_bytes: Vec<u8>,
}

impl BlockEncoder {
    pub fn new(width: usize) -> Self {
        let group = Group::new(width);
        let group_bytes = vec![0; group.most_bytes()];
        Self { width, body: Vec::new(), rows: 0, first_sample: 0, group, group_bytes }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether it has reached `bytes`, or cannot hold `rows` more, or another group.
    pub fn is_full(&self, bytes: usize, rows: usize) -> bool {
        self.body.len() >= bytes || (self.rows + rows.max(self.group.capacity)) * self.width > MAX_BLOCK_WORDS
    }

    /// Takes rows from the front, up to the end of a group, and returns how many words that was.
    pub fn push(&mut self, rows: &[u64]) -> usize {
        if self.rows == 0 {
            let first = &rows[..self.width];
            first.iter().for_each(|&word| varint::put(&mut self.body, word));
            self.group.follow(first);
            (self.rows, self.first_sample) = (1, first[0]);
            return self.width;
        }
        let words = self.group.take(rows);
        self.rows += words / self.width;
        if self.group.rows == self.group.capacity {
            self.end_group();
        }
        words
    }

    pub fn push_packed(&mut self, packed: Packed) {
        self.push(packed.first);
        self.end_group();
        self.body.extend_from_slice(packed.groups);
        self.group.follow(packed.last);
        self.rows += packed.rows - 1;
    }

    fn end_group(&mut self) {
        if self.group.rows > 0 {
            let length = self.group.pack(&mut self.group_bytes);
            self.body.extend_from_slice(&self.group_bytes[..length]);
        }
    }

    /// Makes the empty `out` the block's record, if it has rows, and starts another.
    pub fn seal(&mut self, out: &mut Vec<u8>) {
        self.end_group();
        if self.rows > 0 {
            let mut front = Vec::new();
            for number in [self.rows as u64, self.width as u64, self.first_sample, self.group.last_sample()] {
                varint::put(&mut front, number);
            }
            let frame = record::frame(record::ROWS, &[&front, &self.body]);
            // Moving it up in place is many times faster than a copy between two page-aligned buffers,
            // which some processors make byte by byte.
            self.body.splice(..0, frame.into_iter().chain(front));
            std::mem::swap(&mut self.body, out);
        }
        self.rows = 0;
    }
}
