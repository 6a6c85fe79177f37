//! The latest rows of a stream.

/// Keeps up to a fixed number of rows, and takes memory only as they come.
#[derive(Clone, Debug)]
pub struct RowRing {
    words: Vec<u64>,
    width: usize,
    capacity_words: usize,
    /// Where the oldest row starts, once the ring is full.
    oldest: usize,
}

impl RowRing {
    /// For `rows` rows of `width` words.
    pub fn new(width: usize, rows: u64) -> Self {
        let capacity_words = usize::try_from(rows.max(1)).unwrap_or(usize::MAX).saturating_mul(width);
        Self { words: Vec::new(), width, capacity_words, oldest: 0 }
    }

    /// Adds whole rows, forgetting the oldest.
    pub fn push(&mut self, rows: &[u64]) {
        let (growth, mut rows) = rows.split_at(rows.len().min(self.capacity_words - self.words.len()));
        self.words.extend_from_slice(growth);
        while !rows.is_empty() {
            let piece;
            (piece, rows) = rows.split_at(rows.len().min(self.capacity_words - self.oldest));
            self.words[self.oldest..][..piece.len()].copy_from_slice(piece);
            self.oldest = (self.oldest + piece.len()) % self.capacity_words;
        }
    }

    /// Rows held.
    pub fn count(&self) -> usize {
        self.words.len() / self.width
    }

    /// Row `index`, from 0 for the oldest to below [`RowRing::count`].
    pub fn row(&self, index: usize) -> &[u64] {
        let at = self.oldest + index * self.width;
        &self.words[at.checked_sub(self.words.len()).unwrap_or(at)..][..self.width]
    }

    /// The index of the first row numbered `sample` or later; [`RowRing::count`] if there is none.
    pub fn seek(&self, sample: u64) -> usize {
        let (mut low, mut high) = (0, self.count());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.row(middle)[0] < sample { (middle + 1, high) } else { (low, middle) };
        }
        low
    }
}
