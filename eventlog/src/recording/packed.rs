//! Rows that are packed where they were sampled, while they are still in that core's cache. They cross to
//! another at a fraction of their size, and join a block of the recording as they are.

use super::decode;
use super::group::Group;
use crate::varint::Cursor;

/// Fewer would spend too much on the tags of a group, and are better gathered by the writer.
const LEAST_ROWS: usize = 96;
const MOST_GROUPS: usize = 4;
/// Wide rows go in fewer groups, so that they are likely to fit a block.
const MOST_WORDS: usize = 96 << 10;
/// The numbers of rows, of words in each, and of bytes in the groups.
const FRONT_WORDS: usize = 3;

/// The first row and the last, whole, and the groups of all rows after the first.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    words: &'a [u64],
    pub(crate) rows: usize,
    pub(crate) first: &'a [u64],
    pub(crate) last: &'a [u64],
    pub(super) groups: &'a [u8],
}

impl<'a> Packed<'a> {
    /// The reverse of [`Packed::words`]. Words past its end are ignored.
    pub fn from_words(words: &'a [u64]) -> Option<Self> {
        let (front, mut rest) = words.split_first_chunk::<FRONT_WORDS>()?;
        let [rows, width, bytes] = front.map(|number| number as usize);
        let (first, last) = (rest.split_off(..width)?, rest.split_off(..width)?);
        let groups = bytemuck::cast_slice(rest).get(..bytes)?;
        let words = &words[..FRONT_WORDS + 2 * width + bytes.div_ceil(8)];
        Some(Self { words, rows, first, last, groups })
    }

    /// All of it, for a queue of words.
    pub fn words(self) -> &'a [u64] {
        self.words
    }

    /// The size of the rows, which is more than that of [`Packed::words`].
    pub fn unpacked_words(self) -> usize {
        self.rows * self.first.len()
    }

    /// Replaces the contents of `out` with the rows.
    pub(crate) fn unpack(self, out: &mut Vec<u64>) -> Option<()> {
        out.resize(self.unpacked_words(), 0);
        out.get_mut(..self.first.len())?.copy_from_slice(self.first);
        decode::groups(Cursor(self.groups), self.first.len(), out)
    }
}

/// Makes [`Packed`] rows. Allocates only when it is made.
pub struct Packer {
    width: usize,
    most_rows: usize,
    group: Group,
    words: Vec<u64>,
}

impl Packer {
    /// For rows of `width` words.
    pub fn new(width: usize) -> Self {
        let group = Group::new(width);
        let groups = (MOST_WORDS / (group.capacity * width)).clamp(1, MOST_GROUPS);
        // Not zeros, so that the pages are present.
        let words = vec![1; FRONT_WORDS + 2 * width + groups * group.most_bytes().div_ceil(8)];
        Self { width, most_rows: 1 + groups * group.capacity, group, words }
    }

    /// The most that it packs at once: a whole number of rows.
    pub fn most_words(&self) -> usize {
        self.most_rows * self.width
    }

    /// `None` if these whole rows are too few or too many, or would not get smaller.
    pub fn pack(&mut self, rows: &[u64]) -> Option<Packed<'_>> {
        let width = self.width;
        if !(LEAST_ROWS.min(self.most_rows) * width..=self.most_words()).contains(&rows.len()) {
            return None;
        }
        let (front, groups) = self.words.split_at_mut(FRONT_WORDS + 2 * width);
        let ((first, mut rest), mut bytes) = (rows.split_at(width), 0);
        self.group.follow(first);
        while !rest.is_empty() {
            rest = &rest[self.group.take(rest)..];
            bytes += self.group.pack(&mut bytemuck::cast_slice_mut(groups)[bytes..]);
        }
        front[..FRONT_WORDS].copy_from_slice(&[rows.len() / width, width, bytes].map(|number| number as u64));
        front[FRONT_WORDS..][..width].copy_from_slice(first);
        front[FRONT_WORDS + width..].copy_from_slice(&rows[rows.len() - width..]);
        Packed::from_words(&self.words).filter(|packed| packed.words.len() < rows.len())
    }
}
