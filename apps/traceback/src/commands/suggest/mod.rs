//! `traceback suggest`: fits thresholds to a normal period's data, in new rules or in the user's own.
//!
//! New rules and the user's take the same way, because new ones start as a `draft` with thresholds of 0:
//!
//! 1. `census` counts the rows, and tells totals from levels. The `draft` is made from that.
//! 2. `plan` matches the rules to the data, and says which of them can be fitted.
//! 3. `survey` measures each counter's `distribution`, and the `extremes` of what each rule judges.
//! 4. `fit` puts each threshold beyond those, and short of the counter's `ceiling`.
//! 5. `trial` replays the rules, and counts their events.
//! 6. `report` tells the user of all this.

mod ceiling;
mod census;
mod distribution;
mod draft;
mod draft_columns;
mod extremes;
mod fit;
mod passes;
mod plan;
mod quantity;
mod recent;
mod report;
mod source;
mod survey;
mod trial;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use traceback_read::Files;

use super::init::LineRate;
use super::time_range::TimeRange;
use crate::export::Destination;
use crate::reading::TableArgs;
use census::Census;
use draft::Draft;
use fit::Outcome;
use plan::Plan;
use report::Report;
use source::Source;
use survey::Survey;
use trial::Trial;

#[derive(clap::Args)]
pub struct Args {
    /// A normal period: a recording taken with --record-all, a text log, a CSV, a tool's saved output, or a folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Tune this rules file: the result is a copy in which only thresholds differ
    #[arg(short, long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Where the rules file has no data-ids: a DOCA Telemetry Service counter set, or the diag sample's JSON
    #[arg(long, value_name = "FILE", requires = "rules")]
    data_ids: Option<PathBuf>,
    /// The port's line rate, such as 400G [default: the lowest standard one that carries the data]
    #[arg(long, value_name = "RATE")]
    speed: Option<LineRate>,
    /// Write the rules to this new file; otherwise they go to stdout, and the report to stderr
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    range: TimeRange,
    #[command(flatten)]
    table: TableArgs,
}

/// All that was found out about one set of rules.
struct Study {
    census: Census,
    plan: Plan,
    survey: Survey,
    /// One for each rule.
    outcomes: Vec<Outcome>,
    trial: Trial,
}

pub fn run(args: &Args) -> Result<()> {
    let mut out = Destination::new_file(args.output.as_deref())?;
    let text = match &args.rules {
        Some(path) => tune(args, &Source::read(path, args.data_ids.clone())?)?,
        None => write_anew(args)?,
    };
    out.write_all(text.as_bytes())?;
    out.finish()?;
    Ok(())
}

/// Reports on the user's rules, and returns their text with the fitted thresholds.
fn tune(args: &Args, source: &Source) -> Result<String> {
    let stated = source.parse(None)?;
    for warning in &stated.warnings {
        tracing::warn!("{}: {warning}", source.origin);
    }
    let files = args.range.cut_for_rules(&args.table.open(&args.files, Some(&stated))?)?;
    let study = Study::of(source, &files, take_census(&files)?, args.speed)?;
    Report::new(&study).of_tuning(&mut report_stream(args), source)?;
    Ok(source.with_thresholds(&study.outcomes, |fit| Some(&fit.json)).text)
}

/// Reports on the data, and returns the text of new rules for it.
fn write_anew(args: &Args) -> Result<String> {
    let files = args.range.cut_for_rules(&args.table.open(&args.files, None)?)?;
    let census = take_census(&files)?;
    let draft = Draft::new(&census)?;
    let study = Study::of(&draft.source(), &files, census, args.speed)?;
    Report::new(&study).of_draft(&mut report_stream(args), &draft)?;
    Ok(draft.finished(&study.outcomes, &study.survey.extent()))
}

fn take_census(files: &Files) -> Result<Census> {
    let run = files.runs().next().context("the data has no samples")?;
    if run.track().is_some() {
        tracing::warn!(
            "the recording has several tracks, and only the first is used: {} ({})",
            run.device(),
            run.sources()
        );
    }
    Census::take(files, run)
}

/// The report keeps out of the way of rules that go to stdout.
fn report_stream(args: &Args) -> Box<dyn Write> {
    match &args.output {
        Some(path) if path != "-" => Box::new(io::stdout()),
        _ => Box::new(io::stderr()),
    }
}

impl Study {
    fn of(source: &Source, files: &Files, census: Census, speed: Option<LineRate>) -> Result<Self> {
        let plan = Plan::new(source, &census)?;
        let survey = Survey::take(files, &plan, &census)?;
        let outcomes = fit::each_rule(&plan, &survey, speed);
        let trial = Trial::run(files, source, &plan, &outcomes)?;
        Ok(Self { census, plan, survey, outcomes, trial })
    }
}
