//! The simulated device's state and samples.

use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Signal, getpid, kill_process};

use crate::clock::{Clock, Headers, SAMPLE_HEADER_WORDS, SECOND_NS};
use crate::counters::{SQUARE, value};
use crate::settings::{NEVER, Settings};
use crate::status::{AGAIN, BAD_STATE, DRIVER, IN_USE, SKIPPED, SUCCESS, Status};
use crate::tape::Tape;

/// The least number of samples that a failure and the reopening after it cost.
const SAMPLES_LOST_IN_FAILURE: u64 = 100;

/// When the device first began to sample. Reopening does not change it, unless the setting `afresh` says so.
#[derive(Clone, Copy)]
struct Start {
    instant: Instant,
    utc_ns: u64,
}

/// What a query gave.
pub struct Answer {
    pub status: Status,
    pub samples: u32,
}

/// The one card that has Diag. The public fields are set through DOCA's functions.
#[derive(Default)]
pub struct Device {
    pub settings: Settings,
    pub is_configured: bool,
    pub period_ns: u64,
    pub log2_ring_samples: u8,
    pub uses_real_time: bool,
    pub ids: Vec<u64>,
    tape: Option<Tape>,
    is_running: bool,
    /// A card has one owner at a time, whichever port that came by.
    is_owned: bool,
    /// Whether a second context exists, under `two_owners`. It cannot be configured apart from the first.
    has_second_owner: bool,
    /// The lists, devices and contexts that have been made and not released.
    handles: i64,
    /// How many contexts were asked for by force.
    forced: u32,
    /// How many contexts were made.
    openings: u32,
    queries: u64,
    start: Option<Start>,
    /// The first sample that has been neither given nor lost.
    next_sample: u64,
    /// The sample whose ID is 0.
    id_origin: u64,
    /// Whether queries fail until the device is reopened.
    has_failed: bool,
    /// Whether the signal that ends the run has been sent.
    has_interrupted: bool,
}

pub const MOST_CARDS: usize = 8;

/// The first card, which also counts the handles that belong to no card.
pub fn device() -> MutexGuard<'static, Device> {
    card(1)
}

/// The card of this number, from 1. Each has a lock of its own, so one that hangs holds up no other.
pub fn card(number: usize) -> MutexGuard<'static, Device> {
    static CARDS: LazyLock<Vec<Mutex<Device>>> = LazyLock::new(|| {
        let card = |number| {
            Mutex::new(Device {
                settings: Settings::from_environment().for_card(number),
                ..Device::default()
            })
        };
        (1..=MOST_CARDS).map(card).collect()
    });
    CARDS[number - 1].lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the test has ended a hang or an absence, with a file in the working folder.
fn may_resume() -> bool {
    std::path::Path::new("resume").exists()
}

fn hang() {
    while !may_resume() {
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn stay_busy(time: Duration) {
    let began = Instant::now();
    while began.elapsed() < time {}
}

impl Device {
    pub fn open_handle(&mut self) -> Status {
        self.handles += 1;
        self.publish_state();
        SUCCESS
    }

    pub fn close_handle(&mut self) -> Status {
        self.handles -= 1;
        self.publish_state();
        SUCCESS
    }

    /// Writes the counts where a test can read them after the process has gone.
    fn publish_state(&self) {
        if let Some(path) = std::env::var_os("TRACEBACK_SIM_STATE") {
            let state = format!("handles={} forced={} openings={}", self.handles, self.forced, self.openings);
            let _ = std::fs::write(path, state);
        }
    }

    /// `force` is DOCA's flag: any value but 0 takes the counters from their owner.
    pub fn create_context(&mut self, force: u8) -> Status {
        if self.is_owned && self.settings.two_owners {
            self.has_second_owner = true;
            self.forced += u32::from(force != 0);
            return self.open_handle();
        }
        if force != 0 {
            self.forced += 1;
        } else if self.is_owned || (self.settings.in_use && self.openings == 0) {
            return IN_USE;
        }
        if self.settings.stays_away && self.openings > 0 && !may_resume() {
            return DRIVER;
        }
        if self.has_failed {
            if self.settings.refusals > 0 {
                self.settings.refusals -= 1;
                return DRIVER;
            }
            self.recover();
        }
        self.openings += 1;
        self.is_owned = true;
        self.open_handle()
    }

    fn recover(&mut self) {
        let after_loss = self.next_sample + SAMPLES_LOST_IN_FAILURE;
        self.next_sample = after_loss.max(self.samples_taken().unwrap_or(0));
        self.id_origin = self.next_sample;
        self.has_failed = false;
    }

    pub fn start(&mut self) -> Status {
        self.period_ns *= 1 + self.settings.slow;
        self.period_ns = self.period_ns.max(self.settings.least_period);
        if self.settings.afresh {
            self.start = None;
            self.next_sample = 0;
            self.id_origin = 0;
        }
        self.tape = Tape::from_environment(self.ids.len());
        let utc_ns = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64);
        self.start.get_or_insert(Start { instant: Instant::now(), utc_ns });
        self.is_running = true;
        if self.is_configured { SUCCESS } else { BAD_STATE }
    }

    pub fn stop(&mut self) -> Status {
        if self.settings.hang_in_stop {
            hang();
        }
        let status = if self.is_configured { SUCCESS } else { BAD_STATE };
        self.is_running = false;
        self.is_configured = false;
        status
    }

    /// A configured context must be stopped first.
    pub fn destroy_context(&mut self) -> Status {
        if std::mem::take(&mut self.has_second_owner) {
            return self.close_handle();
        }
        self.is_owned = false;
        if self.is_configured { BAD_STATE } else { self.close_handle() }
    }

    pub fn sample_words(&self) -> usize {
        SAMPLE_HEADER_WORDS + self.ids.len()
    }

    /// The size that DOCA reports, which is 0 until the device runs.
    pub fn sample_bytes(&self) -> u32 {
        if self.is_running { (self.sample_words() * size_of::<u64>()) as u32 } else { 0 }
    }

    /// Writes as many of the waiting samples as fit in `out`.
    pub fn query(&mut self, out: &mut [u64]) -> Answer {
        if !self.is_running {
            return Answer { status: BAD_STATE, samples: 0 };
        }
        self.queries += 1;
        if self.settings.query_ns > 0 {
            stay_busy(Duration::from_nanos(self.settings.query_ns));
        }
        if self.queries.is_multiple_of(self.settings.again_every) {
            return Answer { status: AGAIN, samples: 0 };
        }
        if self.next_sample >= self.settings.hang_at {
            hang();
            self.settings.hang_at = NEVER;
        }
        if self.has_failed || self.next_sample >= self.settings.fail_at {
            self.settings.fail_at = self.next_sample.saturating_add(self.settings.fail_every);
            self.has_failed = true;
            return Answer { status: DRIVER, samples: 0 };
        }
        if self.next_sample >= self.settings.total && !self.has_interrupted {
            self.has_interrupted = true;
            let _ = kill_process(getpid(), Signal::INT);
        }

        let waiting = self.waiting_samples();
        let samples = self.write_samples(waiting.clone(), out);
        let follows_loss = samples > 0 && waiting.start != self.next_sample;
        // A loss is reported with the next sample. But if the very last one is lost, the run must still end.
        if samples > 0 || waiting.start >= self.settings.total {
            self.next_sample = waiting.start + u64::from(samples);
        }
        Answer { status: if follows_loss { SKIPPED } else { SUCCESS }, samples }
    }

    /// How many samples a paced device has taken so far. `None` if all are ready at once.
    fn samples_taken(&self) -> Option<u64> {
        if !self.settings.paced {
            return None;
        }
        Some(self.start?.instant.elapsed().as_nanos() as u64 / self.period_ns)
    }

    /// The next samples that are ready, up to the next loss or failure.
    fn waiting_samples(&self) -> Range<u64> {
        let mut first = self.next_sample;
        let mut end = self.settings.total.min(self.settings.fail_at).min(self.settings.hang_at);
        if let Some(taken) = self.samples_taken() {
            end = end.min(taken);
            let oldest_in_ring = end.saturating_sub(1 << self.log2_ring_samples);
            first = first.max(oldest_in_ring);
        }
        if let Some(stretch) = self.settings.lose_every {
            let last_of_stretch = |sample: u64| sample - sample % stretch + stretch - 1;
            if first == last_of_stretch(first) {
                first += 1;
            }
            end = end.min(last_of_stretch(first));
        }
        first..end
    }

    /// Returns how many were written.
    fn write_samples(&self, samples: Range<u64>, out: &mut [u64]) -> u32 {
        let width = self.sample_words();
        let count = samples.end.saturating_sub(samples.start).min((out.len() / width) as u64);
        let out = &mut out[..count as usize * width];
        self.headers().write(samples.start, out.chunks_exact_mut(width));
        if let Some(tape) = &self.tape {
            tape.play(samples.start, out);
            return count as u32;
        }
        for (sample, words) in samples.zip(out.chunks_exact_mut(width)) {
            for (slot, &id) in words[SAMPLE_HEADER_WORDS..].iter_mut().zip(&self.ids) {
                *slot = if id == SQUARE { self.settings.square(sample) } else { value(id, sample) };
            }
        }
        count as u32
    }

    fn headers(&self) -> Headers {
        let clock = if self.uses_real_time {
            let utc_ns = self.start.map_or(0, |start| start.utc_ns);
            Clock::real_time(utc_ns + self.settings.offset_s * SECOND_NS)
        } else {
            Clock::FREE_RUNNING
        };
        Headers {
            clock,
            period_ns: self.period_ns,
            jump_at: self.settings.step_at,
            id_origin: self.id_origin,
        }
    }
}
