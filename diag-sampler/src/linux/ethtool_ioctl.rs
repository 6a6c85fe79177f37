//! The three ethtool requests that read a driver's statistics.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

const GSTRINGS: u32 = 0x1b;
const GSTATS: u32 = 0x1d;
const GSSET_INFO: u32 = 0x37;
const SET_OF_STATS: u32 = 1;
const NAME_BYTES: usize = 32;

/// An interface, by index so that a rename does not matter.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub socket: BorrowedFd<'a>,
    pub interface: u32,
}

/// An old kernel writes as many entries as the driver has now, whatever was asked for. The spare pages
/// are never touched unless that happens.
fn room_for(count: usize) -> usize {
    count * 4 + (1 << 16)
}

fn put(buffer: &mut [u8], fields: &[u32]) {
    for (bytes, field) in buffer.as_chunks_mut::<4>().0.iter_mut().zip(fields) {
        *bytes = field.to_ne_bytes();
    }
}

fn field(buffer: &[u8], index: usize) -> usize {
    u32::from_ne_bytes(buffer.as_chunks::<4>().0[index]) as usize
}

impl Target<'_> {
    fn request(self, buffer: &mut [u8]) -> io::Result<()> {
        let name = rustix::net::netdevice::index_to_name_inlined(self.socket, self.interface)?;
        let mut request = libc::ifreq {
            ifr_name: [0; libc::IFNAMSIZ],
            ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_data: buffer.as_mut_ptr().cast() },
        };
        for (out, &byte) in request.ifr_name.iter_mut().zip(name.as_bytes()) {
            *out = byte as libc::c_char;
        }
        // SAFETY: `request` is a whole `ifreq`, and each caller in this file passes a buffer with room
        // for the reply to its command (see `room_for`).
        let status =
            unsafe { libc::ioctl(self.socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut request) };
        if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    /// The names of the statistics, as the driver spells them.
    pub fn names(self) -> io::Result<Vec<String>> {
        let mut info = [0; 24];
        put(&mut info, &[GSSET_INFO]);
        info[8..16].copy_from_slice(&(1u64 << SET_OF_STATS).to_ne_bytes());
        self.request(&mut info)?;
        let count = field(&info, 4);
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut buffer = vec![0; 12 + room_for(count) * NAME_BYTES];
        put(&mut buffer, &[GSTRINGS, SET_OF_STATS, count as u32]);
        self.request(&mut buffer)?;
        if field(&buffer, 2) != count {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let text = |name: &[u8]| {
            String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or(name)).into()
        };
        Ok(buffer[12..].chunks_exact(NAME_BYTES).take(count).map(text).collect())
    }
}

/// Room for the values of `count` statistics.
pub(super) struct Values {
    count: usize,
    buffer: Vec<u8>,
}

impl Values {
    pub fn new(count: usize) -> Self {
        Self { count, buffer: vec![0; 8 + room_for(count) * 8] }
    }

    /// Returns false if the driver now has another number of statistics.
    pub fn read(&mut self, target: Target) -> io::Result<bool> {
        put(&mut self.buffer, &[GSTATS, self.count as u32]);
        target.request(&mut self.buffer)?;
        Ok(field(&self.buffer, 1) == self.count)
    }

    pub fn get(&self, index: usize) -> u64 {
        u64::from_ne_bytes(self.buffer.as_chunks::<8>().0[1 + index])
    }
}
