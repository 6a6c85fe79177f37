//! What the library's other domains have in common: a context's life, and the buffer for a reply.

use std::ffi::c_int;
use std::ptr::null_mut;

use super::api::{Api, Handle, Status, call};
use super::device::{DeviceInfo, DeviceList};
use crate::source::SourceError;

/// No reply says how long it is, and a later release may write more than we know of.
const REPLY_BYTES: usize = 64 << 10;

/// Room for a reply, aligned to 8 bytes.
pub struct Buffer {
    words: Vec<u64>,
}

impl Default for Buffer {
    fn default() -> Self {
        Self { words: vec![0; REPLY_BYTES / size_of::<u64>()] }
    }
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn fill(&mut self, byte: u8) {
        bytemuck::cast_slice_mut(&mut self.words).fill(byte);
    }

    /// Makes it so many bytes longer than any ordinary reply. It allocates only if that is more than before.
    pub(super) fn make_room_for(&mut self, bytes: usize) {
        let words = (REPLY_BYTES + bytes).div_ceil(size_of::<u64>());
        self.words.resize(words.max(self.words.len()), 0);
    }

    pub(super) fn as_mut_ptr(&mut self) -> Handle {
        self.words.as_mut_ptr().cast()
    }

    fn field<const BYTES: usize>(&self, at: usize) -> Option<[u8; BYTES]> {
        self.bytes().get(at..)?.first_chunk().copied()
    }

    pub fn u8(&self, at: usize) -> Option<u64> {
        self.bytes().get(at).map(|&byte| byte.into())
    }

    pub fn u16(&self, at: usize) -> Option<u64> {
        Some(u16::from_ne_bytes(self.field(at)?).into())
    }

    pub fn i16(&self, at: usize) -> Option<i16> {
        Some(i16::from_ne_bytes(self.field(at)?))
    }

    pub fn u32(&self, at: usize) -> Option<u64> {
        Some(u32::from_ne_bytes(self.field(at)?).into())
    }

    pub fn u64(&self, at: usize) -> Option<u64> {
        Some(u64::from_ne_bytes(self.field(at)?))
    }

    pub fn f32(&self, at: usize) -> Option<f32> {
        Some(f32::from_ne_bytes(self.field(at)?))
    }
}

/// A function that takes one handle: a device's, to check a capability, or a context's.
type OnHandle = unsafe extern "C" fn(Handle) -> c_int;
type Create = unsafe extern "C" fn(Handle, *mut Handle) -> c_int;

/// One domain's context on one device. Dropping it stops and destroys the context, and closes the device.
pub struct Session {
    pub(super) api: &'static Api,
    /// The domain as its symbols spell it.
    domain: &'static str,
    /// It keeps `info` valid.
    _list: DeviceList,
    pub(super) info: Handle,
    device: Handle,
    /// It is null until [`Session::create`].
    pub(super) context: Handle,
    start: OnHandle,
    stop: OnHandle,
    destroy: OnHandle,
    is_started: bool,
}

// SAFETY: DOCA ties none of these handles to a thread, and `Session` is not `Sync`, so one thread has it at a time.
unsafe impl Send for Session {}

impl Session {
    /// Finds the domain's functions, for the device that `choose` picks. Nothing is opened yet.
    pub fn prepare(
        domain: &'static str,
        choose: impl FnOnce(&DeviceList) -> Result<DeviceInfo<'_>, SourceError>,
    ) -> Result<Self, SourceError> {
        let api = Api::get()?;
        let list = DeviceList::get()?;
        let info = choose(&list)?.handle;
        Ok(Self {
            api,
            domain,
            info,
            _list: list,
            device: null_mut(),
            context: null_mut(),
            start: symbol(api, domain, "start")?,
            stop: symbol(api, domain, "stop")?,
            destroy: symbol(api, domain, "destroy")?,
            is_started: false,
        })
    }

    /// The library's version, if it says.
    pub fn version(&self) -> Option<&'static str> {
        self.api.version()
    }

    /// Calls `cap_PART_is_supported`, or for no part `cap_is_supported`. A library that lacks the call lacks the part.
    pub fn check(&self, part: &str) -> Result<(), Status> {
        let name =
            if part.is_empty() { "cap_is_supported".to_owned() } else { format!("cap_{part}_is_supported") };
        let code = match symbol::<OnHandle>(self.api, self.domain, &name) {
            // SAFETY: facts 1 and 2. Every capability check takes the device's handle alone.
            Ok(check) => unsafe { check(self.info) },
            Err(_) => super::NOT_SUPPORTED,
        };
        self.api.check("capability check", code)
    }

    /// Opens the device, and makes the context.
    pub fn create(&mut self) -> Result<(), SourceError> {
        let create: Create = symbol(self.api, self.domain, "create")?;
        let (mut device, mut context) = (null_mut(), null_mut());
        call!(self.api, common.dev_open(self.info, &mut device))?;
        self.device = device;
        // SAFETY: facts 1 and 2. The pointer is to a local handle.
        self.api.check("create", unsafe { create(device, &mut context) })?;
        self.context = context;
        Ok(())
    }

    pub fn is_started(&self) -> bool {
        self.is_started
    }

    pub fn start(&mut self) -> Result<(), Status> {
        // SAFETY: facts 1 and 2.
        self.api.check("start", unsafe { (self.start)(self.context) })?;
        self.is_started = true;
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A failed device refuses these too, and there is nothing more to try.
        if self.is_started {
            // SAFETY: facts 1 and 2.
            unsafe { (self.stop)(self.context) };
        }
        if !self.context.is_null() {
            // SAFETY: facts 1 and 2. The handle is not used again.
            unsafe { (self.destroy)(self.context) };
        }
        if !self.device.is_null() {
            let _ = call!(self.api, common.dev_close(self.device));
        }
    }
}

/// The function `doca_telemetry_DOMAIN_NAME`, whose type every caller in this file gives rightly.
fn symbol<F: Copy>(api: &Api, domain: &str, name: &str) -> Result<F, SourceError> {
    let name = format!("doca_telemetry_{domain}_{name}");
    // SAFETY: fact 1.
    let found = unsafe { api.telemetry_library.get::<F>(name.as_str()) };
    found.map(|function| *function).map_err(|_| lacks(&name))
}

pub(super) fn lacks(symbol: &str) -> SourceError {
    SourceError::Unsupported(format!("this DOCA release is too old: it lacks {symbol}"))
}
