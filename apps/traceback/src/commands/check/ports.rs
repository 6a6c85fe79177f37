//! Compares the ports that a rules file's IDs read with the device's own.

use std::collections::BTreeMap;

use traceback_diag_sampler::Port;
use traceback_rules::{Pace, RuleSet};

use super::probe::Findings;

/// Says what `port=device` comes to on `device`, and warns of the IDs that read another port.
pub fn compare(set: &RuleSet, device: &str, findings: &mut Findings) {
    let has_hardware = set.counters.iter().any(|counter| counter.origin.pace == Pace::OfHardware);
    let Some(own) = has_hardware.then(|| Port::of_device(device)).flatten() else { return };
    if is_left_open(set) {
        findings.facts.push(format!("port=device is port {} on {device}", own.number));
    }
    let mut names_by_port: BTreeMap<u8, Vec<&str>> = BTreeMap::new();
    for counter in &set.counters {
        if let Some(port) = Port::named_by(&counter.id).filter(|&port| port != own.number) {
            names_by_port.entry(port).or_default().push(&counter.name);
        }
    }
    let is = if own.assumption.is_some() { "seems to be" } else { "is" };
    for (port, names) in names_by_port {
        findings.warnings.push(format!(
            "{device} {is} port {}, but these counters read port {port}: {}; write port=device for its own",
            own.number,
            names.join(", ")
        ));
    }
}

/// Whether any ID says `port=device`.
pub fn is_left_open(set: &RuleSet) -> bool {
    set.counters.iter().any(|counter| Port::is_left_open_by(&counter.id))
}
