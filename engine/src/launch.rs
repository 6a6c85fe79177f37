//! Starts an engine. The order keeps a refused start harmless: check, claim the paths, open the device,
//! take the memory, start the device, and only then move the earlier run's files.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Instant;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use traceback_eventlog::disk::{Budget, Kind};
use traceback_eventlog::{Header, Timestamps};
use traceback_rules::{Backend, Evaluator, RuleSet};

use crate::black_box::BlackBox;
use crate::builder::Settings;
use crate::capture::{Detector, Rules};
use crate::describe::{self, MAX_HEADER_BYTES, header_bytes};
use crate::device::Wanted;
use crate::engine::{Threads, Worker};
use crate::history::History;
use crate::input::InputRing;
use crate::notice::{Hub, Inbox};
use crate::outlet::Outlet;
use crate::outputs::{Claimed, claim_place};
use crate::queue::queue;
use crate::sampler::Sampler;
use crate::shared::{InForce, Progress, Shared, Tally};
use crate::stage::Stage;
use crate::{Engine, Error, Input, Notice, Source};

const MAX_BUFFER_BYTES: u64 = 2 << 30;
/// The queue holds a full history and a second of rows, that second within these bounds.
const QUEUED_SECOND_BYTES: (u64, u64) = (16 << 20, 256 << 20);

pub(crate) enum Feed {
    Push,
    Device(String, Wanted),
    Source(Box<dyn Source>),
}

pub(crate) struct Plan {
    header: Header,
    header_bytes: u64,
    queue_words: usize,
    input_rows: u64,
    pub bytes: u64,
}

/// Sizes everything, and refuses what passes a limit, before anything is allocated.
pub(crate) fn plan(feed: &Feed, set: &RuleSet, settings: &Settings) -> Result<Plan, Error> {
    let is_doca = matches!(feed, Feed::Device(_, Wanted::Doca(_)));
    let header = Header {
        masked: match feed {
            Feed::Source(source) => source.info().masked,
            Feed::Device(..) => !is_doca,
            Feed::Push => false,
        },
        timestamps: settings.timestamps.unwrap_or(if is_doca { Timestamps::Doca } else { Timestamps::Ns }),
        record_all: settings.record_all,
        labels: settings.labels.clone(),
        ..describe::header(set)
    };
    let row = 8 * header.width() as u64;
    let history = History::capacity_for(set.depth) as u64 * row;
    let queue =
        history + (1_000_000_000 / set.period_ns * row).clamp(QUEUED_SECOND_BYTES.0, QUEUED_SECOND_BYTES.1);
    let input_rows =
        if matches!(feed, Feed::Push) { InputRing::capacity_for(set.period_ns, header.width()) } else { 0 };
    // The text log has a queue and a history of its own.
    let bytes = (history + queue) * (1 + u64::from(settings.text_log.is_some())) + input_rows * row;
    if bytes > MAX_BUFFER_BYTES {
        return Err(Error::Config(format!(
            "sample_history_depth: {} needs {} MiB of buffers with these counters, and the most is 2 GiB; lower it",
            set.depth,
            bytes >> 20
        )));
    }
    let header_bytes = header_bytes(&header);
    if header_bytes > MAX_HEADER_BYTES {
        return Err(Error::Config("the rules and labels take over 15 MiB to describe; use fewer".to_owned()));
    }
    let least = Budget::least(header_bytes, header.width());
    if settings.max_disk < least {
        let given = settings.max_disk;
        return Err(Error::Config(format!(
            "--max-disk: {given} bytes are too few for these rules; give {least} or more"
        )));
    }
    Ok(Plan { header, header_bytes, queue_words: (queue / 8) as usize, input_rows, bytes })
}

pub(crate) fn launch(feed: Feed, set: RuleSet, settings: Settings) -> Result<(Engine, Option<Input>), Error> {
    let plan = plan(&feed, &set, &settings)?;
    // Threads inherit their CPUs, and memory comes from the node that touches it. So all is made on a
    // thread that has the engine's CPUs, and the caller's are left alone.
    let setup = std::thread::Builder::new().name("tb-setup".into()).spawn(move || {
        take_cpus(&settings)?;
        assemble(feed, set, settings, plan)
    });
    let outcome = setup.map_err(Error::io("cannot start a thread"))?.join();
    outcome.unwrap_or_else(|_| {
        Err(crate::SourceError::Failed("the source panicked as it started".to_owned()).into())
    })
}

fn run_on(cpus: impl IntoIterator<Item = usize>) -> bool {
    let mut set = CpuSet::new();
    cpus.into_iter().filter(|&cpu| cpu < CpuSet::MAX_CPU).for_each(|cpu| set.set(cpu));
    sched_setaffinity(None, &set).is_ok()
}

fn take_cpus(settings: &Settings) -> Result<(), Error> {
    let inherited =
        sched_getaffinity(None).map_err(|errno| Error::io("cannot read the CPU affinity")(errno.into()))?;
    let own = || (0..CpuSet::MAX_CPU).filter(|&cpu| inherited.is_set(cpu));
    if let Some(cpu) = settings.sampler_cpu.filter(|&cpu| !run_on([cpu])) {
        return Err(Error::Config(format!(
            "CPU {cpu} is not available; this process has {:?}",
            own().collect::<Vec<_>>()
        )));
    }
    match &settings.cpus {
        Some(cpus) if !run_on(cpus.iter().copied()) => {
            Err(Error::Config(format!("none of CPUs {cpus:?} is available")))
        }
        Some(_) => Ok(()),
        None => {
            // Where the caller's CPU is the only one, it has to do.
            let _ = (inherited.count() == 1
                && run_on((0..CpuSet::MAX_CPU).filter(|&cpu| !inherited.is_set(cpu))))
                || run_on(own());
            Ok(())
        }
    }
}

fn assemble(
    feed: Feed,
    set: RuleSet,
    mut settings: Settings,
    plan: Plan,
) -> Result<(Engine, Option<Input>), Error> {
    let Plan { mut header, header_bytes, queue_words, input_rows, .. } = plan;
    let (width, no_memory) =
        (header.width(), || Error::io("cannot allocate the buffers; lower sample_history_depth"));
    let text_log = settings.text_log.take().map(|target| target.claim(&[])).transpose()?;
    let recording = settings.recording.take().map(|target| target.claim(&[&text_log])).transpose()?;
    let box_place =
        settings.black_box.as_ref().map(|path| claim_place(path, &[&text_log, &recording])).transpose()?;

    let opened = match feed {
        Feed::Push => None,
        Feed::Device(name, wanted) => Some(wanted.open(&name, set.period_ns, settings.force)?),
        Feed::Source(source) => Some(source),
    };
    let info = opened.as_ref().map(|source| source.info());
    header.device = info.as_ref().map_or("application", |info| &info.device).to_owned();
    header.defuse();
    let header = Arc::new(header);

    let black_box = box_place.map(|place| BlackBox::create(place, &header, input_rows)).transpose()?;
    let history = History::new(width, set.depth, black_box.as_ref()).map_err(no_memory())?;
    let (mut source, input, ring): (Box<dyn Source>, _, _) = match opened {
        Some(source) => (source, None, None),
        None => {
            let backing = black_box.as_ref().map(BlackBox::input);
            let (input, source) = InputRing::open(width, input_rows, backing).map_err(no_memory())?;
            let ring = source.ring.clone();
            (Box::new(source), Some(input), Some(ring))
        }
    };
    let (mut to_writer, from_sampler) = queue(queue_words, width, true).map_err(no_memory())?;
    let text_queue =
        text_log.as_ref().map(|_| queue(queue_words, width, false)).transpose().map_err(no_memory())?;
    let tallies: Vec<Arc<Tally>> =
        (0..set.rules.len() as u32).map(|id| Arc::new(Tally { id, ..Tally::default() })).collect();
    let evaluator = Evaluator::new(&set, header.masked, Backend::best());
    let rules = Rules { evaluator, tallies: tallies.clone(), unchanged: Vec::new(), reloads: 0 };

    let (mut hub, mut subscribers) = (Hub::default(), Vec::new());
    for subscriber in settings.subscribers {
        let inbox = Inbox::new();
        let own = inbox.clone();
        let worker = Worker::spawn("tb-subscriber", move || own.serve(subscriber))?;
        hub.add(inbox, worker.thread());
        subscribers.push(worker);
    }
    let hub = Arc::new(hub);
    let [text_path, recording_path] =
        [&text_log, &recording].map(|claimed| claimed.as_ref().and_then(Claimed::path));
    let warn = {
        let hub = hub.clone();
        Arc::new(move |message| hub.warn(message))
    };
    let budget = Arc::new(Budget::new(settings.max_disk, header_bytes, text_path, recording_path, warn));

    let rule_count = set.rules.len();
    let shared = Arc::new(Shared {
        started: Instant::now(),
        period_ns: set.period_ns,
        depth: set.depth,
        has_recording: recording.is_some(),
        has_text_log: text_log.is_some(),
        stopping: AtomicBool::new(false),
        threads: OnceLock::new(),
        header: Mutex::new(header.clone()),
        header_changes: AtomicU64::new(0),
        in_force: Mutex::new(InForce { set, tallies, reloads: 0 }),
        reloads: Default::default(),
        triggers: Default::default(),
        input: ring,
        hub,
        budget,
        progress: Progress { latest: (0..width).map(|_| AtomicU64::new(0)).collect(), ..Progress::default() },
        losses: Default::default(),
        timings: Default::default(),
        faults: Mutex::default(),
    });

    // The threads are ready before the device starts, because a small ring fills in milliseconds. Each
    // waits for what it lacks, and ends if that never comes.
    let ((give_source, source_given), (give_recording, recording_given)) = (mpsc::channel(), mpsc::channel());
    let (give_text_log, text_log_given) = mpsc::channel();
    // From the last stage to the first: if one cannot start, dropping its queue ends those after it.
    let give_up: [Arc<AtomicBool>; 2] = Default::default();
    let outlet = |producer, give_up: &Arc<AtomicBool>| {
        Outlet::new(producer, width, rule_count, settings.waits, give_up.clone())
    };
    let (mut text, mut forward) = (None, None);
    if let Some((mut producer, consumer)) = text_queue {
        let stage = Stage::new(shared.clone(), Kind::Text, None);
        let worker =
            text.insert(Worker::guarded("tb-text", &shared, move || stage.run(&text_log_given, consumer))?);
        producer.set_consumer(worker.unparker());
        forward = Some(outlet(producer, &give_up[0]));
    }
    let stage = Stage::new(shared.clone(), Kind::Recording, forward);
    let writer = Worker::guarded("tb-writer", &shared, move || stage.run(&recording_given, from_sampler))?;
    to_writer.set_consumer(writer.unparker());
    let detector = Detector::new(rules, outlet(to_writer, &give_up[1]), width, settings.record_all);
    let sampler = Sampler::prepare(shared.clone(), source.info().backlog, history, detector, settings.poll);
    let hub = shared.hub.clone();
    let sampler = Worker::guarded("tb-sampler", &shared, move || {
        if let Some(id) =
            settings.sampler_cpu.filter(|&id| !core_affinity::set_for_current(core_affinity::CoreId { id }))
        {
            hub.warn(format!("cannot pin the sampler to CPU {id}"));
        }
        let Ok(source) = source_given.recv() else { return };
        sampler(source).run();
        drop(black_box);
        hub.post(&Notice::Stopped);
    })?;
    shared.threads.get_or_init(|| [&sampler, &writer].into_iter().chain(&text).map(Worker::thread).collect());
    let engine = Engine::new(shared.clone(), Threads { sampler, writer, text, subscribers, give_up });

    // Declared after the engine, so that on an error these go first and let its threads end.
    let (give_source, outputs) =
        (give_source, [(recording, Kind::Recording, give_recording), (text_log, Kind::Text, give_text_log)]);
    source.start()?;
    let _ = give_source.send(source);
    for (claimed, kind, give) in outputs {
        let _ = give.send(
            claimed
                .map(|claimed| claimed.open(kind, header.clone(), &shared.budget, &shared.hub))
                .transpose()?,
        );
    }
    Ok((engine, input))
}
