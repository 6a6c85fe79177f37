//! What the outputs need of the running recorder.

use std::path::Path;

use traceback_engine::{Handle, Stats};

use crate::families::Family;

pub trait Node: Send + Sync {
    /// The engine that is running at this moment.
    fn handle(&self) -> Handle;
    /// The recording's absolute path, if there is a recording and it is a regular file.
    fn recording(&self) -> Option<&Path>;
    /// The current engine's statistics, with totals that count from the start of the process.
    fn stats(&self) -> Stats;
    /// All that `/metrics` has.
    fn metrics(&self) -> Vec<Family>;
}
