//! The counters of one network interface, followed through renames and re-creation.

mod cost;
mod ethtool;
mod ethtool_ioctl;
mod netlink;
mod suspicion;

use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::netdevice;
use traceback_rows::Layout;

use super::backoff::Backoff;
use super::outages::{Outages, Unreadable};
use super::reader::{Moment, Row, Wanted};
use crate::device_names::DeviceNames;
use crate::source::SourceError;
use cost::CostWatch;
pub use cost::ReadCost;
use ethtool::Ethtool;
use ethtool_ioctl::Target;
use netlink::Netlink;
pub(crate) use netlink::{QUEUE_STATISTICS, STATISTICS};

/// So many reads are timed to tell their cost, with at most this pause after each.
const TIMED_READS: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

const NO_QDISC: Unreadable = Unreadable::Because("the interface has no qdisc, as before it is first set up");

/// Whether a read found the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Present,
    Gone,
}

/// One of the kernel's standard statistics, and where it goes.
struct Statistic {
    column: usize,
    /// Its position in [`STATISTICS`], or in [`QUEUE_STATISTICS`].
    field: usize,
}

/// An open interface, and the counters that are watched on it. A request that no counter needs is not made.
pub(crate) struct Interface {
    /// Its name when it was opened. A new interface of this name replaces one that is gone.
    name: String,
    /// The kernel's number for it, which a rename does not change.
    index: u32,
    netlink: Netlink,
    statistics: Vec<Statistic>,
    queue: Vec<Statistic>,
    carrier_columns: Vec<usize>,
    ethtool: Option<Ethtool>,
    /// Spaces out the ethtool requests while the driver fails them.
    ethtool_backoff: Backoff,
    /// Spaces out the searches while the interface is gone.
    search_backoff: Backoff,
    /// Why the driver failed the latest ethtool request, if it did.
    ethtool_fault: Option<Errno>,
    outages: Outages,
    cost: CostWatch,
}

/// The main name of the interface that has `name` as that, or as an alternative name.
pub(crate) fn main_name(name: &str) -> Option<String> {
    let mut netlink = Netlink::open().ok()?;
    // Kernels before 5.5 have no alternative names, and refuse the question.
    let is_known = netdevice::name_to_index(netlink.socket(), name).is_ok();
    netlink.main_name(name).ok().or_else(|| is_known.then(|| name.to_owned()))
}

fn failed(name: &str, error: impl Display) -> SourceError {
    SourceError::Failed(format!("cannot read the interface {name}: {error}"))
}

impl Interface {
    /// Opens the interface and checks that it answers. No counter is watched yet.
    pub fn open(name: &str) -> Result<Self, SourceError> {
        let mut netlink = Netlink::open().map_err(|error| failed(name, error))?;
        let index = netdevice::name_to_index(netlink.socket(), name).map_err(|error| failed(name, error))?;
        netlink.statistics(index).map_err(|error| failed(name, error))?;
        Ok(Self {
            name: name.to_owned(),
            index,
            netlink,
            statistics: Vec::new(),
            queue: Vec::new(),
            carrier_columns: Vec::new(),
            ethtool: None,
            ethtool_backoff: Backoff::default(),
            search_backoff: Backoff::default(),
            ethtool_fault: None,
            outages: Outages::default(),
            cost: CostWatch::default(),
        })
    }

    /// The interface of `device`, if it has one that can be opened.
    pub fn of(device: &DeviceNames) -> Option<Self> {
        Self::open(device.interface.as_deref()?).ok()
    }

    /// Reads the statistic at position `field` of [`STATISTICS`] as `counter`.
    pub fn watch_statistic(&mut self, counter: &Wanted, field: usize) {
        self.statistics.push(Statistic { column: counter.column, field });
        self.outages.watch(counter.column, &counter.id);
    }

    /// Reads the root qdisc's statistic at position `field` of [`QUEUE_STATISTICS`] as `counter`.
    pub fn watch_queue(&mut self, counter: &Wanted, field: usize) {
        self.queue.push(Statistic { column: counter.column, field });
        self.outages.watch(counter.column, &counter.id);
    }

    /// Reads how often the link has gone up or down as `counter`.
    pub fn watch_carrier_changes(&mut self, counter: &Wanted) {
        self.carrier_columns.push(counter.column);
        self.outages.watch(counter.column, &counter.id);
    }

    /// Reads these statistics of the driver's own. Those that it lacks are among the [`Self::refusals`].
    pub fn watch_ethtool(&mut self, counters: &[Wanted]) -> Result<(), SourceError> {
        let ethtool = Ethtool::open(self.target(), counters).map_err(|error| failed(&self.name, error))?;
        self.try_ethtool().map_err(|error| failed(&self.name, format!("its ethtool statistics: {error}")))?;
        self.ethtool = Some(ethtool);
        for counter in counters {
            self.outages.watch(counter.column, &counter.id);
        }
        Ok(())
    }

    /// The names of the driver's own statistics. A driver that cannot be asked has none.
    pub fn ethtool_names(&self) -> Vec<String> {
        ethtool::names(self.target()).unwrap_or_default()
    }

    /// Fails if the driver will not give the values of its own statistics.
    pub fn try_ethtool(&self) -> io::Result<()> {
        ethtool::try_values(self.target())
    }

    /// Times a few reads of the watched counters, whose row has so many `columns`.
    pub fn measure_cost(&mut self, columns: usize, period_ns: u64) -> ReadCost {
        let mut row = Row::new(Layout::masked(columns));
        let period = Duration::from_nanos(period_ns);
        let mut times = Vec::new();
        for _ in 0..=TIMED_READS {
            let began = Instant::now();
            self.read_counters(Moment { sample: 0, period_ns }, &mut row);
            times.push(began.elapsed());
            // A read is slower after a long pause, so the pause is no longer than a run's would be.
            std::thread::sleep(period.min(LONGEST_PAUSE));
        }
        // The longest is left out, since the thread may have lost its CPU during it.
        times.sort_unstable();
        times.pop();
        let read = times.iter().sum::<Duration>() / TIMED_READS;
        ReadCost { read, period, has_ethtool: self.ethtool.is_some() }
    }

    /// Hands over something that an operator should know.
    pub(super) fn take_warning(&mut self) -> Option<String> {
        self.outages.take_warning().or_else(|| self.cost.take_warning())
    }

    fn target(&self) -> Target<'_> {
        Target { socket: self.netlink.socket(), interface: self.index }
    }

    /// A message for each watched counter that cannot be read.
    pub(super) fn refusals(&self) -> Vec<String> {
        self.ethtool.as_ref().map(Ethtool::refusals).unwrap_or_default()
    }

    /// Looks for the interface at once, however often that has failed.
    pub(super) fn find_again(&mut self) -> Result<(), SourceError> {
        self.search().map_err(|error| failed(&self.name, error))
    }

    /// Lets time pass for the outages while no sample is taken, so that one which lasts is told of.
    pub(super) fn note_absence(&mut self, moment: Moment) {
        self.outages.note(moment, |_| Some(Unreadable::NoInterface));
    }

    /// Looks for the interface by its index, and then for a new one of its name.
    fn search(&mut self) -> io::Result<()> {
        let socket = self.netlink.socket();
        if netdevice::index_to_name_inlined(socket, self.index).is_err() {
            self.index = netdevice::name_to_index(socket, &self.name)?;
        }
        if let Some(ethtool) = &mut self.ethtool {
            ethtool.locate(Target { socket, interface: self.index })?;
        }
        self.ethtool_backoff.reset();
        self.search_backoff.reset();
        Ok(())
    }

    /// Sets each value that can be read, and notes what that cost and which could not.
    pub(super) fn read(&mut self, moment: Moment, row: &mut Row) -> Presence {
        let began = Instant::now();
        let presence = self.read_or_search(moment, row);
        self.cost.note(moment, began.elapsed(), self.ethtool.is_some());
        let cause = match (presence, self.ethtool_fault) {
            (Presence::Gone, _) => Unreadable::NoInterface,
            (Presence::Present, Some(errno)) => Unreadable::Os(errno),
            (Presence::Present, None) => Unreadable::NotInDriver,
        };
        let is_of_queue =
            |column| presence == Presence::Present && self.queue.iter().any(|it| it.column == column);
        let cause_for = |column| if is_of_queue(column) { NO_QDISC } else { cause };
        self.outages.note(moment, |column| (!row.has_value(column)).then(|| cause_for(column)));
        presence
    }

    /// An interface that is gone is searched for, with back-off.
    fn read_or_search(&mut self, moment: Moment, row: &mut Row) -> Presence {
        if !self.search_backoff.is_failing() && self.read_counters(moment, row) == Presence::Present {
            return Presence::Present;
        }
        if !self.search_backoff.allows(moment) {
            return Presence::Gone;
        }
        if self.search().is_err() {
            self.search_backoff.note_failure(moment);
            return Presence::Gone;
        }
        self.read_counters(moment, row)
    }

    fn read_counters(&mut self, moment: Moment, row: &mut Row) -> Presence {
        if !self.statistics.is_empty() {
            let Ok(values) = self.netlink.statistics(self.index) else { return Presence::Gone };
            for statistic in &self.statistics {
                row.set(statistic.column, values[statistic.field]);
            }
        }
        if !self.carrier_columns.is_empty() {
            let Ok(changes) = self.netlink.carrier_changes(self.index) else { return Presence::Gone };
            for &column in &self.carrier_columns {
                row.set(column, changes);
            }
        }
        if !self.queue.is_empty() {
            match self.netlink.queue_statistics(self.index) {
                Ok(values) => self.queue.iter().for_each(|it| row.set(it.column, values[it.field].into())),
                Err(Errno::NODEV) => return Presence::Gone,
                Err(_) => {}
            }
        }
        self.read_ethtool(moment, row)
    }

    /// A driver may fail these requests while its interface stays, which only leaves the values missing.
    fn read_ethtool(&mut self, moment: Moment, row: &mut Row) -> Presence {
        let Some(ethtool) = &mut self.ethtool else { return Presence::Present };
        if !self.ethtool_backoff.allows(moment) {
            return Presence::Present;
        }
        let target = Target { socket: self.netlink.socket(), interface: self.index };
        let outcome = ethtool.read(target, moment, row);
        self.ethtool_fault = outcome.as_ref().err().and_then(Errno::from_io_error);
        match outcome {
            Ok(()) => {
                self.ethtool_backoff.reset();
                Presence::Present
            }
            Err(error) => {
                self.ethtool_backoff.note_failure(moment);
                // These requests go by name, and during a rename the interface has none. Its index tells if it is gone.
                let is_gone = error.raw_os_error() == Some(libc::ENODEV)
                    && netdevice::index_to_name_inlined(target.socket, target.interface).is_err();
                if is_gone { Presence::Gone } else { Presence::Present }
            }
        }
    }
}
