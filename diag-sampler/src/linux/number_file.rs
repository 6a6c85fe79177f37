//! A counter that is a file with one decimal number in it.

use std::ffi::CString;
use std::fmt;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unreadable {
    Os(Errno),
    /// Often caught between its writer's truncate and write.
    Empty,
    /// Such as `N/A (no PMA)`.
    NotANumber,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Os(errno) => errno.fmt(out),
            Self::Empty => out.write_str("the file is empty"),
            Self::NotANumber => out.write_str("the file does not hold one whole number from 0 up"),
        }
    }
}

pub(super) struct NumberFile {
    pub path: CString,
    pub scale: u64,
}

impl NumberFile {
    /// Opens the path anew each time, to follow a file that is replaced or a device that returns.
    pub fn read(&self) -> Result<u64, Unreadable> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = rustix::fs::open(&self.path, flags, Mode::empty()).map_err(Unreadable::Os)?;
        let mut text = [0; 64];
        match rustix::io::read(&file, &mut text).map_err(Unreadable::Os)? {
            0 => Err(Unreadable::Empty),
            length => {
                let number =
                    str::from_utf8(&text[..length]).ok().and_then(|text| text.trim().parse::<u64>().ok());
                number.map(|number| number.wrapping_mul(self.scale)).ok_or(Unreadable::NotANumber)
            }
        }
    }
}
