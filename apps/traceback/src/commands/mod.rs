//! The command line. Each command has a file or a folder here, with its flags and the one function that runs it.

mod bench;
mod check;
mod cli;
mod client;
mod demo;
mod discover;
mod events;
mod explain;
mod export;
mod fetch;
mod flags_file;
mod init;
mod keep_args;
mod manual;
mod record;
mod recover;
mod repeats;
mod replay;
mod report;
mod rules_file;
mod sdk_log;
mod show;
mod suggest;
mod time_range;
mod verify;
mod watch;

use std::ffi::OsString;
use std::io::Write;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use crate::logging;
use cli::{Cli, Command};

/// Reads the process's arguments, and does what they say. With no command, that is to record.
pub fn run() -> Result<()> {
    let typed: Vec<OsString> = std::env::args_os().collect();
    let cli = parse_command_line(&typed)?;
    let warnings = repeats::check(Cli::command(), &typed)?;
    let log_warnings = || warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    if let Some(command) = cli.command {
        logging::start_direct(cli.record.log_level);
        log_warnings();
        return run_command(command);
    }
    let mut log = logging::start_queued(cli.record.log_level)?;
    log_warnings();
    let outcome = record::run(&cli.record);
    log.flush()?;
    outcome
}

/// The flags that were typed, with those of the file that `-j` names.
fn parse_command_line(typed: &[OsString]) -> Result<Cli> {
    let cli = Cli::parse_from(typed);
    let Some(path) = &cli.record.json else { return Ok(cli) };
    // The last use of a flag wins, so the file's flags go first, just after the program's name.
    let mut typed = typed.iter().cloned();
    let mut words: Vec<OsString> = Vec::from_iter(typed.next());
    words.extend(flags_file::read(path)?.into_iter().map(OsString::from));
    repeats::check(Cli::command(), &words).with_context(|| path.display().to_string())?;
    // A list of devices on the command line replaces the file's, and does not add to it.
    if !cli.record.devices.is_empty() {
        words.retain(|word| {
            !word.to_str().is_some_and(|word| word.starts_with("--device=") || word.starts_with("-d="))
        });
    }
    words.extend(typed);
    Cli::try_parse_from(words).map_err(|error| flags_file::blame(path, &error))
}

fn run_command(command: Command) -> Result<()> {
    match command {
        Command::Demo => demo::run(),
        Command::Explain(args) => explain::run(&args),
        Command::Watch(args) => watch::run(&args),
        Command::Devices(args) => discover::devices::run(&args),
        Command::Counters(args) => discover::counters::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Suggest(args) => suggest::run(&args),
        Command::Events(args) => events::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Recover(args) => recover::run(&args),
        Command::Status(args) => client::status(&args),
        Command::Trigger(args) => client::trigger(&args),
        Command::Fetch(args) => fetch::run(&args),
        Command::Reload(to) => client::reload(&to),
        Command::Manual { folder } => manual::write(&Cli::command(), &folder),
    }
}
