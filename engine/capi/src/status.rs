//! The numbered statuses, and the words that go with them.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

/// What a call came to. The numbers never change, and later releases may add more.
pub type traceback_status = i32;
/// Done.
pub const TRACEBACK_OK: traceback_status = 0;
/// A pointer that is needed is null.
pub const TRACEBACK_NULL_ARGUMENT: traceback_status = 1;
/// The rules or the options are wrong, or a string is not UTF-8.
pub const TRACEBACK_BAD_CONFIG: traceback_status = 2;
/// The device cannot be opened.
pub const TRACEBACK_SOURCE_FAILED: traceback_status = 3;
/// Another recorder is using an output's path.
pub const TRACEBACK_BUSY: traceback_status = 4;
/// The system refused a file, memory or a thread.
pub const TRACEBACK_IO_FAILED: traceback_status = 5;
/// There is no room for the sample or the trigger.
pub const TRACEBACK_FULL: traceback_status = 6;
/// There is not one value for each counter.
pub const TRACEBACK_WRONG_LENGTH: traceback_status = 7;
/// The engine has stopped, but something that it detected was not written.
pub const TRACEBACK_OUTPUT_LOST: traceback_status = 8;
/// A bug in the library.
pub const TRACEBACK_PANICKED: traceback_status = 9;
/// The engine has stopped, and takes no more samples; or it is that of the parent of a fork.
pub const TRACEBACK_STOPPED: traceback_status = 10;
/// The device is away or hung and has never given a sample, so a trigger has no history to capture.
pub const TRACEBACK_NO_SAMPLE: traceback_status = 11;
/// The look-back has no sample of the span.
pub const TRACEBACK_NOT_HELD: traceback_status = 12;

thread_local! {
    /// The message of this thread's latest failure. C holds a pointer into it until the next.
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Keeps `message` for `traceback_last_error`.
pub(crate) fn set_last_error(message: CString) {
    // A thread that is exiting has nowhere to keep the message.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
}

/// A few words for any status, in a string that lives for ever.
///
/// Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_status_text(status: traceback_status) -> *const c_char {
    let text = match status {
        TRACEBACK_OK => c"done",
        TRACEBACK_NULL_ARGUMENT => c"a pointer is null",
        TRACEBACK_BAD_CONFIG => c"the rules or the options are wrong",
        TRACEBACK_SOURCE_FAILED => c"the device cannot be opened",
        TRACEBACK_BUSY => c"another recorder is using the path",
        TRACEBACK_IO_FAILED => c"the system refused",
        TRACEBACK_FULL => c"there is no room",
        TRACEBACK_WRONG_LENGTH => c"there is not one value for each counter",
        TRACEBACK_OUTPUT_LOST => c"output was lost",
        TRACEBACK_PANICKED => c"the library panicked",
        TRACEBACK_STOPPED => c"the engine has stopped",
        TRACEBACK_NO_SAMPLE => c"there has been no sample yet",
        TRACEBACK_NOT_HELD => c"the look-back has no sample of the span",
        _ => c"an unknown status",
    };
    text.as_ptr()
}

/// The full message of this thread's latest failure, valid until its next. The wait-free calls leave none.
///
/// Threads: any; each has its own.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
