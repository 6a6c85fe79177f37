//! Gathers the stream into records. Markers do not split a block, so a flapping rule costs only its notes.

use std::sync::Arc;

use super::encode::BlockEncoder;
use super::{Packed, record};
use crate::output::{Format, Spool};
use crate::{Header, Note, OpenEvents, Output, Sink, Store, Warn, varint};

/// A damaged byte costs at most one block of about this size.
const BLOCK_BYTES: usize = 128 << 10;

/// Writes a recording to `store`.
pub fn output(store: Box<dyn Store>, header: Arc<Header>, warn: Warn) -> Output {
    let block = BlockEncoder::new(header.width());
    let spool = Spool::new(store, header, preamble, warn);
    let block_bytes = BLOCK_BYTES.min(spool.chunk_bytes);
    Output::new(Box::new(Writer { spool, block, block_bytes, notes: Vec::new(), header_is_new: false }))
}

fn preamble(header: &Header, open: &OpenEvents) -> Vec<u8> {
    let mut bytes = record::preamble();
    put_header(&mut bytes, header);
    // Twice, because nothing else can be read without it.
    bytes.extend_from_within(record::PREAMBLE_BYTES..);
    let mut notes = Vec::new();
    open.notes().for_each(|note| put_note(&mut notes, 0, &note));
    if !notes.is_empty() {
        record::put(&mut bytes, record::OPEN, &notes);
    }
    bytes
}

fn put_header(out: &mut Vec<u8>, header: &Header) {
    if let Ok(json) = serde_json::to_vec(header)
        && json.len() <= record::MAX_PAYLOAD_BYTES
    {
        record::put(out, record::HEADER, &json);
    }
}

fn put_note(out: &mut Vec<u8>, rows_before: usize, note: &Note) {
    let bytes = note.encode();
    varint::put(out, rows_before as u64);
    varint::put(out, bytes.len() as u64);
    out.extend_from_slice(&bytes);
}

struct Writer {
    spool: Spool,
    block: BlockEncoder,
    block_bytes: usize,
    notes: Vec<u8>,
    header_is_new: bool,
}

impl Writer {
    fn send_if_full(&mut self) {
        self.send_unless_it_holds(0, 0);
    }

    /// Sends the block, unless it has room for so much more.
    fn send_unless_it_holds(&mut self, bytes: usize, rows: usize) {
        if self.block.is_full(self.block_bytes.saturating_sub(self.notes.len() + bytes), rows) {
            self.seal(false);
            self.spool.send();
        }
    }
}

impl Sink for Writer {
    fn rows(&mut self, rows: &[u64]) -> usize {
        let mut taken = 0;
        while rows.len() - taken >= self.spool.header.width() && self.spool.has_room() {
            taken += self.block.push(&rows[taken..]);
            self.send_if_full();
        }
        taken
    }

    fn packed(&mut self, packed: Packed) -> bool {
        // A block is small under a small `--max-disk`.
        if packed.groups.len() > self.block_bytes || !self.spool.has_room() {
            return false;
        }
        self.send_unless_it_holds(packed.groups.len(), packed.rows);
        let has_room = !self.spool.is_stuck();
        if has_room {
            self.block.push_packed(packed);
            self.send_if_full();
        }
        has_room
    }

    fn note(&mut self, note: &Note) -> bool {
        let has_room = self.spool.has_room();
        if has_room {
            put_note(&mut self.notes, self.block.rows(), note);
            self.spool.notes.push(*note);
            self.send_if_full();
        }
        has_room
    }
}

impl Format for Writer {
    fn spool(&mut self) -> &mut Spool {
        &mut self.spool
    }

    fn seal(&mut self, last: bool) {
        let [header, notes, rows] = &mut self.spool.parts;
        if std::mem::take(&mut self.header_is_new) {
            put_header(header, &self.spool.header);
        }
        if !self.notes.is_empty() {
            record::put(notes, record::NOTES, &self.notes);
            self.notes.clear();
        }
        self.spool.rows += self.block.rows() as u64;
        self.block.seal(rows);
        if last && !self.spool.store.closes_recordings() {
            rows.extend(record::closing_record());
        }
    }

    fn header_changed(&mut self) {
        self.header_is_new = true;
    }
}
