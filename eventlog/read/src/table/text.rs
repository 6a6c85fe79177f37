//! A table's bytes as UTF-8 in which every line ends in one line feed.
//!
//! The CSV parser takes any line end, but counts lines rightly only with that one. Nor does it tell whether
//! the last line had an end, which is the only sign that a file was cut short. And it holds a row
//! of any length, so a row that goes on too long is ended here.

use std::io::{self, Chain, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::MAX_LINE_BYTES;

/// The column names must lie within this much of the file's start.
const START_BYTES: u64 = 512 << 10;

pub struct Text {
    /// The start, which is looked at before the parser gets it, and then the rest.
    input: Chain<Cursor<Vec<u8>>, Box<dyn Read + Send>>,
    latest_byte: u8,
    bytes_given: u64,
    has_added_line_end: bool,
    /// The offset at which the parser's present row starts.
    row_start: u64,
    /// Whether a line end has been held back, so that a quote could be given before it.
    owes_line_end: bool,
}

impl Text {
    pub fn open(file: impl Read + Send + 'static) -> io::Result<Self> {
        // Spreadsheets also write UTF-16, which a byte order mark announces.
        let mut decoded: Box<dyn Read + Send> = Box::new(
            DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(file),
        );
        let mut start = Vec::new();
        (&mut decoded).take(START_BYTES).read_to_end(&mut start)?;
        let input = Cursor::new(start).chain(decoded);
        Ok(Self {
            input,
            latest_byte: b'\n',
            bytes_given: 0,
            has_added_line_end: false,
            row_start: 0,
            owes_line_end: false,
        })
    }

    /// The start of the text, with its line ends as they were written.
    pub fn start(&self) -> &[u8] {
        self.input.get_ref().0.get_ref()
    }

    /// Whether the line that ends at `offset` is the last, and had no end in the file.
    pub fn is_unfinished_at(&self, offset: u64) -> bool {
        self.has_added_line_end && offset == self.bytes_given
    }

    /// Says that the parser is about to read a row that starts at `offset`.
    pub fn begin_row(&mut self, offset: u64) {
        self.row_start = offset;
    }

    /// Gives one more byte of a row that has passed the limit. A quote is put before its next line end, which
    /// ends the row if a stray quote has kept it going. A row that goes on even so is cut off.
    fn read_overlong_row(&mut self, byte: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.owes_line_end) {
            byte[0] = b'\n';
            return Ok(1);
        }
        if self.bytes_given - self.row_start > 2 * MAX_LINE_BYTES as u64 {
            return Ok(0);
        }
        let count = self.read_unified(byte)?;
        if count == 1 && byte[0] == b'\n' {
            self.owes_line_end = true;
            byte[0] = b'"';
        }
        Ok(count)
    }

    /// Rewrites the line ends of `bytes` in place, and returns how many bytes are left.
    fn unify_line_ends(&mut self, bytes: &mut [u8]) -> usize {
        if self.latest_byte != b'\r' && !bytes.contains(&b'\r') {
            self.latest_byte = bytes.last().copied().unwrap_or(self.latest_byte);
            return bytes.len();
        }
        let mut kept = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            if byte != b'\n' || self.latest_byte != b'\r' {
                bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += 1;
            }
            self.latest_byte = byte;
        }
        kept
    }

    fn read_unified(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        while kept == 0 && !buffer.is_empty() {
            let mut length = self.input.read(buffer)?;
            if length == 0 {
                if matches!(self.latest_byte, b'\n' | b'\r') {
                    break;
                }
                self.has_added_line_end = true;
                buffer[0] = b'\n';
                length = 1;
            }
            kept = self.unify_line_ends(&mut buffer[..length]);
        }
        Ok(kept)
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The parser asks for more only when it has used up all that it was given.
        let is_overlong = self.bytes_given.saturating_sub(self.row_start) > MAX_LINE_BYTES as u64;
        let count = match buffer.get_mut(..1) {
            Some(byte) if is_overlong => self.read_overlong_row(byte)?,
            _ => self.read_unified(buffer)?,
        };
        self.bytes_given += count as u64;
        Ok(count)
    }
}
