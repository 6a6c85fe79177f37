//! Any bytes can be read as a recording, and what comes out can be written as text.
#![no_main]

use std::sync::Arc;

use traceback_eventlog::recording::Reader;
use traceback_eventlog::{Item, Output, Stream, text};

/// Mends the checksums, which would otherwise keep the fuzzer out of every payload.
fn mended(bytes: &[u8]) -> Vec<u8> {
    let (mut bytes, mut at) = (bytes.to_vec(), 16);
    while let Some((frame, rest)) = bytes.get_mut(at..).and_then(|rest| rest.split_first_chunk_mut::<16>()) {
        let length = u32::from_le_bytes([frame[5], frame[6], frame[7], 0]) as usize;
        let Some(payload) = rest.get(..length) else { break };
        frame[8..12].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        let own = crc32fast::hash(&frame[..12]);
        frame[12..].copy_from_slice(&own.to_le_bytes());
        at += 16 + length;
    }
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for bytes in [bytes, &mended(bytes)] {
        let Ok(mut reader) = Reader::open(bytes) else { continue };
        let mut output: Option<Output> = None;
        while let Some(item) = reader.read().expect("memory has no I/O errors") {
            match (item, &mut output) {
                (Item::Header(header), output) => {
                    *output =
                        Some(text::output(Box::new(Stream::new(std::io::sink())), header, Arc::new(|_| {})));
                }
                (Item::Rows(rows), Some(output)) => output.rows(rows),
                (Item::Note(note), Some(output)) => output.note(&note),
                (Item::Open(_) | Item::Damage(_), _) => {}
                (_, None) => panic!("rows or notes before any header"),
            }
        }
    }
});
