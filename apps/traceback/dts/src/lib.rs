//! Sends records to the DOCA Telemetry Service, through DOCA's Exporter library, which is loaded at run time.
//!
//! The library takes a *schema* of record types, and then records from a *source*. It says nothing when records are
//! lost, except that the source is no longer connected, and such a source may never connect again. So a [`Client`]
//! flushes each batch, looks at the connection before and after, and makes a new source after any failure.
//!
//! This crate is a part of the `traceback` program, and is apart from it because it needs `unsafe`. It follows NVIDIA's
//! documentation, and has been run only against simulated libraries.

mod ffi;
mod record;

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use ffi::{Api, Schema};
pub use record::{Cell, Field, Form, MOST_BATCH_BYTES, RecordType};

/// The library's own timeout of 3 s would outlast the time that a recorder has to stop in.
const SOCKET_TIMEOUT_MS: u32 = 500;
const RECONNECT_MS: u32 = 100;
/// How long [`Client::send`] takes at most, if the library keeps to its timeouts.
pub const LONGEST_SEND: Duration = Duration::from_millis((SOCKET_TIMEOUT_MS + 3 * RECONNECT_MS) as u64);

/// Why records were not sent, or cannot be.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The loader's words for why it found no library.
    #[error("--dts needs DOCA's Telemetry Exporter library, and the package collectx-clxapi for that ({0})")]
    NotInstalled(String),
    /// The function that the library lacks.
    #[error("--dts needs a later DOCA Telemetry Exporter library: this one lacks {0}")]
    TooOld(String),
    /// A name has a NUL in it.
    #[error("--dts cannot take a name with a NUL in it")]
    BadName(#[from] std::ffi::NulError),
    /// A function returned a status other than success.
    #[error("the Exporter library's {call} failed with status {status}")]
    Failed {
        /// The function's name, without its prefix.
        call: &'static str,
        /// DOCA's number for the error.
        status: i32,
    },
    /// The source could not connect, or lost its connection.
    #[error("the DOCA Telemetry Service does not answer")]
    NotConnected,
    /// The records are not whole ones of a type in the schema.
    #[error("the records do not fit the schema")]
    BadRecords,
}

/// The library, and what a [`Client`] is to tell it.
pub struct Settings {
    api: Api,
    /// The name of the schema, and the tag of its source.
    name: &'static CStr,
    types: &'static [RecordType],
    host: CString,
    sockets_folder: Option<CString>,
}

impl Settings {
    /// Loads the library. With no `sockets_folder`, that uses its own default.
    pub fn new(
        name: &'static CStr,
        types: &'static [RecordType],
        host: &str,
        sockets_folder: Option<&Path>,
    ) -> Result<Self, Error> {
        let sockets_folder =
            sockets_folder.map(|path| CString::new(path.as_os_str().as_bytes())).transpose()?;
        Ok(Self { api: Api::load()?, name, types, host: CString::new(host)?, sockets_folder })
    }
}

/// A sender. It stays on one thread, since the library's calls are not safe on several, and they may block.
pub struct Client(Schema);

impl Client {
    /// This calls nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self(Schema::new(settings))
    }

    /// Sends records that [`RecordType::pack`] made, of which there may be [`RecordType::most_at_once`].
    pub fn send(&mut self, record_type: &RecordType, records: &[u8]) -> Result<(), Error> {
        let outcome = self.try_send(record_type, records);
        if outcome.is_err() {
            self.0.end_source();
        }
        outcome
    }

    fn try_send(&mut self, record_type: &RecordType, records: &[u8]) -> Result<(), Error> {
        let mut source = self.0.source()?;
        source.check_connection()?;
        source.report(record_type.name, records)?;
        source.flush()?;
        source.check_connection()
    }
}
