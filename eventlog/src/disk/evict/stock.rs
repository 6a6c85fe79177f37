//! Remembers each archive's holdings, so that it is read through only once.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::choice::Choice;
use super::holdings::Holdings;
use crate::disk::archive::{Archive, open_regular_file};
use crate::recording::Part;

/// What tells a file from any other, and from itself before a change, whatever it is called.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fingerprint {
    inode: u64,
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Fingerprint {
    fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), bytes: metadata.len(), modified: metadata.modified().ok() }
    }
}

/// An archive with evidence, and what is in it.
pub(in crate::disk) struct Shelved {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
    pub part: Option<Part>,
    pub holdings: Arc<Holdings>,
    fingerprint: Fingerprint,
}

impl Shelved {
    pub fn is_thinned(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.thinned)
    }

    /// Whether `next` is the next of the same series, with no hole between them.
    pub fn is_directly_before(&self, next: &Self) -> bool {
        let (Some(part), Some(next)) = (&self.part, &next.part) else { return false };
        part.series == next.series && part.last.checked_add(1) == Some(next.first)
    }

    pub fn open(&self) -> io::Result<File> {
        open_regular_file(&self.path).ok_or(io::ErrorKind::NotFound.into())
    }
}

/// What has been read of one file.
#[derive(Clone)]
struct Known {
    part: Option<Part>,
    holdings: Arc<Holdings>,
}

impl Known {
    fn read(file: &File) -> Self {
        Self {
            part: Part::of(file).ok().flatten(),
            holdings: Arc::new(Holdings::of(file).unwrap_or_default()),
        }
    }
}

#[derive(Default)]
pub(in crate::disk) struct Stock {
    /// It is never locked while a file is read.
    known: Mutex<HashMap<Fingerprint, Known>>,
}

impl Stock {
    /// `None` if the archive has gone.
    pub fn look_at(&self, archive: &Archive) -> Option<Shelved> {
        let file = archive.open()?;
        let fingerprint = Fingerprint::of(&file.metadata().ok()?);
        let remembered = self.lock().get(&fingerprint).cloned();
        let known = remembered.unwrap_or_else(|| Known::read(&file));
        self.lock().entry(fingerprint).or_insert_with(|| known.clone());
        Some(Shelved {
            path: archive.path.clone(),
            bytes: fingerprint.bytes,
            modified: fingerprint.modified.unwrap_or(SystemTime::UNIX_EPOCH),
            part: known.part,
            holdings: known.holdings,
            fingerprint,
        })
    }

    /// Looks at all of `archives`, and forgets every other file.
    pub fn shelve<'a>(&self, archives: impl Iterator<Item = &'a Archive>) -> Vec<Shelved> {
        let files: Vec<Shelved> = archives.filter_map(|archive| self.look_at(archive)).collect();
        self.lock().retain(|fingerprint, _| files.iter().any(|file| file.fingerprint == *fingerprint));
        files
    }

    /// Takes in a file that was just thinned by `choice`. Whatever of it still looks spare is there for
    /// another rule's sake, and is marked so that the file is not thinned again for nothing.
    pub(super) fn settle(&self, file: &File, choice: &Choice) {
        let Ok(metadata) = file.metadata() else { return };
        let mut known = Known::read(file);
        for (holder, holding) in &mut Arc::make_mut(&mut known.holdings).rules {
            holding.settled = choice.settlement(holder, holding);
        }
        self.lock().insert(Fingerprint::of(&metadata), known);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Fingerprint, Known>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
