//! `traceback report`: one HTML file that needs no network.

use std::path::PathBuf;

use anyhow::Result;
use traceback_read::{Event, Files, Run};

use super::time_range::TimeRange;
use crate::export::Destination;
use crate::losses::Losses;
use crate::reading;
use crate::view::report::Page;

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, text logs, or folders of them, in any order
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The page to write; - is stdout
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    pub output: PathBuf,
    #[command(flatten)]
    pub range: TimeRange,
}

pub fn run(args: &Args) -> Result<()> {
    let losses = Losses::default();
    let files = reading::open_noting(&args.files, &losses)?;
    let mut out = Destination::apart_from(Some(&args.output), &args.files)?;
    let page = Page::of(&files, &|event| args.range.admits(event), spans_to_chart(&args.range, &files)?)?;
    if page.shown_events() < page.total_events {
        tracing::warn!(
            "the page has room for the latest {} of {} events",
            page.shown_events(),
            page.total_events
        );
    }
    page.write(&mut out, &[losses.sentences(), reading::evictions(&files)].concat())?;
    Ok(out.finish()?)
}

/// The samples outside events are charted where a span is asked for, and wherever the files have them all.
fn spans_to_chart(range: &TimeRange, files: &Files) -> Result<Vec<Event>> {
    if range.is_given() {
        return Ok(range.cut(files)?.without_repeats()?.spans()?);
    }
    let mut spans = if files.runs().any(Run::keeps_all_samples) { files.spans()? } else { Vec::new() };
    spans.retain(|span| span.run().keeps_all_samples());
    Ok(spans)
}
