//! Works out what a look-back holds of a request, and the headers of the window that is to be made of that.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::STEP_NS;
use super::columns::{self, Choice};
use super::copy::RunCopy;
use super::extent::{self, Extent, Point};
use super::segment::{Label, Placed};
use super::store::{Reach, Shared, ShelfId};
use super::track_copy::{Events, Order, Thinning, TrackCopy};
use crate::header::{Header, MANUAL_RULE_NAME, RuleInfo};
use crate::note::{MANUAL_RULE, Marker, Note, Reason};
use crate::window_info::{HostClock, WINDOW_MARK, WindowInfo};

/// The number of the echo on the other tracks of a saved span, whose headers have no other rule.
const SAVED_ECHO: u32 = 0;

/// What is wanted of a look-back.
#[derive(Clone, Debug)]
pub struct Request {
    /// The span, by the recorder's UTC in nanoseconds since 1970.
    pub span: RangeInclusive<u64>,
    /// Thin every track that is faster than this.
    pub step_ns: Option<u64>,
    /// The names or IDs of the counters, perhaps several with commas between. None mean all.
    pub counters: Vec<String>,
    /// Only this device's tracks, and the host's.
    pub device: Option<String>,
    /// Goes into the window's headers.
    pub host_clock: Option<HostClock>,
    /// Makes the span an event, to be saved into the run's own recording with the history before it.
    pub saved_as: Option<SavedEvent>,
    /// The time of the request, which makes the ID of the window's runs unlike any other.
    pub now_ns: u64,
}

/// The event that a saved span becomes.
#[derive(Clone, Copy, Debug)]
pub struct SavedEvent {
    /// Why it was asked for.
    pub reason: Reason,
}

/// Why there is no window.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No track has a row in the span. This is what is held, unless there has been no sample yet.
    NotHeld(Option<Reach>),
    /// No track has this counter.
    NoCounter {
        /// What was asked for.
        name: String,
        /// The names that there are.
        known: BTreeSet<String>,
    },
    /// No track is of this device.
    NoDevice {
        /// What was asked for.
        name: String,
        /// The names that there are.
        known: BTreeSet<String>,
    },
}

/// What a look-back has of a span. Times are UTC, in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    /// The time of the first row on any track, without a saved event's history.
    pub since_ns: u64,
    /// That of the last.
    pub until_ns: u64,
    /// The time up to which some track has only thinned rows.
    pub thinned_until_ns: Option<u64>,
    /// About how large the window is, if no counter or step makes it smaller.
    pub bytes: u64,
}

/// A window that is ready to be copied.
pub struct Plan {
    /// In order. There is at least one.
    pub runs: Vec<RunCopy>,
    /// What it is going to have, unless the look-back overtakes the copy.
    pub held: Held,
}

/// A track that the request asks for.
struct Wanted {
    shelf: ShelfId,
    /// Its latest header.
    header: Arc<Header>,
}

impl Plan {
    /// Finds what `look_back` has of `request`.
    pub fn new(look_back: &impl Shared, request: &Request) -> Result<Self, Refusal> {
        let tracks = tracks_of_device(look_back, request.device.as_deref())?;
        let names = counter_names(&tracks, &request.counters)?;
        let mut planner = Planner { look_back, request, names, held: None };
        let runs = tracks.chunk_by(|one, next| one.shelf.run == next.shelf.run);
        let runs = runs.filter_map(|tracks| planner.plan_run(tracks)).collect();
        match planner.held {
            Some(held) => Ok(Self { runs, held }),
            None => Err(Refusal::NotHeld(look_back.hold().reach())),
        }
    }
}

fn tracks_of_device(look_back: &impl Shared, device: Option<&str>) -> Result<Vec<Wanted>, Refusal> {
    let mut tracks = Vec::new();
    for run in &look_back.hold().runs {
        for (track, shelf) in run.shelves.iter().enumerate() {
            tracks.push(Wanted { shelf: ShelfId { run: run.id, track }, header: shelf.header().clone() });
        }
    }
    let Some(name) = device else { return Ok(tracks) };
    let known: BTreeSet<String> = tracks.iter().map(|track| track.header.device.clone()).collect();
    if !known.contains(name) {
        return Err(Refusal::NoDevice { name: name.to_owned(), known });
    }
    let is_host_wide = |header: &Header| header.track.as_ref().is_some_and(|track| track.host_wide);
    tracks.retain(|Wanted { header, .. }| header.device == name || is_host_wide(header));
    Ok(tracks)
}

/// The names in `lists`, each of which some track has.
fn counter_names<'a>(tracks: &[Wanted], lists: &'a [String]) -> Result<Vec<&'a str>, Refusal> {
    let exists = |name: &str| tracks.iter().any(|track| columns::has_counter(&track.header, name));
    let mut names = Vec::new();
    for list in lists {
        // A name may itself have a comma in it.
        if exists(list) {
            names.push(list.as_str());
        } else {
            names.extend(list.split(',').map(str::trim));
        }
    }
    let Some(name) = names.iter().find(|name| name.is_empty() || !exists(name)) else { return Ok(names) };
    let mut known = BTreeSet::new();
    for Wanted { header, .. } in tracks {
        known.extend(header.counters.iter().map(|counter| counter.name.clone()));
        known.extend(header.derived.iter().map(|derived| derived.name.clone()));
    }
    Err(Refusal::NoCounter { name: (*name).to_owned(), known })
}

struct Planner<'a, S> {
    look_back: &'a S,
    request: &'a Request,
    names: Vec<&'a str>,
    /// What the tracks so far have.
    held: Option<Held>,
}

impl<S: Shared> Planner<'_, S> {
    /// `None` if none of the run's tracks has a row in the span.
    fn plan_run(&mut self, tracks: &[Wanted]) -> Option<RunCopy> {
        let tracks: Vec<&Wanted> =
            tracks.iter().filter(|it| !Choice::of(&it.header, &self.names).is_empty()).collect();
        let extents: Vec<Option<Extent>> = tracks
            .iter()
            .map(|track| extent::find(self.look_back, track.shelf, &self.request.span))
            .collect();
        let first_with_rows = extents.iter().position(Option::is_some)?;
        let mut copies = Vec::new();
        for (number, (track, extent)) in tracks.into_iter().zip(extents).enumerate() {
            let mut order = self.order_for(track, extent);
            if let Some(SavedEvent { reason }) = self.request.saved_as {
                self.make_an_event(&mut order, (number == first_with_rows).then_some(reason));
            }
            self.complete(&mut order, number as u16);
            copies.push(TrackCopy::new(order));
        }
        Some(RunCopy::new(copies))
    }

    /// An order with whole rows, whose header is still the track's own.
    fn order_for(&mut self, track: &Wanted, extent: Option<Extent>) -> Order {
        if let Some(Extent { first, last, .. }) = &extent {
            let (since_ns, until_ns) = (first.utc_ns(), last.utc_ns());
            let held = self.held.get_or_insert(Held { since_ns, until_ns, thinned_until_ns: None, bytes: 0 });
            held.since_ns = held.since_ns.min(since_ns);
            held.until_ns = held.until_ns.max(until_ns);
        }
        let source =
            extent.as_ref().map_or(&track.header, |extent| &extent.first_segment.label.header).clone();
        let choice = Choice::of(&source, &self.names);
        let header = Arc::new(choice.header(&source));
        Order {
            shelf: track.shelf,
            extent,
            choice,
            thinning: Thinning::Never,
            events: Events::OfTheRun,
            source,
            header,
        }
    }

    /// Gives the track the manual event with this `reason`, or else an echo of it, and the history before that.
    fn make_an_event(&self, order: &mut Order, reason: Option<Reason>) {
        let header = Arc::make_mut(&mut order.header);
        let echo = RuleInfo { name: MANUAL_RULE_NAME.to_owned(), echo: true, ..RuleInfo::default() };
        header.set_rules(reason.is_none().then_some((SAVED_ECHO, echo)).into_iter().collect());
        header.reloads = 0;
        if reason.is_none() {
            // A slow track may have no row in the span, and the rows on either side tell what happened in it.
            let span = &self.request.span;
            let wider =
                span.start().saturating_sub(header.period_ns)..=span.end().saturating_add(header.period_ns);
            order.extent = extent::find(self.look_back, order.shelf, &wider);
        }
        let Some(extent) = order.extent.take() else { return };
        let rule = if reason.is_some() { MANUAL_RULE } else { SAVED_ECHO };
        let marker = |point: Point| Marker {
            rule,
            sample: point.sample,
            ns: point.ns,
            wall_ns: point.utc_ns(),
            ..Marker::default()
        };
        let begin = marker(extent.first);
        let end = Marker { lost: extent.lost_by_source(self.look_back, order.shelf), ..marker(extent.last) };
        let after =
            |marker: Marker, note| Placed { segment: 0, next_sample: marker.sample.saturating_add(1), note };
        let begins = reason.map_or(Note::Begin(begin), |reason| Note::Trigger(begin, reason));
        order.events = Events::Only(vec![after(begin, begins), after(end, Note::End(end))]);
        let oldest = begin.sample.saturating_add(1).saturating_sub(header.history_rows());
        order.extent = Some(extent.reaching_back_to(self.look_back, order.shelf, oldest));
    }

    /// Decides how the track is thinned, and makes its header that of the window's track with this number.
    fn complete(&mut self, order: &mut Order, number: u16) {
        let thinned_until_utc_ns = order.extent.as_ref().and_then(|extent| self.survey(order.shelf, extent));
        let mut header = Header::clone(&order.header);
        let step_ns = self.request.step_ns.filter(|&step_ns| step_ns > header.period_ns);
        order.thinning = match (step_ns, thinned_until_utc_ns) {
            (Some(step_ns), _) => Thinning::To { step_ns },
            (None, Some(_)) => Thinning::AsHeld,
            (None, None) => Thinning::Never,
        };
        if let Some(longest_ns) = step_ns.max(thinned_until_utc_ns.map(|_| STEP_NS)) {
            header = columns::thinned_header(header, longest_ns);
        }
        let saved = self.request.saved_as.is_some();
        let run = format!("{}{WINDOW_MARK}{:x}", header.whole_run(), self.request.now_ns);
        header.run = if number == 0 { run.clone() } else { format!("{run}.{number}") };
        if let Some(track) = &mut header.track {
            track.number = number;
            track.of_run = run;
        }
        header.record_all = !saved;
        header.look_back = false;
        header.window = Some(WindowInfo {
            first_utc_ns: order.extent.as_ref().map(|extent| extent.first.utc_ns()),
            last_utc_ns: order.extent.as_ref().map(|extent| extent.last.utc_ns()),
            thinned_until_utc_ns,
            saved,
        });
        header.host_clock = self.request.host_clock.clone();
        header.defuse();
        order.header = Arc::new(header);
    }

    /// Adds the extent's size to what is held, and returns the time up to which it is thinned, if it is.
    fn survey(&mut self, shelf: ShelfId, extent: &Extent) -> Option<u64> {
        let look_back = self.look_back.hold();
        let (shelf, held) = (look_back.shelf(shelf)?, self.held.as_mut()?);
        let samples = extent.first.sample..=extent.last.sample;
        held.bytes += shelf.bytes_of(&samples);
        let is_thinned_in_it = |label: &&Label| {
            label.is_thinned && label.bounds.is_some_and(|bounds| bounds.last_sample >= *samples.start())
        };
        let thinned = shelf.labels().chain([&extent.first_segment.label]).filter(is_thinned_in_it);
        let until_ns = thinned.filter_map(|label| label.bounds).map(|bounds| bounds.latest_utc_ns).max();
        let until_ns = until_ns.map(|until_ns| until_ns.min(extent.last.utc_ns()));
        held.thinned_until_ns = held.thinned_until_ns.max(until_ns);
        until_ns
    }
}
