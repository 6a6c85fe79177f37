//! What a poll loop pays: `push` beside `rtrb`, and `add` beside a plain add.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use criterion::Criterion;
use traceback_engine::{Config, Engine, Input, Rule};

/// The engine's input ring at this period, which `rtrb` gets too.
const RING_ROWS: usize = 1 << 14;
/// Pushes between pauses, in which the other side drains the ring.
const BURST: u64 = 4096;
const DRAIN_EVERY: Duration = Duration::from_micros(300);

fn config() -> Config {
    let config = (0..8)
        .fold(Config::new(Duration::from_micros(100), 1000), |config, n| config.gauge(&format!("c{n}")));
    config.rule(Rule::gt("high", "c0", 0).window(1))
}

/// Times only the pushes, and only those of bursts that all found room.
fn in_bursts(pushes: u64, mut push: impl FnMut(u64) -> bool) -> Duration {
    let (mut time, mut done) = (Duration::ZERO, 0);
    while done < pushes {
        let (count, started) = (BURST.min(pushes - done), Instant::now());
        if (0..count).all(&mut push) {
            (time, done) = (time + started.elapsed(), done + count);
        }
        sleep(DRAIN_EVERY);
    }
    time
}

/// The 99.9th percentile of single pushes, clock included: quiet, and in the 200 after an event's begin.
fn tails(input: &mut Input) -> [Duration; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for n in 0..1_000_000 {
        let in_event = n % 5000 >= 4800;
        let started = Instant::now();
        let pushed = input.push(n, &[u64::from(in_event); 8]).is_ok();
        times[usize::from(in_event)].extend(pushed.then_some(started.elapsed()));
        while started.elapsed() < Duration::from_micros(2) {}
    }
    times.map(|mut times| {
        times.sort_unstable();
        times[times.len() * 999 / 1000]
    })
}

pub fn run(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let builder =
        Engine::builder(config()).recording(folder.path().join("events.tbr")).poll_interval(DRAIN_EVERY);
    let (engine, mut input) = builder.start_push().expect("the engine starts");
    let mut group = criterion.benchmark_group("push");
    group.measurement_time(Duration::from_secs(2));
    let mut was_run = false;
    group.bench_function("ours", |bench| {
        was_run = true;
        bench.iter_custom(|pushes| in_bursts(pushes, |n| input.push(n, black_box(&[0; 8])).is_ok()));
    });
    if was_run {
        let [quiet, at_event] = tails(&mut input);
        println!("push p99.9, with the clock's own cost: {quiet:?} quiet, {at_event:?} as an event begins");
    }
    drop(engine);

    let ((mut producer, mut consumer), done) =
        (rtrb::RingBuffer::<(u64, u64, [u64; 8])>::new(RING_ROWS), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                std::iter::from_fn(|| consumer.pop().ok()).for_each(|row| _ = black_box(row));
                sleep(DRAIN_EVERY);
            }
        });
        group.bench_function("rtrb", |bench| {
            bench.iter_custom(|pushes| {
                in_bursts(pushes, |n| producer.push((n, n, *black_box(&[0; 8]))).is_ok())
            });
        });
        done.store(true, Relaxed);
    });
    group.finish();

    let (_engine, mut workers) = Engine::builder(config()).start_counters(1).expect("the engine starts");
    let (counters, mut plain) = (&mut workers[0], [0u64; 8]);
    let mut group = criterion.benchmark_group("add");
    group.bench_function("ours", |bench| bench.iter(|| black_box(&mut *counters).add(3, 1)));
    group.bench_function("plain", |bench| bench.iter(|| black_box(&mut plain)[3] += 1));
}
