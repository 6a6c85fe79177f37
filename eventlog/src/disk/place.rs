//! An output's path: what is there, whether it is safe to use, and who else is using it.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

const MAX_LINKS: usize = 40;
const FILE_MODE: u32 = 0o640;

/// Why a path cannot be an output.
#[derive(Debug, thiserror::Error)]
pub enum PlaceError {
    /// Another process holds its lock.
    #[error("another recorder is writing {0}; stop it, or choose another path")]
    Busy(PathBuf),
    /// The system refused.
    #[error("cannot write {0}: {1}")]
    Io(PathBuf, io::Error),
}

/// A claimed path. Claiming changes no output file.
#[derive(Debug)]
pub struct Place {
    path: PathBuf,
    /// `None` for a device or a FIFO, which is written to and never renamed.
    lock: Option<File>,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn is_world_writable(folder: &Path) -> io::Result<bool> {
    Ok(fs::metadata(folder)?.mode() & 0o002 != 0)
}

fn is_ours(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw()
}

fn is_blank(there: &Metadata) -> bool {
    there.is_file() && there.len() == 0 && there.nlink() == 1 && is_ours(there)
}

fn no_follow() -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(true)
        .mode(FILE_MODE)
        .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32);
    options
}

/// Follows the links that a user may have meant. Returns the path, and whether it is a stream.
fn resolve(path: &Path) -> io::Result<(PathBuf, bool)> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path).canonicalize()?;
        let name = path.file_name().ok_or(io::ErrorKind::IsADirectory)?;
        path = folder.join(name);
        let metadata = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((path, false)),
            other => other?,
        };
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let exposed = is_world_writable(&folder)?;
        // Anyone could have planted such a link. It is moved aside like an earlier run's file.
        if metadata.is_file() || (metadata.is_symlink() && exposed) {
            return Ok((path, false));
        }
        if exposed && !is_ours(&metadata) {
            return Err(io::Error::other(
                "it is another user's FIFO or device, in a folder that anyone can write",
            ));
        }
        // `/dev/stdout` leads to a link in `/proc` that stands for a descriptor, whatever is behind it.
        if !metadata.is_symlink() || folder.starts_with("/proc") {
            return Ok((path, true));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(rustix::io::Errno::LOOP.into())
}

impl Place {
    /// Takes the path's lock.
    pub fn claim(named: &Path) -> Result<Self, PlaceError> {
        let failed = |error| PlaceError::Io(named.to_owned(), error);
        let (path, stream) = resolve(named).map_err(failed)?;
        let mut place = Self { path, lock: None };
        while !stream && place.lock.is_none() {
            let lock = no_follow().create(true).open(place.lock_path()).map_err(failed)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Err(PlaceError::Busy(named.to_owned())),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Ok(()) => {}
            }
            // The last holder removes the file as it leaves, and a lock on a removed file guards nothing.
            place.lock = (lock.metadata().map_err(failed)?.nlink() > 0).then_some(lock);
        }
        Ok(place)
    }

    /// Whether a running recorder has claimed `path`. Needs no right to write there.
    pub fn is_claimed(path: &Path) -> bool {
        let lock = resolve(path)
            .and_then(|(path, _)| no_follow().write(false).open(Self { path, lock: None }.lock_path()));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Where a write to `path` should go, and whether that is a device or a FIFO.
    pub fn resolve(path: &Path) -> io::Result<(PathBuf, bool)> {
        resolve(path)
    }

    /// Whether `path` names a device or a FIFO.
    pub fn is_stream_at(path: &Path) -> bool {
        resolve(path).is_ok_and(|(_, stream)| stream)
    }

    /// Whether `other` leads to the same regular file.
    pub fn is_at(&self, other: &Path) -> bool {
        !self.is_stream() && resolve(other).is_ok_and(|(path, _)| path == self.path)
    }

    /// Whether this is a device or a FIFO.
    pub fn is_stream(&self) -> bool {
        self.lock.is_none()
    }

    /// The absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    fn lock_path(&self) -> PathBuf {
        let mut name = OsString::from(".");
        name.push(self.path.file_name().unwrap_or_default());
        name.push(".lock");
        self.path.with_file_name(name)
    }

    /// Renames what is at the path to `NAME.1`, that to `NAME.2`, and so on up to the first free number.
    pub fn shift(&self) -> io::Result<()> {
        let numbered = |number: u64| match number {
            0 => self.path.clone(),
            _ => self.path.with_added_extension(number.to_string()),
        };
        let taken = (0..).take_while(|&number| fs::symlink_metadata(numbered(number)).is_ok()).count() as u64;
        (0..taken).rev().try_for_each(|number| fs::rename(numbered(number), numbered(number + 1)))
    }

    /// Whether an empty file of ours is at the path, as logrotate or a start on a full disk leaves.
    pub(super) fn is_blank(&self) -> bool {
        fs::symlink_metadata(&self.path).is_ok_and(|there| is_blank(&there))
    }

    /// A new, empty file at the path. Anything there is shifted first, unless it is blank.
    pub fn create(&self) -> io::Result<File> {
        if self.is_blank()
            && let Ok(file) = no_follow().open(&self.path)
            && is_blank(&file.metadata()?)
        {
            return Ok(file);
        }
        self.shift()?;
        let file = no_follow().create_new(true).open(&self.path)?;
        // Whatever the umask. Some file systems have no modes, which is no reason to lose evidence.
        let _ = file.set_permissions(fs::Permissions::from_mode(FILE_MODE));
        Ok(file)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _ = fs::remove_file(self.lock_path());
        }
    }
}
