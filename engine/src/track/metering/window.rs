//! Slides over running totals, and gives their rises over a fixed length of time.

/// Stands for a total that had no value. No total gets that far by counting.
pub(super) const MISSING: u64 = u64::MAX;

/// The readings of the last `length_ns`, about `step_ns` apart.
pub(super) struct Window {
    length_ns: u64,
    step_ns: u64,
    /// Readings jitter, so a time that falls short by this much counts as whole.
    slack_ns: u64,
    /// A ring of the readings' times, and beside it one of their totals, with `columns` for each reading.
    times_ns: Vec<u64>,
    totals: Vec<u64>,
    columns: usize,
    /// Places in the ring. Neither means anything until there is a reading.
    oldest: usize,
    newest: usize,
    has_a_reading: bool,
}

/// The totals at both ends of a window.
pub(super) struct Rises<'a> {
    earlier: &'a [u64],
    later: &'a [u64],
    /// The time between them. It is longer than the window where samples were lost.
    pub elapsed_ns: u64,
    pub length_ns: u64,
}

impl Rises<'_> {
    /// Each total's rise, or any number at all if it has none.
    #[inline]
    pub fn differences(&self) -> impl Iterator<Item = u64> {
        self.later.iter().zip(self.earlier).map(|(later, earlier)| later.wrapping_sub(*earlier))
    }

    /// `None` if the total had no value at either end.
    #[inline]
    pub fn of(&self, column: usize) -> Option<u64> {
        let later = self.later[column];
        if later == MISSING { None } else { later.checked_sub(self.earlier[column]) }
    }
}

/// The fewest whole periods that cover `time_ns`.
pub(crate) fn in_whole_periods(time_ns: u64, period_ns: u64) -> u64 {
    time_ns.div_ceil(period_ns).saturating_mul(period_ns)
}

impl Window {
    /// Both times are rounded up to whole periods.
    pub fn new(length_ns: u64, step_ns: u64, period_ns: u64, columns: usize) -> Self {
        let period_ns = period_ns.max(1);
        let length_ns = in_whole_periods(length_ns, period_ns);
        let step_ns = in_whole_periods(step_ns, period_ns);
        // Readings are at least half a step apart.
        let places = 2 * length_ns.div_ceil(step_ns) as usize + 2;
        Self {
            length_ns,
            step_ns,
            slack_ns: period_ns / 2,
            times_ns: vec![0; places],
            totals: vec![MISSING; places * columns],
            columns,
            oldest: 0,
            newest: 0,
            has_a_reading: false,
        }
    }

    /// Whether it wants a reading at this time.
    #[inline]
    pub fn is_due(&self, now_ns: u64) -> bool {
        !self.has_a_reading || self.age_ns(self.newest, now_ns) >= self.step_ns
    }

    /// Takes a reading if one is due, and gives the rises up to it once a whole window has passed.
    #[inline(always)]
    pub fn slide<'a>(&'a mut self, now_ns: u64, totals: &'a [u64]) -> Option<Rises<'a>> {
        if !self.is_due(now_ns) {
            return None;
        }
        if std::mem::replace(&mut self.has_a_reading, true) {
            self.newest = self.after(self.newest);
        }
        self.times_ns[self.newest] = now_ns;
        self.totals[self.newest * self.columns..][..self.columns].copy_from_slice(totals);

        if self.age_ns(self.oldest, now_ns) < self.length_ns {
            return None;
        }
        // The newest reading is never old enough, so this ends before it.
        while self.age_ns(self.after(self.oldest), now_ns) >= self.length_ns {
            self.oldest = self.after(self.oldest);
        }
        Some(Rises {
            earlier: &self.totals[self.oldest * self.columns..][..self.columns],
            later: totals,
            elapsed_ns: now_ns - self.times_ns[self.oldest],
            length_ns: self.length_ns,
        })
    }

    /// The age of the reading at `place`, with the slack added.
    fn age_ns(&self, place: usize, now_ns: u64) -> u64 {
        (now_ns - self.times_ns[place]).saturating_add(self.slack_ns)
    }

    fn after(&self, place: usize) -> usize {
        if place + 1 == self.times_ns.len() { 0 } else { place + 1 }
    }
}
