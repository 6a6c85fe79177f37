//! Every interleaving of the shipped queue, input ring and trigger slots, on tiny capacities.
//! Run with `RUSTFLAGS="--cfg loom" cargo test -p traceback-engine --lib --release loom`.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use loom::thread;
use traceback_diag_sampler::{Next, Source};
use traceback_eventlog::{Backlog, Cause, Note, Reason, Sink};

use crate::input::InputRing;
use crate::queue::{Consumer, Message, queue};
use crate::sync::AtomicBool;
use crate::trigger::{Trigger, Triggers};

fn model(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(body);
}

/// A stage's loop. Returns the samples received, and the rows that gaps account for.
fn consume(mut queue: Consumer) -> (Vec<u64>, u64) {
    let (mut samples, mut in_gaps) = (Vec::new(), 0);
    loop {
        let closed = queue.is_closed();
        while queue.receive(|message| match message {
            Message::Rows(rows) => rows.chunks(2).for_each(|row| {
                assert_eq!(row[1], !row[0], "a torn row");
                samples.push(row[0]);
            }),
            Message::Note(Note::Gap(gap)) => in_gaps += gap.rows,
            Message::Note(_) | Message::Packed(_) => {}
        }) {}
        if closed {
            return (samples, in_gaps);
        }
        queue.wait(Duration::MAX);
    }
}

#[test]
fn the_queue_wraps_and_received_plus_dropped_is_offered() {
    model(3, || {
        let (mut producer, consumer) = queue(7, 2, false).unwrap();
        let stage = thread::spawn(move || consume(consumer));
        let thread = stage.thread().clone();
        producer.set_consumer(move || thread.unpark());
        let mut backlog = Backlog::new(2, 0, Cause::Queue);
        for sample in 0..4 {
            backlog.rows(&mut producer, &[sample, !sample]);
        }
        producer.wake();
        while !backlog.drain(&mut producer) {
            producer.wake();
            thread::yield_now();
        }
        drop(producer);
        let (samples, in_gaps) = stage.join().unwrap();
        assert!(samples.is_sorted() && samples.starts_with(&[0, 1]));
        assert_eq!((samples.len() as u64 + in_gaps, in_gaps), (4, backlog.dropped_rows()));
    });
}

#[test]
fn shutdown_loses_no_row_and_no_wake_up() {
    model(4, || {
        let (mut producer, consumer) = queue(16, 2, false).unwrap();
        let stage = thread::spawn(move || consume(consumer));
        let thread = stage.thread().clone();
        producer.set_consumer(move || thread.unpark());
        producer.rows(&[0, !0]);
        producer.wake();
        producer.rows(&[1, !1]);
        drop(producer);
        assert_eq!(stage.join().unwrap(), (vec![0, 1], 0));
    });
}

#[test]
fn what_is_pushed_or_triggered_before_a_stop_reaches_the_sampler() {
    model(2, || {
        let (mut input, mut source) = InputRing::open(3, 2, None).unwrap();
        let (ring, triggers, stopping) =
            (source.ring.clone(), Arc::new(Triggers::default()), Arc::new(AtomicBool::new(false)));
        let sampler = thread::spawn({
            let (triggers, stopping) = (triggers.clone(), stopping.clone());
            move || {
                let (mut samples, mut taken) = (Vec::new(), Vec::new());
                loop {
                    let (stopping, mut row) = (stopping.load(Acquire), [0; 3]);
                    let reply = source.read(&mut row).unwrap();
                    if reply.rows == 1 {
                        assert_eq!(row[1..], [row[0] + 10, row[0] + 20], "a torn row");
                        samples.push(row[0]);
                    }
                    taken.extend(triggers.take());
                    if stopping && reply.next != Next::Now {
                        return (samples, taken);
                    }
                    if reply.rows == 0 {
                        thread::yield_now();
                    }
                }
            }
        });
        let trigger =
            move |reason| Trigger { moment: ring.pushed(), samples: 1, reason: Reason::new(reason) };
        let other = thread::spawn({
            let (triggers, trigger) = (triggers.clone(), trigger.clone());
            move || Some(trigger("other")).filter(|trigger| triggers.post(trigger))
        });
        let accepted: Vec<u64> =
            (0..3).filter(|sample| input.push(sample + 10, &[sample + 20]).is_ok()).collect();
        let posted = [Some(trigger("own")).filter(|trigger| triggers.post(trigger)), other.join().unwrap()];
        stopping.store(true, Release);
        let (samples, taken) = sampler.join().unwrap();
        assert_eq!(samples, accepted);
        assert!(
            taken.len() == posted.iter().flatten().count()
                && posted.iter().flatten().all(|t| taken.contains(t))
        );
    });
}
