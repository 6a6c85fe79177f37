//! What tells a site's own systems that an event happened. All of it is off unless asked for, and runs on
//! threads that the sampler and the writer never wait for.

pub mod client;
pub mod http;
mod label_file;
pub mod labels;
mod metrics;
pub mod otlp;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::thread::{CpuSet, sched_setaffinity};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Fleet")]
pub struct Args {
    /// DOCA's level_labels.ini [default: from its two standard places, if present]
    #[arg(long, value_name = "FILE|none")]
    labels: Option<PathBuf>,
    /// One more label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = labels::pair)]
    label: Vec<(String, String)>,
    /// Serve metrics, events and control over HTTP; may be repeated
    #[arg(long, value_name = "IP:PORT|unix:PATH")]
    listen: Vec<http::Address>,
    /// The bearer token that TCP clients need for all but /metrics and /healthz
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Send each begin and end to an OTLP/HTTP collector [default URL: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    pub otlp: Option<Option<String>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread, and so any that it starts, at a low priority and off the sampler's CPU.
pub fn spawn_aside(
    name: &str,
    sampler_cpu: Option<usize>,
    work: impl FnOnce() + Send + 'static,
) -> std::io::Result<()> {
    let aside = move || {
        let _ = rustix::process::nice(10);
        let mut cpus = rustix::thread::sched_getaffinity(None).unwrap_or_default();
        sampler_cpu.filter(|&cpu| cpu < CpuSet::MAX_CPU).inspect(|&cpu| cpus.unset(cpu));
        // With one CPU this fails, and the priority has to do.
        let _ = sched_setaffinity(None, &cpus);
        work();
    };
    std::thread::Builder::new().name(name.to_owned()).spawn(aside).map(drop)
}
