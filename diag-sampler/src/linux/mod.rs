//! Reads counters from the Linux kernel at each deadline. Every polled source is built on this folder.
//!
//! Each source adds its counters to a [`Plan`]: either to the network [`Interface`], which `netdev:`, `qdisc:`
//! and `ethtool:` share, or as a [`Reader`](reader::Reader) of its own, such as a [`NumberFile`]. The plan then
//! becomes one source, which reads them all into one row.

mod backoff;
mod devices;
mod interface;
mod lateness;
mod number_file;
mod outages;
mod plan;
mod proc_table;
mod rdma_folder;
mod reader;
mod source;
pub(crate) mod sysfs;

pub(crate) use backoff::Backoff;
pub(crate) use devices::{devices, find, find_unambiguous, meant_by, physical_port};
pub use interface::ReadCost;
pub(crate) use interface::{Interface, QUEUE_STATISTICS, STATISTICS, main_name};
pub(crate) use number_file::{NumberFile, read_attribute};
pub(crate) use outages::{Outages, Unreadable};
pub(crate) use plan::Plan;
pub(crate) use proc_table::{Field, ProcTable};
pub(crate) use rdma_folder::RdmaFolder;
pub(crate) use reader::{Moment, Reader, Row, Verdict, Wanted};
