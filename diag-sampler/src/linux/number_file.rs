//! A counter that is a file with one decimal number in it.

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::backoff::Backoff;
use super::outages::{Outages, Unreadable};
use super::rdma_folder::RdmaFolder;
use super::reader::{Moment, Reader, Row, Verdict, Wanted};
use super::sysfs::c_path;

/// Room for the longest number, which has 20 digits, and for white space around it.
const MAX_TEXT_BYTES: usize = 64;

/// The RDMA device in whose folder a file lies.
struct Home {
    device: RdmaFolder,
    /// The file's path from that folder.
    within: PathBuf,
}

/// Reads one file into one column.
pub(crate) struct NumberFile {
    /// The path as the kernel takes it, so that a read need not allocate.
    path: CString,
    home: Option<Home>,
    column: usize,
    /// The file's number is multiplied by this.
    scale: u64,
    backoff: Backoff,
    /// Why the latest attempt failed, if it did.
    fault: Option<Unreadable>,
    outages: Outages,
    /// Something to tell the operator once.
    remark: Option<String>,
}

impl NumberFile {
    /// The number in the file at this moment.
    pub fn read_once(path: &Path) -> Result<u64, Unreadable> {
        read_number(&c_path(path).map_err(Unreadable::Os)?)
    }

    /// Reads the file once, to see that it can be read.
    pub fn open(path: &Path, counter: &Wanted) -> Result<Self, Unreadable> {
        let path = c_path(path).map_err(Unreadable::Os)?;
        read_number(&path)?;
        let mut outages = Outages::default();
        outages.watch(counter.column, &counter.id);
        Ok(Self {
            path,
            home: None,
            column: counter.column,
            scale: 1,
            backoff: Backoff::default(),
            fault: None,
            outages,
            remark: None,
        })
    }

    /// Opens the file at the path `within` the folder of `device`, and follows the device when it is renamed.
    pub fn open_in(device: &RdmaFolder, within: &Path, counter: &Wanted) -> Result<Self, Unreadable> {
        let file = Self::open(&device.path().join(within), counter)?;
        Ok(Self { home: Some(Home { device: device.clone(), within: within.to_owned() }), ..file })
    }

    /// The same file, with its numbers multiplied by `scale`.
    pub fn scaled_by(self, scale: u64) -> Self {
        Self { scale, ..self }
    }

    /// The same file, which gives `remark` as its first warning.
    pub fn with_remark(self, remark: Option<String>) -> Self {
        Self { remark, ..self }
    }

    /// Reads the file, and once more where the cause of a failure may have passed already.
    fn read_twice_if_need_be(&mut self) -> Result<u64, Unreadable> {
        match read_number(&self.path) {
            // The file's writer is about to fill it.
            Err(Unreadable::Empty) => read_number(&self.path),
            Err(Unreadable::Os(Errno::NOENT)) if self.follow_device() => read_number(&self.path),
            outcome => outcome,
        }
    }

    /// Returns whether the file has a new path. Only then has anything been allocated.
    fn follow_device(&mut self) -> bool {
        if let Some(Home { device, within }) = &mut self.home
            && device.follow()
            && let Ok(path) = c_path(&device.path().join(within))
        {
            self.path = path;
            return true;
        }
        false
    }

    fn attempt(&mut self, moment: Moment, row: &mut Row) -> Verdict {
        match self.read_twice_if_need_be() {
            Ok(number) => {
                self.backoff.reset();
                self.fault = None;
                row.set(self.column, number.wrapping_mul(self.scale));
                Verdict::Keep
            }
            Err(cause) => {
                // A file that has only just become empty is probably being rewritten, and has not failed.
                let is_being_rewritten = cause == Unreadable::Empty && !self.backoff.is_failing();
                self.backoff.note_failure(moment);
                if is_being_rewritten {
                    return Verdict::Lose;
                }
                self.fault = Some(cause);
                Verdict::Keep
            }
        }
    }
}

fn read_number(path: &CStr) -> Result<u64, Unreadable> {
    read_attribute(path, |text| text.trim().parse().ok())
}

/// The number that `parse` finds in a short file. It opens the path anew each time, to follow a file that is
/// replaced or a device that returns.
pub(crate) fn read_attribute(
    path: &CStr,
    parse: impl FnOnce(&str) -> Option<u64>,
) -> Result<u64, Unreadable> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let file = rustix::fs::open(path, flags, Mode::empty()).map_err(Unreadable::Os)?;
    let mut bytes = [0; MAX_TEXT_BYTES];
    let length = rustix::io::read(&file, &mut bytes).map_err(Unreadable::Os)?;
    if length == 0 {
        return Err(Unreadable::Empty);
    }
    let text = str::from_utf8(&bytes[..length]).map_err(|_| Unreadable::NotANumber)?;
    if text.starts_with("N/A") {
        return Err(Unreadable::NotAvailable);
    }
    parse(text).ok_or(Unreadable::NotANumber)
}

impl Reader for NumberFile {
    fn read(&mut self, moment: Moment, row: &mut Row) -> Verdict {
        let verdict = if self.backoff.allows(moment) { self.attempt(moment, row) } else { Verdict::Keep };
        self.outages.note(moment, |_| self.fault);
        verdict
    }

    fn take_warning(&mut self) -> Option<String> {
        self.remark.take().or_else(|| self.outages.take_warning())
    }
}
