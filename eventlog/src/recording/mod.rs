//! The recording: typed, checksummed records, as `docs/recording-format.md` specifies.

mod cells;
mod decode;
mod encode;
mod group;
mod packed;
mod reader;
mod record;
mod writer;

pub use packed::{Packed, Packer};
pub use reader::{ReadAt, Reader};
pub use record::is_recording;
pub(crate) use record::{closing_record, has_evidence};
pub use writer::output;

/// The most rows, times their width, in one block. It bounds what a reader allocates.
const MAX_BLOCK_WORDS: usize = 1 << 19;
/// In a column's tag: its least difference follows. The other bits give the width of each packed one.
const HAS_LEAST: u8 = 0x80;
/// Wider differences are stored whole, so that any packed one can be moved with a single 8-byte access.
const MAX_PACKED_BITS: usize = 56;
