//! Rewrites the device's header of each sample, in place, as a row's sample number and time.
//!
//! The samples within one reply follow each other with no gap, so only the first needs thought. It comes
//! straight after the latest sample unless the device reported a loss or was reopened. Then the size of the
//! gap is worked out from the timestamps, and checked against the device's own count, which soon wraps.

use traceback_rows::{Layout, STAMP_WORDS};

use super::ffi::DeviceClock;

const SECOND_NS: u64 = 1_000_000_000;
/// The least step in sample numbers across a gap, in which at least one sample was lost.
const MIN_STEP_ACROSS_GAP: u64 = 2;

/// The four `u32` that the device writes before a sample's values, where a row has its number and time.
pub(super) struct DeviceHeader {
    /// The device's own count of samples.
    pub id: u32,
    /// The high part of the time at which the first counter was read.
    time_high: u32,
    /// The low part of that time.
    earliest_low: u32,
    /// The low part of the time at which the last counter was read.
    latest_low: u32,
}

impl DeviceHeader {
    #[inline(always)]
    pub fn of(row: &[u64]) -> Self {
        let words = &row[..STAMP_WORDS];
        let [id, time_high] = halves(words[0]);
        let [earliest_low, latest_low] = halves(words[1]);
        Self { id, time_high, earliest_low, latest_low }
    }

    /// The time of the sample's last reading. One step of the high part is `high_unit_ns`.
    #[inline(always)]
    pub fn time_ns(&self, high_unit_ns: u64) -> u64 {
        // If the low part wrapped during the sample, the high part is one short.
        let carry = u64::from(self.latest_low < self.earliest_low);
        let high = u64::from(self.time_high) + carry;
        high.wrapping_mul(high_unit_ns).wrapping_add(self.latest_low.into())
    }
}

/// The two `u32` in a word, in the order in which they lie in memory.
#[inline(always)]
fn halves(word: u64) -> [u32; 2] {
    let low = word as u32;
    let high = (word >> u32::BITS) as u32;
    if cfg!(target_endian = "little") { [low, high] } else { [high, low] }
}

/// The real-time clock gives seconds and nanoseconds; the other, the two halves of a count of nanoseconds.
pub(super) fn high_unit_ns(clock: DeviceClock) -> u64 {
    match clock {
        DeviceClock::RealTime => SECOND_NS,
        DeviceClock::FreeRunning => 1 << u32::BITS,
    }
}

/// The newest sample that has been rewritten.
#[derive(Clone, Copy)]
struct Latest {
    sample: u64,
    time_ns: u64,
    /// The device's own count at that sample.
    id: u32,
}

/// What lies between the latest sample and the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Break {
    /// Nothing does.
    None,
    /// The device lost samples, but kept counting them.
    Loss,
    /// The device was reopened, so its count, and perhaps its clock, began again.
    Reopening,
}

/// Numbers the samples of one run, across losses and reopenings.
pub(super) struct Numbering {
    layout: Layout,
    period_ns: u64,
    clock: DeviceClock,
    /// What is added to the free-running clock to make UTC. It is `None` until the first sample.
    shift_ns: Option<u64>,
    latest: Option<Latest>,
    since_latest: Break,
}

impl Numbering {
    pub fn new(layout: Layout, period_ns: u64, clock: DeviceClock) -> Self {
        Self { layout, period_ns, clock, shift_ns: None, latest: None, since_latest: Break::None }
    }

    /// Notes that samples were lost before the next one, which may come only in a later reply.
    pub fn note_loss(&mut self) {
        if self.since_latest == Break::None {
            self.since_latest = Break::Loss;
        }
    }

    pub fn note_reopening(&mut self, clock: DeviceClock) {
        self.since_latest = Break::Reopening;
        self.clock = clock;
    }

    /// Rewrites the rows of one reply, which arrived at `host_ns`.
    pub fn rewrite(&mut self, rows: &mut [u64], host_ns: u64) {
        let Some(last_at) = rows.len().checked_sub(self.layout.width()) else { return };
        let first = DeviceHeader::of(rows);
        let last = DeviceHeader::of(&rows[last_at..]);
        let unit_ns = high_unit_ns(self.clock);
        let shift_ns = match self.clock {
            DeviceClock::RealTime => 0,
            DeviceClock::FreeRunning => {
                self.shift_to_utc(first.time_ns(unit_ns), last.time_ns(unit_ns), host_ns)
            }
        };

        let first_sample = self.number_of(first.id, first.time_ns(unit_ns).wrapping_add(shift_ns));
        // The last rows are still in the nearest cache, and the first are the next to be read, so this goes backwards.
        let rows_backwards = self.layout.rows_mut(rows).rev();
        let mut sample = first_sample.wrapping_add(rows_backwards.len() as u64);
        for row in rows_backwards {
            sample = sample.wrapping_sub(1);
            let time_ns = DeviceHeader::of(row).time_ns(unit_ns).wrapping_add(shift_ns);
            traceback_rows::stamp(row, sample, time_ns);
        }

        let newest = &rows[last_at..];
        self.latest = Some(Latest {
            sample: traceback_rows::sample(newest),
            time_ns: traceback_rows::time_ns(newest),
            id: last.id,
        });
        self.since_latest = Break::None;
    }

    /// The shift for a reply whose samples span those times of the free-running clock. It is chosen so that
    /// the first reply ends at the host's time, and is kept unless the device is reset.
    fn shift_to_utc(&mut self, first_ns: u64, last_ns: u64, host_ns: u64) -> u64 {
        let shift_ns = match self.shift_ns {
            Some(kept) if !self.was_reset(first_ns.wrapping_add(kept)) => kept,
            _ => host_ns.wrapping_sub(last_ns),
        };
        self.shift_ns = Some(shift_ns);
        shift_ns
    }

    /// A device that was reset counts time from zero again, so its next sample seems older than the latest.
    fn was_reset(&self, next_ns: u64) -> bool {
        self.since_latest == Break::Reopening && self.latest.is_some_and(|latest| next_ns < latest.time_ns)
    }

    /// The number of a reply's first sample.
    fn number_of(&self, id: u32, time_ns: u64) -> u64 {
        let Some(latest) = self.latest else { return 0 };
        let step = match self.since_latest {
            Break::None => 1,
            Break::Loss => self.step_across_loss(latest, id, time_ns),
            Break::Reopening => self.step_by_time(latest, time_ns),
        };
        latest.sample.saturating_add(step)
    }

    /// The time since the latest sample, to the nearest period.
    fn step_by_time(&self, latest: Latest, time_ns: u64) -> u64 {
        let elapsed_ns = time_ns.saturating_sub(latest.time_ns);
        let periods = elapsed_ns.saturating_add(self.period_ns / 2) / self.period_ns;
        periods.max(MIN_STEP_ACROSS_GAP)
    }

    /// Time measures a gap of any length, unless the clock jumped in it. The device's count reveals a jump.
    fn step_across_loss(&self, latest: Latest, id: u32, time_ns: u64) -> u64 {
        let by_time = self.step_by_time(latest, time_ns);
        // The count may be 16 or 32 bits wide, so only its low half is trusted.
        let by_id = id.wrapping_sub(latest.id) as u16;
        let disagreement = (by_time as u16).wrapping_sub(by_id).cast_signed();
        let clock_jumped = disagreement.unsigned_abs() > 1;
        if clock_jumped { u64::from(by_id).max(MIN_STEP_ACROSS_GAP) } else { by_time }
    }
}

#[cfg(test)]
mod tests {
    use traceback_rows::{sample, time_ns};

    use super::*;

    fn numbering(clock: DeviceClock) -> Numbering {
        Numbering::new(Layout::plain(1), 1000, clock)
    }

    /// A sample of one counter, as the device writes it.
    fn raw(id: u32, high: u32, earliest: u32, latest: u32) -> [u64; 3] {
        [u64::from(id) | u64::from(high) << 32, u64::from(earliest) | u64::from(latest) << 32, 0]
    }

    /// The number of a sample `ns` after, and `ids` further than, sample 0.
    fn number_after(ns: i64, ids: u32, between: Break) -> u64 {
        let at = |id, ns: i64| raw(id, (ns / 1_000_000_000) as u32, 0, (ns % 1_000_000_000) as u32);
        let start_ns = 100_000_000_000;
        let mut numbering = numbering(DeviceClock::RealTime);
        // A loss before the first sample makes no gap.
        numbering.note_loss();
        numbering.rewrite(&mut at(65_530, start_ns), 0);
        match between {
            Break::None => {}
            Break::Loss => numbering.note_loss(),
            Break::Reopening => numbering.note_reopening(DeviceClock::RealTime),
        }
        // The break must be remembered past an empty reply.
        numbering.rewrite(&mut [], 0);
        let mut row = at((65_530 + ids) % 65_536, start_ns + ns);
        numbering.rewrite(&mut row, 0);
        sample(&row)
    }

    #[test]
    fn a_gap_is_sized_by_time_unless_the_clock_jumped() {
        assert_eq!(number_after(37_000_000_000, 9, Break::None), 1);
        assert_eq!(number_after(9_600, 9, Break::Loss), 10);
        assert_eq!(number_after(1_000, 1, Break::Loss), 2);
        assert_eq!(number_after(70_000_000, 70_000, Break::Loss), 70_000);
        assert_eq!(number_after(37_000_009_000, 9, Break::Loss), 9);
        assert_eq!(number_after(-37_000_000_000, 9, Break::Loss), 9);
        assert_eq!(number_after(101_000, 6, Break::Reopening), 101);
    }

    #[test]
    fn seconds_carry_when_a_sample_straddles_one() {
        let mut row = raw(0, 7, 999_999_900, 100);
        numbering(DeviceClock::RealTime).rewrite(&mut row, 0);
        assert_eq!(time_ns(&row), 8_000_000_100);
    }

    #[test]
    fn a_free_running_clock_is_shifted_to_utc_again_after_a_reset() {
        let mut numbering = numbering(DeviceClock::FreeRunning);
        let mut row = raw(0, 1, 0, 500);
        numbering.rewrite(&mut row, 9_000_000_000);
        assert_eq!([sample(&row), time_ns(&row)], [0, 9_000_000_000]);

        numbering.note_reopening(DeviceClock::FreeRunning);
        let mut row = raw(0, 0, 0, 5);
        numbering.rewrite(&mut row, 9_000_050_000);
        assert_eq!([sample(&row), time_ns(&row)], [50, 9_000_050_000]);
    }
}
