//! Rows that are packed where they were sampled, while they are still in that core's cache. They cross to
//! another core at a fraction of their size, and join a block of the recording as they are.
//!
//! A queue carries words, so packed rows are words too. Here are 257 rows of 5 words, whose two groups came
//! to 100 bytes. They take 26 words in place of 1,285:
//!
//! ```text
//! words    0     1      2             3 to 7      8 to 12    13 to 25
//!          rows  width  group bytes   first row   last row   the groups of all rows but the first
//!          257   5      100
//! ```
//!
//! The last row is in the groups too. It is repeated so that a gap can name its sample, and a block can go
//! on from it, without anything being unpacked.

use super::group::Group;
use super::unpack::unpack_groups;

/// Fewer rows would spend too much on the tags of a group, and are better gathered by the writer.
const LEAST_ROWS: usize = 96;
/// The most groups that are packed at once.
const MOST_GROUPS: usize = 4;
/// Wide rows go in fewer groups, of about so many words in all, so that they are likely to fit a block.
const MOST_WORDS: usize = 96 << 10;
/// The words that hold the numbers of rows, of words in a row, and of bytes in the groups.
const COUNT_WORDS: usize = 3;
const WORD_BYTES: usize = size_of::<u64>();

/// The words before the groups: the counts, the first row and the last.
fn front_words(width: usize) -> usize {
    COUNT_WORDS + 2 * width
}

/// Some rows, packed: the first and the last whole, and the groups of all rows after the first.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    /// All of it. The other fields are read from these words.
    words: &'a [u64],
    /// How many rows there are, with the first.
    pub(crate) rows: usize,
    pub(crate) first: &'a [u64],
    pub(crate) last: &'a [u64],
    pub(crate) groups: &'a [u8],
}

impl<'a> Packed<'a> {
    /// The reverse of [`Packed::words`]. Words past its end are ignored. `None` if there are too few.
    pub fn from_words(words: &'a [u64]) -> Option<Self> {
        let (counts, mut rest) = words.split_first_chunk::<COUNT_WORDS>()?;
        let [rows, width, group_bytes] = counts.map(|count| count as usize);
        let first = rest.split_off(..width)?;
        let last = rest.split_off(..width)?;
        let groups = bytemuck::cast_slice(rest).get(..group_bytes)?;
        let words = &words[..front_words(width) + group_bytes.div_ceil(WORD_BYTES)];
        Some(Self { words, rows, first, last, groups })
    }

    /// The packed rows as words, for a queue to carry.
    pub fn words(self) -> &'a [u64] {
        self.words
    }

    /// How many words the rows have when unpacked, which is more than [`Packed::words`] has.
    pub fn unpacked_words(self) -> usize {
        self.rows * self.first.len()
    }

    /// Replaces the contents of `out` with the rows. `None` if the groups make no sense.
    pub(crate) fn unpack(self, out: &mut Vec<u64>) -> Option<()> {
        let width = self.first.len();
        out.resize(self.unpacked_words(), 0);
        out.get_mut(..width)?.copy_from_slice(self.first);
        unpack_groups(self.groups, width, out)
    }
}

/// Makes [`Packed`] rows. It allocates only when it is made.
pub struct Packer {
    /// The words in a row.
    width: usize,
    /// The most rows that it packs at once: the first, and some full groups.
    most_rows: usize,
    group: Group,
    /// Room for the largest result.
    words: Vec<u64>,
}

impl Packer {
    /// Makes a packer for rows of `width` words.
    pub fn new(width: usize) -> Self {
        let group = Group::new(width);
        let groups = (MOST_WORDS / (group.capacity() * width)).clamp(1, MOST_GROUPS);
        // The words do not start as zeros, so that their pages are present before sampling begins.
        let words = vec![1; front_words(width) + groups * group.most_bytes().div_ceil(WORD_BYTES)];
        Self { width, most_rows: 1 + groups * group.capacity(), group, words }
    }

    /// The most rows that it packs at once.
    pub fn most_rows(&self) -> usize {
        self.most_rows
    }

    /// The most words that it packs at once, which are a whole number of rows.
    pub fn most_words(&self) -> usize {
        self.most_rows * self.width
    }

    /// Packs whole rows. `None` if they are too few or too many, or would not get smaller.
    pub fn pack(&mut self, rows: &[u64]) -> Option<Packed<'_>> {
        let width = self.width;
        let least_words = LEAST_ROWS.min(self.most_rows) * width;
        if rows.len() < least_words || rows.len() > self.most_words() {
            return None;
        }
        let group_bytes = self.write_groups(rows);
        let counts = [rows.len() / width, width, group_bytes].map(|count| count as u64);
        self.words[..COUNT_WORDS].copy_from_slice(&counts);
        self.words[COUNT_WORDS..][..width].copy_from_slice(&rows[..width]);
        self.words[COUNT_WORDS + width..][..width].copy_from_slice(&rows[rows.len() - width..]);
        Packed::from_words(&self.words).filter(|packed| packed.words.len() < rows.len())
    }

    /// Writes the groups of all rows after the first, and returns how many bytes they took.
    fn write_groups(&mut self, rows: &[u64]) -> usize {
        let out: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words[front_words(self.width)..]);
        let (first, rest) = rows.split_at(self.width);
        self.group.follow(first);
        let mut length = 0;
        for rows in rest.chunks(self.group.capacity() * self.width) {
            length += self.group.pack_at_once(rows, &mut out[length..]);
        }
        length
    }
}
