//! Remembers where a recording has nothing but sound blocks, so that a later reading can jump over those that it does not want.
//!
//! A command reads its files several times, often for a few seconds out of hours. The first reading checks every byte, and
//! leaves a map of *stretches*. Anything but a block ends a stretch, so no note, header or damage is ever jumped over.
//!
//! ```text
//! records     Header | Rows | Rows | Rows | Notes | Rows | Rows | Rows | Rows | Close
//! stretches          |--------------------|       |-------------|-------------|
//! ```

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A stretch ends once it is this long and has this many blocks, which bounds what is read needlessly on each side of
/// the wanted ones. A skim reads its first and last, so with few blocks it would save nothing.
const FULL_BYTES: u64 = 256 << 10;
const FULL_BLOCKS: usize = 16;
/// A shorter one is not worth remembering.
const LEAST_BYTES: u64 = 16 << 10;
/// This bounds the memory for each file. It is enough for 16 GiB at least, and the rest is simply read.
const MOST_STRETCHES: usize = 1 << 16;

/// What is known of one sound block.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlockFacts {
    pub track: u16,
    /// Where its record starts.
    pub offset: u64,
    pub first_sample: u64,
    pub last_sample: u64,
    /// The time of its first row.
    pub first_ns: u64,
}

/// One track's blocks in a stretch. From each to the next, neither the numbers nor the times fall.
#[derive(Clone, Copy, Debug)]
pub(super) struct TrackPart {
    first: BlockFacts,
    pub last: BlockFacts,
}

#[derive(Debug, Default)]
pub(super) struct Stretch {
    pub bytes: Range<u64>,
    pub tracks: Vec<TrackPart>,
    blocks: usize,
}

impl Stretch {
    pub fn has_any(&self, tracks: &RangeInclusive<u16>, samples: &RangeInclusive<u64>) -> bool {
        self.tracks.iter().any(|TrackPart { first, last }| {
            tracks.contains(&first.track)
                && first.first_sample <= *samples.end()
                && last.last_sample >= *samples.start()
        })
    }

    /// The first place from `offset` on where a track's first or last block is, or else the end. Those bound the others' times.
    pub fn next_landmark(&self, offset: u64) -> u64 {
        let landmarks = self.tracks.iter().flat_map(|part| [part.first.offset, part.last.offset]);
        landmarks.filter(|&landmark| landmark >= offset).min().unwrap_or(self.bytes.end)
    }

    fn length(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    fn can_take(&self, block: &BlockFacts) -> bool {
        let follows =
            |last: &BlockFacts| last.last_sample < block.first_sample && last.first_ns <= block.first_ns;
        let is_in_order =
            self.tracks.iter().all(|part| part.last.track != block.track || follows(&part.last));
        let is_full = self.length() >= FULL_BYTES && self.blocks >= FULL_BLOCKS;
        block.offset == self.bytes.end && !is_full && is_in_order
    }
}

/// The stretches of one file, which its readers share. A recorder only appends to a file, so they stay true.
#[derive(Clone, Debug, Default)]
pub struct Atlas(Arc<Mutex<BTreeMap<u64, Arc<Stretch>>>>);

impl Atlas {
    /// They are listed by their starts, and none overlaps another.
    fn stretches(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Stretch>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, stretch: Stretch) {
        let mut stretches = self.stretches();
        let before = stretches.range(..stretch.bytes.end).next_back();
        let is_new = before.is_none_or(|(_, known)| known.bytes.end <= stretch.bytes.start);
        if is_new && stretches.len() < MOST_STRETCHES {
            stretches.insert(stretch.bytes.start, Arc::new(stretch));
        }
    }
}

/// One reader's use of an atlas: it looks up where it is, and adds what it finds.
pub(super) struct Surveyor {
    atlas: Atlas,
    /// The blocks that it has just read.
    growing: Stretch,
}

impl Surveyor {
    pub fn new(atlas: Atlas) -> Self {
        Self { atlas, growing: Stretch::default() }
    }

    pub fn stretch_at(&self, offset: u64) -> Option<Arc<Stretch>> {
        let stretches = self.atlas.stretches();
        let (_, stretch) = stretches.range(..=offset).next_back()?;
        stretch.bytes.contains(&offset).then(|| stretch.clone())
    }

    /// Takes a sound block, whose record ends at `end`.
    pub fn add(&mut self, block: BlockFacts, end: u64) {
        // The atlas would refuse the whole of a stretch that overlaps one that it has.
        if self.stretch_at(block.offset).is_some() {
            return self.end_stretch();
        }
        if !self.growing.can_take(&block) {
            self.end_stretch();
            self.growing.bytes.start = block.offset;
        }
        self.growing.bytes.end = end;
        self.growing.blocks += 1;
        match self.growing.tracks.iter_mut().find(|part| part.last.track == block.track) {
            Some(part) => part.last = block,
            None => self.growing.tracks.push(TrackPart { first: block, last: block }),
        }
    }

    fn end_stretch(&mut self) {
        let stretch = std::mem::take(&mut self.growing);
        if stretch.length() >= LEAST_BYTES {
            self.atlas.add(stretch);
        }
    }
}

impl Drop for Surveyor {
    fn drop(&mut self) {
        self.end_stretch();
    }
}
