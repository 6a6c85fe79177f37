//! The `traceback` program, as a library whose one public item is its entry point.
//!
//! Each folder has one job, and imports only from those below it:
//!
//! | Folder | Its job |
//! |---|---|
//! | `commands/` | The command line: each command's flags, and the steps that carry it out |
//! | `service/` | The running recorder as others see it: HTTP, metrics, labels and health |
//! | `push/` | Sending events and metrics to a site's own systems |
//! | `export/` | Writing results to files |
//! | `view/` | Events on a terminal, as JSON and in a page |
//! | `mended/` | The samples of files as rows with no bad readings |
//! | The files beside this one | Small things that any of those may need |
#![forbid(unsafe_code)]

mod allowance;
mod commands;
mod durations;
mod export;
mod families;
mod json_text;
mod logging;
mod losses;
mod mended;
mod plural;
mod push;
mod reading;
mod service;
mod terminal;
mod text_file;
mod threads;
mod times;
mod tls;
mod usage;
mod view;

use std::io::{self, Write};
use std::process::ExitCode;

use usage::Usage;

const EXIT_FAILED: u8 = 1;
const EXIT_BAD_USAGE: u8 = 2;

/// Runs the command that the process's arguments name.
///
/// The exit status is 0 if it was done, 1 if it failed, and 2 for bad usage or a bad rules file.
pub fn main() -> ExitCode {
    let Err(error) = commands::run() else { return ExitCode::SUCCESS };
    // The reader of `traceback events | head` closes the pipe once it has all that it wants.
    if is_broken_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    for line in format!("{error:#}").lines() {
        let _ = writeln!(io::stderr(), "traceback: {}", terminal::plain(line));
    }
    ExitCode::from(if is_users_mistake(&error) { EXIT_BAD_USAGE } else { EXIT_FAILED })
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn is_users_mistake(error: &anyhow::Error) -> bool {
    error.is::<Usage>()
        || error.is::<traceback_rules::FileError>()
        || matches!(error.downcast_ref(), Some(traceback_engine::Error::Config(_)))
}
