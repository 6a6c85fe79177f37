//! A reader that jumps over blocks gives what one that reads them all does.

use std::cell::Cell;
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use traceback_eventlog::recording::{self, Atlas, OfTrack, ReadAt, Reader};
use traceback_eventlog::{Header, Item, Note, Stream, TrackInfo};

use crate::support::*;

const SAMPLES: u64 = 60_000;

/// Counts the bytes that are read.
struct Metered<'a> {
    bytes: &'a [u8],
    bytes_read: &'a Cell<usize>,
}

impl ReadAt for Metered<'_> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.bytes_read.set(self.bytes_read.get() + buffer.len());
        self.bytes.fill(buffer, offset)
    }
}

/// Some megabytes of two tracks, with a few notes, a clock that is set back, and a damaged byte.
fn recording(random: &mut fastrand::Rng) -> Vec<u8> {
    let headers = [0, 1].map(|number| {
        let track = Some(TrackInfo { number, of_run: "0".into(), host_wide: false });
        Arc::new(Header { run: number.to_string(), track, ..Header::clone(&header(4, 10)) })
    });
    let memory = Memory::default();
    let mut outputs = recording::outputs(Box::new(Stream::new(memory.clone())), &headers, quiet());
    let set_back_at = random.u64(..SAMPLES);
    for sample in 0..SAMPLES {
        for output in &mut outputs {
            let time_ns = 1000 * (sample + if sample < set_back_at { 900 } else { 0 });
            output.rows(&[sample, time_ns, random.u64(..), random.u64(..), random.u64(..), random.u64(..)]);
            match random.u32(..30_000) {
                0 => output.note(&Note::Begin(marker(0, sample))),
                1..300 => output.flush(),
                _ => {}
            }
        }
    }
    outputs.into_iter().for_each(finish_without_loss);
    let mut bytes = memory.bytes();
    let place = random.usize(4096..bytes.len());
    bytes[place] ^= 1;
    bytes
}

/// A line for each item.
fn items(
    mut reader: Reader<impl ReadAt>,
    track: Option<u16>,
    wanted: Option<RangeInclusive<u64>>,
) -> Vec<String> {
    reader.want_track(track);
    reader.want_rows(wanted);
    let mut lines = Vec::new();
    while let Some(OfTrack { track, item }) = reader.read_any().unwrap() {
        lines.push(match item {
            Item::Rows(rows) => format!("{track} {} {}", rows[0], rows.len()),
            other => format!("{track} {other:?}"),
        });
    }
    lines
}

#[test]
fn a_second_reading_of_a_span_gives_the_same_from_a_fraction_of_the_bytes() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (bytes, atlas, bytes_read) = (recording(&mut random), Atlas::default(), Cell::new(0));
        let with_atlas = || {
            let mut reader = Reader::open(Metered { bytes: &bytes, bytes_read: &bytes_read }).unwrap();
            reader.use_atlas(atlas.clone());
            reader
        };
        items(with_atlas(), None, None);
        for track in [None, Some(0), Some(1)] {
            let first = random.u64(..SAMPLES);
            for wanted in [None, Some(first..=first + 300)] {
                bytes_read.set(0);
                let plain = items(Reader::open(&bytes[..]).unwrap(), track, wanted.clone());
                assert_eq!(items(with_atlas(), track, wanted), plain, "seed {seed}");
                assert!(bytes_read.get() < bytes.len() / 5, "seed {seed}: {}", bytes_read.get());
            }
        }
    }
}

#[test]
fn a_skim_keeps_both_sides_of_a_clock_that_was_set_back() {
    for seed in 0..6 {
        let (bytes, atlas) = (recording(&mut fastrand::Rng::with_seed(seed)), Atlas::default());
        let skim = || {
            let mut reader = Reader::open(&bytes[..]).unwrap();
            reader.use_atlas(atlas.clone());
            reader.want_track(None);
            reader.want_first_rows();
            let mut times = Vec::new();
            while let Some(OfTrack { track, item }) = reader.read_any().unwrap() {
                if let (1, Item::Rows(row)) = (track, item) {
                    times.push(row[1]);
                }
            }
            let falls: Vec<[u64; 2]> =
                times.array_windows().filter(|[one, next]| next < one).copied().collect();
            (times.len(), (times[0], falls, times.pop()))
        };
        let ((all, wanted), (fewer, got)) = (skim(), skim());
        assert_eq!((got.1.len(), &got), (1, &wanted), "seed {seed}");
        assert!(fewer < all / 4, "seed {seed}");
    }
}

#[test]
fn a_second_skim_saves_most_of_the_reading_even_where_every_block_is_full() {
    let memory = Memory::default();
    let mut output = recording::output(Box::new(Stream::new(memory.clone())), header(1, 10), quiet());
    let mut random = fastrand::Rng::with_seed(0);
    (0..600_000).for_each(|sample| output.rows(&[sample, 1000 * sample, random.u64(..)]));
    finish_without_loss(output);
    let (bytes, atlas) = (memory.bytes(), Atlas::default());
    let bytes_of_a_skim = || {
        let bytes_read = Cell::new(0);
        let mut reader = Reader::open(Metered { bytes: &bytes, bytes_read: &bytes_read }).unwrap();
        reader.use_atlas(atlas.clone());
        reader.want_first_rows();
        while reader.read().unwrap().is_some() {}
        bytes_read.get()
    };
    let (first, second) = (bytes_of_a_skim(), bytes_of_a_skim());
    assert!(second < first / 4, "{second} of {first}");
}
