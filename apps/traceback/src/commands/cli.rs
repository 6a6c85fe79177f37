//! The list of commands. Each one's flags stand beside its code.
//!
//! Here and on every struct of flags, clap makes the doc comments into `--help` and the man pages.

use clap::{ArgAction, Parser, Subcommand};

use super::{
    bench, check, client, discover, events, explain, export, fetch, init, record, recover, replay, report,
    show, suggest, verify, watch,
};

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
    /// Record and explain a fault on the loopback interface; needs no root, hardware or set-up
    Demo,
    /// Say what broke, where, and how that is known, from files or from running recorders
    Explain(explain::Args),
    /// Show rates, peaks, rules and events live, as top does
    Watch(watch::Args),
    /// List the devices, with all their names and what can be read from each
    Devices(discover::devices::Args),
    /// List the known counters, or a device's
    Counters(discover::counters::Args),
    /// Write a commented starter rules file
    Init(init::Args),
    /// Validate a rules file, and say each rule in plain words
    Check(check::Args),
    /// Measure a device: the shortest period that it holds, the cost of a query, and the CPU used
    Bench(bench::Args),
    /// Run rules over earlier data
    Replay(replay::Args),
    /// Suggest rules from a normal period's data
    Suggest(suggest::Args),
    /// List the events in recordings or text logs
    Events(events::Args),
    /// Show one event and what moved first, or a span of time
    Show(show::Args),
    /// Write an HTML page that shows each incident, with the charts that prove it
    Report(report::Args),
    /// Write the rows in another format
    Export(export::Args),
    /// Check every byte of recordings
    Verify(verify::Args),
    /// Turn a black box into a recording
    Recover(recover::Args),
    /// Ask a running recorder how it is
    Status(client::StatusArgs),
    /// Make a running recorder capture now, or save a past span
    Trigger(client::TriggerArgs),
    /// Copy the last minutes out of running recorders
    Fetch(fetch::Args),
    /// Make a running recorder read its rules file again
    Reload(client::To),
    /// Write the man pages and shell completions, for packaging
    #[command(hide = true)]
    Manual { folder: std::path::PathBuf },
}
