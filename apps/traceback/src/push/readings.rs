//! Reads the recorder at intervals for the outputs that take metrics or counters, and once more at the end.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use traceback_engine::now_ns;

use super::node::Node;
use super::queue::{Outbox, Parcel};
use crate::threads::lock;

/// The first reading comes no later than this, so that a wrong address shows at once.
const FIRST_AFTER: Duration = Duration::from_secs(1);
const NS_PER_MS: u64 = 1_000_000;

/// Turns the recorder's state into one output's form.
pub trait Encoder: Send {
    /// `utc_ns` is the time to give the readings.
    fn encode(&mut self, node: &dyn Node, utc_ns: u64) -> Vec<Parcel>;
}

/// One output's readings.
pub struct Feed {
    interval: Duration,
    outbox: Outbox,
    /// It is held from a reading until that is posted, so that readings leave in the order of their times.
    state: Mutex<State>,
}

struct State {
    encoder: Box<dyn Encoder>,
    latest_ns: u64,
    has_ended: bool,
}

impl Feed {
    pub fn new(encoder: impl Encoder + 'static, interval: Duration, outbox: Outbox) -> Arc<Self> {
        let state = State { encoder: Box::new(encoder), latest_ns: 0, has_ended: false };
        Arc::new(Self { interval, outbox, state: Mutex::new(state) })
    }

    /// The work of its thread. After a pause of the process, it does not make up for the readings that it missed.
    pub fn run(&self, node: &dyn Node) {
        let mut wait = self.interval.min(FIRST_AFTER);
        loop {
            std::thread::sleep(wait);
            let began = Instant::now();
            self.post(node, &mut lock(&self.state));
            wait = self.interval.saturating_sub(began.elapsed());
        }
    }

    /// Posts one more reading, which no other will follow.
    pub fn post_last(&self, node: &dyn Node) {
        let mut state = lock(&self.state);
        self.post(node, &mut state);
        state.has_ended = true;
    }

    fn post(&self, node: &dyn Node, state: &mut State) {
        if state.has_ended {
            return;
        }
        // Prometheus refuses a second value for the same millisecond.
        let mut utc_ns = now_ns();
        if utc_ns / NS_PER_MS == state.latest_ns / NS_PER_MS {
            utc_ns += NS_PER_MS;
        }
        state.latest_ns = utc_ns;
        self.outbox.post_readings(state.encoder.encode(node, utc_ns));
    }
}
