//! The commands. Each one's flags stand beside its code.

use std::time::Duration;

use clap::{ArgAction, Parser, Subcommand};

use crate::fleet::client;
use crate::{check, discover, events, export, init, record, recover, replay, report, show, suggest, verify};

/// A flight recorder for network counters.
///
/// With no command it records: it samples a device, judges the rules on every sample, and keeps the
/// history around each event. Try `traceback demo`.
#[derive(Parser)]
#[command(name = "traceback", version, disable_version_flag = true)]
#[command(args_conflicts_with_subcommands = true, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub record: record::Args,
    /// Print the version
    #[arg(short = 'v', long, short_alias = 'V', action = ArgAction::Version)]
    version: (),
}

#[derive(Subcommand)]
pub enum Command {
    /// Record a few bursts on the loopback interface; needs no root, hardware or set-up
    Demo,
    /// List the devices, with all their names and what can be read from each
    Devices(discover::DevicesArgs),
    /// List the known counters, or a device's
    Counters(discover::CountersArgs),
    /// Write a commented starter rules file
    Init(init::Args),
    /// Validate a rules file, and say each rule in plain words
    Check(check::Args),
    /// Run rules over earlier data
    Replay(replay::Args),
    /// Suggest rules from a normal period's data
    Suggest(suggest::Args),
    /// List the events in recordings or text logs
    Events(events::Args),
    /// Show one event, and what moved first
    Show(show::Args),
    /// Write an HTML page with charts of each event
    Report(report::Args),
    /// Write the rows in another format
    Export(export::Args),
    /// Check every byte of recordings
    Verify(verify::Args),
    /// Turn a black box into a recording
    Recover(recover::Args),
    /// Ask a running recorder how it is
    Status(client::StatusArgs),
    /// Make a running recorder capture now
    Trigger(client::TriggerArgs),
    /// Make a running recorder read its rules file again
    Reload(client::To),
    /// Write the man pages and shell completions, for packaging
    #[command(hide = true)]
    Manual { folder: std::path::PathBuf },
}

/// A time with a unit.
pub fn interval(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(interval) if interval.is_zero() => Err("it must be more than zero".to_owned()),
        other => other.map_err(|error| format!("{error}; write it like 500us, 20ms, 10s or 2h")),
    }
}

/// A time with a unit, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    interval(&if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_owned() })
}
