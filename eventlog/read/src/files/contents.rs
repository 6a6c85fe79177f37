//! A file's bytes, unpacked if the file is gzipped. Every reader gets its bytes from here.

use std::fs::File;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard};

use traceback_eventlog::recording::ReadAt;

use super::gzip::{Ending, Gzip};
use super::handle::Handle;
use crate::error::Fault;
use crate::locking::lock;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// Two files are compared in pieces of this size.
const COMPARED_BYTES: usize = 64 << 10;

/// A way of packing files that is recognised only to be refused by its name.
struct Packing {
    /// The bytes that give it away, and where they stand.
    magic: &'static [u8],
    offset: usize,
    what: &'static str,
}

const OTHER_PACKINGS: [Packing; 9] = [
    Packing { magic: b"\x28\xb5\x2f\xfd", offset: 0, what: "compressed with zstd" },
    Packing { magic: b"\xfd7zXZ\0", offset: 0, what: "compressed with xz" },
    Packing { magic: b"1AY&SY", offset: 4, what: "compressed with bzip2" },
    Packing { magic: b"\x04\x22\x4d\x18", offset: 0, what: "compressed with lz4" },
    Packing { magic: b"\x1f\x9d", offset: 0, what: "compressed with compress" },
    Packing { magic: GZIP_MAGIC, offset: 0, what: "compressed twice" },
    Packing { magic: b"7z\xbc\xaf\x27\x1c", offset: 0, what: "a compressed 7z archive" },
    Packing { magic: b"ustar\0", offset: 257, what: "a tar archive" },
    Packing { magic: b"ustar  \0", offset: 257, what: "a tar archive" },
];
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// Each packing's magic lies within this much of the start.
const MAGIC_BYTES: usize = 512;

/// An open file. A clone reads the same file from a position of its own.
#[derive(Clone)]
pub struct Contents {
    store: Arc<Store>,
    /// Where [`Read::read`] goes on.
    position: u64,
}

enum Store {
    Plain(Arc<File>),
    Gzip(Box<Mutex<Gzip>>),
}

impl Contents {
    pub fn of(handle: &Handle) -> Result<Self, Fault> {
        let file = handle.file()?;
        let mut magic = [0; GZIP_MAGIC.len()];
        file.fill(&mut magic, 0)?;
        let store = if magic == GZIP_MAGIC {
            Store::Gzip(Box::new(Mutex::new(Gzip::new(file))))
        } else {
            Store::Plain(file)
        };
        Ok(Self { store: Arc::new(store), position: 0 })
    }

    /// Fails if the bytes are still packed in some way.
    pub fn refuse_other_packings(&self) -> Result<(), Fault> {
        let mut start = [0; MAGIC_BYTES];
        self.fill(&mut start, 0)?;
        if start.starts_with(ZIP_MAGIC) {
            return Err(Fault::malformed(
                "it is a compressed zip archive or a spreadsheet's own file; unpack it, or save it as CSV",
            ));
        }
        match OTHER_PACKINGS.iter().find(|packing| start[packing.offset..].starts_with(packing.magic)) {
            Some(Packing { what, .. }) => {
                Err(Fault::malformed(format!("it is {what}; unpack it first, since only gzip is read")))
            }
            None => Ok(()),
        }
    }

    /// For a gzip file, how many of its own bytes have been read.
    pub fn packed_offset(&self) -> Option<u64> {
        self.gzip().map(|gzip| gzip.packed_offset())
    }

    /// What there is to say of a gzip file that has been read to its end.
    pub fn remarks(&self) -> Vec<String> {
        let remark = match self.gzip().and_then(|gzip| gzip.ending()) {
            None | Some(Ending::Whole) => return Vec::new(),
            Some(Ending::Cut) => "the gzip file is cut short, and is read as far as it goes",
            Some(Ending::Damaged) => {
                "the gzip file is damaged, so its end may be missing and its values may be wrong"
            }
        };
        vec![remark.to_owned()]
    }

    pub fn is_gzipped(&self) -> bool {
        self.gzip().is_some()
    }

    fn gzip(&self) -> Option<MutexGuard<'_, Gzip>> {
        match &*self.store {
            Store::Plain(_) => None,
            Store::Gzip(gzip) => Some(lock(gzip)),
        }
    }

    /// How many bytes there are. A gzip file has to be unpacked to tell.
    pub fn length(&self) -> io::Result<u64> {
        match &*self.store {
            Store::Plain(file) => Ok(file.metadata()?.len()),
            Store::Gzip(_) => io::copy(&mut Self { position: 0, ..self.clone() }, &mut io::sink()),
        }
    }

    /// Whether the file `other` has all the bytes of `own`, and is the better one to read. That is the longer
    /// one; between equals it is the one that is not gzipped, and then the paths decide.
    pub fn is_lesser_copy(own: &Handle, other: &Handle) -> bool {
        let compare = || -> Result<bool, Fault> {
            let (own_contents, other_contents) = (Self::of(own)?, Self::of(other)?);
            if !own_contents.is_start_of(&other_contents)? {
                return Ok(false);
            }
            let own_merit = (own_contents.length()?, !own_contents.is_gzipped(), &own.path);
            Ok(own_merit < (other_contents.length()?, !other_contents.is_gzipped(), &other.path))
        };
        // A file that cannot be compared is kept, so that reading it says what is wrong.
        compare().unwrap_or(false)
    }

    /// Whether `other` starts with all of these bytes.
    fn is_start_of(&self, other: &Self) -> io::Result<bool> {
        let mut own_piece = vec![0; COMPARED_BYTES];
        let mut other_piece = vec![0; COMPARED_BYTES];
        let mut offset = 0;
        loop {
            let length = self.fill(&mut own_piece, offset)?;
            let other_length = other.fill(&mut other_piece[..length], offset)?;
            if own_piece[..length] != other_piece[..other_length] {
                return Ok(false);
            }
            if length < COMPARED_BYTES {
                return Ok(true);
            }
            offset += length as u64;
        }
    }
}

impl ReadAt for Contents {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match &*self.store {
            Store::Plain(file) => file.fill(buffer, offset),
            Store::Gzip(gzip) => lock(gzip).fill(buffer, offset),
        }
    }
}

impl Read for Contents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}
