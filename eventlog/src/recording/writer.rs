//! Gathers the stream into records.
//!
//! Rows collect in a block, and notes collect beside it, each with its place among the rows. So a marker
//! does not split a block, and a flapping rule costs only its notes. When the two together are large enough,
//! they are sealed into one chunk and sent.

use std::sync::Arc;

use super::block::BlockEncoder;
use super::notes;
use super::record::{self, kind};
use crate::header::Header;
use crate::note::{Note, OpenEvents};
use crate::output::{Format, Output, Preamble, Sink, Spool, Store, Warn};
use crate::packing::Packed;

/// A damaged byte costs at most one block of about this size.
const BLOCK_BYTES: usize = 128 << 10;

/// Makes an output that writes a recording to `store`.
pub fn output(store: Box<dyn Store>, header: Arc<Header>, warn: Warn) -> Output {
    output_with(preamble, store, header, warn)
}

/// The same for a `store` that already has the start of a recording, such as another track of the same run.
pub fn later_output(store: Box<dyn Store>, header: Arc<Header>, warn: Warn) -> Output {
    output_with(start_of_track, store, header, warn)
}

fn output_with(preamble: Preamble, store: Box<dyn Store>, header: Arc<Header>, warn: Warn) -> Output {
    let block = BlockEncoder::new(header.width());
    let spool = Spool::new(store, header, preamble, warn);
    let block_bytes = BLOCK_BYTES.min(spool.chunk_bytes);
    Output::new(Box::new(Writer { spool, block, block_bytes, notes: Vec::new(), header_is_new: false }))
}

/// The start of each file: the format's signature, and that of the track.
fn preamble(header: &Header, open: &OpenEvents) -> Vec<u8> {
    let mut bytes = record::signature().to_vec();
    put_start_of_track(&mut bytes, header, open);
    bytes
}

/// The header, and whatever is already open.
fn start_of_track(header: &Header, open: &OpenEvents) -> Vec<u8> {
    let mut bytes = Vec::new();
    put_start_of_track(&mut bytes, header, open);
    bytes
}

pub(super) fn put_start_of_track(out: &mut Vec<u8>, header: &Header, open: &OpenEvents) {
    let header_at = out.len();
    put_header(out, header);
    // The header is stored twice, because nothing else can be read without it.
    out.extend_from_within(header_at..);
    let mut open_notes = Vec::new();
    for note in open.notes() {
        notes::put(&mut open_notes, 0, &note);
    }
    if !open_notes.is_empty() {
        record::put(out, header.track_number(), kind::OPEN, &open_notes);
    }
}

/// Appends the header's record, unless the header is too large for one.
fn put_header(out: &mut Vec<u8>, header: &Header) {
    if let Ok(json) = serde_json::to_vec(header)
        && json.len() <= record::MAX_PAYLOAD_BYTES
    {
        record::put(out, header.track_number(), kind::HEADER, &json);
    }
}

/// The recording's encoder. While its spool is stuck, its block and its notes are empty.
struct Writer {
    spool: Spool,
    block: BlockEncoder,
    /// The size at which a block and its notes are sent.
    block_bytes: usize,
    /// The payload of the block's Notes record, so far.
    notes: Vec<u8>,
    /// Whether the header has changed since the last chunk was sealed.
    header_is_new: bool,
}

impl Writer {
    /// Whether the block would still not be full with so many more bytes and rows.
    fn block_can_take(&self, more_bytes: usize, more_rows: usize) -> bool {
        let bytes = self.block.bytes() + self.notes.len() + more_bytes;
        bytes < self.block_bytes && self.block.can_hold(more_rows)
    }

    fn send_block(&mut self) {
        self.seal();
        self.spool.send();
    }

    fn send_block_if_full(&mut self) {
        if !self.block_can_take(0, 0) {
            self.send_block();
        }
    }
}

impl Sink for Writer {
    fn rows(&mut self, rows: &[u64]) -> usize {
        let width = self.spool.header.width();
        let mut words_taken = 0;
        while rows.len() - words_taken >= width && self.spool.has_room() {
            words_taken += self.block.push(&rows[words_taken..]);
            self.send_block_if_full();
        }
        words_taken
    }

    fn packed(&mut self, packed: Packed) -> bool {
        // Under a small disk budget, a block is smaller than packed rows can be. They must then come as
        // plain rows, which can be divided among blocks.
        if packed.groups.len() > self.block_bytes || !self.spool.has_room() {
            return false;
        }
        if !self.block_can_take(packed.groups.len(), packed.rows) {
            self.send_block();
            if self.spool.is_stuck() {
                return false;
            }
        }
        self.block.push_packed(packed);
        self.send_block_if_full();
        true
    }

    fn note(&mut self, note: &Note) -> bool {
        if !self.get_ready_for(note) {
            return false;
        }
        notes::put(&mut self.notes, self.block.rows(), note);
        self.spool.chunk.notes.push(*note);
        self.send_block_if_full();
        true
    }
}

impl Format for Writer {
    fn spool(&mut self) -> &mut Spool {
        &mut self.spool
    }

    fn seal(&mut self) {
        let track = self.spool.header.track_number();
        let chunk = &mut self.spool.chunk;
        if self.header_is_new {
            put_header(&mut chunk.header_record, &self.spool.header);
            self.header_is_new = false;
        }
        if !self.notes.is_empty() {
            record::put(&mut chunk.notes_record, track, kind::NOTES, &self.notes);
            self.notes.clear();
        }
        chunk.rows += self.block.rows() as u64;
        self.block.seal(track, &mut chunk.body);
    }

    fn unsealed_bytes(&self) -> u64 {
        (self.block.bytes() + self.notes.len()) as u64
    }

    fn end_stream(&mut self) {
        if !self.spool.store_closes_recordings() {
            self.spool.chunk.body.extend(record::closing_record());
        }
    }

    fn header_changed(&mut self) {
        self.header_is_new = true;
    }
}
