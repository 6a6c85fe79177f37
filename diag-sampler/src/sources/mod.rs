//! The table of sources. Reading an ID, suggesting a spelling, listing counters and opening them all go
//! through it, so a new source is one file or folder here and one row of [`SOURCES`].
//!
//! A source is opened in one of two ways. A *hardware* source is a [`Source`](crate::Source) of its own,
//! because its device takes the samples. A *polled* source adds its counters to a plan that it shares with
//! the other polled sources of its track, and one `Source` then reads them all into one row at each deadline.

mod app;
pub(crate) mod derived;
pub(crate) mod doca;
mod ethtool;
mod facts;
mod file;
mod gauges;
mod irq;
mod kind;
mod listing;
mod netdev;
mod psi;
mod qdisc;
mod rdma;
mod snmp;
mod softnet;
mod widths;

use std::time::Duration;

use doca::domains::{self, dpa, pcc, pci, phy, retx};
use kind::DefaultPeriod::{BesideHardware, Every, OfFile};

pub use facts::{AtTop, Facts, Width, guess_unit};
pub use gauges::port_rate;
pub use kind::{DefaultPeriod, OpenRequest, SourceKind};
pub(crate) use kind::{NameError, Needs, Opens};
pub(crate) use listing::{Listed, NamedDevice};

/// The reader of the counters that Linux keeps for a device, and of files.
const KERNEL: &str = "linux";
/// The reader of the kernel's own tables.
const PROC: &str = "proc";

/// Every source, in the order in which their counters are listed and opened.
pub static SOURCES: &[SourceKind] = &[
    SourceKind {
        name: doca::NAME,
        prefix: None,
        default_period: OfFile,
        reader: doca::NAME,
        needs: Needs::Device,
        is_suggested: true,
        parse: doca::parse,
        default_name: doca::default_name,
        facts: doca::facts,
        list: doca::list,
        opens: Opens::Hardware(doca::open),
    },
    SourceKind {
        name: "netdev",
        prefix: Some("netdev"),
        default_period: BesideHardware(Duration::from_millis(10)),
        reader: KERNEL,
        needs: Needs::Interface,
        is_suggested: true,
        parse: netdev::parse,
        default_name: kind::as_typed,
        facts: netdev::facts,
        list: netdev::list,
        opens: Opens::Polled(netdev::add),
    },
    SourceKind {
        name: "ethtool",
        prefix: Some("ethtool"),
        default_period: BesideHardware(Duration::from_millis(100)),
        reader: KERNEL,
        needs: Needs::Interface,
        is_suggested: true,
        parse: kind::any_name,
        default_name: kind::as_typed,
        facts: ethtool::facts,
        list: ethtool::list,
        opens: Opens::Polled(ethtool::add),
    },
    SourceKind {
        name: "rdma",
        prefix: Some("rdma"),
        default_period: BesideHardware(Duration::from_millis(10)),
        reader: KERNEL,
        needs: Needs::Device,
        is_suggested: true,
        parse: rdma::parse,
        default_name: kind::as_typed,
        facts: rdma::facts,
        list: rdma::list,
        opens: Opens::Polled(rdma::add),
    },
    SourceKind {
        name: "file",
        prefix: Some("file"),
        default_period: BesideHardware(Duration::from_millis(100)),
        reader: KERNEL,
        needs: Needs::Nothing,
        is_suggested: true,
        parse: kind::any_name,
        default_name: kind::as_typed,
        facts: file::facts,
        list: listing::nothing,
        opens: Opens::Polled(file::add),
    },
    SourceKind {
        name: "qdisc",
        prefix: Some("qdisc"),
        default_period: Every(Duration::from_millis(10)),
        reader: KERNEL,
        needs: Needs::Interface,
        is_suggested: false,
        parse: qdisc::parse,
        default_name: kind::as_typed,
        facts: qdisc::facts,
        list: qdisc::list,
        opens: Opens::Polled(qdisc::add),
    },
    SourceKind {
        name: "sysfs",
        prefix: Some("sysfs"),
        default_period: Every(Duration::from_secs(1)),
        reader: "sysfs",
        needs: Needs::Device,
        is_suggested: false,
        parse: gauges::parse,
        default_name: kind::as_typed,
        facts: gauges::facts,
        list: gauges::list,
        opens: Opens::Polled(gauges::add),
    },
    SourceKind {
        name: "snmp",
        prefix: Some("snmp"),
        default_period: Every(Duration::from_millis(10)),
        reader: PROC,
        needs: Needs::Nothing,
        is_suggested: false,
        parse: kind::any_name,
        default_name: kind::as_typed,
        facts: snmp::facts,
        list: snmp::list,
        opens: Opens::Polled(snmp::add),
    },
    SourceKind {
        name: "softnet",
        prefix: Some("softnet"),
        default_period: Every(Duration::from_millis(10)),
        reader: PROC,
        needs: Needs::Nothing,
        is_suggested: false,
        parse: softnet::parse,
        default_name: kind::as_typed,
        facts: softnet::facts,
        list: softnet::list,
        opens: Opens::Polled(softnet::add),
    },
    SourceKind {
        name: "psi",
        prefix: Some("psi"),
        default_period: Every(Duration::from_millis(100)),
        reader: PROC,
        needs: Needs::Nothing,
        is_suggested: false,
        parse: psi::parse,
        default_name: kind::as_typed,
        facts: psi::facts,
        list: psi::list,
        opens: Opens::Polled(psi::add),
    },
    SourceKind {
        name: "irq",
        prefix: Some("irq"),
        default_period: Every(Duration::from_millis(100)),
        reader: PROC,
        needs: Needs::Nothing,
        is_suggested: false,
        parse: irq::parse,
        default_name: kind::as_typed,
        facts: irq::facts,
        list: irq::list,
        opens: Opens::Polled(irq::add),
    },
    SourceKind {
        name: "phy",
        prefix: Some("phy"),
        default_period: Every(Duration::from_secs(1)),
        reader: "phy",
        needs: Needs::DocaDevice,
        is_suggested: false,
        parse: domains::parse::<phy::Phy>,
        default_name: kind::as_typed,
        facts: phy::facts,
        list: domains::list::<phy::Phy>,
        opens: Opens::Polled(domains::add::<phy::Phy>),
    },
    SourceKind {
        name: "pci",
        prefix: Some("pci"),
        default_period: Every(Duration::from_secs(1)),
        reader: "pci",
        needs: Needs::DocaDevice,
        is_suggested: false,
        parse: domains::parse::<pci::Pci>,
        default_name: kind::as_typed,
        facts: pci::facts,
        list: domains::list::<pci::Pci>,
        opens: Opens::Polled(domains::add::<pci::Pci>),
    },
    SourceKind {
        name: "pcc",
        prefix: Some("pcc"),
        default_period: Every(Duration::from_millis(100)),
        reader: "pcc",
        needs: Needs::DocaDevice,
        is_suggested: false,
        parse: pcc::parse,
        default_name: kind::as_typed,
        facts: pcc::facts,
        list: domains::list::<pcc::Pcc>,
        opens: Opens::Polled(domains::add::<pcc::Pcc>),
    },
    SourceKind {
        name: "retx",
        prefix: Some("retx"),
        default_period: Every(Duration::from_millis(100)),
        reader: "retx",
        needs: Needs::DocaDevice,
        is_suggested: false,
        parse: domains::parse::<retx::Retx>,
        default_name: kind::as_typed,
        facts: retx::facts,
        list: domains::list::<retx::Retx>,
        opens: Opens::Polled(domains::add::<retx::Retx>),
    },
    SourceKind {
        name: "dpa",
        prefix: Some("dpa"),
        default_period: Every(Duration::from_millis(100)),
        reader: "dpa",
        needs: Needs::DocaDevice,
        is_suggested: false,
        parse: domains::parse::<dpa::Dpa>,
        default_name: kind::as_typed,
        facts: dpa::facts,
        list: domains::list::<dpa::Dpa>,
        opens: Opens::Polled(domains::add::<dpa::Dpa>),
    },
    SourceKind {
        name: derived::NAME,
        prefix: Some(derived::NAME),
        default_period: OfFile,
        reader: KERNEL,
        needs: Needs::Device,
        is_suggested: false,
        parse: derived::parse,
        default_name: kind::as_typed,
        facts: derived::facts,
        list: derived::list,
        opens: Opens::Polled(derived::refuse),
    },
    SourceKind {
        name: "app",
        prefix: Some("app"),
        default_period: OfFile,
        reader: KERNEL,
        needs: Needs::Device,
        is_suggested: false,
        parse: kind::any_name,
        default_name: app::default_name,
        facts: app::facts,
        list: listing::nothing,
        opens: Opens::Polled(app::refuse),
    },
];
