//! The time, and waiting for it to pass. The tracks, the router and the writers read no other clock.
//!
//! A test can put a virtual clock in its place. That is what makes a loom model, or a seed of
//! the simulation, run the same way each time.

use std::time::{Duration, Instant};

/// The monotonic clock.
#[inline]
pub(crate) fn now() -> Instant {
    #[cfg(test)]
    if let Some(clock) = virtual_time::installed() {
        return clock.now();
    }
    Instant::now()
}

/// The host's UTC, in nanoseconds since 1970.
pub(crate) fn utc_ns() -> u64 {
    #[cfg(test)]
    if let Some(clock) = virtual_time::installed() {
        return clock.utc_ns();
    }
    traceback_diag_sampler::host_ns()
}

/// Lets `time` pass, or less if this thread is unparked. Callers look again at what they wait for.
pub(crate) fn pause(time: Duration) {
    #[cfg(test)]
    if let Some(clock) = virtual_time::installed() {
        return clock.pause(time);
    }
    std::thread::park_timeout(time);
}

/// Lets `time` pass, whatever happens meanwhile. That costs the kernel less than a [`pause`] does.
pub(crate) fn nap(time: Duration) {
    #[cfg(test)]
    if let Some(clock) = virtual_time::installed() {
        return clock.pause(time);
    }
    std::thread::sleep(time);
}

/// A clock for tests, which moves only when it is told to.
#[cfg(test)]
pub(crate) mod virtual_time {
    use std::cell::{Cell, RefCell};
    use std::rc::Rc;
    use std::time::{Duration, Instant};

    const START_UTC_NS: u64 = 1_800_000_000_000_000_000;

    thread_local!(static INSTALLED: RefCell<Option<Rc<VirtualClock>>> = const { RefCell::new(None) });

    pub(crate) struct VirtualClock {
        start: Instant,
        elapsed: Cell<Duration>,
        /// Stands for what the other threads do while one pauses.
        meanwhile: Box<dyn Fn()>,
    }

    impl VirtualClock {
        pub fn now(&self) -> Instant {
            self.start + self.elapsed.get()
        }

        pub fn utc_ns(&self) -> u64 {
            START_UTC_NS + self.elapsed.get().as_nanos() as u64
        }

        pub fn pause(&self, time: Duration) {
            self.elapsed.set(self.elapsed.get() + time);
            (self.meanwhile)();
        }
    }

    /// Gives this thread a new virtual clock, which calls `meanwhile` in every pause.
    pub(crate) fn install(meanwhile: impl Fn() + 'static) {
        let clock =
            VirtualClock { start: Instant::now(), elapsed: Cell::default(), meanwhile: Box::new(meanwhile) };
        INSTALLED.set(Some(Rc::new(clock)));
    }

    pub(super) fn installed() -> Option<Rc<VirtualClock>> {
        INSTALLED.with_borrow(Clone::clone)
    }
}
