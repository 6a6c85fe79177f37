//! Reads any number of hosts into one bounded picture: for each port, each counter in slices of time.
//!
//! `survey` finds the times that are covered, from which an `axis` is made. `tally` then reads the files again, into a
//! `signal` for each counter, and `places` sorts those into `port`s.

mod axis;
mod places;
mod port;
mod signal;
mod survey;
mod tally;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::answer::Times;
use crate::error::Error;
use crate::files::{Files, Manner, Place};
use crate::run::{Run, RunKey};
use crate::series::Entry;
pub use axis::{Axis, MILLISECOND_NS};
pub use port::{Flow, LEAST_BUSY_BYTES_A_NS, Port};
pub use signal::Signal;
pub use survey::{Coverage, corrects_hosts, survey};
use tally::RunTally;

/// An axis has at most this many slices, which is a minute and more at the finest width.
const MOST_SLICES: usize = 1 << 16;
/// With more than 32 devices it has fewer, so that all of them together have this many, down to a least number.
const SLICES_OF_ALL_DEVICES: usize = 32 * MOST_SLICES;
const LEAST_SLICES: usize = 1 << 12;
/// Slow data is cut into this many slices a sample, since hosts do not take their samples at the same moments.
const SLICES_A_STEP: u64 = 4;

const KERNEL_SOURCES: [&str; 4] = ["netdev:", "qdisc:", "snmp:", "softnet:"];
/// A port is compared with about this many others, at most.
const MOST_PEERS: usize = 64;

/// Ports whose times can be compared.
pub struct Rack {
    pub axis: Axis,
    /// In the order of their hosts.
    pub ports: Vec<Port>,
    /// Every host of the files, with those that have no samples here.
    pub hosts: BTreeSet<Option<String>>,
    pub times: Times,
    /// The highest rate of any port, in bytes a slice. It is the best guess at the line rate.
    pub peak: f64,
    /// Whether any counter is a card's own, as RoCE's are, and not one that the kernel keeps for any interface.
    pub has_a_cards_counters: bool,
}

/// Runs whose times can be compared, before they are read.
pub struct Scene<'a> {
    files: &'a Files,
    hosts: &'a BTreeSet<Option<String>>,
    runs: Vec<&'a Coverage>,
}

impl<'a> Scene<'a> {
    /// Keeps apart the runs that have dates, those whose times count from a start of their own, and those with none.
    pub fn for_each_kind_of_time(
        files: &'a Files,
        hosts: &'a BTreeSet<Option<String>>,
        runs: &'a [Coverage],
    ) -> Vec<Self> {
        let kinds: [&[Times]; 3] = [&[Times::Utc, Times::Estimated], &[Times::Relative], &[Times::None]];
        let scene = |kind: &[Times]| Self {
            files,
            hosts,
            runs: runs.iter().filter(|run| kind.contains(&run.times)).collect(),
        };
        kinds.into_iter().map(scene).filter(|scene| !scene.runs.is_empty()).collect()
    }

    /// All the time that any run covers.
    pub fn spans(&self) -> Vec<Range<u64>> {
        self.runs.iter().flat_map(|run| run.spans.iter().cloned()).collect()
    }

    /// The least width of a slice that the data can fill.
    pub fn finest_width_ns(&self) -> u64 {
        let finest_step_ns = self.runs.iter().map(|run| run.step_ns()).min().unwrap_or(0);
        (finest_step_ns / SLICES_A_STEP).max(MILLISECOND_NS)
    }

    /// Whether some of the data is thinned, beside which there may be whole samples of the same time.
    pub fn has_thinned_runs(&self) -> bool {
        self.runs.iter().any(|run| run.run.thinned_step_ns().is_some())
    }

    pub fn most_slices(&self) -> usize {
        let places: BTreeSet<&Place> = self.runs.iter().map(|run| &run.place).collect();
        let devices = places.iter().filter(|place| place.device.is_some()).count();
        let hosts: BTreeSet<&Option<String>> = places.iter().map(|place| &place.host).collect();
        (SLICES_OF_ALL_DEVICES / devices.max(hosts.len()).max(1)).clamp(LEAST_SLICES, MOST_SLICES)
    }

    /// Reads the samples that lie in `spans`, as finely as memory allows.
    pub fn read(&self, spans: Vec<Range<u64>>) -> Result<Rack, Error> {
        let times = self.runs.iter().map(|run| run.times).max().unwrap_or(Times::None);
        let axis = Axis::covering(spans, self.finest_width_ns(), self.most_slices(), times != Times::None);
        let mut ports = Vec::new();
        let mut has_a_cards_counters = false;
        for (device, counters) in self.read_pieces(&axis)? {
            has_a_cards_counters |=
                counters.keys().any(|id| !KERNEL_SOURCES.iter().any(|source| id.starts_with(source)));
            let signals = counters.into_values().filter_map(Signal::joined).collect();
            ports.extend(
                device.split(signals).into_iter().map(|(place, signals)| Port::new(place, signals, &axis)),
            );
        }
        let peak = ports.iter().flat_map(Port::flows).map(|flow| flow.peak).fold(0.0, f64::max);
        Ok(Rack { axis, ports, hosts: self.hosts.clone(), times, peak, has_a_cards_counters })
    }

    /// For each device, and for each of its counters by ID, a signal from each run that has it.
    fn read_pieces(&self, axis: &Axis) -> Result<BTreeMap<Place, BTreeMap<String, Vec<Signal>>>, Error> {
        let indexes: HashMap<RunKey, usize> =
            self.runs.iter().enumerate().map(|(index, it)| (it.run.key(), index)).collect();
        let shares = self.files.in_shares(|share| self.tally_share(share, &indexes, axis))?;
        let mut devices: BTreeMap<Place, BTreeMap<String, Vec<Signal>>> = BTreeMap::new();
        for (index, tally) in shares.into_iter().flatten() {
            let place = &self.runs[index].place;
            for signal in tally.finish() {
                let id =
                    Some(signal.counter.id()).filter(|id| !id.is_empty()).unwrap_or(signal.counter.name());
                devices.entry(place.clone()).or_default().entry(id.to_owned()).or_default().push(signal);
            }
        }
        Ok(devices)
    }

    /// A tally for each run of one share, by its place among the scene's runs, which `indexes` has.
    fn tally_share<'b>(
        &'b self,
        share: &Files,
        indexes: &HashMap<RunKey, usize>,
        axis: &'b Axis,
    ) -> Result<BTreeMap<usize, RunTally<'b>>, Error> {
        let mut tallies = BTreeMap::new();
        let mut current = None;
        let wanted = |run: &Run| indexes.contains_key(&run.key()).then_some(0..=u64::MAX);
        share.read_in_manner(&wanted, Manner::ROWS, |entry| {
            match (entry, current) {
                (Entry::Run(run), _) => current = indexes.get(&run.key()).copied(),
                (Entry::Sample(sample), Some(index)) => {
                    tallies
                        .entry(index)
                        .or_insert_with(|| RunTally::new(self.runs[index], axis))
                        .add(&sample);
                }
                (Entry::Sample(_), None) => {}
            }
            Ok::<(), Error>(())
        })?;
        Ok(tallies)
    }
}

impl Rack {
    /// The indexes of ports of other hosts than that of `port`. Of a large fleet it is an even sample, since a median
    /// needs no more.
    pub fn indexes_of_peers<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = usize> {
        // An odd stride does not fall on the same card of every host.
        let stride = (self.ports.len() / MOST_PEERS) | 1;
        (0..self.ports.len()).step_by(stride).filter(|&index| self.ports[index].place.host != port.place.host)
    }

    pub fn peers<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = &'a Port> {
        self.indexes_of_peers(port).map(|index| &self.ports[index])
    }

    /// The ports of the host of `port`, with itself.
    pub fn on_the_host_of<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = &'a Port> {
        let first = self.ports.partition_point(|other| other.place.host < port.place.host);
        self.ports[first..].iter().take_while(|other| other.place.host == port.place.host)
    }
}
