//! Reads a text log, ours or NVIDIA's, back as a stream: each row once, and each history before its capture.
//!
//! The text has less than the stream had. It has no sample numbers, so `numbering` works them out. Nor does
//! it have the values that tripped rules, so those are 0 in every marker. Its clock is known only as far as
//! the markers' times bound it.

mod header;
mod jump;
mod line;
mod numbering;
mod run;

use std::io::{self, BufRead, Read};

pub(crate) use self::header::contents;
use self::header::{Author, HeaderParser, Parsed};
use self::numbering::Novelty;
use self::run::{Ready, Run};
use crate::header::Header;
use crate::item::{Damage, Item, ReadError};

/// A longer line is taken in pieces of this size. The column names of the widest log are shorter.
const MAX_LINE_BYTES: u64 = 1 << 20;
/// Some editors put this at the start of a file.
const BYTE_ORDER_MARK: char = '\u{feff}';

/// What came of one line.
enum Outcome {
    /// It was a row that has not been given out before, which is in [`Reader::row`].
    NewRow,
    /// It was understood. Any items that it led to are in [`Reader::ready`].
    Absorbed,
    /// It makes no sense.
    Damaged,
}

/// Reads one text log, and then any that continue it.
pub struct Reader<R> {
    input: R,
    /// The line that is being read. Between calls it has whatever the file has of an unfinished line.
    line: Vec<u8>,
    /// Where in the file that line starts.
    offset: u64,
    /// How many whole lines of the file have been read.
    line_number: u64,
    /// Present from a header's title until its last line.
    header_parser: Option<HeaderParser>,
    /// The run that the latest header describes.
    run: Option<Run>,
    /// The log's name and the count of its runs make each run's ID, since the text has none.
    name: String,
    runs: u64,
    /// The latest row.
    row: Vec<u64>,
    ready: Ready,
}

impl<R: BufRead> Reader<R> {
    /// Makes a reader of `input`. `name` tells this log's runs from those of others.
    pub fn new(input: R, name: String) -> Self {
        Self {
            input,
            line: Vec::new(),
            offset: 0,
            line_number: 0,
            header_parser: None,
            run: None,
            name,
            runs: 0,
            row: Vec::new(),
            ready: Ready::new(),
        }
    }

    /// Goes on in the next file of the same run.
    pub fn continue_in(&mut self, input: R) {
        self.input = input;
        self.line.clear();
        self.offset = 0;
        self.line_number = 0;
        self.header_parser = None;
    }

    /// How many bytes of this file it has read, in whole lines.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The line that the file ends in the middle of, if it does. Ask after the last item.
    pub fn unfinished_line(&self) -> Option<Damage> {
        if self.line.trim_ascii().is_empty() {
            return None;
        }
        let bytes = self.line.len() as u64;
        Some(Damage { offset: self.offset, bytes, cut: true, after_sample: self.latest_sample() })
    }

    fn latest_sample(&self) -> Option<u64> {
        self.run.as_ref()?.latest_sample()
    }

    /// The next item, or `None` at the end of the complete lines. A live log can be asked again later.
    pub fn read(&mut self) -> Result<Option<Item<'_>>, ReadError> {
        while self.ready.is_empty() {
            let has_line = self.fill_line()?;
            if !has_line {
                if let Some(run) = &mut self.run {
                    run.note_open_events(&mut self.ready);
                }
                break;
            }
            let offset = self.offset;
            match self.consume_line()? {
                Outcome::NewRow => return Ok(Some(Item::Rows(&self.row))),
                Outcome::Absorbed => {}
                Outcome::Damaged => {
                    let bytes = self.offset - offset;
                    let damage = Damage { offset, bytes, cut: false, after_sample: self.latest_sample() };
                    return Ok(Some(Item::Damage(damage)));
                }
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Reads on to the end of the line, or to the most that a line may have. Returns false if the file ends
    /// before either.
    fn fill_line(&mut self) -> io::Result<bool> {
        let room = MAX_LINE_BYTES.saturating_sub(self.line.len() as u64);
        let count = (&mut self.input).take(room).read_until(b'\n', &mut self.line)?;
        Ok(self.line.ends_with(b"\n") || count as u64 == room)
    }

    /// Interprets the line that was filled, and moves past it.
    fn consume_line(&mut self) -> Result<Outcome, ReadError> {
        // The buffer is taken out while the reader changes, and put back to be used again.
        let mut bytes = std::mem::take(&mut self.line);
        self.offset += bytes.len() as u64;
        self.line_number += 1;
        let text = String::from_utf8_lossy(&bytes);
        let outcome = self.interpret(text.trim_start_matches(BYTE_ORDER_MARK).trim_end())?;
        bytes.clear();
        self.line = bytes;
        Ok(outcome)
    }

    fn interpret(&mut self, line: &str) -> Result<Outcome, ReadError> {
        if let Some(parser) = &mut self.header_parser {
            let parsed = parser.line(line).ok_or(ReadError::BadHeader(self.line_number))?;
            if let Parsed::Done(header) = parsed {
                let author = parser.author;
                self.header_parser = None;
                self.take_header(*header, author);
            }
            return Ok(Outcome::Absorbed);
        }
        if let Some(parser) = HeaderParser::start(line) {
            self.header_parser = Some(parser);
            return Ok(Outcome::Absorbed);
        }
        if line.is_empty() {
            return Ok(Outcome::Absorbed);
        }
        let Some(run) = &mut self.run else { return Err(ReadError::BadHeader(self.line_number)) };
        let outcome = if line::is_row(line) {
            match run.take_row(line, &mut self.row, &mut self.ready) {
                Some(Novelty::New) => Outcome::NewRow,
                Some(Novelty::Repeat) => Outcome::Absorbed,
                None => Outcome::Damaged,
            }
        } else {
            match run.take_line(line, &mut self.ready) {
                Some(()) => Outcome::Absorbed,
                None => Outcome::Damaged,
            }
        };
        Ok(outcome)
    }

    /// A header with the same columns is a reload or a rotation, whose rules join the run's. Any other
    /// starts a new run.
    fn take_header(&mut self, header: Header, author: Author) {
        let mut run = match self.run.take() {
            Some(run) if run.goes_on_under(&header) => run,
            earlier => {
                if let Some(mut earlier) = earlier {
                    earlier.note_open_events(&mut self.ready);
                }
                self.runs += 1;
                Run::new(format!("{}#{}", self.name, self.runs), &header, author)
            }
        };
        run.set_rules(header.rules);
        self.ready.push_back(Item::Header(run.header().clone()));
        self.run = Some(run);
    }
}
