//! Turns the black box of a run that died into a recording.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use traceback_eventlog::disk::{Budget, Kind, Place};
use traceback_eventlog::{Anchor, Capture, Clock, Header, MANUAL_RULE, Marker, Note, Output, Reason};

use super::black_box::Contents;
use crate::error::Error;
use crate::output::target::Claimed;

/// Writes what a black box holds as a recording, and returns how many samples that is.
///
/// The recording has the last history, up to the last completed [`push`](crate::Input::push), and one
/// `manual` event on its last sample. A box whose engine still runs is refused.
pub fn recover(black_box: impl AsRef<Path>, recording: impl AsRef<Path>) -> Result<u64, Error> {
    let box_path = black_box.as_ref();
    let recording_path = recording.as_ref();
    if Place::is_claimed(box_path) {
        return Err(Error::Busy(box_path.to_owned()));
    }
    let Contents { header, rows, clock } = File::open(box_path)
        .and_then(|file| Contents::read(&file))
        .map_err(Error::io(format!("cannot recover {}", box_path.display())))?;
    let place = Place::claim(recording_path).map_err(Error::of_place)?;
    if place.is_at(box_path) {
        return Err(Error::Config("the recording needs another path than the black box".to_owned()));
    }

    let mut header = header;
    header.set_rules(
        header
            .numbered_rules()
            .filter(|(_, rule)| !rule.echo)
            .map(|(number, rule)| (number, rule.clone()))
            .collect(),
    );
    let layout = header.layout();
    let timeline = header.timeline();
    let anchor = clock.unwrap_or(Anchor { clock: Clock::implied_by(&header), ..Anchor::default() });
    let header = Arc::new(Header {
        record_all: true,
        run: format!("{}-recovered", header.run),
        track: None,
        look_back: false,
        ..header
    });
    // No earlier file is ever deleted to make room for this one.
    let no_limit = Arc::new(Budget::new(u64::MAX, 0, None, None, Arc::new(|_| {})));
    let mut output = Claimed::of(place)
        .open(Kind::Recording, &[header], &no_limit, &Arc::default())?
        .outputs
        .swap_remove(0);
    output.note(&Note::Clock(anchor));
    output.rows(&rows);
    if let Some(last_row) = layout.rows(&rows).next_back() {
        let sample = traceback_rows::sample(last_row);
        let ns = traceback_rows::time_ns(last_row);
        let clock = anchor.clock_at(timeline, sample, ns);
        note_event(&mut output, Capture { first_sample: traceback_rows::sample(&rows), sample, clock }, ns);
    }
    output.finish().outcome.map_err(Error::io(format!("cannot write {}", recording_path.display())))?;
    Ok(layout.rows(&rows).len() as u64)
}

/// The views show events, so the rows are given one: on the last of them, with all the rest as its history.
fn note_event(output: &mut Output, capture: Capture, ns: u64) {
    let wall_ns = capture.clock.to_utc_ns(ns);
    let marker = Marker { rule: MANUAL_RULE, sample: capture.sample, ns, wall_ns, ..Marker::default() };
    output.note(&Note::Capture(capture));
    output.note(&Note::Trigger(marker, Reason::new("the last sample in the black box")));
}
