//! A scratch folder with the simulated library in it, and ways to run the program there.
//!
//! Many functions take `sim`, the simulated device's settings, which `traceback_doca_sim` lists. For example,
//! `total=295,cycle=100,high=10` ends the run after 295 samples, and makes the standard rule active for the
//! last 10 of every 100.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use traceback_doca_sim::{SQUARE, STEADY, value};

use crate::system::shell;

/// The folder in which a test runs the program. It is deleted when dropped.
pub struct Folder(tempfile::TempDir);

/// A run of the program that has ended.
pub struct Done {
    /// The exit status, or `None` if a signal killed the program.
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Done {
    /// Checks the exit status, and returns stdout.
    #[track_caller]
    pub fn exits(self, status: i32) -> String {
        assert_eq!(self.status, Some(status), "{}", self.err);
        self.out
    }

    /// Checks the exit status and that stderr has each of `words`, and returns stderr.
    #[track_caller]
    pub fn says(self, status: i32, words: &[&str]) -> String {
        assert!(
            self.status == Some(status) && words.iter().all(|word| self.err.contains(word)),
            "{:?}: {}",
            self.status,
            self.err
        );
        self.err
    }
}

/// A run of the program in the background. It is killed when dropped, so a failed test leaves none behind.
pub struct Running {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn out(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub fn err(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stderr).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_to_say(&self, words: &str) {
        until(words, || self.err().contains(words));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Done {
        until("the program to exit", || self.child.try_wait().unwrap().is_some());
        Done { status: self.child.wait().unwrap().code(), out: self.out(), err: self.err() }
    }

    #[track_caller]
    pub fn stop(self) -> Done {
        self.signal(Signal::TERM);
        self.finish()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits until `reached` is true. The time limit only keeps a broken test from hanging.
#[track_caller]
pub fn until(what: &str, mut reached: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !reached() {
        assert!(Instant::now() < deadline, "gave up waiting for: {what}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_traceback");

impl Folder {
    /// Has a `rules.json` with the rule `high`, which is active exactly while the square wave is 1.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(folder.path("doca")).unwrap();
        traceback_doca_sim::install(&folder.path("doca")).unwrap();
        folder.write("rules.json", rules(10).to_string());
        folder
    }

    pub fn set_period(&self, ns: u64) {
        let mut rules = self.json("rules.json");
        rules["diag_sample_period_ns"] = ns.into();
        self.write("rules.json", rules.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Replaces a file in one step, so that a running recorder never reads half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(".new"), content).unwrap();
        std::fs::rename(self.path(".new"), self.path(name)).unwrap();
    }

    pub fn make_fifo(&self, name: &str) {
        shell(&format!("mkfifo '{}'", self.path(name).display()));
    }

    /// The text of a file, which is empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names in the folder that start with `prefix`, sorted.
    pub fn names(&self, prefix: &str) -> Vec<String> {
        let names =
            self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| name.starts_with(prefix)).collect();
        names.sort();
        names
    }

    /// A shell line in which `traceback` is the program. `sim` has the simulated library's settings.
    pub fn command(&self, sim: &str, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", &line.replacen("traceback", &format!("exec '{PROGRAM}'"), 1)])
            .current_dir(&self.0);
        command
            .env("LD_LIBRARY_PATH", self.path("doca"))
            .env("TRACEBACK_SIM", sim)
            .env("TRACEBACK_SIM_STATE", "doca/state");
        command
    }

    /// Starts a recorder, and waits until it is watching or has refused to.
    pub fn start(&self, sim: &str, flags: &str) -> Running {
        let running = Running::start(self.command(sim, &format!("traceback {flags}")));
        until("the recorder to start", || {
            ["watching", "traceback:"].iter().any(|words| running.err().contains(words))
        });
        running
    }

    /// Records the simulated device until the run ends by itself.
    #[track_caller]
    pub fn record(&self, sim: &str, flags: &str) -> Done {
        self.run_line(sim, &format!("traceback -d p0 {flags}"))
    }

    /// Runs a shell line to its end. The line is as for [`Folder::command`].
    #[track_caller]
    pub fn run_line(&self, sim: &str, line: &str) -> Done {
        Running::start(self.command(sim, line)).finish()
    }

    /// Runs the program with these arguments to its end.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Done {
        self.run_line("", &format!("traceback {arguments}"))
    }

    /// The objects that a command prints, one a line.
    #[track_caller]
    pub fn lines(&self, arguments: &str) -> Vec<Value> {
        self.run(arguments).exits(0).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Each event's begin and end sample.
    #[track_caller]
    pub fn spans(&self, files: &str) -> Vec<(u64, Option<u64>)> {
        let events = self.lines(&format!("events --json {files}"));
        events
            .iter()
            .map(|event| (event["begin_sample"].as_u64().unwrap(), event["end_sample"].as_u64()))
            .collect()
    }

    /// The samples in recordings of the standard rules, each checked against what the device gave.
    #[track_caller]
    pub fn samples(&self, files: &str) -> Vec<u64> {
        let table = self.run(&format!("export {files}")).exits(0);
        let sample = |line: &str| {
            let cells: Vec<u64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
            assert_eq!(cells[2], value(STEADY, cells[0]));
            cells[0]
        };
        table.lines().skip(1).map(sample).collect()
    }
}

/// The whole response of the recorder that listens on the socket `control`.
pub fn get(folder: &Folder, route: &str) -> String {
    let mut stream = UnixStream::connect(folder.path("control")).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    stream
        .write_all(format!("GET {route} HTTP/1.1\r\nHost: here\r\nConnection: close\r\n\r\n").as_bytes())
        .unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

/// Checks that `text` has each of `phrases`.
#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}

/// Counts a text log's rows of samples. Only those lines start with a digit, that of their timestamp.
pub fn rows_in(log: &str) -> usize {
    log.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit())).count()
}

/// The standard rules file: the steady counter `rx`, the square wave `level`, and the rule `high` on it.
pub fn rules(depth: u64) -> Value {
    json!({
        "diag_sample_period_ns": 100_000,
        "sample_history_depth": depth,
        "data-ids": [
            {"name": "rx", "data_id": format!("{STEADY:#x}")},
            {"name": "level", "data_id": format!("{SQUARE:#x}")},
        ],
        "rules": [
            {"name": "high", "data_id": "level", "comparison_type": "gt", "comparison_value": 0, "window": 1},
        ],
    })
}

/// Writes a `rules.json` with these columns and rules, at 100 us and a depth of 500.
pub fn write_rules(folder: &Folder, columns: Value, rules: Value) {
    let file = json!({"diag_sample_period_ns": 100_000, "sample_history_depth": 500, "data-ids": columns, "rules": rules});
    folder.write("rules.json", file.to_string());
}

/// A rule with a window of one sample.
pub fn rule(name: &str, column: &str, comparison: &str, value: impl Into<Value>) -> Value {
    json!({"name": name, "data_id": column, "comparison_type": comparison, "comparison_value": value.into(), "window": 1})
}

/// A field of each object, as text.
pub fn each(objects: &[Value], field: &str) -> Vec<String> {
    objects
        .iter()
        .map(|object| object[field].as_str().map_or(object[field].to_string(), str::to_owned))
        .collect()
}
