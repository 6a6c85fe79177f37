//! Reads a recording back as the stream that was written, going on past any damage.
//!
//! The writer stores a block's notes apart from its rows, and the reader puts them back in their places. A
//! Notes record with one note after 2 rows, and then a block of 5 rows, come out as three items: 2 rows, the
//! note, and 3 rows.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::atlas::{Atlas, BlockFacts, Surveyor};
use super::block::Block;
use super::notes::{self, PlacedNote};
use super::read_at::ReadAt;
use super::record::{self, FRAME_BYTES, Label, PREAMBLE_BYTES, kind};
use super::scanner::{Scanned, Scanner};
use crate::header::{FIRST_SAVED_TRACK, Header};
use crate::item::{Damage, Item, ReadError};
use crate::note::Note;

/// An item, and whose it is.
pub struct OfTrack<'a> {
    /// The track's number.
    pub track: u16,
    /// The item.
    pub item: Item<'a>,
}

/// The next item, before it borrows from the reader.
enum Next {
    Item(Item<'static>),
    /// These words of the latest block.
    Rows(Range<usize>),
}

/// What came of reading one more record.
enum Progress {
    /// The record is an item in itself.
    Item(Item<'static>),
    /// Whatever there was has been stored in the reader, or could be skipped.
    Absorbed,
    /// Nothing more has been written.
    End,
}

/// What is remembered of one track.
#[derive(Default)]
struct TrackState {
    /// The latest header. No other record makes sense before there is one.
    header: Option<Arc<Header>>,
    /// The number of the latest reload that the run's notes have told of.
    reloads: u32,
    /// The last sample of the latest sound block, by which damage is placed.
    last_sample: Option<u64>,
    /// The rows of all blocks before the latest, whether or not they were unpacked.
    earlier_rows: u64,
}

/// Reads one file in flat memory. At the end of a live one, it can be asked again later.
pub struct Reader<R> {
    scanner: Scanner<R>,
    /// The track of the latest record.
    track: u16,
    state: TrackState,
    other_tracks: HashMap<u16, TrackState>,
    /// The samples whose blocks are to be unpacked. `None` if no rows are wanted.
    wanted: Option<RangeInclusive<u64>>,
    gives_first_rows: bool,
    /// The latest block's notes that have not been given out.
    notes: VecDeque<PlacedNote>,
    /// Set after a Notes record, until the next record shows whether it is their block.
    awaiting_block: bool,
    /// The latest block's rows. There are none if it was not wanted.
    rows: Vec<u64>,
    /// How many words of `rows` have been given out.
    words_given: usize,
    /// The rows of the latest block, whether or not it was unpacked.
    block_rows: usize,
    /// How many of the latest block's rows come before the note that was given out last.
    rows_before_note: usize,
    /// Damage to the preamble, until it is given out as the first item.
    preamble_damage: Option<Damage>,
    closed: bool,
    surveyor: Option<Surveyor>,
}

impl<R: ReadAt> Reader<R> {
    /// Checks that this is a recording, and prepares to read its first track. An empty file is one whose writer has not begun.
    pub fn open(bytes: R) -> Result<Self, ReadError> {
        let preamble_damage = check_preamble(&bytes)?;
        let mut scanner = Scanner::new(bytes);
        scanner.tracks = 0..=0;
        Ok(Self {
            scanner,
            track: 0,
            state: TrackState::default(),
            other_tracks: HashMap::new(),
            wanted: Some(0..=u64::MAX),
            gives_first_rows: false,
            notes: VecDeque::new(),
            awaiting_block: false,
            rows: Vec::new(),
            words_given: 0,
            block_rows: 0,
            rows_before_note: 0,
            preamble_damage,
            closed: false,
            surveyor: None,
        })
    }

    /// Has it jump over unwanted blocks that another reader of the same file has found sound, and add to what those know.
    /// It then does not count the rows that it passes.
    pub fn use_atlas(&mut self, atlas: Atlas) {
        self.surveyor = Some(Surveyor::new(atlas));
    }

    /// Before the first read, chooses another track, or for `None` all of them as they come.
    pub fn want_track(&mut self, track: Option<u16>) {
        self.scanner.tracks = track.map_or(0..=u16::MAX, |track| track..=track);
    }

    /// Before the first read, chooses the tracks of the spans that were saved into the recording, and no others.
    pub fn want_saved_tracks(&mut self) {
        self.scanner.tracks = FIRST_SAVED_TRACK..=u16::MAX;
    }

    /// From now on, gives only the first row of each wanted block, and unpacks nothing. With an atlas, it may leave
    /// out blocks whose times lie between those of two that it gives.
    pub fn want_first_rows(&mut self) {
        self.gives_first_rows = true;
    }

    /// The next item, as [`Reader::read`] gives it, and the number of its track. Damage has that of the item before.
    pub fn read_any(&mut self) -> io::Result<Option<OfTrack<'_>>> {
        let Some(next) = self.advance()? else { return Ok(None) };
        let item = match next {
            Next::Item(item) => item,
            Next::Rows(words) => Item::Rows(&self.rows[words]),
        };
        Ok(Some(OfTrack { track: self.track, item }))
    }

    fn switch_to(&mut self, track: u16) {
        if track != self.track {
            let state = self.other_tracks.remove(&track).unwrap_or_default();
            self.other_tracks.insert(self.track, std::mem::replace(&mut self.state, state));
            self.track = track;
        }
    }

    fn state_of(&self, track: u16) -> Option<&TrackState> {
        if track == self.track { Some(&self.state) } else { self.other_tracks.get(&track) }
    }

    /// From now on, unpacks only the blocks that hold some of these samples, or none for `None`. The rest
    /// are still checked, and their notes are still given out.
    pub fn want_rows(&mut self, samples: Option<RangeInclusive<u64>>) {
        self.wanted = samples;
    }

    /// How many bytes of the file it has read.
    pub fn offset(&self) -> u64 {
        self.scanner.offset()
    }

    /// How many rows of `track` the file has before the note or the header that was given out last.
    pub(crate) fn rows_passed(&self, track: u16) -> u64 {
        let in_block = if track == self.track { self.rows_before_note.min(self.block_rows) } else { 0 };
        self.state_of(track).map_or(0, |state| state.earlier_rows) + in_block as u64
    }

    /// The last sample of the latest sound block of `track`.
    pub(crate) fn last_sample(&self, track: u16) -> Option<u64> {
        self.state_of(track)?.last_sample
    }

    /// Whether the last record read says that the writer closed the file.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// The next item, or `None` at the end of what has been written.
    pub fn read(&mut self) -> io::Result<Option<Item<'_>>> {
        Ok(self.read_any()?.map(|of_track| of_track.item))
    }

    fn advance(&mut self) -> io::Result<Option<Next>> {
        if let Some(damage) = self.preamble_damage.take() {
            return Ok(Some(Next::Item(Item::Damage(damage))));
        }
        loop {
            if !self.awaiting_block {
                let words = self.words_before_next_note();
                if !words.is_empty() {
                    self.words_given = words.end;
                    return Ok(Some(Next::Rows(words)));
                }
                if let Some(placed) = self.notes.pop_front() {
                    self.rows_before_note = placed.rows_before;
                    return Ok(Some(Next::Item(Item::Note(placed.note))));
                }
                self.rows.clear();
                self.words_given = 0;
                self.state.earlier_rows += std::mem::take(&mut self.block_rows) as u64;
            }
            match self.read_record()? {
                Progress::Item(item) => return Ok(Some(Next::Item(item))),
                Progress::Absorbed => {}
                Progress::End => return Ok(None),
            }
        }
    }

    /// The words of `rows` that are yet to be given out before the next note, or before the block's end.
    fn words_before_next_note(&self) -> Range<usize> {
        let mut end = self.rows.len();
        if let Some(next) = self.notes.front()
            && let Some(header) = &self.state.header
        {
            end = end.min(next.rows_before.saturating_mul(header.width()));
        }
        self.words_given..end
    }

    fn jump_over_unwanted_blocks(&mut self) {
        while let Some(stretch) = self.surveyor.as_ref().and_then(|it| it.stretch_at(self.scanner.offset())) {
            let is_wanted =
                self.wanted.as_ref().is_some_and(|wanted| stretch.has_any(&self.scanner.tracks, wanted));
            if is_wanted && !self.gives_first_rows {
                return;
            }
            let next =
                if is_wanted { stretch.next_landmark(self.scanner.offset()) } else { stretch.bytes.end };
            self.scanner.move_to(next);
            if next < stretch.bytes.end {
                return;
            }
            // Damage is placed by the last sample before it, whether or not that was read.
            let mut lasts: Vec<BlockFacts> = stretch.tracks.iter().map(|part| part.last).collect();
            lasts.retain(|last| self.scanner.tracks.contains(&last.track));
            lasts.sort_by_key(|last| last.offset);
            for last in lasts {
                self.switch_to(last.track);
                self.state.last_sample = Some(last.last_sample);
                self.closed = false;
            }
        }
    }

    fn read_record(&mut self) -> io::Result<Progress> {
        // Notes belong to the very next block, so that one is always looked at.
        if !self.awaiting_block {
            self.jump_over_unwanted_blocks();
        }
        let start = self.scanner.offset();
        let notes_are_waiting = std::mem::take(&mut self.awaiting_block);
        let progress = match self.scanner.scan()? {
            // In these two cases the notes have no block. They come out before whatever follows them.
            Scanned::End if notes_are_waiting => Progress::Absorbed,
            Scanned::Record(label)
                if notes_are_waiting && label != (Label { track: self.track, kind: kind::ROWS }) =>
            {
                self.scanner.move_to(start);
                Progress::Absorbed
            }
            Scanned::End => Progress::End,
            Scanned::Record(label) => match self.interpret(label) {
                Some(progress) => progress,
                None => {
                    // A block may have been partly unpacked before it was found to make no sense.
                    self.rows.clear();
                    Progress::Item(Item::Damage(self.latest_damage()))
                }
            },
            Scanned::Damaged => Progress::Item(Item::Damage(self.latest_damage())),
            Scanned::Cut => Progress::Item(Item::Damage(Damage { cut: true, ..self.latest_damage() })),
        };
        Ok(progress)
    }

    /// What the scanner has just moved past, as damage.
    fn latest_damage(&self) -> Damage {
        let offset = self.scanner.latest_start();
        Damage {
            offset,
            bytes: self.scanner.offset() - offset,
            cut: false,
            after_sample: self.state.last_sample,
        }
    }

    /// Takes in the record that was just scanned. `None` if its payload makes no sense, checksum or not.
    fn interpret(&mut self, Label { track, kind }: Label) -> Option<Progress> {
        self.switch_to(track);
        self.closed = kind == kind::CLOSE;
        match kind {
            kind::HEADER => self.take_header(),
            kind::OPEN => {
                let notes = self.parse_notes()?.into_iter().map(|placed| placed.note).collect();
                Some(Progress::Item(Item::Open(notes)))
            }
            kind::NOTES => {
                self.notes = self.parse_notes()?;
                self.awaiting_block = true;
                Some(Progress::Absorbed)
            }
            kind::ROWS => self.take_block(),
            _ => Some(Progress::Absorbed),
        }
    }

    fn take_header(&mut self) -> Option<Progress> {
        let header: Header = serde_json::from_slice(self.scanner.payload()).ok()?;
        let mut header = header.validated().filter(|header| header.track_number() == self.track)?;
        if !self.state.header.as_ref().is_some_and(|earlier| earlier.same_run(&header)) {
            self.state.reloads = 0;
        }
        // The first release repeats every rule that its run has had, and whoever keeps events keeps their
        // headers. No marker of a rule comes after the note of the reload that removed it.
        header.forget_rules_removed_by(self.state.reloads);
        let header = Arc::new(header);
        // A file starts with two copies of its header, of which only one is news.
        if self.state.header.as_ref() == Some(&header) {
            return Some(Progress::Absorbed);
        }
        self.state.header = Some(header.clone());
        Some(Progress::Item(Item::Header(header)))
    }

    fn parse_notes(&mut self) -> Option<VecDeque<PlacedNote>> {
        // Markers name rules by their number, so they mean nothing without a header.
        self.state.header.as_ref()?;
        let notes = notes::parse(self.scanner.payload())?;
        for placed in &notes {
            if let Note::Reload(reloads) = placed.note {
                self.state.reloads = reloads;
            }
        }
        Some(notes)
    }

    fn take_block(&mut self) -> Option<Progress> {
        let width = self.state.header.as_ref()?.width();
        let block = Block::open(self.scanner.payload(), width)?;
        let Block { first_sample, last_sample, .. } = block;
        let first_ns = block.first_time_ns();
        self.block_rows = block.rows;
        if let Some(wanted) = &self.wanted
            && block.first_sample <= *wanted.end()
            && last_sample >= *wanted.start()
        {
            if self.gives_first_rows {
                block.first_row(&mut self.rows)?;
            } else {
                block.decode(&mut self.rows)?;
            }
        }
        self.state.last_sample = Some(last_sample);
        if let (Some(surveyor), Some(first_ns)) = (&mut self.surveyor, first_ns) {
            let (track, offset) = (self.track, self.scanner.latest_start());
            surveyor.add(
                BlockFacts { track, offset, first_sample, last_sample, first_ns },
                self.scanner.offset(),
            );
        }
        Some(Progress::Absorbed)
    }
}

/// Fails unless `file` is a recording that this release can read. Returns the damage to its preamble, if any.
fn check_preamble(file: &impl ReadAt) -> Result<Option<Damage>, ReadError> {
    // The first frame is read too, because it gives away a recording whose preamble is damaged.
    let mut start = [0; PREAMBLE_BYTES + FRAME_BYTES];
    let length = file.fill(&mut start, 0)?;
    if length == 0 {
        return Ok(None);
    }
    if let Some(version) = start.first_chunk().and_then(record::version) {
        return if version > record::VERSION { Err(ReadError::Newer(version)) } else { Ok(None) };
    }
    let is_part_of_a_preamble =
        (1..=record::VERSION).any(|version| record::preamble(version).starts_with(&start[..length]));
    if !record::is_recording(&start) && !is_part_of_a_preamble {
        return Err(ReadError::NotARecording);
    }
    let bytes = length.min(PREAMBLE_BYTES) as u64;
    Ok(Some(Damage { offset: 0, bytes, cut: length < PREAMBLE_BYTES, after_sample: None }))
}
