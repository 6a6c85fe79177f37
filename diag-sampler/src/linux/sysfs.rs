//! Where sysfs is, and what its folders hold.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

/// The folder `/sys/class/NAME`, or the same under `TRACEBACK_SYSFS` where a container mounts the host's
/// sysfs elsewhere.
pub(crate) fn class(name: &str) -> PathBuf {
    let root = std::env::var_os("TRACEBACK_SYSFS").unwrap_or_else(|| "/sys".into());
    PathBuf::from(root).join("class").join(name)
}

/// The text of an attribute, trimmed. One that is empty or cannot be read has none.
pub(crate) fn text_of(path: &Path) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A path as the kernel takes it, which can be opened without allocating.
pub(crate) fn c_path(path: &Path) -> Result<CString, Errno> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| Errno::INVAL)
}

/// The names in a folder, in order. A folder that cannot be read has none.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut names: Vec<String> =
        entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}
