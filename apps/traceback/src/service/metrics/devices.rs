//! A run's tracks, gathered by device. Series are per device, since that is what an operator can act on.

use std::collections::BTreeMap;

use traceback_engine::{RuleStats, RunInfo, Stats, TrackStats};

use super::page::Page;

/// The `device` label of what is true of a recorder of several devices as a whole.
const ALL: &str = "all";
const HOST: &str = "host";

/// The tracks of one device, or of the host. There is at least one.
pub struct Device<'a>(Vec<&'a TrackStats>);

impl<'a> Device<'a> {
    pub fn name(&self) -> &'a str {
        self.0[0].run.device()
    }

    pub fn sum(&self, of_track: impl Fn(&TrackStats) -> u64) -> u64 {
        self.0.iter().map(|track| of_track(track)).sum()
    }

    pub fn rules(&self) -> impl Iterator<Item = &'a RuleStats> {
        self.0.iter().flat_map(|track| &track.rules)
    }

    pub fn latest(&self) -> impl Iterator<Item = &'a (String, Option<u64>)> {
        self.0.iter().flat_map(|track| &track.latest)
    }
}

pub struct Devices<'a>(Vec<Device<'a>>);

impl<'a> Devices<'a> {
    pub fn of(stats: &'a Stats) -> Self {
        let mut devices: Vec<Device> = Vec::new();
        for track in &stats.tracks {
            match devices.iter_mut().find(|device| device.0[0].run.device() == track.run.device()) {
                Some(device) => device.0.push(track),
                None => devices.push(Device(vec![track])),
            }
        }
        Self(devices)
    }

    /// An empty page. The recorder as a whole goes by its device if it has one, and has the labels that all share.
    pub fn page(&self, first: &RunInfo) -> Page {
        let runs = || self.0.iter().map(|device| &device.0[0].run).filter(|run| run.device() != HOST);
        if runs().count() <= 1 {
            return Page::new(first.device(), first.labels());
        }
        let mut shared: BTreeMap<String, String> = first.labels().clone();
        shared.retain(|key, value| runs().all(|run| run.labels().get(key) == Some(value)));
        Page::new(ALL, &shared)
    }

    /// Has `write` add one metric's series for each device.
    pub fn each(&self, page: &mut Page, write: impl Fn(&mut Page, &Device)) {
        for device in &self.0 {
            page.about(&device.0[0].run, |page| write(page, device));
        }
    }
}
