//! A recorder that keeps every row twice: in its look-back, and in its recording.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use traceback_doca_sim::STEADY;

use crate::{PROGRAM, memory_of};

const ADDRESS: &str = "unix:recorder.sock";

pub struct Recorder {
    process: Child,
    folder: PathBuf,
}

/// All are in bytes.
pub struct Sizes {
    pub recording: f64,
    /// What the look-back says that it takes.
    pub counted: f64,
    /// The process's memory that is no file's.
    pub resident: f64,
}

impl Recorder {
    pub fn start(folder: &Path) -> Result<Self> {
        traceback_doca_sim::install(folder)?;
        let counter = |column: u64| json!({"name": format!("counter {column}"), "data_id": format!("{:#x}", STEADY + (column << 8))});
        let rules = json!({
            "diag_sample_period_ns": 100_000,
            "sample_history_depth": 8192,
            "data-ids": Value::from_iter((0..21).map(counter)),
        });
        std::fs::write(folder.join("rules.json"), rules.to_string())?;
        let mut command = Command::new(PROGRAM);
        command.current_dir(folder).env("LD_LIBRARY_PATH", folder).env("TRACEBACK_SIM", "paced=1");
        command.args(["-l", "30", "-d", "mlx5_0", "--event-log", "none", "--record-all"]);
        command.args(["--keep", "15m", "--listen", ADDRESS]);
        Ok(Self { process: command.spawn()?, folder: folder.to_owned() })
    }

    pub fn sizes(&self) -> Result<Sizes> {
        let status: Value = serde_json::from_slice(&self.ask(&["status", "--json"])?)?;
        // The file is longer than its records, since room is reserved ahead of them.
        let mut recording = std::fs::read(self.folder.join("events.tbr"))?;
        recording.truncate(recording.iter().rposition(|&byte| byte != 0).unwrap_or(0));
        Ok(Sizes {
            recording: recording.len() as f64,
            counted: status["look_back"]["bytes"].as_f64().context("the status has no look-back")?,
            resident: memory_of(self.process.id(), "RssAnon:")?,
        })
    }

    /// The window from `age` ago until now.
    pub fn window(&self, age: &str) -> Result<Vec<u8>> {
        self.ask(&["fetch", "--since", age, "-o", "window.tbr"])?;
        Ok(std::fs::read(self.folder.join("window.tbr"))?)
    }

    fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = Command::new(PROGRAM)
            .current_dir(&self.folder)
            .args(arguments)
            .args(["--to", ADDRESS])
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
