//! Cuts text into lines of cells.
//!
//! Nearly every line has no quote, and is simply cut at each delimiter. Any other goes through the `csv-core` parser, as does
//! one that the buffer's end cuts in two. That parser takes a byte at a time, and is several times slower.

use std::io::{self, BufRead, BufReader, Read};

use csv_core::ReadRecordResult;

use super::cells::Cells;

const BUFFER_BYTES: usize = 32 << 10;

pub struct Splitter<R> {
    input: BufReader<R>,
    delimiter: u8,
    parser: csv_core::Reader,
    /// How many bytes have been taken.
    offset: u64,
    /// Room for what the parser writes: the text of all cells, and where each ends in that.
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl<R: Read> Splitter<R> {
    pub fn new(input: R, delimiter: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, delimiter, parser, offset: 0, text: vec![0; 256], ends: vec![0; 16] }
    }

    pub fn input(&mut self) -> &mut R {
        self.input.get_mut()
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The number of the line that the next byte is on, from 1.
    pub fn line(&self) -> u64 {
        self.parser.line()
    }

    /// Reads the next line that is not empty into `cells`, and says whether there was one.
    pub fn read(&mut self, cells: &mut Cells) -> io::Result<bool> {
        let waiting = self.input.fill_buf()?;
        if let Some(end @ 1..) = memchr::memchr3(b'\n', b'"', b'\r', waiting)
            && waiting[end] == b'\n'
            && let Ok(line) = str::from_utf8(&waiting[..=end])
            // The parser takes a byte order mark off the first line.
            && self.offset > 0
        {
            cells.split(line, self.delimiter);
            self.parser.set_line(self.parser.line() + 1);
            self.consume(end + 1);
            return Ok(true);
        }
        self.parse(cells)
    }

    fn consume(&mut self, bytes: usize) {
        self.input.consume(bytes);
        self.offset += bytes as u64;
    }

    fn parse(&mut self, cells: &mut Cells) -> io::Result<bool> {
        cells.clear();
        let (mut text_bytes, mut count) = (0, 0);
        loop {
            let (outcome, taken, written, ended) = self.parser.read_record(
                self.input.fill_buf()?,
                &mut self.text[text_bytes..],
                &mut self.ends[count..],
            );
            self.consume(taken);
            (text_bytes, count) = (text_bytes + written, count + ended);
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.text.resize(2 * self.text.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::Record => break,
                ReadRecordResult::End => return Ok(false),
            }
        }
        let mut start = 0;
        for &end in &self.ends[..count] {
            cells.push(&String::from_utf8_lossy(&self.text[start..end]));
            start = end;
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_the_cells_lines_and_offsets_that_the_parser_alone_gives() {
        let pieces = ["1234567", "é", ",", ",", ",", ";", " ", "\n", "\u{feff}", "\"", "\r"];
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut text = String::new();
            while text.len() < 2 * BUFFER_BYTES {
                // Quotes and line ends are rare, so that many lines are long and plain.
                let choices = if random.u8(..10) == 0 { pieces.len() } else { 7 };
                text += pieces[random.usize(..choices)];
            }
            let delimiter = b",; "[random.usize(..3)];
            let [mut quick, mut plain] = [(); 2].map(|()| Splitter::new(text.as_bytes(), delimiter));
            let (mut got, mut wanted) = (Cells::default(), Cells::default());
            while plain.parse(&mut wanted).unwrap() {
                assert!(quick.read(&mut got).unwrap() && got == wanted, "seed {seed}, line {}", plain.line());
                let state = |splitter: &Splitter<_>, cells: &Cells| {
                    (splitter.offset(), splitter.line(), cells.line_ends())
                };
                assert_eq!(state(&quick, &got), state(&plain, &wanted));
            }
            assert!(!quick.read(&mut got).unwrap());
        }
    }
}
