//! The programs under test, and a scratch folder in which they find the simulated library under DOCA's names.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

pub struct Kit {
    /// Where Cargo has put the programs and the library.
    built: PathBuf,
    /// What comes before a program on its command line, such as an emulator and its flags.
    launcher: Vec<String>,
    scratch: TempDir,
}

impl Kit {
    /// The programs that were built with this one.
    pub fn native() -> Result<Self> {
        Self::new(&Self::own_folder()?, Vec::new())
    }

    pub fn own_folder() -> Result<PathBuf> {
        Ok(std::env::current_exe()?.parent().context("the harness is in no folder")?.to_owned())
    }

    pub fn new(built: &Path, launcher: Vec<String>) -> Result<Self> {
        // The usual temporary folder may be in memory, and what a disk costs is part of the figures.
        let (built, scratch) = (built.canonicalize()?, tempfile::tempdir_in(Self::own_folder()?)?);
        for name in ["libdoca_common.so.2", "libdoca_telemetry.so.2"] {
            std::os::unix::fs::symlink(built.join("libtraceback_doca_sim.so"), scratch.path().join(name))?;
        }
        Ok(Self { built, launcher, scratch })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn json(&self, name: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&std::fs::read(self.path(name))?)?)
    }

    /// `arguments` have spaces between them.
    pub fn traceback(&self, arguments: &str) -> Command {
        self.command("traceback", arguments)
    }

    pub fn yardstick(&self, arguments: &str) -> Command {
        self.command("traceback-harness", arguments)
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut words = self.launcher.iter().map(PathBuf::from).chain([self.built.join(program)]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args(arguments.split_whitespace());
        command.current_dir(self.scratch.path()).env("LD_LIBRARY_PATH", self.scratch.path());
        command
    }

    /// Removes what a recorder wrote, so that the next has nothing to rotate.
    pub fn remove_events(&self) -> Result<()> {
        for entry in self.scratch.path().read_dir()? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with("events.") {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}
