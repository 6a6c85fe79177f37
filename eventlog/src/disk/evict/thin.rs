//! Reads archives through a sieve, and writes what a [`Choice`] keeps of them as one file.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::sync::Arc;

use traceback_rows::sample;

use super::choice::Choice;
use super::copy::{CopyFile, ThinnedCopy};
use super::holdings::{EventId, Fate, Holder};
use super::stock::Shelved;
use crate::header::Header;
use crate::item::Item;
use crate::note::{Cause, Gap, Marker, Note, OpenEvents};
use crate::recording::{OfTrack, Part, Reader};
use crate::sieve::{Downstream, Keep, Sieve};

/// Writes the thinned `sources` to `file`, and returns whether it has any rows. A track's rows at their end from
/// `wanted_after` on are kept too, as the history of an event in a later file.
pub(super) fn write(
    sources: &[Shelved],
    choice: &Choice,
    wanted_after: &dyn Fn(u16) -> Option<u64>,
    part: &Part,
    file: &File,
) -> io::Result<bool> {
    let target = CopyFile::new(file.try_clone()?, part);
    let mut tracks: BTreeMap<u16, Track> = BTreeMap::new();
    for source in sources {
        let mut reader = Reader::open(source.open()?).map_err(io::Error::other)?;
        reader.want_track(None);
        while let Some(OfTrack { track, item }) = reader.read_any()? {
            match item {
                Item::Header(header) => {
                    end_runs_before(&header, &mut tracks);
                    let new = || Track { copy: ThinnedCopy::new(target.clone()), run: None };
                    tracks.entry(track).or_insert_with(new).take_header(header, choice);
                }
                // Nothing says whose record it was.
                Item::Damage(_) => {
                    tracks
                        .values_mut()
                        .flat_map(|track| &mut track.run)
                        .for_each(|run| run.follows_damage = true);
                }
                item => take(track, item, &mut tracks),
            }
        }
    }
    for (&number, Track { copy, run }) in &mut tracks {
        if let Some(run) = run {
            run.sieve.drain(copy, wanted_after(number));
        }
    }
    target.finish(tracks.into_values().map(|track| track.copy).collect())
}

/// One track of the copy, and the run of it that is being read.
struct Track<'a> {
    copy: ThinnedCopy,
    run: Option<Thinning<'a>>,
}

impl<'a> Track<'a> {
    fn take_header(&mut self, header: Arc<Header>, choice: &'a Choice<'a>) {
        match &mut self.run {
            Some(run) => {
                run.header = header.clone();
                run.sieve.header(&mut self.copy, header);
            }
            None => self.run = Some(Thinning::begin(header, choice, &mut self.copy)),
        }
    }
}

/// Ends whatever `header` does not go on with. All tracks of one run end before any of the next begins.
fn end_runs_before(header: &Header, tracks: &mut BTreeMap<u16, Track>) {
    let is_over = |run: &mut Thinning| {
        if run.header.track_number() == header.track_number() {
            return !run.header.same_run(header);
        }
        header.ends_run_of(&run.header)
    };
    for Track { copy, run } in tracks.values_mut() {
        if let Some(mut ended) = run.take_if(is_over) {
            ended.sieve.drain(copy, None);
            copy.end_segment();
        }
    }
}

fn take(number: u16, item: Item, tracks: &mut BTreeMap<u16, Track>) {
    // Readers know a run by its first track, so that has a header even if it keeps nothing.
    if let Some(first) = tracks.get_mut(&0).filter(|first| number > 0 && first.run.is_some()) {
        first.copy.ensure_header();
    }
    let Some(Track { copy, run: Some(run) }) = tracks.get_mut(&number) else { return };
    let begins_event = matches!(item, Item::Note(Note::Begin(_) | Note::Trigger(..)));
    run.take(item, copy);
    // Events are numbered in the order of the file, so one must not wait in its block while other tracks' pass it.
    if begins_event && (run.header.track.is_some() || run.header.look_back || run.header.is_saved()) {
        copy.flush();
    }
}

/// One run on its way through the sieve.
struct Thinning<'a> {
    header: Arc<Header>,
    choice: &'a Choice<'a>,
    sieve: Sieve,
    /// For each open event that keeps only its opening, how many more rows it keeps.
    rows_left: HashMap<u32, u64>,
    /// The sample after the latest row or gap.
    next_sample: Option<u64>,
    /// Whether damage has been passed since that row.
    follows_damage: bool,
}

impl<'a> Thinning<'a> {
    fn begin(header: Arc<Header>, choice: &'a Choice<'a>, copy: &mut ThinnedCopy) -> Self {
        copy.end_segment();
        copy.header(header.clone());
        let mut sieve = Sieve::new(&header, Cause::Evicted);
        sieve.set_keeps_all_rows(header.record_all && choice.keeps_all_rows());
        Self { header, choice, sieve, rows_left: HashMap::new(), next_sample: None, follows_damage: false }
    }

    fn take(&mut self, item: Item, copy: &mut ThinnedCopy) {
        match item {
            Item::Open(notes) => self.take_open(&notes, copy),
            Item::Rows(rows) => self.take_rows(rows, copy),
            Item::Note(note) => self.take_note(&note, copy),
            Item::Damage(_) | Item::Header(_) => {}
        }
    }

    fn fate(&self, begin: &Marker) -> Fate {
        let id = EventId { run: self.header.run.as_str().into(), begin_sample: begin.sample };
        self.choice.fate(&Holder::of(&self.header, begin.rule), &id)
    }

    /// Takes what was open as a source began.
    fn take_open(&mut self, notes: &[Note], copy: &mut ThinnedCopy) {
        let mut open = OpenEvents::default();
        for note in notes {
            if note.marker().is_none_or(|begin| self.fate(begin) != Fate::Evicted) {
                open.apply(note);
            }
        }
        if open.events.keys().any(|&rule| !self.sieve.is_open(rule)) {
            // Only the start of a segment can say that an event began before the rows that the file has.
            self.sieve.drain(copy, Some(0));
            *self = Self::begin(self.header.clone(), self.choice, copy);
            for begin in open.events.values().filter_map(Note::marker) {
                let keep = if self.fate(begin) == Fate::Whole { Keep::Rows } else { Keep::Markers };
                self.sieve.resume(begin.rule, keep);
            }
            copy.resume(&open);
        }
        for note in notes.iter().filter(|note| note.marker().is_none()) {
            self.sieve.note(copy, note);
        }
    }

    fn take_note(&mut self, note: &Note, copy: &mut ThinnedCopy) {
        match note {
            Note::Begin(begin) | Note::Trigger(begin, _) => {
                let fate = self.fate(begin);
                self.rows_left.remove(&begin.rule);
                if fate == Fate::Opening {
                    self.rows_left.insert(begin.rule, self.header.history_rows());
                }
                let keep = if fate == Fate::Evicted { Keep::Nothing } else { Keep::Rows };
                self.sieve.begin(copy, note, begin, keep);
            }
            // These stand for events that had no markers, which go when their rule's others do.
            Note::Missed { rule, .. } if self.choice.is_loser(self.header.rule_name(*rule)) => {}
            Note::Gap(gap) => {
                self.next_sample = Some(gap.last_sample.saturating_add(1));
                self.sieve.note(copy, note);
            }
            _ => self.sieve.note(copy, note),
        }
    }

    fn take_rows(&mut self, mut rows: &[u64], copy: &mut ThinnedCopy) {
        let width = self.header.width();
        if std::mem::take(&mut self.follows_damage) {
            self.note_damage_before(sample(rows), copy);
        }
        self.next_sample = Some(sample(&rows[rows.len() - width..]).saturating_add(1));
        while !rows.is_empty() {
            let until_a_cut = self.rows_left.values().copied().min().unwrap_or(u64::MAX);
            let count = until_a_cut.min((rows.len() / width) as u64);
            let (now, later) = rows.split_at(count as usize * width);
            self.sieve.rows(copy, now);
            self.rows_left.retain(|&rule, left| {
                *left -= count;
                self.sieve.set_keeps_rows(rule, *left > 0);
                *left > 0
            });
            rows = later;
        }
    }

    /// The copy has no damage, so without a gap the rows that it took would seem lost by the source.
    fn note_damage_before(&mut self, next_sound: u64, copy: &mut ThinnedCopy) {
        if let Some(first_sample) = self.next_sample.filter(|&first| first < next_sound) {
            let rows = next_sound - first_sample;
            let gap = Gap { first_sample, last_sample: next_sound - 1, rows, cause: Cause::Storage };
            self.sieve.note(copy, &Note::Gap(gap));
        }
    }
}
