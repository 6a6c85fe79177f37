//! Reads a rules file that has a path or a name, with which each message about it begins.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::context::Context;
use super::findings::Refusal;
use super::syntax::MAX_FILE_BYTES;
use crate::RuleSet;

/// Why a rules file was not loaded.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The file could not be opened or read.
    #[error("cannot read the rules file {}: {cause}", path.display())]
    Unreadable {
        /// The path that was given.
        path: PathBuf,
        /// What the system said. The message includes it.
        cause: io::Error,
    },
    /// The file has faults. The message has a line for each, and then one for each warning.
    #[error("{}", lines_from(origin, refusal))]
    Refused {
        /// The file's path or name.
        origin: String,
        /// What is wrong with it.
        refusal: Refusal,
    },
}

fn lines_from(origin: &str, refusal: &Refusal) -> String {
    let findings = refusal.faults.iter().chain(&refusal.warnings);
    findings.map(|finding| format!("{origin}: {finding}")).collect::<Vec<_>>().join("\n")
}

impl RuleSet {
    /// Reads the rules file at `path`.
    pub fn load(path: impl AsRef<Path>, context: Context) -> Result<Self, FileError> {
        let path = path.as_ref();
        Self::parse_named(&Self::read_file(path)?, &path.display().to_string(), context)
    }

    /// The bytes of the rules file at `path`.
    pub fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
        read_bounded(path).map_err(|cause| FileError::Unreadable { path: path.into(), cause })
    }

    /// Reads the bytes of a rules file that messages call `origin`.
    pub fn parse_named(bytes: &[u8], origin: &str, context: Context) -> Result<Self, FileError> {
        Self::parse(bytes, context).map_err(|refusal| FileError::Refused { origin: origin.into(), refusal })
    }
}

/// Reads at most one byte past the limit, which is enough to refuse a file that is too large or endless.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
