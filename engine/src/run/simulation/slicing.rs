//! Counts what a track sends between two reads of a source that leaves it no time to spare.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use traceback_eventlog::Note;
use traceback_rows::Layout;

use crate::api::config::Sampled;
use crate::feed::Feed;
use crate::run::plan::RunPlan;
use crate::run::reload;
use crate::run::settings::Settings;
use crate::sync::clock;
use crate::sync::counts::Amount;
use crate::sync::intake::{Flushed, Intake, Recipient, Turn};
use crate::sync::memory::Backing;
use crate::sync::outlet::{Outlet, Overflow};
use crate::sync::queue::Message;
use crate::track::history::History;
use crate::track::peers::Commons;
use crate::track::sampler::{Pace, Sampler};
use crate::track::slices::SLICE_WORDS;
use crate::track::state::TrackState;
use crate::track::track::Track;
use crate::{Config, Next, Reply, Rule, Source, SourceError, SourceInfo};

const COUNTERS: usize = 30;
const WIDTH: usize = COUNTERS + 2;
const DEPTH: u64 = 20_000;
/// The first event begins here, after the ring has wrapped.
const FIRST_EVENT: u64 = 50_001;
const ROWS: u64 = 110_000;
/// The most rows that are packed at once.
const BATCH_ROWS: u64 = 513;

#[derive(Debug, PartialEq)]
enum Sent {
    Rows(Vec<u64>),
    Packed(Vec<u64>),
    Note(Note),
}

#[derive(Default)]
struct Stream {
    messages: Vec<Sent>,
    amount: Amount,
    most_rows_between_reads: u64,
}

impl Recipient for Stream {
    fn take(&mut self, _queue: usize, message: Message) {
        self.amount.count(message, WIDTH);
        self.messages.push(match message {
            Message::Rows(words) => Sent::Rows(words.to_vec()),
            Message::Packed(packed) => Sent::Packed(packed.words().to_vec()),
            Message::Note(note) => Sent::Note(*note),
        });
    }

    fn flush(&mut self) -> Flushed {
        Flushed::All
    }
}

/// The other end of the track's queue.
#[derive(Default)]
struct Tap {
    intake: Intake,
    stream: Stream,
}

impl Tap {
    /// Empties the queue, and returns how many rows it had.
    fn take_all(&mut self) -> u64 {
        let before = self.stream.amount.rows;
        while self.intake.turn(&mut self.stream) == Turn::Busy {}
        self.stream.amount.rows - before
    }
}

#[derive(Clone, Copy)]
struct Case {
    rows_in_a_read: u64,
    /// From the first event on, the rule flips once in so many rows.
    flips_every: u64,
    /// Whether the source is read by the clock, and each deadline has passed already.
    is_always_late: bool,
}

struct Busy {
    case: Case,
    next_sample: u64,
    tap: Arc<Mutex<Tap>>,
}

impl Source for Busy {
    fn info(&self) -> SourceInfo {
        SourceInfo::default()
    }

    fn read(&mut self, out: &mut [u64]) -> Result<Reply, SourceError> {
        let mut tap = self.tap.lock().unwrap();
        tap.stream.most_rows_between_reads = tap.take_all().max(tap.stream.most_rows_between_reads);

        let layout = Layout::plain(COUNTERS);
        let samples = self.next_sample..ROWS.min(self.next_sample + self.case.rows_in_a_read);
        let mut rows = 0;
        for (sample, row) in samples.zip(layout.rows_mut(out)) {
            row.fill(sample * 3);
            traceback_rows::stamp(row, sample, sample * 100_000);
            let flips = sample.checked_sub(FIRST_EVENT).map_or(0, |since| 1 + since / self.case.flips_every);
            layout.set_value(row, 0, flips % 2);
            rows += 1;
        }
        self.next_sample += rows as u64;
        let next = if self.case.is_always_late { Next::At(clock::now()) } else { Next::Now };
        Ok(Reply::new(rows, if self.next_sample == ROWS { Next::Never } else { next }))
    }
}

fn play(case: Case, slice_words: usize) -> Stream {
    clock::virtual_time::install(|| {});
    let config = (0..COUNTERS)
        .fold(Config::new(Duration::from_micros(100), DEPTH), |config, n| config.gauge(&format!("c{n}")));
    let set = config.rule(Rule::gt("high", "c0", 0).window(1)).into_set(Sampled::ByProgram).unwrap();
    let plan = RunPlan::of_sets(vec![set], || Feed::Push, &Settings::default());
    let (header, queue) = (plan.rules[0].header.clone(), plan.tracks[0].queue);

    let mut tap = Tap::default();
    let outlet =
        Outlet::new(tap.intake.add_queue(queue, Backing::OnDemand).unwrap(), &header, Overflow::Drop);
    let history = History::new(header.layout(), DEPTH, 0, None).unwrap();
    let rules = reload::for_tracks(&plan.rules, &Commons::new(Duration::ZERO)).remove(0);
    let state = Arc::new(TrackState::new(header, None, outlet.state()));
    let mut track = Track::new(state.clone(), history, rules, outlet);
    track.set_slice_words(slice_words);

    let tap = Arc::new(Mutex::new(tap));
    let source = Box::new(Busy { case, next_sample: 0, tap: tap.clone() });
    let pace = Pace::new(Duration::from_millis(20), &*source, state.period_ns);
    Sampler::new(source, track, Arc::default(), pace).run();
    let mut tap = tap.lock().unwrap();
    tap.take_all();
    std::mem::take(&mut tap.stream)
}

#[test]
fn a_poll_sends_a_bounded_part_of_a_deep_history_and_the_stream_is_the_same() {
    for (rows_in_a_read, is_always_late) in [(1, true), (7, false), (512, false)] {
        // These are one long event, a second capture with a whole history of its own, flapping, and a blip.
        for flips_every in [ROWS, 25_000, 40, 600] {
            let case = Case { rows_in_a_read, flips_every, is_always_late };
            let whole = play(case, usize::MAX);
            let sliced = play(case, SLICE_WORDS);
            assert!(whole.most_rows_between_reads >= 2 * DEPTH);
            // A poll sends a slice, and about as much as it landed, each rounded up to whole batches.
            let most = sliced.most_rows_between_reads;
            assert!(most <= 4 * BATCH_ROWS, "{most} rows at once, in reads of {rows_in_a_read}");
            assert!(sliced.messages == whole.messages, "reads of {rows_in_a_read}, flips {flips_every}");
        }
    }
}

#[test]
fn a_storm_that_fills_the_line_leaves_the_stream_the_same() {
    let case = Case { rows_in_a_read: 512, flips_every: 1, is_always_late: false };
    assert!(play(case, 1).messages == play(case, usize::MAX).messages);
}
