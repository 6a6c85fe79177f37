//! The DOCA libraries, loaded at run time, behind handles that release themselves.
//!
//! Every call relies on the same two facts:
//! 1. Each symbol has the C signature declared here, and the libraries are never unloaded.
//! 2. A handle comes from DOCA, and lives until the value that wraps it is dropped.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::OnceLock;

use libloading::Library;

use crate::{DeviceNames, SourceError};

type Handle = *mut c_void;

pub(super) const NOT_PERMITTED: c_int = 2;
pub(super) const IN_USE: c_int = 3;
pub(super) const NOT_SUPPORTED: c_int = 4;
const AGAIN: c_int = 5;
pub(super) const NO_MEMORY: c_int = 7;
pub(super) const NOT_FOUND: c_int = 16;
pub(super) const OPERATING_SYSTEM: c_int = 20;
const UNEXPECTED: c_int = 22;
const SKIPPED: c_int = 30;

const FORMAT_ONE_WORD_A_VALUE: c_int = 1;
const MODE_REPETITIVE: c_int = 1;
const CLOCK_REAL_TIME: c_int = 1;

macro_rules! symbols {
    ($table:ident, $prefix:literal: $($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        struct $table {
            $($name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl $table {
            fn bind(library: &Library) -> Result<Self, &'static str> {
                Ok(Self {$($name: {
                    let symbol = concat!($prefix, stringify!($name));
                    // SAFETY: fact 1.
                    *unsafe { library.get(symbol) }.map_err(|_| symbol)?
                },)*})
            }
        }
    };
}

symbols! { Common, "doca_":
    devinfo_create_list(*mut *mut Handle, *mut u32) -> c_int;
    devinfo_destroy_list(*mut Handle) -> c_int;
    devinfo_get_pci_addr_str(Handle, *mut c_char) -> c_int;
    devinfo_get_ibdev_name(Handle, *mut c_char, u32) -> c_int;
    devinfo_get_iface_name(Handle, *mut c_char, u32) -> c_int;
    dev_open(Handle, *mut Handle) -> c_int;
    dev_close(Handle) -> c_int;
    error_get_name(c_int) -> *const c_char;
}

symbols! { Telemetry, "doca_telemetry_diag_":
    cap_is_supported(Handle) -> c_int;
    cap_get_max_num_data_ids(Handle, *mut u32) -> c_int;
    cap_get_log_max_num_samples(Handle, *mut u8) -> c_int;
    cap_is_sample_mode_supported(Handle, c_int, *mut u8) -> c_int;
    cap_is_data_timestamp_source_supported(Handle, c_int, *mut u8) -> c_int;
    create(Handle, u8, *mut Handle) -> c_int;
    set_output_format(Handle, c_int) -> c_int;
    set_sample_period(Handle, u64) -> c_int;
    set_log_max_num_samples(Handle, u8) -> c_int;
    set_max_num_data_ids(Handle, u32) -> c_int;
    set_sync_mode(Handle, c_int) -> c_int;
    set_sample_mode(Handle, c_int) -> c_int;
    set_data_clear(Handle, u8) -> c_int;
    set_data_timestamp_source(Handle, c_int) -> c_int;
    apply_config(Handle) -> c_int;
    check_data_id(Handle, u64) -> c_int;
    apply_counters_list_by_id(Handle, *const u64, u32, *mut u64) -> c_int;
    start(Handle) -> c_int;
    get_sample_size(Handle, *mut u32) -> c_int;
    get_sample_period(Handle, *mut u64) -> c_int;
    query_counters(Handle, *mut c_void, u32, *mut u32) -> c_int;
    stop(Handle) -> c_int;
    destroy(Handle) -> c_int;
}

/// Calls a function that returns a status.
macro_rules! call {
    ($api:expr, $table:ident.$name:ident($($argument:expr),*)) => {{
        // SAFETY: facts 1 and 2. Every other pointer is to a local of the size that the call writes.
        let code = unsafe { ($api.$table.$name)($($argument),*) };
        if code == 0 { Ok(()) } else { Err(Status { api: $api, call: stringify!($name), code }) }
    }};
}

/// A call that failed.
pub(super) struct Status {
    api: &'static Api,
    call: &'static str,
    pub code: c_int,
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: fact 1; the result is null or a static C string.
        let name =
            unsafe { (self.api.common.error_get_name)(self.code).as_ref().map(|name| CStr::from_ptr(name)) };
        let name = name.unwrap_or(c"an error").to_string_lossy();
        write!(out, "DOCA's {} failed with {name} ({})", self.call, self.code)
    }
}

impl From<Status> for SourceError {
    fn from(status: Status) -> Self {
        Self::Failed(status.to_string())
    }
}

pub(super) struct Api {
    common: Common,
    telemetry: Telemetry,
}

impl Api {
    pub fn get() -> Result<&'static Self, SourceError> {
        static API: OnceLock<Api> = OnceLock::new();
        if let Some(api) = API.get() {
            return Ok(api);
        }
        let too_old = |symbol| {
            SourceError::Unavailable(format!("DOCA 2.9 or later is needed: this one lacks {symbol}"))
        };
        let (common, telemetry) = (load("libdoca_common.so.2")?, load("libdoca_telemetry.so.2")?);
        let api = Self {
            common: Common::bind(&common).map_err(too_old)?,
            telemetry: Telemetry::bind(&telemetry).map_err(too_old)?,
        };
        Ok(API.get_or_init(|| api))
    }

    pub fn devices(&'static self) -> Result<DeviceList, Status> {
        let (mut list, mut count) = (null_mut(), 0);
        call!(self, common.devinfo_create_list(&mut list, &mut count))?;
        Ok(DeviceList { api: self, list, count: count as usize })
    }
}

fn load(name: &str) -> Result<ManuallyDrop<Library>, SourceError> {
    let multiarch = format!("/opt/mellanox/doca/lib/{}-linux-gnu/", std::env::consts::ARCH);
    // SAFETY: DOCA's initialisers ask nothing of the process that loads it.
    let open = |folder: &str| unsafe { Library::new(format!("{folder}{name}")) };
    let library = open("")
        .or_else(|first| open(&multiarch).or_else(|_| open("/opt/mellanox/doca/lib64/")).or(Err(first)));
    library.map(ManuallyDrop::new).map_err(|error| {
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        SourceError::Unavailable(format!(
            "hardware counter IDs need DOCA, which is not installed ({cause}). Install DOCA 2.9 or later, or \
             record any Linux interface with netdev: counters, such as \"data_id\": \"netdev:rx_bytes\""
        ))
    })
}

pub(super) struct DeviceList {
    api: &'static Api,
    list: *mut Handle,
    count: usize,
}

impl DeviceList {
    pub fn iter(&self) -> impl Iterator<Item = DeviceInfo<'_>> {
        // SAFETY: fact 2; the list has `count` entries.
        (0..self.count).map(|index| DeviceInfo { list: self, info: unsafe { *self.list.add(index) } })
    }
}

impl Drop for DeviceList {
    fn drop(&mut self) {
        let _ = call!(self.api, common.devinfo_destroy_list(self.list));
    }
}

pub(super) struct DeviceInfo<'a> {
    list: &'a DeviceList,
    info: Handle,
}

pub(super) struct Capabilities {
    pub max_ids: u32,
    pub log_max_samples: u8,
    pub repetitive: bool,
    pub real_time_clock: bool,
}

impl DeviceInfo<'_> {
    pub fn names(&self) -> DeviceNames {
        const ROOM: u32 = 256;
        let name = |get: &dyn Fn(*mut c_char) -> Result<(), Status>| {
            let mut text = [0u8; ROOM as usize];
            get(text.as_mut_ptr().cast()).ok()?;
            Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned())
                .filter(|name| !name.is_empty())
        };
        let (api, info) = (self.list.api, self.info);
        DeviceNames {
            pci: name(&|out| call!(api, common.devinfo_get_pci_addr_str(info, out))),
            rdma: name(&|out| call!(api, common.devinfo_get_ibdev_name(info, out, ROOM))),
            interface: name(&|out| call!(api, common.devinfo_get_iface_name(info, out, ROOM))),
        }
    }

    pub fn capabilities(&self) -> Result<Capabilities, Status> {
        let (api, info) = (self.list.api, self.info);
        let (mut max_ids, mut log_max_samples, mut repetitive, mut real_time) = (0, 0, 0, 0);
        call!(api, telemetry.cap_is_supported(info))?;
        call!(api, telemetry.cap_get_max_num_data_ids(info, &mut max_ids))?;
        call!(api, telemetry.cap_get_log_max_num_samples(info, &mut log_max_samples))?;
        call!(api, telemetry.cap_is_sample_mode_supported(info, MODE_REPETITIVE, &mut repetitive))?;
        call!(api, telemetry.cap_is_data_timestamp_source_supported(info, CLOCK_REAL_TIME, &mut real_time))?;
        Ok(Capabilities {
            max_ids,
            log_max_samples,
            repetitive: repetitive != 0,
            real_time_clock: real_time != 0,
        })
    }

    pub fn create(&self, force: bool) -> Result<Diag, Status> {
        let api = self.list.api;
        let mut diag =
            Diag { api, device: null_mut(), context: null_mut(), configured: false, sample_bytes: 0 };
        let (mut device, mut context) = (null_mut(), null_mut());
        call!(api, common.dev_open(self.info, &mut device))?;
        diag.device = device;
        call!(api, telemetry.create(device, force.into(), &mut context))?;
        diag.context = context;
        Ok(diag)
    }
}

/// An open device and its Diag context.
pub(super) struct Diag {
    api: &'static Api,
    device: Handle,
    context: Handle,
    configured: bool,
    /// As the device reported it; 0 until it has started.
    sample_bytes: usize,
}

// SAFETY: DOCA objects are not thread-safe, but belong to no thread. `Diag` is not `Sync`.
unsafe impl Send for Diag {}

impl Diag {
    pub fn configure(
        &mut self,
        period_ns: u64,
        log_samples: u8,
        ids: u32,
        real_time: bool,
    ) -> Result<(), Status> {
        let (api, context) = (self.api, self.context);
        call!(api, telemetry.set_output_format(context, FORMAT_ONE_WORD_A_VALUE))?;
        call!(api, telemetry.set_sample_period(context, period_ns))?;
        call!(api, telemetry.set_log_max_num_samples(context, log_samples))?;
        call!(api, telemetry.set_max_num_data_ids(context, ids))?;
        // Port counters refuse a synchronised start.
        call!(api, telemetry.set_sync_mode(context, 0))?;
        call!(api, telemetry.set_sample_mode(context, MODE_REPETITIVE))?;
        call!(api, telemetry.set_data_clear(context, 0))?;
        call!(api, telemetry.set_data_timestamp_source(context, real_time.into()))?;
        call!(api, telemetry.apply_config(context))?;
        self.configured = true;
        Ok(())
    }

    pub fn has(&mut self, id: u64) -> bool {
        call!(self.api, telemetry.check_data_id(self.context, id)).is_ok()
    }

    pub fn apply_counters(&mut self, ids: &[u64]) -> Result<(), Status> {
        let mut refused = 0;
        call!(
            self.api,
            telemetry.apply_counters_list_by_id(self.context, ids.as_ptr(), ids.len() as u32, &mut refused)
        )
    }

    /// Returns the granted period and sample size.
    pub fn start(&mut self) -> Result<(u64, usize), Status> {
        let (mut period_ns, mut bytes) = (0, 0);
        call!(self.api, telemetry.start(self.context))?;
        call!(self.api, telemetry.get_sample_period(self.context, &mut period_ns))?;
        call!(self.api, telemetry.get_sample_size(self.context, &mut bytes))?;
        self.sample_bytes = bytes as usize;
        Ok((period_ns, self.sample_bytes))
    }

    /// Returns how many samples were written, and whether earlier ones were lost.
    pub fn query(&mut self, buffer: &mut [u64]) -> Result<(usize, bool), Status> {
        // The device's own sample size bounds the request, so it cannot write past the buffer.
        let most = u32::try_from(size_of_val(buffer).checked_div(self.sample_bytes).unwrap_or(0))
            .unwrap_or(u32::MAX);
        let mut count = 0;
        match call!(
            self.api,
            telemetry.query_counters(self.context, buffer.as_mut_ptr().cast(), most, &mut count)
        ) {
            Err(Status { code: AGAIN, .. }) => Ok((0, false)),
            Err(status) if status.code != SKIPPED => Err(status),
            _ if count > most => Err(Status { api: self.api, call: "query_counters", code: UNEXPECTED }),
            outcome => Ok((count as usize, outcome.is_err())),
        }
    }
}

impl Drop for Diag {
    fn drop(&mut self) {
        // A failed device refuses these too, and there is nothing more to try.
        if self.configured {
            let _ = call!(self.api, telemetry.stop(self.context));
        }
        if !self.context.is_null() {
            let _ = call!(self.api, telemetry.destroy(self.context));
        }
        if !self.device.is_null() {
            let _ = call!(self.api, common.dev_close(self.device));
        }
    }
}
