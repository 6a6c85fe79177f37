//! The counters that are known to have fewer than 64 bits.

use super::facts::{AtTop, Width};

/// InfiniBand's port counters, which stop at their top, by their names in sysfs.
const STOPPING: [(&str, u32); 13] = [
    ("excessive_buffer_overrun_errors", 4),
    ("local_link_integrity_errors", 4),
    ("link_downed", 8),
    ("link_error_recovery", 8),
    ("port_rcv_constraint_errors", 8),
    ("port_xmit_constraint_errors", 8),
    ("VL15_dropped", 16),
    ("port_rcv_errors", 16),
    ("port_rcv_remote_physical_errors", 16),
    ("port_rcv_switch_relay_errors", 16),
    ("port_xmit_discards", 16),
    ("symbol_error", 16),
    ("port_xmit_wait", 32),
];

/// mlx5's queue counters, which have 32 bits and wrap. Another driver's wider counter of the same name comes to no
/// harm, since it never falls from near 2^32.
const WRAPPING: [&str; 26] = [
    "duplicate_request",
    "implied_nak_seq_err",
    "local_ack_timeout_err",
    "out_of_buffer",
    "out_of_sequence",
    "packet_seq_err",
    "req_cqe_error",
    "req_cqe_flush_error",
    "req_remote_access_errors",
    "req_remote_invalid_request",
    "req_rnr_retries_exceeded",
    "req_transport_retries_exceeded",
    "resp_cqe_error",
    "resp_cqe_flush_error",
    "resp_local_length_error",
    "resp_remote_access_errors",
    "rnr_nak_retry_err",
    "roce_adp_retrans",
    "roce_adp_retrans_to",
    "roce_slow_restart",
    "roce_slow_restart_cnps",
    "roce_slow_restart_trans",
    "rx_atomic_requests",
    "rx_dct_connect",
    "rx_read_requests",
    "rx_write_requests",
];

/// The width of mlx5's queue counters, and of the kernel's counts for each CPU or queue.
pub(super) const WRAPPING_U32: Width = Width { bits: 32, at_top: AtTop::Wraps };

/// The width of the RDMA counter that has this file's name.
pub(super) fn of_rdma(file: &str) -> Option<Width> {
    if WRAPPING.contains(&file) {
        return Some(WRAPPING_U32);
    }
    let (_, bits) = STOPPING.into_iter().find(|&(name, _)| name == file)?;
    Some(Width { bits, at_top: AtTop::Stops })
}
