//! The outputs' files: claiming a path, rotation, the disk budget, syncing and the mapped writer.

mod budget;
mod log_file;
mod mapped;
mod place;
mod syncer;

pub use budget::Budget;
pub use log_file::LogFile;
pub use place::{Place, PlaceError};

/// Which output a file holds. The order is the one in which old files are deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The text log.
    Text = 0,
    /// The recording.
    Recording = 1,
}
