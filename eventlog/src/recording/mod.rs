//! The recording: typed, checksummed records, as `docs/recording-format.md` specifies.
//!
//! ```text
//! preamble | Header | Header | Open | Part | Notes | Rows | Rows | Notes | Rows | ... | Close
//! ```
//!
//! A Rows record holds one *block* of packed rows. The notes that fall among those rows are in the Notes
//! record just before it. Each record has its own checksum, so a damaged byte costs only that record.
//!
//! Each track of a run has its own records of the first four kinds, and those of several tracks may alternate.

mod atlas;
mod block;
mod notes;
mod part;
mod read_at;
mod reader;
mod record;
mod scanner;
mod tracks;
mod writer;

pub use atlas::Atlas;
pub(crate) use block::{Block, BlockEncoder};
pub use part::{Evicted, Part};
pub use read_at::ReadAt;
pub use reader::{OfTrack, Reader};
pub use record::is_recording;
pub(crate) use record::{closing_record, signature, without_signature};
pub(crate) use scanner::contents;
pub use scanner::has_evidence;
pub use tracks::{SharedStore, outputs};
pub use writer::{later_output, output};

pub use crate::packing::{Packed, Packer};
