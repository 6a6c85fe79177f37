//! Holds an event's end back for a moment, so that it can carry the node's verdict. A begin is never held.
//!
//! ```text
//! begin ............ end ....... settled ....... verdict, or LONGEST_WAIT, or the rule's next begin
//! sent               held        inquiry         sent
//! ```
//!
//! A rule's records stay in order, so the next begin sends the end before it, with no verdict. An `inquiry` has a thread
//! to itself, since it reads files and may hang. One runs at a time, and a rest after each bounds their share of a CPU.

mod inquiry;

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tracing::debug;

use super::node::Node;
use super::record::{Edge, EventRecord};
use crate::terminal::plain;
use crate::threads::lock;
use inquiry::Question;

/// By then the other tracks have stored their rows of that time, and some rows show what followed.
const TIME_TO_SETTLE: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// The rest after an inquiry is so many times as long as that took.
const TIMES_TO_REST: u32 = 4;
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Whose events follow each other.
#[derive(PartialEq, Eq, Hash)]
struct RuleKey {
    device: String,
    rule: String,
}

struct HeldEnd {
    /// Ends are numbered as they come.
    number: u64,
    record: EventRecord,
    begin_ns: u64,
    since: Instant,
}

#[derive(Default)]
struct State {
    /// The UTC of each open event's begin.
    begins_ns: HashMap<RuleKey, u64>,
    /// There is at most one for each rule.
    held: HashMap<RuleKey, HeldEnd>,
    ends_so_far: u64,
    /// Set as the run ends, when there is nothing more to wait for.
    is_closing: bool,
}

pub struct WaitingRoom {
    /// Records are sent while this is held, which keeps them in order.
    state: Mutex<State>,
    has_changed: Condvar,
    /// It must not wait.
    send: Box<dyn Fn(&EventRecord) + Send + Sync>,
}

impl WaitingRoom {
    pub fn new(send: impl Fn(&EventRecord) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), has_changed: Condvar::new(), send: Box::new(send) })
    }

    pub fn hear(&self, record: EventRecord) {
        let key =
            RuleKey { device: record.event.run().device().to_owned(), rule: record.event.rule().to_owned() };
        let mut state = lock(&self.state);
        if let Some(earlier) = state.held.remove(&key) {
            (self.send)(&earlier.record);
        }
        match record.edge {
            Edge::Begin => {
                state.begins_ns.insert(key, record.utc_ns());
                (self.send)(&record);
            }
            Edge::End => {
                state.ends_so_far += 1;
                let begin_ns = state.begins_ns.remove(&key).unwrap_or(record.utc_ns());
                let end = HeldEnd { number: state.ends_so_far, record, begin_ns, since: Instant::now() };
                state.held.insert(key, end);
                self.has_changed.notify_all();
            }
        }
    }

    /// The work of its thread.
    pub fn run(self: Arc<Self>, node: Arc<dyn Node>) {
        let mut inquiry: Option<JoinHandle<Instant>> = None;
        let mut rested_at = Instant::now();
        loop {
            let waited = self.has_changed.wait_while(lock(&self.state), |state| state.held.is_empty());
            let is_closing = waited.unwrap_or_else(PoisonError::into_inner).is_closing;
            if let Some(finished) = inquiry.take_if(|inquiry| inquiry.is_finished()) {
                rested_at = finished.join().unwrap_or(rested_at);
            }
            self.release(|end| end.since.elapsed() >= LONGEST_WAIT);
            if inquiry.is_none() && (is_closing || Instant::now() >= rested_at) {
                inquiry = self.start_inquiry(&node, if is_closing { Duration::ZERO } else { TIME_TO_SETTLE });
            }
            thread::sleep(LOOK_EVERY);
        }
    }

    /// Asks about the ends that have waited for `least_wait`, if any has. The thread returns when its rest is over.
    fn start_inquiry(
        self: &Arc<Self>,
        node: &Arc<dyn Node>,
        least_wait: Duration,
    ) -> Option<JoinHandle<Instant>> {
        let (mut numbers, mut questions) = (Vec::new(), Vec::new());
        for end in lock(&self.state).held.values().filter(|end| end.since.elapsed() >= least_wait) {
            numbers.push(end.number);
            let (begin_ns, end_ns) = (end.begin_ns, end.record.utc_ns());
            questions.push(Question { end: end.record.event.clone(), begin_ns, end_ns });
        }
        if questions.is_empty() {
            return None;
        }
        let (room, node) = (self.clone(), node.clone());
        let inquire = move || {
            let began = Instant::now();
            let verdicts = inquiry::answer(&*node, &questions).unwrap_or_else(|error| {
                debug!("no verdict for the end of an event: {}", plain(&format!("{error:#}")));
                vec![None; questions.len()]
            });
            let mut verdicts: HashMap<_, _> = numbers.into_iter().zip(verdicts).collect();
            room.release(|end| {
                let Some(verdict) = verdicts.remove(&end.number) else { return false };
                end.record.verdict = verdict;
                true
            });
            Instant::now() + began.elapsed() * TIMES_TO_REST
        };
        thread::Builder::new().name("tb-inquiry".to_owned()).spawn(inquire).ok()
    }

    /// Sends the ends that `is_ready` picks, in the order in which they came.
    fn release(&self, mut is_ready: impl FnMut(&mut HeldEnd) -> bool) {
        let mut state = lock(&self.state);
        let mut ready: Vec<HeldEnd> =
            state.held.extract_if(|_, end| is_ready(end)).map(|(_, end)| end).collect();
        ready.sort_by_key(|end| end.number);
        ready.iter().for_each(|end| (self.send)(&end.record));
        self.has_changed.notify_all();
    }

    /// Sends every end that is held, with its verdict if that comes within `patience`. The engine must have stopped.
    pub fn close(&self, patience: Duration) {
        let mut state = lock(&self.state);
        state.is_closing = true;
        drop(self.has_changed.wait_timeout_while(state, patience, |state| !state.held.is_empty()));
        self.release(|_| true);
    }
}
