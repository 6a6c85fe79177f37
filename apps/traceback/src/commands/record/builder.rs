//! Turns the recorder's flags into an engine that is ready to start.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use anyhow::Result;
use traceback_engine::{Builder, Config, Engine, Timestamps};
use traceback_rules::RuleSet;

use super::args::{Args, Overflow, TimestampForm};
use super::cpus::Placement;
use crate::usage::usage;

/// An engine with these rules, and with the outputs, limits and CPUs that the flags ask for.
pub fn from_flags(args: &Args, rules: &RuleSet, placement: &Placement) -> Result<Builder> {
    let mut builder = Engine::builder(Config::from(rules.clone()))
        .max_disk(args.max_disk.as_u64())
        .poll_interval(args.poll_interval)
        .wait_on_overflow(args.on_overflow == Overflow::Wait)
        .record_all(args.record_all)
        .meters(args.has_metrics())
        .cpus(placement.others.clone());
    if let Some(name) = &args.fleet.hostname {
        builder = builder.host(name);
    }
    builder = args.keep.apply_to(builder);
    builder = with_text_log(builder, args)?;
    builder = with_recording(builder, args)?;
    if let Some(size) = args.max_write.0 {
        builder = builder.max_write(size.as_u64());
    }
    if let Some(path) = &args.black_box {
        builder = builder.black_box(path);
    }
    if let Some(form) = args.timestamps {
        builder = builder.timestamps(match form {
            TimestampForm::Doca => Timestamps::Doca,
            TimestampForm::Ns => Timestamps::Ns,
        });
    }
    if let Some(cpu) = placement.sampler {
        builder = builder.pin_sampler(cpu);
    }
    Ok(builder)
}

fn with_text_log(builder: Builder, args: &Args) -> io::Result<Builder> {
    match args.text_log() {
        Some(path) if path == "-" => {
            // A descriptor of its own gets the engine past the line buffer and the lock of `io::stdout`.
            let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
            Ok(builder.text_log_to(stdout))
        }
        Some(path) => Ok(builder.text_log(path)),
        None => Ok(builder),
    }
}

fn with_recording(builder: Builder, args: &Args) -> Result<Builder> {
    match args.recording() {
        Some(path) if path.as_path() == "-" => Err(usage("--recording takes a path or none, not -")),
        Some(path) => Ok(builder.recording(path)),
        None if args.record_all => Err(usage("--record-all needs a recording; drop --recording none")),
        None => Ok(builder),
    }
}
