//! Loom runs the shipped loops of a sampler, the router, a subscriber and the keeper through every interleaving.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use loom::thread;
use traceback_eventlog::look_back::{Limits, Plan, write_recording};
use traceback_eventlog::recording::Reader;
use traceback_eventlog::{Anchor, Item, Marker, Note, Reason, Sink};

use super::plan::RunPlan;
use super::reload;
use super::settings::Settings;
use crate::feed::Feed;
use crate::feed::push::{Input, PushSource};
use crate::output::TrackId;
use crate::output::file::FileOutput;
use crate::output::keeper::{Keeper, SharedLookBack};
use crate::output::subscribers::{Hub, SubscriberOutput};
use crate::route::Router;
use crate::sync::input_ring::InputRing;
use crate::sync::intake::Intake;
use crate::sync::latest::{Follower, Latest};
use crate::sync::loom_models::{Collector, header, model, row, served_queue};
use crate::sync::memory::Backing;
use crate::sync::outlet::{Outlet, Overflow};
use crate::sync::primitives::AtomicUsize;
use crate::sync::queue::Shape;
use crate::track::history::History;
use crate::track::peers::Commons;
use crate::track::sampler::{Pace, Sampler};
use crate::track::state::TrackState;
use crate::track::tap::Tap;
use crate::track::track::Track;
use crate::{Config, Notice, Span};

const ROOMY: Shape = Shape { capacity_words: 40, width: 3 };

/// A track that records all that is pushed into a ring of one row, with its sampler running.
struct PushedTrack {
    input: Input,
    state: Arc<TrackState>,
    sampler: thread::JoinHandle<()>,
    intake: Intake,
}

impl PushedTrack {
    fn start() -> Self {
        let header = traceback_eventlog::Header { record_all: true, period_ns: 1_000_000, ..header() };
        let set = Config::new(Duration::from_millis(1), 1)
            .gauge("level")
            .into_set(crate::api::config::Sampled::ByProgram)
            .unwrap();
        let plan = RunPlan::of_sets(vec![set], || Feed::Push, &Settings::default());
        let rules = reload::for_tracks(&plan.rules, &Commons::new(Duration::ZERO)).remove(0);
        let (writer, reader) = InputRing::open(header.layout(), 1, Backing::OnDemand).unwrap();
        let history = History::new(header.layout(), header.depth, 0, None).unwrap();
        let mut intake = Intake::default();
        let outlet =
            Outlet::new(intake.add_queue(ROOMY, Backing::OnDemand).unwrap(), &header, Overflow::Drop);
        let state = Arc::new(TrackState::new(header, Some(reader.ring().clone()), outlet.state()));
        let track = Track::new(state.clone(), history, rules, outlet);
        let source = Box::new(PushSource::new(reader));
        let pace = Pace::new(Duration::MAX, &*source, state.period_ns);
        let sampler = Sampler::new(source, track, Arc::default(), pace);
        let sampler = thread::Builder::new().stack_size(1 << 16).spawn(move || sampler.run()).unwrap();
        Self { input: Input::new(writer), state, sampler, intake }
    }

    /// Pushes the [`row`] of this sample, and returns whether there was room.
    fn push(&mut self, sample: u64) -> bool {
        let [_, time_ns, value] = row(sample);
        self.input.push(time_ns, &[value]).is_ok()
    }

    fn stop(mut self) -> Collector {
        self.state.stop();
        self.sampler.join().unwrap();
        let mut sent = Collector::default();
        self.intake.serve(&mut sent);
        sent
    }
}

#[test]
fn the_input_rings_slot_is_used_again_and_all_that_it_accepts_is_judged() {
    model(3, || {
        let mut track = PushedTrack::start();
        assert!(track.push(0));
        // The slot comes free only when the sampler reads again, after a sleep.
        thread::yield_now();
        let accepted: Vec<u64> = [0].into_iter().chain((1..3).filter(|&sample| track.push(sample))).collect();
        assert_eq!(track.stop().samples, accepted);
    });
}

#[test]
fn a_push_and_a_trigger_just_before_a_stop_are_not_lost() {
    model(3, || {
        let mut track = PushedTrack::start();
        assert!(track.push(0));
        assert!(track.state.trigger(Reason::new("why"), 5).is_ok());
        let sent = track.stop();
        assert_eq!(sent.samples, [0]);
        assert!(matches!(sent.notes[..], [Note::Capture(_), Note::Trigger(..), Note::StillOpen(_)]));
    });
}

#[test]
fn the_router_passes_on_every_row_and_ends_its_file_after_the_last() {
    model(2, || {
        let mut router = Router::default();
        let mut track = router.add_track(ROOMY, Backing::Present).unwrap();
        // The file's queue has room for a row or for a gap, and not for both.
        let (to_writer, writer) = served_queue(4);
        let outlet = Outlet::new(to_writer, &header(), Overflow::Drop);
        router.add_output(FileOutput::new(TrackId(0), Follower::new(&Latest::new(header())), outlet));
        let router = thread::spawn(move || router.run());
        track.rows(&[row(0), row(1)].concat());
        drop(track);

        router.join().unwrap();
        let written = writer.join().unwrap();
        assert!(written.samples.starts_with(&[0]));
        assert_eq!(written.samples.len() as u64 + written.rows_in_gaps(), 2);
    });
}

/// A hub with one subscriber, whose thread unparks the caller's each time that it has heard a notice.
struct Listener {
    hub: Arc<Hub>,
    heard: Arc<AtomicUsize>,
    thread: thread::JoinHandle<()>,
}

impl Listener {
    fn start() -> Self {
        let heard = Arc::new(AtomicUsize::new(0));
        let count = heard.clone();
        let caller = thread::current();
        let mut hub = Hub::default();
        let subscriber = hub.subscribe(Box::new(move |_| {
            count.fetch_add(1, Release);
            caller.unpark();
        }));
        Self { hub: Arc::new(hub), heard, thread: thread::spawn(move || subscriber.run()) }
    }

    /// Nothing is closed until then, so a lost wake-up leaves every thread asleep.
    fn wait_until_it_has_heard(&self, notices: usize) {
        while self.heard.load(Acquire) < notices {
            thread::park();
        }
    }

    fn finish(self) -> usize {
        self.hub.close();
        self.thread.join().unwrap();
        self.heard.load(Acquire)
    }
}

#[test]
fn a_subscriber_hears_an_event_while_the_run_goes_on() {
    model(2, || {
        let listener = Listener::start();
        let mut router = Router::default();
        let mut track = router.add_track(ROOMY, Backing::Present).unwrap();
        let headers = vec![Follower::new(&Latest::new(header()))];
        router.add_output(SubscriberOutput::new(listener.hub.clone(), headers));
        let router = thread::spawn(move || router.run());
        assert!(track.note(&Note::Begin(Marker::default())));
        track.wake();

        listener.wait_until_it_has_heard(1);
        drop(track);
        router.join().unwrap();
        assert_eq!(listener.finish(), 1);
    });
}

#[test]
fn a_subscriber_hears_warnings_from_two_threads_at_once() {
    model(3, || {
        let listener = Listener::start();
        let hub = listener.hub.clone();
        let other = thread::spawn(move || hub.warn(String::new()));
        listener.hub.tell(&Notice::Stopped);
        listener.wait_until_it_has_heard(2);
        other.join().unwrap();
        assert_eq!(listener.finish(), 2);
    });
}

#[test]
fn a_window_that_is_copied_while_the_keeper_thins_has_each_row_whole_or_in_a_gap() {
    model(2, || {
        // Rows are a millisecond apart, and one is thinned as soon as a later segment has been begun.
        let header = traceback_eventlog::Header { period_ns: 1_000_000, ..header() };
        let limits = Limits { keep_ns: 1, bytes: 1 << 20 };
        let look_back = SharedLookBack::new(limits);
        let mut history = History::new(header.layout(), 4, 0, None).unwrap();
        let mut intake = Intake::default();
        let outlet =
            Outlet::new(intake.add_queue(ROOMY, Backing::OnDemand).unwrap(), &header, Overflow::Drop);
        let mut tap = Tap::new(outlet, &header, ROOMY.capacity_words);
        let mut keeper = Keeper::new(look_back.clone(), vec![Follower::new(&Latest::new(header))], limits);
        let rows: Vec<u64> = (0..4).flat_map(|sample| [sample, sample * 1_000_000, 100 + sample]).collect();
        history.copy_in(&rows, 4);
        history.land(4);
        tap.rows_before(&history, 2, Anchor::default());
        intake.turn(&mut keeper);
        tap.rows_before(&history, 4, Anchor::default());
        drop(tap);
        let keeper =
            thread::Builder::new().stack_size(1 << 18).spawn(move || intake.serve(&mut keeper)).unwrap();

        let reader = move || {
            let plan = Plan::new(&look_back, &Span::new(0, u64::MAX).into_request()).unwrap();
            let (last, mut bytes) = (plan.held.until_ns / 1_000_000, Vec::new());
            write_recording(plan, &look_back, &mut bytes).unwrap();
            assert!(last >= 1 && samples_accounted_for(&bytes) > last);
        };
        thread::Builder::new().stack_size(1 << 18).spawn(reader).unwrap().join().unwrap();
        keeper.join().unwrap();
    });
}

/// How many samples a window has from the first on, in rows that are true or in gaps, with none twice or left out.
fn samples_accounted_for(window: &[u8]) -> u64 {
    let mut reader = Reader::open(window).unwrap();
    let (mut header, mut next) = (Arc::default(), 0);
    while let Some(item) = reader.read().unwrap() {
        match item {
            Item::Header(own) => header = own,
            Item::Rows(rows) => {
                for row in header.layout().rows(rows) {
                    assert_eq!((header.first_sample_in(row), row[2]), (next, 100 + row[0]));
                    next = row[0] + 1;
                }
            }
            Item::Note(Note::Gap(gap)) => {
                assert_eq!(std::mem::replace(&mut next, gap.last_sample + 1), gap.first_sample)
            }
            _ => {}
        }
    }
    next
}
