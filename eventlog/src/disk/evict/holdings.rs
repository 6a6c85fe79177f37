//! Finds how much of one archive is each rule's, from its notes alone.
//!
//! A rule is known by its name, so that it is the same rule after a reload or a restart. Rows that several
//! rules cover count in full for each. Sizes are estimates: rows are counted, and priced at the file's mean.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::Arc;

use crate::header::{ALL_ROWS_NAME, Header};
use crate::item::{Item, ReadError};
use crate::note::{Capture, Marker, Note};
use crate::recording::{Evicted, OfTrack, Reader};

/// About what the notes of one event take.
const EVENT_BYTES: u64 = 96;

/// A rule's events on one track, or its echoes there. Each holder has a first and a latest of its own, so that what
/// is protected of a rule is its first and latest event on each track, with the other tracks' rows beside them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Holder {
    pub rule: String,
    pub track: u16,
    pub is_echo: bool,
}

impl Holder {
    pub fn of(header: &Header, rule: u32) -> Self {
        Self {
            rule: header.rule_name(rule).to_owned(),
            track: header.track_number(),
            is_echo: header.is_echo(rule),
        }
    }
}

/// What tells one of a rule's events from its others, in any file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct EventId {
    pub run: Arc<str>,
    pub begin_sample: u64,
}

/// What becomes of an event in a file that is thinned. The later ones keep less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    Whole,
    /// It is too long for its rule's share. It keeps its markers, its history, and as many rows again.
    Opening,
    Evicted,
}

/// What one file has of one event.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub id: EventId,
    /// The rows in a history of its run.
    pub history_rows: u64,
    /// The oldest sample of its history.
    pub first_sample: u64,
    pub begins_here: bool,
    /// The rows of its history that the file has.
    pub rows_before: u64,
    /// The rows that the file has after its begin.
    pub rows_after: u64,
    /// The host's UTC when it was detected.
    pub utc_ns: u64,
}

/// What one file has of one rule.
#[derive(Clone, Debug, Default)]
pub(super) struct Holding {
    /// The events that begin in the file, or are open as it starts.
    pub events: u64,
    /// Those of them that end in it.
    pub ended: u64,
    /// The rows that they cover, each once.
    pub rows: u64,
    pub first: Option<Piece>,
    pub last: Option<Piece>,
    /// Present if the file has been thinned, and what still looks spare is kept for another rule's sake.
    /// It has the fates that `first` and `last` were given then.
    pub settled: Option<Vec<Fate>>,
    /// The words in a row of its track.
    width: u64,
    /// The mean size of such a row, in thousandths of a byte.
    row_millibytes: u64,
}

impl Holding {
    /// About how many bytes so many of its rows and events take.
    pub fn bytes(&self, rows: u64, events: u64) -> u64 {
        rows.saturating_mul(self.row_millibytes) / 1000 + events * EVENT_BYTES
    }
}

/// Where one track stands at the end of a file.
#[derive(Clone, Debug, Default)]
pub(super) struct Ending {
    /// The run that it ends in.
    pub run: Option<Arc<str>>,
    /// The sample of its last row.
    pub last_sample: Option<u64>,
    /// Whether it ends in rows that are the history of an event in a later file.
    pub is_in_history: bool,
}

/// What one file has of every rule. A file that cannot be read has nothing.
#[derive(Clone, Debug, Default)]
pub(in crate::disk) struct Holdings {
    pub(super) rules: BTreeMap<Holder, Holding>,
    /// By the number of the track.
    pub(super) endings: BTreeMap<u16, Ending>,
    /// The bytes before its first row or note.
    pub(super) header_bytes: u64,
}

impl Holdings {
    pub(super) fn of(file: &File) -> Result<Self, ReadError> {
        let mut reader = Reader::open(file)?;
        reader.want_rows(None);
        reader.want_track(None);
        let mut counts: BTreeMap<u16, Count> = BTreeMap::new();
        let mut holdings = Self::default();
        let mut is_at_start = true;
        while let Some(OfTrack { track, item }) = reader.read_any()? {
            let count = counts.entry(track).or_default();
            match item {
                Item::Header(header) => {
                    if is_at_start && count.header.is_none() {
                        // A file starts with two copies of each header, of which the first has been read.
                        holdings.header_bytes += 2 * reader.offset().saturating_sub(holdings.header_bytes);
                    }
                    count.take_header(header, reader.rows_passed(track));
                }
                Item::Open(notes) => count.take_open(&notes, reader.rows_passed(track)),
                Item::Note(note) => {
                    is_at_start = false;
                    count.take_note(&note, reader.rows_passed(track));
                }
                Item::Rows(_) | Item::Damage(_) => {}
            }
        }
        let mut words = 0;
        for (track, mut count) in counts {
            count.end_run(reader.rows_passed(track));
            words += count.words;
            holdings.rules.append(&mut count.rules);
            holdings.endings.insert(track, Ending { last_sample: reader.last_sample(track), ..count.ending });
        }
        holdings.price_rows(words, reader.offset());
        Ok(holdings)
    }

    /// Shares out what is left of the file's bytes among the `words` of all its rows.
    fn price_rows(&mut self, words: u64, file_bytes: u64) {
        let events: u64 = self.rules.values().map(|holding| holding.events).sum();
        let row_bytes = file_bytes.saturating_sub(self.header_bytes + events * EVENT_BYTES);
        for holding in self.rules.values_mut() {
            holding.row_millibytes = row_bytes.saturating_mul(1000 * holding.width) / words.max(1);
        }
    }

    /// The events that would go with the whole file.
    pub(super) fn events(&self) -> Vec<Evicted> {
        let with_events = self.rules.iter().filter(|(holder, holding)| !holder.is_echo && holding.ended > 0);
        let evicted = with_events.map(|(holder, holding)| Evicted {
            rule: holder.rule.clone(),
            events: holding.ended,
            first_utc_ns: holding.first.as_ref().map_or(0, |piece| piece.utc_ns),
            last_utc_ns: holding.last.as_ref().map_or(0, |piece| piece.utc_ns),
        });
        evicted.collect()
    }
}

/// An event that is open at this point of the file.
struct OpenPiece {
    holder: Holder,
    piece: Piece,
    /// The position of its begin. A *position* is a number of rows from the start of the file.
    began_at: u64,
}

/// One track's holdings, as far as the file has been read.
#[derive(Default)]
struct Count {
    rules: BTreeMap<Holder, Holding>,
    ending: Ending,
    /// The words of the rows of its runs that have ended.
    words: u64,
    header: Option<Arc<Header>>,
    run_began_at: u64,
    /// The latest capture to begin.
    capture: Option<Capture>,
    open: HashMap<u32, OpenPiece>,
    /// For each rule, the position up to which its rows have been counted.
    counted_to: HashMap<Holder, u64>,
    /// The position at which the latest event ended.
    quiet_since: u64,
}

impl Count {
    fn take_header(&mut self, header: Arc<Header>, position: u64) {
        if !self.header.as_ref().is_some_and(|known| known.same_run(&header)) {
            self.end_run(position);
            self.ending.run = Some(header.run.as_str().into());
        }
        self.header = Some(header);
    }

    fn take_open(&mut self, notes: &[Note], position: u64) {
        for marker in notes.iter().filter_map(Note::marker) {
            let known = self.open.get(&marker.rule);
            if known.is_none_or(|open| open.piece.id.begin_sample != marker.sample) {
                self.begin(marker, position, false);
            }
        }
    }

    fn take_note(&mut self, note: &Note, position: u64) {
        match note {
            Note::Begin(marker) | Note::Trigger(marker, _) => self.begin(marker, position, true),
            Note::Capture(capture) => self.capture = Some(*capture),
            Note::End(marker) | Note::StillOpen(marker) => self.end(marker.rule, position, true),
            _ => {}
        }
    }

    fn begin(&mut self, marker: &Marker, position: u64, begins_here: bool) {
        self.end(marker.rule, position, true);
        let (Some(header), Some(run)) = (&self.header, &self.ending.run) else { return };
        let history_rows = header.history_rows();
        let first_sample = match self.capture {
            Some(capture) if capture.sample == marker.sample => capture.first_sample,
            _ => marker.sample.saturating_add(1).saturating_sub(history_rows),
        };
        let piece = Piece {
            id: EventId { run: run.clone(), begin_sample: marker.sample },
            history_rows,
            first_sample,
            begins_here,
            rows_before: if begins_here { history_rows.min(position - self.run_began_at) } else { 0 },
            rows_after: 0,
            utc_ns: marker.wall_ns,
        };
        let holder = Holder::of(header, marker.rule);
        self.open.insert(marker.rule, OpenPiece { holder, piece, began_at: position });
    }

    fn end(&mut self, rule: u32, position: u64, ends_here: bool) {
        let Some(OpenPiece { holder, mut piece, began_at }) = self.open.remove(&rule) else { return };
        piece.rows_after = position - began_at;
        let counted_to = self.counted_to.insert(holder.clone(), position).unwrap_or(0);
        let holding = self.holding(holder);
        holding.events += 1;
        holding.ended += u64::from(ends_here);
        holding.rows += position - counted_to.max(began_at - piece.rows_before);
        holding.first.get_or_insert_with(|| piece.clone());
        holding.last = Some(piece);
        self.quiet_since = position;
    }

    fn end_run(&mut self, position: u64) {
        let open_rules: Vec<u32> = self.open.keys().copied().collect();
        for rule in open_rules {
            self.end(rule, position, false);
        }
        let rows = position - self.run_began_at;
        let record_all = self.header.as_ref().is_some_and(|header| header.record_all);
        if record_all && rows > 0 {
            let track = self.header.as_ref().map_or(0, |header| header.track_number());
            self.holding(Holder { rule: ALL_ROWS_NAME.to_owned(), track, is_echo: false }).rows += rows;
        }
        self.words += rows * self.width();
        self.ending.is_in_history = !record_all && position > self.quiet_since.max(self.run_began_at);
        self.run_began_at = position;
    }

    fn width(&self) -> u64 {
        self.header.as_ref().map_or(0, |header| header.width() as u64)
    }

    fn holding(&mut self, holder: Holder) -> &mut Holding {
        let width = self.width();
        let holding = self.rules.entry(holder).or_default();
        holding.width = width;
        holding
    }
}
