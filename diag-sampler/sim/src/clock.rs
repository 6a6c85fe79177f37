//! The device's clock, and the header that it writes before each sample's values.
//!
//! The header is four `u32`: the sample's ID, the high part of its time, and the low parts of the times of
//! its first and last readings. This layout is DOCA's, so it is spelt out here and not taken from the
//! crates under test.

pub const SECOND_NS: u64 = 1_000_000_000;
/// The 64-bit words in a sample's header.
pub const SAMPLE_HEADER_WORDS: usize = 2;

/// What the free-running clock reads when sampling starts.
const UPTIME_NS: u64 = 5000 * SECOND_NS;
/// How far the clock jumps: the difference between TAI and UTC.
const JUMP_NS: u64 = 37 * SECOND_NS;
/// The device counts samples in 16 bits.
const ID_MASK: u64 = 0xffff;

/// What a clock read when sampling started, and how it splits a time in two.
#[derive(Clone, Copy)]
pub struct Clock {
    origin_ns: u64,
    /// One step of a time's high part.
    high_unit_ns: u64,
}

impl Clock {
    pub const FREE_RUNNING: Self = Self { origin_ns: UPTIME_NS, high_unit_ns: 1 << u32::BITS };

    pub fn real_time(origin_ns: u64) -> Self {
        Self { origin_ns, high_unit_ns: SECOND_NS }
    }
}

/// All that decides the samples' headers.
pub struct Headers {
    pub clock: Clock,
    pub period_ns: u64,
    /// The sample at which the clock jumps.
    pub jump_at: u64,
    /// The sample whose ID is 0. IDs start again when a failed device is reopened.
    pub id_origin: u64,
}

impl Headers {
    /// Writes the header of each of `samples`, which start with number `first`.
    /// A sample is stamped at the end of its period, and all its readings at the same moment.
    pub fn write(&self, first: u64, samples: std::slice::ChunksExactMut<u64>) {
        let jump_ns = if first > self.jump_at { JUMP_NS } else { 0 };
        let (mut high, mut low) = (0, self.clock.origin_ns + first * self.period_ns + jump_ns);
        for (sample, words) in (first..).zip(samples) {
            low += self.period_ns + if sample == self.jump_at { JUMP_NS } else { 0 };
            // A division for every sample would be most of what a sample costs.
            if low >= self.clock.high_unit_ns {
                (high, low) = (high + low / self.clock.high_unit_ns, low % self.clock.high_unit_ns);
            }
            let id = (sample - self.id_origin) & ID_MASK;
            words[..SAMPLE_HEADER_WORDS].copy_from_slice(&[id | high << u32::BITS, low | low << u32::BITS]);
        }
    }
}
