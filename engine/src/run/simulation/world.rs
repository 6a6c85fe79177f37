//! Plays a scenario on the shipped parts of a run, with a source and disks that misbehave.
//!
//! The sampler's loop runs on the test's own thread. Whenever anything pauses on the virtual clock, as the
//! source does in each read, the other threads take some turns of their loops in a random order.

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use fastrand::Rng;
use traceback_eventlog::Store;

use super::counting::CALLS;
use super::scenario::{PERIOD_NS, Scenario, pick};
use crate::feed::Feed;
use crate::output::target::{Target, name_of};
use crate::output::writer::Writer;
use crate::run::assemble::{FileParts, Parts, assemble};
use crate::run::plan::RunPlan;
use crate::run::settings::Settings;
use crate::run::state::Run;
use crate::sync::clock::{self, virtual_time};
use crate::sync::intake::Turn;
use crate::track::sampler::Sampler;
use crate::track::watcher::Watcher;
use crate::{Next, Notice, Reply, Source, SourceError, SourceInfo, Stats};

/// The bytes of each file that one output has begun, in order.
pub type Files = Vec<Vec<u8>>;

pub struct Outcome {
    pub recordings: Files,
    pub text_logs: Files,
    /// The begins and ends that the subscriber heard.
    pub heard: Vec<Notice>,
    pub stats: Stats,
    /// Whether the track's own queue, to the router, refused any rows.
    pub track_overflowed: bool,
    /// Whether so many notes waited for that queue that the track folded some away.
    pub track_missed_markers: bool,
    pub text_disk_was_full: bool,
}

/// Plays rows in uneven replies, and fails now and then. It also checks that the track never allocates.
struct Script {
    rows: Vec<u64>,
    width: usize,
    words_played: usize,
    /// The allocator's count at the last read. `None` at first and after a failure, since reopening may allocate.
    allocator_calls: Option<u64>,
    rng: Rng,
}

impl Source for Script {
    fn info(&self) -> SourceInfo {
        SourceInfo::default()
    }

    fn read(&mut self, out: &mut [u64]) -> Result<Reply, SourceError> {
        let calls_before = self.allocator_calls.replace(CALLS.get());
        assert!(calls_before.is_none_or(|calls| calls == CALLS.get()), "the track has allocated");
        if self.rng.u8(..60) == 0 {
            self.allocator_calls = None;
            return Err(SourceError::Failed("simulated".into()));
        }
        let left = &self.rows[self.words_played..];
        let words = (self.rng.usize(..200) * self.width).min(out.len()).min(left.len());
        out[..words].copy_from_slice(&left[..words]);
        self.words_played += words;
        let rows = words / self.width;
        clock::pause(Duration::from_nanos(rows as u64 * PERIOD_NS));
        let goes_on = pick(&mut self.rng, &[Next::Now, Next::Poll, Next::At(clock::now())]);
        let next = if words == left.len() { Next::Never } else { goes_on };
        Ok(Reply::new(rows, next))
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        if self.rng.u8(..4) == 0 { Err(SourceError::Failed("not yet".into())) } else { Ok(()) }
    }
}

/// A stretch of up to half a second somewhere in the run, or for half of the seeds an empty one.
fn bad_spell(rng: &mut Rng) -> Range<Instant> {
    let start = clock::now() + Duration::from_millis(rng.u64(..1000));
    let length = if rng.bool() { rng.u64(..500) } else { 0 };
    start..start + Duration::from_millis(length)
}

/// Is full for a while, and begins a new file now and then.
pub struct Disk {
    files: Arc<Mutex<Files>>,
    full: Range<Instant>,
    rng: Rng,
}

impl Disk {
    pub fn target(files: &Arc<Mutex<Files>>, rng: &mut Rng) -> Target {
        Target::Store(Box::new(Self { files: files.clone(), full: bad_spell(rng), rng: rng.fork() }))
    }
}

impl Store for Disk {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        if self.full.contains(&clock::now()) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let mut files = self.files.lock().unwrap();
        if files.is_empty() || self.rng.u8(..40) == 0 {
            files.push(preamble());
        }
        files.last_mut().unwrap().extend(parts.concat());
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn chunk_bytes(&self) -> usize {
        32 << 10
    }
}

/// Stands for the router's thread, a writer's or the watcher's.
struct Actor {
    /// One turn of its loop, which returns false when the thread would end. `None` after that.
    turn: Option<Box<dyn FnMut() -> bool>>,
    /// It takes no turn in this time.
    stalled: Range<Instant>,
}

#[derive(Default)]
pub struct Scheduler {
    actors: RefCell<Vec<Rc<RefCell<Actor>>>>,
    pub rng: RefCell<Rng>,
}

impl Scheduler {
    pub fn add(&self, turn: impl FnMut() -> bool + 'static) {
        let stalled = bad_spell(&mut self.rng.borrow_mut());
        self.actors.borrow_mut().push(Rc::new(RefCell::new(Actor { turn: Some(Box::new(turn)), stalled })));
    }

    pub fn take_some_turns(&self) {
        let turns = pick(&mut self.rng.borrow_mut(), &[0, 3, 30, 30, 1000]);
        for _ in 0..turns {
            let actor = self.rng.borrow_mut().choice(self.actors.borrow().iter()).unwrap().clone();
            // An actor that is already borrowed is the one that is pausing, further up the stack.
            let Ok(mut actor) = actor.try_borrow_mut() else { continue };
            if !actor.stalled.contains(&clock::now())
                && let Some(turn) = &mut actor.turn
                && !turn()
            {
                actor.turn = None;
            }
        }
    }

    pub fn all_have_ended(&self) -> bool {
        self.actors.borrow().iter().all(|actor| actor.borrow().turn.is_none())
    }
}

pub fn writer_turns(file: FileParts, run: Arc<Run>) -> impl FnMut() -> bool {
    let FileParts { kind, claimed, mut intake, writer } = file;
    let output = claimed.open(kind, &writer.headers(), &run.budget, &run.hub).unwrap();
    let mut writer = Some(Writer::new(output, writer));
    move || {
        let goes_on = intake.turn(writer.as_mut().unwrap()) != Turn::Closed;
        if !goes_on && writer.take().unwrap().finish().is_err() {
            run.add_fault(name_of(kind).to_owned());
        }
        goes_on
    }
}

fn build(scenario: &Scenario, mut settings: Settings, rng: &mut Rng) -> Parts {
    let width = scenario.layout.width();
    let script = Script {
        rows: scenario.rows.clone(),
        width,
        words_played: 0,
        allocator_calls: None,
        rng: rng.fork(),
    };
    let mut script = Some(script);
    let feed = || Feed::Source(Box::new(script.take().unwrap()));
    let mut plan = RunPlan::of_sets(vec![scenario.set.clone()], feed, &settings);
    plan.tracks[0].queue.capacity_words = scenario.queue_rows * width;
    plan.tracks[0].recording_queue = plan.tracks[0].queue;
    assemble(plan, &mut settings).unwrap()
}

pub fn play(scenario: &Scenario) -> Outcome {
    let mut rng = scenario.rng.clone();
    let scheduler = Rc::new(Scheduler { rng: RefCell::new(rng.fork()), ..Scheduler::default() });
    let in_pauses = scheduler.clone();
    virtual_time::install(move || {
        // What the others allocate in their turns is not the track's doing.
        let allocator_calls = CALLS.get();
        in_pauses.take_some_turns();
        CALLS.set(allocator_calls);
    });

    let recordings = Arc::default();
    let text_logs = Arc::default();
    let (hear, heard) = mpsc::channel();
    let settings = Settings {
        recording: Some(Disk::target(&recordings, &mut rng)),
        text_log: Some(Disk::target(&text_logs, &mut rng)),
        overflow: scenario.overflow,
        subscribers: vec![Box::new(move |notice| hear.send(notice.clone()).unwrap())],
        ..Settings::default()
    };
    let Parts { run, mut tracks, mut router, files, mut subscribers, .. } =
        build(scenario, settings, &mut rng);
    scheduler.add(move || router.step());
    for file in files {
        scheduler.add(writer_turns(file, run.clone()));
    }

    let mut track = tracks.remove(0);
    track.track.set_slice_words(scenario.slice_words);
    // The watcher looks so often that it stands in during many reads, though none lasts long enough to hang.
    let mut watcher = Watcher::new(&track.track, run.hub.clone());
    scheduler.add(move || watcher.look());
    Sampler::new(track.source, track.track, run.hub.clone(), track.pace).run();
    while !scheduler.all_have_ended() {
        clock::pause(Duration::from_millis(5));
    }
    run.mark_ended();
    // The subscriber is as slow as can be: it hears nothing until the run is over.
    run.hub.close();
    subscribers.remove(0).run();

    let refused_by_track_queue = run.first_track().state.outlet.refused.load();
    let notices: Vec<Notice> = heard.iter().collect();
    let is_about_text_log =
        |notice: &Notice| matches!(notice, Notice::Warning(text) if text.contains("text log"));
    Outcome {
        text_disk_was_full: notices.iter().any(is_about_text_log),
        recordings: recordings.lock().unwrap().clone(),
        text_logs: text_logs.lock().unwrap().clone(),
        heard: notices
            .into_iter()
            .filter(|notice| matches!(notice, Notice::Begin(_) | Notice::End(_)))
            .collect(),
        stats: run.stats(),
        track_overflowed: refused_by_track_queue.rows > 0,
        track_missed_markers: refused_by_track_queue.markers > 0,
    }
}
