//! An output as a series of files at one path.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use super::budget::Budget;
use super::kind::{Content, Kind};
use super::live_file::{LiveFile, total_bytes};
use super::place::Place;
use super::series;
use super::syncer::Syncer;
use crate::contents::Contents;
use crate::recording::{self, Part};
use crate::{Store, Warn};

/// Free space that the text log leaves to a recording on the same file system, or half of a smaller disk.
const RECORDING_RESERVE_BYTES: u64 = 16 << 20;
/// Writers are asked for appends small enough that a file holds this many, so that it rotates near its size.
const CHUNKS_IN_FILE: u64 = 8;
const MAX_CHUNK_BYTES: u64 = 256 << 10;

/// A [`Store`] that rotates, keeps to a [`Budget`], syncs, and follows logrotate.
pub struct LogFile {
    place: Place,
    kind: Kind,
    budget: Arc<Budget>,
    warn: Warn,
    /// It is started by the first evidence. A header alone is not worth a sync, so a quiet run has none.
    syncer: Option<Syncer>,
    /// `None` before the first append, and between one file and the next.
    live: Option<LiveFile>,
    /// The size of page to which mappings are aligned.
    page_bytes: u64,
    /// Whether this is a text log on the recording's file system, and so must leave it room.
    shares_recordings_disk: bool,
    /// For a recording, the live file's place in the series, or between files the next one's.
    part: Option<Part>,
    /// The bytes of the preambles that it has written.
    preamble_bytes: u64,
}

impl LogFile {
    /// Moves the earlier run's file aside. `place` is not a stream.
    pub fn begin(place: Place, kind: Kind, budget: Arc<Budget>, warn: Warn) -> io::Result<Self> {
        if !place.is_blank() {
            place.shift()?;
        }
        if kind == Kind::Recording {
            budget.take_stock();
        }
        let shares_recordings_disk = kind == Kind::Text
            && budget.recording_folder().is_some_and(|folder| disk_of(folder) == disk_of(place.folder()));
        let page_bytes = rustix::param::page_size() as u64;
        Ok(Self {
            place,
            kind,
            budget,
            warn,
            syncer: None,
            live: None,
            page_bytes,
            shares_recordings_disk,
            part: None,
            preamble_bytes: 0,
        })
    }

    /// Maps as a kernel with pages of this size must.
    pub fn set_page_size(&mut self, bytes: u64) {
        self.page_bytes = bytes.max(1).next_multiple_of(self.page_bytes);
    }

    /// Lets go of a file that was moved, deleted or cut, or that has no room for `coming` more bytes.
    fn check_live_file(&mut self, coming: u64) -> io::Result<()> {
        let Some(live) = &mut self.live else { return Ok(()) };
        let tampering = live.tampering(self.place.path())?;
        if let Some(length) = tampering.truncated_to {
            (self.warn)("the file was truncated; starting again with a header".to_owned());
            if self.kind == Kind::Recording {
                // A recording may have been cut inside a record, so nothing more is written to it.
                self.live = None;
                return Ok(());
            }
            live.restart_at(length);
        }
        if tampering.is_moved {
            (self.warn)("the file was moved or deleted; opening a new one".to_owned());
        }
        if tampering.is_moved || live.is_too_full_for(coming) {
            self.close_live_file();
        }
        Ok(())
    }

    fn close_live_file(&mut self) {
        if let Some(live) = self.live.take()
            && let Some(changed) = live.close()
        {
            self.sync_soon(&changed);
            if let Some(part) = &mut self.part
                && recording::contents(&*changed).is_ok_and(|contents| contents == Contents::Evidence)
            {
                *part = series::after(part);
            }
        }
    }

    fn create_live_file(&mut self) -> io::Result<LiveFile> {
        let file = self.budget.rotate(self.kind, || self.place.create())?;
        if self.kind == Kind::Recording && self.part.is_none() {
            self.part = Some(series::first_of_run(self.place.path()));
        }
        LiveFile::new(file, self.kind, self.budget.clone())
    }

    fn append_to(
        &mut self,
        live: &mut LiveFile,
        parts: &[&[u8]],
        preamble: &dyn Fn() -> Vec<u8>,
    ) -> io::Result<()> {
        if live.needs_preamble {
            let part = self.part.as_ref().map(Part::record).unwrap_or_default();
            let start: [&[u8]; 2] = [&preamble(), &part];
            live.write(&start, Content::Header)?;
            self.preamble_bytes += total_bytes(&start);
            live.needs_preamble = false;
        }
        if total_bytes(parts) == 0 {
            return Ok(());
        }
        if self.syncer.is_none() {
            self.syncer = Some(Syncer::spawn(self.warn.clone())?);
        }
        if self.shares_recordings_disk {
            check_recordings_reserve(&live.file, total_bytes(parts))?;
        }
        match self.kind {
            Kind::Text => live.write(parts, Content::Evidence)?,
            Kind::Recording => live.write_mapped(parts, self.page_bytes)?,
        }
        self.sync_soon(&live.file);
        if !live.has_evidence {
            live.has_evidence = true;
            self.sync_folder_soon();
        }
        Ok(())
    }

    fn sync_soon(&self, file: &Arc<File>) {
        if let Some(syncer) = &self.syncer {
            syncer.mark(file);
        }
    }

    /// A new file survives a power cut only once its name in the folder has been synced too.
    fn sync_folder_soon(&self) {
        if let Ok(folder) = File::open(self.place.folder()) {
            self.sync_soon(&Arc::new(folder));
        }
    }
}

/// The number of the file system that holds `folder`.
fn disk_of(folder: &Path) -> Option<u64> {
    Some(fs::metadata(folder).ok()?.dev())
}

/// Fails if `coming` more bytes of `text_log` would use the space that is kept for the recording.
fn check_recordings_reserve(text_log: &File, coming: u64) -> io::Result<()> {
    let disk = rustix::fs::fstatvfs(text_log)?;
    // Some file systems report no size at all, and those are not full.
    if disk.f_blocks == 0 {
        return Ok(());
    }
    let disk_bytes = disk.f_blocks.saturating_mul(disk.f_frsize);
    let free_bytes = disk.f_bavail.saturating_mul(disk.f_frsize);
    let reserve = RECORDING_RESERVE_BYTES.min(disk_bytes / 2);
    if free_bytes < reserve + coming {
        let cause = "the disk is full, but for the space that is kept for the recording";
        return Err(io::Error::new(io::ErrorKind::StorageFull, cause));
    }
    Ok(())
}

impl Store for LogFile {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        self.place.keep(&self.warn)?;
        self.check_live_file(total_bytes(parts))?;
        let mut live = match self.live.take() {
            Some(live) => live,
            None => self.create_live_file()?,
        };
        // The file is kept whether or not the append succeeds, so that the next one tries it again.
        let outcome = self.append_to(&mut live, parts, preamble);
        self.live = Some(live);
        outcome
    }

    fn close(&mut self) -> io::Result<()> {
        self.close_live_file();
        match self.syncer.take() {
            Some(syncer) => syncer.finish(),
            None => Ok(()),
        }
    }

    fn closes_recordings(&self) -> bool {
        true
    }

    fn own_bytes(&self) -> u64 {
        let copied_bytes = if self.kind == Kind::Recording { self.budget.copied_bytes() } else { 0 };
        self.preamble_bytes + copied_bytes
    }

    fn chunk_bytes(&self) -> usize {
        (self.budget.file_bytes(self.kind) / CHUNKS_IN_FILE).min(MAX_CHUNK_BYTES) as usize
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
