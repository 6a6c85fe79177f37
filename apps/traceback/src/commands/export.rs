//! `traceback export`: samples in a format for other tools, or one capture as a file of its own.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use traceback_read::{Event, Files, Format as RecorderFormat, Run};

use super::time_range::{self, TimeRange};
use crate::export::Destination;
use crate::export::columnar::Parquet;
use crate::export::lines::Lines;
use crate::export::perfetto;
use crate::export::table::{Table, Totals};
use crate::reading;
use crate::usage::usage;
use crate::view::phrases;

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, text logs, or folders of them, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// [default: by the extension of -o, else csv]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write here instead of to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only this event and its history, by its number as `events` lists it
    #[arg(long, value_name = "N", conflicts_with_all = ["since", "until"])]
    event: Option<u64>,
    #[command(flatten)]
    range: TimeRange,
    /// Only these counters, by name, with commas between
    #[arg(long, value_name = "NAMES")]
    counters: Vec<String>,
    /// Only this device's rows, and those of the host's own counters
    #[arg(short, long, value_name = "NAME")]
    device: Option<String>,
    /// Cumulative counters as their rise a second
    #[arg(long)]
    rates: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// sample,timestamp_ns,COUNTERS...; each row once
    Csv,
    /// The same, as one JSON object a line
    #[value(alias = "ndjson", alias = "json")]
    Jsonl,
    /// The same, with host, device, labels, UTC and units
    Parquet,
    /// A trace for Perfetto: rates, gauges and events on UTC, by host and device
    #[value(alias = "pftrace", alias = "perfetto-trace")]
    Perfetto,
    /// The capture that --event is in, or the span from --since to --until, as a recording that stands alone
    #[value(alias = "tbr")]
    Recording,
    /// The run's text log
    #[value(alias = "log", alias = "txt")]
    Text,
}

impl Args {
    /// The format that `--format` names, or else the one that the output's extension does.
    fn chosen_format(&self) -> Result<Format> {
        if let Some(format) = self.format {
            return Ok(format);
        }
        let Some(extension) = self.output.as_deref().and_then(Path::extension) else {
            return Ok(Format::Csv);
        };
        let extension = extension.to_string_lossy();
        let ignore_case = true;
        Format::from_str(&extension, ignore_case).map_err(|_| {
            usage(format!(
                ".{extension} names no format; add --format, or use .csv, .jsonl, .parquet, .pftrace or .log"
            ))
        })
    }

    /// Refuses flags that do not go with `format`.
    fn check(&self, format: Format) -> Result<()> {
        let is_table = !matches!(format, Format::Recording | Format::Text);
        if !is_table && (self.rates || !self.counters.is_empty() || self.device.is_some()) {
            return Err(usage("--rates, --counters and --device are for csv, jsonl, parquet and perfetto"));
        }
        let is_binary = matches!(format, Format::Parquet | Format::Perfetto | Format::Recording);
        if is_binary && self.output.is_none() && std::io::stdout().is_terminal() {
            return Err(usage("this format is not text; name a file with -o"));
        }
        Ok(())
    }

    /// The table that `--counters` and `--rates` ask for.
    fn table(&self, files: &Files, event: Option<&Event>, format: Format) -> Result<Table> {
        let totals = if self.rates || format == Format::Perfetto { Totals::AsRates } else { Totals::AsRead };
        let mut table = Table::of(files, totals, self.device.as_deref())?;
        if !self.counters.is_empty() {
            table.keep_only(&self.counters)?;
        }
        let is_thinned = |run: &Run| run.thinned_step_ns().is_some();
        if files
            .runs()
            .any(|run| is_thinned(run) && event.is_none_or(|event| event.run().is_recorded_with(run)))
        {
            table.add_step_columns();
        }
        Ok(table)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let format = args.chosen_format()?;
    args.check(format)?;
    let files = args.range.cut(&reading::open(&args.files)?)?;
    let event = match args.event {
        Some(number) => Some(reading::choose_event(&files, Some(number))?.event),
        None => None,
    };
    let event = event.as_ref();
    // A whole recording's text log has none of its saved spans.
    let run = event.map(Event::run).or(files.runs().next());
    let may_be_thinned = args.range.is_given() || run.is_some_and(|run| run.thinned_step_ns().is_some());
    let files = match format {
        Format::Text if may_be_thinned => time_range::without_thinned(&files, "a text log cannot mark them")?,
        _ if format != Format::Text && event.is_none() => files.without_repeats()?,
        _ => files,
    };
    if let Some(omitted) = event.and_then(phrases::omitted) {
        tracing::warn!("{omitted}");
    }
    let table = args.table(&files, event, format)?;
    if format == Format::Perfetto && !files.runs().all(Run::has_times) {
        return Err(usage("the data has no times, so it cannot be laid on a timeline"));
    }
    if args.rates && !files.runs().all(Run::has_times) {
        tracing::warn!("the data has no times, so its rates are unknown and their cells are empty");
    }
    let open_output = || Destination::apart_from(args.output.as_deref(), &args.files);
    match format {
        Format::Csv => table.write(&files, event, Lines::csv(open_output()?, &table)?),
        Format::Jsonl => table.write(&files, event, Lines::json(open_output()?, &table)),
        Format::Parquet => table.write(&files, event, Parquet::new(open_output()?, &table.columns)?),
        Format::Perfetto => {
            let scope = perfetto::Scope { event, is_in_range: &|event| args.range.admits(event) };
            perfetto::write(&files, &table, &scope, open_output()?)
        }
        Format::Text => rewrite(args, &files, event, RecorderFormat::TextLog),
        Format::Recording if event.is_some() || args.range.is_given() => {
            rewrite(args, &files, event, RecorderFormat::Recording)
        }
        Format::Recording => {
            Err(usage("a recording is exported one capture or span at a time; add --event or --since"))
        }
    }
}

/// Writes the capture that `event` is in, in `format`. With no event, it writes all the files.
fn rewrite(args: &Args, files: &Files, event: Option<&Event>, format: RecorderFormat) -> Result<()> {
    let out = Destination::for_evidence(args.output.as_deref(), &reading::paths_in_use(&args.files, files))?;
    if format == RecorderFormat::TextLog && event.is_none() && files.runs().any(|run| run.track().is_some()) {
        tracing::warn!("a text log holds only the first track; the other formats have them all");
    }
    let written = match event {
        Some(event) => files.write_capture_as(event, format, out),
        None if format == RecorderFormat::Recording => files.write_recording(out),
        None => files.write_text_log(out),
    };
    match written {
        Ok(out) => Ok(out.finish()?),
        // The exit status depends on whether this is a closed pipe, which only the system's own error tells.
        Err(traceback_read::Error::Write(error)) => Err(error.into()),
        Err(error) => Err(error.into()),
    }
}
