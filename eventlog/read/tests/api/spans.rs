//! Narrowing files to a span of time.

use std::fs::File;
use std::sync::Arc;

use traceback_eventlog::{Anchor, Clock, CounterInfo, Header, Note, Stream, recording};
use traceback_read::{Files, Options};

use crate::support::{Diary, PERIOD_NS, START_NS, lines_of};

/// Writes blocks of 100 samples, on a clock that is 37 s ahead. The rows of each block that `is_sound` refuses have
/// the right checksum, and show as damage if they are unpacked.
fn write(path: &std::path::Path, is_sound: fn(u64) -> bool) {
    const OFFSET_NS: u64 = 37_000_000_000;
    let counters = vec![CounterInfo { name: "n".into(), ..CounterInfo::default() }];
    let header = Header {
        started_ns: START_NS,
        period_ns: PERIOD_NS,
        depth: 10,
        record_all: true,
        counters,
        ..Header::default()
    };
    let mut output = recording::output(
        Box::new(Stream::new(File::create(path).unwrap())),
        Arc::new(header),
        Arc::new(|_| {}),
    );
    let clock = Clock { kind: Clock::DEVICE_REAL_TIME, offset_ns: OFFSET_NS as i64, error_ns: 10 };
    output.note(&Note::Clock(Anchor { sample: 0, ns: START_NS + OFFSET_NS, clock }));
    for sample in 0..1000 {
        let number = if sample % 100 == 50 && !is_sound(sample / 100) { 0 } else { sample };
        output.rows(&[number, START_NS + OFFSET_NS + sample * PERIOD_NS, sample]);
        if sample % 100 == 99 {
            output.flush();
        }
    }
    output.finish().outcome.unwrap();
}

#[test]
fn a_span_is_found_by_utc_and_no_block_outside_it_is_unpacked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("all.tbr");
    write(&path, |block| [0, 4, 5].contains(&block));
    let diary = Diary::default();
    let files = Options::new().observer(diary.clone()).open([&path]).unwrap();
    let is_damage = |line: &String| line.contains("damaged");

    let part = files.between(START_NS + 410 * PERIOD_NS, START_NS + 589 * PERIOD_NS).unwrap();
    let lines = lines_of(&part).unwrap();
    assert!(lines.len() == 180 && lines[0].starts_with("410,") && lines[179].starts_with("589,"));
    let span = &part.spans().unwrap()[0];
    assert!(span.is_span() && span.begin_utc_ns() == Some(START_NS + 410 * PERIOD_NS));
    assert_eq!(files.excerpt(span).unwrap().points(), 180);
    assert!(!diary.lines().iter().any(is_damage), "{:?}", diary.lines());

    lines_of(&files).unwrap();
    assert!(diary.lines().iter().any(is_damage));
}

#[test]
fn every_span_has_the_samples_that_a_filter_would_leave() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("all.tbr");
    write(&path, |_| true);
    let files = Files::open([&path]).unwrap();
    let all = lines_of(&files).unwrap();
    let edges = [0, 1, 99, 100, 101, 500, 899, 900, 999, 1000, 5000];
    for (first, last) in edges.iter().flat_map(|&first| edges.map(|last| (first, last))) {
        let part = files.between(START_NS + first * PERIOD_NS, START_NS + last * PERIOD_NS).unwrap();
        let wanted: Vec<&String> = (first..=last).filter_map(|sample| all.get(sample as usize)).collect();
        assert!(lines_of(&part).unwrap().iter().eq(wanted.iter().copied()), "{first} to {last}");
        assert_eq!(part.runs().count(), usize::from(!wanted.is_empty()));
    }
}

#[test]
fn a_span_keeps_the_rows_on_both_sides_of_a_clock_that_was_set_back_by_less_than_a_block() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let counters = vec![CounterInfo { name: "n".into(), ..CounterInfo::default() }];
    let header =
        Header { started_ns: START_NS, period_ns: PERIOD_NS, depth: 10, counters, ..Header::default() };
    let store = Box::new(Stream::new(File::create(&file).unwrap()));
    let mut output = recording::output(store, Arc::new(header), Arc::new(|_| {}));
    // The first step is early in its block, and the second is late in its.
    let tick_of = |sample: u64| sample - 30 * u64::from(sample >= 210) - 30 * u64::from(sample >= 590);
    for sample in 0..1000 {
        output.rows(&[sample, START_NS + tick_of(sample) * PERIOD_NS, sample]);
        if sample % 100 == 99 {
            output.flush();
        }
    }
    output.finish().outcome.unwrap();

    let files = Files::open([&file]).unwrap();
    for tick in (170..220).chain(520..570) {
        let time_ns = START_NS + tick * PERIOD_NS;
        let samples = Vec::from_iter((0..1000).filter(|&sample| tick_of(sample) == tick));
        let lines = lines_of(&files.between(time_ns, time_ns).unwrap()).unwrap();
        assert_eq!(lines.len() as u64, samples[samples.len() - 1] - samples[0] + 1, "{samples:?}");
    }
}
