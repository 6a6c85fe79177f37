//! The DOCA libraries, loaded at run time, behind handles that release themselves.
//!
//! Every call relies on the same two facts, which the `SAFETY` comments cite by number:
//! 1. Each symbol has the C signature declared in `api.rs`, `session.rs` or `domains.rs`, and the libraries are never unloaded.
//! 2. A handle comes from DOCA, and lives until the value that wraps it is dropped.
#![allow(unsafe_code)]

mod api;
mod device;
mod diag;
mod domains;
mod log;
mod session;

pub use api::load_doca_library;
pub(super) use api::{
    BAD_STATE, IN_USE, NO_MEMORY, NOT_CONNECTED, NOT_FOUND, NOT_PERMITTED, NOT_SUPPORTED, OPERATING_SYSTEM,
    Status,
};
pub(super) use device::{Capabilities, DeviceInfo, DeviceList};
pub use diag::Batch;
pub(super) use diag::{DeviceClock, Diag, Granted, ListRefusal, Ownership, Settings};
pub(super) use domains::{Dpa, Dpn, Link, Pcc, Pci, PciPart, Phy, PhyPart, Retx};
pub use log::start_doca_log;
pub(super) use session::{Buffer, Session};
