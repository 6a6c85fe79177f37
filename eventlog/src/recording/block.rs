//! A block of rows, which is the payload of a Rows record: how it is gathered, and how it is read.
//!
//! ```text
//! rows, width, first sample, last sample | the first row        | the other rows
//! four varints                           | a varint for a word  | groups, as `packing` makes them
//! ```
//!
//! The four numbers let a reader pass over a block that it does not want without unpacking it.

use traceback_rows::{STAMP_WORDS, sample, time_ns};

use super::record::{Label, kind};
use crate::packing::{Group, Packed, unpack_groups};
use crate::varint::{self, Cursor};

/// The most rows, times their width, in one block. It bounds what a reader allocates.
const MAX_BLOCK_WORDS: usize = 1 << 19;

/// Gathers rows into one block after another.
pub(crate) struct BlockEncoder {
    /// The words in a row.
    width: usize,
    /// The block so far: its first row, and the groups that are complete.
    body: Vec<u8>,
    /// The rows in `body` and in `group` together.
    rows: usize,
    first_sample: u64,
    /// The latest rows, which are not packed yet.
    group: Group,
    /// Room to pack one group.
    group_bytes: Vec<u8>,
}

impl BlockEncoder {
    pub fn new(width: usize) -> Self {
        let group = Group::new(width);
        let group_bytes = vec![0; group.most_bytes()];
        Self { width, body: Vec::new(), rows: 0, first_sample: 0, group, group_bytes }
    }

    /// How many rows the block has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many bytes the block has, without the group that is being gathered.
    pub fn bytes(&self) -> usize {
        self.body.len()
    }

    /// Whether the format allows the block so many more rows, and in any case one more group.
    pub fn can_hold(&self, more_rows: usize) -> bool {
        let rows = self.rows + more_rows.max(self.group.capacity());
        rows * self.width <= MAX_BLOCK_WORDS
    }

    /// Takes rows from the front, up to the end of a group, and returns how many words that was.
    pub fn push(&mut self, rows: &[u64]) -> usize {
        if self.rows == 0 {
            self.begin_with(&rows[..self.width]);
            return self.width;
        }
        let words_taken = self.group.take(rows);
        self.rows += words_taken / self.width;
        if self.group.is_full() {
            self.end_group();
        }
        words_taken
    }

    fn begin_with(&mut self, first_row: &[u64]) {
        varint::put_all(&mut self.body, first_row);
        self.group.follow(first_row);
        self.rows = 1;
        self.first_sample = sample(first_row);
    }

    /// Takes packed rows, whose groups are copied as they are.
    pub fn push_packed(&mut self, packed: Packed) {
        // Their groups follow their first row, so that row must be the block's latest.
        if self.rows > 0 && self.group.is_empty() {
            let length = self.group.pack_lone_row(packed.first, &mut self.group_bytes);
            self.body.extend_from_slice(&self.group_bytes[..length]);
            self.rows += 1;
        } else {
            self.push(packed.first);
            self.end_group();
        }
        self.body.extend_from_slice(packed.groups);
        self.group.follow(packed.last);
        self.rows += packed.rows - 1;
    }

    fn end_group(&mut self) {
        if !self.group.is_empty() {
            let length = self.group.pack(&mut self.group_bytes);
            self.body.extend_from_slice(&self.group_bytes[..length]);
        }
    }

    /// The four numbers that the block starts with.
    fn front(&self) -> Vec<u8> {
        let numbers = [self.rows as u64, self.width as u64, self.first_sample, self.group.last_sample()];
        let mut front = Vec::new();
        varint::put_all(&mut front, &numbers);
        front
    }

    /// The block so far, as [`Block::open`] takes it. It is empty if there are no rows. More can still be added.
    pub fn payload(&self) -> Box<[u8]> {
        if self.rows == 0 {
            return Box::default();
        }
        let mut last_group = Vec::new();
        if !self.group.is_empty() {
            last_group.resize(self.group.most_bytes(), 0);
            let length = self.group.clone().pack(&mut last_group);
            last_group.truncate(length);
        }
        [&self.front()[..], &self.body, &last_group].concat().into()
    }

    /// Forgets the block, and starts another.
    pub fn clear(&mut self) {
        self.end_group();
        self.body.clear();
        self.rows = 0;
    }

    /// Makes `out`, which must be empty, the block's record, and starts another block. A block without rows
    /// has no record.
    pub fn seal(&mut self, track: u16, out: &mut Vec<u8>) {
        if self.rows == 0 {
            return;
        }
        self.end_group();
        let front = self.front();
        let frame = Label { track, kind: kind::ROWS }.front(&front, &self.body);
        // Moving the body up in place is many times faster than a copy between two page-aligned buffers,
        // which some processors make byte by byte.
        self.body.splice(..0, frame.into_iter().chain(front));
        std::mem::swap(&mut self.body, out);
        self.rows = 0;
    }
}

/// A block that has been read, but not unpacked.
pub(crate) struct Block<'a> {
    pub rows: usize,
    width: usize,
    pub first_sample: u64,
    pub last_sample: u64,
    /// The first row, and the groups.
    body: Cursor<'a>,
}

impl<'a> Block<'a> {
    /// Reads only the numbers at the front. `None` if they make no sense for rows of `width` words.
    pub fn open(payload: &'a [u8], width: usize) -> Option<Self> {
        let mut body = Cursor::new(payload);
        let rows: usize = body.narrow()?;
        let stated_width: usize = body.narrow()?;
        let first_sample = body.number()?;
        let last_sample = body.number()?;
        let words = rows.checked_mul(width)?;
        let is_sound = stated_width == width && (1..=MAX_BLOCK_WORDS).contains(&words);
        is_sound.then_some(Self { rows, width, first_sample, last_sample, body })
    }

    /// The time of the first row.
    pub fn first_time_ns(&self) -> Option<u64> {
        let mut body = Cursor::new(self.body.rest());
        let stamp: [u64; STAMP_WORDS] = [body.number()?, body.number()?];
        Some(time_ns(&stamp))
    }

    /// Replaces the contents of `out` with the first row alone, for which nothing has to be unpacked.
    /// Returns the groups of the others.
    pub fn first_row(mut self, out: &mut Vec<u64>) -> Option<&'a [u8]> {
        out.clear();
        for _ in 0..self.width {
            out.push(self.body.number()?);
        }
        (sample(out) == self.first_sample).then_some(self.body.rest())
    }

    /// Replaces the contents of `out` with the rows. `None` if they make no sense, or their sample numbers
    /// do not rise from the stated first one.
    pub fn decode(mut self, out: &mut Vec<u64>) -> Option<()> {
        out.resize(self.rows * self.width, 0);
        for word in &mut out[..self.width] {
            *word = self.body.number()?;
        }
        unpack_groups(self.body.rest(), self.width, out)?;
        let samples = out.chunks_exact(self.width).map(sample);
        let is_sound = sample(out) == self.first_sample && samples.is_sorted_by(|above, below| above < below);
        is_sound.then_some(())
    }
}
