//! The counters of one network interface, followed through renames and re-creation.

use std::os::fd::AsFd;

use rustix::net::netdevice;

use super::backoff::Backoff;
use super::ethtool::{Ethtool, distinct};
use super::ethtool_ioctl::Target;
use super::netlink::{CARRIER_CHANGES, NETDEV_NAMES, Netlink};
use crate::SourceError;
use crate::catalogue::CounterId;

pub(super) struct Interface {
    name: String,
    index: u32,
    netlink: Netlink,
    /// Each `netdev:` counter's column and field.
    fields: Vec<(usize, usize)>,
    carrier_columns: Vec<usize>,
    ethtool: Option<Ethtool>,
    ethtool_backoff: Backoff,
    search_backoff: Backoff,
}

fn failed(name: &str, error: impl std::fmt::Display) -> SourceError {
    SourceError::Failed(format!("cannot read the interface {name}: {error}"))
}

impl Interface {
    /// Watches those of `ids` that belong to an interface.
    pub fn open(name: &str, ids: &[&CounterId]) -> Result<Self, SourceError> {
        let mut netlink = Netlink::open().map_err(|error| failed(name, error))?;
        let index = netdevice::name_to_index(&netlink.socket, name).map_err(|error| failed(name, error))?;
        netlink.statistics(index).map_err(|error| failed(name, error))?;
        let (mut fields, mut carrier_columns, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
        for (column, id) in ids.iter().enumerate() {
            match id {
                CounterId::Netdev(name) if name == CARRIER_CHANGES => carrier_columns.push(column),
                CounterId::Netdev(name) => {
                    fields.extend(
                        NETDEV_NAMES.iter().position(|known| known == name).map(|field| (column, field)),
                    );
                }
                CounterId::Ethtool(name) => wanted.push((column, name.clone())),
                _ => {}
            }
        }
        let target = Target { socket: netlink.socket.as_fd(), interface: index };
        let ethtool = (!wanted.is_empty()).then(|| Ethtool::open(target, wanted)).transpose();
        Ok(Self {
            name: name.to_owned(),
            index,
            ethtool: ethtool.map_err(|error| failed(name, error))?,
            netlink,
            fields,
            carrier_columns,
            ethtool_backoff: Backoff::default(),
            search_backoff: Backoff::default(),
        })
    }

    pub fn counters(&self) -> Vec<CounterId> {
        let target = Target { socket: self.netlink.socket.as_fd(), interface: self.index };
        let own = distinct(&target.names().unwrap_or_default()).into_iter().map(CounterId::Ethtool);
        super::netdev_names().map(|name| CounterId::Netdev(name.to_owned())).chain(own).collect()
    }

    /// Each column that cannot be read, and why.
    pub fn unreadable(&self) -> Vec<(usize, String)> {
        let places = self.ethtool.iter().flat_map(|ethtool| ethtool.columns().zip(&ethtool.places));
        places.filter_map(|(column, place)| Some((column, place.clone().err()?))).collect()
    }

    /// Looks for the interface by its index, and then for a new one of its name.
    pub fn find_again(&mut self) -> Result<(), SourceError> {
        self.search().map_err(|error| failed(&self.name, error))
    }

    fn search(&mut self) -> std::io::Result<()> {
        let socket = self.netlink.socket.as_fd();
        if netdevice::index_to_name_inlined(socket, self.index).is_err() {
            self.index = netdevice::name_to_index(socket, &self.name)?;
        }
        if let Some(ethtool) = &mut self.ethtool {
            ethtool.resolve(Target { socket, interface: self.index })?;
        }
        (self.ethtool_backoff, self.search_backoff) = Default::default();
        Ok(())
    }

    /// Reports each value that can be read. Returns false while the interface is gone.
    pub fn read(&mut self, sample: u64, period_ns: u64, report: &mut impl FnMut(usize, u64)) -> bool {
        if !self.search_backoff.failing() && self.read_present(sample, period_ns, report) {
            return true;
        }
        let mut backoff = std::mem::take(&mut self.search_backoff);
        let found = matches!(backoff.attempt(sample, period_ns, || self.search()), Some(Ok(())));
        self.search_backoff = backoff;
        found && self.read_present(sample, period_ns, report)
    }

    fn read_present(&mut self, sample: u64, period_ns: u64, report: &mut impl FnMut(usize, u64)) -> bool {
        if !self.fields.is_empty() {
            let Ok(statistics) = self.netlink.statistics(self.index) else { return false };
            self.fields.iter().for_each(|&(column, field)| report(column, statistics[field]));
        }
        if !self.carrier_columns.is_empty() {
            let Ok(changes) = self.netlink.carrier_changes(self.index) else { return false };
            self.carrier_columns.iter().for_each(|&column| report(column, changes));
        }
        let Some(ethtool) = &mut self.ethtool else { return true };
        let target = Target { socket: self.netlink.socket.as_fd(), interface: self.index };
        let outcome = self.ethtool_backoff.attempt(sample, period_ns, || ethtool.read(target, report));
        !matches!(outcome, Some(Err(error)) if error.raw_os_error() == Some(libc::ENODEV))
    }
}
