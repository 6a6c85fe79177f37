//! The fixed parts of a recording: the preamble that starts the file, and the frame that starts each record.
//!
//! Each is 16 bytes, of which the last 4 are the checksum of the first 12. Numbers are little-endian.
//!
//! ```text
//! byte       0      4      5        8                    12
//! preamble   MAGIC                  version              checksum
//! frame      SYNC   kind   length   payload's checksum   checksum
//! ```

pub(super) const PREAMBLE_BYTES: usize = 16;
pub(super) const FRAME_BYTES: usize = 16;
/// What a Track record's payload starts with.
pub(super) const LABEL_BYTES: usize = 5;
/// The version that this release writes, and the highest that it reads. Each version only adds to the one before,
/// so one reader serves them all.
pub(super) const VERSION: u32 = 3;
/// A frame has three bytes for the payload's length.
pub(super) const MAX_PAYLOAD_BYTES: usize = (1 << 24) - 1 - LABEL_BYTES;
/// What every frame starts with, so that a reader can find the next one after damage.
pub(super) const SYNC: [u8; 4] = [0xb7, 0x7b, 0xe5, 0x1d];
const MAGIC: [u8; 8] = *b"\x89TBR\r\n\x1a\n";

// Where the fields of a preamble and of a frame start.
const VERSION_AT: usize = 8;
const KIND_AT: usize = 4;
const LENGTH_AT: usize = 5;
const PAYLOAD_CHECKSUM_AT: usize = 8;
const OWN_CHECKSUM_AT: usize = 12;

/// The kinds of record. A reader skips a kind that it does not know.
pub(super) mod kind {
    /// The run's header, as JSON.
    pub const HEADER: u8 = 1;
    /// The notes of what was already open when the file was begun.
    pub const OPEN: u8 = 2;
    /// The notes that fall among the rows of the next record.
    pub const NOTES: u8 = 3;
    /// A block of rows.
    pub const ROWS: u8 = 4;
    /// The writer finished this file. There is no payload.
    pub const CLOSE: u8 = 5;
    /// The file's place in its series, as JSON.
    pub const PART: u8 = 6;
    /// A record of a track after the first: its [label](super::Label), and then that record's payload.
    pub const TRACK: u8 = 7;
}

fn read_u32(bytes: &[u8; 16], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn write_u32(bytes: &mut [u8; 16], at: usize, number: u32) {
    bytes[at..][..size_of::<u32>()].copy_from_slice(&number.to_le_bytes());
}

fn set_own_checksum(bytes: &mut [u8; 16]) {
    let checksum = crc32fast::hash(&bytes[..OWN_CHECKSUM_AT]);
    write_u32(bytes, OWN_CHECKSUM_AT, checksum);
}

fn passes_own_checksum(bytes: &[u8; 16]) -> bool {
    read_u32(bytes, OWN_CHECKSUM_AT) == crc32fast::hash(&bytes[..OWN_CHECKSUM_AT])
}

/// The bytes that start a recording of this version.
pub(super) fn preamble(version: u32) -> [u8; PREAMBLE_BYTES] {
    let mut bytes = [0; PREAMBLE_BYTES];
    bytes[..MAGIC.len()].copy_from_slice(&MAGIC);
    write_u32(&mut bytes, VERSION_AT, version);
    set_own_checksum(&mut bytes);
    bytes
}

/// The preamble of a new file.
pub(crate) fn signature() -> [u8; PREAMBLE_BYTES] {
    preamble(VERSION)
}

/// The format's version, if these are the bytes of a sound preamble.
pub(super) fn version(bytes: &[u8; PREAMBLE_BYTES]) -> Option<u32> {
    let is_sound = bytes.starts_with(&MAGIC) && passes_own_checksum(bytes);
    is_sound.then_some(read_u32(bytes, VERSION_AT))
}

/// Whether a file that starts with these bytes is a recording, even if one of them is damaged.
pub fn is_recording(start: &[u8]) -> bool {
    let after_preamble = start.get(PREAMBLE_BYTES..).unwrap_or_default();
    start.starts_with(&MAGIC) || after_preamble.starts_with(&SYNC)
}

/// What a record says of its payload, which follows directly.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// One of [`kind`], or a later release's.
    pub kind: u8,
    /// The payload's length in bytes.
    pub length: usize,
    /// The payload's checksum.
    pub checksum: u32,
}

impl Frame {
    /// The frame of a record whose payload is these pieces together.
    pub fn around(kind: u8, pieces: &[&[u8]]) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        let mut length = 0;
        for piece in pieces {
            hasher.update(piece);
            length += piece.len();
        }
        Self { kind, length, checksum: hasher.finalize() }
    }

    /// `None` unless these are the bytes of a sound frame.
    #[inline]
    pub fn parse(bytes: &[u8; FRAME_BYTES]) -> Option<Self> {
        if !bytes.starts_with(&SYNC) || !passes_own_checksum(bytes) {
            return None;
        }
        let length = u32::from_le_bytes([bytes[LENGTH_AT], bytes[LENGTH_AT + 1], bytes[LENGTH_AT + 2], 0]);
        let checksum = read_u32(bytes, PAYLOAD_CHECKSUM_AT);
        Some(Self { kind: bytes[KIND_AT], length: length as usize, checksum })
    }

    pub fn to_bytes(self) -> [u8; FRAME_BYTES] {
        let mut bytes = [0; FRAME_BYTES];
        bytes[..SYNC.len()].copy_from_slice(&SYNC);
        bytes[KIND_AT] = self.kind;
        let [low, middle, high, _] = (self.length as u32).to_le_bytes();
        bytes[LENGTH_AT..PAYLOAD_CHECKSUM_AT].copy_from_slice(&[low, middle, high]);
        write_u32(&mut bytes, PAYLOAD_CHECKSUM_AT, self.checksum);
        set_own_checksum(&mut bytes);
        bytes
    }
}

/// Whose record it is, and of what kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label {
    pub track: u16,
    pub kind: u8,
}

impl Label {
    /// The label of a record with this frame, whose payload has this `start`. `None` if it is damaged.
    ///
    /// The track's number is stored twice, the second time inverted. So a reader can pass over another track's
    /// record without reading all of it to check its checksum.
    pub fn of(frame: &Frame, start: &[u8]) -> Option<Self> {
        if frame.kind != kind::TRACK {
            return Some(Self { track: 0, kind: frame.kind });
        }
        let &[low, high, not_low, not_high, kind] =
            start.first_chunk().filter(|_| frame.length >= LABEL_BYTES)?;
        (low == !not_low && high == !not_high)
            .then_some(Self { track: u16::from_le_bytes([low, high]), kind })
    }

    /// All that comes before a payload which is these two pieces together.
    pub fn front(self, first: &[u8], second: &[u8]) -> Vec<u8> {
        if self.track == 0 {
            return Frame::around(self.kind, &[first, second]).to_bytes().to_vec();
        }
        let [low, high] = self.track.to_le_bytes();
        let label = [low, high, !low, !high, self.kind];
        [&Frame::around(kind::TRACK, &[&label, first, second]).to_bytes()[..], &label].concat()
    }
}

/// Appends a whole record of a track to `out`.
pub(super) fn put(out: &mut Vec<u8>, track: u16, kind: u8, payload: &[u8]) {
    out.extend(Label { track, kind }.front(payload, &[]));
    out.extend_from_slice(payload);
}

/// The records in the start of a file.
pub(crate) fn without_signature(start: &[u8]) -> &[u8] {
    start.get(PREAMBLE_BYTES..).unwrap_or_default()
}

/// The record that ends a finished file.
pub(crate) fn closing_record() -> [u8; FRAME_BYTES] {
    Frame::around(kind::CLOSE, &[]).to_bytes()
}
