//! Replays several hosts' files at once, and gives their warnings afterwards, so that the number of cores does not show.
//!
//! A warning that every host has is given once, as it is. Any other names the first file that it is about.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};

use anyhow::Result;
use traceback_read::Files;
use tracing::{Level, warn};

/// What came of one share of the files.
struct Done<T> {
    outcome: T,
    first_path: String,
    warnings: Vec<String>,
}

/// Calls `replay` for each [share](Files::in_shares) of `files`. After an error, only the failed share's warnings are given.
pub fn each_share<T: Send>(files: &Files, replay: impl Fn(&Files) -> Result<T> + Sync) -> Result<Vec<T>> {
    let shares = files.in_shares(|share| {
        let first_path = share.paths().next().map(|path| path.display().to_string()).unwrap_or_default();
        let is_alone = share.paths().count() == files.paths().count();
        let Held { value, warnings } = if is_alone {
            Held { value: replay(share), warnings: Vec::new() }
        } else {
            hold_warnings(|| replay(share))
        };
        match value {
            Ok(outcome) => Ok(Done { outcome, first_path, warnings }),
            Err(error) => Err(Done { outcome: error, first_path, warnings }),
        }
    });
    let shares = shares.map_err(|failed| {
        failed.warnings.iter().for_each(|warning| warn!("{}: {warning}", failed.first_path));
        failed.outcome
    })?;
    give_warnings(&shares);
    Ok(shares.into_iter().map(|done| done.outcome).collect())
}

fn give_warnings<T>(shares: &[Done<T>]) {
    let mut shares_with: HashMap<&str, usize> = HashMap::new();
    for warning in shares.iter().flat_map(|done| &done.warnings) {
        *shares_with.entry(warning).or_default() += 1;
    }
    for Done { first_path, warnings, .. } in shares {
        for warning in warnings {
            match shares_with.remove(warning.as_str()) {
                None => {}
                Some(count) if count == shares.len() => warn!("{warning}"),
                Some(1) => warn!("{first_path}: {warning}"),
                Some(count) => warn!("{first_path} and {} more: {warning}", count - 1),
            }
        }
    }
}

/// What some work gave, and the distinct warnings that it would have logged.
struct Held<T> {
    value: T,
    warnings: Vec<String>,
}

/// The log writes each line at once.
struct Lines(Sender<String>);

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.send(String::from_utf8_lossy(line).trim().to_owned()).map_err(io::Error::other)?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn hold_warnings<T>(work: impl FnOnce() -> T) -> Held<T> {
    let (sender, lines) = mpsc::channel();
    let log = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    let log = log.with_max_level(Level::WARN).with_writer(move || Lines(sender.clone()));
    let value = tracing::subscriber::with_default(log.finish(), work);
    let mut seen = HashSet::new();
    Held { value, warnings: lines.try_iter().filter(|line| seen.insert(line.clone())).collect() }
}
