//! The `traceback` program. Exit status: 0 done, 1 failed, 2 bad usage or rules file.
#![forbid(unsafe_code)]

mod allowance;
mod analysis;
mod check;
mod cli;
mod demo;
mod discover;
mod events;
mod export;
mod flags_file;
mod fleet;
mod init;
mod manual;
mod quantity;
mod read;
mod record;
mod recover;
mod replay;
mod report;
mod rules_file;
mod show;
mod suggest;
mod terminal;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use cli::{Cli, Command};

/// A mistake in what the user asked for, rather than a failure to do it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let log = terminal::start_logging(cli.record.log_level, cli.command.is_none())?;
    let outcome = match cli.command {
        None => record::run(&cli.record),
        Some(Command::Init(args)) => init::run(&args),
        Some(Command::Devices(args)) => discover::devices(&args),
        Some(Command::Counters(args)) => discover::counters(&args),
        Some(Command::Check(args)) => check::run(&args),
        Some(Command::Replay(args)) => replay::run(&args),
        Some(Command::Suggest(args)) => suggest::run(&args),
        Some(Command::Show(args)) => show::run(&args),
        Some(Command::Report(args)) => report::run(&args),
        Some(Command::Recover(args)) => recover::run(&args),
        Some(Command::Status(args)) => fleet::client::status(&args),
        Some(Command::Trigger(args)) => fleet::client::trigger(&args),
        Some(Command::Reload(to)) => fleet::client::reload(&to),
        Some(Command::Manual { folder }) => manual::write(&folder),
        Some(Command::Demo) => demo::run(),
        Some(Command::Events(args)) => events::run(&args),
        Some(Command::Export(args)) => export::run(&args),
        Some(Command::Verify(args)) => verify::run(&args),
    };
    log.map_or(Ok(()), |mut log| log.flush())?;
    outcome
}

fn main() -> ExitCode {
    let Err(error) = flags_file::parse_command_line().and_then(run) else { return ExitCode::SUCCESS };
    // `traceback events | head` has had all that it wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    for line in format!("{error:#}").lines() {
        let _ = writeln!(io::stderr(), "traceback: {}", terminal::plain(line));
    }
    let is_usage =
        error.is::<Usage>() || matches!(error.downcast_ref(), Some(traceback_engine::Error::Config(_)));
    ExitCode::from(if is_usage { 2 } else { 1 })
}
