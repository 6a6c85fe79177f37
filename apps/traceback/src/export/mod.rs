//! `traceback export`.

mod destination;
mod lines;
mod restream;
mod table;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use traceback_eventlog::{Item, text};

use crate::read::{ALL_ROWS, Files};
use crate::usage;
pub use destination::Destination;
use lines::Lines;
use restream::Restream;
use table::{Table, TableWriter};

#[derive(clap::Args)]
pub struct Args {
    /// Recordings or text logs, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// [default: by the extension of -o, else csv]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write here instead of to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only these counters, by name, with commas between
    #[arg(long, value_name = "NAMES")]
    counters: Vec<String>,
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
    /// The run's text log
    #[value(alias = "log", alias = "txt")]
    Text,
}

fn format_of(args: &Args) -> Result<Format> {
    let extension =
        args.output.as_deref().and_then(Path::extension).map(|extension| extension.to_string_lossy());
    match (args.format, extension) {
        (Some(format), _) => Ok(format),
        (None, None) => Ok(Format::Csv),
        (None, Some(extension)) => Format::from_str(&extension, true).map_err(|_| {
            usage(format!(
                ".{extension} names no format; add --format, or use .csv, .jsonl, .parquet or .log"
            ))
        }),
    }
}

pub fn run(args: &Args) -> Result<()> {
    let format = format_of(args)?;
    if format == Format::Text && (args.rates || !args.counters.is_empty()) {
        return Err(usage("--rates and --counters are for tables, not for the text log"));
    }
    let files = Files::open(&args.files)?;
    let mut table = Table::new(&files, &args.counters, args.rates)?;
    let out = Destination::apart_from(args.output.as_deref(), &args.files)?;
    let mut writer: Box<dyn TableWriter> = match format {
        Format::Csv => Box::new(Lines::csv(out, &table.columns)?),
        Format::Jsonl => Box::new(Lines::json(out, &table.columns)),
        Format::Text => {
            let mut restream = Restream::new(text::output, out.out.get_ref())?;
            files.read(ALL_ROWS, &mut |_, item| item.map_or(Ok(()), |item| restream.take(item)))?;
            restream.finish()?;
            return Ok(out.finish()?);
        }
    };
    files.read(ALL_ROWS, &mut |current, item| match item {
        Some(Item::Header(header)) => {
            table.set_header(&header);
            writer.header(&header)
        }
        Some(Item::Rows(rows)) => rows
            .chunks_exact(current.width())
            .try_for_each(|row| writer.row(row[0], row[1], table.cells(current, row))),
        _ => Ok(()),
    })?;
    writer.finish()
}
