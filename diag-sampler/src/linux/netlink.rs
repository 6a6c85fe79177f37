//! An interface's standard statistics, all from one `RTM_GETSTATS` reply.

use std::os::fd::OwnedFd;

use rustix::io::Errno;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

/// The fields of the kernel's `rtnl_link_stats64`, in order, which are the files of `statistics`.
pub const NETDEV_NAMES: [&str; 24] = [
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

const NLMSG_ERROR: u16 = 2;
const RTM_GETSTATS: u16 = 94;
const NLM_F_REQUEST: u16 = 1;
const IFLA_STATS_LINK_64: u16 = 1;
/// `nlmsghdr` and `if_stats_msg`.
const HEADERS_BYTES: usize = 16 + 12;

pub(super) struct Netlink {
    pub socket: OwnedFd,
    reply: [u8; 1024],
}

impl Netlink {
    pub fn open() -> Result<Self, Errno> {
        let socket =
            rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
        Ok(Self { socket, reply: [0; 1024] })
    }

    pub fn statistics(&mut self, interface: u32) -> Result<[u64; NETDEV_NAMES.len()], Errno> {
        let mut request = [0; HEADERS_BYTES];
        request[..4].copy_from_slice(&(HEADERS_BYTES as u32).to_ne_bytes());
        request[4..6].copy_from_slice(&RTM_GETSTATS.to_ne_bytes());
        request[6..8].copy_from_slice(&NLM_F_REQUEST.to_ne_bytes());
        request[20..24].copy_from_slice(&interface.to_ne_bytes());
        request[24..].copy_from_slice(&(1u32 << (IFLA_STATS_LINK_64 - 1)).to_ne_bytes());
        rustix::net::send(&self.socket, &request, SendFlags::empty())?;
        // The kernel has queued its answer by the time that `send` returns.
        let (length, _) = rustix::net::recv(&self.socket, &mut self.reply, RecvFlags::DONTWAIT)?;
        parse(&self.reply[..length]).unwrap_or(Err(Errno::BADMSG))
    }
}

fn parse(reply: &[u8]) -> Option<Result<[u64; NETDEV_NAMES.len()], Errno>> {
    let short = |bytes: &[u8], at: usize| Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    if short(reply, 4)? == NLMSG_ERROR {
        let code = i32::from_ne_bytes(*reply.get(16..)?.first_chunk()?).checked_neg()?;
        return (1..4096).contains(&code).then(|| Err(Errno::from_raw_os_error(code)));
    }
    let mut attributes = reply.get(HEADERS_BYTES..)?;
    while short(attributes, 2)? != IFLA_STATS_LINK_64 {
        attributes = attributes.get(usize::from(short(attributes, 0)?).max(4).next_multiple_of(4)..)?;
    }
    let (words, _) = attributes.get(4..short(attributes, 0)?.into())?.as_chunks::<8>();
    Some(Ok(words.first_chunk()?.map(u64::from_ne_bytes)))
}
