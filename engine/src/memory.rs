//! Large buffers of words, anonymous or in a file. The sampler's have every page present from the start.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut, Range};
use std::slice;

use memmap2::{Advice, MmapMut, MmapOptions, MmapRaw};

use crate::sync::AtomicU64;

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A part of a file whose blocks are reserved, or `None` for anonymous memory.
pub(crate) type Backing<'a> = Option<(&'a File, u64)>;

/// Zeroed and page-aligned.
struct Mapping {
    map: MmapRaw,
    words: usize,
}

impl Mapping {
    fn new(words: usize, backing: Backing, present: bool) -> io::Result<Self> {
        let mut options = MmapOptions::new();
        // Whole huge pages spare the TLB, and the kernel aligns only such a length.
        let is_large = backing.is_none() && words * 8 > HUGE_PAGE_BYTES;
        options.len(if is_large { (words * 8).next_multiple_of(HUGE_PAGE_BYTES) } else { words * 8 });
        let mut map: MmapMut = match backing {
            // SAFETY: the file was just made by this process, which holds its path's lock.
            Some((file, offset)) => unsafe { options.offset(offset).map_mut(file) }?,
            None => options.map_anon()?,
        };
        // Only advice: the loop does the same for a kernel that takes neither.
        let _ = map.advise(Advice::HugePage);
        if present && map.advise(Advice::PopulateWrite).is_err() {
            map.iter_mut().step_by(4096).for_each(|byte| *std::hint::black_box(byte) = 0);
        }
        Ok(Self { map: map.into(), words })
    }

    fn start(&self) -> *mut u64 {
        self.map.as_mut_ptr().cast()
    }
}

/// Words with one owner.
pub(crate) struct Words(Mapping);

impl Words {
    pub fn new(words: usize, backing: Backing) -> io::Result<Self> {
        Mapping::new(words, backing, true).map(Self)
    }
}

impl Deref for Words {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        // SAFETY: the mapping holds that many aligned words, and is reached only through `self`.
        unsafe { slice::from_raw_parts(self.0.start(), self.0.words) }
    }
}

impl DerefMut for Words {
    fn deref_mut(&mut self) -> &mut [u64] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(self.0.start(), self.0.words) }
    }
}

/// Words that any thread may load and store.
#[cfg(not(loom))]
pub(crate) struct Atomics(Mapping);

#[cfg(not(loom))]
impl Atomics {
    pub fn new(words: usize, backing: Backing) -> io::Result<Self> {
        Mapping::new(words, backing, true).map(Self)
    }

    #[inline]
    pub fn all(&self) -> &[AtomicU64] {
        // SAFETY: the mapping holds that many aligned words, and they are reached only as atomics.
        unsafe { slice::from_raw_parts(self.0.start().cast(), self.0.words) }
    }
}

#[cfg(loom)]
pub(crate) struct Atomics(Vec<AtomicU64>);

#[cfg(loom)]
impl Atomics {
    pub fn new(words: usize, _: Backing) -> io::Result<Self> {
        Ok(Self((0..words).map(|_| AtomicU64::new(0)).collect()))
    }

    pub fn all(&self) -> &[AtomicU64] {
        &self.0
    }
}

/// Words that threads hand to each other by range.
pub(crate) struct SharedWords {
    mapping: Mapping,
    /// One cell for each word, through which loom sees every access.
    #[cfg(loom)]
    accesses: Vec<loom::cell::UnsafeCell<()>>,
}

#[cfg(loom)]
// SAFETY: the cells hold nothing.
unsafe impl Sync for SharedWords {}

impl SharedWords {
    /// Unless `present`, a page is taken only when it is first used.
    pub fn new(words: usize, present: bool) -> io::Result<Self> {
        Ok(Self {
            mapping: Mapping::new(words, None, present)?,
            #[cfg(loom)]
            accesses: (0..words).map(|_| loom::cell::UnsafeCell::new(())).collect(),
        })
    }

    /// # Safety
    /// `range` is in bounds, and no thread writes it while the slice lives.
    pub unsafe fn get(&self, range: Range<usize>) -> &[u64] {
        debug_assert!(range.end <= self.mapping.words);
        #[cfg(loom)]
        self.accesses[range.clone()].iter().for_each(|cell| cell.with(|_| ()));
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.mapping.start().add(range.start), range.len()) }
    }

    /// # Safety
    /// The words from `at` are in bounds, and no other thread reads or writes them meanwhile.
    pub unsafe fn put(&self, at: usize, words: &[u64]) {
        debug_assert!(at + words.len() <= self.mapping.words);
        #[cfg(loom)]
        self.accesses[at..at + words.len()].iter().for_each(|cell| cell.with_mut(|_| ()));
        // SAFETY: the caller's promise.
        unsafe { self.mapping.start().add(at).copy_from_nonoverlapping(words.as_ptr(), words.len()) }
    }
}
