//! Streams go into a look-back, and the windows that come out are held against them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;
use std::time::{Duration, Instant};

use traceback_rows::{sample, time_ns};

use super::*;
use crate::header::{CounterInfo, Header, RuleInfo};
use crate::item::Item;
use crate::note::{Anchor, Cause, Clock, Gap, Marker, Note};
use crate::output::Stream;
use crate::recording::{self, Packer, Reader};

const PERIOD_NS: u64 = 100_000;
const START_NS: u64 = 1_800_000_000_000_000_000;
const SECOND_NS: u64 = 1_000_000_000;
/// A row's words: the stamp, a total, a gauge and a mask.
const WIDTH: usize = 5;

impl Shared for RefCell<LookBack> {
    fn hold(&self) -> impl Deref<Target = LookBack> {
        self.borrow()
    }
}

fn header() -> Header {
    let counter = |name: &str, gauge| CounterInfo {
        name: name.to_owned(),
        gauge: Some(gauge),
        ..CounterInfo::default()
    };
    Header {
        run: "r".to_owned(),
        period_ns: PERIOD_NS,
        depth: 50,
        masked: true,
        counters: vec![counter("total", false), counter("gauge", true)],
        rules: vec![RuleInfo { name: "first".to_owned(), ..RuleInfo::default() }],
        ..Header::default()
    }
}

fn utc_of(sample: u64) -> u64 {
    START_NS + sample * PERIOD_NS
}

/// A look-back of one track, and all that it has been given.
struct Kept {
    look_back: RefCell<LookBack>,
    given: RefCell<Given>,
}

struct Given {
    random: fastrand::Rng,
    rows: BTreeMap<u64, [u64; WIDTH]>,
    next_sample: u64,
    total: u64,
    /// How far the samples' clock is ahead of UTC.
    offset_ns: u64,
}

impl Kept {
    fn new(seed: u64, keep_ns: u64, bytes: u64) -> Self {
        let limits = Limits { keep_ns, bytes };
        let mut look_back = LookBack::new(limits);
        look_back.begin_run(&[Arc::new(header())], limits, Instant::now());
        // The total passes 2^64 in the first second.
        let total = u64::MAX - 2_000_000;
        let given = Given {
            random: fastrand::Rng::with_seed(seed),
            rows: BTreeMap::new(),
            next_sample: 0,
            total,
            offset_ns: 0,
        };
        Self { look_back: RefCell::new(look_back), given: RefCell::new(given) }
    }

    /// Gives it about so many samples, in batches of any size, with some lost and some values missing.
    fn feed(&self, samples: u64) {
        let (given, look_back) = (&mut *self.given.borrow_mut(), &mut *self.look_back.borrow_mut());
        let (end, mut packer) = (given.next_sample + samples, Packer::new(WIDTH));
        while given.next_sample < end {
            let mut batch = Vec::new();
            for _ in 0..given.random.u64(1..400).min(end - given.next_sample) {
                let number = given.next_sample;
                given.total = given.total.wrapping_add(given.random.u64(..1000));
                let mask = if given.random.u16(..500) == 0 { 0b10 } else { 0 };
                let row =
                    [number, utc_of(number) + given.offset_ns, given.total, given.random.u64(..5000), mask];
                given.rows.insert(number, row);
                batch.extend(row);
                given.next_sample += if given.random.u16(..2000) == 0 { given.random.u64(2..300) } else { 1 };
            }
            match packer.pack(&batch) {
                Some(packed) => look_back.packed(0, packed),
                None => look_back.rows(0, &batch),
            }
            look_back.trim(Instant::now());
        }
    }

    fn note(&self, note: Note) {
        self.look_back.borrow_mut().note(0, &note);
    }

    /// A marker on the latest row.
    fn marker(&self, rule: u32) -> Marker {
        let row = *self.given.borrow().rows.values().next_back().unwrap();
        Marker { rule, sample: sample(&row), ns: time_ns(&row), ..Marker::default() }
    }

    fn window(&self, request: &Request) -> Read {
        let mut bytes = Vec::new();
        write_recording(Plan::new(&self.look_back, request).unwrap(), &self.look_back, &mut bytes).unwrap();
        Read::of(&bytes)
    }

    /// Checks that each row is the sampled one, and that a thinned one sums up exactly the samples since the last.
    /// Returns how many samples the rows stand for.
    fn check(&self, read: &Read) -> u64 {
        let (given, header) = (&self.given.borrow().rows, &read.headers[0]);
        let mut samples = 0;
        for row in &read.rows {
            let own = given[&sample(row)];
            assert_eq!([time_ns(row), row[2]], [time_ns(&own), own[2]]);
            assert_eq!(header.value(row, 1), (own[4] == 0).then_some(own[3]));
            let Some(count) = header.thinned_samples(row) else {
                samples += 1;
                continue;
            };
            let step = given.range(..=sample(row)).rev().take(count as usize).map(|(_, row)| row);
            let gauges = step.filter(|row| row[4] == 0).map(|row| row[3]);
            let columns = header.step_columns().unwrap();
            assert_eq!(header.value(row, columns.least(1)), gauges.clone().min());
            assert_eq!(header.value(row, columns.greatest(1)), gauges.max());
            samples += count;
        }
        samples
    }

    fn samples_given(&self, samples: RangeInclusive<u64>) -> u64 {
        self.given.borrow().rows.range(samples).count() as u64
    }
}

fn request(span: RangeInclusive<u64>) -> Request {
    Request {
        span,
        step_ns: None,
        counters: Vec::new(),
        device: None,
        host_clock: None,
        saved_as: None,
        now_ns: 1,
    }
}

/// All that a window has.
#[derive(Default)]
struct Read {
    headers: Vec<Arc<Header>>,
    open: Vec<Note>,
    notes: Vec<Note>,
    rows: Vec<Vec<u64>>,
}

impl Read {
    fn of(bytes: &[u8]) -> Self {
        let (mut reader, mut read) = (Reader::open(bytes).unwrap(), Self::default());
        while let Some(item) = reader.read().unwrap() {
            match item {
                Item::Header(header) => read.headers.push(header),
                Item::Open(notes) => read.open.extend(notes),
                Item::Note(note) => read.notes.push(note),
                Item::Rows(rows) => {
                    read.rows.extend(rows.chunks(read.headers.last().unwrap().width()).map(Vec::from))
                }
                Item::Damage(damage) => panic!("{damage}"),
            }
        }
        assert!(reader.is_closed());
        read
    }

    fn samples(&self) -> Vec<u64> {
        self.rows.iter().map(|row| sample(row)).collect()
    }

    fn overtaken(&self) -> Vec<Gap> {
        let gap_of = |note: &Note| if let Note::Gap(gap) = note { Some(*gap) } else { None };
        self.notes.iter().filter_map(gap_of).filter(|gap| gap.cause == Cause::Overtaken).collect()
    }
}

#[test]
fn any_span_of_the_whole_part_has_exactly_the_sampled_rows_however_often_the_memory_has_wrapped() {
    for seed in 0..12 {
        let kept = Kept::new(seed, 3600 * SECOND_NS, 128 << 10);
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..8 {
            kept.feed(random.u64(5000..25_000));
            assert!(kept.look_back.borrow().bytes() <= 128 << 10, "seed {seed}");
            let reach = kept.look_back.borrow().reach().unwrap();
            let since_ns = random.u64(reach.whole_since_ns + 1..reach.until_ns - SECOND_NS / 10);
            let span = since_ns..=random.u64(since_ns + SECOND_NS / 10..reach.until_ns + SECOND_NS);
            let read = kept.window(&request(span.clone()));
            let given = kept.given.borrow();
            let wanted = given.rows.values().filter(|row| span.contains(&time_ns(*row)));
            assert!(read.rows.iter().eq(wanted), "seed {seed}");
        }
        assert!(kept.look_back.borrow().reach().unwrap().whole_since_ns > START_NS, "seed {seed}");
    }
}

#[test]
fn older_rows_are_thinned_with_none_left_uncounted_and_any_step_can_be_asked_for() {
    for (seed, step_ns) in (0..).zip([None, Some(SECOND_NS / 1000), Some(STEP_NS), Some(SECOND_NS / 4)]) {
        let kept = Kept::new(seed, SECOND_NS, 64 << 20);
        kept.feed(40_000);
        let reach = kept.look_back.borrow().reach().unwrap();
        assert!((SECOND_NS..SECOND_NS * 12 / 10).contains(&(reach.until_ns - reach.whole_since_ns)));
        let read = kept.window(&Request { step_ns, ..request(0..=u64::MAX) });
        assert_eq!(kept.check(&read), kept.samples_given(0..=u64::MAX));
        let header = &read.headers[0];
        let step_ns_of_old_rows = step_ns.unwrap_or(0).max(STEP_NS);
        assert_eq!(header.thinned.unwrap().step_ns, step_ns_of_old_rows);
        let old_rows = read.rows.iter().filter(|row| time_ns(row) <= reach.whole_since_ns);
        assert!(old_rows.map(|row| time_ns(row) / step_ns_of_old_rows).is_sorted_by(|one, next| one < next));
        let is_marked_rightly = |row: &Vec<u64>| {
            header.thinned_samples(row).is_some()
                == (step_ns.is_some() || time_ns(row) <= reach.whole_since_ns)
        };
        assert!(read.rows.iter().all(is_marked_rightly));
    }
}

/// A reader so slow that the look-back gets so many more samples at each of its writes.
struct SlowReader<'a> {
    kept: &'a Kept,
    samples_meanwhile: u64,
    bytes: Vec<u8>,
}

impl Write for SlowReader<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.kept.feed(self.samples_meanwhile);
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_reader_that_is_overtaken_gets_true_rows_and_a_gap_for_each_one_that_it_misses() {
    let mut gaps = 0;
    for seed in 0..16 {
        let kept = Kept::new(seed, 3600 * SECOND_NS, 64 << 10);
        kept.feed(30_000);
        let reach = kept.look_back.borrow().reach().unwrap();
        let since_ns = if seed % 2 == 0 { reach.whole_since_ns + 1 } else { reach.since_ns + STEP_NS };
        let plan = Plan::new(&kept.look_back, &request(since_ns..=reach.until_ns)).unwrap();
        let samples_meanwhile = if seed % 4 < 2 { 9000 } else { 150_000 };
        let mut reader = SlowReader { kept: &kept, samples_meanwhile, bytes: Vec::new() };
        write_recording(plan, &kept.look_back, &mut reader).unwrap();

        let read = Read::of(&reader.bytes);
        let in_gaps: u64 =
            read.overtaken().iter().map(|gap| kept.samples_given(gap.first_sample..=gap.last_sample)).sum();
        let first_step = read.headers[0].thinned_samples(&read.rows[0]).unwrap_or(1);
        let last = read
            .samples()
            .into_iter()
            .chain(read.overtaken().iter().map(|gap| gap.last_sample))
            .max()
            .unwrap();
        assert_eq!(
            kept.check(&read) + in_gaps,
            kept.samples_given(read.samples()[0]..=last) + first_step - 1,
            "seed {seed}"
        );
        assert!((reach.until_ns..reach.until_ns + STEP_NS).contains(&utc_of(last)), "seed {seed}");
        gaps += read.overtaken().len();
    }
    assert!(gaps >= 8, "{gaps}");
}

#[test]
fn a_window_has_the_events_the_rules_and_the_clock_of_its_own_time() {
    let kept = Kept::new(1, 60 * SECOND_NS, 64 << 20);
    let clock = Clock { kind: Clock::DEVICE_REAL_TIME, offset_ns: 37 * SECOND_NS as i64, error_ns: 1000 };
    let anchor = Note::Clock(Anchor { sample: 0, ns: START_NS + 37 * SECOND_NS, clock });
    kept.given.borrow_mut().offset_ns = 37 * SECOND_NS;
    kept.note(anchor);
    kept.feed(1000);
    let begin = kept.marker(0);
    kept.note(Note::Begin(begin));
    kept.feed(2000);
    let end = kept.marker(0);
    kept.note(Note::End(end));
    let second = RuleInfo { name: "second".to_owned(), ..RuleInfo::default() };
    let reloaded = Header { rules: Vec::new(), later_rules: [(1, second)].into(), reloads: 1, ..header() };
    kept.look_back.borrow_mut().set_header(0, Arc::new(reloaded));
    kept.note(Note::Reload(1));
    kept.feed(3000);
    kept.note(Note::Begin(kept.marker(1)));

    let read = kept.window(&request(utc_of(begin.sample + 1)..=utc_of(end.sample + 1000)));
    assert!(read.samples()[0] > begin.sample && read.samples()[0] < end.sample);
    assert!(
        matches!(read.open[..], [own, Note::Capture(_), Note::Begin(open)] if own == anchor && open == begin)
    );
    assert_eq!(read.notes, [Note::End(end), Note::CaptureEnd(end.sample), Note::Reload(1)]);
    assert_eq!([read.headers[0].rule_name(0), read.headers[1].rule_name(1)], ["first", "second"]);
}

#[test]
fn a_storm_of_events_is_counted_once_it_is_thinned() {
    let kept = Kept::new(1, SECOND_NS, 64 << 20);
    for _ in 0..2000 {
        kept.feed(1);
        kept.note(Note::Begin(kept.marker(0)));
        kept.feed(1);
        kept.note(Note::End(kept.marker(0)));
    }
    kept.feed(20_000);
    let read = kept.window(&request(0..=u64::MAX));
    let markers = read.notes.iter().filter_map(Note::marker).count() as u64;
    let missed: u64 =
        read.notes.iter().map(|note| if let Note::Missed { flips, .. } = note { *flips } else { 0 }).sum();
    assert!(markers < 400 && markers + missed == 4000, "{markers} and {missed}");
}

#[test]
fn chosen_counters_keep_their_extremes_and_a_wrong_name_or_span_is_refused() {
    let kept = Kept::new(1, SECOND_NS, 64 << 20);
    kept.feed(20_000);
    let of = |names: &str| Request { counters: vec![names.to_owned()], ..request(0..=u64::MAX) };
    let (all, gauge) = (kept.window(&of("total, gauge")), kept.window(&of("gauge")));
    let cells = |read: &Read, columns: [usize; 4]| -> Vec<_> {
        read.rows.iter().map(|row| columns.map(|column| read.headers[0].value(row, column))).collect()
    };
    assert!(cells(&all, [1, 3, 5, 6]) == cells(&gauge, [0, 1, 2, 3]));
    let refusal = |request: Request| Plan::new(&kept.look_back, &request).err();
    assert!(matches!(refusal(of("gauge,level")), Some(Refusal::NoCounter { name, .. }) if name == "level"));
    assert_eq!(refusal(request(0..=START_NS - 1)), Some(Refusal::NotHeld(kept.look_back.borrow().reach())));
}

#[test]
fn an_earlier_runs_rows_stay_and_go_on_ageing() {
    let kept = Kept::new(1, 10 * SECOND_NS, 64 << 20);
    kept.feed(10_000);
    let (limits, restart) = (kept.look_back.borrow().limits(), Instant::now());
    kept.look_back.borrow_mut().begin_run(
        &[Arc::new(Header { run: "next".to_owned(), depth: 7, ..header() })],
        limits,
        restart,
    );
    kept.feed(10_000);
    let read = kept.window(&request(0..=u64::MAX));
    assert!(read.rows.iter().eq(kept.given.borrow().rows.values()));
    assert_eq!(Vec::from_iter(read.headers.iter().map(|header| header.depth)), [50, 7]);

    kept.look_back.borrow_mut().trim(restart + Duration::from_secs(11));
    let read = kept.window(&request(0..=u64::MAX));
    assert_eq!(Vec::from_iter(read.headers.iter().map(|header| header.thinned.is_some())), [true, false]);
}

#[test]
fn rows_take_at_most_a_tenth_more_than_in_a_recording() {
    for busy_counters in [0, 3, 21] {
        let header =
            Arc::new(Header { counters: vec![CounterInfo::default(); 21], masked: false, ..header() });
        let limits = Limits { keep_ns: 900 * SECOND_NS, bytes: 384 << 20 };
        let mut look_back = LookBack::new(limits);
        look_back.begin_run(std::slice::from_ref(&header), limits, Instant::now());
        let mut file = recording::output(Box::new(Stream::new(io::sink())), header.clone(), Arc::new(|_| {}));
        let (mut random, mut row, mut packer) = (fastrand::Rng::with_seed(1), [1 << 40; 23], Packer::new(23));
        for poll in 0..1000 {
            let mut batch = Vec::new();
            for number in poll * 200..(poll + 1) * 200 {
                traceback_rows::stamp(&mut row, number, utc_of(number));
                row[2..2 + busy_counters].iter_mut().for_each(|total| *total += random.u64(..4000));
                batch.extend(row);
            }
            let packed = packer.pack(&batch).unwrap();
            look_back.packed(0, packed);
            file.packed(packed);
        }
        let (in_memory, in_file) = (look_back.bytes(), file.written().stream_bytes);
        assert!(in_memory * 10 <= in_file * 11, "{busy_counters} busy: {in_memory} and {in_file}");
    }
}
