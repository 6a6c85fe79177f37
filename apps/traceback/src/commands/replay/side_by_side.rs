//! Replays several hosts' files at once, and gives their warnings afterwards, so that the number of cores does not show.
//!
//! A warning that every host has is given once, as it is. Any other names the first file that it is about.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use traceback_read::Files;
use tracing::warn;

use crate::logging::{Warn, at_once};

/// What came of one share of the files.
struct Done<T> {
    outcome: T,
    first_path: String,
    warnings: Vec<String>,
}

/// Calls `replay` for each [share](Files::in_shares) of `files`. After an error, only the failed share's warnings are given.
pub fn each_share<T: Send>(
    files: &Files,
    replay: impl Fn(&Files, Warn) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let all_paths = files.paths().count();
    let shares = files.in_shares(|share| {
        let first_path = share.paths().next().map(|path| path.display().to_string()).unwrap_or_default();
        let held = RefCell::new(Vec::new());
        let hold = |warning| held.borrow_mut().push(warning);
        let is_alone = share.paths().count() == all_paths;
        let outcome = replay(share, if is_alone { &at_once } else { &hold });

        let (mut warnings, mut seen) = (held.into_inner(), HashSet::new());
        warnings.retain(|warning| seen.insert(warning.clone()));
        match outcome {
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
