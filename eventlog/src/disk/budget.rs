//! One bound on all of a log's files, kept by deleting the oldest.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::OFlags;

use super::Kind;
use crate::{Warn, recording, text};

/// Files of quiet runs that each output keeps, so that a restart loop cannot fill the folder.
const MAX_EMPTY_FILES: usize = 32;

/// An earlier file that we wrote.
struct Archive {
    path: PathBuf,
    kind: Kind,
    number: u64,
    bytes: u64,
    evidence: bool,
}

/// Shared by the two outputs.
pub struct Budget {
    limit: u64,
    /// Evidence leaves this much free, so that a restart's headers evict none of it.
    headroom: u64,
    paths: [Option<PathBuf>; 2],
    live: [AtomicU64; 2],
    archived: AtomicU64,
    /// Held while files are renamed or deleted.
    folders: Mutex<()>,
    warn: Warn,
}

impl Budget {
    /// `header_bytes` is about the size of one header. The paths are those of regular files.
    pub fn new(
        limit: u64,
        header_bytes: u64,
        text: Option<&Path>,
        recording: Option<&Path>,
        warn: Warn,
    ) -> Self {
        Self {
            limit,
            headroom: header_bytes * 4,
            paths: [text, recording].map(|path| path.map(Path::to_owned)),
            live: Default::default(),
            archived: AtomicU64::new(0),
            folders: Mutex::new(()),
            warn,
        }
    }

    /// The least limit under which headers and rows of this size can be written.
    pub fn least(header_bytes: u64, width: usize) -> u64 {
        (header_bytes * 16 + width as u64 * 2048).max(64 << 10)
    }

    /// Bytes in the live files and the earlier ones.
    pub fn used(&self) -> u64 {
        self.live.iter().chain([&self.archived]).map(|bytes| bytes.load(Relaxed)).sum()
    }

    /// A file rotates at this size.
    pub(super) fn file_bytes(&self, kind: Kind) -> u64 {
        self.limit / if kind == Kind::Text { 4 } else { 8 }
    }

    pub(super) fn recording_folder(&self) -> Option<&Path> {
        self.paths[Kind::Recording as usize].as_deref()?.parent()
    }

    fn lock(&self) -> MutexGuard<'_, ()> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `begin`, which retires the live file of `kind`, and then takes stock.
    pub(super) fn rotate<T>(&self, kind: Kind, begin: impl FnOnce() -> T) -> T {
        let _guard = self.lock();
        let begun = begin();
        let archives = self.scan();
        self.live[kind as usize].store(0, Relaxed);
        let empty: Vec<&Archive> =
            archives.iter().filter(|file| file.kind == kind && !file.evidence).collect();
        empty.iter().rev().skip(MAX_EMPTY_FILES).for_each(|file| self.delete(file));
        begun
    }

    /// Lets the live file of `kind` take `bytes` in all. Headers alone never displace evidence,
    /// unless the limit has been lowered.
    pub(super) fn resize(&self, kind: Kind, bytes: u64, evidence: bool) -> io::Result<()> {
        let limit = self.limit.saturating_sub(if evidence { self.headroom } else { 0 });
        let before = self.live[kind as usize].swap(bytes, Relaxed);
        if self.used() > limit && bytes > before {
            let _guard = self.lock();
            self.scan().iter().take_while(|_| self.used() > limit).for_each(|file| self.delete(file));
            if self.used() > limit {
                self.live[kind as usize].store(before, Relaxed);
                return Err(io::Error::new(io::ErrorKind::QuotaExceeded, "no room within --max-disk"));
            }
        }
        Ok(())
    }

    fn delete(&self, file: &Archive) {
        let path = file.path.display();
        let outcome = fs::remove_file(&file.path);
        if outcome.is_ok() {
            self.archived.fetch_sub(file.bytes, Relaxed);
        }
        (self.warn)(match outcome {
            Ok(()) if file.evidence => {
                format!("deleted {path} ({} bytes) to stay within --max-disk", file.bytes)
            }
            Ok(()) => format!("removed {path}, which held only a header"),
            Err(error) => format!("cannot remove {path}: {error}"),
        });
    }

    /// Our earlier files, in the order in which they go.
    fn scan(&self) -> Vec<Archive> {
        let mut archives = Vec::new();
        for (kind, live) in [Kind::Text, Kind::Recording].into_iter().zip(&self.paths) {
            let Some((live, folder)) = live.as_ref().and_then(|live| Some((live, live.parent()?))) else {
                continue;
            };
            let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            archives.extend(paths.filter_map(|path| identify(path, live, kind)));
        }
        archives.sort_by_key(|file| (file.evidence, file.kind, std::cmp::Reverse(file.number)));
        self.archived.store(archives.iter().map(|file| file.bytes).sum(), Relaxed);
        archives
    }
}

/// A file is ours only if both its name and its content say so.
fn identify(path: PathBuf, live: &Path, kind: Kind) -> Option<Archive> {
    let number: u64 = path.extension()?.to_str()?.parse().ok()?;
    if path != live.with_added_extension(number.to_string()) || !fs::symlink_metadata(&path).ok()?.is_file() {
        return None;
    }
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let file = File::options().read(true).custom_flags(flags).open(&path).ok()?;
    let bytes = file.metadata().ok()?.len();
    let evidence = match kind {
        Kind::Text => text::has_evidence(BufReader::new(file)),
        Kind::Recording => recording::has_evidence(&file),
    };
    Some(Archive { path, kind, number, bytes, evidence: evidence.ok()?? })
}
