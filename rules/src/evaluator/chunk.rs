//! Up to 64 neighbouring rows, so that one word holds a bit for each, and the rows that they look back to.

use std::cmp::Ordering;

pub(super) const CHUNK_ROWS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub ring: &'a [u64],
    /// The chunk's own words.
    pub words: &'a [u64],
    pub width: usize,
    pub len: usize,
    /// The ring's row at which the chunk starts.
    pub first: usize,
    /// Rows of history before it.
    pub held: usize,
    /// Where in a row the mask words start, if it has any.
    pub masks: Option<usize>,
}

impl Chunk<'_> {
    /// A bit for each row.
    pub fn all(&self) -> u64 {
        u64::MAX >> (CHUNK_ROWS - self.len)
    }

    pub fn sample(&self, row: usize) -> u64 {
        self.words[row * self.width]
    }

    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.width..(row + 1) * self.width]
    }

    /// The rows for which `test` holds.
    #[inline]
    pub fn rows_where(&self, test: impl Fn(&[u64]) -> bool) -> u64 {
        self.words.chunks_exact(self.width).rfold(0, |bits, row| bits * 2 + u64::from(test(row)))
    }

    /// The rows numbered `sample` or later.
    pub fn rows_from(&self, sample: u64) -> u64 {
        if self.sample(0) >= sample {
            self.all()
        } else if self.sample(self.len - 1) < sample {
            0
        } else {
            self.rows_where(|row| row[0] >= sample)
        }
    }

    /// The rows that lack a value for `column`.
    pub fn missing(&self, column: usize) -> u64 {
        let Some(masks) = self.masks else { return 0 };
        self.rows_where(|row| row[masks + column / 64] >> (column % 64) & 1 == 1)
    }

    /// Where in the ring a row starts. Position 0 is the oldest row held.
    fn offset(&self, position: usize) -> usize {
        let (ahead, behind) = ((self.first + position) * self.width, self.held * self.width);
        if ahead >= behind { ahead - behind } else { ahead + self.ring.len() - behind }
    }

    pub fn sample_at(&self, position: usize) -> u64 {
        self.ring[self.offset(position)]
    }

    /// The last position from `from` to `to` whose sample is at most `sample`, else `from`.
    fn seek(&self, mut from: usize, mut to: usize, sample: u64) -> usize {
        // Galloping: the answer is nearly always the next row, but a gap of any size costs a logarithm.
        let mut stride = 1;
        while from < to {
            let probe = from + stride.min((to - from).div_ceil(2));
            match self.sample_at(probe).cmp(&sample) {
                Ordering::Less => (from, stride) = (probe, stride * 2),
                Ordering::Equal => return probe,
                Ordering::Greater => to = probe - 1,
            }
        }
        from
    }
}

/// For each row of a chunk, where the row one window earlier starts in the ring.
pub(super) struct LookBack {
    pub window: u64,
    /// Set where no sample is lost and the ring does not wrap: the rows follow each other from here.
    pub steady: Option<usize>,
    /// Otherwise, the nearest rows on either side of the wanted sample.
    pub earlier: [usize; CHUNK_ROWS],
    pub later: [usize; CHUNK_ROWS],
}

impl LookBack {
    pub fn new(window: u64) -> Self {
        Self { window, steady: None, earlier: [0; CHUNK_ROWS], later: [0; CHUNK_ROWS] }
    }

    /// Returns false while the history is shorter than the window, so that no row has a verdict.
    #[inline]
    pub fn aim(&mut self, chunk: &Chunk) -> bool {
        let last = chunk.sample(chunk.len - 1);
        let rows_back = usize::try_from(self.window).unwrap_or(usize::MAX);
        let start = chunk.held.saturating_sub(rows_back);
        let offset = chunk.offset(start);
        let span = last.wrapping_sub(chunk.ring[offset]);
        let unbroken = chunk.held >= rows_back && span == self.window + (chunk.len as u64 - 1);
        self.steady = (unbroken && offset + chunk.words.len() <= chunk.ring.len()).then_some(offset);
        if self.steady.is_none() && span >= self.window {
            self.aim_each_row(chunk, start);
        }
        span >= self.window
    }

    fn aim_each_row(&mut self, chunk: &Chunk, mut position: usize) {
        for row in 0..chunk.len {
            let (wanted, own) = (chunk.sample(row).saturating_sub(self.window), chunk.held + row);
            position = chunk.seek(position, own, wanted);
            let exact = chunk.sample_at(position) >= wanted;
            self.earlier[row] = chunk.offset(position);
            self.later[row] = chunk.offset(if exact { position } else { own.min(position + 1) });
        }
    }

    /// The row one window before `row`, from the given side of a gap.
    pub fn row<'a>(&self, chunk: &Chunk<'a>, row: usize, later: bool) -> &'a [u64] {
        let offset = match self.steady {
            Some(offset) => offset + row * chunk.width,
            None if later => self.later[row],
            None => self.earlier[row],
        };
        &chunk.ring[offset..offset + chunk.width]
    }

    /// The rows for which `test` holds, given each and the one a window before it.
    #[inline(always)]
    pub fn rows_where(&self, chunk: &Chunk, later: bool, test: impl Fn(&[u64], &[u64]) -> bool) -> u64 {
        let rows = chunk.words.chunks_exact(chunk.width);
        match self.steady {
            Some(at) => {
                let old = chunk.ring[at..at + chunk.words.len()].chunks_exact(chunk.width);
                rows.zip(old).rfold(0, |bits, (now, old)| bits * 2 + u64::from(test(now, old)))
            }
            None => rows
                .enumerate()
                .rfold(0, |bits, (row, now)| bits * 2 + u64::from(test(now, self.row(chunk, row, later)))),
        }
    }
}
