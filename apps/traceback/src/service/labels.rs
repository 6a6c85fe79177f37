//! The labels in force: those of the labels file, overridden by those of `--label`. The file may change
//! during a run.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::SystemTime;

use anyhow::Result;
use traceback_diag_sampler::{DeviceNames, discover};
use tracing::warn;

use super::label_file;
use crate::text_file::read_text;
use crate::usage::usage;

/// Where DOCA keeps its labels file. The first of these that exists is used.
const STANDARD_PLACES: [&str; 2] = [
    "/opt/mellanox/doca/telemetry/config-dpu/level_labels.ini",
    "/opt/mellanox/doca/services/telemetry/config/level_labels.ini",
];
/// Labels are few and short because every series of `/metrics` carries them all.
const MAX_LABELS: usize = 64;
const MAX_LABEL_BYTES: usize = 512;

/// One label, as `KEY=VALUE` gives it.
#[derive(Clone)]
pub struct Label {
    key: String,
    value: String,
}

impl FromStr for Label {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((key, value)) if !key.trim().is_empty() => {
                Ok(Self { key: key.trim().to_owned(), value: value.to_owned() })
            }
            _ => Err("write KEY=VALUE"),
        }
    }
}

/// Which labels file to read.
pub enum FileChoice {
    /// The one in a standard place, if there is one.
    Standard,
    Named(PathBuf),
    NoFile,
}

/// Where a run's labels come from.
pub struct Settings {
    pub file: FileChoice,
    /// These override the file's.
    pub extra: Vec<Label>,
    /// The devices as the outputs name them, which choose among the file's device lines.
    pub devices: Vec<String>,
}

/// Enough of a file's metadata to see that it has changed.
#[derive(PartialEq)]
struct FileVersion {
    modified: SystemTime,
    bytes: u64,
}

pub struct Labels {
    settings: Settings,
    /// Each device's other names. They are looked up only when a device line first calls for them.
    device_names: HashMap<String, Vec<DeviceNames>>,
    /// The version of the file that was last read, if there was a file.
    version: Option<FileVersion>,
    current: InForce,
}

#[derive(Default, PartialEq)]
pub struct InForce {
    /// Those of no device line.
    pub of_host: BTreeMap<String, String>,
    pub of_devices: BTreeMap<String, BTreeMap<String, String>>,
}

impl Labels {
    /// Reads the labels. A bad file is only a warning if the user did not ask for that file.
    pub fn load(settings: Settings) -> Result<Self> {
        let mut labels =
            Self { settings, device_names: HashMap::new(), version: None, current: InForce::default() };
        labels.version = labels.file_version();
        let path = labels.path();
        let is_unasked = matches!(labels.settings.file, FileChoice::Standard) && path.is_some();
        labels.current = match labels.read(path.as_deref()) {
            Ok(current) => current,
            Err(error) if is_unasked => {
                warn!("{error}; going on without that file");
                labels.read(None)?
            }
            Err(error) => return Err(error),
        };
        Ok(labels)
    }

    pub fn current(&self) -> &InForce {
        &self.current
    }

    /// Reads the file again if it has changed, and returns whether the labels have. A bad file changes none.
    pub fn refresh(&mut self) -> bool {
        let version = self.file_version();
        if version == self.version {
            return false;
        }
        self.version = version;
        match self.read(self.path().as_deref()) {
            Ok(labels) => {
                let have_changed = labels != self.current;
                self.current = labels;
                have_changed
            }
            Err(error) => {
                warn!("{error}; the labels stay as they were");
                false
            }
        }
    }

    /// The file to read at this moment. A file may appear in a standard place during a run.
    fn path(&self) -> Option<PathBuf> {
        match &self.settings.file {
            FileChoice::Standard => STANDARD_PLACES.iter().map(PathBuf::from).find(|path| path.exists()),
            FileChoice::Named(path) => Some(path.clone()),
            FileChoice::NoFile => None,
        }
    }

    fn file_version(&self) -> Option<FileVersion> {
        let file = self.path()?.metadata().ok()?;
        Some(FileVersion { modified: file.modified().ok()?, bytes: file.len() })
    }

    fn read(&mut self, path: Option<&Path>) -> Result<InForce> {
        let mut in_force = InForce { of_host: self.read_for(None, path)?, of_devices: BTreeMap::new() };
        for device in self.settings.devices.clone() {
            let labels = self.read_for(Some(&device), path)?;
            in_force.of_devices.insert(device, labels);
        }
        Ok(in_force)
    }

    fn read_for(&mut self, device: Option<&str>, path: Option<&Path>) -> Result<BTreeMap<String, String>> {
        let mut labels = BTreeMap::new();
        if let Some(path) = path {
            let parsed = label_file::parse(&read_text(path)?, |name| {
                device.is_some_and(|it| self.is_name_of(it, name))
            });
            labels = parsed.map_err(|fault| usage(format!("{}: {fault}", path.display())))?;
        }
        for label in &self.settings.extra {
            labels.insert(label.key.clone(), label.value.clone());
        }
        check_limits(&labels)?;
        Ok(labels)
    }

    /// Whether `name` is any name of `device`.
    fn is_name_of(&mut self, device: &str, name: &str) -> bool {
        if name == device {
            return true;
        }
        let known = self.device_names.entry(device.to_owned()).or_insert_with(|| discover::names_of(device));
        known.iter().any(|names| names.answers_to(name))
    }
}

fn check_limits(labels: &BTreeMap<String, String>) -> Result<()> {
    let any_is_too_long = labels.iter().any(|(key, value)| key.len() + value.len() > MAX_LABEL_BYTES);
    if labels.len() > MAX_LABELS || any_is_too_long {
        return Err(usage(format!(
            "there may be at most {MAX_LABELS} labels, each of at most {MAX_LABEL_BYTES} bytes"
        )));
    }
    Ok(())
}
