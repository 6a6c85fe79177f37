use std::sync::mpsc::{Receiver, Sender, channel};

use super::*;

/// Shows the first byte of each parcel of each try, and then does as it is told.
struct Scripted {
    tries: Sender<Vec<u8>>,
    outcomes: Receiver<Outcome>,
}

impl Backend for Scripted {
    const READING_BYTES_IN_A_BATCH: usize = 2;

    fn send(&mut self, batch: &Batch) -> Outcome {
        self.tries.send(batch.parcels.iter().map(|parcel| parcel.bytes[0]).collect()).unwrap();
        self.outcomes.recv().unwrap_or(Outcome::Accepted)
    }
}

/// A queue whose thread is in the middle of sending the event 0.
fn held_up() -> (Outbox, Receiver<Vec<u8>>, Sender<Outcome>) {
    let ((tries, tried), (answers, outcomes)) = (channel(), channel());
    let outbox = Outbox::start("test", None, || Scripted { tries, outcomes }).unwrap();
    outbox.post_event(vec![0]);
    assert_eq!(tried.recv().unwrap(), [0]);
    (outbox, tried, answers)
}

fn reading(mark: u8, bytes: usize) -> Vec<Parcel> {
    vec![Parcel { bytes: vec![mark; bytes], records: 10 }]
}

fn in_a_minute() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

#[test]
fn a_full_queue_keeps_the_first_events_and_the_last_readings_and_events_go_first() {
    let (outbox, tried, answers) = held_up();
    (10..20).for_each(|mark| outbox.post_readings(reading(mark, MOST_READING_BYTES / 3)));
    (0..MOST_EVENTS + 5).for_each(|number| outbox.post_event(vec![1 + u8::from(number >= MOST_EVENTS)]));
    assert_eq!(outbox.progress().dropped, Counts { events: 5, readings: 70 });
    drop(answers);
    outbox.close(in_a_minute());
    assert_eq!(outbox.finish().dropped, Counts { events: 5, readings: 70 });
    assert_eq!(tried.iter().flatten().collect::<Vec<_>>(), [vec![1; MOST_EVENTS], vec![17, 18, 19]].concat());
}

#[test]
fn at_the_end_events_are_retried_and_readings_get_one_try() {
    let (outbox, tried, answers) = held_up();
    (10..13).for_each(|mark| outbox.post_readings(reading(mark, 1)));
    outbox.close(in_a_minute());
    let failure = || Outcome::try_again(String::new());
    for outcome in [failure(), failure(), Outcome::Accepted, failure()] {
        answers.send(outcome).unwrap();
    }
    assert_eq!(outbox.finish().dropped, Counts { events: 0, readings: 30 });
    assert_eq!(tried.iter().flatten().collect::<Vec<_>>(), [0, 0, 10, 11]);
}

#[test]
fn a_pause_that_was_asked_for_holds_for_all_that_waits() {
    let (outbox, tried, answers) = held_up();
    outbox.post_event(vec![1]);
    outbox.close(in_a_minute());
    answers.send(Outcome::TryAgain { asked_pause: Duration::from_secs(1000), cause: String::new() }).unwrap();
    drop(answers);
    assert_eq!(outbox.finish().dropped.events, 2);
    assert_eq!(tried.iter().count(), 0);
}

#[test]
fn a_back_end_that_hangs_is_left_behind_and_its_records_are_counted() {
    let (outbox, _tried, _answers) = held_up();
    outbox.post_readings(reading(1, 1));
    assert!(!outbox.progress().is_failing);
    lock(&outbox.0.state).trying_since = Instant::now().checked_sub(SEEMS_TO_HANG_AFTER * 2);
    assert!(outbox.progress().is_failing);
    outbox.close(Instant::now());
    assert_eq!(outbox.finish().dropped, Counts { events: 1, readings: 10 });
}
