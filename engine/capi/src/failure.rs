//! How a failure, or a panic, becomes a status and a message without unwinding into C.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use traceback_engine::{Error, LookBackError};

use crate::status::*;

/// Why a call failed.
pub(crate) struct Failure {
    /// What the call returns.
    status: traceback_status,
    /// What `traceback_last_error` then gives.
    message: String,
}

impl Failure {
    pub fn new(status: traceback_status, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Source(_) => TRACEBACK_SOURCE_FAILED,
            Error::Busy(_) => TRACEBACK_BUSY,
            Error::Io { .. } => TRACEBACK_IO_FAILED,
            Error::Inherited => TRACEBACK_STOPPED,
            _ => TRACEBACK_BAD_CONFIG,
        };
        Self::new(status, error.to_string())
    }
}

impl From<LookBackError> for Failure {
    fn from(error: LookBackError) -> Self {
        let status = match error {
            LookBackError::NotHeld(_) => TRACEBACK_NOT_HELD,
            LookBackError::TooLarge { .. } | LookBackError::WriteLimit { .. } | LookBackError::Busy => {
                TRACEBACK_FULL
            }
            LookBackError::Unfinished | LookBackError::Incomplete => TRACEBACK_IO_FAILED,
            LookBackError::Stopped => TRACEBACK_STOPPED,
            _ => TRACEBACK_BAD_CONFIG,
        };
        Self::new(status, error.to_string())
    }
}

/// Runs the body of an exported function, and returns its status. Every function that can fail with a
/// message, or could panic, runs in this.
pub(crate) fn guard(call: impl FnOnce() -> Result<(), Failure>) -> traceback_status {
    let failure = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return TRACEBACK_OK,
        Ok(Err(failure)) => failure,
        Err(_panic) => Failure::new(TRACEBACK_PANICKED, "the library panicked"),
    };
    set_last_error(c_string(&failure.message));
    failure.status
}

/// `text` for C, with a space in place of any NUL, which would end it early.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}
