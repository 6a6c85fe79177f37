//! A damaged recording loses only what was damaged, and never gives a wrong value.

use traceback_eventlog::ReadError;
use traceback_eventlog::recording::{self, Reader};

use crate::random;
use crate::support::{Entry, header, read, read_sound, written};

const PREAMBLE_BYTES: usize = 16;

fn small_recording() -> Vec<u8> {
    written(recording::output, header(2, 4), |output| {
        random::write_stream(3, 2, 90, output);
    })
}

/// Whether `whole` has all of `part`, in the same order.
fn is_subsequence(part: &[Entry], whole: &[Entry]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|entry| rest.any(|candidate| candidate == entry))
}

fn rows_of(entries: &[Entry]) -> Vec<&Entry> {
    entries.iter().filter(|entry| matches!(entry, Entry::Row(_))).collect()
}

#[test]
fn a_damaged_byte_anywhere_is_reported_and_costs_one_record() {
    let sound = small_recording();
    let entries = read_sound(&sound);
    assert!(entries.len() >= 90);
    for offset in 0..sound.len() {
        for flipped_bits in [1, 0xff] {
            let mut bytes = sound.clone();
            bytes[offset] ^= flipped_bits;
            let got = read(&bytes);
            let [damage] = got.damage[..] else { panic!("offset {offset} gave {:?}", got.damage) };
            assert!((damage.offset..damage.offset + damage.bytes).contains(&(offset as u64)));
            assert!(is_subsequence(&got.entries, &entries), "a wrong value, from offset {offset}");
            assert!(got.entries.len() * 2 > entries.len(), "offset {offset} cost too much");
        }
    }
}

#[test]
fn a_cut_or_zeroed_tail_costs_only_that_tail() {
    let sound = small_recording();
    let entries = read_sound(&sound);
    let rows = rows_of(&entries);
    let mut kept = 0;
    for length in PREAMBLE_BYTES..=sound.len() {
        let cut = read(&sound[..length]);
        assert!(rows.starts_with(&rows_of(&cut.entries)), "cut at {length}");
        assert!(cut.damage.iter().all(|damage| damage.cut), "cut at {length}");
        assert!(cut.entries.len() >= kept, "a longer file gave less, at {length}");
        kept = cut.entries.len();

        let zeroed = read(&[&sound[..length], &[0; 5000]].concat());
        assert!(rows.starts_with(&rows_of(&zeroed.entries)), "zeroed from {length}");
        assert!(zeroed.entries.len() >= kept, "zeroed from {length}");
    }
    assert_eq!(kept, entries.len());
}

#[test]
fn other_files_and_later_formats_are_refused_by_name() {
    assert!(matches!(Reader::open(&b"sample,timestamp_ns\n"[..]), Err(ReadError::NotARecording)));
    let mut later = b"\x89TBR\r\n\x1a\n\x04\0\0\0".to_vec();
    later.extend(crc32fast::hash(&later).to_le_bytes());
    assert!(matches!(Reader::open(&later[..]), Err(ReadError::Newer(4))));
}
