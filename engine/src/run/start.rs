//! Starts a run's threads, then its devices, and last its files.
//!
//! The threads come first, because a small ring in a device fills in milliseconds. Each then waits for what
//! it lacks: a sampler for its started source, and a writer for the order to open its file. If the start fails, that
//! never comes, and the thread ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};
use std::sync::mpsc::{self, Sender};

use traceback_diag_sampler::{Source, SourceError};
use traceback_eventlog::disk::Kind;

use super::assemble::{FileParts, Parts, TrackParts, assemble};
use super::box_keeper::BoxKeeper;
use super::cpus::move_to_engines_cpus;
use super::opening::{self, Foreman};
use super::plan::RunPlan;
use super::settings::Settings;
use super::threads::{Threads, WriterThread};
use super::worker::Worker;
use crate::error::Error;
use crate::feed::push::Input;
use crate::output::notice::Notice;
use crate::output::target::name_of;
use crate::output::writer::Writer;
use crate::track::punctual;
use crate::track::sampler::Sampler;
use crate::track::watcher::Watcher;

pub(crate) struct Started {
    pub threads: Threads,
    /// The application's end of the input ring, if rows are pushed.
    pub input: Option<Input>,
}

pub(crate) fn start(plan: RunPlan, mut settings: Settings) -> Result<Started, Error> {
    // Threads inherit their CPUs, and memory comes from the NUMA node that first touches it. So everything
    // is made on a thread that has the engine's CPUs, and the caller's own are left alone.
    let setup = std::thread::Builder::new().name("tb-setup".into()).spawn(move || {
        move_to_engines_cpus(&settings)?;
        let parts = assemble(plan, &mut settings)?;
        launch(parts, &settings)
    });
    match setup.map_err(Error::io("cannot start a thread"))?.join() {
        Ok(outcome) => outcome,
        Err(_) => Err(SourceError::Failed("the source panicked as it started".to_owned()).into()),
    }
}

fn launch(parts: Parts, settings: &Settings) -> Result<Started, Error> {
    // This is declared first, and so dropped last. On an error, the queues and channels below are gone by
    // then, which lets the threads end.
    let mut threads = Threads::new(parts.run.clone());
    let Parts { run, tracks, router, files, subscribers, keeper, input, black_box } = parts;

    for subscriber in subscribers {
        threads.subscribers.push(Worker::spawn("tb-subscriber", move || subscriber.run())?);
    }
    let mut foremen = Vec::new();
    for file in files {
        foremen.push(spawn_writer(&mut threads, file)?);
    }
    threads.router = Some(Worker::guarded("tb-router", &run, move || router.run())?);
    if let Some(keeper) = keeper {
        threads.keeper = Some(Worker::guarded("tb-keeper", &run, move || keeper.run())?);
    }
    let samplers_left = Arc::new(AtomicUsize::new(tracks.len()));
    let mut unstarted_sources = Vec::new();
    for track in tracks {
        unstarted_sources.push(spawn_sampler(
            &mut threads,
            track,
            settings.sampler_cpu,
            samplers_left.clone(),
        )?);
    }

    for source in unstarted_sources {
        source.start()?;
    }
    opening::take_step(&mut foremen)?;
    // This is the last thing that can refuse the start, so nothing has to put the earlier boxes back.
    if let Some(black_box) = black_box {
        threads.box_keeper = Some(BoxKeeper::install(black_box, run.hub.clone())?);
    }
    opening::take_step(&mut foremen)?;
    Ok(Started { threads, input })
}

/// A source whose sampler waits for it.
struct UnstartedSource {
    source: Box<dyn Source>,
    to_sampler: Sender<Box<dyn Source>>,
}

impl UnstartedSource {
    fn start(mut self) -> Result<(), Error> {
        self.source.start()?;
        // The sampler is gone only if it has panicked, and that is reported as a fault.
        let _ = self.to_sampler.send(self.source);
        Ok(())
    }
}

/// The last sampler to end, by the count in `samplers_left`, tells the subscribers.
fn spawn_sampler(
    threads: &mut Threads,
    parts: TrackParts,
    sampler_cpu: Option<usize>,
    samplers_left: Arc<AtomicUsize>,
) -> Result<UnstartedSource, Error> {
    let TrackParts { source, track, pace, is_pinned } = parts;
    let sampler_cpu = sampler_cpu.filter(|_| is_pinned);
    // Each track of a replay ends with its own data. Any other source that ends, ends the run.
    let run_to_end = (!source.info().is_replay).then(|| threads.run.clone());
    let hub = threads.run.hub.clone();
    // An input ring cannot block, and a replay may wait for its input as long as it likes.
    let may_hang = !track.is_pushed() && !source.info().is_replay;
    if may_hang {
        let watcher = Watcher::new(&track, hub.clone());
        threads.watchers.push(Worker::guarded("tb-watcher", &threads.run, move || watcher.run())?);
    }
    let (to_sampler, started_source) = mpsc::channel();
    let worker = Worker::guarded("tb-sampler", &threads.run, move || {
        if let Some(id) = sampler_cpu
            && !core_affinity::set_for_current(core_affinity::CoreId { id })
        {
            hub.warn(format!("cannot pin the sampler to CPU {id}"));
        }
        punctual::wake_on_time();
        let Ok(source) = started_source.recv() else { return };
        Sampler::new(source, track, hub.clone(), pace).run();
        if let Some(run) = run_to_end {
            run.stop_tracks();
        }
        if samplers_left.fetch_sub(1, AcqRel) == 1 {
            hub.tell(&Notice::Stopped);
        }
    })?;
    threads.samplers.push(worker);
    Ok(UnstartedSource { source, to_sampler })
}

fn spawn_writer(threads: &mut Threads, parts: FileParts) -> Result<Foreman, Error> {
    let FileParts { kind, claimed, mut intake, writer } = parts;
    let name = match kind {
        Kind::Recording => "tb-writer",
        Kind::Text => "tb-text",
    };
    let run = threads.run.clone();
    let (foreman, opening) = opening::prepare(kind, claimed);
    let worker = Worker::guarded(name, &threads.run, move || {
        let counts = writer.counts.clone();
        if let Some(file) = opening.open(&run, &writer) {
            let mut writer = Writer::new(file, writer);
            intake.serve(&mut writer);
            if let Err(error) = writer.finish() {
                run.add_fault(format!("the {} could not be finished: {error}", name_of(kind)));
            }
        }
        counts.pulse.end();
    })?;
    threads.writers.push(WriterThread { kind, worker });
    Ok(foreman)
}
