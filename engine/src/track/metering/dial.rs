//! What other threads see of one counter's metering. One track writes a dial, and any number of threads read it.
//!
//! The peaks lie in a ring with a slot for each second. A reader joins the slots of the last minute, and so resets
//! nothing. The slot that the track starts anew is older than that, so no reader is looking at it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

/// A reader takes the second under way and so many before it.
const SECONDS_READ: u64 = 60;
/// The spare ones allow for a reader that is held up.
const SLOTS: usize = 64;
const NEVER: u64 = u64::MAX;

/// The upper bounds of the bins for rates of bytes, in Mbit/s. They include 50% and 90% of each usual line rate, which are
/// 1, 10, 25, 40, 50, 100, 200, 400 and 800 Gbit/s. One more bin has all that is faster.
const BOUNDS_MEGABITS: [f32; 24] = [
    0.0, 10.0, 100.0, 500.0, 900.0, 2_500.0, 5_000.0, 9_000.0, 12_500.0, 20_000.0, 22_500.0, 25_000.0,
    36_000.0, 45_000.0, 50_000.0, 90_000.0, 100_000.0, 180_000.0, 200_000.0, 300_000.0, 360_000.0, 400_000.0,
    720_000.0, 800_000.0,
];
const BYTES_IN_A_MEGABIT: f64 = 125_000.0;

/// The extremes of some time. Each is NaN while it is unknown, which `min` and `max` pass over.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Peaks {
    pub least: f64,
    pub greatest: f64,
    /// The greatest rise a second, over the short window and over the long one.
    pub short_rate: f64,
    pub long_rate: f64,
}

impl Peaks {
    pub(super) const NONE: Self =
        Self { least: f64::NAN, greatest: f64::NAN, short_rate: f64::NAN, long_rate: f64::NAN };

    #[inline]
    pub(super) fn add_level(&mut self, level: f64) {
        // A level is nearly always between the two, and this is false while they are unknown.
        if (self.least..=self.greatest).contains(&level) {
            return;
        }
        self.least = self.least.min(level);
        self.greatest = self.greatest.max(level);
    }

    fn with(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            short_rate: self.short_rate.max(other.short_rate),
            long_rate: self.long_rate.max(other.long_rate),
        }
    }
}

/// A float that one thread stores.
#[derive(Default)]
struct AtomicReal(AtomicU64);

impl AtomicReal {
    fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    fn set(&self, value: f64) {
        self.0.store(value.to_bits(), Relaxed);
    }
}

#[derive(Default)]
struct Slot {
    /// The second that it is of, since the dial was made. It is stored last, with `Release`.
    second: AtomicU64,
    least: AtomicReal,
    greatest: AtomicReal,
    short_rate: AtomicReal,
    long_rate: AtomicReal,
}

impl Slot {
    fn peaks(&self) -> Peaks {
        Peaks {
            least: self.least.get(),
            greatest: self.greatest.get(),
            short_rate: self.short_rate.get(),
            long_rate: self.long_rate.get(),
        }
    }
}

/// The time that a total of bytes has spent in one bin.
pub(crate) struct BinTime {
    /// The bin's upper bound, in bytes a second. That of the last is infinite.
    pub bound: f64,
    pub ns: u64,
}

pub(crate) struct Dial {
    made: Instant,
    slots: [Slot; SLOTS],
    /// The sum of its rises, or `NEVER` until it has had a value.
    counted: AtomicU64,
    bins_ns: [AtomicU64; BOUNDS_MEGABITS.len() + 1],
    /// The rises during the time that is in the bins.
    binned: AtomicU64,
}

/// Adds to a number that only this thread stores, which costs less than an atomic addition.
fn add(number: &AtomicU64, amount: u64) {
    number.store(number.load(Relaxed).saturating_add(amount), Relaxed);
}

impl Dial {
    pub fn new(made: Instant) -> Self {
        Self {
            made,
            slots: std::array::from_fn(|_| Slot { second: NEVER.into(), ..Slot::default() }),
            counted: NEVER.into(),
            bins_ns: Default::default(),
            binned: AtomicU64::new(0),
        }
    }

    fn second_at(&self, now: Instant) -> u64 {
        now.saturating_duration_since(self.made).as_secs()
    }

    pub(super) fn add_peaks(&self, mut peaks: Peaks, now: Instant) {
        let second = self.second_at(now);
        let slot = &self.slots[(second % SLOTS as u64) as usize];
        if slot.second.load(Relaxed) == second {
            peaks = peaks.with(slot.peaks());
        }
        slot.least.set(peaks.least);
        slot.greatest.set(peaks.greatest);
        slot.short_rate.set(peaks.short_rate);
        slot.long_rate.set(peaks.long_rate);
        slot.second.store(second, Release);
    }

    pub(super) fn set_counted(&self, counted: u64) {
        self.counted.store(counted, Relaxed);
    }

    /// Says that the total rose by so many `bytes` in `elapsed_ns`.
    pub(super) fn add_to_bin(&self, bytes: u64, elapsed_ns: u64) {
        let megabits = (bytes as f64 * 8e3 / elapsed_ns as f64) as f32;
        // So few bounds are compared faster all at once than by a search.
        let bin = BOUNDS_MEGABITS.iter().map(|&bound| u32::from(bound < megabits)).sum::<u32>() as usize;
        add(&self.bins_ns[bin], elapsed_ns);
        add(&self.binned, bytes);
    }

    /// Those of the minute before `now`.
    pub fn peaks(&self, now: Instant) -> Peaks {
        let recent = self.second_at(now).saturating_sub(SECONDS_READ)..NEVER;
        let slots = self.slots.iter().filter(|slot| recent.contains(&slot.second.load(Acquire)));
        slots.map(Slot::peaks).fold(Peaks::NONE, Peaks::with)
    }

    pub fn counted(&self) -> Option<u64> {
        Some(self.counted.load(Relaxed)).filter(|&counted| counted != NEVER)
    }

    pub fn bins(&self) -> impl Iterator<Item = BinTime> {
        let bounds = BOUNDS_MEGABITS.iter().map(|&megabits| f64::from(megabits) * BYTES_IN_A_MEGABIT);
        bounds
            .chain([f64::INFINITY])
            .zip(&self.bins_ns)
            .map(|(bound, ns)| BinTime { bound, ns: ns.load(Relaxed) })
    }

    pub fn binned_bytes(&self) -> u64 {
        self.binned.load(Relaxed)
    }
}
