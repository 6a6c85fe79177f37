//! The limit on a day's writes, over days of a virtual clock.

use std::cell::Cell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use traceback_eventlog::disk::Kind;
use traceback_eventlog::{Capture, Cause, Clocks, Header, Note, Output, Stream, WriteLimit, recording, text};

use crate::support::{Entry, Memory, finish_without_loss, header, marker, quiet, read_sound};

const NOISY: u32 = 0;
const RARE: u32 = 1;
const DEPTH: u64 = 20;
/// The rows of an event after the one that began it.
const EVENT_ROWS: u64 = 10;
const LIMIT: u64 = 2 << 20;
const MINUTES_IN_DAY: usize = 24 * 60;

thread_local! {
    static NOW: Cell<Instant> = Cell::new(Instant::now());
    static SAMPLES_JUDGED: Cell<u64> = const { Cell::new(0) };
}

fn now() -> Instant {
    NOW.get()
}

/// One run of a recorder, which writes to memory and keeps its day's figures in a folder.
struct Run {
    header: Arc<Header>,
    limit: WriteLimit,
    output: Output,
    memory: Memory,
    rng: Rng,
    next_sample: u64,
}

impl Run {
    fn start(kind: Kind, folder: &Path) -> Self {
        let header = header(4, DEPTH);
        let memory = Memory::default();
        let make = if kind == Kind::Text { text::output } else { recording::output };
        let clocks = Clocks { now, samples_judged: Box::new(|_| SAMPLES_JUDGED.get()) };
        Self {
            limit: WriteLimit::new(
                LIMIT,
                kind,
                &folder.join("events"),
                std::slice::from_ref(&header),
                clocks,
                quiet(),
            ),
            output: make(Box::new(Stream::new(memory.clone())), header.clone(), quiet()),
            header,
            memory,
            rng: Rng::with_seed(1),
            next_sample: 0,
        }
    }

    /// Sends rows that hardly shrink, and returns the last one's sample.
    fn rows(&mut self, count: u64) -> u64 {
        let mut words = Vec::new();
        for sample in self.next_sample..self.next_sample + count {
            words.extend([sample, sample * self.header.period_ns]);
            words.extend(self.header.counters.iter().map(|_| self.rng.u64(..1 << 40)));
        }
        self.limit.rows(std::slice::from_mut(&mut self.output), 0, &words);
        self.next_sample += count;
        SAMPLES_JUDGED.set(self.next_sample);
        self.next_sample - 1
    }

    fn note(&mut self, note: Note) {
        self.limit.note(std::slice::from_mut(&mut self.output), 0, &note);
    }

    /// Sends a whole capture, after a quiet stretch, and returns its samples.
    fn capture(&mut self, rule: u32) -> Range<u64> {
        self.next_sample += 1000;
        let first_sample = self.next_sample;
        let begin = self.rows(2 * DEPTH);
        self.note(Note::Capture(Capture { first_sample, sample: begin, ..Capture::default() }));
        self.note(Note::Begin(marker(rule, begin)));
        let end = self.rows(EVENT_ROWS);
        self.note(Note::End(marker(rule, end)));
        self.note(Note::CaptureEnd(end));
        first_sample..end + 1
    }

    fn let_a_minute_pass(&mut self) {
        NOW.set(now() + Duration::from_secs(60));
        self.limit.flush(std::slice::from_mut(&mut self.output));
    }

    fn finish(mut self) -> Vec<u8> {
        self.limit.finish(std::slice::from_mut(&mut self.output));
        finish_without_loss(self.output);
        self.memory.bytes()
    }
}

fn samples_in(entries: &[Entry]) -> Vec<u64> {
    let sample = |entry: &Entry| if let Entry::Row(row) = entry { Some(row[0]) } else { None };
    entries.iter().filter_map(sample).collect()
}

fn notes_in(entries: &[Entry]) -> impl Iterator<Item = &Note> {
    entries.iter().filter_map(|entry| if let Entry::Note(note) = entry { Some(note) } else { None })
}

fn has_all(samples: &[u64], capture: &Range<u64>) -> bool {
    capture.clone().all(|sample| samples.binary_search(&sample).is_ok())
}

#[test]
fn no_24_hours_pass_the_limit_in_either_format_however_fast_a_rule_flaps() {
    for (kind, flaps_a_minute) in [(Kind::Recording, 1), (Kind::Recording, 20), (Kind::Text, 5)] {
        let folder = tempfile::tempdir().unwrap();
        let mut run = Run::start(kind, folder.path());
        let mut bytes_by_minute = vec![0];
        for _ in 0..3 * MINUTES_IN_DAY {
            for _ in 0..flaps_a_minute {
                run.capture(NOISY);
            }
            run.let_a_minute_pass();
            bytes_by_minute.push(run.memory.length());
        }
        let days = bytes_by_minute.windows(MINUTES_IN_DAY + 1);
        let most_in_a_day = days.map(|day| day[MINUTES_IN_DAY] - day[0]).max().unwrap();
        assert!((LIMIT / 5..=LIMIT).contains(&most_in_a_day), "{kind:?}: {most_in_a_day}");
    }
}

#[test]
fn a_noisy_rule_keeps_its_markers_and_gets_rows_again_the_next_day_and_a_rare_one_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Run::start(Kind::Recording, folder.path());
    let (mut noisy, mut rare) = (Vec::new(), Vec::new());
    for minute in 0..2 * MINUTES_IN_DAY {
        noisy.push(run.capture(NOISY));
        if minute % 100 == 0 {
            rare.push(run.capture(RARE));
        }
        run.let_a_minute_pass();
        if minute == MINUTES_IN_DAY - 1 {
            assert_eq!(Vec::from_iter(&run.limit.status().limited_rules), ["a"]);
        }
    }
    let entries = read_sound(&run.finish());
    let samples = samples_in(&entries);
    assert!(rare.iter().all(|capture| has_all(&samples, capture)));
    let is_whole_at_hour = |hour: usize| has_all(&samples, &noisy[hour * 60 + 1]);
    assert_eq!([0, 23, 26].map(is_whole_at_hour), [true, false, true]);

    let begins = notes_in(&entries).filter(|note| matches!(note, Note::Begin(_))).count();
    assert_eq!(begins, noisy.len() + rare.len());
    let withheld = |note: &Note| match note {
        Note::Gap(gap) if gap.cause == Cause::WriteLimit => gap.rows,
        _ => 0,
    };
    let rows_sent = begins as u64 * (2 * DEPTH + EVENT_ROWS);
    assert_eq!(samples.len() as u64 + notes_in(&entries).map(withheld).sum::<u64>(), rows_sent);
}

#[test]
fn events_whose_markers_have_no_room_are_counted() {
    const EVENTS: u64 = 30_000;
    let folder = tempfile::tempdir().unwrap();
    let mut run = Run::start(Kind::Recording, folder.path());
    for event in 0..EVENTS {
        run.capture(NOISY);
        if event % 100 == 0 {
            run.let_a_minute_pass();
        }
    }
    let rare = run.capture(RARE);
    let entries = read_sound(&run.finish());
    assert!(has_all(&samples_in(&entries), &rare));

    let (mut listed, mut counted) = (0, 0);
    for note in notes_in(&entries) {
        match note {
            Note::Begin(begin) if begin.rule == NOISY => listed += 1,
            Note::Missed { rule: NOISY, flips } => counted += flips / 2,
            _ => {}
        }
    }
    assert!(listed > 0 && counted > 0 && listed + counted == EVENTS, "{listed} and {counted}");
}

#[test]
fn restarts_and_crashes_begin_no_new_day() {
    let folder = tempfile::tempdir().unwrap();
    let mut total = 0;
    for restart in 0..30 {
        let mut run = Run::start(Kind::Recording, folder.path());
        for _ in 0..300 {
            run.capture(NOISY);
        }
        run.let_a_minute_pass();
        let crashes = restart % 2 == 1;
        total += if crashes { run.memory.length() } else { run.finish().len() as u64 };
    }
    assert!(total <= LIMIT, "{total}");
}

#[test]
fn withheld_rows_wait_for_as_long_as_they_are_in_the_history() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Run::start(Kind::Recording, folder.path());
    for _ in 0..1000 {
        run.capture(NOISY);
    }
    // The source is away for ten minutes, and then an event takes its last rows as its history.
    let last = run.capture(NOISY).end - 1;
    (0..10).for_each(|_| run.let_a_minute_pass());
    let first_sample = last + 1 - 2 * DEPTH;
    run.note(Note::Capture(Capture { first_sample, sample: last, ..Capture::default() }));
    run.note(Note::Begin(marker(RARE, last)));
    run.note(Note::End(marker(RARE, last)));
    run.note(Note::CaptureEnd(last));

    // Once the source has gone on for a whole history, the last markers wait no longer.
    let end = run.capture(NOISY).end - 1;
    run.let_a_minute_pass();
    SAMPLES_JUDGED.set(end + 1000);
    (0..2).for_each(|_| run.let_a_minute_pass());
    let entries = read_sound(&run.memory.bytes());
    assert!(has_all(&samples_in(&entries), &(first_sample..last + 1)));
    assert_eq!(notes_in(&entries).last(), Some(&Note::CaptureEnd(end)));
}
