//! Where a command's result goes. A file appears whole or not at all, and never replaces evidence.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;
use traceback_eventlog::disk::Place;

use crate::read::is_recording;
use crate::usage;

pub struct Destination {
    pub out: BufWriter<File>,
    /// The file being written, and the name that it takes when finished.
    rename: Option<(TempPath, PathBuf)>,
    earlier: Option<Place>,
}

impl Destination {
    /// Stdout, if there is no path or it is `-`.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let (file, rename) = match path.filter(|&path| path != "-") {
            Some(path) => Self::create(path).with_context(|| format!("cannot write {}", path.display()))?,
            None => (io::stdout().as_fd().try_clone_to_owned()?.into(), None),
        };
        Ok(Self { out: BufWriter::with_capacity(256 << 10, file), rename, earlier: None })
    }

    /// For a file that people edit, which must not be replaced.
    pub fn new_file(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) if path.is_file() => {
                Err(usage(format!("{} exists; remove it, or choose another -o", path.display())))
            }
            _ => Self::open(path),
        }
    }

    /// Refuses a path that is one of `inputs`, or a recording.
    pub fn apart_from(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self> {
        Self::guarded(path, inputs, false)
    }

    /// As [`Destination::apart_from`], but a recording that is there becomes `NAME.1`, as in a live run.
    pub fn for_recording(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self> {
        let place = path.filter(|path| is_recording(path)).map(Place::claim);
        match place {
            Some(place) => Ok(Self { earlier: Some(place?), ..Self::guarded(path, inputs, true)? }),
            None => Self::guarded(path, inputs, false),
        }
    }

    fn guarded(path: Option<&Path>, inputs: &[PathBuf], shifts: bool) -> Result<Self> {
        if let Some(there) = path.and_then(|path| path.canonicalize().ok()).filter(|there| there.is_file()) {
            let is_input = inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == there));
            if is_input || !shifts && (Place::is_claimed(&there) || is_recording(&there)) {
                return Err(usage(format!(
                    "{} holds evidence, and would be overwritten; choose another -o",
                    there.display()
                )));
            }
        }
        Self::open(path)
    }

    fn create(named: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
        let (path, is_stream) = Place::resolve(named)?;
        if is_stream {
            return Ok((File::options().append(true).open(path)?, None));
        }
        let mut builder = tempfile::Builder::new();
        builder.prefix(".traceback-").permissions(Permissions::from_mode(0o640));
        let (file, temporary) = builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))?.into_parts();
        Ok((file, Some((temporary, path))))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()?;
        self.earlier.as_ref().map_or(Ok(()), Place::shift)?;
        self.rename.map_or(Ok(()), |(temporary, path)| Ok(temporary.persist(path)?))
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
