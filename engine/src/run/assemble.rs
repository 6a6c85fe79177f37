//! Builds all parts of a run and joins them with queues. No thread is started and no output file is touched.

use std::collections::BTreeSet;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use traceback_diag_sampler::{Source, Timing as RowTiming};
use traceback_eventlog::disk::{Budget, Kind};
use traceback_eventlog::{Clocks, Header};

use super::black_box::{BlackBox, Rings};
use super::claims::Claims;
use super::earlier_boxes;
use super::keeping::{self, Joints, KeeperParts};
use super::plan::{RunPlan, TrackPlan};
use super::reload::{self, Change};
use super::settings::Settings;
use super::state::{FileEntry, InForce, Run, TrackEntry};
use super::{meters, no_verdict};
use crate::error::Error;
use crate::feed::device::{Opened, Opening};
use crate::feed::push::{Input, PushSource};
use crate::feed::{APPLICATION, Feed};
use crate::output::TrackId;
use crate::output::file::FileOutput;
use crate::output::losses::{Losses, WriterCounts};
use crate::output::subscribers::{Callback, Hub, Subscriber, SubscriberOutput};
use crate::output::target::Claimed;
use crate::output::writer::{DetectionTimer, WriterParts};
use crate::route::Router;
use crate::sync::clock;
use crate::sync::input_ring::InputRing;
use crate::sync::intake::Intake;
use crate::sync::latest::Follower;
use crate::sync::memory::Backing;
use crate::sync::outlet::{Outlet, Overflow};
use crate::sync::queue::Shape;
use crate::sync::timing::{SharedTiming, Timing};
use crate::track::detector::Rules;
use crate::track::history::History;
use crate::track::peers::Commons;
use crate::track::sampler::Pace;
use crate::track::state::TrackState;
use crate::track::track::Track;

/// A slow track wakes at least this often, to hear of other tracks' events and of reloads.
pub(super) const LONGEST_SLOW_POLL: Duration = Duration::from_millis(200);

/// A run, and the work for each of its threads.
pub(super) struct Parts {
    pub run: Arc<Run>,
    pub tracks: Vec<TrackParts>,
    pub router: Router,
    pub files: Vec<FileParts>,
    pub subscribers: Vec<Subscriber>,
    pub keeper: Option<KeeperParts>,
    /// The application's end of the input ring, if rows are pushed.
    pub input: Option<Input>,
    /// It is mapped already, and does not have its name yet.
    pub black_box: Option<BlackBox>,
}

pub(super) struct TrackParts {
    /// Open, and not started yet.
    pub source: Box<dyn Source>,
    pub track: Track,
    pub pace: Pace,
    /// Whether it runs on the CPU that is kept for sampling. A polled source would hold the others up there.
    pub is_pinned: bool,
}

pub(super) struct FileParts {
    pub kind: Kind,
    pub claimed: Claimed,
    /// The writer's end of the queue from the router.
    pub intake: Intake,
    pub writer: WriterParts,
}

/// Takes the files and the subscribers out of `settings`.
pub(super) fn assemble(plan: RunPlan, settings: &mut Settings) -> Result<Parts, Error> {
    let claims = Claims::take_from(settings)?;
    let mut hub = Hub::default();
    let callbacks: Vec<Callback> = std::mem::take(&mut settings.subscribers);
    let subscribers = callbacks.into_iter().map(|callback| hub.subscribe(callback)).collect();
    let hub = Arc::new(hub);
    let budget = disk_budget(&claims, settings.max_disk_bytes, plan.header_bytes, hub.clone());

    let RunPlan { tracks, mut rules, node, warnings, look_back, .. } = plan;
    let tap_queues: Vec<Shape> = tracks.iter().map(|track| track.tap_queue).collect();
    warnings.into_iter().for_each(|warning| hub.warn(warning));
    let tracks = open_sources(tracks, &mut rules, settings)?;
    let recording_queues: Vec<Shape> = tracks.iter().map(|track| track.recording_queue).collect();
    let text_log_queue = tracks[0].queue;
    let black_box = match claims.black_box {
        Some(place) => {
            Some(BlackBox::create(place, &rules[0].header, tracks[0].rings(), earlier_boxes::make_room)?)
        }
        None => None,
    };

    let commons = Commons::new(settings.poll_interval);
    let mut wiring = Wiring::new(settings.overflow);
    let mut input = None;
    let mut in_force = Vec::new();
    let for_tracks = reload::for_tracks(&rules, &commons);
    for ((track, Change { next, header, .. }), rules) in tracks.into_iter().zip(rules).zip(for_tracks) {
        // The black box holds the first track.
        let own_box = black_box.as_ref().filter(|_| in_force.is_empty());
        input = input.or(wiring.add_track(track, header, rules, own_box, settings)?);
        in_force.push(next);
    }
    if settings.has_meters {
        for (parts, entry) in wiring.tracks.iter_mut().zip(&mut wiring.track_entries) {
            meters::join(&mut parts.track, entry, &mut settings.inherited_dials);
        }
    }
    wiring.add_subscribers(hub.clone());
    if let Some(claimed) = claims.recording {
        wiring.add_file(Kind::Recording, claimed, &recording_queues)?;
    }
    if let Some(claimed) = claims.text_log {
        wiring.add_file(Kind::Text, claimed, &[text_log_queue])?;
    }
    if let Some(bytes) = settings.max_write_bytes {
        limit_writes(&mut wiring.files, bytes, &wiring.track_entries, &hub);
    }

    let (tracks, files) = (&mut wiring.tracks, &mut wiring.files);
    let joints = Joints { tracks, entries: &wiring.track_entries, queues: &tap_queues, files };
    let joined = look_back.map(|limits| keeping::join(joints, limits, settings));
    let (look_back, keeper) = joined.transpose().map_err(no_memory)?.unzip();

    let run = Arc::new(Run {
        look_back,
        tracks: wiring.track_entries,
        in_force: Mutex::new(InForce { tracks: in_force, node, commons }),
        files: wiring.file_entries,
        hub,
        budget,
        max_write_bytes: settings.max_write_bytes,
        detection_to_log: wiring.detection_to_log,
        faults: Mutex::default(),
        has_ended: false.into(),
    });
    Ok(Parts {
        run,
        tracks: wiring.tracks,
        router: wiring.router,
        files: wiring.files,
        subscribers,
        keeper,
        input,
        black_box,
    })
}

/// A track whose source is open, unless rows are pushed to it.
struct OpenTrack {
    /// The ring for pushed rows can be made only after the black box, in which it may lie.
    source: Option<Box<dyn Source>>,
    depth: u64,
    queue: Shape,
    recording_queue: Shape,
    input_rows: u64,
    spare_rows: u64,
    is_slow: bool,
    is_pinned: bool,
    /// Whether another track reads its card for it.
    is_follower: bool,
}

impl OpenTrack {
    fn rings(&self) -> Rings {
        Rings {
            history_rows: History::capacity_for(self.depth, self.spare_rows),
            input_rows: self.input_rows,
        }
    }
}

/// Opens each track's source, and completes its header. Of several devices, one that is busy or failing is tried
/// again while the run goes on, provided that some other is well.
fn open_sources(
    plans: Vec<TrackPlan>,
    rules: &mut [Change],
    settings: &Settings,
) -> Result<Vec<OpenTrack>, Error> {
    let is_of_a_device =
        |Change { header, .. }: &&Change| header.track.as_ref().is_some_and(|track| !track.host_wide);
    let names = plans.iter().zip(&*rules).filter(|(_, rules)| is_of_a_device(rules));
    let mut well_devices: BTreeSet<Option<String>> =
        names.map(|(plan, _)| plan.spec.device.clone()).collect();
    let opening = Opening { force: settings.force_ownership, is_patient: well_devices.len() > 1 };
    let mut tracks = Vec::new();
    let mut first_failure = None;
    for (plan, Change { header, .. }) in plans.into_iter().zip(rules) {
        let TrackPlan { spec, queue, recording_queue, input_rows, spare_rows, is_slow, .. } = plan;
        let is_pinned = tracks.is_empty() || spec.feed.is_hardware();
        let is_follower = matches!(spec.feed, Feed::Port(_));
        let source: Option<Box<dyn Source>> = match spec.feed {
            Feed::Push => None,
            Feed::Device(device) => {
                let Opened { source, failure } = device.open(spec.set.period_ns, opening)?;
                if failure.is_some() {
                    well_devices.remove(&spec.device);
                }
                first_failure = first_failure.or(failure);
                Some(source)
            }
            Feed::Port(follower) => {
                if follower.is_away() {
                    well_devices.remove(&spec.device);
                }
                Some(Box::new(follower))
            }
            Feed::Source(source) => Some(source),
        };
        let info = source.as_ref().map(|source| source.info());
        let own_name = info.as_ref().map_or(APPLICATION, |info| &info.device);
        header.device = spec.device.unwrap_or_else(|| own_name.to_owned());
        header.set_timing(info.map_or(RowTiming::Stamped, |info| info.timing));
        header.defuse();
        let depth = spec.set.depth;
        tracks.push(OpenTrack {
            source,
            depth,
            queue,
            recording_queue,
            input_rows,
            spare_rows,
            is_slow,
            is_pinned,
            is_follower,
        });
    }
    match first_failure {
        Some(failure) if well_devices.is_empty() => Err(failure.into()),
        _ => Ok(tracks),
    }
}

fn disk_budget(claims: &Claims, limit: u64, header_bytes: u64, hub: Arc<Hub>) -> Arc<Budget> {
    let text_log = claims.text_log.as_ref().and_then(Claimed::path);
    let recording = claims.recording.as_ref().and_then(Claimed::path);
    Arc::new(Budget::new(
        limit,
        header_bytes,
        text_log,
        recording,
        Arc::new(move |message| hub.warn(message)),
    ))
}

/// Divides a day's `bytes` equally between the outputs that are files on a disk.
fn limit_writes(files: &mut [FileParts], bytes: u64, tracks: &[TrackEntry], hub: &Arc<Hub>) {
    let on_disk = files.iter().filter(|file| file.claimed.path().is_some()).count() as u64;
    for file in files {
        let headers = file.writer.headers();
        let states: Vec<Arc<TrackState>> = tracks.iter().map(|track| track.state.clone()).collect();
        let samples_judged = Box::new(move |track: usize| states[track].progress.samples.load(Relaxed));
        let clocks = Clocks { now: clock::now, samples_judged };
        file.writer.limit =
            file.claimed.write_limit(file.kind, bytes / on_disk.max(1), &headers, clocks, hub);
    }
}

fn no_memory(cause: io::Error) -> Error {
    Error::io("cannot allocate the buffers; lower sample_history_depth")(cause)
}

/// The router, and what has been joined to it so far. Tracks are added first, and then outputs.
struct Wiring {
    router: Router,
    overflow: Overflow,
    tracks: Vec<TrackParts>,
    track_entries: Vec<TrackEntry>,
    files: Vec<FileParts>,
    file_entries: Vec<FileEntry>,
    detection_to_log: Arc<SharedTiming>,
}

impl Wiring {
    fn new(overflow: Overflow) -> Self {
        Self {
            router: Router::default(),
            overflow,
            tracks: Vec::new(),
            track_entries: Vec::new(),
            files: Vec::new(),
            file_entries: Vec::new(),
            detection_to_log: Arc::default(),
        }
    }

    /// Takes the track's memory. Returns the application's input, if rows are pushed.
    fn add_track(
        &mut self,
        open: OpenTrack,
        header: Header,
        rules: Rules,
        black_box: Option<&BlackBox>,
        settings: &Settings,
    ) -> Result<Option<Input>, Error> {
        let in_black_box = black_box.map(BlackBox::history);
        let history =
            History::new(header.layout(), open.depth, open.spare_rows, in_black_box).map_err(no_memory)?;
        let Supplier { source, input, ring } = match open.source {
            Some(source) => Supplier { source, input: None, ring: None },
            None => open_input_ring(&header, open.input_rows, black_box)?,
        };
        let mut poll = settings.poll_interval;
        if open.is_slow {
            // There may be dozens of slow tracks, and they need not wake many times between two samples.
            poll = poll.max(LONGEST_SLOW_POLL.min(Duration::from_nanos(header.period_ns / 2)));
        }
        let pace = Pace::new(poll, &*source, header.period_ns);
        let pace = if open.is_follower { pace.reopening_at_every_poll() } else { pace };
        // A live track must not meet a page fault. A replay's may, and then starts sooner.
        let backing = if source.info().is_replay { Backing::OnDemand } else { Backing::Present };
        let producer = self.router.add_track(open.queue, backing).map_err(no_memory)?;
        let outlet = Outlet::new(producer, &header, self.overflow);
        let patience = no_verdict::patience(header.period_ns, poll);
        let state = Arc::new(TrackState::new(header, ring, outlet.state()));
        let track = Track::new(state.clone(), history, rules, outlet);
        self.tracks.push(TrackParts { source, track, pace, is_pinned: open.is_pinned });
        self.track_entries.push(TrackEntry { state, patience, dials: Vec::new() });
        Ok(input)
    }

    fn add_subscribers(&mut self, hub: Arc<Hub>) {
        let headers = self.track_entries.iter().map(|track| Follower::new(&track.state.header)).collect();
        self.router.add_output(SubscriberOutput::new(hub, headers));
    }

    /// Adds a file that holds the first tracks, one for each of `queues`. The first file added is the one whose
    /// writes are timed.
    fn add_file(&mut self, kind: Kind, claimed: Claimed, queues: &[Shape]) -> Result<(), Error> {
        let mut intake = Intake::default();
        let counts = Arc::new(WriterCounts::default());
        let mut losses =
            Losses { track_outlets: Vec::new(), file_outlets: Vec::new(), writer: counts.clone() };
        let mut headers = Vec::new();
        for (number, (&queue, TrackEntry { state, .. })) in queues.iter().zip(&self.track_entries).enumerate()
        {
            let producer = intake.add_queue(queue, Backing::OnDemand).map_err(no_memory)?;
            let outlet = Outlet::new(producer, &state.header.get(), self.overflow);
            losses.track_outlets.push(state.outlet.clone());
            losses.file_outlets.push(outlet.state());
            self.router.add_output(FileOutput::new(TrackId(number), Follower::new(&state.header), outlet));
            headers.push(Follower::new(&state.header));
        }
        self.file_entries.push(FileEntry { kind, losses, doorbell: intake.doorbell() });
        let timer = self.files.is_empty().then(|| DetectionTimer::new(Timing::new(&self.detection_to_log)));
        let writer = WriterParts { headers, counts, timer, limit: None, saves: None };
        self.files.push(FileParts { kind, claimed, intake, writer });
        Ok(())
    }
}

/// A track's source. If that is an input ring, its other end and the ring itself come with it.
struct Supplier {
    source: Box<dyn Source>,
    input: Option<Input>,
    ring: Option<Arc<InputRing>>,
}

fn open_input_ring(header: &Header, rows: u64, black_box: Option<&BlackBox>) -> Result<Supplier, Error> {
    let backing = black_box.map_or(Backing::Present, BlackBox::input_ring);
    let (writer, reader) = InputRing::open(header.layout(), rows, backing).map_err(no_memory)?;
    let ring = reader.ring().clone();
    Ok(Supplier {
        source: Box::new(PushSource::new(reader)),
        input: Some(Input::new(writer)),
        ring: Some(ring),
    })
}
