//! The cells of one line, kept as that line is: in one string, with one byte after each cell.

use super::numbers::plain_number_in;

/// What follows a cell that was not taken straight from a line.
const SEPARATOR: char = ',';

#[derive(Clone, Default)]
pub struct Cells {
    text: String,
    /// Where in `text` each cell starts, and then where one more would. It is empty if there are no cells.
    starts: Vec<u32>,
    /// How many line ends there are within cells.
    line_ends: u64,
}

impl Cells {
    /// Becomes the cells of `line`, which has a line end as its last byte, and no other. A quote in it is plain text.
    pub fn split(&mut self, line: &str, delimiter: u8) {
        self.clear();
        self.text.push_str(line);
        self.starts.push(0);
        let (blocks, rest) = line.as_bytes().as_chunks::<BLOCK_BYTES>();
        let mut last_block = [b'\n'; BLOCK_BYTES];
        last_block[..rest.len()].copy_from_slice(rest);
        for (index, block) in blocks.iter().chain([&last_block]).enumerate() {
            let mut places = places_of(delimiter, block);
            self.starts.extend((0..places.count_ones()).map(|_| {
                let place = places.trailing_zeros();
                places &= places - 1;
                (index * BLOCK_BYTES) as u32 + place + 1
            }));
        }
        self.starts.push(line.len() as u32);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.starts.clear();
        self.line_ends = 0;
    }

    pub fn push(&mut self, cell: &str) {
        if self.starts.is_empty() {
            self.starts.push(0);
        }
        self.text.push_str(cell);
        self.text.push(SEPARATOR);
        self.starts.push(self.text.len() as u32);
        self.line_ends += cell.matches('\n').count() as u64;
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    #[inline]
    pub fn get(&self, column: usize) -> Option<&str> {
        let &[start, next_start] = self.starts.get(column..)?.first_chunk()?;
        self.text.get(start as usize..next_start as usize - 1)
    }

    /// The number in a cell of digits and nothing else.
    #[inline(always)]
    pub fn plain_number(&self, column: usize) -> Option<u64> {
        let &[start, next_start] = self.starts.get(column..)?.first_chunk()?;
        plain_number_in(self.text.as_bytes(), start as usize..next_start as usize - 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|column| self.get(column))
    }

    pub fn line_ends(&self) -> u64 {
        self.line_ends
    }

    pub fn text_bytes(&self) -> usize {
        self.text.len()
    }
}

impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && (0..self.len()).all(|column| self.get(column) == other.get(column))
    }
}

impl<'a> FromIterator<&'a str> for Cells {
    fn from_iter<I: IntoIterator<Item = &'a str>>(texts: I) -> Self {
        let mut cells = Self::default();
        texts.into_iter().for_each(|text| cells.push(text));
        cells
    }
}

/// One word has a bit for each of so many bytes.
const BLOCK_BYTES: usize = 64;

/// A bit for each byte of `block`, which is set if that is the `wanted` one. No branch depends on the bytes.
#[inline]
fn places_of(wanted: u8, block: &[u8; BLOCK_BYTES]) -> u64 {
    /// Multiplying by this brings the lowest bit of each byte of a word to its top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags = block.map(|byte| u8::from(byte == wanted));
    let gathered =
        flags.as_chunks().0.iter().map(|&eight| u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56);
    gathered.enumerate().fold(0, |places, (index, bits)| places | bits << (8 * index))
}
