//! Streams written through both outputs and read back, whole and damaged.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use traceback_eventlog::disk::{Budget, Kind, LogFile, Place};
use traceback_eventlog::recording::{self, Packer, Reader};
use traceback_eventlog::*;

#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Vec<u8>>>);

impl Write for Memory {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn header(counters: usize, depth: u64) -> Arc<Header> {
    let counters =
        (0..counters).map(|n| CounterInfo { name: format!("c{n}"), ..Default::default() }).collect();
    let rules = ["a", "b"].map(|name| RuleInfo { name: name.into(), ..Default::default() }).into();
    Arc::new(Header { period_ns: 1000, depth, counters, rules, ..Default::default() })
}

fn quiet() -> Warn {
    Arc::new(|_| {})
}

fn written(
    format: fn(Box<dyn Store>, Arc<Header>, Warn) -> Output,
    header: Arc<Header>,
    write: impl FnOnce(&mut Output),
) -> Vec<u8> {
    let memory = Memory::default();
    let mut output = format(Box::new(Stream::new(memory.clone())), header, quiet());
    write(&mut output);
    output.finish().1.unwrap();
    memory.0.lock().unwrap().clone()
}

#[derive(Clone, Debug, PartialEq)]
enum Entry {
    Row(Vec<u64>),
    Note(Note),
}

fn read(bytes: &[u8]) -> (Vec<Entry>, Vec<Damage>) {
    let (mut reader, mut width) = (Reader::open(bytes).unwrap(), 0);
    let (mut entries, mut damage) = (Vec::new(), Vec::new());
    while let Some(item) = reader.read().unwrap() {
        match item {
            Item::Header(header) => width = header.width(),
            Item::Rows(rows) => entries.extend(rows.chunks(width).map(|row| Entry::Row(row.to_vec()))),
            Item::Note(note) => entries.push(Entry::Note(note)),
            Item::Damage(found) => damage.push(found),
            Item::Open(_) => {}
        }
    }
    (entries, damage)
}

fn marker(rule: u32, sample: u64) -> Marker {
    Marker { rule, sample, ..Default::default() }
}

/// As the sampler sends them.
fn send_packed(output: &mut Output, width: usize, rows: &[u64]) {
    let mut packer = Packer::new(width);
    for rows in rows.chunks(packer.most_words()) {
        match packer.pack(rows) {
            Some(packed) => output.packed(packed),
            None => output.rows(rows),
        }
    }
}

/// Columns of every bit width, packed or not, notes of every kind, and flushes at random.
fn random_stream(rng: &mut Rng, counters: usize, rows: usize, output: &mut Output) -> Vec<Entry> {
    let spreads: Vec<u64> =
        (0..=counters).map(|_| u64::MAX.checked_shr(rng.u32(..=70)).unwrap_or(0)).collect();
    let mut row: Vec<u64> = (0..counters + 2).map(|word| if word == 0 { 0 } else { rng.u64(..) }).collect();
    let mut entries = Vec::new();
    while entries.len() < rows {
        let mut batch = Vec::new();
        for _ in 0..rng.usize(..=rows / 5) {
            row[0] += if rng.u8(..20) == 0 { rng.u64(2..1 << 30) } else { 1 };
            row[1..]
                .iter_mut()
                .zip(&spreads)
                .for_each(|(word, &spread)| *word = word.wrapping_add(rng.u64(..=spread)));
            batch.extend(&row);
            entries.push(Entry::Row(row.clone()));
        }
        if rng.bool() {
            output.rows(&batch)
        } else {
            send_packed(output, row.len(), &batch)
        }
        let extreme = Marker {
            ns: u64::MAX,
            wall_ns: 1,
            value: -i128::from(u64::MAX),
            per: 7,
            lost: 3,
            ..marker(1, row[0])
        };
        let notes = [
            Note::Capture(Capture {
                first_sample: 1,
                sample: row[0],
                clock: Clock { kind: 1, offset_ns: -37, error_ns: 5 },
            }),
            Note::Begin(extreme),
            Note::Trigger(extreme, Reason::new(&"é\n".repeat(99))),
            Note::End(extreme),
            Note::StillOpen(extreme),
            Note::CaptureEnd(row[0]),
            Note::Gap(Gap { first_sample: 1, last_sample: 9, rows: 4, cause: Cause::Queue }),
            Note::Missed { rule: MANUAL_RULE, flips: 4 },
            Note::Reload(2),
        ];
        for _ in 0..rng.u8(..3) {
            let note = notes[rng.usize(..notes.len())];
            output.note(&note);
            entries.push(Entry::Note(note));
        }
        if rng.bool() {
            output.flush();
        }
    }
    entries
}

#[test]
fn any_stream_reads_back_the_same() {
    for seed in 0..60 {
        let (rng, mut entries) = (&mut Rng::with_seed(seed), Vec::new());
        let counters = [1, 2, 5, 21, 300][seed as usize % 5];
        let bytes = written(recording::output, header(counters, 4), |out| {
            entries = random_stream(rng, counters, 1500, out)
        });
        assert!(read(&bytes) == (entries, vec![]), "seed {seed}");
    }
}

#[test]
fn packed_rows_of_every_bit_width_and_length_give_the_same_outputs() {
    let rng = &mut Rng::with_seed(1);
    let (header, width) = (header(65, 1), 67);
    for count in (96..=112).chain([161, 162, 1000]) {
        let (mut row, mut rows) = (vec![0u64; width], Vec::new());
        for _ in 0..count {
            row[0] += 1;
            for (bits, word) in (0..).zip(&mut row[2..]) {
                *word = word.wrapping_add(rng.u64(..).unbounded_shr(64 - bits)).wrapping_sub(5);
            }
            rows.extend(&row);
        }
        assert!(Packer::new(width).pack(&rows[..96 * width]).is_some());
        let recorded = written(recording::output, header.clone(), |out| send_packed(out, width, &rows));
        assert!(read(&recorded).0.into_iter().eq(rows.chunks(width).map(|row| Entry::Row(row.to_vec()))));
        let text = |send: fn(&mut Output, usize, &[u64])| {
            written(text::output, header.clone(), |out| {
                out.keep_all_rows();
                send(out, width, &rows);
            })
        };
        assert!(text(send_packed) == text(|out, _, rows| out.rows(rows)), "{count} rows");
    }
}

#[test]
fn packing_never_takes_more_of_a_queue_than_the_rows_would() {
    let (rng, mut packer) = (&mut Rng::with_seed(1), Packer::new(5));
    let noise: Vec<u64> = (0..packer.most_words()).map(|_| rng.u64(..)).collect();
    assert!(packer.pack(&noise).is_none());
    let steady: Vec<u64> = (0..packer.most_words() as u64).collect();
    assert!(packer.pack(&steady).unwrap().words().len() * 50 < steady.len());
}

#[test]
fn packed_rows_keep_to_a_small_disk_budget() {
    let folder = tempfile::tempdir().unwrap();
    let (path, limit) = (folder.path().join("events.tbr"), Budget::least(1000, 23));
    let budget = Arc::new(Budget::new(limit, 1000, None, Some(&path), quiet()));
    let file = LogFile::begin(Place::claim(&path).unwrap(), Kind::Recording, budget, quiet()).unwrap();
    let mut output = recording::output(Box::new(file), header(21, 4), quiet());
    // The most that is packed at once is larger than the whole budget.
    let rng = &mut Rng::with_seed(1);
    let rows: Vec<u64> =
        (0..5000 * 23).map(|word| if word % 23 == 0 { word } else { rng.u64(..1 << 50) }).collect();
    send_packed(&mut output, 23, &rows);
    assert_eq!(output.finish().0, Loss::default());
    assert_eq!(read(&std::fs::read(&path).unwrap()).0.pop(), Some(Entry::Row(rows[4999 * 23..].to_vec())));
}

fn small_recording() -> (Vec<u8>, Vec<Entry>) {
    let mut entries = Vec::new();
    let bytes = written(recording::output, header(2, 4), |out| {
        entries = random_stream(&mut Rng::with_seed(3), 2, 90, out)
    });
    (bytes, entries)
}

#[test]
fn a_damaged_byte_anywhere_is_reported_and_costs_one_record() {
    let (sound, entries) = small_recording();
    for (offset, flip) in (0..sound.len()).flat_map(|offset| [(offset, 1), (offset, 0xff)]) {
        let mut bytes = sound.clone();
        bytes[offset] ^= flip;
        let (got, damage) = read(&bytes);
        assert!(
            matches!(damage[..], [found] if (found.offset..found.offset + found.bytes).contains(&(offset as u64)))
        );
        let mut rest = entries.iter();
        assert!(
            got.iter().all(|entry| rest.any(|wanted| wanted == entry)),
            "a wrong value, from offset {offset}"
        );
        assert!(got.len() * 2 > entries.len(), "offset {offset} cost too much");
    }
}

#[test]
fn a_cut_or_zeroed_tail_costs_only_that_tail() {
    let (sound, entries) = small_recording();
    let rows = |entries: &[Entry]| {
        entries.iter().filter(|entry| matches!(entry, Entry::Row(_))).cloned().collect::<Vec<_>>()
    };
    let mut kept = 0;
    for length in 16..=sound.len() {
        let (cut, damage) = read(&sound[..length]);
        assert!(
            rows(&entries).starts_with(&rows(&cut))
                && cut.len() >= kept
                && damage.iter().all(|found| found.cut)
        );
        kept = cut.len();
        let zeroed = read(&[&sound[..length], &vec![0; 5000]].concat()).0;
        assert!(rows(&entries).starts_with(&rows(&zeroed)) && zeroed.len() >= kept);
    }
    assert_eq!(kept, entries.len());
}

#[test]
fn other_files_and_later_formats_are_refused_by_name() {
    assert!(matches!(Reader::open(&b"sample,timestamp_ns\n"[..]), Err(ReadError::NotARecording)));
    let mut later = b"\x89TBR\r\n\x1a\n\x02\0\0\0".to_vec();
    later.extend(crc32fast::hash(&later).to_le_bytes());
    assert!(matches!(Reader::open(&later[..]), Err(ReadError::Newer(2))));
}

#[test]
fn a_counter_that_does_not_move_costs_next_to_nothing() {
    let size = |counters: usize| {
        let rows: Vec<u64> =
            (0..100_000).flat_map(|n| [n, n * 1000].into_iter().chain(vec![1 << 60; counters])).collect();
        written(recording::output, header(counters, 4), |out| out.rows(&rows)).len()
    };
    assert!(size(11) - size(1) < 10 * 100_000 / 50);
}

#[test]
fn the_mapped_writer_works_with_64_kib_pages_and_can_be_read_while_it_writes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("events.tbr");
    let budget = Arc::new(Budget::new(1 << 30, 0, None, Some(&path), quiet()));
    let mut file = LogFile::begin(Place::claim(&path).unwrap(), Kind::Recording, budget, quiet()).unwrap();
    file.set_page_size(64 << 10);
    let mut output = recording::output(Box::new(file), header(21, 4), quiet());
    let entries = random_stream(&mut Rng::with_seed(1), 21, 20_000, &mut output);
    output.flush();
    let live = std::fs::read(&path).unwrap();
    assert!(live.len() > 1 << 20 && live.len().is_multiple_of(64 << 10));
    assert!(read(&live) == (entries.clone(), vec![]));
    output.finish().1.unwrap();
    let closed = std::fs::read(&path).unwrap();
    assert!(closed.len() < live.len() && read(&closed) == (entries, vec![]));
}

/// The text log after its header, for captures that begin and end on the given samples.
fn text_of(depth: u64, samples: &[u64], captures: &[(u64, u64)]) -> String {
    let bytes = written(text::output, header(1, depth), |output| {
        for (index, &sample) in samples.iter().enumerate() {
            output.rows(&[sample, sample, 7]);
            if captures.iter().any(|capture| capture.1 == sample) {
                output.note(&Note::End(marker(0, sample)));
                output.note(&Note::CaptureEnd(sample));
            }
            if captures.iter().any(|capture| capture.0 == sample) {
                let first_sample = samples[(index + 1).saturating_sub(2 * depth as usize)];
                output.note(&Note::Capture(Capture { first_sample, sample, ..Default::default() }));
                output.note(&Note::Begin(marker(0, sample)));
            }
        }
    });
    String::from_utf8(bytes)
        .unwrap()
        .split_once("\n\n\n")
        .unwrap()
        .1
        .replace(" Time: 1970-01-01T00:00:00Z,", "")
}

#[test]
fn a_capture_repeats_its_history_and_marks_gaps() {
    let wanted = "timestamp, c0\n1, 7\n2, 7\n<<Event start>> Rule: \"a\"\n<<Gap>> Samples lost: 2\n5, 7\n\
        <<Event end>> Rule: \"a\"\ntimestamp, c0\n5, 7\n6, 7\n<<Event start>> Rule: \"a\"\n7, 7\n";
    assert_eq!(text_of(1, &[0, 1, 2, 5, 6, 7], &[(2, 5), (6, 99)]), wanted);
}

#[test]
fn repeated_history_is_rationed_to_the_row() {
    // The histories have 100,000 rows. The second and third repeat 99,999 each, which leaves 50,004.
    let samples: Vec<u64> = (0..100_006).chain(100_008..160_000).collect();
    let captures = [
        (99_999, 100_000),
        (100_001, 100_002),
        (100_003, 100_005),
        (100_009, 100_010),
        (125_001, 125_002),
        (125_004, 125_005),
    ];
    let text = text_of(50_000, &samples, &captures);
    let captures: Vec<&str> = text.split("timestamp, c0\n").skip(1).collect();
    let history_rows = |capture: &str| {
        capture
            .lines()
            .take_while(|line| !line.starts_with("<<Event"))
            .filter(|line| line.ends_with(", 7"))
            .count()
    };
    assert_eq!(
        captures.iter().map(|capture| history_rows(capture)).collect::<Vec<_>>(),
        [100_000, 100_000, 100_000, 2, 24_991, 2]
    );
    assert!(captures[3].starts_with(
        "<<History>> Rows above: 99998\n<<Gap>> Samples lost: 2\n100008, 7\n100009, 7\n<<Event"
    ));
    // 75,002 have been saved up by the fifth, which needs 75,009. Four samples later it would have fitted.
    assert!(captures[4].starts_with("<<History>> Rows above: 75009\n100011, 7\n"));
    let later = text_of(
        50_000,
        &samples,
        &[(99_999, 100_000), (100_001, 100_002), (100_003, 100_005), (100_009, 100_010), (125_005, 125_006)],
    );
    assert_eq!(history_rows(later.rsplit("timestamp, c0\n").next().unwrap()), 100_000);
}

struct Gate {
    room: usize,
    taken: Vec<Note>,
}

impl Sink for Gate {
    fn rows(&mut self, _: &[u64]) -> usize {
        0
    }
    fn note(&mut self, note: &Note) -> bool {
        let fits = self.taken.len() < self.room;
        self.taken.extend(fits.then_some(*note));
        fits
    }
}

#[test]
fn refused_packed_rows_are_a_gap() {
    let (mut backlog, mut gate) = (Backlog::new(3, 0, Cause::Queue), Gate { room: 9, taken: vec![] });
    let rows: Vec<u64> = (5..105).flat_map(|n| [n * 2, 0, 0]).collect();
    backlog.packed(&mut gate, Packer::new(3).pack(&rows).unwrap());
    assert!(backlog.drain(&mut gate));
    assert_eq!(
        gate.taken,
        [Note::Gap(Gap { first_sample: 10, last_sample: 208, rows: 100, cause: Cause::Queue })]
    );
}

#[test]
fn a_long_refusal_leaves_each_rules_state_and_a_count_of_the_rest() {
    let (mut backlog, mut gate) = (Backlog::new(3, 2, Cause::Queue), Gate { room: 0, taken: vec![] });
    for sample in 0..10_001 {
        backlog.rows(&mut gate, &[sample, 0, 0]);
        backlog.note(
            &mut gate,
            &if sample % 2 == 0 { Note::Begin(marker(1, sample)) } else { Note::End(marker(1, sample)) },
        );
    }
    gate.room = usize::MAX;
    assert!(backlog.drain(&mut gate) && gate.taken.len() < 1100);
    let (mut rows, mut flips, mut open) = (0, 0, OpenEvents::default());
    for note in &gate.taken {
        open.apply(note);
        match note {
            Note::Gap(gap) => rows += gap.rows,
            Note::Missed { flips: missed, .. } => flips += missed,
            _ => flips += 1,
        }
    }
    assert_eq!((rows, flips, backlog.dropped_rows()), (10_001, 10_001, 10_001));
    assert_eq!(open.notes().collect::<Vec<_>>(), [Note::Begin(marker(1, 10_000))]);
}
