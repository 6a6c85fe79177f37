//! The program's own log, on stderr.
//!
//! A recorder logs through a queue, so that a stuck stderr cannot keep it from stopping. Every other
//! command writes to stderr directly.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::SubscriberBuilder;

use crate::threads;

/// When this many lines wait for stderr, new ones are dropped.
const QUEUE_LINES: usize = 1024;
/// How long a flush waits for stderr to take the lines.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// Reads a log level: one of DOCA's numbers, or the name that it stands for.
pub fn parse_level(text: &str) -> Result<LevelFilter, &'static str> {
    match text.to_lowercase().as_str() {
        "10" | "off" | "disable" => Ok(LevelFilter::OFF),
        "20" | "critical" | "30" | "error" => Ok(LevelFilter::ERROR),
        "40" | "warning" => Ok(LevelFilter::WARN),
        "50" | "info" => Ok(LevelFilter::INFO),
        "60" | "debug" => Ok(LevelFilter::DEBUG),
        "70" | "trace" => Ok(LevelFilter::TRACE),
        _ => Err("use 10 off, 20 critical, 30 error, 40 warning, 50 info, 60 debug or 70 trace"),
    }
}

/// Starts the log of a command that ends by itself, whose lines need no time.
pub fn start_direct(level: LevelFilter) {
    subscriber(level).with_writer(io::stderr).without_time().init();
}

/// Starts a recorder's log. Flush the queue before the process exits.
pub fn start_queued(level: LevelFilter) -> io::Result<LogQueue> {
    let (sender, messages) = mpsc::sync_channel(QUEUE_LINES);
    threads::spawn("tb-log", move || print_lines(messages))?;
    let queue = LogQueue { sender };
    let writer = queue.clone();
    let log = subscriber(level).with_writer(move || writer.clone());
    let journal_adds_the_time = std::env::var_os("JOURNAL_STREAM").is_some();
    if journal_adds_the_time {
        log.without_time().init();
    } else {
        log.init();
    }
    Ok(queue)
}

fn subscriber(level: LevelFilter) -> SubscriberBuilder {
    tracing_subscriber::fmt().with_max_level(level).with_target(false).log_internal_errors(false)
}

/// What the printing thread is sent.
enum Message {
    Line(Vec<u8>),
    /// Asks to be told when all the lines before this message have been printed.
    Flush {
        done: Sender<()>,
    },
}

fn print_lines(messages: Receiver<Message>) {
    for message in messages {
        match message {
            Message::Line(line) => {
                let _ = io::stderr().write_all(&line);
            }
            Message::Flush { done } => {
                let _ = done.send(());
            }
        }
    }
}

/// Takes lines for stderr, and never waits to do so.
#[derive(Clone)]
pub struct LogQueue {
    sender: SyncSender<Message>,
}

impl Write for LogQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.sender.try_send(Message::Line(line.to_vec()));
        Ok(line.len())
    }

    /// Gives the lines so far a moment to get out. A full queue means that stderr is stuck, and gets none.
    fn flush(&mut self) -> io::Result<()> {
        let (done, printed) = mpsc::channel();
        if self.sender.try_send(Message::Flush { done }).is_ok() {
            let _ = printed.recv_timeout(FLUSH_PATIENCE);
        }
        Ok(())
    }
}

/// Takes a warning for the user, which it may keep for later.
pub type Warn<'a> = &'a dyn Fn(String);

/// The [`Warn`] that logs each warning as it comes.
pub fn at_once(warning: String) {
    tracing::warn!("{warning}");
}
