//! A *run* is a list of tracks that feed one router, with the outputs behind it. This folder starts one,
//! changes its rules, adds up its statistics and stops it.
//!
//! The order of a start keeps a refused one harmless:
//!
//! 1. [`plan`] checks every limit, before anything is allocated.
//! 2. [`assemble`] claims the paths, opens the device, and takes the memory.
//! 3. [`start`] starts the threads, then the device, and only then moves an earlier run's files, and its
//!    black box.

pub(crate) mod assemble;
mod black_box;
mod box_keeper;
mod claims;
mod cpus;
mod describe;
mod earlier_boxes;
mod keeping;
pub(crate) mod look_back;
#[cfg(all(test, loom))]
mod loom_models;
pub(crate) mod meters;
pub(crate) mod no_verdict;
mod opening;
pub(crate) mod plan;
pub(crate) mod recover;
mod reload;
pub(crate) mod settings;
#[cfg(all(test, not(loom)))]
mod simulation;
pub(crate) mod start;
pub(crate) mod state;
pub(crate) mod stats;
pub(crate) mod threads;
mod worker;
