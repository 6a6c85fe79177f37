//! Finds out whether a new run could start, while the old one still samples.
//!
//! A run that has been stopped can be started again only if its device is there. So a reload that needs a new
//! run is refused, where that can be foreseen, before the old run and its history are given up.

use anyhow::{Result, bail};
use traceback_columns::selection_of;
use traceback_diag_sampler::OpenRequest;
use traceback_engine::{Config, Engine, SourceState, TrackPreview, TrackStats};
use traceback_rules::RuleSet;

const NEEDS_A_NEW_RUN: &str = "the counters, period or depth have changed, which takes a new run";

/// `old_tracks` are those of the run that `rules` would replace.
pub fn check_devices(rules: &RuleSet, devices: &[&str], old_tracks: &[TrackStats]) -> Result<()> {
    let is_any = |state: SourceState| old_tracks.iter().any(|track| track.source_state == state);
    if is_any(SourceState::Hung) {
        bail!("{NEEDS_A_NEW_RUN}, but a call to the device hangs; reload again once it has returned");
    }
    let preview = Engine::builder(Config::from(rules.clone())).max_disk(u64::MAX).preview(Some(devices))?;
    for TrackPreview { device, set, .. } in preview.tracks {
        let selection = selection_of(&set.counters)?;
        // Hardware counters have one owner at a time, so they cannot be opened for a trial.
        if selection.is_hardware() {
            if is_any(SourceState::Away) {
                bail!("{NEEDS_A_NEW_RUN}, but the device is away; reload again once it is back");
            }
            continue;
        }
        if selection.needs_device() && device.is_empty() {
            bail!("these counters need a device; name one with -d");
        }
        selection.open(&OpenRequest { device: &device, period_ns: set.period_ns, force: false })?;
    }
    Ok(())
}
