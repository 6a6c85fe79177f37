//! `ethtool:NAME`: a driver's own statistics, under the names that `ethtool -S` prints.

use super::facts::{Facts, guess_unit};
use super::listing::{Listing, NamedDevice};
use super::widths;
use crate::linux::{Interface, Plan, Wanted};
use crate::source::SourceError;

/// Every statistic is taken for a running total, except those that mlx5 gives as a share of the time.
pub(super) fn facts(name: &str) -> Facts {
    match name {
        "outbound_pci_stalled_rd" | "outbound_pci_stalled_wr" => Facts::level(Some("percent")),
        "rx_out_of_buffer" => Facts { width: Some(widths::WRAPPING_U32), ..Facts::total(None) },
        _ => Facts::total(guess_unit(name)),
    }
}

/// Each driver has its own names, so none is known without a device.
pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    let Some(device) = device else { return Listing::default() };
    let Some(interface) = Interface::of(device.linux) else { return Listing::default() };
    let mut listing = Listing::found(interface.ethtool_names());
    // The driver gives all its values in one reply, or none.
    if device.reads_each
        && let Err(cause) = interface.try_ethtool()
    {
        listing.counters.iter_mut().for_each(|counter| counter.refuse(&cause));
    }
    listing
}

pub(super) fn add(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    plan.interface()?.watch_ethtool(counters)
}
