//! `traceback replay`: runs rules over earlier data, through the same engine as a live run.
//!
//! This thread reads the data, picks the columns that the rules name (`tracks`, `rhythms`, `columns`), and sends them in batches
//! (`player`) to an engine whose source is those batches (`tape`). The engine writes an ordinary recording for
//! each run of the data (`recordings`), and the events in those are what is listed.

mod columns;
mod player;
mod recordings;
mod rhythms;
mod side_by_side;
mod tape;
mod tracks;

use std::path::PathBuf;

use anyhow::Result;

use super::events;
use super::rules_file::RulesArgs;
use super::time_range::TimeRange;
use crate::reading::{self, TableArgs};
pub use columns::match_columns;
pub use player::{Setup, TrackSetup, play_each_run, wanted_columns};
use recordings::Recordings;

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, text logs, CSV files, saved outputs of ethtool -S and the like, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    rules: RulesArgs,
    /// One JSON object for each event
    #[arg(long)]
    json: bool,
    /// Also write the events and their history as a recording
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    range: TimeRange,
    #[command(flatten)]
    table: TableArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let recordings = Recordings::make(args)?;
    let mut listing = events::Args::of(recordings.paths().to_vec());
    listing.json = args.json;
    // Hosts that are replayed side by side may start in any order.
    events::list(&listing, &reading::open_in_order(recordings.paths())?)
}
