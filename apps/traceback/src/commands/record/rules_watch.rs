//! `--watch-rules`: notices that the rules file has changed.
//!
//! Kubernetes changes a ConfigMap by pointing a link at a new folder, and editors rename or overwrite. Looking at what
//! the path leads to, once a tick, sees all of those alike.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(PartialEq)]
struct Version {
    inode: u64,
    bytes: u64,
    /// Unlike the time of modification, no program can set this one back.
    changed_s: i64,
    changed_ns: i64,
}

/// `None` while there is no such file.
fn version_of(path: &Path) -> Option<Version> {
    let file = path.metadata().ok()?;
    Some(Version {
        inode: file.ino(),
        bytes: file.len(),
        changed_s: file.ctime(),
        changed_ns: file.ctime_nsec(),
    })
}

pub struct RulesWatch {
    paths: Vec<PathBuf>,
    versions: Vec<Option<Version>>,
}

impl RulesWatch {
    /// Call this before the files are first read, so that no change can fall between the two.
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { versions: paths.iter().map(|path| version_of(path)).collect(), paths }
    }

    /// Whether any of the files has changed since the last call. One that was half written then changes again.
    pub fn has_changed(&mut self) -> bool {
        let versions: Vec<_> = self.paths.iter().map(|path| version_of(path)).collect();
        let has_changed = versions != self.versions;
        self.versions = versions;
        has_changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_is_told_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rules.json");
        let mut watch = RulesWatch::new(vec![path.clone()]);
        for text in ["made", "rewritten"] {
            std::fs::write(&path, text).unwrap();
            assert_eq!([watch.has_changed(), watch.has_changed()], [true, false]);
        }
    }
}
