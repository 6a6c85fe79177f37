//! The yardsticks for the Linux source: a bare timer, and one that also asks the kernel for the statistics of `lo`.

use std::num::NonZeroU64;

use anyhow::{Result, ensure};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType, netdevice};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use rustix::time::{ClockId, Timespec, clock_gettime};

use crate::workload::PERIOD_NS;

const RTM_GETSTATS: u16 = 94;
const RTM_NEWSTATS: u16 = 92;
const NLM_F_REQUEST: u16 = 1;
/// Where a netlink message has its type.
const TYPE_AT: usize = 4;

/// A netlink header, and an `if_stats_msg` that asks for the 64-bit link statistics.
fn request_for(interface: u32) -> Vec<u8> {
    let (length, link_statistics) = (28u32, 1u32);
    let (kind, flags) = (RTM_GETSTATS.to_ne_bytes(), NLM_F_REQUEST.to_ne_bytes());
    [
        &length.to_ne_bytes()[..],
        &kind,
        &flags,
        &[0; 12],
        &interface.to_ne_bytes(),
        &link_statistics.to_ne_bytes(),
    ]
    .concat()
}

/// The recorder's sampler does the same.
fn pin_to_the_last_cpu() -> Result<()> {
    let (allowed, mut last) = (sched_getaffinity(None)?, CpuSet::new());
    last.set((0..CpuSet::MAX_CPU).rfind(|&cpu| allowed.is_set(cpu)).unwrap_or(0));
    Ok(sched_setaffinity(None, &last)?)
}

/// Wakes once in each period for so many `seconds`.
pub fn tick(seconds: u64, is_reading: bool) -> Result<()> {
    rustix::thread::set_current_timer_slack(NonZeroU64::new(1))?;
    pin_to_the_last_cpu()?;
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    let request = request_for(netdevice::name_to_index(&socket, "lo")?);
    let mut reply = [0; 1024];
    let mut deadline = clock_gettime(ClockId::Monotonic);
    for _ in 0..seconds * 1_000_000_000 / PERIOD_NS {
        deadline += Timespec { tv_sec: 0, tv_nsec: PERIOD_NS as _ };
        rustix::thread::clock_nanosleep_absolute(ClockId::Monotonic, &deadline)?;
        if is_reading {
            rustix::net::send(&socket, &request, SendFlags::empty())?;
            rustix::net::recv(&socket, &mut reply[..], RecvFlags::empty())?;
            ensure!(
                reply[TYPE_AT..].starts_with(&RTM_NEWSTATS.to_ne_bytes()),
                "the kernel gave no statistics"
            );
        }
    }
    Ok(())
}
