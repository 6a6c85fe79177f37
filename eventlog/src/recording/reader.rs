//! Reads a recording back as the stream that was written, going on past any damage.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::decode::Block;
use super::record::{self, FRAME_BYTES, Frame, PREAMBLE_BYTES};
use crate::varint::Cursor;
use crate::{Damage, Header, Item, Note, ReadError};

const SEARCH_BYTES: usize = 4096;
const MAX_NOTES_BYTES: usize = 1 << 20;

/// Bytes that can be read at any offset.
pub trait ReadAt {
    /// Fills `buffer` as far as the bytes go, and returns how far that was.
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
}

impl ReadAt for File {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.read_at(&mut buffer[filled..], offset + filled as u64)? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }
}

impl ReadAt for &[u8] {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut self.get(offset as usize..).unwrap_or_default(), buffer)
    }
}

enum Step {
    /// Its payload has been read.
    Record(u8),
    Damage(Damage),
    End,
}

/// Reads one file in flat memory. At the end of a live one, it can be asked again later.
pub struct Reader<R> {
    bytes: R,
    offset: u64,
    payload: Vec<u8>,
    header: Option<Arc<Header>>,
    wanted: Option<RangeInclusive<u64>>,
    /// Each with the number of the block's rows that come before it.
    notes: VecDeque<(usize, Note)>,
    /// Set from a record of notes until the block that goes with it has been read.
    awaiting_block: bool,
    rows: Vec<u64>,
    rows_given: usize,
    last_sample: Option<u64>,
    damage: Option<Damage>,
    closed: bool,
}

impl<R: ReadAt> Reader<R> {
    /// Checks that this is a recording. An empty file is one whose writer has not begun.
    pub fn open(bytes: R) -> Result<Self, ReadError> {
        let mut start = [0; PREAMBLE_BYTES + FRAME_BYTES];
        let length = bytes.fill(&mut start, 0)?;
        let damage = match start.first_chunk().and_then(record::version) {
            Some(version) if version > record::VERSION => return Err(ReadError::Newer(version)),
            Some(_) => None,
            None if length == 0 => None,
            None if record::is_recording(&start) || record::preamble().starts_with(&start[..length]) => {
                Some(Damage {
                    offset: 0,
                    bytes: length.min(PREAMBLE_BYTES) as u64,
                    cut: length < PREAMBLE_BYTES,
                    after_sample: None,
                })
            }
            None => return Err(ReadError::NotARecording),
        };
        Ok(Self {
            bytes,
            offset: PREAMBLE_BYTES as u64,
            payload: Vec::new(),
            header: None,
            wanted: Some(0..=u64::MAX),
            notes: VecDeque::new(),
            awaiting_block: false,
            rows: Vec::new(),
            rows_given: 0,
            last_sample: None,
            damage,
            closed: false,
        })
    }

    /// From now on, decodes only the blocks that hold some of these samples. The rest are still checked.
    pub fn want_rows(&mut self, samples: Option<RangeInclusive<u64>>) {
        self.wanted = samples;
    }

    /// How far it has read.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether the last record read says that the writer closed the file.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// The next item, or `None` at the end of what has been written.
    pub fn read(&mut self) -> io::Result<Option<Item<'_>>> {
        loop {
            if let Some(damage) = self.damage.take() {
                return Ok(Some(Item::Damage(damage)));
            }
            if !self.awaiting_block {
                let width = self.header.as_ref().map_or(0, |header| header.width());
                let until = self.notes.front().map_or(usize::MAX, |note| note.0.saturating_mul(width));
                let (from, until) = (self.rows_given, until.min(self.rows.len()));
                if from < until {
                    self.rows_given = until;
                    return Ok(Some(Item::Rows(&self.rows[from..until])));
                }
                if let Some((_, note)) = self.notes.pop_front() {
                    return Ok(Some(Item::Note(note)));
                }
                self.rows.clear();
                self.rows_given = 0;
            }
            let (start, awaited) = (self.offset, std::mem::take(&mut self.awaiting_block));
            match self.step()? {
                Step::Damage(damage) => self.damage = Some(damage),
                Step::End if awaited => {}
                Step::End => return Ok(None),
                // The notes have no block, and come out before this record does.
                Step::Record(kind) if awaited && kind != record::ROWS => self.offset = start,
                Step::Record(kind) => match self.interpret(kind) {
                    Some(None) => {}
                    Some(item) => return Ok(item),
                    None => {
                        self.rows.clear();
                        self.damage = Some(self.damage_since(start, false));
                    }
                },
            }
        }
    }

    /// `None` if the payload makes no sense.
    fn interpret(&mut self, kind: u8) -> Option<Option<Item<'static>>> {
        self.closed = kind == record::CLOSE;
        match kind {
            record::HEADER => {
                let header = Arc::new(serde_json::from_slice::<Header>(&self.payload).ok()?.validated()?);
                if self.header.replace(header.clone()).as_ref() != Some(&header) {
                    return Some(Some(Item::Header(header)));
                }
            }
            record::OPEN => {
                self.header.as_ref()?;
                return Some(Some(Item::Open(
                    parse_notes(&self.payload)?.into_iter().map(|note| note.1).collect(),
                )));
            }
            record::NOTES => {
                self.header.as_ref()?;
                (self.notes, self.awaiting_block) = (parse_notes(&self.payload)?, true);
            }
            record::ROWS => {
                let block = Block::open(&self.payload, self.header.as_ref()?.width())?;
                let (first, last) = (block.first_sample, block.last_sample);
                if self
                    .wanted
                    .as_ref()
                    .is_some_and(|wanted| first <= *wanted.end() && last >= *wanted.start())
                {
                    block.decode(&mut self.rows)?;
                }
                self.last_sample = Some(last);
            }
            _ => {}
        }
        Some(None)
    }

    fn damage_since(&self, offset: u64, cut: bool) -> Damage {
        Damage { offset, bytes: self.offset - offset, cut, after_sample: self.last_sample }
    }

    fn step(&mut self) -> io::Result<Step> {
        let (start, mut bytes) = (self.offset, [0; FRAME_BYTES]);
        let length = self.bytes.fill(&mut bytes, start)?;
        let Some(frame) = Frame::parse(&bytes).filter(|_| length == FRAME_BYTES) else {
            let (found, end) = self.search(start + 1)?;
            // A writer stores a record's first four bytes last, and a live one may have done so by now.
            let mut again = [0; FRAME_BYTES];
            self.bytes.fill(&mut again, start)?;
            if again != bytes {
                return self.step_again(again);
            }
            if !found && bytes[..4] == [0; 4] {
                return Ok(Step::End);
            }
            self.offset = end;
            return Ok(Step::Damage(self.damage_since(start, length < FRAME_BYTES)));
        };
        self.payload.resize(frame.length, 0);
        let length = self.bytes.fill(&mut self.payload, start + FRAME_BYTES as u64)?;
        self.offset += (FRAME_BYTES + length) as u64;
        let cut = length < frame.length;
        let sound = !cut && crc32fast::hash(&self.payload) == frame.checksum;
        Ok(if sound { Step::Record(frame.kind) } else { Step::Damage(self.damage_since(start, cut)) })
    }

    fn step_again(&mut self, frame: [u8; FRAME_BYTES]) -> io::Result<Step> {
        if Frame::parse(&frame).is_some() { self.step() } else { Ok(Step::End) }
    }

    /// Whether a sound frame starts at or after `from`, and where; else where the file ends.
    fn search(&self, mut from: u64) -> io::Result<(bool, u64)> {
        let mut window = [0; SEARCH_BYTES];
        loop {
            let length = self.bytes.fill(&mut window, from)?;
            if let Some(at) = window[..length].array_windows().position(|bytes| Frame::parse(bytes).is_some())
            {
                return Ok((true, from + at as u64));
            }
            if length < SEARCH_BYTES {
                return Ok((false, from + length as u64));
            }
            from += (SEARCH_BYTES - FRAME_BYTES) as u64;
        }
    }
}

fn parse_notes(payload: &[u8]) -> Option<VecDeque<(usize, Note)>> {
    if payload.len() > MAX_NOTES_BYTES {
        return None;
    }
    let (mut at, mut notes) = (Cursor(payload), VecDeque::new());
    while !at.0.is_empty() {
        let (rows_before, length) = (at.small()?, at.small()?);
        notes.extend(Note::decode(at.bytes(length)?).map(|note| (rows_before, note)));
    }
    Some(notes)
}
