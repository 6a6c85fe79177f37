//! How the caller hears of warnings and progress, since this crate never prints.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::evicted::Evicted;
use crate::omitted::Omitted;

/// A warning names no more files than this, and counts the rest.
const MAX_NAMED_FILES: usize = 3;

/// Hears of warnings and progress. Give one to [`Options::observer`](crate::Options::observer).
///
/// A *pass* is one reading of all the files. Most calls make one pass, and some make several.
#[allow(unused_variables)]
pub trait Observer: Send + Sync {
    /// Something is wrong, but the reading goes on.
    fn warning(&self, warning: &Warning) {}

    /// A pass has read a recording that was never closed, and that no recorder is writing. So the recorder was
    /// killed, or the file has lost its end.
    fn found_unclosed(&self, path: &Path) {}

    /// A pass begins, over files of this size in all.
    fn pass_began(&self, total_bytes: u64) {}

    /// The pass has read so many more bytes. This is called about once for each MiB.
    fn pass_advanced(&self, bytes: u64) {}

    /// The pass has ended, whether or not it got to the end of the files.
    fn pass_ended(&self) {}
}

/// The observer of a caller that gave none.
pub(crate) struct Unobserved;

impl Observer for Unobserved {}

/// Passes on all but progress.
pub(crate) struct WarningsOnly(pub std::sync::Arc<dyn Observer>);

impl Observer for WarningsOnly {
    fn warning(&self, warning: &Warning) {
        self.0.warning(warning);
    }

    fn found_unclosed(&self, path: &Path) {
        self.0.found_unclosed(path);
    }
}

/// Something wrong that does not stop the reading. Its text is a whole message for a person.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Warning {
    /// A file is left out, because it is a copy of another, or the text log beside a recording.
    #[non_exhaustive]
    Repeated {
        /// The file that is left out.
        path: PathBuf,
    },
    /// A part of a file is skipped. Each of a file's first 20 places is reported once.
    #[non_exhaustive]
    Damaged {
        /// The damaged file.
        path: PathBuf,
        /// The part that is skipped.
        damage: Damage,
    },
    /// A file has more damaged places than were reported one by one.
    #[non_exhaustive]
    MuchDamaged {
        /// The damaged file.
        path: PathBuf,
        /// How many places there are in all.
        places: u64,
    },
    /// Something about a file had to be assumed, or one of its lines or cells is skipped.
    #[non_exhaustive]
    Remark {
        /// The file.
        path: PathBuf,
        /// What was assumed or skipped, for a person.
        what: String,
    },
    /// Some events cannot be listed, because the recorder could only count their begins and ends.
    #[non_exhaustive]
    EventsMissed {
        /// How many begins and ends it counted.
        begins_and_ends: u64,
    },
    /// Between two files of one recorder, others are missing, and whatever they held.
    #[non_exhaustive]
    Hole {
        /// The file before the hole.
        before: PathBuf,
        /// The file after it.
        after: PathBuf,
        /// How many are missing. `None` for files that do not state their place, where a hole is only likely.
        files: Option<u64>,
    },
    /// Some files that the caller did not name, such as those of a folder, are not read.
    #[non_exhaustive]
    LeftAside {
        /// The files.
        paths: Vec<PathBuf>,
        /// What each of them is, for a person.
        why: String,
    },
    /// A file in a folder cannot be read. One that the caller named would be an error.
    #[non_exhaustive]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it, for a person.
        why: String,
    },
    /// A reading of all samples lacks those that the recorder left out on purpose. This is said once.
    Omitted(Omitted),
    /// While following, events were evicted before they could be read. Some that were told may be counted too.
    Evicted(Evicted),
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Repeated { path } => {
                write!(out, "{} is left out, since another of these files has the same rows", path.display())
            }
            Self::Hole { before, after, files } => {
                match files {
                    Some(1) => out.write_str("1 file is missing")?,
                    Some(files) => write!(out, "{files} files are missing")?,
                    None => out.write_str("a file seems to be missing")?,
                }
                write!(out, " between {} and {}, which leaves a hole", before.display(), after.display())
            }
            Self::LeftAside { paths, why } => {
                let named = paths.iter().take(MAX_NAMED_FILES).map(|path| path.display().to_string());
                write!(out, "left aside ({why}): {}", named.collect::<Vec<_>>().join(", "))?;
                match paths.len().saturating_sub(MAX_NAMED_FILES) {
                    0 => Ok(()),
                    more => write!(out, " and {more} more"),
                }
            }
            Self::Unreadable { path, why } => write!(out, "left aside: {}: {why}", path.display()),
            Self::Omitted(omitted) => write!(out, "these files lack {omitted}"),
            Self::Evicted(evicted) => evicted.fmt(out),
            Self::Damaged { path, damage } => write!(out, "{}: {damage}", path.display()),
            Self::Remark { path, what } => write!(out, "{}: {what}", path.display()),
            Self::MuchDamaged { path, places } => {
                write!(out, "{}: damaged in {places} places in all", path.display())
            }
            Self::EventsMissed { begins_and_ends } => {
                write!(
                    out,
                    "the recorder had room for {begins_and_ends} more begins and ends only as a count"
                )
            }
        }
    }
}

/// A part of a file that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damage(pub(crate) traceback_eventlog::Damage);

impl Damage {
    /// Where it starts, in bytes from the start of the file.
    pub fn offset(&self) -> u64 {
        self.0.offset
    }

    /// How many bytes are lost.
    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
