//! Loads the two libraries, declares their functions, and turns their status codes into errors.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use libloading::Library;

use crate::source::SourceError;

/// A pointer to any of DOCA's opaque objects.
pub(super) type Handle = *mut c_void;

// The values of `doca_error_t` that we act on.
const SUCCESS: c_int = 0;
pub const NOT_PERMITTED: c_int = 2;
pub const IN_USE: c_int = 3;
pub const NOT_SUPPORTED: c_int = 4;
pub(super) const AGAIN: c_int = 5;
pub const NO_MEMORY: c_int = 7;
pub const NOT_CONNECTED: c_int = 14;
pub const NOT_FOUND: c_int = 16;
pub const BAD_STATE: c_int = 18;
pub const OPERATING_SYSTEM: c_int = 20;
pub(super) const UNEXPECTED: c_int = 22;
pub(super) const SKIPPED: c_int = 30;

/// Declares a struct of function pointers, whose symbols are `$prefix` followed by each field's name.
macro_rules! symbols {
    ($table:ident, $prefix:literal: $($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        pub(super) struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl $table {
            /// An error is the first symbol that the library lacks.
            pub(super) fn bind(library: &Library) -> Result<Self, &'static str> {
                Ok(Self {$($name: {
                    let symbol = concat!($prefix, stringify!($name));
                    // SAFETY: the field's type is the symbol's, and the library stays loaded (fact 1).
                    *unsafe { library.get(symbol) }.map_err(|_| symbol)?
                },)*})
            }
        }
    };
}

pub(super) use symbols;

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

symbols! { Log, "doca_log_backend_":
    create_with_file_sdk(*mut libc::FILE, *mut Handle) -> c_int;
    set_sdk_level(Handle, u32) -> c_int;
}

symbols! { Version, "doca_version_":
    runtime() -> *const c_char;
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

/// Calls a function that returns a status code, and gives a `Result<(), Status>`.
macro_rules! call {
    ($api:expr, $table:ident.$name:ident($($argument:expr),*)) => {{
        // SAFETY: facts 1 and 2. Every other pointer is to a local of the size that the call writes.
        let code = unsafe { ($api.$table.$name)($($argument),*) };
        $api.check(stringify!($name), code)
    }};
}
pub(super) use call;

/// The functions of both libraries.
pub(super) struct Api {
    pub common: Common,
    pub telemetry: Telemetry,
    /// Sampling does not need these, so a library may lack them.
    pub log: Option<Log>,
    version: Option<Version>,
    /// Each of its other domains is looked up when it is wanted, so that a missing one costs only itself.
    pub telemetry_library: ManuallyDrop<Library>,
}

impl Api {
    /// Loads the libraries the first time that it succeeds. A failure is not remembered.
    pub fn get() -> Result<&'static Self, SourceError> {
        static API: OnceLock<Api> = OnceLock::new();
        if let Some(api) = API.get() {
            return Ok(api);
        }
        let common = load_doca_library("libdoca_common.so.2").map_err(not_installed)?;
        let telemetry = load_doca_library("libdoca_telemetry.so.2").map_err(not_installed)?;
        let api = Self {
            common: Common::bind(&common).map_err(too_old)?,
            telemetry: Telemetry::bind(&telemetry).map_err(too_old)?,
            log: Log::bind(&common).ok(),
            version: Version::bind(&common).ok(),
            telemetry_library: telemetry,
        };
        Ok(API.get_or_init(|| api))
    }

    /// The library's version, such as `3.4.0012`, if it says.
    pub fn version(&self) -> Option<&'static str> {
        // SAFETY: fact 1; the function takes nothing.
        let text = unsafe { (self.version.as_ref()?.runtime)() };
        // SAFETY: a version that is not null is a static C string.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?.to_str().ok()
    }

    /// Whether this is the project's simulated library, which has one name for every error.
    pub fn is_simulated(&'static self) -> bool {
        self.failure("", UNEXPECTED).name() == c"DOCA_ERROR_SIMULATED"
    }

    /// The outcome of the function named `call`, which returned `code`.
    pub fn check(&'static self, call: &'static str, code: c_int) -> Result<(), Status> {
        if code == SUCCESS { Ok(()) } else { Err(self.failure(call, code)) }
    }

    pub fn failure(&'static self, call: &'static str, code: c_int) -> Status {
        Status { api: self, call, code }
    }
}

/// Looks for one of DOCA's libraries on the loader's own path, and then where DOCA's packages put it. An error is the
/// loader's words for the first failure.
pub fn load_doca_library(name: &str) -> Result<ManuallyDrop<Library>, String> {
    let first_error = match open_library(name) {
        Ok(library) => return Ok(library),
        Err(error) => error,
    };
    let multiarch = format!("/opt/mellanox/doca/lib/{}-linux-gnu", std::env::consts::ARCH);
    for folder in [multiarch.as_str(), "/opt/mellanox/doca/lib64"] {
        if let Ok(library) = open_library(&format!("{folder}/{name}")) {
            return Ok(library);
        }
    }
    // The loader's own words are in the error's source.
    Err(first_error.source().unwrap_or(&first_error).to_string())
}

/// The library is never dropped, so that its functions stay valid (fact 1).
fn open_library(path: &str) -> Result<ManuallyDrop<Library>, libloading::Error> {
    // SAFETY: DOCA's initialisers ask nothing of the process that loads it.
    unsafe { Library::new(path) }.map(ManuallyDrop::new)
}

fn not_installed(cause: String) -> SourceError {
    SourceError::Unavailable(format!(
        "hardware counter IDs need DOCA, which is not installed ({cause}). Install DOCA 2.9 or later, or \
         record any Linux interface with netdev: counters, such as \"data_id\": \"netdev:rx_bytes\""
    ))
}

fn too_old(missing_symbol: &str) -> SourceError {
    SourceError::Unavailable(format!("DOCA 2.9 or later is needed: this one lacks {missing_symbol}"))
}

/// A call that failed. It allocates nothing until it is displayed.
pub struct Status {
    api: &'static Api,
    /// The function's name, without its prefix.
    pub call: &'static str,
    pub code: c_int,
}

impl Status {
    /// DOCA's name for the code.
    fn name(&self) -> &'static CStr {
        // SAFETY: fact 1; the function takes any code.
        let name = unsafe { (self.api.common.error_get_name)(self.code) };
        if name.is_null() {
            return c"an error";
        }
        // SAFETY: a name that is not null is a static C string.
        unsafe { CStr::from_ptr(name) }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "DOCA's {} failed with {} ({})", self.call, self.name().to_string_lossy(), self.code)
    }
}

impl From<Status> for SourceError {
    fn from(status: Status) -> Self {
        Self::Failed(status.to_string())
    }
}
