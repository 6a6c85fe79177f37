//! Turns a device into blocks of rows.
//!
//! A [`Source`] writes rows straight into the caller's memory. It never sleeps, and once started it
//! allocates only to recover from a failure. A sample that was not taken is a step in the sample numbers,
//! and a value that could not be read is a bit in the row's mask: neither is ever made up.
//!
//! The kinds of counter (DOCA's IDs, `netdev:`, `ethtool:` and so on) are the rows of one table, in
//! [`sources`]. Four modules put that table to use:
//!
//! - [`catalogue`] reads a `data_id`, and says what is known about it.
//! - [`Selection`] opens the source that reads a track's counters.
//! - [`discover`] lists this host's devices and their counters.
//! - [`inventory`] says what a pattern comes to on a device, and which counters that lacks.
//!
//! [`mend`] takes bad readings out of rows, both those of the polled sources and those of a replay.
//! [`trial`] queries a DOCA device by hand, to learn how it behaves.
//!
//! This crate is a part of `traceback-engine`, which is the API to write programs against.

pub mod catalogue;
mod device_names;
pub mod discover;
pub mod inventory;
mod linux;
pub mod mend;
mod pacer;
mod selection;
mod source;
pub mod sources;
mod spelling;
mod stamper;
pub mod wildcard;

pub use device_names::DeviceNames;
pub use mend::Column;
pub use pacer::{Pacer, Tick};
pub use selection::{Selection, SelectionError};
pub use source::{Clock, ClockKind, Next, Reply, Source, SourceError, SourceInfo, Timing, host_ns};
pub use sources::OpenRequest;
pub use sources::doca::{Port, load_doca_library, start_doca_log, trial};
pub use stamper::Stamper;
