//! Picks the notes of a span out of its run's items, so that the span can be written as a file of its own.

use std::ops::RangeInclusive;
use std::sync::Arc;

use traceback_eventlog::{Header, Item, Note, OpenEvents};

use super::omissions::clip;

/// Follows one run, whose rows have been trimmed to the span already.
pub struct SpanFilter {
    samples: RangeInclusive<u64>,
    /// Until the span's first row or note, the latest header and what is open.
    before: Option<Before>,
    is_over: bool,
}

#[derive(Default)]
struct Before {
    header: Option<Arc<Header>>,
    open: OpenEvents,
}

impl SpanFilter {
    pub fn new(samples: RangeInclusive<u64>) -> Self {
        Self { samples, before: Some(Before::default()), is_over: false }
    }

    /// What is to be written for `item`, in order.
    pub fn take<'a>(&mut self, item: Item<'a>) -> Vec<Item<'a>> {
        let sample = match &item {
            Item::Rows(rows) => Some(traceback_rows::sample(rows)),
            Item::Note(note) => sample_of(note),
            _ => None,
        };
        self.is_over |= sample.is_some_and(|sample| sample > *self.samples.end());
        let is_inside = sample.is_some_and(|sample| self.samples.contains(&sample));
        match (&mut self.before, item) {
            _ if self.is_over && !is_inside => Vec::new(),
            (_, Item::Note(Note::Gap(gap))) => Vec::from_iter(
                clip(&gap, &self.samples)
                    .filter(|_| self.before.is_none())
                    .map(|gap| Item::Note(Note::Gap(gap))),
            ),
            (None, item) => vec![item],
            (Some(_), item) if is_inside => self.start().into_iter().chain([item]).collect(),
            (Some(before), item) => {
                match item {
                    Item::Header(header) => before.header = Some(header),
                    Item::Note(note) => before.open.apply(&note),
                    Item::Open(notes) => notes.iter().for_each(|note| before.open.apply(note)),
                    Item::Rows(_) | Item::Damage(_) => {}
                }
                Vec::new()
            }
        }
    }

    /// What a file must start with, unless that has been given already.
    pub fn start(&mut self) -> Vec<Item<'static>> {
        let Some(Before { header: Some(header), open }) = self.before.take() else { return Vec::new() };
        vec![Item::Header(header), Item::Open(open.notes().collect())]
    }
}

/// The sample that a note is about, where it is about one.
fn sample_of(note: &Note) -> Option<u64> {
    match note {
        Note::Capture(capture) => Some(capture.sample),
        Note::CaptureEnd(sample) => Some(*sample),
        Note::StillOpen(marker) => Some(marker.sample),
        _ => note.marker().map(|marker| marker.sample),
    }
}
