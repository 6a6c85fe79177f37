//! The *look-back*: the last minutes of a run in memory, and *windows*, which are copies of a span of them.
//!
//! Each track has a *shelf* of *segments*. A segment is a packed block, as in a recording, with the notes that fell
//! among its rows. Those that grow too old, or no longer fit, are thinned; the oldest thinned ones are dropped.
//!
//! ```text
//!            a quarter of the memory         |   three quarters of it
//! dropped <- [thinned] [thinned] [thinned... <- [whole] [whole] [whole] [whole... <- the stream
//! ```
//!
//! A segment never changes once it is sealed. So whoever copies a window needs the look-back only for as long as it
//! takes to find the next one, and holds one segment at a time however slowly it reads. If the look-back has moved
//! on by then, the copy goes on with what is left: thinned rows, or a gap.
//!
//! | Step | Files |
//! |---|---|
//! | Keep the stream | `store`, with `shelf`, `segment`, `thinner`, `extremes`, `scan` and `storm` |
//! | Find what is held of a span | `plan`, with `extent` and `columns` |
//! | Copy that | `copy`, with `track_copy`; `file` makes a recording of it |

mod columns;
mod copy;
mod extent;
mod extremes;
mod file;
mod plan;
mod scan;
mod segment;
mod shelf;
mod store;
mod storm;
#[cfg(test)]
mod tests;
mod thinner;
mod track_copy;

pub use copy::RunCopy;
pub use file::write_recording;
pub use plan::{Held, Plan, Refusal, Request, SavedEvent};
pub use store::{Limits, LookBack, Reach, Shared};

/// The time that one thinned row stands for in a look-back.
pub const STEP_NS: u64 = 10_000_000;
/// A thinned row has three times the columns, so with fewer samples in a step it would save nothing.
const LEAST_SAMPLES_IN_A_STEP: u64 = 4;

/// Whether a track of this period is thinned. The segments of a slower one pass into the thinned part as they are.
pub fn gains_by_thinning(period_ns: u64) -> bool {
    period_ns <= STEP_NS / LEAST_SAMPLES_IN_A_STEP
}
