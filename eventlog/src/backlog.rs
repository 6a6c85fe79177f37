//! Accounts for whatever the next stage has no room for, in fixed memory.

use std::collections::VecDeque;

use crate::recording::Packed;
use crate::{Cause, Gap, MANUAL_RULE, Marker, Note};

/// Notes that wait in order. Past this many, each rule keeps only its state and a count.
const RESERVED_NOTES: usize = 1024;

/// A stage that may be full.
pub trait Sink {
    /// Takes some of these whole rows, from the front, and returns how many words that was.
    fn rows(&mut self, rows: &[u64]) -> usize;
    /// Takes all of these rows, or returns false: it has no room, or no use for this form.
    fn packed(&mut self, _: Packed) -> bool {
        false
    }
    /// Returns false if there is no room.
    fn note(&mut self, note: &Note) -> bool;
}

/// The flips of a rule, or of the capture, folded down to what sets the next stage's state right.
#[derive(Clone, Copy)]
struct Folded<T> {
    /// Ends what the next stage believes to be open.
    end: Option<T>,
    /// Begins what is open now.
    begin: Option<T>,
    missed: u64,
}

impl<T> Folded<T> {
    const NOTHING: Self = Self { end: None, begin: None, missed: 0 };

    fn end(&mut self, end: T) {
        match self.begin.take() {
            Some(_) => self.missed += 2,
            None => self.end = Some(end),
        }
    }
}

/// Stands in front of a [`Sink`]. Refused rows become gaps, and refused notes wait their turn.
pub struct Backlog {
    width: usize,
    cause: Cause,
    waiting: VecDeque<Note>,
    /// While set, everything that arrives goes into the fields below.
    folding: bool,
    gap: Option<Gap>,
    reload: Option<Note>,
    capture: Folded<Note>,
    manual: Folded<Note>,
    rules: Vec<Folded<Marker>>,
    dropped_rows: u64,
    missed_flips: u64,
}

impl Backlog {
    /// Gaps get this `cause`.
    pub fn new(width: usize, rules: usize, cause: Cause) -> Self {
        let mut backlog = Self {
            width,
            cause,
            waiting: VecDeque::new(),
            folding: false,
            gap: None,
            reload: None,
            capture: Folded::NOTHING,
            manual: Folded::NOTHING,
            rules: Vec::new(),
            dropped_rows: 0,
            missed_flips: 0,
        };
        backlog.make_room_for(rules);
        backlog
    }

    /// The only call that allocates.
    pub fn make_room_for(&mut self, rules: usize) {
        self.rules.resize(rules.max(self.rules.len()), Folded::NOTHING);
        let most = RESERVED_NOTES + 3 * (self.rules.len() + 3);
        self.waiting.reserve(most.saturating_sub(self.waiting.len()));
    }

    /// Rows that have been refused.
    pub fn dropped_rows(&self) -> u64 {
        self.dropped_rows
    }

    /// Markers that have been folded away.
    pub fn missed_flips(&self) -> u64 {
        self.missed_flips
    }

    /// Offers whole rows.
    #[inline]
    pub fn rows(&mut self, sink: &mut (impl Sink + ?Sized), rows: &[u64]) {
        let taken = if self.drain(sink) { sink.rows(rows) } else { 0 };
        if let Some(last) = rows.len().checked_sub(self.width).filter(|&last| last >= taken) {
            self.drop_rows(rows[taken], rows[last], (rows.len() - taken) / self.width);
        }
    }

    /// Offers packed rows.
    pub fn packed(&mut self, sink: &mut (impl Sink + ?Sized), packed: Packed) {
        if !(self.drain(sink) && sink.packed(packed)) {
            self.drop_rows(packed.first[0], packed.last[0], packed.rows);
        }
    }

    fn drop_rows(&mut self, first_sample: u64, last_sample: u64, rows: usize) {
        self.dropped_rows += rows as u64;
        self.hold(Note::Gap(Gap { first_sample, last_sample, rows: rows as u64, cause: self.cause }));
    }

    /// Offers a note.
    pub fn note(&mut self, sink: &mut (impl Sink + ?Sized), note: &Note) {
        if !(self.drain(sink) && sink.note(note)) {
            self.hold(*note);
        }
    }

    /// Passes on what waits. Returns whether nothing is left.
    #[inline]
    pub fn drain(&mut self, sink: &mut (impl Sink + ?Sized)) -> bool {
        while let Some(note) = self.waiting.front() {
            if !sink.note(note) {
                return false;
            }
            self.waiting.pop_front();
            if self.waiting.is_empty() && self.folding {
                self.unfold();
            }
        }
        true
    }

    fn hold(&mut self, note: Note) {
        let merge = |into: &mut Gap, gap: Gap| {
            (into.last_sample, into.rows) = (gap.last_sample, into.rows + gap.rows)
        };
        if let (false, Some(Note::Gap(last)), Note::Gap(gap)) = (self.folding, self.waiting.back_mut(), note)
            && last.cause == gap.cause
        {
            return merge(last, gap);
        }
        self.folding |= self.waiting.len() >= RESERVED_NOTES;
        if !self.folding {
            return self.waiting.push_back(note);
        }
        match note {
            // The step in the sample numbers still shows what the device lost.
            Note::Gap(Gap { cause: Cause::Device, .. }) | Note::StillOpen(_) => {}
            Note::Gap(gap) => merge(self.gap.get_or_insert(Gap { rows: 0, ..gap }), gap),
            Note::Reload(_) => self.reload = Some(note),
            Note::Capture(_) => self.capture.begin = Some(note),
            Note::CaptureEnd(_) => self.capture.end(note),
            Note::Trigger(..) => self.manual.begin = Some(note),
            Note::End(Marker { rule: MANUAL_RULE, .. }) => self.manual.end(note),
            Note::Missed { rule: MANUAL_RULE, flips } => self.manual.missed += flips,
            Note::Begin(marker) => self.fold(marker.rule, |rule| rule.begin = Some(marker)),
            Note::End(marker) => self.fold(marker.rule, |rule| rule.end(marker)),
            Note::Missed { rule, flips } => self.fold(rule, |rule| rule.missed += flips),
        }
    }

    fn fold(&mut self, rule: u32, change: impl FnOnce(&mut Folded<Marker>)) {
        if let Some(rule) = self.rules.get_mut(rule as usize) {
            change(rule);
        }
    }

    fn unfold(&mut self) {
        let [capture, manual] =
            [&mut self.capture, &mut self.manual].map(|f| std::mem::replace(f, Folded::NOTHING));
        let missed = self.rules.iter().map(|rule| rule.missed).zip(0..).chain([(manual.missed, MANUAL_RULE)]);
        self.missed_flips += missed.clone().map(|(flips, _)| flips).sum::<u64>();
        let waiting = &mut self.waiting;
        waiting.extend(self.gap.take().map(Note::Gap));
        waiting.extend(
            self.rules.iter().filter_map(|rule| rule.end).map(Note::End).chain(manual.end).chain(capture.end),
        );
        waiting
            .extend(missed.filter(|&(flips, _)| flips > 0).map(|(flips, rule)| Note::Missed { rule, flips }));
        waiting.extend(self.reload.take().into_iter().chain(capture.begin));
        waiting.extend(self.rules.iter().filter_map(|rule| rule.begin).map(Note::Begin).chain(manual.begin));
        self.rules.fill(Folded::NOTHING);
        self.folding = false;
    }
}
