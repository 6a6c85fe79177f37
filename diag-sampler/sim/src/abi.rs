//! DOCA's C functions. Callers pass pointers as DOCA documents them, and a handle is just a small number.
#![allow(unsafe_code)]

use std::ffi::c_char;
use std::sync::LazyLock;

use crate::device::{MOST_CARDS, card, device};
use crate::status::{BAD_STATE, NOT_SUPPORTED, OPERATING_SYSTEM, SUCCESS, Status};

/// What stands for a pointer to one of DOCA's opaque objects.
pub(crate) type Handle = usize;

const SUBFUNCTION: Handle = 1;
const DEVICE_WITHOUT_DIAG: Handle = 2;
const FIRST_PORT: Handle = 3;
const SECOND_PORT: Handle = 4;
/// Each further card has one port, whose handle follows those. A context's handle is its card's number, from 1.
static DEVICE_LIST: LazyLock<Vec<Handle>> =
    LazyLock::new(|| (SUBFUNCTION..SECOND_PORT + MOST_CARDS).collect());

const MAX_IDS: u32 = 256;
// The values of DOCA's enumerations.
const FORMAT_ONE_WORD_A_VALUE: i32 = 1;
const MODE_REPETITIVE: i32 = 1;
const NO_SYNC: i32 = 0;
const CLOCK_FREE_RUNNING: i32 = 0;
const CLOCK_REAL_TIME: i32 = 1;

struct Names {
    pci: String,
    rdma: String,
    interface: String,
}

fn names_of(info: Handle) -> Names {
    let on_card = |function: u64| format!("0000:03:00.{}", function % 8);
    let names = |pci, rdma: &str, interface: &str| Names {
        pci,
        rdma: rdma.to_owned(),
        interface: interface.to_owned(),
    };
    match info {
        SUBFUNCTION => names(on_card(0), "mlx5_2", "enp3s0f0s0"),
        FIRST_PORT => names(on_card(0), "mlx5_0", "p0"),
        SECOND_PORT => names(on_card(device().settings.function), "mlx5_1", "p1"),
        DEVICE_WITHOUT_DIAG => names("0000:01:00.0".to_owned(), "mlx5_9", "old0"),
        _ => {
            let number = 10 + info - SECOND_PORT;
            names(format!("0000:{number}:00.0"), &format!("mlx5_{number}"), &format!("card{number}"))
        }
    }
}

fn write_name(name: &str, out: *mut c_char) -> Status {
    let name = format!("{name}\0");
    // SAFETY: the shortest buffer that DOCA allows has 13 bytes, which each name fits.
    unsafe { out.copy_from(name.as_ptr().cast(), name.len()) };
    SUCCESS
}

/// The whole of a getter or a setter that cannot fail.
pub(crate) fn store<T>(place: &mut T, value: T) -> Status {
    *place = value;
    SUCCESS
}

/// Fails a call that asks for what the simulation does not model, or that comes out of order.
pub(crate) fn only_if(is_allowed: bool) -> Status {
    if is_allowed { SUCCESS } else { BAD_STATE }
}

/// Exports each function under its own name, as one that returns a [`Status`].
macro_rules! exports {
    ($($name:ident($($argument:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> Status $body
    )*};
}

pub(crate) use exports;

/// `traceback bench` knows the simulation by this name.
#[unsafe(no_mangle)]
extern "C" fn doca_error_get_name(_: Status) -> *const c_char {
    c"DOCA_ERROR_SIMULATED".as_ptr()
}

// These functions find and open devices.
exports! {
    doca_devinfo_create_list(list: &mut *const Handle, count: &mut u32) {
        let (first, cards) = { let settings = &device().settings; (usize::from(!settings.subfunction), settings.cards) };
let listed = &DEVICE_LIST[first..FIRST_PORT + cards.clamp(1, MOST_CARDS)];
        *list = listed.as_ptr();
        *count = listed.len() as u32;
        device().open_handle()
    }
    doca_devinfo_destroy_list(_: Handle) { device().close_handle() }
    doca_devinfo_get_pci_addr_str(info: Handle, out: *mut c_char) { write_name(&names_of(info).pci, out) }
    doca_devinfo_get_ibdev_name(info: Handle, out: *mut c_char, _: u32) { write_name(&names_of(info).rdma, out) }
    doca_devinfo_get_iface_name(info: Handle, out: *mut c_char, _: u32) {
        write_name(&names_of(info).interface, out)
    }
    doca_dev_open(info: Handle, out: &mut Handle) {
        *out = info;
        device().open_handle()
    }
    doca_dev_close(_: Handle) { device().close_handle() }
}

// These functions turn on the library's own log.
exports! {
    doca_log_backend_create_with_file_sdk(file: Handle, out: &mut Handle) {
        *out = file;
        only_if(file != 0)
    }
    doca_log_backend_set_sdk_level(backend: Handle, level: u32) {
        eprintln!("[DOCA] the simulated library logs at level {level}");
        only_if(backend != 0)
    }
}

// These functions say what a device can do.
exports! {
    doca_telemetry_diag_cap_is_supported(info: Handle) {
        if device().settings.no_permission {
            return OPERATING_SYSTEM;
        }
        if info >= FIRST_PORT { SUCCESS } else { NOT_SUPPORTED }
    }
    doca_telemetry_diag_cap_get_max_num_data_ids(_: Handle, out: &mut u32) { store(out, MAX_IDS) }
    doca_telemetry_diag_cap_get_log_max_num_samples(_: Handle, out: &mut u8) {
        store(out, device().settings.log_max)
    }
    doca_telemetry_diag_cap_is_sample_mode_supported(_: Handle, mode: i32, out: &mut u8) {
        store(out, u8::from(mode == MODE_REPETITIVE))
    }
    doca_telemetry_diag_cap_is_data_timestamp_source_supported(_: Handle, clock: i32, out: &mut u8) {
        store(out, u8::from(clock == CLOCK_FREE_RUNNING || !device().settings.no_rtc))
    }
}

// These functions create and configure a context.
exports! {
    doca_telemetry_diag_create(info: Handle, force: u8, out: &mut Handle) {
        *out = info.saturating_sub(SECOND_PORT) + 1;
        card(*out).create_context(force)
    }
    doca_telemetry_diag_set_output_format(_: Handle, format: i32) { only_if(format == FORMAT_ONE_WORD_A_VALUE) }
    doca_telemetry_diag_set_sample_period(context: Handle, ns: u64) { store(&mut card(context).period_ns, ns) }
    doca_telemetry_diag_set_log_max_num_samples(context: Handle, log2: u8) {
        store(&mut card(context).log2_ring_samples, log2)
    }
    doca_telemetry_diag_set_max_num_data_ids(_: Handle, count: u32) { only_if(count <= MAX_IDS) }
    doca_telemetry_diag_set_sync_mode(_: Handle, mode: i32) { only_if(mode == NO_SYNC) }
    doca_telemetry_diag_set_sample_mode(_: Handle, mode: i32) { only_if(mode == MODE_REPETITIVE) }
    doca_telemetry_diag_set_data_clear(_: Handle, clear: u8) { only_if(clear == 0) }
    doca_telemetry_diag_set_data_timestamp_source(context: Handle, clock: i32) {
        store(&mut card(context).uses_real_time, clock == CLOCK_REAL_TIME)
    }
    doca_telemetry_diag_apply_config(context: Handle) { store(&mut card(context).is_configured, true) }
    doca_telemetry_diag_check_data_id(context: Handle, id: u64) {
        let device = card(context);
        if device.settings.supports(id) { only_if(device.is_configured) } else { NOT_SUPPORTED }
    }
    doca_telemetry_diag_apply_counters_list_by_id(context: Handle, ids: *const u64, count: u32, refused: &mut u64) {
        // SAFETY: the caller passes `count` IDs.
        let ids = unsafe { std::slice::from_raw_parts(ids, count as usize) };
        if let Some(status) = card(context).settings.refuse_list {
            *refused = ids.last().copied().unwrap_or(0);
            return status as Status;
        }
        store(&mut card(context).ids, ids.to_vec())
    }
}

// These functions sample, and release the context.
exports! {
    doca_telemetry_diag_start(context: Handle) { card(context).start() }
    doca_telemetry_diag_get_sample_size(context: Handle, out: &mut u32) { store(out, card(context).sample_bytes()) }
    doca_telemetry_diag_get_sample_period(context: Handle, out: &mut u64) { store(out, card(context).period_ns) }
    doca_telemetry_diag_query_counters(context: Handle, buffer: *mut u64, room: u32, count: &mut u32) {
        let mut device = card(context);
        // SAFETY: the caller's buffer has room for `room` samples.
        let out = unsafe { std::slice::from_raw_parts_mut(buffer, room as usize * device.sample_words()) };
        let answer = device.query(out);
        *count = answer.samples;
        answer.status
    }
    doca_telemetry_diag_stop(context: Handle) { card(context).stop() }
    doca_telemetry_diag_destroy(context: Handle) { card(context).destroy_context() }
}
