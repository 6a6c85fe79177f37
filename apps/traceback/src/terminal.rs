//! What goes to the terminal: the log, and users' text made harmless.

use std::io::{self, BufWriter, StdoutLock};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::Duration;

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

/// Lines on their way to stderr. When too many wait, new ones are dropped.
pub struct LogQueue(SyncSender<Result<Vec<u8>, Sender<()>>>);

impl io::Write for LogQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(Ok(line.to_vec()));
        Ok(line.len())
    }

    /// Gives the lines so far a second to get out.
    fn flush(&mut self) -> io::Result<()> {
        let (token, reached) = mpsc::channel();
        drop(self.0.try_send(Err(token)));
        let _ = reached.recv_timeout(Duration::from_secs(1));
        Ok(())
    }
}

/// A recorder logs through a queue, so that a stuck stderr cannot keep it from stopping. Only its lines
/// need the time, and the journal adds its own.
pub fn start_logging(level: LevelFilter, recording: bool) -> io::Result<Option<LogQueue>> {
    let log = tracing_subscriber::fmt().with_max_level(level).with_target(false).log_internal_errors(false);
    if !recording {
        log.with_writer(io::stderr).without_time().init();
        return Ok(None);
    }
    let (lines, queued) = mpsc::sync_channel::<Result<Vec<u8>, _>>(1024);
    let print = move || {
        queued.into_iter().flatten().for_each(|line| drop(io::Write::write_all(&mut io::stderr(), &line)))
    };
    std::thread::Builder::new().name("tb-log".into()).spawn(print)?;
    let queue = LogQueue(lines.clone());
    let log = log.with_writer(move || LogQueue(lines.clone()));
    if std::env::var_os("JOURNAL_STREAM").is_none() {
        log.init()
    } else {
        log.without_time().init()
    }
    Ok(Some(queue))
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
