//! Wakes one thread from any other, without losing a wake-up.
//!
//! `unpark` alone is not enough. It leaves one token for the thread's next `park`, whoever calls that. Our
//! threads run their users' code, and if that waits on a channel it uses the token up. The thread would then
//! go to sleep with work waiting. So the bell remembers for itself that it was rung.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::AcqRel;
use std::time::Duration;

use super::clock;
use super::primitives::{AtomicBool, Thread, current_thread, park_with_backstop};

/// Nobody gains from ending a shorter sleep than this, and a sampler may take ten thousand of those in a second.
const BRIEF: Duration = Duration::from_micros(500);

/// Any number of threads ring it, and one thread, always the same, waits for it.
///
/// A wait that follows a ring returns at once, and the waiter then sees all that the ringer did before it
/// rang. A wait may also return with no ring, so the waiter looks for work each time.
#[derive(Default)]
pub(crate) struct Doorbell {
    /// Set by a ring, and cleared by the waiter. Both use a swap, so each sees what came before the other's.
    rung: AtomicBool,
    /// Known from the first wait on. An earlier ring has nobody to unpark, and that wait finds it in `rung`.
    waiter: OnceLock<Thread>,
}

impl Doorbell {
    /// Never waits or allocates.
    pub fn ring(&self) {
        let was_rung = self.rung.swap(true, AcqRel);
        if !was_rung && let Some(waiter) = self.waiter.get() {
            waiter.unpark();
        }
    }

    /// Waits for a ring, for a thread that has nothing to do until then. It also returns after `backstop`,
    /// but no progress may depend on that: loom waits for the ring alone.
    pub fn wait(&self, backstop: Duration) {
        if !self.take_ring() {
            park_with_backstop(backstop);
            self.take_ring();
        }
    }

    /// Waits for `time` to pass, for a thread that has work to do then. A ring cuts the wait short, unless it is brief.
    pub fn sleep(&self, time: Duration) {
        if self.take_ring() {
            return;
        }
        if time < BRIEF { clock::nap(time) } else { clock::pause(time) }
    }

    /// Whether the bell has been rung since this was last called.
    fn take_ring(&self) -> bool {
        self.waiter.get_or_init(current_thread);
        self.rung.swap(false, AcqRel)
    }
}
