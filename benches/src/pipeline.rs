//! The queue beside `rtrb`, the two encoders, and the whole way from a source to the files.

use std::hint::black_box;
use std::sync::Arc;

use criterion::{Criterion, Throughput};
use traceback_engine::internals::{Message, queue};
use traceback_engine::{Config, Engine, Next, Reply, Source, SourceError, SourceInfo};
use traceback_eventlog::recording::Packer;
use traceback_eventlog::{CounterInfo, Header, Sink, Stream, recording, text};

use crate::workload::{self, BLOCK_ROWS, COUNTERS, NEAR, WIDTH};

const ROWS: usize = 200_000;
const QUEUE_WORDS: usize = 1 << 17;

/// Plays rows from memory.
struct Tape(Arc<Vec<u64>>, usize);

impl Source for Tape {
    fn info(&self) -> SourceInfo {
        SourceInfo::default()
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        let words = rows.len().min(BLOCK_ROWS * WIDTH).min(self.0.len() - self.1);
        rows[..words].copy_from_slice(&self.0[self.1..][..words]);
        self.1 += words;
        Ok(Reply::new(words / WIDTH, if self.1 == self.0.len() { Next::Never } else { Next::Now }))
    }
}

fn sum(words: &[u64]) -> u64 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

/// Two threads, which spin when they must wait.
fn across_threads(
    rows: &[u64],
    mut send: impl FnMut(&[u64]) -> usize + Send,
    mut receive: impl FnMut() -> usize,
) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for mut block in rows.chunks(BLOCK_ROWS * WIDTH) {
                while !block.is_empty() {
                    block = &block[send(block)..];
                }
            }
        });
        let mut received = 0;
        while received < rows.len() {
            received += receive();
        }
    });
}

fn queues(criterion: &mut Criterion, rows: &[u64]) {
    let mut group = criterion.benchmark_group("queue");
    group.throughput(Throughput::Elements(ROWS as u64));
    let (mut producer, mut consumer) = queue(QUEUE_WORDS, WIDTH, true).expect("memory for the queue");
    let mut receive = || {
        let mut words = 0;
        consumer.receive(|message| {
            if let Message::Rows(rows) = message {
                words = (rows.len(), black_box(sum(rows))).0;
            }
        });
        words
    };
    group.bench_function("ours", |bench| {
        bench.iter(|| across_threads(rows, |block| producer.rows(block), &mut receive))
    });

    let (mut producer, mut consumer) = rtrb::RingBuffer::<u64>::new(QUEUE_WORDS);
    let mut send = |block: &[u64]| {
        let Ok(mut chunk) = producer.write_chunk(block.len()) else { return 0 };
        let (front, back) = chunk.as_mut_slices();
        front.copy_from_slice(&block[..front.len()]);
        back.copy_from_slice(&block[front.len()..]);
        chunk.commit_all();
        block.len()
    };
    let mut receive = || {
        let Ok(chunk) = consumer.read_chunk(consumer.slots().min(BLOCK_ROWS * WIDTH)) else { return 0 };
        let words = (chunk.len(), black_box((sum(chunk.as_slices().0), sum(chunk.as_slices().1)))).0;
        chunk.commit_all();
        words
    };
    group.bench_function("rtrb", |bench| bench.iter(|| across_threads(rows, &mut send, &mut receive)));
}

fn encoders(criterion: &mut Criterion, rows: &[u64]) {
    let mut group = criterion.benchmark_group("encoder");
    group.throughput(Throughput::Elements(ROWS as u64));
    let header =
        Arc::new(Header { counters: vec![CounterInfo::default(); COUNTERS], depth: 1, ..Header::default() });
    for (name, format) in [("recording", recording::output as fn(_, _, _) -> _), ("text", text::output)] {
        let encode = || {
            let mut output = format(Box::new(Stream::new(std::io::sink())), header.clone(), Arc::new(|_| {}));
            output.keep_all_rows();
            rows.chunks(BLOCK_ROWS * WIDTH).for_each(|block| output.rows(block));
            output.finish()
        };
        group.bench_function(name, |bench| bench.iter(encode));
    }
    // The sampler's share of the recording, on rows that are in its cache.
    let (mut packer, block) = (Packer::new(WIDTH), &rows[..BLOCK_ROWS * WIDTH]);
    group.throughput(Throughput::Elements(BLOCK_ROWS as u64));
    group.bench_function("packing", |bench| bench.iter(|| packer.pack(black_box(block)).is_some()));
}

pub fn run(criterion: &mut Criterion) {
    let rows = Arc::new(workload::rows(ROWS, u32::MAX));
    queues(criterion, &rows);
    encoders(criterion, &rows);
    let mut group = criterion.benchmark_group("pipeline");
    group.throughput(Throughput::Elements(ROWS as u64));
    for (name, hovering, with_text) in
        [("quiet", 0, true), ("recording", 3, false), ("both outputs", 3, true)]
    {
        let start = || {
            let folder = tempfile::tempdir().expect("a scratch folder");
            let builder =
                Engine::builder(Config::from_set(workload::rules(32, hovering, NEAR))).wait_on_overflow(true);
            let builder = builder.recording(folder.path().join("events.tbr"));
            let builder =
                if with_text { builder.text_log(folder.path().join("events.log")) } else { builder };
            let started = std::time::Instant::now();
            assert!(
                builder.start_source(Tape(rows.clone(), 0)).expect("the engine starts").wait().is_complete()
            );
            started.elapsed()
        };
        group.bench_function(name, |bench| bench.iter_custom(|runs| (0..runs).map(|_| start()).sum()));
    }
}
