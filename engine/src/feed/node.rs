//! Turns one rules file and some devices into tracks.
//!
//! ```text
//! -d mlx5_0 -d mlx5_1     mlx5_0  Diag  100 us  \  one card, so one Diag context
//!                         mlx5_1  Diag  100 us  /
//!                         mlx5_0  rdma   10 ms
//!                         mlx5_1  rdma   10 ms
//!                         host    snmp   10 ms     once, however many devices there are
//! ```

use traceback_diag_sampler::{Port, discover, wildcard};
use traceback_rules::{Counter, Fit, Match, Pace, RuleSet};

use super::card::Lead;
use super::device::Device;
use super::fitting::{Fitting, put_on_port};
use super::{Feed, TrackSpec};
use crate::error::Error;

/// What the outputs call the owner of the host-wide counters.
pub(crate) const HOST: &str = "host";
const MAX_DEVICES: usize = 64;

/// A rules file as it was fitted to each device. A reload fits the new rules in the same way.
#[derive(Clone)]
pub(crate) struct Node {
    /// Only its period, its depth and its columns matter.
    set: RuleSet,
    /// Never empty. The one device of a run that names none has an empty name.
    devices: Vec<FittedDevice>,
    /// What was left out or changed.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
struct FittedDevice {
    name: String,
    fit: Fit,
}

/// The rules of one track.
pub(crate) struct Share {
    /// It is empty if none was named, or if the counters are the host's.
    device: String,
    pub set: RuleSet,
}

impl Node {
    /// Asks the devices that these `-d` arguments stand for what they have.
    pub fn fit(set: &RuleSet, arguments: &[&str], force: bool) -> Result<Self, Error> {
        let mut warnings = Vec::new();
        let names = choose_devices(set, arguments, &mut warnings)?;
        let (of_host, of_device): (Vec<usize>, Vec<usize>) =
            (0..set.counters.len()).partition(|&column| set.counters[column].origin.is_host_wide);
        let mut host_fit = Fit { columns: vec![Vec::new(); set.counters.len()] };
        Fitting { set, device: "", force, warnings: &mut warnings, devices: &[] }
            .fill(&of_host, &mut host_fit)?;
        if names.len() == 1 {
            keep_files_with_device(set, &mut host_fit);
        }
        let mut devices = Vec::new();
        for name in names.clone() {
            let mut fit = host_fit.clone();
            let mut fitting = Fitting { set, device: &name, force, warnings: &mut warnings, devices: &names };
            fitting.fill(&of_device, &mut fit)?;
            // A file that makes one track has one period, which is the user's own.
            if set.fitted(&fit).map_err(Error::Config)?.split("").len() > 1 {
                fitting.slow_down_costly_reads(&mut fit);
            }
            devices.push(FittedDevice { name, fit });
        }
        if devices.iter().all(|device| device.fit.columns.iter().all(Vec::is_empty)) {
            return Err(Error::Config(format!("there is nothing to record\n{}", warnings.join("\n"))));
        }
        Ok(Self { set: set.clone(), devices, warnings })
    }

    /// One device that has every column as it stands. Nothing is asked.
    pub fn unfitted(set: &RuleSet) -> Self {
        let mut fit = Fit { columns: set.counters.iter().map(|it| vec![Match::plain(it.clone())]).collect() };
        for Match { counter, label, .. } in fit.columns.iter_mut().flatten() {
            *label = format!("each match of {}", counter.id);
        }
        keep_files_with_device(set, &mut fit);
        Self {
            set: set.clone(),
            devices: vec![FittedDevice { name: String::new(), fit }],
            warnings: Vec::new(),
        }
    }

    /// The rules of `set` for each track. It must have the columns of the file that was fitted.
    pub fn shares(&self, set: &RuleSet) -> Result<Vec<Share>, Error> {
        if set.period_ns != self.set.period_ns || set.depth != self.set.depth || !self.has_columns_of(set) {
            return Err(Error::NeedsRestart);
        }
        let mut shares = Vec::new();
        let mut of_host: Vec<RuleSet> = Vec::new();
        for FittedDevice { name, fit } in &self.devices {
            let tracks = set.fitted(fit).map_err(Error::Config)?.split(name);
            let (hosts, own): (Vec<RuleSet>, Vec<RuleSet>) = tracks.into_iter().partition(is_host_wide);
            shares.extend(own.into_iter().map(|set| Share { device: name.clone(), set }));
            if of_host.is_empty() {
                of_host = hosts;
            } else {
                // This device may have a rule that the first lacks, with a condition on the host's counters.
                of_host.iter_mut().zip(hosts).for_each(|(first, again)| first.add_parts(again.rules));
            }
        }
        shares.extend(of_host.into_iter().map(|set| Share { device: String::new(), set }));
        Ok(shares)
    }

    /// A file may spell a port by its number, or as `port=device`, and mean the same.
    fn has_columns_of(&self, set: &RuleSet) -> bool {
        let are_the_same_on = |device: &FittedDevice| {
            let port = Port::of_device(&device.name).unwrap_or_default();
            let (mut old, mut new) = (self.set.counters.clone(), set.counters.clone());
            put_on_port(&mut old, &port);
            put_on_port(&mut new, &port);
            old == new
        };
        let says_device =
            |set: &RuleSet| set.counters.iter().any(|counter| Port::is_left_open_by(&counter.id));
        set.counters == self.set.counters
            || ((says_device(set) || says_device(&self.set)) && self.devices.iter().all(are_the_same_on))
    }

    /// The tracks, in the order of [`Node::shares`]. No device is opened.
    pub fn tracks(&self) -> Result<Vec<TrackSpec>, Error> {
        let shares = self.shares(&self.set)?;
        let mut feeds: Vec<Option<Feed>> = shares.iter().map(|_| None).collect();
        if self.devices.len() > 1 {
            share_cards(&shares, &mut feeds)?;
        }
        let has_several = shares.len() > 1;
        let mut tracks = Vec::new();
        for (Share { device, set }, feed) in shares.into_iter().zip(feeds) {
            let feed = match feed {
                Some(feed) => feed,
                None => Feed::Device(Device::new(&device, &set.counters)?),
            };
            let is_of_host = is_host_wide(&set) || (device.is_empty() && has_several);
            let name = if is_of_host { HOST.to_owned() } else { device };
            tracks.push(TrackSpec { feed, set, device: Some(name).filter(|name| !name.is_empty()) });
        }
        Ok(tracks)
    }
}

pub(crate) fn is_host_wide(track: &RuleSet) -> bool {
    track.counters.iter().all(|counter| counter.origin.is_host_wide)
}

fn is_hardware(counter: &Counter) -> bool {
    counter.origin.pace == Pace::OfHardware
}

/// With one device and no hardware counters, `file:` counters are read into its rows, so that such a file makes
/// one track.
fn keep_files_with_device(set: &RuleSet, fit: &mut Fit) {
    if set.counters.iter().any(is_hardware) {
        return;
    }
    for Match { counter, .. } in fit.columns.iter_mut().flatten() {
        counter.origin.is_host_wide &= !counter.id.starts_with("file:");
    }
}

/// A pattern may match devices that can never give the file's hardware counters, such as sub-functions. Those are
/// left out. One that was named is kept, so that opening it says what is wrong.
fn choose_devices(
    set: &RuleSet,
    arguments: &[&str],
    warnings: &mut Vec<String>,
) -> Result<Vec<String>, Error> {
    let mut names = discover::expand(if arguments.is_empty() { &[""] } else { arguments })?;
    let needs_hardware = set.counters.iter().any(|counter| is_hardware(counter) && !counter.is_optional);
    if needs_hardware && arguments.iter().any(|argument| wildcard::is_pattern(argument)) {
        let mut first_lack = None;
        names.retain(|name| {
            let lack = discover::lack_of_hardware(name).filter(|_| !arguments.contains(&name.as_str()));
            let Some(lack) = lack else { return true };
            warnings.push(format!("leaving out {name}: {lack}"));
            first_lack.get_or_insert(lack);
            false
        });
        if let Some(lack) = first_lack.filter(|_| names.is_empty()) {
            return Err(lack.into());
        }
    }
    if names.len() > MAX_DEVICES {
        let count = names.len();
        return Err(Error::Config(format!("{count} devices are too many; the most is {MAX_DEVICES}")));
    }
    Ok(names)
}

/// Gives the hardware tracks of each card that has several their feeds.
fn share_cards(shares: &[Share], feeds: &mut [Option<Feed>]) -> Result<(), Error> {
    let card_of = |share: &Share| {
        share.set.counters.iter().any(is_hardware).then(|| discover::card_of(&share.device))?
    };
    let cards: Vec<Option<String>> = shares.iter().map(card_of).collect();
    for (first, leader) in shares.iter().enumerate() {
        let others: Vec<usize> =
            (first + 1..shares.len()).filter(|&other| cards[other] == cards[first]).collect();
        if cards[first].is_none() || others.is_empty() || feeds[first].is_some() {
            continue;
        }
        let mut counters = leader.set.counters.clone();
        let mut lead = Lead::new(counters.len());
        for other in others {
            let Share { device, set } = &shares[other];
            let columns = set.counters.iter().map(|counter| place_among(&mut counters, counter)).collect();
            feeds[other] = Some(Feed::Port(lead.add_follower(device, columns, set.period_ns)));
        }
        feeds[first] = Some(Feed::Device(Device::new(&leader.device, &counters)?.leading(lead)));
    }
    Ok(())
}

/// A counter of the whole card is sampled once, for all its ports.
fn place_among(counters: &mut Vec<Counter>, counter: &Counter) -> usize {
    counters.iter().position(|known| known.id == counter.id).unwrap_or_else(|| {
        counters.push(counter.clone());
        counters.len() - 1
    })
}
