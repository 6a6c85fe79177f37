//! The errors of a start, a change, a trigger and the look-back.

use std::io;
use std::path::PathBuf;

use traceback_diag_sampler::SourceError;
use traceback_eventlog::disk::PlaceError;

/// Why an engine cannot start or take a change. Each message says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rules or the settings are wrong. There is a line for each fault.
    #[error("{0}")]
    Config(String),
    /// The source cannot be opened.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// Another recorder is using this path.
    #[error("another recorder is writing {0}; stop it, or choose another path")]
    Busy(PathBuf),
    /// The system refused a file, memory or a thread.
    #[error("{what}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What could not be done.
        what: String,
        /// The system's error.
        cause: io::Error,
    },
    /// A reload changes the counters, the period or the depth, which takes a new engine.
    #[error("the counters, the period or the depth have changed, which takes a new run")]
    NeedsRestart,
    /// This process is the child of a `fork`, and the engine is its parent's.
    #[error("this engine belongs to the process that this one was forked from; start a new one here")]
    Inherited,
}

/// Why a trigger captures nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TriggerError {
    /// The source is away or hung, and has never given a sample.
    #[error("the device does not answer and there has been no sample yet, so there is no history to capture")]
    NoSample,
    /// 16 triggers already wait for the engine's next poll.
    #[error("too many triggers wait already")]
    Full,
    /// The engine has stopped, or is stopping.
    #[error("sampling has ended, so there is no history to capture")]
    Stopped,
}

impl Error {
    /// Makes the function that turns the system's error into ours, for `map_err`.
    pub(crate) fn io(what: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { what: what.into(), cause }
    }

    pub(crate) fn of_place(error: PlaceError) -> Self {
        match error {
            PlaceError::Busy(path) => Self::Busy(path),
            PlaceError::Io(path, cause) => {
                Self::Io { what: format!("cannot write {}", path.display()), cause }
            }
        }
    }
}

/// Why a span of the look-back cannot be had, or saved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LookBackError {
    /// The engine was started without [`Builder::keep`](crate::Builder::keep).
    #[error("this recorder has no look-back; start it with --keep")]
    NotKept,
    /// No sample of the span is held. The text says what is.
    #[error("{0}")]
    NotHeld(String),
    /// The request names a counter or a device that there is not, or its span ends before it begins.
    #[error("{0}")]
    BadRequest(String),
    /// The engine writes no recording to save a span into.
    #[error("this recorder writes no recording to save the span into; fetch it instead")]
    NoRecording,
    /// The span would take more than half of the disk budget.
    #[error("the span takes about {} MB, which is over half of --max-disk; save less of it, or fetch it", .bytes.div_ceil(1_000_000))]
    #[non_exhaustive]
    TooLarge {
        /// About how large it is.
        bytes: u64,
    },
    /// The span would take triggers past their share of the day's writes.
    #[error("the span takes about {} kB, which is more than triggers have left of --max-write; save less of it, or fetch it", .bytes.div_ceil(1000))]
    #[non_exhaustive]
    WriteLimit {
        /// About how large it is.
        bytes: u64,
    },
    /// 16 spans already wait to be saved.
    #[error("too many spans wait to be saved already")]
    Busy,
    /// The recording has not taken all of the span within 20 seconds. It still will, once it can.
    #[error("the recording has not taken all of the span yet, and goes on trying")]
    Unfinished,
    /// The recording refused some of the span's rows, and has a gap in their place.
    #[error("the recording refused writes, and lacks a part of the span")]
    Incomplete,
    /// The engine has stopped, or belongs to the process that this one was forked from.
    #[error("the recorder has stopped")]
    Stopped,
}
