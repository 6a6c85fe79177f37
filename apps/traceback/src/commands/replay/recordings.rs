//! Replays the user's files into temporary recordings, and keeps a copy if `-o` asks for one.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail};
use tempfile::TempDir;
use traceback_engine::Stats;
use traceback_read::{Files, Run};
use traceback_rules::Options;
use tracing::warn;

use super::Args;
use super::player::{Setup, play_each_run};
use super::rhythms::Rhythms;
use super::side_by_side;
use super::tracks::{LeftOut, tracks_for};
use crate::commands::rules_file::{RulesArgs, for_data};
use crate::export::Destination;
use crate::logging::{Warn, at_once};
use crate::reading;
use crate::usage::usage;

/// Each host that is being replayed has a history of its own. Past this depth times counters, which takes 32 MB, they go one at a time.
const MOST_VALUES_SIDE_BY_SIDE: u64 = 2_000_000;

/// A recording for each run of the data. Dropping this deletes them.
pub struct Recordings {
    folder: TempDir,
    paths: Vec<PathBuf>,
}

/// What came of one share of the files.
struct Replayed {
    paths: Vec<PathBuf>,
    stats_by_run: Vec<Stats>,
}

impl Recordings {
    /// Replays the user's files. With `-o` they must hold one run, whose recording is copied there.
    pub fn make(args: &Args) -> Result<Self> {
        let Args { files: data, table, rules: rules_file, range, output, .. } = args;
        // This reading finds the file's faults. It may be valid only with its sources' periods, or only without.
        let rules = rules_file
            .load(for_data(None))
            .or_else(|fault| rules_file.load(Options::default()).map_err(|_| fault))?;
        let files = range.cut_for_rules(&table.open(data, Some(&rules))?)?;
        let copy = open_copy(output.as_deref(), &reading::paths_in_use(data, &files), rules_file)?;
        if !files.runs().all(Run::keeps_all_samples) {
            warn!("this data holds only the captures of its own rules; what lies between them is unknown");
        }

        let mut recordings = Self { folder: tempfile::tempdir()?, paths: Vec::new() };
        let (rhythms, has_copy) = (Rhythms::survey(&files), copy.is_some());
        let runs_begun = AtomicUsize::new(0);
        let replay = |share: &Files, warn: Warn| {
            let (mut paths, mut left_out) = (Vec::new(), LeftOut::default());
            let stats_by_run = play_each_run(share, warn, |runs| {
                let tracks = tracks_for(runs, &rhythms, rules_file, rules.period_ns, &mut left_out, warn)?;
                let number = runs_begun.fetch_add(1, Relaxed);
                if has_copy && number > 0 {
                    return Err(usage(
                        "-o holds one run, and these files have more; replay them one at a time",
                    ));
                }
                let path = recordings.folder.path().join(number.to_string());
                paths.push(path.clone());
                Ok(Setup { tracks, recording: File::create(path)? })
            })?;
            anyhow::Ok(Replayed { paths, stats_by_run })
        };
        let history_values = rules.depth.saturating_mul(rules.counters.len() as u64);
        let goes_in_turn = has_copy || history_values > MOST_VALUES_SIDE_BY_SIDE;
        let shares = if goes_in_turn {
            vec![replay(&files, &at_once)?]
        } else {
            side_by_side::each_share(&files, replay)?
        };
        let mut stats_by_run = Vec::new();
        for share in shares {
            recordings.paths.extend(share.paths);
            stats_by_run.extend(share.stats_by_run);
        }
        if stats_by_run.iter().all(|stats| stats.samples == 0) {
            bail!("the data has no samples");
        }
        if stats_by_run.len() > 1 {
            warn!(
                "these files hold {} runs, each judged by itself; what was counted between them is not seen",
                stats_by_run.len()
            );
        }
        if let Some(copy) = copy {
            recordings.copy_to(copy)?;
        }
        Ok(recordings)
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    fn copy_to(&self, mut out: Destination) -> io::Result<()> {
        for path in &self.paths {
            io::copy(&mut File::open(path)?, &mut out)?;
        }
        out.finish()
    }
}

/// Opens `-o`, which may name none of the files that the replay reads.
fn open_copy(output: Option<&Path>, data: &[PathBuf], rules_file: &RulesArgs) -> Result<Option<Destination>> {
    let Some(output) = output else { return Ok(None) };
    let mut in_use = data.to_vec();
    in_use.push(rules_file.path().to_owned());
    Ok(Some(Destination::for_evidence(Some(output), &in_use)?))
}
