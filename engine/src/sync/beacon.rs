//! Tells other tracks when a rule's events were, so that they can capture the same time. Nobody waits.
//!
//! A beacon is a *span* of time and not a queue of events, so a rule that flaps costs its listeners no more than
//! one that fires once, and nothing can overflow. Events that follow closely on each other make one span:
//!
//! ```text
//! events   |--|  |-| |---|            |--|
//! span     from..........until        from..until
//! ```
//!
//! Times are nanoseconds on a scale that all tracks of the run share.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::primitives::AtomicU64;

/// One track stores these, and any may load them.
#[derive(Default)]
pub(crate) struct Beacon {
    /// The start of the latest span. It is stored before `until_ns`.
    from_ns: AtomicU64,
    /// How far the events have got. It never falls, and is 0 before the first. Stored with `Release`.
    until_ns: AtomicU64,
    /// While an event is open, the time by which its track will have said more. Otherwise it is 0. So the events
    /// of a track that hangs do not keep all others capturing.
    open_until_ns: AtomicU64,
}

/// A [`Beacon`] at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub from_ns: u64,
    pub until_ns: u64,
    pub open_until_ns: u64,
}

impl Beacon {
    /// An event begins. It joins the latest span if that ended no more than `gap_ns` earlier, so a listener that
    /// looks at least that often misses no span.
    pub fn begin(&self, at_ns: u64, gap_ns: u64) {
        let until_ns = self.until_ns.load(Relaxed);
        if until_ns == 0 || at_ns > until_ns.saturating_add(gap_ns) {
            self.from_ns.store(at_ns, Relaxed);
        }
    }

    /// The span reaches `until_ns`. The event is over if `open_until_ns` is 0.
    pub fn reach(&self, until_ns: u64, open_until_ns: u64) {
        self.open_until_ns.store(open_until_ns, Relaxed);
        self.until_ns.store(until_ns.max(self.until_ns.load(Relaxed)).max(1), Release);
    }

    pub fn read(&self) -> Span {
        let until_ns = self.until_ns.load(Acquire);
        // The start may already be that of the next span.
        let from_ns = self.from_ns.load(Relaxed).min(until_ns);
        Span { from_ns, until_ns, open_until_ns: self.open_until_ns.load(Relaxed) }
    }
}

/// Counts the changes to all beacons of a run, so that a quiet poll costs a listener one load.
#[derive(Default)]
pub(crate) struct News {
    changes: AtomicU64,
}

impl News {
    /// Whoever sees the new count also sees every beacon as the caller has left it.
    pub fn announce(&self) {
        self.changes.fetch_add(1, Release);
    }

    /// Whether there has been any since `seen` was last brought up to date, which this does.
    pub fn take(&self, seen: &mut u64) -> bool {
        let changes = self.changes.load(Acquire);
        std::mem::replace(seen, changes) != changes
    }
}
