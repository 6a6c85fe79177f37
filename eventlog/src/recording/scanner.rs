//! Walks through a recording's records, checking each, and finds its way again after damage. It does not
//! look inside a payload.

use std::io;
use std::ops::RangeInclusive;

use super::read_at::ReadAt;
use super::record::{self, FRAME_BYTES, Frame, LABEL_BYTES, Label, PREAMBLE_BYTES, SYNC, kind};
use crate::contents::Contents;

/// How much is read at once in the search for a sound frame.
const SEARCH_BYTES: usize = 4096;

/// What lay at the scanner's offset. The scanner has moved past it.
pub(super) enum Scanned {
    /// A sound record, whose payload is [`Scanner::payload`].
    Record(Label),
    /// Bytes that are not a sound record.
    Damaged,
    /// The start of a record that the file ends in the middle of.
    Cut,
    /// Nothing has been written there yet.
    End,
}

/// Where a search for the next sound frame stopped.
enum Search {
    FrameAt(u64),
    FileEndsAt(u64),
}

pub(super) struct Scanner<R> {
    file: R,
    /// Where the next record should start.
    offset: u64,
    latest_start: u64,
    payload: Vec<u8>,
    /// Where in `payload` the record's own starts, which is after its label.
    payload_start: usize,
    /// The records of other tracks than these are passed over unread.
    pub tracks: RangeInclusive<u16>,
}

impl<R: ReadAt> Scanner<R> {
    /// Starts at the first record, which follows the preamble.
    pub fn new(file: R) -> Self {
        Self {
            file,
            offset: PREAMBLE_BYTES as u64,
            latest_start: PREAMBLE_BYTES as u64,
            payload: Vec::new(),
            payload_start: 0,
            tracks: 0..=u16::MAX,
        }
    }

    /// Where the next record should start.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Goes back or forth to where a record is known to start.
    pub fn move_to(&mut self, offset: u64) {
        self.offset = offset;
    }

    /// Where the latest record or damage starts. Other tracks' records may have been passed over on the way there.
    pub fn latest_start(&self) -> u64 {
        self.latest_start
    }

    /// The payload of the latest record.
    pub fn payload(&self) -> &[u8] {
        &self.payload[self.payload_start..]
    }

    /// Moves past the next record, or the next stretch of damage.
    pub fn scan(&mut self) -> io::Result<Scanned> {
        loop {
            self.latest_start = self.offset;
            let mut start = [0; FRAME_BYTES + LABEL_BYTES];
            let length = self.file.fill(&mut start, self.offset)?;
            let [bytes @ .., _, _, _, _, _] = start;
            let Some(frame) = Frame::parse(&bytes).filter(|_| length >= FRAME_BYTES) else {
                return self.pass_bad_frame(bytes, length.min(FRAME_BYTES));
            };
            let is_of_another_track = |label: Label| {
                !self.tracks.contains(&label.track) && !matches!(label.kind, kind::CLOSE | kind::PART)
            };
            if !Label::of(&frame, &start[FRAME_BYTES..]).is_some_and(is_of_another_track) {
                return self.read_payload(frame);
            }
            self.offset += (FRAME_BYTES + frame.length) as u64;
        }
    }

    fn read_payload(&mut self, frame: Frame) -> io::Result<Scanned> {
        self.payload.resize(frame.length, 0);
        self.payload_start = 0;
        let length = self.file.fill(&mut self.payload, self.offset + FRAME_BYTES as u64)?;
        self.offset += (FRAME_BYTES + length) as u64;
        if length < frame.length {
            return Ok(Scanned::Cut);
        }
        if crc32fast::hash(&self.payload) != frame.checksum {
            return Ok(Scanned::Damaged);
        }
        let Some(label) = Label::of(&frame, &self.payload) else { return Ok(Scanned::Damaged) };
        if frame.kind == kind::TRACK {
            self.payload_start = LABEL_BYTES;
        }
        Ok(Scanned::Record(label))
    }

    /// Decides whether `bytes`, which are no sound frame, are damage or only the end of a live file. The
    /// file had `length` of them, and the rest are zeros.
    ///
    /// A live file ends in zeros, and its writer stores a record's first four bytes last. So four zeros
    /// are the end, unless a sound frame comes after them.
    fn pass_bad_frame(&mut self, bytes: [u8; FRAME_BYTES], length: usize) -> io::Result<Scanned> {
        let search = self.search(self.offset + 1)?;

        // A live writer may have finished this record, and begun others, during the search.
        let mut bytes_now = [0; FRAME_BYTES];
        self.file.fill(&mut bytes_now, self.offset)?;
        if bytes_now != bytes {
            return if Frame::parse(&bytes_now).is_some() { self.scan() } else { Ok(Scanned::End) };
        }

        let is_unwritten = bytes.starts_with(&[0; SYNC.len()]);
        match search {
            Search::FileEndsAt(_) if is_unwritten => return Ok(Scanned::End),
            Search::FrameAt(offset) | Search::FileEndsAt(offset) => self.offset = offset,
        }
        Ok(if length < FRAME_BYTES { Scanned::Cut } else { Scanned::Damaged })
    }

    /// Looks for the first sound frame that starts at or after `from`.
    fn search(&self, mut from: u64) -> io::Result<Search> {
        let mut window = [0; SEARCH_BYTES];
        loop {
            let length = self.file.fill(&mut window, from)?;
            let mut candidates = window[..length].array_windows();
            if let Some(position) = candidates.position(|bytes| Frame::parse(bytes).is_some()) {
                return Ok(Search::FrameAt(from + position as u64));
            }
            if length < SEARCH_BYTES {
                return Ok(Search::FileEndsAt(from + length as u64));
            }
            // The windows overlap, so that a frame that straddles two is whole in the second.
            from += (SEARCH_BYTES - FRAME_BYTES) as u64;
        }
    }
}

/// Judges a file by its frames alone. Anything but a Header, Part or Close record, even damage, may be
/// evidence.
pub(crate) fn contents(file: &impl ReadAt) -> io::Result<Contents> {
    let mut bytes = [0; PREAMBLE_BYTES];
    if file.fill(&mut bytes, 0)? < PREAMBLE_BYTES || record::version(&bytes).is_none() {
        return Ok(Contents::Foreign);
    }
    let mut offset = PREAMBLE_BYTES;
    let mut start = [0; FRAME_BYTES + LABEL_BYTES];
    while file.fill(&mut start, offset as u64)? > 0 {
        let frame = start.first_chunk().and_then(Frame::parse);
        match frame.zip(frame.and_then(|frame| Label::of(&frame, &start[FRAME_BYTES..]))) {
            Some((frame, Label { kind: kind::HEADER | kind::PART | kind::CLOSE, .. })) => {
                offset += FRAME_BYTES + frame.length;
            }
            _ => return Ok(Contents::Evidence),
        }
    }
    Ok(Contents::HeaderOnly)
}

/// Whether a recording has more than a header, and so has used up its number in the series.
pub fn has_evidence(file: &impl ReadAt) -> io::Result<bool> {
    Ok(contents(file)? != Contents::HeaderOnly)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_recording_of_header_and_close_records_has_no_evidence() {
        let judge = |file: &[u8]| contents(&file).unwrap();
        assert_eq!(judge(b"sample,timestamp_ns,bytes\n"), Contents::Foreign);
        let mut file = record::preamble(record::VERSION).to_vec();
        record::put(&mut file, 0, kind::HEADER, b"{}");
        record::put(&mut file, 0, kind::CLOSE, b"");
        assert_eq!(judge(&file), Contents::HeaderOnly);
        record::put(&mut file, 0, kind::NOTES, b"");
        assert_eq!(judge(&file), Contents::Evidence);
    }
}
