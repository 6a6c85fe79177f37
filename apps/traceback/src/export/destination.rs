//! Where a command's result goes. A file appears whole or not at all, and never replaces evidence.
//!
//! *Evidence* is a recording or a text log, which cannot be made again. Each constructor takes a path that may
//! be absent or `-`, and both mean stdout.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;
use traceback_eventlog::disk::{self, Place};
use traceback_read::Format;

use crate::usage::usage;

const BUFFER_BYTES: usize = 256 << 10;
/// As for a recording, only the owner and the group may read a result.
const FILE_MODE: u32 = 0o640;

/// An output that must be [finished](Destination::finish). If it is only dropped, no file appears.
pub struct Destination {
    out: BufWriter<File>,
    /// `None` for stdout, a device or a FIFO, which are written directly.
    draft: Option<Draft>,
    /// The evidence that is at the path now, which is claimed until it has been moved aside.
    earlier_evidence: Option<Place>,
}

/// A temporary file beside the real one, whose name it takes once it is whole.
struct Draft {
    temporary: TempPath,
    final_path: PathBuf,
}

impl Destination {
    /// For a file that people edit. Refuses a path at which there is any file.
    pub fn new_file(path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path
            && path.is_file()
        {
            return Err(usage(format!("{} exists; remove it, or choose another -o", path.display())));
        }
        Self::open(path)
    }

    /// For a result that can be made again. Refuses a path that is one of `in_use`, or that holds evidence.
    pub fn apart_from(path: Option<&Path>, in_use: &[PathBuf]) -> Result<Self> {
        if let Some(path) = path
            && (is_evidence(path) || is_in_use(path, in_use))
        {
            return Err(would_overwrite(path));
        }
        Self::open(path)
    }

    /// For new evidence. Refuses a path that is one of `in_use`. Evidence that is there becomes `NAME.1`, as it
    /// does in a live run.
    pub fn for_evidence(path: Option<&Path>, in_use: &[PathBuf]) -> Result<Self> {
        let earlier_evidence = match path {
            Some(path) if is_in_use(path, in_use) => return Err(would_overwrite(path)),
            Some(path) if is_evidence(path) => Some(Place::claim(path)?),
            _ => None,
        };
        Ok(Self { earlier_evidence, ..Self::open(path)? })
    }

    /// Where the bytes are until it is finished, unless it is written directly.
    pub fn draft_path(&self) -> Option<&Path> {
        self.draft.as_ref().map(|draft| &*draft.temporary)
    }

    /// Flushes the output, and gives a file its name.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()?;
        if let Some(earlier) = &self.earlier_evidence {
            earlier.shift()?;
        }
        if let Some(draft) = self.draft {
            draft.temporary.persist(draft.final_path)?;
        }
        Ok(())
    }

    fn open(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) if path != "-" => {
                Self::at(path).with_context(|| format!("cannot write {}", path.display()))
            }
            _ => Ok(Self::writing_to(io::stdout().as_fd().try_clone_to_owned()?.into(), None)),
        }
    }

    fn at(named: &Path) -> io::Result<Self> {
        let path = match Place::resolve(named)? {
            disk::Destination::File(path) => path,
            disk::Destination::Stream(path) => {
                return Ok(Self::writing_to(File::options().append(true).open(path)?, None));
            }
        };
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".traceback-")
            .permissions(Permissions::from_mode(FILE_MODE))
            .tempfile_in(path.parent().unwrap_or(Path::new(".")))?
            .into_parts();
        Ok(Self::writing_to(file, Some(Draft { temporary, final_path: path })))
    }

    fn writing_to(file: File, draft: Option<Draft>) -> Self {
        Self { out: BufWriter::with_capacity(BUFFER_BYTES, file), draft, earlier_evidence: None }
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// The absolute path that `named` leads to, unless that is a device or a FIFO. The file need not exist.
pub fn regular_file(named: &Path) -> Option<PathBuf> {
    match Place::resolve(named).ok()? {
        disk::Destination::File(path) => Some(path),
        disk::Destination::Stream(_) => None,
    }
}

fn is_evidence(path: &Path) -> bool {
    Format::of(path).is_some()
}

/// Whether a running recorder writes `path`, or it leads to the same file as one of `in_use`.
fn is_in_use(path: &Path, in_use: &[PathBuf]) -> bool {
    if Place::is_claimed(path) {
        return true;
    }
    let Some(file) = regular_file(path) else { return false };
    in_use.iter().filter_map(|other| regular_file(other)).any(|other| other == file)
}

fn would_overwrite(path: &Path) -> anyhow::Error {
    usage(format!(
        "{} is in use or holds evidence, and would be overwritten; choose another path",
        path.display()
    ))
}
