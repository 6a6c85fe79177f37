//! The PHY, PCI, PCC, RETX and DPA domains. Each gives a few telling values, and fails a call that is out of order.
//!
//! The PCIe link trains down from 16 lanes to 8 at its tenth read. Every total rises by a fixed step with each read.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::abi::{Handle, exports, only_if, store};
use crate::device::device;
use crate::status::{BAD_STATE, DRIVER, NOT_SUPPORTED, SUCCESS, Status};

const PCC_COUNTERS: [&str; 3] = ["CNP, notifications", "", "RTT"];
const RETX_BINS: u32 = 4;
const DPA_PROCESS: u32 = 2;
const DPA_THREAD: u32 = 7;
const DPA_RECORD_BYTES: u32 = 40;

#[derive(Default)]
struct Context {
    is_started: bool,
    reads: u64,
}

#[derive(Default)]
struct State {
    /// A context's handle is its index, plus 1.
    contexts: Vec<Context>,
    phy_reads: u64,
    is_dpa_counting: bool,
    dpa_reads: u64,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn create(out: &mut Handle) -> Status {
    let mut state = state();
    state.contexts.push(Context::default());
    *out = state.contexts.len();
    device().open_handle()
}

fn set_started(context: Handle, is_started: bool) -> Status {
    only_if(std::mem::replace(&mut state().contexts[context - 1].is_started, is_started) != is_started)
}

/// A context that is still started is not freed, so a test finds its handle open.
fn destroy(context: Handle) -> Status {
    if state().contexts[context - 1].is_started { BAD_STATE } else { device().close_handle() }
}

/// The fields of one reply, on top of so many zeros.
struct Reply(Vec<u8>);

impl Reply {
    fn zeros(bytes: usize) -> Self {
        Self(vec![0; bytes])
    }

    fn with<const BYTES: usize>(mut self, at: usize, field: [u8; BYTES]) -> Self {
        self.0[at..][..BYTES].copy_from_slice(&field);
        self
    }

    fn write_to(self, out: *mut u8) -> Status {
        // SAFETY: callers give room for the reply, as DOCA documents it.
        unsafe { out.copy_from(self.0.as_ptr(), self.0.len()) };
        SUCCESS
    }
}

/// Writes the reply that `make` gives for the context's number of reads so far.
fn read(context: Handle, out: *mut u8, make: impl FnOnce(u64) -> Reply) -> Status {
    let reads = {
        let context = &mut state().contexts[context - 1];
        if !context.is_started {
            return BAD_STATE;
        }
        context.reads += 1;
        context.reads
    };
    make(reads).write_to(out)
}

fn phy_counters(context: Handle, out: *mut u8) -> Status {
    let (layout, failing_reads) = {
        let settings = &device().settings;
        (settings.layout, settings.failing_reads)
    };
    let reads = {
        let mut state = state();
        state.phy_reads += 1;
        state.phy_reads
    };
    if (4..4 + failing_reads).contains(&reads) {
        return DRIVER;
    }
    read(context, out, |_| {
        let reply = Reply::zeros(if layout == 2 { 200 } else { 152 }).with(0, [2]);
        let reply =
            reply.with(48, (10 * reads).to_ne_bytes()).with(72, 77u64.to_ne_bytes()).with(144, [3, 9]);
        if layout == 2 { reply.with(16, 555u64.to_ne_bytes()) } else { reply.with(4, 6u32.to_ne_bytes()) }
    })
}

fn phy_module(_reads: u64) -> Reply {
    let reply = Reply::zeros(452).with(0, [1]).with(148, [1]);
    let reply = reply.with(150, 61i16.to_ne_bytes()).with(154, 75i16.to_ne_bytes());
    reply.with(212, (-3.0f32).to_ne_bytes()).with(248, 4.0f32.to_ne_bytes())
}

#[unsafe(no_mangle)]
extern "C" fn doca_version_runtime() -> *const c_char {
    static VERSION: LazyLock<CString> =
        LazyLock::new(|| CString::new(format!("3.{}.0001", device().settings.minor)).unwrap_or_default());
    VERSION.as_ptr()
}

exports! {
    doca_telemetry_phy_cap_is_supported(_: Handle) { if device().settings.no_phy { NOT_SUPPORTED } else { SUCCESS } }
    doca_telemetry_phy_cap_operation_info_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_phy_cap_counter_and_ber_info_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_phy_cap_module_info_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_phy_create(_: Handle, out: &mut Handle) { create(out) }
    doca_telemetry_phy_start(context: Handle) { set_started(context, true) }
    doca_telemetry_phy_stop(context: Handle) { set_started(context, false) }
    doca_telemetry_phy_destroy(context: Handle) { destroy(context) }
    doca_telemetry_phy_get_operation_info(context: Handle, out: *mut u8) {
        // Ethernet, active, at 400 Gb/s.
        read(context, out, |_| Reply::zeros(32).with(0, [4]).with(4, [3]).with(12, (0x4000u32 << 6).to_ne_bytes()))
    }
    doca_telemetry_phy_get_counter_and_ber_info(context: Handle, out: *mut u8) { phy_counters(context, out) }
    doca_telemetry_phy_get_module_info(context: Handle, out: *mut u8) { read(context, out, phy_module) }
    doca_telemetry_phy_get_troubleshooting_info(_: Handle, _: Handle) { NOT_SUPPORTED }
    doca_telemetry_phy_get_fec_histogram_info(_: Handle, _: Handle) { NOT_SUPPORTED }
}

/// A PCIe link's depth, index and node.
#[repr(C)]
struct Dpn([u8; 3]);

// As before DOCA 3.4, no call takes an address.
exports! {
    doca_telemetry_pci_cap_management_info_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_pci_cap_perf_counters_1_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_pci_create(_: Handle, out: &mut Handle) { create(out) }
    doca_telemetry_pci_start(context: Handle) { set_started(context, true) }
    doca_telemetry_pci_stop(context: Handle) { set_started(context, false) }
    doca_telemetry_pci_destroy(context: Handle) { destroy(context) }
    doca_telemetry_pci_read_management_info(context: Handle, _: Dpn, out: *mut u8) {
        read(context, out, |reads| Reply::zeros(60).with(8, [if reads < 10 { 16 } else { 8 }]))
    }
    doca_telemetry_pci_read_perf_counters_1(context: Handle, dpn: Dpn, out: *mut u8) {
        // The receive errors give the link away. The error rate has its magnitude first.
        read(context, out, |_| Reply::zeros(64).with(16, dpn.0).with(60, [12, 5]))
    }
    doca_telemetry_pci_read_latency_histogram(_: Handle, _: Dpn, _: Handle) { NOT_SUPPORTED }
    doca_telemetry_pci_get_latency_histogram_dimensions(_: Handle, _: Dpn, _: Handle, _: Handle) { NOT_SUPPORTED }
}

// Only slot 1 has an algorithm.
exports! {
    doca_telemetry_pcc_cap_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_pcc_cap_get_max_counter_info_len(_: Handle, out: &mut u32) { store(out, 64) }
    doca_telemetry_pcc_cap_get_max_algo_slots(_: Handle, out: &mut u32) { store(out, 2) }
    doca_telemetry_pcc_cap_get_max_num_counters(_: Handle, out: &mut u32) { store(out, 8) }
    doca_telemetry_pcc_create(_: Handle, out: &mut Handle) { create(out) }
    doca_telemetry_pcc_start(context: Handle) { set_started(context, true) }
    doca_telemetry_pcc_stop(context: Handle) { set_started(context, false) }
    doca_telemetry_pcc_destroy(context: Handle) { destroy(context) }
    doca_telemetry_pcc_get_algo_id(_: Handle, slot: u8, _: Handle) { only_if(slot == 1) }
    doca_telemetry_pcc_get_num_counters(_: Handle, _: u8, out: &mut u32) { store(out, PCC_COUNTERS.len() as u32) }
    doca_telemetry_pcc_get_counter_info(_: Handle, _: u8, index: u8, out: *mut u8) {
        Reply(format!("{}\0", PCC_COUNTERS[usize::from(index)]).into_bytes()).write_to(out)
    }
    doca_telemetry_pcc_get_counters(context: Handle, _: u8, filled: &mut u32, out: *mut u8) {
        *filled = PCC_COUNTERS.len() as u32;
        read(context, out, |_| Reply::zeros(12).with(0, [11]).with(4, [12]).with(8, [13]))
    }
}

exports! {
    doca_telemetry_adp_retx_cap_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_adp_retx_cap_histogram_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_adp_retx_cap_get_hist_max_bins(_: Handle, out: &mut u32) { store(out, RETX_BINS) }
    doca_telemetry_adp_retx_cap_get_hist_time_units(_: Handle, out: &mut u32) { store(out, 2) }
    doca_telemetry_adp_retx_create(_: Handle, out: &mut Handle) { create(out) }
    doca_telemetry_adp_retx_start(context: Handle) { set_started(context, true) }
    doca_telemetry_adp_retx_stop(context: Handle) { set_started(context, false) }
    doca_telemetry_adp_retx_destroy(context: Handle) { destroy(context) }
    doca_telemetry_adp_retx_set_hist_num_bins(_: Handle, bins: u32) { only_if(bins == RETX_BINS) }
    doca_telemetry_adp_retx_set_hist_bin0_width(_: Handle, width: u16) { only_if(width == 100) }
    doca_telemetry_adp_retx_set_hist_bin1_width(_: Handle, width: u16) { only_if(width == 100) }
    doca_telemetry_adp_retx_set_hist_bin_width_mode(_: Handle, mode: i32) { only_if(mode == 1) }
    doca_telemetry_adp_retx_set_hist_time_unit(_: Handle, unit: i32) { only_if(unit == 2) }
    doca_telemetry_adp_retx_set_hist_clear_on_read(_: Handle, clears: u8) { only_if(clears == 0) }
    doca_telemetry_adp_retx_set_hist_count_enable(_: Handle, counts: u8) { only_if(counts == 1) }
    doca_telemetry_adp_retx_detect_hist_conf_change(_: Handle, out: &mut u8) { store(out, 0) }
    doca_telemetry_adp_retx_read_hist_bins(context: Handle, filled: &mut u32, out: *mut u8) {
        *filled = RETX_BINS;
        read(context, out, |_| Reply::zeros(32).with(24, [33]))
    }
}

fn is_dpa_failing() -> bool {
    let failing_reads = device().settings.failing_reads;
    (4..4 + failing_reads).contains(&state().dpa_reads)
}

// Counting that is left running counts as an open handle.
exports! {
    doca_telemetry_dpa_cap_is_supported(_: Handle) { SUCCESS }
    doca_telemetry_dpa_get_all_process_id(_: Handle, out: &mut u32) { store(out, u32::MAX) }
    doca_telemetry_dpa_get_all_thread_id(_: Handle, out: &mut u32) { store(out, u32::MAX) }
    doca_telemetry_dpa_create(_: Handle, out: &mut Handle) { create(out) }
    doca_telemetry_dpa_start(context: Handle) { set_started(context, true) }
    doca_telemetry_dpa_stop(context: Handle) { set_started(context, false) }
    doca_telemetry_dpa_destroy(context: Handle) { destroy(context) }
    doca_telemetry_dpa_get_counter_type(_: Handle, _: u32, out: &mut i32) { store(out, 0) }
    doca_telemetry_dpa_get_counter_state(_: Handle, _: u32, out: &mut i32) {
        store(out, if state().is_dpa_counting { 1 } else { 2 })
    }
    doca_telemetry_dpa_counter_start(_: Handle, _: u32, _: i32) {
        state().is_dpa_counting = true;
        device().open_handle()
    }
    doca_telemetry_dpa_counter_stop(_: Handle, _: u32, _: i32) {
        if is_dpa_failing() {
            return DRIVER;
        }
        state().is_dpa_counting = false;
        device().close_handle()
    }
    doca_telemetry_dpa_get_cumul_samples_size(_: Handle, _: u32, _: u32, out: &mut u32) { store(out, DPA_RECORD_BYTES) }
    doca_telemetry_dpa_read_cumul_info_list(context: Handle, _: u32, _: u32, count: &mut u32, out: *mut u8) {
        state().dpa_reads += 1;
        if is_dpa_failing() {
            return DRIVER;
        }
        *count = 1;
        let cycles: u64 = if state().is_dpa_counting { 9000 } else { 0 };
        let record = Reply::zeros(DPA_RECORD_BYTES as usize).with(0, DPA_PROCESS.to_ne_bytes());
        read(context, out, |_| record.with(4, DPA_THREAD.to_ne_bytes()).with(16, cycles.to_ne_bytes()))
    }
}
