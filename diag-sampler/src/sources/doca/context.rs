//! Sets up a Diag context on a device, and says what to do when that fails.

use super::ffi::{self, Capabilities, DeviceClock, DeviceList, Diag, ListRefusal, Ownership, Settings};
use super::find::{self, explain};
use super::ids::in_words;
use crate::source::SourceError;

/// The device's ring is made to hold this much time, if it can.
const RING_NS: u64 = 1_000_000_000;
/// The smallest ring that is asked for, however long the period.
const MIN_RING_SAMPLES: u64 = 64;
/// The period of a context that is only asked about IDs, and never started.
const PROBE_PERIOD_NS: u64 = 100_000;
/// DOCA explains its refusals only in its own log.
const ASK_DOCA: &str = "pass --sdk-log-level debug for DOCA's own reason";

/// For each of `ids`, whether the device has it. This owns its counters for a moment.
pub(super) fn supported(device: &str, ids: &[u64], ownership: Ownership) -> Result<Vec<bool>, SourceError> {
    let mut context = Context::configure(device, 1, PROBE_PERIOD_NS, ownership)?;
    Ok(ids.iter().map(|&id| context.diag.has(id)).collect())
}

/// A Diag context that is configured and not yet started.
pub(super) struct Context {
    pub diag: Diag,
    /// How many samples the device keeps before it overwrites the oldest.
    pub ring_samples: u64,
    /// The clock that will stamp the samples.
    pub clock: DeviceClock,
}

impl Context {
    /// A context that will sample `ids`. Every ID that the device lacks is refused by name.
    pub fn open(
        device: &str,
        ids: &[u64],
        period_ns: u64,
        ownership: Ownership,
    ) -> Result<Self, SourceError> {
        let mut context = Self::configure(device, ids.len(), period_ns, ownership)?;
        let refused: Vec<String> =
            ids.iter().copied().filter(|&id| !context.diag.has(id)).map(in_words).collect();
        if !refused.is_empty() {
            return Err(SourceError::Unsupported(format!(
                "{device} does not support these IDs: {}; remove them, or see `traceback counters -d {device}`",
                refused.join(", ")
            )));
        }
        context
            .diag
            .apply_counters(ids)
            .map_err(|refusal| explain_refused_list(refusal, device, ids.len()))?;
        Ok(context)
    }

    /// A context with room for so many counters, and none chosen yet.
    fn configure(
        device: &str,
        counters: usize,
        period_ns: u64,
        ownership: Ownership,
    ) -> Result<Self, SourceError> {
        let list = DeviceList::get()?;
        let info = find::readable(&list, device)?;
        let capabilities = info.capabilities().map_err(|status| explain(status, device))?;
        let settings = choose_settings(device, &capabilities, counters, period_ns)?;
        let mut diag = info.open(ownership).map_err(|status| explain(status, device))?;
        diag.configure(&settings).map_err(|status| match status.code {
            ffi::IN_USE => explain(status, device),
            _ => SourceError::Failed(format!(
                "{device} refused to sample every {period_ns} ns; {ASK_DOCA} ({status})"
            )),
        })?;
        Ok(Self { diag, ring_samples: 1 << settings.log2_ring_samples, clock: settings.clock })
    }
}

/// The settings for so many counters at that period, if the device is capable of them.
fn choose_settings(
    device: &str,
    capabilities: &Capabilities,
    counters: usize,
    period_ns: u64,
) -> Result<Settings, SourceError> {
    if !capabilities.samples_repeatedly {
        return Err(SourceError::Unsupported(format!("{device} does not support repeated sampling")));
    }
    let most = capabilities.max_counters;
    if counters > most as usize {
        return Err(SourceError::Unsupported(format!(
            "{device} samples at most {most} counters, not {counters}"
        )));
    }
    let wanted_samples = RING_NS.div_ceil(period_ns).max(MIN_RING_SAMPLES);
    let log2_wanted = wanted_samples.next_power_of_two().ilog2() as u8;
    Ok(Settings {
        period_ns,
        log2_ring_samples: log2_wanted.min(capabilities.log2_max_ring_samples),
        counters: counters as u32,
        clock: capabilities.best_clock,
    })
}

/// Says what to do about a list of `count` IDs that the device has refused as a whole, though it has each.
fn explain_refused_list(refusal: ListRefusal, device: &str, count: usize) -> SourceError {
    let ListRefusal { status, id } = refusal;
    let is_too_much = status.code == ffi::NO_MEMORY;
    let together = format!("{device} has each of these {count} counters but cannot sample them together");
    match id.map(in_words) {
        Some(id) if is_too_much => {
            SourceError::Unsupported(format!("{together}; it stopped at {id}, so remove some ({status})"))
        }
        None if is_too_much => SourceError::Unsupported(format!("{together}; remove some ({status})")),
        Some(id) => SourceError::Unsupported(format!(
            "{device} refused the ID {id}; remove it, or {ASK_DOCA} ({status})"
        )),
        None => SourceError::Failed(format!("{device} refused the list of IDs; {ASK_DOCA} ({status})")),
    }
}
