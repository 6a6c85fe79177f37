//! What an output needs from its owner: a place for its bytes, and a way to tell the operator of trouble.

use std::io;
use std::sync::Arc;

use crate::header::Header;
use crate::note::OpenEvents;

const DEFAULT_CHUNK_BYTES: usize = 256 << 10;

/// Takes a message for the operator. It must not block.
pub type Warn = Arc<dyn Fn(String) + Send + Sync>;

/// Where an output's bytes go.
pub trait Store: Send {
    /// Appends all of `parts`, in order, or fails. After a failure, the next call has the same parts.
    ///
    /// Each file that the store begins gets the bytes of `preamble` first. Any or all of the parts may be
    /// empty.
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()>;

    /// Hears what the preamble would be made of if a file began now. A store that several outputs share needs that.
    fn follow(&mut self, _header: &Arc<Header>, _open: &OpenEvents) {}

    /// Ends the last file.
    fn close(&mut self) -> io::Result<()>;

    /// Whether it ends each recording with the closing record itself, as a store that rotates must.
    fn closes_recordings(&self) -> bool {
        false
    }

    /// How many bytes it has written besides the parts that it was given, such as preambles.
    fn own_bytes(&self) -> u64 {
        0
    }

    /// About how many bytes it wants in one append.
    fn chunk_bytes(&self) -> usize {
        DEFAULT_CHUNK_BYTES
    }
}
