//! Appends to a file through a mapping of its end.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{Ordering, fence};

use memmap2::{Advice, MmapMut, MmapOptions};
use rustix::fs::FallocateFlags;
use rustix::io::Errno;

/// Gives `range` of the file its disk blocks. Storing into a mapped hole on a full disk is a SIGBUS.
pub(super) fn reserve(file: &File, range: Range<u64>) -> io::Result<()> {
    let length = range.end - range.start;
    match rustix::fs::fallocate(file, FallocateFlags::empty(), range.start, length) {
        Err(Errno::OPNOTSUPP) => file.write_all_at(&vec![0; length as usize], range.start),
        other => Ok(other?),
    }
}

/// A mapped part of a file, all of which has been reserved.
pub(super) struct Window {
    map: MmapMut,
    start: u64,
}

impl Window {
    /// `alignment` is a multiple of the page size.
    pub fn map(file: &File, range: Range<u64>, alignment: u64) -> io::Result<Self> {
        let start = range.start - range.start % alignment;
        // SAFETY: this process alone writes the file, under its path's lock. Truncation by another
        // process is looked for before each block; the docs state the moment of risk that remains.
        let map =
            unsafe { MmapOptions::new().offset(start).len((range.end - start) as usize).map_mut(file) }?;
        Ok(Self { map, start })
    }

    /// Asks for the file to be cached in huge pages, which costs the kernel far less for each byte.
    pub fn prefer_huge_pages(&self) {
        let _ = self.map.advise(Advice::HugePage);
    }

    /// Stores records from `offset` on. Each one's first four bytes go last, so that a reader or a
    /// crash meets either a whole record or zeros.
    pub fn store(&mut self, offset: u64, records: &[&[u8]]) -> io::Result<()> {
        let (mut at, length) =
            ((offset - self.start) as usize, records.iter().map(|record| record.len()).sum());
        // One call instead of a fault for each page, and an error where a fault would be a SIGBUS.
        // Kernels before 5.14 lack it.
        if let Err(error) = self.map.advise_range(Advice::PopulateWrite, at, length)
            && error.kind() != io::ErrorKind::InvalidInput
        {
            return Err(error);
        }
        for (first, rest) in records.iter().filter_map(|record| record.split_first_chunk::<4>()) {
            self.map[at + 4..][..rest.len()].copy_from_slice(rest);
            fence(Ordering::Release);
            self.map[at..][..4].copy_from_slice(first);
            fence(Ordering::Release);
            at += 4 + rest.len();
        }
        Ok(())
    }
}
