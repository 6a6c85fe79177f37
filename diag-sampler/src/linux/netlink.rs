//! An interface's standard statistics, all from one `RTM_GETSTATS` reply, and its carrier changes.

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

/// A `netdev:` counter too, though the kernel keeps it apart and it costs a second request.
pub const CARRIER_CHANGES: &str = "carrier_changes";

const NLMSG_ERROR: u16 = 2;
const RTM_GETLINK: u16 = 18;
const RTM_GETSTATS: u16 = 94;
const NLM_F_REQUEST: u16 = 1;
const IFLA_STATS_LINK_64: u16 = 1;
const IFLA_CARRIER_CHANGES: u16 = 35;
const NLMSGHDR_BYTES: usize = 16;

pub(super) struct Netlink {
    pub socket: OwnedFd,
    reply: Vec<u8>,
}

impl Netlink {
    pub fn open() -> Result<Self, Errno> {
        let socket =
            rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
        Ok(Self { socket, reply: vec![0; 16 << 10] })
    }

    pub fn statistics(&mut self, interface: u32) -> Result<[u64; NETDEV_NAMES.len()], Errno> {
        let if_stats_msg = [0, interface, 1 << (IFLA_STATS_LINK_64 - 1)];
        let (words, _) = self.ask(RTM_GETSTATS, &if_stats_msg, IFLA_STATS_LINK_64)?.as_chunks::<8>();
        Ok(words.first_chunk().ok_or(Errno::BADMSG)?.map(u64::from_ne_bytes))
    }

    pub fn carrier_changes(&mut self, interface: u32) -> Result<u64, Errno> {
        let ifinfomsg = [0, interface, 0, 0];
        let bytes =
            self.ask(RTM_GETLINK, &ifinfomsg, IFLA_CARRIER_CHANGES)?.first_chunk().ok_or(Errno::BADMSG)?;
        Ok(u32::from_ne_bytes(*bytes).into())
    }

    /// One attribute of the reply, which starts with the same structure as the request.
    fn ask(&mut self, kind: u16, body: &[u32], attribute: u16) -> Result<&[u8], Errno> {
        let (mut request, length) = ([0; NLMSGHDR_BYTES + 16], NLMSGHDR_BYTES + size_of_val(body));
        request[..4].copy_from_slice(&(length as u32).to_ne_bytes());
        request[4..6].copy_from_slice(&kind.to_ne_bytes());
        request[6..8].copy_from_slice(&NLM_F_REQUEST.to_ne_bytes());
        request[NLMSGHDR_BYTES..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(body)
            .for_each(|(out, word)| *out = word.to_ne_bytes());
        rustix::net::send(&self.socket, &request[..length], SendFlags::empty())?;
        // The kernel has queued its answer by the time that `send` returns.
        let (received, _) = rustix::net::recv(&self.socket, &mut self.reply[..], RecvFlags::DONTWAIT)?;
        find(&self.reply[..received], length, attribute).unwrap_or(Err(Errno::BADMSG))
    }
}

fn find(reply: &[u8], attributes_at: usize, wanted: u16) -> Option<Result<&[u8], Errno>> {
    let short = |bytes: &[u8], at: usize| Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    if short(reply, 4)? == NLMSG_ERROR {
        let code = i32::from_ne_bytes(*reply.get(NLMSGHDR_BYTES..)?.first_chunk()?).checked_neg()?;
        return (1..4096).contains(&code).then(|| Err(Errno::from_raw_os_error(code)));
    }
    let mut attributes = reply.get(attributes_at..)?;
    while short(attributes, 2)? != wanted {
        attributes = attributes.get(usize::from(short(attributes, 0)?).max(4).next_multiple_of(4)..)?;
    }
    attributes.get(4..short(attributes, 0)?.into()).map(Ok)
}
