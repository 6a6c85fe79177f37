//! Loom runs the shipped queue and inbox through every interleaving, on tiny capacities. The models of the
//! loops above them are in `run`. All are run by:
//!
//! ```sh
//! RUSTFLAGS="--cfg loom" cargo test -p traceback-engine --lib loom
//! ```
//!
//! Loom fails a model if two threads touch a word without being ordered, or if all threads are asleep.

use std::sync::Arc;

use loom::thread;
use traceback_eventlog::{CounterInfo, Header, Note, Sink};

use super::beacon::{Beacon, News};
use super::clock::{self, virtual_time};
use super::inbox::Inbox;
use super::intake::{Flushed, Intake, Recipient};
use super::loan::Loan;
use super::memory::Backing;
use super::outlet::{Outlet, Overflow, PAUSE};
use super::primitives::AtomicBool;
use super::queue::{Message, Producer, Shape};
use super::relay::relay;
use super::trigger::{Moment, Trigger, Triggers};

/// Checks `body` with up to so many preemptions. A pause on the clock lets the other threads run.
pub(crate) fn model(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 5000;
    builder.check(move || {
        virtual_time::install(thread::yield_now);
        body();
    });
}

/// Describes rows of one counter.
pub(crate) fn header() -> Header {
    Header { counters: vec![CounterInfo::default()], period_ns: 1, depth: 1, ..Header::default() }
}

pub(crate) fn row(sample: u64) -> [u64; 3] {
    [sample, sample + 10, sample + 20]
}

/// Keeps the samples that it is given, and checks that each is a whole [`row`].
#[derive(Default)]
pub(crate) struct Collector {
    pub samples: Vec<u64>,
    pub notes: Vec<Note>,
}

impl Collector {
    pub fn rows_in_gaps(&self) -> u64 {
        self.notes.iter().map(|note| if let Note::Gap(gap) = note { gap.rows } else { 0 }).sum()
    }
}

impl Recipient for Collector {
    fn take(&mut self, _queue: usize, message: Message) {
        match message {
            Message::Rows(rows) => {
                for got in rows.chunks(3) {
                    assert_eq!(got, row(got[0]), "a torn row");
                    self.samples.push(got[0]);
                }
            }
            Message::Note(note) => self.notes.push(*note),
            Message::Packed(_) => panic!("so few rows are never packed"),
        }
    }

    fn flush(&mut self) -> Flushed {
        Flushed::All
    }
}

/// A queue whose other end is served on a thread of its own.
pub(crate) fn served_queue(capacity_words: usize) -> (Producer, thread::JoinHandle<Collector>) {
    let mut intake = Intake::default();
    let producer = intake.add_queue(Shape { capacity_words, width: 3 }, Backing::OnDemand).unwrap();
    let consumer = thread::spawn(move || {
        let mut collector = Collector::default();
        intake.serve(&mut collector);
        collector
    });
    (producer, consumer)
}

#[test]
fn a_queue_wraps_and_each_row_is_received_or_in_a_gap() {
    model(3, || {
        // This holds two rows, and a third only after a skip.
        let (producer, consumer) = served_queue(10);
        let mut outlet = Outlet::new(producer, &header(), Overflow::Drop);
        for sample in 0..4 {
            outlet.send(Message::Rows(&row(sample)));
        }
        while outlet.flush() == Flushed::Partly {
            clock::pause(PAUSE);
        }
        let refused = outlet.state().refused.load().rows;
        drop(outlet);

        let got = consumer.join().unwrap();
        assert!(got.samples.is_sorted() && got.samples.starts_with(&[0, 1]));
        assert_eq!(got.samples.len() as u64 + refused, 4);
        assert_eq!(got.rows_in_gaps(), refused);
    });
}

#[test]
fn a_sender_that_waits_loses_nothing() {
    model(3, || {
        let (producer, consumer) = served_queue(4);
        let mut outlet = Outlet::new(producer, &header(), Overflow::Wait);
        outlet.send(Message::Rows(&[row(0), row(1), row(2)].concat()));
        drop(outlet);
        assert_eq!(consumer.join().unwrap().samples, [0, 1, 2]);
    });
}

#[test]
fn closing_a_queue_loses_no_row_and_no_wake_up() {
    model(4, || {
        let (mut producer, consumer) = served_queue(16);
        producer.rows(&row(0));
        producer.wake();
        producer.rows(&row(1));
        drop(producer);
        assert_eq!(consumer.join().unwrap().samples, [0, 1]);
    });
}

fn trigger(samples: u64) -> Trigger {
    Trigger { moment: Moment::AfterPushes(0), samples, reason: Default::default() }
}

#[test]
fn a_trigger_slot_is_used_again_once_it_has_been_read() {
    model(3, || {
        let triggers = Arc::new(Triggers::default());
        assert!(triggers.post(trigger(1)));
        let caller = thread::spawn({
            let triggers = triggers.clone();
            move || {
                while !triggers.post(trigger(2)) {
                    thread::yield_now();
                }
            }
        });
        assert_eq!(triggers.take(), Some(trigger(1)));
        caller.join().unwrap();
        assert_eq!(triggers.take(), Some(trigger(2)));
    });
}

#[test]
fn of_two_callers_only_one_wins_a_trigger_slot() {
    model(3, || {
        let triggers = Arc::new(Triggers::default());
        let callers = [1, 2].map(|samples| {
            let triggers = triggers.clone();
            thread::spawn(move || triggers.post(trigger(samples)).then_some(samples))
        });
        let first = triggers.take();
        let posted: Vec<u64> = callers.into_iter().filter_map(|caller| caller.join().unwrap()).collect();
        let mut taken: Vec<u64> = first.into_iter().chain(triggers.take()).map(|got| got.samples).collect();
        taken.sort_unstable();
        assert_eq!(taken, posted);
    });
}

#[test]
fn a_trigger_that_meets_the_closing_is_either_taken_or_refused() {
    model(3, || {
        let triggers = Arc::new(Triggers::default());
        let caller = thread::spawn({
            let triggers = triggers.clone();
            move || triggers.post(trigger(1))
        });
        let mut was_taken = false;
        while !triggers.close() {
            was_taken |= triggers.take().is_some();
            thread::yield_now();
        }
        assert_eq!(caller.join().unwrap(), was_taken);
    });
}

/// The value is the number of the call that it was lent for.
#[test]
fn a_loan_is_borrowed_only_for_the_call_that_was_seen_and_its_closing_frees_the_owner() {
    model(3, || {
        let loan = Arc::new(Loan::default());
        loan.lend(1);
        let first_call = loan.latest_call();
        let borrower = thread::spawn({
            let loan = loan.clone();
            move || loan.borrow(first_call).inspect(|_| loan.close())
        });
        let back = loan.take_back().and_then(|_| {
            loan.lend(2);
            loan.take_back()
        });
        assert!(matches!((back, borrower.join().unwrap()), (Some(2), None) | (None, Some(1))));
    });
}

/// The reader stands for a user's code that waits on a channel, and so may use up a wake-up meant for our loop.
#[test]
fn an_inbox_closes_even_if_its_reader_parks_for_something_else() {
    model(4, || {
        let inbox = Arc::new(Inbox::new(2));
        let may_go_on = Arc::new(AtomicBool::new(false));
        let reader = thread::spawn({
            let inbox = inbox.clone();
            let may_go_on = may_go_on.clone();
            move || {
                let mut taken = Vec::new();
                inbox.serve(|item| {
                    while !may_go_on.load(std::sync::atomic::Ordering::Acquire) {
                        thread::park();
                    }
                    taken.push(item);
                });
                taken
            }
        });
        assert!(inbox.post(7));
        inbox.wake();
        inbox.close();
        may_go_on.store(true, std::sync::atomic::Ordering::Release);
        reader.thread().unpark();
        assert_eq!(reader.join().unwrap(), [7]);
    });
}

#[test]
fn a_listener_that_hears_news_sees_the_span_whole() {
    model(3, || {
        let shared = Arc::new((Beacon::default(), News::default()));
        let teller = shared.clone();
        let teller = thread::spawn(move || {
            let (beacon, news) = &*teller;
            for at_ns in [100, 500] {
                beacon.begin(at_ns, 10);
                beacon.reach(at_ns + 5, 0);
                news.announce();
            }
        });
        let (beacon, news) = &*shared;
        let mut seen = 0;
        let has_news = news.take(&mut seen);
        let span = beacon.read();
        // The start is never an earlier span's, which would capture the quiet time between the two.
        let spans = [(0, 0), (100, 105), (105, 105), (500, 505)];
        assert!(spans[usize::from(has_news)..].contains(&(span.from_ns, span.until_ns)), "{span:?}");
        teller.join().unwrap();
        // Whatever it has not seen yet is still news.
        assert!(span.until_ns == 505 || news.take(&mut seen));
    });
}

#[test]
fn a_relay_passes_whole_rows_in_order_and_all_of_them_before_it_closes() {
    model(3, || {
        let (mut sender, mut receiver) = relay(1, 2);
        let leader = thread::spawn(move || {
            for row in [[2, 3], [4, 5]] {
                while sender.room() == 0 {
                    thread::yield_now();
                }
                sender.send(row.into_iter());
            }
        });
        let mut rows = Vec::new();
        loop {
            let (is_closed, mut row) = (receiver.is_closed(), [0; 2]);
            if receiver.receive(row.iter_mut()) {
                rows.push(row);
            } else if is_closed {
                break;
            } else {
                thread::yield_now();
            }
        }
        leader.join().unwrap();
        assert_eq!(rows, [[2, 3], [4, 5]]);
    });
}
