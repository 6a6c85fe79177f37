//! The C functions. Callers pass pointers as DOCA documents them; a device's handle is its index plus one.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use crate::UNSUPPORTED;
use crate::device::{BAD_STATE, device};

const NOT_SUPPORTED: i32 = 4;
const OPERATING_SYSTEM: i32 = 20;
const NAMES: [[&CStr; 3]; 2] = [[c"0000:01:00.0", c"mlx5_9", c"old0"], [c"0000:03:00.0", c"mlx5_0", c"p0"]];
static LIST: [usize; 2] = [1, 2];

macro_rules! exports {
    ($($name:ident($($argument:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> i32 $body
    )*};
}

fn give<T>(out: &mut T, value: T) -> i32 {
    *out = value;
    0
}

fn name(info: usize, which: usize, out: *mut c_char) -> i32 {
    let name = NAMES[info - 1][which];
    // SAFETY: the shortest buffer that DOCA allows has 13 bytes, which each name fits.
    unsafe { out.copy_from(name.as_ptr(), name.count_bytes() + 1) };
    0
}

fn only_if(allowed: bool) -> i32 {
    if allowed { 0 } else { BAD_STATE }
}

#[unsafe(no_mangle)]
extern "C" fn doca_error_get_name(_: i32) -> *const c_char {
    c"DOCA_ERROR_SIMULATED".as_ptr()
}

exports! {
    doca_devinfo_create_list(list: &mut *const usize, count: &mut u32) {
        give(list, LIST.as_ptr()) | give(count, 2) | device().count_handle(1)
    }
    doca_devinfo_destroy_list(_: usize) { device().count_handle(-1) }
    doca_devinfo_get_pci_addr_str(info: usize, out: *mut c_char) { name(info, 0, out) }
    doca_devinfo_get_ibdev_name(info: usize, out: *mut c_char, _: u32) { name(info, 1, out) }
    doca_devinfo_get_iface_name(info: usize, out: *mut c_char, _: u32) { name(info, 2, out) }
    doca_dev_open(info: usize, out: &mut usize) { give(out, info) | device().count_handle(1) }
    doca_dev_close(_: usize) { device().count_handle(-1) }

    doca_telemetry_diag_cap_is_supported(info: usize) {
        match device().setting("no_permission") {
            Some(_) => OPERATING_SYSTEM,
            None if info == 1 => NOT_SUPPORTED,
            None => 0,
        }
    }
    doca_telemetry_diag_cap_get_max_num_data_ids(_: usize, out: &mut u32) { give(out, 256) }
    doca_telemetry_diag_cap_get_log_max_num_samples(_: usize, out: &mut u8) {
        give(out, device().setting("log_max").unwrap_or(15) as u8)
    }
    doca_telemetry_diag_cap_is_sample_mode_supported(_: usize, mode: i32, out: &mut u8) { give(out, (mode == 1).into()) }
    doca_telemetry_diag_cap_is_data_timestamp_source_supported(_: usize, clock: i32, out: &mut u8) {
        give(out, (clock == 0 || device().setting("no_rtc").is_none()).into())
    }
    doca_telemetry_diag_create(_: usize, force: u8, out: &mut usize) { give(out, 1) | device().create(force != 0) }
    doca_telemetry_diag_set_output_format(_: usize, format: i32) { only_if(format == 1) }
    doca_telemetry_diag_set_sample_period(_: usize, ns: u64) { give(&mut device().period_ns, ns) }
    doca_telemetry_diag_set_log_max_num_samples(_: usize, log: u8) { give(&mut device().log_samples, log) }
    doca_telemetry_diag_set_max_num_data_ids(_: usize, count: u32) { only_if(count <= 256) }
    doca_telemetry_diag_set_sync_mode(_: usize, mode: i32) { only_if(mode == 0) }
    doca_telemetry_diag_set_sample_mode(_: usize, mode: i32) { only_if(mode == 1) }
    doca_telemetry_diag_set_data_clear(_: usize, clear: u8) { only_if(clear == 0) }
    doca_telemetry_diag_set_data_timestamp_source(_: usize, clock: i32) { give(&mut device().real_time, clock == 1) }
    doca_telemetry_diag_apply_config(_: usize) { give(&mut device().configured, true) }
    doca_telemetry_diag_check_data_id(_: usize, id: u64) {
        if id >= UNSUPPORTED { NOT_SUPPORTED } else { only_if(device().configured) }
    }
    doca_telemetry_diag_apply_counters_list_by_id(_: usize, ids: *const u64, count: u32, _: usize) {
        // SAFETY: the caller passes `count` IDs.
        give(&mut device().ids, unsafe { std::slice::from_raw_parts(ids, count as usize) }.to_vec())
    }
    doca_telemetry_diag_start(_: usize) {
        let mut device = device();
        device.start();
        only_if(device.configured)
    }
    doca_telemetry_diag_get_sample_size(_: usize, out: &mut u32) {
        let device = device();
        give(out, if device.running { 16 + 8 * device.ids.len() as u32 } else { 0 })
    }
    doca_telemetry_diag_get_sample_period(_: usize, out: &mut u64) { give(out, device().period_ns) }
    doca_telemetry_diag_query_counters(_: usize, buffer: *mut u64, most: u32, count: &mut u32) {
        let mut device = device();
        // SAFETY: the caller's buffer has room for `most` samples.
        let out = unsafe { std::slice::from_raw_parts_mut(buffer, most as usize * (2 + device.ids.len())) };
        let (status, written) = if device.running { device.query(out) } else { (BAD_STATE, 0) };
        give(count, written) | status
    }
    doca_telemetry_diag_stop(_: usize) {
        let mut device = device();
        device.running = false;
        only_if(std::mem::take(&mut device.configured))
    }
    doca_telemetry_diag_destroy(_: usize) {
        let mut device = device();
        if device.configured { BAD_STATE } else { device.count_handle(-1) }
    }
}
