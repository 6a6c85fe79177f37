//! An engine's settings, and the ways to start it.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use traceback_diag_sampler::Source;
use traceback_eventlog::{HostClock, Stream, Timestamps};
use traceback_rules::RuleSet;

use super::config::{Config, Sampled};
use super::engine::Engine;
use super::handle::Handle;
use crate::error::Error;
use crate::feed::checked::Checked;
use crate::feed::counters::{Counters, SummingSource};
use crate::feed::node::{HOST, Node};
use crate::feed::push::Input;
use crate::feed::{Feed, TrackSpec};
use crate::output::notice::Notice;
use crate::output::target::Target;
use crate::run::plan::{RunPlan, TrackPlan};
use crate::run::settings::Settings;
use crate::run::start::{Started, start};
use crate::sync::outlet::Overflow;

const MAX_WORKERS: usize = 4096;
const LONGEST_POLL_INTERVAL: Duration = Duration::from_secs(3600);

/// Made by [`Engine::builder`]. Nothing is written unless an output is named.
#[must_use]
pub struct Builder {
    config: Config,
    settings: Settings,
    added: Vec<Added>,
}

/// Tracks beside those of the builder's own rules.
enum Added {
    Device { name: String, config: Config },
    Source { source: Box<dyn Source>, config: Config },
}

impl Engine {
    /// The first step to an engine.
    pub fn builder(config: Config) -> Builder {
        Builder { config, settings: Settings::default(), added: Vec::new() }
    }
}

impl Builder {
    /// Writes the recording here. An earlier run's becomes `NAME.1`.
    pub fn recording(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.recording = Some(Target::Path(path.into()));
        self
    }

    /// Writes the text log here. An earlier run's becomes `NAME.1`.
    pub fn text_log(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.text_log = Some(Target::Path(path.into()));
        self
    }

    /// Writes the recording to `out`, such as a socket, in place of a file. It is not rotated or bounded.
    pub fn recording_to(mut self, out: impl Write + Send + 'static) -> Self {
        self.settings.recording = Some(Target::Store(Box::new(Stream::new(out))));
        self
    }

    /// Writes the text log to `out`, such as standard output, in place of a file.
    pub fn text_log_to(mut self, out: impl Write + Send + 'static) -> Self {
        self.settings.text_log = Some(Target::Store(Box::new(Stream::new(out))));
        self
    }

    /// The form of the text log's first column. The default is DOCA's with a DOCA device.
    pub fn timestamps(mut self, form: Timestamps) -> Self {
        self.settings.timestamps = Some(form);
        self
    }

    /// Keeps the history and the input ring in this file, best on tmpfs, for [`recover`](crate::recover).
    /// An earlier run's becomes `NAME.1`. Eight are kept, and those of crashes before any other.
    pub fn black_box(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.black_box = Some(path.into());
        self
    }

    /// Bounds both outputs' files together, those of earlier runs included. The default is 1 GiB.
    pub fn max_disk(mut self, bytes: u64) -> Self {
        self.settings.max_disk_bytes = bytes;
        self
    }

    /// Bounds the bytes written to the outputs' files in any 24 hours, across restarts. A rule that has used
    /// its share keeps its markers and loses its rows. By default there is no bound.
    pub fn max_write(mut self, bytes: u64) -> Self {
        self.settings.max_write_bytes = Some(bytes);
        self
    }

    /// How often new rows are judged: by default every 20 ms, and more often where a source's ring needs it.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.settings.poll_interval = interval.min(LONGEST_POLL_INTERVAL);
        self
    }

    /// Makes the sampler wait for a slow output instead of dropping rows. For replays, not for live sources.
    pub fn wait_on_overflow(mut self, waits: bool) -> Self {
        self.settings.overflow = if waits { Overflow::Wait } else { Overflow::Drop };
        self
    }

    /// Keeps every sample in the recording, event or not.
    pub fn record_all(mut self, all: bool) -> Self {
        self.settings.record_all = all;
        self
    }

    /// Keeps every sample of this last stretch of time in memory, and older ones thinned: the *look-back*. Nothing of it
    /// is written until [`Handle::window`] or [`Handle::trigger_at`] asks.
    pub fn keep(mut self, time: Duration) -> Self {
        self.settings.keep = Some(time);
        self
    }

    /// Bounds the look-back's memory, of which a quarter is for thinned samples. The default is 384 MiB for each
    /// device, and the least is 1 MiB. It is taken as it is needed.
    pub fn keep_memory(mut self, bytes: u64) -> Self {
        self.settings.keep_memory = Some(bytes);
        self
    }

    /// Measures each counter's peaks and rates on every sample, for [`Handle::meters`].
    pub fn meters(mut self, has_meters: bool) -> Self {
        self.settings.has_meters = has_meters;
        self
    }

    /// Goes on with the look-back and the meters of an `earlier` engine, which must have stopped, so that a restart loses
    /// nothing of those.
    pub fn inherit(mut self, earlier: &Handle) -> Self {
        if let Some(run) = earlier.ended_run() {
            self.settings.inherited_look_back =
                run.look_back.as_ref().map(|look_back| look_back.shared.clone());
            self.settings.inherited_dials = run.dials_to_inherit();
        }
        self
    }

    /// Takes a DOCA device's counters from another owner, which may disturb it. Only at the first opening.
    pub fn force_ownership(mut self, force: bool) -> Self {
        self.settings.force_ownership = force;
        self
    }

    /// The CPUs for the engine's threads. By default they are the caller's; but if the caller is pinned to
    /// one, they are all the others.
    pub fn cpus(mut self, cpus: impl IntoIterator<Item = usize>) -> Self {
        self.settings.cpus = Some(cpus.into_iter().collect());
        self
    }

    /// Pins the sampler of the first track and of each DOCA Diag track, and no other thread, to this CPU.
    pub fn pin_sampler(mut self, cpu: usize) -> Self {
        self.settings.sampler_cpu = Some(cpu);
        self
    }

    /// Names the host that the samples are from. By default it is this one.
    pub fn host(mut self, name: &str) -> Self {
        self.settings.host = Some(name.to_owned());
        self
    }

    /// Stores that the UTC of the samples' host is `offset_ns` ahead of that of the host called `against`, give or take `error_ns`.
    pub fn host_clock(mut self, against: &str, offset_ns: i64, error_ns: u64) -> Self {
        self.settings.host_clock = Some(HostClock { against: against.to_owned(), offset_ns, error_ns });
        self
    }

    /// Stores a label, such as the rack, in the recording.
    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.settings.labels.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Gives the tracks of one device these labels, in place of the others.
    pub fn device_labels(mut self, device: &str, labels: impl IntoIterator<Item = (String, String)>) -> Self {
        self.settings.device_labels.insert(device.to_owned(), labels.into_iter().collect());
        self
    }

    /// Also records a device, or all that match a pattern, with counters and rules of their own. An event on any
    /// track captures them all.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use traceback_engine::{Config, Engine, Rule};
    /// let app = Config::new(Duration::from_micros(100), 1000).gauge("queue").rule(Rule::gt("full", "queue", 500));
    /// let nic = Config::new(Duration::from_millis(1), 100).counter("netdev:rx_bytes");
    /// let (engine, input) = Engine::builder(app).add_device("lo", nic).start_push()?;
    /// assert_eq!(engine.stop().tracks[1].run.device(), "lo");
    /// # Ok::<(), traceback_engine::Error>(())
    /// ```
    pub fn add_device(mut self, device: &str, config: Config) -> Self {
        self.added.push(Added::Device { name: device.to_owned(), config });
        self
    }

    /// Also records a source of your own, as one more track.
    pub fn add_source(mut self, source: impl Source + 'static, config: Config) -> Self {
        self.added.push(Added::Source { source: Box::new(source), config });
        self
    }

    /// Calls `subscriber` with each notice, on a thread of its own. One that is slow loses notices, and one
    /// that panics loses that notice; neither harms anything else.
    pub fn subscribe(mut self, subscriber: impl FnMut(&Notice) + Send + 'static) -> Self {
        self.settings.subscribers.push(Box::new(subscriber));
        self
    }

    /// Starts an engine that is fed by [`Input::push`].
    pub fn start_push(self) -> Result<(Engine, Input), Error> {
        let started = self.launch_own(|_| Feed::Push)?;
        let input = started.input.ok_or_else(|| Error::Config("the input ring was not made".to_owned()))?;
        Ok((Engine::new(started.threads), input))
    }

    /// Starts an engine that sums the [`Counters`] of this many workers, at most 4096, once a period.
    pub fn start_counters(self, workers: usize) -> Result<(Engine, Vec<Counters>), Error> {
        if workers > MAX_WORKERS {
            return Err(Error::Config(format!("{workers} workers are too many; the most is {MAX_WORKERS}")));
        }
        let set = self.config.clone().into_set(Sampled::ByProgram)?;
        let mut source = SummingSource::new(set.counters.len(), set.period_ns);
        let counters = (0..workers).map(|_| source.add_worker()).collect();
        let last_call = source.last_call();
        let started = self.launch_own(|_| Feed::Source(Box::new(source)))?;
        Ok((Engine::new(started.threads).with_last_call(last_call), counters))
    }

    /// Starts an engine on a device's DOCA or Linux counters. `device` is a PCI address, an RDMA name or an
    /// interface, and may be empty if all counters are the host's. Here `port=device` in an ID is that device's
    /// port. With any other start it is port 0.
    pub fn start_device(self, device: &str) -> Result<Engine, Error> {
        self.start_devices(&[device])
    }

    /// Starts an engine on several devices, each of which has these counters and rules. A name may be a pattern,
    /// such as `mlx5_*`. The host's own counters are read once.
    pub fn start_devices(self, devices: &[&str]) -> Result<Engine, Error> {
        let (plan, settings) = self.plan_devices(Some(devices))?;
        Ok(Engine::new(start(plan, settings)?.threads))
    }

    /// Starts an engine on a source of your own.
    ///
    /// ```
    /// # use std::time::Duration;
    /// use traceback_engine::{Config, Engine, Next, Reply, Source, SourceError, SourceInfo, now_ns};
    ///
    /// struct Countdown(u64);
    ///
    /// impl Source for Countdown {
    ///     fn info(&self) -> SourceInfo {
    ///         SourceInfo::default()
    ///     }
    ///
    ///     fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
    ///         rows[..3].copy_from_slice(&[self.0, now_ns(), 9 - self.0]);
    ///         self.0 += 1;
    ///         Ok(Reply::new(1, if self.0 < 10 { Next::Now } else { Next::Never }))
    ///     }
    /// }
    ///
    /// let config = Config::new(Duration::from_millis(1), 4).gauge("left");
    /// assert_eq!(Engine::builder(config).start_source(Countdown(0))?.wait().samples, 10);
    /// # Ok::<(), traceback_engine::Error>(())
    /// ```
    pub fn start_source(self, source: impl Source + 'static) -> Result<Engine, Error> {
        let started = self.launch_own(|set| checked(Box::new(source), set))?;
        Ok(Engine::new(started.threads))
    }

    /// Makes every check of [`Builder::start_device`] that needs no device or file, and starts nothing.
    /// Returns the most bytes that the engine's buffers would take.
    pub fn check(self) -> Result<u64, Error> {
        Ok(self.preview(None)?.tracks.iter().map(|track| track.buffer_bytes).sum())
    }

    /// As [`Builder::check`], but tells the tracks that these `devices` would have. With `None`, it assumes one device
    /// that has every counter.
    pub fn preview(self, devices: Option<&[&str]>) -> Result<Preview, Error> {
        let (plan, _) = self.plan_devices(devices)?;
        let sources = plan.sources();
        let preview_of = |(TrackPlan { spec, buffer_bytes, .. }, sources)| TrackPreview {
            device: spec.device.filter(|device| device != HOST).unwrap_or_default(),
            sources,
            set: spec.set,
            buffer_bytes,
        };
        Ok(Preview {
            tracks: plan.tracks.into_iter().zip(sources).map(preview_of).collect(),
            warnings: plan.warnings,
            keep_memory: plan.look_back.map(|limits| limits.bytes),
        })
    }

    fn plan_devices(self, devices: Option<&[&str]>) -> Result<(RunPlan, Settings), Error> {
        let set = self.config.into_set(Sampled::ByDevices)?;
        let node = match devices {
            Some(devices) => Node::fit(&set, devices, self.settings.force_ownership)?,
            None => Node::unfitted(&set),
        };
        Ok((plan(node.tracks()?, Some(node), self.added, &self.settings)?, self.settings))
    }

    /// Starts a run whose first track a program feeds.
    fn launch_own(self, feed_for: impl FnOnce(&RuleSet) -> Feed) -> Result<Started, Error> {
        let set = self.config.into_set(Sampled::ByProgram)?;
        let own = TrackSpec::of_program(feed_for(&set), set)?;
        start(plan(vec![own], None, self.added, &self.settings)?, self.settings)
    }
}

/// What [`Builder::preview`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Preview {
    /// In the run's order.
    pub tracks: Vec<TrackPreview>,
    /// What would be left out or changed.
    pub warnings: Vec<String>,
    /// The most memory that the look-back would take, if there is one.
    pub keep_memory: Option<u64>,
}

/// One track of a [`Preview`].
#[derive(Debug)]
#[non_exhaustive]
pub struct TrackPreview {
    /// It is empty if none was named, or if the counters are the host's.
    pub device: String,
    /// The sources of its counters.
    pub sources: String,
    /// Its period, depth, counters and rules. This type is of `traceback-rules`, whose API may change.
    pub set: RuleSet,
    /// The most that its buffers would take.
    pub buffer_bytes: u64,
}

fn checked(source: Box<dyn Source>, set: &RuleSet) -> Feed {
    Feed::Source(Box::new(Checked::new(source, set.counters.len())))
}

/// Plans a run of `tracks`, which were made from the builder's own rules, and of those that were `added`.
fn plan(
    mut tracks: Vec<TrackSpec>,
    node: Option<Node>,
    added: Vec<Added>,
    settings: &Settings,
) -> Result<RunPlan, Error> {
    let mut warnings = node.as_ref().map(|node| node.warnings.clone()).unwrap_or_default();
    for added in added {
        match added {
            Added::Device { name, config } => {
                let node =
                    Node::fit(&config.into_set(Sampled::ByDevices)?, &[&name], settings.force_ownership)?;
                tracks.extend(node.tracks()?);
                warnings.extend(node.warnings);
            }
            Added::Source { source, config } => {
                let set = config.into_set(Sampled::ByProgram)?;
                tracks.push(TrackSpec::of_program(checked(source, &set), set)?);
            }
        }
    }
    RunPlan::new(tracks, node, warnings, settings)
}
