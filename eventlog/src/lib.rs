//! The recording and the text log: their records, encoders, files and readers.
//!
//! Both outputs are made from one stream: rows, with [`Note`]s between them. An [`Output`] takes the whole
//! stream whatever happens to its file: rows that it cannot write become a gap with a count and a cause, and
//! markers wait until there is room. Readers never trust a length, and never return a value that fails
//! its checksum.
//!
//! Each part of the source uses only those above it:
//!
//! | Part | Its job |
//! |---|---|
//! | `note/`, `header.rs`, `item.rs` | What a stream holds, besides its rows |
//! | `packing/` | Making rows small, and whole again |
//! | `sieve/` | Taking some events' captures out of a stream |
//! | `output/` | Getting a stream to a store that may refuse it, and counting what is lost |
//! | `recording/`, `text/` | The two formats, each with a writer and a reader |
//! | `look_back/` | The last minutes of a stream in memory, and copies of a span of them |
//! | `disk/` | The store for regular files, which rotates them and keeps to a budget |
//! | `limit/` | Keeping a day's writes under a limit |
//!
//! This crate is a part of `traceback-engine`, which is the API to write programs against.

mod contents;
pub mod disk;
mod fork;
mod header;
mod item;
mod limit;
pub mod look_back;
mod note;
mod output;
mod packing;
mod quantity;
pub mod recording;
mod row_ring;
mod sieve;
pub mod text;
mod varint;
mod window_info;

pub use fork::Process;
pub use header::{
    ConditionInfo, CounterInfo, DerivedInfo, FIRST_SAVED_TRACK, Header, RuleInfo, ThinnedInfo, Timestamps,
    TrackInfo, UNKNOWN_RULE,
};
pub use item::{Damage, Item, ReadError};
pub use limit::{Clocks, LimitStatus, WriteLimit};
pub use note::{Anchor, Capture, Cause, Clock, Gap, MANUAL_RULE, Marker, Note, OpenEvents, Reason};
pub use output::{Backlog, Finished, Loss, Output, Pipe, Sink, Store, Stranded, Stream, Warn, Written};
pub use quantity::Quantity;
pub use row_ring::RowRing;
pub use window_info::{HostClock, StepColumns, WindowInfo};
