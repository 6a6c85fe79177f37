//! An output as a series of files at one path.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::OFlags;

use super::mapped::{self, Window};
use super::syncer::Syncer;
use super::{Budget, Kind, Place};
use crate::{Store, Warn, recording};

/// A recording grows by an eighth of its size at a time, between these bounds.
const GROWTH_BYTES: (u64, u64) = (64 << 10, 2 << 20);
/// A huge page goes to the disk whole at every sync. So they are used only in a flood: a recording
/// that grows by half of one in this time.
const FLOOD: (u64, Duration) = (1 << 20, Duration::from_millis(100));
const HUGE_PAGE_BYTES: u64 = 2 << 20;
/// Free space that the text log leaves to a recording on the same file system.
const RECORDING_RESERVE_BYTES: u64 = 16 << 20;

struct Live {
    file: Arc<File>,
    identity: (u64, u64),
    written: u64,
    /// The file's length, which for a recording runs ahead of what is written.
    reserved: u64,
    window: Option<Window>,
    /// What had been written at a recent moment.
    recent: (u64, Instant),
    needs_preamble: bool,
    has_evidence: bool,
}

/// A [`Store`] that rotates, keeps to a [`Budget`], syncs, and follows logrotate.
pub struct LogFile {
    place: Place,
    kind: Kind,
    budget: Arc<Budget>,
    warn: Warn,
    syncer: Option<Syncer>,
    live: Option<Live>,
    alignment: u64,
    shares_recordings_disk: bool,
}

impl LogFile {
    /// Moves the earlier run's file aside. `place` is not a stream.
    pub fn begin(place: Place, kind: Kind, budget: Arc<Budget>, warn: Warn) -> io::Result<Self> {
        if !place.is_blank() {
            place.shift()?;
        }
        let disk = |folder| fs::metadata(folder).map(|folder| folder.dev()).ok();
        let shares_recordings_disk =
            kind == Kind::Text && budget.recording_folder().map(disk) == Some(disk(place.folder()));
        let alignment = rustix::param::page_size() as u64;
        Ok(Self { place, kind, budget, warn, syncer: None, live: None, alignment, shares_recordings_disk })
    }

    /// Maps as a kernel with pages of this size must.
    pub fn set_page_size(&mut self, bytes: u64) {
        self.alignment = bytes.max(1).next_multiple_of(self.alignment);
    }

    fn mark_written(&self, file: &Arc<File>) {
        self.syncer.iter().for_each(|syncer| syncer.mark(file));
    }

    /// Lets go of a file that was moved, deleted or cut, or that has no room for `coming` more bytes.
    fn check(&mut self, coming: u64) -> io::Result<()> {
        let Some(live) = &mut self.live else { return Ok(()) };
        let at_path =
            fs::symlink_metadata(self.place.path()).ok().filter(|at| (at.dev(), at.ino()) == live.identity);
        let length =
            at_path.as_ref().map_or_else(|| live.file.metadata().map(|own| own.len()), |at| Ok(at.len()))?;
        if length < live.reserved {
            (self.warn)("the file was truncated; starting again with a header".to_owned());
            (live.written, live.reserved, live.needs_preamble) = (length, length, true);
            if self.kind == Kind::Recording {
                self.live = None;
                return Ok(());
            }
        }
        if at_path.is_none() {
            (self.warn)("the file was moved or deleted; opening a new one".to_owned());
        }
        if at_path.is_none()
            || (live.has_evidence && live.written + coming > self.budget.file_bytes(self.kind))
        {
            self.retire();
        }
        Ok(())
    }

    /// A recording that cannot be trimmed or marked as closed is still sound, so nothing here can fail.
    fn retire(&mut self) {
        let Some(Live { file, written, reserved, window, needs_preamble, .. }) = self.live.take() else {
            return;
        };
        drop(window);
        if self.kind == Kind::Recording
            && !needs_preamble
            && file.metadata().is_ok_and(|own| own.len() >= reserved)
        {
            let closing = recording::closing_record();
            let closed = file.write_all_at(&closing, written).map_or(0, |()| closing.len() as u64);
            let _ = file.set_len(written + closed);
            self.mark_written(&file);
        }
    }

    fn create(&mut self) -> io::Result<Live> {
        let file = self.budget.rotate(self.kind, || self.place.create())?;
        if self.kind == Kind::Text {
            // So that after a copytruncate the next line lands at the start, not after a hole.
            rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
        }
        let metadata = file.metadata()?;
        Ok(Live {
            file: Arc::new(file),
            identity: (metadata.dev(), metadata.ino()),
            written: 0,
            reserved: 0,
            window: None,
            recent: (0, Instant::now()),
            needs_preamble: true,
            has_evidence: false,
        })
    }

    /// With `write`, and cut back if that stops part of the way.
    fn write(&self, live: &mut Live, parts: &[&[u8]], length: u64, evidence: bool) -> io::Result<()> {
        if self.shares_recordings_disk && evidence {
            let disk = rustix::fs::fstatvfs(&live.file)?;
            let reserve = RECORDING_RESERVE_BYTES.min(disk.f_blocks.saturating_mul(disk.f_frsize) / 2);
            if disk.f_bavail.saturating_mul(disk.f_frsize) < reserve + length && disk.f_blocks > 0 {
                let cause = "the disk is full, but for the space that is kept for the recording";
                return Err(io::Error::new(io::ErrorKind::StorageFull, cause));
            }
        }
        self.budget.resize(self.kind, live.written + length, evidence)?;
        let outcome = match self.kind {
            Kind::Text => parts.iter().try_for_each(|part| (&*live.file).write_all(part)),
            Kind::Recording => live.file.write_all_at(&parts.concat(), live.written),
        };
        if outcome.is_err() && live.file.metadata()?.len() > live.written {
            live.file.set_len(live.written)?;
        }
        outcome?;
        live.written += length;
        live.reserved = live.written;
        Ok(())
    }

    fn write_mapped(&self, live: &mut Live, parts: &[&[u8]], length: u64) -> io::Result<()> {
        // The closing record's room is always there, so that a full disk cannot refuse it.
        let needed = live.written + length + recording::closing_record().len() as u64;
        if live.recent.1.elapsed() >= FLOOD.1 {
            live.recent = (live.written, Instant::now());
        }
        let floods = live.written - live.recent.0 >= FLOOD.0;
        if needed > live.reserved {
            let ahead = (live.written / 8).clamp(GROWTH_BYTES.0, GROWTH_BYTES.1);
            let roomy = (needed + ahead)
                .next_multiple_of(if floods { HUGE_PAGE_BYTES } else { self.alignment })
                .min(self.budget.file_bytes(self.kind));
            live.window = None;
            self.grow(live, roomy.max(needed)).or_else(|_| self.grow(live, needed))?;
        }
        let window = match &mut live.window {
            Some(window) => window,
            none => none.insert(Window::map(&live.file, live.written..live.reserved, self.alignment)?),
        };
        if floods {
            window.prefer_huge_pages();
        }
        window.store(live.written, parts)?;
        live.written += length;
        Ok(())
    }

    fn grow(&self, live: &mut Live, length: u64) -> io::Result<()> {
        self.budget.resize(self.kind, length, true)?;
        mapped::reserve(&live.file, live.reserved..length)?;
        live.reserved = length;
        Ok(())
    }

    fn append_to(
        &mut self,
        live: &mut Live,
        parts: &[&[u8]],
        length: u64,
        preamble: &dyn Fn() -> Vec<u8>,
    ) -> io::Result<()> {
        if live.needs_preamble {
            let preamble = preamble();
            self.write(live, &[&preamble], preamble.len() as u64, false)?;
            live.needs_preamble = false;
        }
        if length > 0 {
            // A header alone is not worth a sync, so a quiet run never starts this thread.
            if self.syncer.is_none() {
                self.syncer = Some(Syncer::spawn(self.warn.clone())?);
            }
            match self.kind {
                Kind::Text => self.write(live, parts, length, true)?,
                Kind::Recording => self.write_mapped(live, parts, length)?,
            }
            self.mark_written(&live.file);
            if !std::mem::replace(&mut live.has_evidence, true)
                && let Ok(folder) = File::open(self.place.folder())
            {
                self.mark_written(&Arc::new(folder));
            }
        }
        Ok(())
    }
}

impl Store for LogFile {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        let length = parts.iter().map(|part| part.len() as u64).sum();
        self.check(length)?;
        let mut live = self.live.take().map_or_else(|| self.create(), Ok)?;
        let outcome = self.append_to(&mut live, parts, length, preamble);
        self.live = Some(live);
        outcome
    }

    fn close(&mut self) -> io::Result<()> {
        self.retire();
        self.syncer.take().map_or(Ok(()), Syncer::finish)
    }

    fn closes_recordings(&self) -> bool {
        true
    }

    fn chunk_bytes(&self) -> usize {
        (self.budget.file_bytes(self.kind) / 8).min(256 << 10) as usize
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
