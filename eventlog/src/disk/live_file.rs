//! The one file that an output is writing, and the two ways of adding to it.
//!
//! Text, and the header of a recording, go through `write`. A recording's records are stored through a
//! mapping. Either way the budget is asked before the file grows.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use rustix::fs::OFlags;

use super::budget::Budget;
use super::growth::Growth;
use super::kind::{Content, Kind};
use super::mapped::{self, Window};
use crate::recording;

/// What tells one file from another, whatever it is called.
#[derive(PartialEq, Eq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// What other programs, such as logrotate, have done to the file.
pub(super) struct Tampering {
    /// Whether it is no longer the file at its path.
    pub is_moved: bool,
    /// Its length, if that is less than we made it.
    pub truncated_to: Option<u64>,
}

pub(super) fn total_bytes(parts: &[&[u8]]) -> u64 {
    parts.iter().map(|part| part.len() as u64).sum()
}

/// An open file, which was empty when we took it.
pub(super) struct LiveFile {
    /// It is shared with the thread that syncs it.
    pub file: Arc<File>,
    /// Whether a header must be written before anything else.
    pub needs_preamble: bool,
    /// Whether anything more than a header has been written.
    pub has_evidence: bool,
    kind: Kind,
    budget: Arc<Budget>,
    identity: Identity,
    /// Where the next byte goes.
    written: u64,
    /// The file's length, which for a recording runs ahead of what is written.
    reserved: u64,
    /// The mapping of a recording's end, up to `reserved`. It is made when it is first needed.
    window: Option<Window>,
    growth: Growth,
}

impl LiveFile {
    pub fn new(file: File, kind: Kind, budget: Arc<Budget>) -> io::Result<Self> {
        if kind == Kind::Text {
            // After logrotate's copytruncate, the next line must land at the start and not after a hole.
            rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
        }
        Ok(Self {
            identity: Identity::of(&file.metadata()?),
            file: Arc::new(file),
            needs_preamble: true,
            has_evidence: false,
            kind,
            budget,
            written: 0,
            reserved: 0,
            window: None,
            growth: Growth::new(),
        })
    }

    /// Looks at what has become of the file, which was created at `path`.
    pub fn tampering(&self, path: &Path) -> io::Result<Tampering> {
        let at_path = fs::symlink_metadata(path).ok().filter(|there| Identity::of(there) == self.identity);
        let length = match &at_path {
            Some(metadata) => metadata.len(),
            None => self.file.metadata()?.len(),
        };
        Ok(Tampering {
            is_moved: at_path.is_none(),
            truncated_to: (length < self.reserved).then_some(length),
        })
    }

    /// Carries on, with a new header, in a text log that has been cut to `length`.
    pub fn restart_at(&mut self, length: u64) {
        self.written = length;
        self.reserved = length;
        self.needs_preamble = true;
    }

    /// Whether it should rotate before `coming` more bytes. A file with only a header takes any amount,
    /// since the next file would have no more room.
    pub fn is_too_full_for(&self, coming: u64) -> bool {
        self.has_evidence && self.written + coming > self.budget.file_bytes(self.kind)
    }

    /// Adds `parts` with a system call. If that stops part of the way, the file is cut back to what it was.
    pub fn write(&mut self, parts: &[&[u8]], content: Content) -> io::Result<()> {
        let end = self.written + total_bytes(parts);
        // Even a recording that stays empty gets a closing record, which must fit the budget too.
        let closing_bytes = if self.kind == Kind::Recording { recording::closing_record().len() } else { 0 };
        self.budget.resize(self.kind, end + closing_bytes as u64, content)?;
        if let Err(error) = self.write_at_end(parts) {
            if self.file.metadata()?.len() > self.written {
                self.file.set_len(self.written)?;
            }
            return Err(error);
        }
        self.written = end;
        self.reserved = end;
        Ok(())
    }

    fn write_at_end(&self, parts: &[&[u8]]) -> io::Result<()> {
        if self.kind == Kind::Recording {
            return self.file.write_all_at(&parts.concat(), self.written);
        }
        let mut appending: &File = &self.file;
        for part in parts {
            appending.write_all(part)?;
        }
        Ok(())
    }

    /// Adds `records` to a recording through its mapping, which is aligned to `page_bytes`.
    pub fn write_mapped(&mut self, records: &[&[u8]], page_bytes: u64) -> io::Result<()> {
        let end = self.written + total_bytes(records);
        // The closing record's room is always there, so that a full disk cannot refuse it.
        let needed = end + recording::closing_record().len() as u64;
        self.growth.observe(self.written);
        if needed > self.reserved {
            self.make_room(needed, page_bytes)?;
        }
        let window = match &mut self.window {
            Some(window) => window,
            unmapped => unmapped.insert(Window::map(&self.file, self.written..self.reserved, page_bytes)?),
        };
        if self.growth.is_flood() {
            window.prefer_huge_pages();
        }
        window.store(self.written, records)?;
        self.written = end;
        Ok(())
    }

    /// Lengthens the file by a whole step, or only to `needed` if the budget or the disk refuses that.
    fn make_room(&mut self, needed: u64, page_bytes: u64) -> io::Result<()> {
        let rotates_at = self.budget.file_bytes(self.kind);
        let roomy = self.growth.length_beyond(needed, page_bytes).min(rotates_at).max(needed);
        self.window = None;
        if self.lengthen_to(roomy).is_ok() {
            return Ok(());
        }
        self.lengthen_to(needed)
    }

    fn lengthen_to(&mut self, length: u64) -> io::Result<()> {
        self.budget.resize(self.kind, length, Content::Evidence)?;
        mapped::reserve(&self.file, self.reserved..length)?;
        self.reserved = length;
        Ok(())
    }

    /// Marks a recording as closed and trims its unused end. Returns the file if that has changed it.
    /// A recording that cannot be marked or trimmed is still sound, so nothing here can fail.
    pub fn close(mut self) -> Option<Arc<File>> {
        self.window = None;
        if self.kind == Kind::Text || self.needs_preamble {
            return None;
        }
        let is_whole = self.file.metadata().is_ok_and(|metadata| metadata.len() >= self.reserved);
        if !is_whole {
            return None;
        }
        let closing = recording::closing_record();
        if self.file.write_all_at(&closing, self.written).is_ok() {
            self.written += closing.len() as u64;
        }
        let _ = self.file.set_len(self.written);
        Some(self.file)
    }
}
