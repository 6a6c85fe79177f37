//! `traceback bench`: measures a device, checks what the manual only assumes of it, and prints one page.
//!
//! Nothing here can force ownership: the engine is never told to, and a trial has no way to.

mod cost;
mod ladder;
mod machine;
mod page;
mod points;
mod progress;
mod subject;
mod survey;

use std::io::Write;

use anyhow::{Result, anyhow};
use traceback_diag_sampler::{SourceError, trial};

use super::rules_file::RulesArgs;
use super::sdk_log::SdkLogArgs;
use crate::terminal;
use ladder::Ladder;
use page::{Findings, Page};
use progress::Progress;
use subject::Subject;
use survey::Survey;

#[derive(clap::Args)]
#[command(mut_arg("rules", |flag| flag.help("Measure with this file's counters and rules [default: the device's starter]")))]
pub struct Args {
    /// The device to measure: a PCI address, an RDMA name or an interface
    #[arg(short, long)]
    device: String,
    #[command(flatten)]
    rules: RulesArgs,
    #[command(flatten)]
    sdk_log: SdkLogArgs,
}

pub fn run(args: &Args) -> Result<()> {
    args.sdk_log.apply();
    let page = measure(args).map_err(|error| explain_if_owned(error, &args.device))?;
    let mut out = terminal::stdout();
    page.write(&mut out)?;
    out.flush()?;
    Ok(())
}

fn measure(args: &Args) -> Result<Page> {
    let progress = Progress::start()?;
    let subject = Subject::choose(&args.device, &args.rules)?;
    let (ladder, findings) = if subject.is_diag() {
        measure_diag(&subject, &progress)?
    } else {
        let read = cost::of_read(&subject, &progress)?;
        (Ladder::descend(&subject, &progress)?, Findings::Interface { read })
    };
    Ok(Page { subject, ladder, findings })
}

fn measure_diag(subject: &Subject, progress: &Progress) -> Result<(Ladder, Findings)> {
    let statement = trial::statement_of(&subject.device)?;
    let ladder = Ladder::descend(subject, progress)?;
    let queries = survey::unless_refused(cost::of_queries(subject, progress))?;
    let survey = Survey::take(subject, ladder.shortest_held_ns(), progress)?;
    let points = points::judge(&survey, statement.has_real_time_clock);
    Ok((ladder, Findings::Diag { statement, queries, points }))
}

/// The recorder's own refusal offers `--force-ownership`, which this command does not have.
fn explain_if_owned(error: anyhow::Error, device: &str) -> anyhow::Error {
    if !matches!(error.downcast_ref(), Some(SourceError::InUse(_))) {
        return error;
    }
    anyhow!(
        "another program owns the counters of {device}, often the DOCA Telemetry Service or a recorder on either \
         port of the card. bench never takes them by force; stop that program, and try again. If none is running, \
         a run that crashed or was killed has left them owned, and `traceback check -d {device}` says what to do"
    )
}
