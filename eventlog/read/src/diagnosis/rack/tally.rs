//! Turns one run's readings into signals, by spreading each rise over the time since the reading before.

use std::ops::Range;

use super::axis::Axis;
use super::signal::Signal;
use super::survey::Coverage;
use crate::diagnosis::knowledge::Role;
use crate::series::Sample;

/// That is 3.2 Tbit/s, which no port carries.
const FASTEST_BYTES_A_NS: f64 = 400.0;

/// A step of so many usual ones, and slices, has lost readings in it.
const LOST_STEPS: u64 = 4;

pub struct RunTally<'a> {
    coverage: &'a Coverage,
    axis: &'a Axis,
    counters: Vec<CounterTally>,
    spread: Spread,
    samples: u64,
    latest_ns: u64,
    /// The signals from before the clock was last set back.
    earlier: Vec<Signal>,
}

struct CounterTally {
    signal: Signal,
    /// What each count is worth. Counters of time are turned into nanoseconds.
    scale: f64,
    /// Its latest value, and when that was read.
    latest: Option<u64>,
    latest_ns: u64,
    /// After a fall, the value before it. If the counter returns to that, the readings in between were bad.
    before_fall: Option<u64>,
    /// The longest of its last several steps, roughly.
    recent_step_ns: u64,
    steps: u64,
    covered_ns: u64,
}

/// How a rise over some `times` is shared among slices. Nearly all counters of a sample have the same times.
#[derive(Default)]
struct Spread {
    times: Range<u64>,
    slices: Range<usize>,
    shares: Vec<f64>,
}

impl Spread {
    #[inline]
    fn over(&mut self, axis: &Axis, times: &Range<u64>) -> &Self {
        if self.times != *times {
            self.move_to(axis, times);
        }
        self
    }

    #[inline(never)]
    fn move_to(&mut self, axis: &Axis, times: &Range<u64>) {
        let stays_in_its_slice = self.slices.len() == 1 && {
            let own = axis.times(&self.slices);
            own.start <= times.start && times.end <= own.end
        };
        if !stays_in_its_slice {
            self.slices = axis.slices(times);
        }
        self.times = times.clone();
        self.shares.clear();
        self.shares.extend(self.slices.clone().map(|slice| axis.share(slice, times)));
    }
}

impl<'a> RunTally<'a> {
    pub fn new(coverage: &'a Coverage, axis: &'a Axis) -> Self {
        let mut counters = Vec::new();
        for (counter, role) in coverage.run.counters().iter().zip(&coverage.roles) {
            counters.extend(role.map(|role| CounterTally::new(Signal::new(role, counter.clone()))));
        }
        Self {
            coverage,
            axis,
            counters,
            spread: Spread::default(),
            samples: 0,
            latest_ns: 0,
            earlier: Vec::new(),
        }
    }

    pub fn add(&mut self, sample: &Sample) {
        let now_ns = self.coverage.time_of(sample);
        // A recorder takes bad readings out as it goes, but nothing has done so for a table.
        let starts_anew = !sample.run().is_mended() && self.is_a_break(sample, now_ns);
        self.samples += 1;
        if now_ns.saturating_add(self.axis.width_ns) < std::mem::replace(&mut self.latest_ns, now_ns) {
            self.set_the_signals_aside();
        }
        let longest_step_ns = self.coverage.longest_step_ns();
        for tally in &mut self.counters {
            let Some(value) = sample.value(&tally.signal.counter).filter(|&value| value != u64::MAX) else {
                continue;
            };
            let times = std::mem::replace(&mut tally.latest_ns, now_ns)..now_ns;
            let Some(amount) = tally.follow(value) else { continue };
            if starts_anew || times.is_empty() {
                continue;
            }
            if times.end - times.start > longest_step_ns
                || (tally.is_a_loss(&times, self.axis) && sample.thinned().is_none())
            {
                // Spread over lost samples, a hiccup would seem to last. But a link that went down did so at some time.
                let ended = self.axis.slices(&(now_ns - 1..now_ns));
                if matches!(tally.signal.role, Role::LinkDowns | Role::CarrierChanges)
                    && sample.run().keeps_all_samples()
                {
                    ended.for_each(|slice| tally.signal.add(slice, amount));
                }
                continue;
            }
            let spread = self.spread.over(self.axis, &times);
            if !spread.slices.is_empty() {
                tally.steps += 1;
                tally.covered_ns = tally.covered_ns.saturating_add(times.end - times.start);
            }
            for (slice, share) in spread.slices.clone().zip(&spread.shares) {
                tally.signal.add(slice, if tally.signal.role.is_gauge() { amount } else { amount * share });
            }
        }
    }

    /// Whether `sample` cannot follow from the one before, so that none of its rises can be believed: several totals
    /// fall, as in a dump of another host, or the table began with zeros.
    fn is_a_break(&self, sample: &Sample, now_ns: u64) -> bool {
        let (mut falls, mut rises) = (0, 0);
        for tally in self.counters.iter().filter(|tally| !tally.signal.role.is_gauge()) {
            let (Some(value), Some(latest)) = (sample.value(&tally.signal.counter), tally.latest) else {
                continue;
            };
            falls += u32::from(value < latest);
            rises += u32::from(value > latest);
            if self.samples == 1 && latest == 0 && tally.signal.role.counts_bytes() && self.axis.is_timed {
                let most_bytes = now_ns.saturating_sub(tally.latest_ns) as f64 * FASTEST_BYTES_A_NS;
                if value as f64 > most_bytes {
                    return true;
                }
            }
        }
        falls >= 2 && 4 * falls >= rises
    }

    /// The signals of those counters that have any value.
    pub fn finish(mut self) -> Vec<Signal> {
        self.set_the_signals_aside();
        self.earlier
    }

    fn set_the_signals_aside(&mut self) {
        for tally in self.counters.iter_mut().filter(|tally| !tally.signal.covered.is_empty()) {
            let fresh = Signal::new(tally.signal.role, tally.signal.counter.clone());
            let mut signal = std::mem::replace(&mut tally.signal, fresh);
            signal.finish(self.axis, tally.covered_ns.checked_div(tally.steps).unwrap_or(0));
            self.earlier.push(signal);
        }
    }
}

impl CounterTally {
    fn new(signal: Signal) -> Self {
        Self {
            scale: signal.role.ns_a_count().unwrap_or(1.0),
            signal,
            latest: None,
            latest_ns: 0,
            before_fall: None,
            recent_step_ns: 0,
            steps: 0,
            covered_ns: 0,
        }
    }

    /// Whether `times` are so far beyond its usual step that readings were lost in them.
    #[inline]
    fn is_a_loss(&mut self, times: &Range<u64>, axis: &Axis) -> bool {
        let length_ns = times.end - times.start;
        let is_long =
            self.recent_step_ns > 0 && length_ns / LOST_STEPS > self.recent_step_ns.max(axis.width_ns);
        // A counter that is read more seldom from now on is believed from its second such step.
        self.recent_step_ns = length_ns.max(self.recent_step_ns - self.recent_step_ns / 8);
        is_long && self.steps >= LOST_STEPS
    }

    /// Takes the next reading, and gives a gauge's value or a total's rise. There is none for the first, or at a fall.
    #[inline]
    fn follow(&mut self, value: u64) -> Option<f64> {
        let Some(latest) = self.latest.replace(value) else {
            self.signal.first_reading = value as f64;
            return None;
        };
        if self.signal.role.is_gauge() {
            return Some(value as f64);
        }
        if value == u64::from(u32::MAX) && latest < value / 2 {
            // All ones are what a failed read of a register gives.
            self.latest = Some(latest);
            return None;
        }
        if value < latest {
            self.before_fall = Some(latest);
            return None;
        }
        let from = self.before_fall.take_if(|&mut before| value >= before).unwrap_or(latest);
        Some((value - from) as f64 * self.scale)
    }
}
