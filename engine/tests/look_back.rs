//! The look-back as a host application uses it.

mod support;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use support::{Calls, until};
use traceback_engine::*;
use traceback_eventlog::recording::{OfTrack, Reader};
use traceback_eventlog::{FIRST_SAVED_TRACK, Item, Note};

const PERIOD_NS: u64 = 100_000;
const MINUTE: Duration = Duration::from_secs(60);

/// Pushes rows whose times began an hour ago, and whose counter is the square of their number.
struct Pusher {
    input: Input,
    start_ns: u64,
    next: u64,
}

impl Pusher {
    fn start(builder: impl FnOnce(Builder) -> Builder) -> (Engine, Self) {
        let config = Config::new(Duration::from_nanos(PERIOD_NS), 100).counter("square").gauge("level");
        let config = config.rule(Rule::gt("high", "level", 0).window(1));
        let (engine, input) = builder(Engine::builder(config).wait_on_overflow(true)).start_push().unwrap();
        (engine, Self { input, start_ns: now_ns() - 3_600_000_000_000, next: 0 })
    }

    fn time_of(&self, sample: u64) -> u64 {
        self.start_ns + sample * PERIOD_NS
    }

    /// Returns once they have been judged.
    fn push(&mut self, engine: &Engine, rows: u64, level: u64) {
        for _ in 0..rows {
            self.input.push(self.time_of(self.next), &[self.next * self.next, level]).unwrap();
            self.next += 1;
            if self.next.is_multiple_of(4000) {
                until(engine, |stats| stats.samples == self.next);
            }
        }
        until(engine, |stats| stats.samples == self.next);
    }
}

/// The samples of one track, each checked, and those of its begins and ends.
fn read(bytes: &[u8], wanted_track: u16) -> (Vec<u64>, Vec<u64>) {
    let mut reader = Reader::open(bytes).unwrap();
    reader.want_track(None);
    let (mut samples, mut markers) = (Vec::new(), Vec::new());
    while let Some(OfTrack { track, item }) = reader.read_any().unwrap() {
        match item {
            Item::Damage(damage) => panic!("{damage}"),
            _ if track != wanted_track => {}
            Item::Rows(rows) => samples
                .extend(rows.chunks(4).inspect(|row| assert_eq!(row[2], row[0] * row[0])).map(|row| row[0])),
            Item::Note(note) => markers.extend(Note::marker(&note).map(|marker| marker.sample)),
            _ => {}
        }
    }
    (samples, markers)
}

#[test]
fn a_past_span_is_saved_in_the_middle_of_a_live_event_and_neither_disturbs_the_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("events.tbr");
    let (engine, mut pusher) = Pusher::start(|builder| builder.keep(MINUTE).recording(&path));
    pusher.push(&engine, 10_000, 0);
    pusher.push(&engine, 50, 1);
    let held = engine
        .handle()
        .trigger_at("late news", pusher.time_of(3000), Some(Duration::from_millis(50)))
        .unwrap();
    assert_eq!([held.since_utc_ns, held.until_utc_ns], [pusher.time_of(3000), pusher.time_of(3500)]);
    let saved = (Vec::from_iter(2801..=3500), vec![3000, 3500]);
    assert_eq!(read(&std::fs::read(&path).unwrap(), FIRST_SAVED_TRACK), saved);

    pusher.push(&engine, 50, 0);
    let too_early = engine.handle().trigger_at("", pusher.time_of(0) - 1_000_000_000, None);
    assert!(matches!(too_early, Err(LookBackError::NotHeld(text)) if text.contains("it holds")));
    let handle = engine.handle().clone();
    assert!(engine.stop().is_complete());
    assert_eq!(
        read(&std::fs::read(&path).unwrap(), 0),
        (Vec::from_iter(9801..=10_050), vec![10_000, 10_050])
    );
    assert_eq!(handle.trigger_at("", pusher.time_of(0), None), Err(LookBackError::Stopped));
}

#[test]
fn readers_that_never_read_cost_no_sample_and_no_room() {
    let (engine, mut pusher) = Pusher::start(|builder| builder.keep(MINUTE).keep_memory(1 << 20));
    pusher.push(&engine, 20_000, 0);
    let gate = Arc::new(Mutex::new(()));
    let closed = gate.lock().unwrap();
    let reader_for = |_| {
        let window = engine.handle().window(Span::new(0, pusher.time_of(19_999))).unwrap();
        let gate = gate.clone();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let mut out = Calls(|more: &[u8]| {
                drop(gate.lock());
                bytes.extend_from_slice(more);
            });
            window.write_to(&mut out).unwrap();
            bytes
        })
    };
    let readers: Vec<_> = (0..20).map(reader_for).collect();
    pusher.push(&engine, 700_000, 0);
    let stats = engine.stop();
    let look_back = stats.look_back.unwrap();
    assert_eq!((stats.lost_by_source, look_back.dropped_rows), (0, 0));
    assert!(look_back.bytes <= 1 << 20 && look_back.whole < look_back.reach, "{look_back:?}");
    drop(closed);
    for reader in readers {
        let (samples, _) = read(&reader.join().unwrap(), 0);
        assert!(!samples.is_empty() && samples.iter().copied().eq(0..samples.len() as u64));
    }
}

/// A disk that is full for as long as it is told to be.
struct Disk {
    is_full: Arc<AtomicBool>,
    written: mpsc::Sender<Vec<u8>>,
}

impl std::io::Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.is_full.load(SeqCst) {
            return Err(std::io::ErrorKind::StorageFull.into());
        }
        self.written.send(bytes.to_vec()).unwrap();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_span_waits_for_a_full_disk_and_is_then_saved_whole() {
    let (is_full, (written, bytes)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let disk = Disk { is_full: is_full.clone(), written };
    let (engine, mut pusher) = Pusher::start(|builder| builder.keep(MINUTE).recording_to(disk));
    pusher.push(&engine, 200_000, 0);
    is_full.store(true, SeqCst);
    let (handle, start_ns) = (engine.handle().clone(), pusher.time_of(0));
    let saving = std::thread::spawn(move || handle.trigger_at("all", start_ns, Some(MINUTE)));
    until(&engine, |stats| stats.output_failing);
    is_full.store(false, SeqCst);
    saving.join().unwrap().unwrap();
    engine.stop();
    let (samples, markers) = read(&bytes.iter().flatten().collect::<Vec<u8>>(), FIRST_SAVED_TRACK);
    assert!(samples.into_iter().eq(0..200_000) && markers == [0, 199_999]);
}

#[test]
fn an_engine_without_a_look_back_or_a_recording_says_so() {
    let (engine, _pusher) = Pusher::start(|builder| builder);
    assert_eq!(engine.handle().window(Span::new(0, 1)).err(), Some(LookBackError::NotKept));
    let (engine, _pusher) = Pusher::start(|builder| builder.keep(MINUTE));
    assert_eq!(engine.handle().trigger_at("", 0, None), Err(LookBackError::NoRecording));
}
