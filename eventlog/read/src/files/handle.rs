//! A file that has been opened, and stays the same file whatever becomes of its name.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use rustix::process::{Resource, getrlimit};
use traceback_eventlog::disk::Place;

use crate::error::Fault;
use crate::locking::lock;

/// What tells one file from another, whatever it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    device: u64,
    inode: u64,
    /// A new file may get the inode of a deleted one. Some file systems do not keep this time.
    created: Option<SystemTime>,
}

impl Identity {
    fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino(), created: metadata.created().ok() }
    }

    /// The file that `path` leads to now, if there is one.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(&metadata))
    }
}

/// How many more files may be kept open.
#[derive(Clone, Copy)]
pub struct Room(pub u64);

impl Room {
    /// A quarter of the process's limit. Files that are being rotated have one such share and all others have
    /// another, which leaves half to the caller.
    pub fn one_share() -> Self {
        Self(getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 4)
    }

    /// Takes the room for one file, and says whether there was any.
    pub fn take_one(&mut self) -> bool {
        let has_room = self.0 > 0;
        self.0 = self.0.saturating_sub(1);
        has_room
    }
}

/// A clone stands for the same file.
#[derive(Clone, Debug)]
pub struct Handle {
    /// Its name when it was opened.
    pub path: PathBuf,
    pub identity: Identity,
    /// Its size when it was opened.
    pub bytes: u64,
    /// `None` if there was no room to keep it open, or it has been let go. It is then found again by its identity.
    file: Arc<Mutex<Option<Arc<File>>>>,
}

impl Handle {
    pub fn open(path: &Path, room: &mut Room) -> Result<Self, Fault> {
        // A pipe is refused first, since opening one would wait for its writer.
        if !path.is_file() && Place::is_stream_at(path) {
            return Err(Fault::Stream);
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self {
            path: path.to_owned(),
            identity: Identity::of(&metadata),
            bytes: metadata.len(),
            file: Arc::new(Mutex::new(room.take_one().then(|| Arc::new(file)))),
        })
    }

    /// Opens a file by itself, for which there is always room.
    pub fn open_alone(path: &Path) -> Result<Self, Fault> {
        Self::open(path, &mut Room(1))
    }

    pub fn file(&self) -> io::Result<Arc<File>> {
        let open = self.open_file().clone();
        match open {
            Some(file) => Ok(file),
            None => self.find_again().map(Arc::new),
        }
    }

    fn open_file(&self) -> MutexGuard<'_, Option<Arc<File>>> {
        lock(&self.file)
    }

    /// Stops keeping the file open, for its clones too. The disk gets a deleted file's space back only then.
    pub fn let_go(&self) {
        self.open_file().take();
    }

    /// A handle that keeps the file open when this one lets it go.
    pub fn apart(&self) -> Self {
        Self { file: Arc::new(Mutex::new(self.open_file().clone())), ..self.clone() }
    }

    /// Looks for the file at its path, and then under the other names in its folder.
    fn find_again(&self) -> io::Result<File> {
        if let Some(file) = self.open_if_at(&self.path)? {
            return Ok(file);
        }
        for entry in folder_of(&self.path).read_dir()? {
            if let Some(file) = self.open_if_at(&entry?.path())? {
                return Ok(file);
            }
        }
        Err(io::Error::other("it has gone, and the limit on open files left no room to keep it open"))
    }

    fn open_if_at(&self, path: &Path) -> io::Result<Option<File>> {
        if Identity::at(path) != Some(self.identity) {
            return Ok(None);
        }
        let file = File::open(path)?;
        Ok((Identity::of(&file.metadata()?) == self.identity).then_some(file))
    }

    /// What the system says of the file now.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.file()?.metadata()
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
