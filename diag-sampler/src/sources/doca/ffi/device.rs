//! DOCA's list of devices, and what can be asked of each without opening it.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use super::api::{Api, Handle, Status, call};
use super::diag::{DeviceClock, Diag, MODE_REPETITIVE, Ownership};
use crate::device_names::DeviceNames;
use crate::source::SourceError;

/// Room for any of a device's names, with its NUL.
const NAME_BYTES: u32 = 256;

/// The devices that DOCA saw when it was asked.
pub struct DeviceList {
    api: &'static Api,
    /// DOCA's array of `count` handles.
    handles: *mut Handle,
    count: usize,
}

impl DeviceList {
    /// Loads DOCA if need be, and asks it.
    pub fn get() -> Result<Self, SourceError> {
        let api = Api::get()?;
        let mut handles = null_mut();
        let mut count = 0;
        call!(api, common.devinfo_create_list(&mut handles, &mut count))?;
        Ok(Self { api, handles, count: count as usize })
    }

    /// The version of the library that made the list, if it says.
    pub fn library_version(&self) -> Option<&'static str> {
        self.api.version()
    }

    /// Whether that library says that it is a simulation.
    pub fn is_simulated(&self) -> bool {
        self.api.is_simulated()
    }

    pub fn iter(&self) -> impl Iterator<Item = DeviceInfo<'_>> {
        // SAFETY: the array lives as long as `self` (fact 2), and has `count` entries.
        (0..self.count).map(|index| DeviceInfo { list: self, handle: unsafe { *self.handles.add(index) } })
    }
}

impl Drop for DeviceList {
    fn drop(&mut self) {
        let _ = call!(self.api, common.devinfo_destroy_list(self.handles));
    }
}

/// One device of a list. Its handle is valid for as long as the list lives.
pub struct DeviceInfo<'a> {
    list: &'a DeviceList,
    pub(super) handle: Handle,
}

/// What a device's Diag can do.
pub struct Capabilities {
    /// The most counters in one sample.
    pub max_counters: u32,
    /// The base-2 logarithm of the most samples in its ring.
    pub log2_max_ring_samples: u8,
    /// Whether it can go on sampling by itself, overwriting its ring.
    pub samples_repeatedly: bool,
    /// The real-time clock if it has one, since that needs no shifting to give a date.
    pub best_clock: DeviceClock,
}

impl DeviceInfo<'_> {
    pub fn names(&self) -> DeviceNames {
        let api = self.list.api;
        DeviceNames {
            pci: read_name(|out| call!(api, common.devinfo_get_pci_addr_str(self.handle, out))),
            rdma: read_name(|out| call!(api, common.devinfo_get_ibdev_name(self.handle, out, NAME_BYTES))),
            interface: read_name(|out| {
                call!(api, common.devinfo_get_iface_name(self.handle, out, NAME_BYTES))
            }),
            ..DeviceNames::default()
        }
    }

    /// Fails if the device has no Diag, or if we may not use it.
    pub fn capabilities(&self) -> Result<Capabilities, Status> {
        let api = self.list.api;
        let device = self.handle;
        call!(api, telemetry.cap_is_supported(device))?;

        let mut max_counters = 0;
        call!(api, telemetry.cap_get_max_num_data_ids(device, &mut max_counters))?;
        let mut log2_max_ring_samples = 0;
        call!(api, telemetry.cap_get_log_max_num_samples(device, &mut log2_max_ring_samples))?;
        let mut has_repetitive = 0;
        call!(api, telemetry.cap_is_sample_mode_supported(device, MODE_REPETITIVE, &mut has_repetitive))?;
        let real_time = DeviceClock::RealTime.code();
        let mut has_real_time = 0;
        call!(api, telemetry.cap_is_data_timestamp_source_supported(device, real_time, &mut has_real_time))?;

        Ok(Capabilities {
            max_counters,
            log2_max_ring_samples,
            samples_repeatedly: has_repetitive != 0,
            best_clock: if has_real_time != 0 { DeviceClock::RealTime } else { DeviceClock::FreeRunning },
        })
    }

    /// Opens the device, and takes ownership of its counters.
    pub fn open(&self, ownership: Ownership) -> Result<Diag, Status> {
        Diag::open(self.list.api, self.handle, ownership)
    }
}

/// The name that `write` puts in a buffer of [`NAME_BYTES`]. `None` if it fails, or if the name is empty.
fn read_name(write: impl FnOnce(*mut c_char) -> Result<(), Status>) -> Option<String> {
    let mut buffer = [0u8; NAME_BYTES as usize];
    write(buffer.as_mut_ptr().cast()).ok()?;
    let name = CStr::from_bytes_until_nul(&buffer).ok()?;
    if name.is_empty() { None } else { Some(name.to_string_lossy().into_owned()) }
}
