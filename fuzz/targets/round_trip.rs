//! Any rows and markers that are encoded decode to the same.
#![no_main]

use std::io::{self, Write};
use std::sync::{Arc, mpsc};

use traceback_eventlog::recording::{self, Packer, Reader};
use traceback_eventlog::{CounterInfo, Header, Item, Marker, Note, Stream};

struct Sent(mpsc::Sender<Vec<u8>>);

impl Write for Sent {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, u8, u64)>)| {
    let counters = vec![CounterInfo::default(); 1 + usize::from(input.0 % 12)];
    let header = Arc::new(Header { counters, depth: 1, period_ns: 1, ..Header::default() });
    let (width, (sender, sent)) = (header.width(), mpsc::channel());
    let mut output = recording::output(Box::new(Stream::new(Sent(sender))), header, Arc::new(|_| {}));
    let (mut row, mut rows, mut notes) = (vec![0u64; width], Vec::new(), Vec::new());
    let mut packer = Packer::new(width);
    for (action, count, word) in input.1.into_iter().take(40) {
        let start = rows.len();
        for n in 0..u64::from(count) {
            row[0] += 1 + (n & word & 3);
            let cell = &mut row[1 + usize::from(action) % (width - 1)];
            *cell = cell.wrapping_add(word.wrapping_mul(n) >> (action / 4));
            rows.extend(&row);
        }
        match packer.pack(&rows[start..]).filter(|_| word % 2 == 0) {
            Some(packed) => output.packed(packed),
            None => output.rows(&rows[start..]),
        }
        match action % 8 {
            0 => output.flush(),
            1 => {
                let note = Note::Begin(Marker {
                    sample: word,
                    ns: !word,
                    value: -i128::from(word),
                    ..Marker::default()
                });
                output.note(&note);
                notes.push((rows.len(), note));
            }
            _ => {}
        }
    }
    output.finish().1.expect("memory has no I/O errors");

    let bytes: Vec<u8> = sent.iter().flatten().collect();
    let (mut reader, mut got) =
        (Reader::open(&bytes[..]).expect("it is a recording"), (Vec::new(), Vec::new()));
    while let Some(item) = reader.read().expect("memory has no I/O errors") {
        match item {
            Item::Rows(rows) => got.0.extend(rows),
            Item::Note(note) => got.1.push((got.0.len(), note)),
            Item::Damage(damage) => panic!("{damage}"),
            _ => {}
        }
    }
    assert_eq!(got, (rows, notes));
});
