//! The simulated device's state and samples.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use crate::{SQUARE, value};

pub const IN_USE: i32 = 3;
pub const BAD_STATE: i32 = 18;
const DRIVER: i32 = 21;
const SKIPPED: i32 = 30;
const SECOND: u64 = 1_000_000_000;

#[derive(Default)]
pub struct Device {
    settings: HashMap<String, u64>,
    pub handles: i64,
    pub configured: bool,
    pub running: bool,
    pub period_ns: u64,
    pub log_samples: u8,
    pub real_time: bool,
    pub ids: Vec<u64>,
    forced: u32,
    openings: u32,
    started: Option<(Instant, u64)>,
    next: u64,
    first_id: u64,
    failed: bool,
    ended: bool,
}

pub fn device() -> MutexGuard<'static, Device> {
    static DEVICE: LazyLock<Mutex<Device>> = LazyLock::new(|| {
        let text = std::env::var("TRACEBACK_SIM").unwrap_or_default();
        let pairs = text.split(',').filter_map(|pair| pair.split_once('='));
        let settings = pairs.filter_map(|(key, value)| Some((key.to_owned(), value.parse().ok()?))).collect();
        Mutex::new(Device { settings, ..Device::default() })
    });
    DEVICE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Device {
    pub fn setting(&self, name: &str) -> Option<u64> {
        self.settings.get(name).copied()
    }

    pub fn count_handle(&mut self, change: i64) -> i32 {
        self.handles += change;
        if let Some(path) = std::env::var_os("TRACEBACK_SIM_STATE") {
            let state = format!("handles={} forced={} openings={}", self.handles, self.forced, self.openings);
            let _ = std::fs::write(path, state);
        }
        0
    }

    pub fn create(&mut self, force: bool) -> i32 {
        self.forced += u32::from(force);
        if self.setting("in_use").is_some() && !force && self.openings == 0 {
            return IN_USE;
        }
        if self.failed {
            if let Some(refusals @ 1..) = self.settings.get_mut("refusals") {
                *refusals -= 1;
                return DRIVER;
            }
            self.next = (self.next + 100).max(self.elapsed_samples().unwrap_or(0));
            (self.first_id, self.failed) = (self.next, false);
        }
        self.openings += 1;
        self.count_handle(1)
    }

    pub fn start(&mut self) {
        self.period_ns *= 1 + self.setting("slow").unwrap_or(0);
        let utc_ns = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64);
        self.started.get_or_insert((Instant::now(), utc_ns));
        self.running = true;
    }

    fn elapsed_samples(&self) -> Option<u64> {
        self.setting("paced")?;
        Some(self.started?.0.elapsed().as_nanos() as u64 / self.period_ns)
    }

    /// Returns the status and the number of samples written.
    pub fn query(&mut self, out: &mut [u64]) -> (i32, u32) {
        let fail_at = self.setting("fail_at").unwrap_or(u64::MAX);
        if self.failed || self.next >= fail_at {
            self.settings.remove("fail_at");
            self.failed = true;
            return (DRIVER, 0);
        }
        let total = self.setting("total").unwrap_or(u64::MAX);
        if self.next >= total && !std::mem::replace(&mut self.ended, true) {
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::INT);
        }
        let elapsed = self.elapsed_samples();
        let mut until = elapsed.unwrap_or(u64::MAX).min(total).min(fail_at);
        let mut first = self.next.max(elapsed.map_or(0, |_| until.saturating_sub(1 << self.log_samples)));
        if let Some(every) = self.setting("lose_every") {
            first += u64::from(first % every == every - 1);
            until = until.min(first - first % every + every - 1);
        }
        let mut count = 0;
        let (cycle, high) = (self.setting("cycle").unwrap_or(1), self.setting("high").unwrap_or(0));
        let header = self.headers();
        for (sample, row) in (first..until).zip(out.chunks_exact_mut(2 + self.ids.len())) {
            row[..2].copy_from_slice(&header(sample));
            for (slot, &id) in row[2..].iter_mut().zip(&self.ids) {
                *slot =
                    if id == SQUARE { u64::from(sample % cycle + high >= cycle) } else { value(id, sample) };
            }
            count += 1;
        }
        let status = if count > 0 && first != self.next { SKIPPED } else { 0 };
        if count > 0 {
            self.next = first + u64::from(count);
        } else if first >= total {
            self.next = first;
        }
        (status, count)
    }

    fn headers(&self) -> impl Fn(u64) -> [u64; 2] + use<> {
        let utc_ns =
            self.started.map_or(0, |started| started.1) + self.setting("offset_s").unwrap_or(0) * SECOND;
        let (origin, unit) = if self.real_time { (utc_ns, SECOND) } else { (5000 * SECOND, 1 << 32) };
        let step_at = self.setting("step_at").unwrap_or(u64::MAX);
        let (period_ns, first_id) = (self.period_ns, self.first_id);
        move |sample| {
            let ns = origin + (sample + 1) * period_ns + if sample >= step_at { 37 * SECOND } else { 0 };
            [(sample - first_id) & 0xffff | (ns / unit) << 32, (ns % unit) * ((1 << 32) + 1)]
        }
    }
}
