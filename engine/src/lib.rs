//! A flight recorder for counters: it keeps a history, judges rules on every sample, and writes the rows
//! around each event to a recording.
//!
//! An engine sizes its buffers when it starts. After that, the calls meant for a poll loop ([`Input::push`],
//! [`Counters::add`], [`Handle::trigger`]) are wait-free, and make no allocation or system call. Nothing
//! downstream can stall them: what has no room is dropped, counted, and marked as a gap. The engine never
//! prints, exits or installs a signal handler.
//!
//! ```
//! use std::time::Duration;
//! use traceback_engine::{Config, Engine, Rule, now_ns};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("events.tbr");
//! let config = Config::new(Duration::from_micros(100), 1000)
//!     .gauge("queue_depth")
//!     .counter("drops")
//!     .rule(Rule::inc_gt("packets dropped", "drops", 1));
//! let (engine, mut input) = Engine::builder(config).recording(path).start_push()?;
//! for drops in [0, 0, 5, 5] {
//!     input.push(now_ns(), &[17, drops])?;
//! }
//! let summary = engine.stop();
//! assert_eq!((summary.samples, summary.events), (4, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each folder imports only from those below it in this list.
//
// api     what a program calls
// run     starts, reloads and stops a list of tracks with their outputs
// feed    the ways in which rows reach a track
// track   one source, with its history and its rules
// route   takes every track's stream to every output
// output  the recording, the text log, the subscribers and the look-back
// sync    the queues and rings between threads
mod api;
mod error;
mod feed;
mod output;
mod route;
mod run;
mod sync;
mod track;

pub use api::builder::{Builder, Preview, TrackPreview};
pub use api::config::Config;
pub use api::engine::Engine;
pub use api::handle::Handle;
pub use api::rule::Rule;
pub use api::window::{Held, Span, Window};
pub use error::{Error, LookBackError, TriggerError};
pub use feed::counters::Counters;
pub use feed::push::{Input, PushError};
pub use output::notice::{Event, Notice};
pub use output::run_info::RunInfo;
pub use run::look_back::LookBackStats;
pub use run::meters::{Meter, PeakRate, RateBin};
pub use run::no_verdict::{NoVerdict, NoVerdictCause};
pub use run::recover::recover;
pub use run::stats::{RuleStats, Stats, TrackStats, WriteStats};
pub use sync::timing::Latency;
pub use traceback_diag_sampler::{
    Clock, ClockKind, Next, Reply, Source, SourceError, SourceInfo, Timing, host_ns as now_ns,
};
pub use traceback_eventlog::Timestamps;
pub use track::state::SourceState;
