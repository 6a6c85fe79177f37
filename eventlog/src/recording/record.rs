//! The frame around every record.

use std::io;

use super::ReadAt;

const MAGIC: [u8; 8] = *b"\x89TBR\r\n\x1a\n";
pub(super) const VERSION: u32 = 1;
pub(super) const PREAMBLE_BYTES: usize = 16;
pub(super) const SYNC: [u8; 4] = [0xb7, 0x7b, 0xe5, 0x1d];
pub(super) const FRAME_BYTES: usize = 16;
pub(super) const MAX_PAYLOAD_BYTES: usize = (1 << 24) - 1;

pub(super) const HEADER: u8 = 1;
pub(super) const OPEN: u8 = 2;
pub(super) const NOTES: u8 = 3;
pub(super) const ROWS: u8 = 4;
pub(super) const CLOSE: u8 = 5;

pub(super) fn preamble() -> Vec<u8> {
    let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The format version, if these are a sound preamble's bytes.
pub(super) fn version(bytes: &[u8; PREAMBLE_BYTES]) -> Option<u32> {
    (bytes.starts_with(&MAGIC) && word(bytes, 3) == crc32fast::hash(&bytes[..12])).then(|| word(bytes, 2))
}

/// Whether a file that starts with these bytes is a recording, even if one of them is damaged.
pub fn is_recording(start: &[u8]) -> bool {
    start.starts_with(&MAGIC) || start.get(PREAMBLE_BYTES..).is_some_and(|rest| rest.starts_with(&SYNC))
}

fn word(bytes: &[u8; 16], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub kind: u8,
    pub length: usize,
    pub checksum: u32,
}

impl Frame {
    pub fn parse(bytes: &[u8; FRAME_BYTES]) -> Option<Self> {
        let sound = bytes.starts_with(&SYNC) && word(bytes, 3) == crc32fast::hash(&bytes[..12]);
        sound.then(|| Self {
            kind: bytes[4],
            length: (word(bytes, 1) >> 8) as usize,
            checksum: word(bytes, 2),
        })
    }
}

/// The frame of a record whose payload is these pieces together.
pub(super) fn frame(kind: u8, pieces: &[&[u8]]) -> [u8; FRAME_BYTES] {
    let mut checksum = crc32fast::Hasher::new();
    pieces.iter().for_each(|piece| checksum.update(piece));
    let length: usize = pieces.iter().map(|piece| piece.len()).sum();
    let front =
        [SYNC, (u32::from(kind) | (length as u32) << 8).to_le_bytes(), checksum.finalize().to_le_bytes()];
    bytemuck::cast([front[0], front[1], front[2], crc32fast::hash(front.as_flattened()).to_le_bytes()])
}

pub(super) fn put(out: &mut Vec<u8>, kind: u8, payload: &[u8]) {
    out.extend(frame(kind, &[payload]));
    out.extend_from_slice(payload);
}

pub(crate) fn closing_record() -> [u8; FRAME_BYTES] {
    frame(CLOSE, &[])
}

/// `None` if the file is no recording; otherwise whether it may hold more than headers.
pub(crate) fn has_evidence(file: &impl ReadAt) -> io::Result<Option<bool>> {
    let (mut bytes, mut offset) = ([0; FRAME_BYTES], PREAMBLE_BYTES);
    if file.fill(&mut bytes, 0)? < PREAMBLE_BYTES || version(&bytes).is_none() {
        return Ok(None);
    }
    while file.fill(&mut bytes, offset as u64)? > 0 {
        match Frame::parse(&bytes) {
            Some(Frame { kind: HEADER | CLOSE, length, .. }) => offset += FRAME_BYTES + length,
            _ => return Ok(Some(true)),
        }
    }
    Ok(Some(false))
}
