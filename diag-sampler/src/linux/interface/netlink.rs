//! An interface's standard statistics, all from one `RTM_GETSTATS` reply; its carrier changes; its root qdisc.
//!
//! A request is a header and a body. Its reply has a header, a body of the same size, and then attributes,
//! each padded to a multiple of four bytes. All numbers are in the host's byte order.
//!
//! ```text
//! header      u32 length, u16 type, u16 flags, u32 sequence, u32 port
//! attribute   u16 length (with these four bytes), u16 type, payload
//! ```

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

/// The fields of the kernel's `rtnl_link_stats64`, in order, which are the files of `statistics`.
pub(crate) const STATISTICS: [&str; 24] = [
    "rx_packets",
    "tx_packets",
    "rx_bytes",
    "tx_bytes",
    "rx_errors",
    "tx_errors",
    "rx_dropped",
    "tx_dropped",
    "multicast",
    "collisions",
    "rx_length_errors",
    "rx_over_errors",
    "rx_crc_errors",
    "rx_frame_errors",
    "rx_fifo_errors",
    "rx_missed_errors",
    "tx_aborted_errors",
    "tx_carrier_errors",
    "tx_fifo_errors",
    "tx_heartbeat_errors",
    "tx_window_errors",
    "rx_compressed",
    "tx_compressed",
    "rx_nohandler",
];

/// The fields of the kernel's `gnet_stats_queue`, in order.
pub(crate) const QUEUE_STATISTICS: [&str; 5] = ["qlen", "backlog", "drops", "requeues", "overlimits"];

const NLMSG_ERROR: u16 = 2;
const RTM_GETLINK: u16 = 18;
const RTM_GETQDISC: u16 = 38;
const RTM_GETSTATS: u16 = 94;
const NLM_F_REQUEST: u16 = 1;
/// Without this flag, many kernels send a qdisc only to those who listen for changes.
const NLM_F_ECHO: u16 = 8;
const TC_H_ROOT: u32 = u32::MAX;
const TCA_STATS2: u16 = 7;
const TCA_STATS_QUEUE: u16 = 3;
/// The top two bits of an attribute's type are flags.
const ATTRIBUTE_TYPE_MASK: u16 = 0x3fff;
const IFLA_STATS_LINK_64: u16 = 1;
const IFLA_IFNAME: u16 = 3;
const IFLA_CARRIER_CHANGES: u16 = 35;
const IFLA_ALT_IFNAME: u16 = 53;
/// The longest alternative name of an interface, with its NUL.
const MAX_NAME_BYTES: usize = 128;
const MAX_ERRNO: i32 = 4095;

const HEADER_TYPE_AT: usize = 4;
const HEADER_FLAGS_AT: usize = 6;
const HEADER_BYTES: usize = 16;
const MAX_BODY_BYTES: usize = 20;
const MAX_REPLY_BYTES: usize = 16 << 10;

const ATTRIBUTE_LENGTH_AT: usize = 0;
const ATTRIBUTE_TYPE_AT: usize = 2;
const ATTRIBUTE_HEADER_BYTES: usize = 4;
const ATTRIBUTE_ALIGNMENT: usize = 4;

/// A routing socket, with room for one reply.
pub(super) struct Netlink {
    socket: OwnedFd,
    reply: Vec<u8>,
}

impl Netlink {
    pub fn open() -> Result<Self, Errno> {
        let socket =
            rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
        Ok(Self { socket, reply: vec![0; MAX_REPLY_BYTES] })
    }

    /// The socket, which also serves for the `ioctl` calls about interfaces.
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    /// The values of [`STATISTICS`] for the interface of that index.
    pub fn statistics(&mut self, interface: u32) -> Result<[u64; STATISTICS.len()], Errno> {
        // The body is an `if_stats_msg`: any address family, the index, and a bit for each attribute wanted.
        let body = [0, interface, 1 << (IFLA_STATS_LINK_64 - 1)];
        let payload = self.ask(RTM_GETSTATS, &body, &[], IFLA_STATS_LINK_64)?;
        // A newer kernel has more fields than we know, at the end.
        let (fields, _) = payload.as_chunks::<8>();
        let known_fields = fields.first_chunk().ok_or(Errno::BADMSG)?;
        Ok(known_fields.map(u64::from_ne_bytes))
    }

    /// How often the link of the interface of that index has gone up or down.
    pub fn carrier_changes(&mut self, interface: u32) -> Result<u64, Errno> {
        // The body is an `ifinfomsg`: any address family, the index, and no flags to change.
        let body = [0, interface, 0, 0];
        let payload = self.ask(RTM_GETLINK, &body, &[], IFLA_CARRIER_CHANGES)?;
        let changes = payload.first_chunk().ok_or(Errno::BADMSG)?;
        Ok(u32::from_ne_bytes(*changes).into())
    }

    /// The values of [`QUEUE_STATISTICS`] for the root qdisc of the interface of that index.
    pub fn queue_statistics(&mut self, interface: u32) -> Result<[u32; QUEUE_STATISTICS.len()], Errno> {
        // The body is a `tcmsg`: any address family, the index, any handle, the parent, and no further detail.
        let body = [0, interface, 0, TC_H_ROOT, 0];
        let statistics = self.ask(RTM_GETQDISC, &body, &[], TCA_STATS2)?;
        let (fields, _) = find_attribute(statistics, TCA_STATS_QUEUE).ok_or(Errno::BADMSG)?.as_chunks::<4>();
        Ok(fields.first_chunk().ok_or(Errno::BADMSG)?.map(u32::from_ne_bytes))
    }

    /// The main name of the interface that has `name` among its names. No `ioctl` takes a long one.
    pub fn main_name(&mut self, name: &str) -> Result<String, Errno> {
        if name.len() >= MAX_NAME_BYTES || name.contains('\0') {
            return Err(Errno::NODEV);
        }
        let length = ATTRIBUTE_HEADER_BYTES + name.len() + 1;
        let mut attribute = vec![0; length.next_multiple_of(ATTRIBUTE_ALIGNMENT)];
        put(&mut attribute, ATTRIBUTE_LENGTH_AT, &(length as u16).to_ne_bytes());
        put(&mut attribute, ATTRIBUTE_TYPE_AT, &IFLA_ALT_IFNAME.to_ne_bytes());
        put(&mut attribute, ATTRIBUTE_HEADER_BYTES, name.as_bytes());
        // The body is an `ifinfomsg` with no index, so that the attribute decides.
        let payload = self.ask(RTM_GETLINK, &[0; 4], &attribute, IFLA_IFNAME)?;
        let main_name = CStr::from_bytes_until_nul(payload).map_err(|_| Errno::BADMSG)?;
        Ok(main_name.to_string_lossy().into_owned())
    }

    /// Sends a request whose body is followed by `tail`, and returns the payload of one attribute of the reply.
    fn ask(&mut self, message_type: u16, body: &[u32], tail: &[u8], attribute: u16) -> Result<&[u8], Errno> {
        self.send(message_type, body, tail)?;
        // The kernel has queued its answer by the time that `send` returns.
        let (received, _) = rustix::net::recv(&self.socket, &mut self.reply[..], RecvFlags::DONTWAIT)?;
        let reply = &self.reply[..received];
        if u16_at(reply, HEADER_TYPE_AT) == Some(NLMSG_ERROR) {
            return Err(error_in(reply).unwrap_or(Errno::BADMSG));
        }
        let attributes = reply.get(HEADER_BYTES + size_of_val(body)..).ok_or(Errno::BADMSG)?;
        find_attribute(attributes, attribute).ok_or(Errno::BADMSG)
    }

    fn send(&self, message_type: u16, body: &[u32], tail: &[u8]) -> Result<(), Errno> {
        let tail_at = HEADER_BYTES + size_of_val(body);
        let length = tail_at + tail.len();
        let mut request = [0; HEADER_BYTES + MAX_BODY_BYTES + ATTRIBUTE_HEADER_BYTES + MAX_NAME_BYTES];
        put(&mut request, 0, &(length as u32).to_ne_bytes());
        put(&mut request, HEADER_TYPE_AT, &message_type.to_ne_bytes());
        let flags = if message_type == RTM_GETQDISC { NLM_F_REQUEST | NLM_F_ECHO } else { NLM_F_REQUEST };
        put(&mut request, HEADER_FLAGS_AT, &flags.to_ne_bytes());
        for (index, word) in body.iter().enumerate() {
            put(&mut request, HEADER_BYTES + index * size_of::<u32>(), &word.to_ne_bytes());
        }
        put(&mut request, tail_at, tail);
        rustix::net::send(&self.socket, &request[..length], SendFlags::empty())?;
        Ok(())
    }
}

fn put(request: &mut [u8], at: usize, field: &[u8]) {
    request[at..][..field.len()].copy_from_slice(field);
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The error that an `NLMSG_ERROR` reply carries, negated, after its header.
fn error_in(reply: &[u8]) -> Option<Errno> {
    let negated = i32::from_ne_bytes(*reply.get(HEADER_BYTES..)?.first_chunk()?);
    let code = negated.checked_neg().filter(|code| (1..=MAX_ERRNO).contains(code))?;
    Some(Errno::from_raw_os_error(code))
}

/// The payload of the first attribute of type `wanted`.
fn find_attribute(mut attributes: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let length = usize::from(u16_at(attributes, ATTRIBUTE_LENGTH_AT)?);
        if u16_at(attributes, ATTRIBUTE_TYPE_AT)? & ATTRIBUTE_TYPE_MASK == wanted {
            return attributes.get(ATTRIBUTE_HEADER_BYTES..length);
        }
        // Each step is at least a header long, so that a bad length cannot keep the loop in one place.
        let step = length.max(ATTRIBUTE_HEADER_BYTES).next_multiple_of(ATTRIBUTE_ALIGNMENT);
        attributes = attributes.get(step..)?;
    }
}
