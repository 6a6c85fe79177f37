//! `traceback events`: lists events, follows them live, sums them up, or groups them into incidents.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use traceback_engine::now_ns;
use traceback_read::{Event, Files, News, Run};
use traceback_rules::words::nearest;

use super::time_range::TimeRange;
use crate::view::listing::Listing;
use crate::view::summary::{self, Summary};
use crate::view::{Form, incidents};
use crate::{reading, terminal};

/// Grouping into incidents holds every event in memory.
const MAX_GROUPED_EVENTS: usize = 200_000;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Recordings, text logs, or folders of them, in any order
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// One JSON object a line
    #[arg(long)]
    pub json: bool,
    /// Only events of this rule; may be repeated
    #[arg(long, value_name = "NAME")]
    rule: Vec<String>,
    #[command(flatten)]
    range: TimeRange,
    /// Keep reading, through rotations; an event is printed when it begins and again when it ends
    #[arg(short, long)]
    follow: bool,
    /// Group events that overlap in time across hosts, with the culprit first and the others by onset
    #[arg(long, conflicts_with = "follow")]
    incidents: bool,
    /// A line for each rule and host: the count, the total and longest duration, the worst peak, and a timeline
    #[arg(long, conflicts_with_all = ["follow", "incidents"])]
    summary: bool,
}

impl Args {
    /// The arguments that list every event of `files`.
    pub fn of(files: Vec<PathBuf>) -> Self {
        Self { files, ..Self::default() }
    }

    fn form(&self) -> Form {
        if self.json { Form::Json } else { Form::Text }
    }
}

/// Chooses events by `--rule`, `--since` and `--until`.
struct Filter<'a> {
    args: &'a Args,
    has_told_of_doubt: bool,
}

impl<'a> Filter<'a> {
    fn new(args: &'a Args) -> Self {
        Self { args, has_told_of_doubt: false }
    }

    fn admits(&mut self, event: &Event) -> bool {
        let Args { rule: rules, range, .. } = self.args;
        if !rules.is_empty() && !rules.iter().any(|name| name.eq_ignore_ascii_case(event.rule().name())) {
            return false;
        }
        if !self.has_told_of_doubt
            && let Some(doubt) = range.doubt_about(event)
        {
            self.has_told_of_doubt = true;
            tracing::warn!("--since and --until may choose wrongly, as {doubt}");
        }
        range.admits(event)
    }
}

pub fn run(args: &Args) -> Result<()> {
    args.range.check()?;
    let files = reading::open(&args.files)?;
    if args.incidents {
        list_incidents(args, &files)
    } else if args.summary {
        summarise(args, &files)
    } else if args.follow {
        follow(args, &files)
    } else {
        list(args, &files)
    }
}

pub fn list(args: &Args, files: &Files) -> Result<()> {
    let mut listing = Listing::new(terminal::stdout(), args.form(), files);
    let mut filter = Filter::new(args);
    files.for_each_event(|event| {
        if filter.admits(&event) {
            listing.add(&event)?;
        }
        anyhow::Ok(())
    })?;
    if listing.is_empty() {
        warn_of_unknown_rules(&args.rule, files);
    }
    Ok(listing.finish()?)
}

/// An empty list may only mean that a rule's name was misspelt.
fn warn_of_unknown_rules(names: &[String], files: &Files) {
    let known: Vec<&str> = files.runs().flat_map(Run::rules).map(|rule| rule.name()).collect();
    for name in names {
        if !known.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            let near = nearest(name, known.iter().copied().chain(["manual"])).unwrap_or_default();
            tracing::warn!("no event is of a rule called {name:?}; the nearest name is {near:?}");
        }
    }
}

fn follow(args: &Args, files: &Files) -> Result<()> {
    let mut listing = Listing::new(terminal::stdout(), args.form(), files);
    let mut filter = Filter::new(args);
    files.follow_events(|news| {
        match news {
            News::Open(event) | News::Over(event) if filter.admits(&event) => listing.add(&event)?,
            News::CaughtUp => listing.flush()?,
            _ => {}
        }
        Ok(())
    })
}

fn list_incidents(args: &Args, files: &Files) -> Result<()> {
    let mut events = Vec::new();
    let mut filter = Filter::new(args);
    files.for_each_event(|event| {
        if filter.admits(&event) {
            events.push(event);
        }
        ensure!(
            events.len() <= MAX_GROUPED_EVENTS,
            "there are over {MAX_GROUPED_EVENTS} events; narrow them with --since, --until or --rule"
        );
        Ok(())
    })?;
    let mut out = terminal::stdout();
    incidents::write(&mut out, &files.incidents(events)?, args.form())?;
    Ok(out.flush()?)
}

/// It reads the events twice, first for the time that they span, so that memory does not grow with them.
fn summarise(args: &Args, files: &Files) -> Result<()> {
    let mut filter = Filter::new(args);
    let (mut first_ns, mut last_ns) = (u64::MAX, 0);
    files.for_each_event(|event| {
        if filter.admits(&event) {
            first_ns = first_ns.min(summary::begin_ns(&event));
            last_ns = last_ns.max(summary::begin_ns(&event));
        }
        anyhow::Ok(())
    })?;
    if first_ns > last_ns {
        warn_of_unknown_rules(&args.rule, files);
    }
    // A span that was asked for is shown whole, since its quiet end is news too.
    let end_ns = args.range.until.or(args.range.since.map(|_| now_ns())).unwrap_or(last_ns);
    let mut summary = Summary::new(&(args.range.since.unwrap_or(first_ns)..=end_ns.max(last_ns)));
    files.for_each_event(|event| {
        if filter.admits(&event) {
            summary.add(&event, files.host_of(event.run()));
        }
        anyhow::Ok(())
    })?;
    let mut out = terminal::stdout();
    summary.write(&mut out, args.form())?;
    Ok(out.flush()?)
}
