//! Rewrites the device's sample headers, in place, as (sample number, nanoseconds).

const SECOND: u64 = 1_000_000_000;

#[derive(Clone, Copy)]
struct Latest {
    sample: u64,
    ns: u64,
    id: u32,
}

pub(super) struct Numbering {
    period_ns: u64,
    real_time: bool,
    /// Added to the free-running clock to make UTC.
    shift: Option<u64>,
    latest: Option<Latest>,
    skipped: bool,
    reopened: bool,
}

/// The two header words as the four `u32` that the device wrote.
fn fields(row: &[u64]) -> [u32; 4] {
    let halves = |word: u64| if cfg!(target_endian = "little") { word } else { word.rotate_left(32) };
    let (first, second) = (halves(row[0]), halves(row[1]));
    [first as u32, (first >> 32) as u32, second as u32, (second >> 32) as u32]
}

/// The time of a sample's latest reading. One step of the high word is `unit` nanoseconds.
fn device_ns(row: &[u64], unit: u64) -> u64 {
    let [_, high, earliest_low, latest_low] = fields(row);
    let high = u64::from(high) + u64::from(latest_low < earliest_low);
    high.wrapping_mul(unit).wrapping_add(latest_low.into())
}

impl Numbering {
    pub fn new(period_ns: u64, real_time: bool) -> Self {
        Self { period_ns, real_time, shift: None, latest: None, skipped: false, reopened: false }
    }

    pub fn note_reopening(&mut self, real_time: bool) {
        (self.reopened, self.real_time) = (true, real_time);
    }

    /// `rows` is one reply, which arrived at `host_ns`.
    pub fn rewrite(&mut self, rows: &mut [u64], width: usize, skipped: bool, host_ns: u64) {
        self.skipped |= skipped;
        let Some(last) = rows.len().checked_sub(width) else { return };
        let unit = if self.real_time { SECOND } else { 1 << 32 };
        let first_ns = device_ns(rows, unit);
        let shift =
            if self.real_time { 0 } else { self.shift(first_ns, device_ns(&rows[last..], unit), host_ns) };
        let mut sample = self.latest.map_or(0, |latest| {
            latest.sample.saturating_add(self.advance(latest, first_ns.wrapping_add(shift), fields(rows)[0]))
        });
        let id = fields(&rows[last..])[0];
        for row in rows.chunks_exact_mut(width) {
            (row[0], row[1]) = (sample, device_ns(row, unit).wrapping_add(shift));
            sample = sample.wrapping_add(1);
        }
        self.latest = Some(Latest { sample: rows[last], ns: rows[last + 1], id });
        (self.skipped, self.reopened) = (false, false);
    }

    fn shift(&mut self, first_ns: u64, last_ns: u64, host_ns: u64) -> u64 {
        // A device that was reset counts from zero again.
        let behind =
            |shift: &u64| self.latest.is_some_and(|latest| first_ns.wrapping_add(*shift) < latest.ns);
        let kept = self.shift.filter(|shift| !(self.reopened && behind(shift)));
        *self.shift.insert(kept.unwrap_or(host_ns.wrapping_sub(last_ns)))
    }

    fn advance(&self, latest: Latest, ns: u64, id: u32) -> u64 {
        if !self.skipped && !self.reopened {
            return 1;
        }
        let by_time =
            (ns.saturating_sub(latest.ns).saturating_add(self.period_ns / 2) / self.period_ns).max(2);
        // `sample_id` may be 16 or 32 bits wide, so only its low half is trusted.
        let by_id = id.wrapping_sub(latest.id) as u16;
        let clock_jumped = (by_time as u16).wrapping_sub(by_id).wrapping_add(1) > 2;
        if clock_jumped && !self.reopened { u64::from(by_id).max(2) } else { by_time }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(id: u32, high: u32, earliest: u32, latest: u32) -> [u64; 3] {
        [u64::from(id) | u64::from(high) << 32, u64::from(earliest) | u64::from(latest) << 32, 0]
    }

    /// The number of a sample `ns` after, and `ids` further than, sample 0.
    fn number_after(ns: i64, ids: u32, skipped: bool, reopened: bool) -> u64 {
        let at = |id, ns: i64| raw(id, (ns / 1_000_000_000) as u32, 0, (ns % 1_000_000_000) as u32);
        let (mut numbering, start) = (Numbering::new(1000, true), 100_000_000_000);
        numbering.rewrite(&mut at(65_530, start), 3, true, 0);
        numbering.reopened = reopened;
        // The loss is reported with an empty reply, and must be remembered.
        numbering.rewrite(&mut [], 3, skipped, 0);
        let mut row = at((65_530 + ids) % 65_536, start + ns);
        numbering.rewrite(&mut row, 3, false, 0);
        row[0]
    }

    #[test]
    fn a_gap_is_sized_by_time_unless_the_clock_jumped() {
        assert_eq!(number_after(37_000_000_000, 9, false, false), 1);
        assert_eq!(number_after(9_600, 9, true, false), 10);
        assert_eq!(number_after(1_000, 1, true, false), 2);
        assert_eq!(number_after(70_000_000, 70_000, true, false), 70_000);
        assert_eq!(number_after(37_000_009_000, 9, true, false), 9);
        assert_eq!(number_after(-37_000_000_000, 9, true, false), 9);
        assert_eq!(number_after(101_000, 6, false, true), 101);
    }

    #[test]
    fn seconds_carry_when_a_sample_straddles_one() {
        let mut row = raw(0, 7, 999_999_900, 100);
        Numbering::new(1000, true).rewrite(&mut row, 3, false, 0);
        assert_eq!(row[1], 8_000_000_100);
    }

    #[test]
    fn a_free_running_clock_is_shifted_to_utc_again_after_a_reset() {
        let (mut numbering, mut row) = (Numbering::new(1000, false), raw(0, 1, 0, 500));
        numbering.rewrite(&mut row, 3, false, 9_000_000_000);
        assert_eq!(row[..2], [0, 9_000_000_000]);
        numbering.note_reopening(false);
        row = raw(0, 0, 0, 5);
        numbering.rewrite(&mut row, 3, false, 9_000_050_000);
        assert_eq!(row[..2], [50, 9_000_050_000]);
    }
}
