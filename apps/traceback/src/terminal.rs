//! What goes to the terminal: the log, and users' text made harmless.

use std::io::{self, BufWriter, StdoutLock};

use tracing::level_filters::LevelFilter;

/// DOCA's numbers, or the names that they stand for.
pub fn log_level(text: &str) -> Result<LevelFilter, String> {
    Ok(match text.to_lowercase().as_str() {
        "10" | "off" | "disable" => LevelFilter::OFF,
        "20" | "critical" | "30" | "error" => LevelFilter::ERROR,
        "40" | "warning" => LevelFilter::WARN,
        "50" | "info" => LevelFilter::INFO,
        "60" | "debug" => LevelFilter::DEBUG,
        "70" | "trace" => LevelFilter::TRACE,
        _ => {
            return Err(
                "use 10 off, 20 critical, 30 error, 40 warning, 50 info, 60 debug or 70 trace".to_owned()
            );
        }
    })
}

/// Only a recorder's lines need the time, and the journal adds its own.
pub fn start_logging(level: LevelFilter, recording: bool) {
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(level).with_target(false);
    let log = log.log_internal_errors(false);
    if recording && std::env::var_os("JOURNAL_STREAM").is_none() {
        log.init()
    } else {
        log.without_time().init()
    }
}

pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Rows of cells in columns, the last of which is not padded.
pub fn table(out: &mut impl io::Write, rows: &[Vec<String>]) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{:width$}", plain(cell))).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}

pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(64 << 10, io::stdout().lock())
}
