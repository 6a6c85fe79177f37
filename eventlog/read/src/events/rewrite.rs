//! Writes what was read as a recording or a text log, through the recorder's own writers.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use traceback_eventlog::{Capture, Header, Item, Note, OpenEvents, Output, Stream, recording, text};
use traceback_rows::Layout;

use super::event::Event;
use super::omissions::clip;
use super::outlet::Outlet;
use super::span_filter::SpanFilter;
use crate::error::{Error, Fault};
use crate::files::{Files, Format, Manner};
use crate::omitted::Omitted;
use crate::run::Run;

impl Files {
    /// Writes the files to `out` as a text log, one run after another, and returns `out`.
    ///
    /// A text log holds only captures. The samples between them, and so all those of a CSV, are left out. Of a
    /// run with several tracks, it holds the first.
    pub fn write_text_log<W: Write + Send + 'static>(&self, out: W) -> Result<W, Error> {
        let mut rewriter = Rewriter::new(Format::TextLog, out);
        if self.cut.is_some() {
            self.copy_runs(|run| run.track().unwrap_or(0) == 0, &mut rewriter)?;
            return rewriter.finish();
        }
        let of_first_track = |run: &Run| (run.header().track_number() == 0).then_some(0..=u64::MAX);
        self.pass(&of_first_track, Manner::STORED, |_, item| rewriter.write(item))?;
        rewriter.finish()
    }

    /// Writes the files to `out` as one recording, and returns `out`. This is for what [`Files::between`] leaves of
    /// them, and fails unless that is of one run, with any number of tracks.
    pub fn write_recording<W: Write + Send + 'static>(&self, out: W) -> Result<W, Error> {
        let mut runs = self.runs();
        if let Some(first) = runs.next()
            && let Some(other) = runs.find(|run| !run.is_recorded_with(first))
        {
            let fault = Fault::malformed(
                "it has samples of another run, and a span is written for one run at a time",
            );
            return Err(fault.in_file(self.path_of(other).unwrap_or("".as_ref())));
        }
        let mut rewriter = Rewriter::new(Format::Recording, out);
        self.copy_runs(|_| true, &mut rewriter)?;
        rewriter.finish()
    }

    /// Copies the runs that `keep` accepts one after another, each as far as it has not been cut away.
    fn copy_runs<W: Write + Send + 'static>(
        &self,
        keep: fn(&Run) -> bool,
        rewriter: &mut Rewriter<W>,
    ) -> Result<(), Error> {
        let mut copied = HashSet::new();
        for own in self.runs().filter(|run| keep(run) && copied.insert(run.key())) {
            let samples = self.cut.as_ref().map_or(Some(0..=u64::MAX), |cut| cut.samples_of(own));
            let mut filter = SpanFilter::new(samples.unwrap_or(u64::MAX..=u64::MAX));
            self.pass(&|run| run.is_same_run(own).then_some(0..=u64::MAX), Manner::STORED, |run, item| {
                let items = if run.is_same_run(own) { filter.take(item) } else { Vec::new() };
                items.into_iter().try_for_each(|item| rewriter.write(item))
            })?;
            filter.start().into_iter().try_for_each(|item| rewriter.write(item))?;
        }
        Ok(())
    }

    /// Writes the capture that `event` is in to `out`, as a file in `format` that stands alone. Returns `out`.
    ///
    /// A recording also gets the captures of the event's [companions](Self::companions).
    pub fn write_capture_as<W: Write + Send + 'static>(
        &self,
        event: &Event,
        format: Format,
        out: W,
    ) -> Result<W, Error> {
        let mut rewriter = Rewriter::new(format, out);
        let mut events = vec![event.clone()];
        if format == Format::Recording {
            events.extend(self.companions(event)?);
            events.sort_by_key(|event| event.run().track());
        }
        if format == Format::Recording && events[0].run().track() > Some(0) {
            // Readers know a run by its first track, so that has a header even if it has no capture.
            let first = self.runs().find(|run| run.is_recorded_with(event.run()) && run.track() == Some(0));
            first.map_or(Ok(()), |first| rewriter.write(Item::Header(Arc::new(first.stored().clone()))))?;
        }
        for event in &events {
            self.copy_capture(event, &mut rewriter)?;
        }
        rewriter.finish()
    }

    fn copy_capture<W: Write + Send + 'static>(
        &self,
        event: &Event,
        rewriter: &mut Rewriter<W>,
    ) -> Result<(), Error> {
        let mut filter =
            CaptureFilter { capture: event.capture(), stage: Stage::Before, held: Held::default() };
        let wanted =
            |run: &Run| run.is_same_run(event.run()).then_some(event.capture().first_sample..=u64::MAX);
        self.pass(&wanted, Manner::STORED, |run, item| {
            if run.is_same_run(event.run())
                && let Some(item) = filter.keep(item, run.stored().layout())
            {
                for earlier in filter.held.take_for(&item) {
                    rewriter.write(earlier)?;
                }
                rewriter.write(item)?;
            }
            Ok::<(), Error>(())
        })?;
        if !rewriter.run.as_ref().is_some_and(|run| run.header.same_run(event.run().stored())) {
            return Err(Error::NoSuchEvent { id: event.id() });
        }
        Ok(())
    }
}

/// Picks one capture out of its run's items.
struct CaptureFilter {
    capture: Capture,
    stage: Stage,
    held: Held,
}

/// The latest of each kind of item from before the capture, until they are written ahead of it.
#[derive(Default)]
struct Held {
    header: Option<Arc<Header>>,
    reload: Option<Note>,
    clock: Option<Note>,
}

impl Held {
    fn note(&mut self, note: &Note) {
        match note {
            Note::Reload(_) => self.reload = Some(*note),
            Note::Clock(_) => self.clock = Some(*note),
            _ => {}
        }
    }

    /// What must be written before `next`. A list of what is open has its own reload and clock.
    fn take_for(&mut self, next: &Item) -> impl Iterator<Item = Item<'static>> + use<> {
        let notes = match next {
            Item::Rows(_) | Item::Note(_) => [self.reload.take(), self.clock.take()],
            _ => [None, None],
        };
        self.header.take().map(Item::Header).into_iter().chain(notes.into_iter().flatten().map(Item::Note))
    }
}

/// Where the stream is, in relation to the notes that begin and end the capture.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Before,
    Inside,
    After,
}

impl CaptureFilter {
    /// The part of `item` that the capture needs, if any.
    fn keep<'a>(&mut self, item: Item<'a>, layout: Layout) -> Option<Item<'a>> {
        if self.stage == Stage::After {
            return None;
        }
        let start = Note::Capture(self.capture);
        match &item {
            // A capture's history comes before the note that begins it, so rows go by their numbers.
            Item::Rows(rows) => return self.without_early_rows(rows, layout).map(Item::Rows),
            // So do the gaps that say why the history was left out.
            Item::Note(Note::Gap(gap)) if self.stage == Stage::Before && Omitted::is_policy(gap.cause) => {
                let history = self.capture.first_sample..=self.capture.sample;
                return clip(gap, &history).map(|gap| Item::Note(Note::Gap(gap)));
            }
            Item::Header(header) if self.stage == Stage::Before => self.held.header = Some(header.clone()),
            Item::Note(note) if *note == start => self.stage = Stage::Inside,
            Item::Open(notes) if notes.contains(&start) => self.stage = Stage::Inside,
            Item::Note(Note::CaptureEnd(_)) if self.stage == Stage::Inside => self.stage = Stage::After,
            Item::Note(note) if self.stage == Stage::Before => self.held.note(note),
            Item::Open(notes) if self.stage == Stage::Before => {
                self.held.clock = None;
                notes.iter().for_each(|note| self.held.note(note));
            }
            _ => {}
        }
        (self.stage != Stage::Before).then_some(item)
    }

    fn without_early_rows<'a>(&self, rows: &'a [u64], layout: Layout) -> Option<&'a [u64]> {
        let first =
            layout.rows(rows).position(|row| traceback_rows::sample(row) >= self.capture.first_sample)?;
        Some(&rows[first * layout.width()..])
    }
}

/// Sends each run through an output of its own, and their bytes on to one writer.
struct Rewriter<W> {
    format: Format,
    outlet: Outlet<W>,
    run: Option<RunOutput>,
}

struct RunOutput {
    header: Arc<Header>,
    output: Output,
    /// Whether the output has taken any row or note.
    has_begun: bool,
}

impl<W: Write + Send + 'static> Rewriter<W> {
    fn new(format: Format, out: W) -> Self {
        Self { format, outlet: Outlet::new(out), run: None }
    }

    fn write(&mut self, mut item: Item) -> Result<(), Error> {
        // In a file of its own, a saved span has no other run's tracks to keep clear of.
        if let Item::Header(header) = &mut item
            && header.is_saved()
            && let Some(window) = &mut Arc::make_mut(header).window
        {
            window.saved = false;
        }
        if let Item::Header(header) = &item
            && !self.run.as_ref().is_some_and(|run| run.header.same_run(header))
        {
            self.finish_run()?;
            self.begin_run(header.clone());
        } else if let Some(run) = &mut self.run {
            run.write(item);
        }
        self.outlet.check().map_err(Error::Write)
    }

    fn begin_run(&mut self, header: Arc<Header>) {
        let store = Box::new(Stream::new(self.outlet.share()));
        // An output warns only of a store that refuses, which the outlet never does.
        let ignore_warnings = Arc::new(|_| {});
        let output = match self.format {
            Format::Recording if header.track_number() > 0 => {
                recording::later_output(store, header.clone(), ignore_warnings)
            }
            Format::Recording => recording::output(store, header.clone(), ignore_warnings),
            Format::TextLog => text::output(store, header.clone(), ignore_warnings),
        };
        self.run = Some(RunOutput { header, output, has_begun: false });
    }

    fn finish_run(&mut self) -> Result<(), Error> {
        if let Some(run) = self.run.take() {
            let closed = run.output.finish().outcome;
            closed.map_err(Error::Write)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<W, Error> {
        self.finish_run()?;
        self.outlet.finish().map_err(Error::Write)
    }
}

impl RunOutput {
    fn write(&mut self, item: Item) {
        match item {
            Item::Header(header) => self.output.set_header(header),
            // Only the first file's list of what was open is news. A later file's repeats what came before.
            Item::Open(notes) if !self.has_begun => {
                let mut open = OpenEvents::default();
                for note in &notes {
                    open.apply(note);
                }
                self.output.resume(&open);
            }
            Item::Rows(rows) => {
                self.output.rows(rows);
                self.has_begun = true;
            }
            Item::Note(note) => {
                self.output.note(&note);
                self.has_begun = true;
            }
            // The lost part may have begun a capture, whose rows must not vanish with it.
            Item::Damage(damage) if !self.header.record_all && !damage.cut => self.output.keep_all_rows(),
            Item::Open(_) | Item::Damage(_) => {}
        }
    }
}
