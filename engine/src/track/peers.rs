//! How one of several tracks tells the others of its events, and follows theirs. No track waits for another
//! before the run stops.
//!
//! Each rule has a [beacon](crate::sync::beacon). For each name that a rule has on any other track, this track has
//! an *echo*, which is captured like an event for as long as those beacons say. It hears of an event a poll or two
//! late, so its history has that many spare rows, and the echo begins on the row of the event's own time.
//!
//! An echo has its rule's name so that eviction and the write limit charge its rows to that rule.
//!
//! Tracks have different clocks, and the host's may be set. So they speak of *run time*: the host's steady clock,
//! or in a replay the data's UTC.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use traceback_eventlog::Note;
use traceback_rules::{Evaluator, Measure};

use super::capture::Captures;
use super::history::History;
use super::pending::Supply;
use super::tally::{Role, Tally};
use crate::sync::beacon::{Beacon, News};
use crate::sync::clock;
use crate::sync::outlet::PAUSE;
use crate::sync::primitives::AtomicUsize;

/// Besides two polls, a track may hear of an event this late, and still has all the rows for it.
const LAG: Duration = Duration::from_millis(250);
/// At a stop, a track waits this long for the others' last events. One whose source hangs takes longer.
const PATIENCE_AT_A_STOP: Duration = Duration::from_millis(600);
/// Run time starts here, so that no row's is below zero.
const FIRST_RUN_TIME_NS: u64 = 1 << 60;

/// What all tracks of a run share.
pub(crate) struct Commons {
    started: Instant,
    lag_ns: u64,
    news: News,
    /// How many tracks have told of their last events.
    tracks_ended: AtomicUsize,
}

impl Commons {
    pub fn new(poll_interval: Duration) -> Arc<Self> {
        Arc::new(Self {
            started: clock::now(),
            lag_ns: lag_ns(poll_interval),
            news: News::default(),
            tracks_ended: AtomicUsize::new(0),
        })
    }
}

/// How late a track may hear of another's event.
pub(crate) fn lag_ns(poll_interval: Duration) -> u64 {
    (LAG + poll_interval * 2).as_nanos() as u64
}

/// Follows the rules of one name on the other tracks.
pub(crate) struct Echo {
    /// Its number among the rules of the header.
    number: u32,
    beacons: Vec<Arc<Beacon>>,
    /// The latest of the beacons' `until_ns` and `open_until_ns`.
    until_ns: u64,
    open_until_ns: u64,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Quiet,
    /// It waits for the row of this time.
    Due {
        from_ns: u64,
    },
    Open,
}

impl Echo {
    pub fn new(number: u32, beacons: Vec<Arc<Beacon>>) -> Self {
        Self { number, beacons, until_ns: 0, open_until_ns: 0, stage: Stage::Quiet }
    }

    fn listen(&mut self) {
        let served_ns = self.until_ns;
        self.open_until_ns = 0;
        for span in self.beacons.iter().map(|beacon| beacon.read()) {
            self.open_until_ns = self.open_until_ns.max(span.open_until_ns);
            if span.until_ns <= served_ns {
                continue;
            }
            self.until_ns = self.until_ns.max(span.until_ns);
            let from_ns = span.from_ns.max(served_ns);
            self.stage = match self.stage {
                Stage::Quiet => Stage::Due { from_ns },
                Stage::Due { from_ns: earlier } => Stage::Due { from_ns: earlier.min(from_ns) },
                Stage::Open => Stage::Open,
            };
        }
    }
}

/// A rule's condition on another track.
pub(crate) struct Gate {
    /// The rule's index on this track.
    rule: usize,
    part: Arc<Tally>,
    /// How often the part had begun to match, at the last look.
    matches_seen: u64,
}

impl Gate {
    pub fn new(rule: usize, part: Arc<Tally>) -> Self {
        Self { rule, matches_seen: part.read().events, part }
    }

    /// A verdict stands until the next sample of its track. A match that has come and gone since the last look
    /// counts once, so that none is missed, unless it was over by `stale_ns`. This track may have been away since.
    fn is_open(&mut self, now_ns: u64, stale_ns: u64) -> bool {
        let reading = self.part.read();
        let has_matched = std::mem::replace(&mut self.matches_seen, reading.events) != reading.events;
        let span = self.part.beacon.read();
        (has_matched && span.until_ns >= stale_ns) || (reading.is_active && now_ns <= span.open_until_ns)
    }
}

/// Run time, as of one poll.
#[derive(Clone, Copy, Default)]
struct RunTime {
    now_ns: u64,
    /// What is added to a row's timestamp.
    shift_ns: i128,
    /// No row of our own is taken to be older than this. An application's timestamps may be anything.
    earliest_ns: u64,
}

impl RunTime {
    fn of(self, row: &[u64]) -> u64 {
        (i128::from(traceback_rows::time_ns(row)) + self.shift_ns).clamp(0, u64::MAX.into()) as u64
    }

    /// The time of a row, to be told to others.
    fn told(self, row: &[u64]) -> u64 {
        self.of(row).clamp(self.earliest_ns, self.now_ns)
    }
}

/// One track's side of all this.
pub(crate) struct Peers {
    commons: Arc<Commons>,
    /// How many the run has, with this one.
    tracks: usize,
    period_ns: u64,
    /// The beacon of this track's manual events.
    manual: Arc<Beacon>,
    echoes: Vec<Echo>,
    /// In the order of their rules.
    gates: Vec<Gate>,
    news_seen: u64,
    /// Whether any echo is due or open.
    is_echoing: bool,
    /// Whether a beacon of ours has changed in this poll, or one was open after the last.
    has_news: bool,
    time: RunTime,
}

impl Peers {
    pub fn new(
        commons: Arc<Commons>,
        tracks: usize,
        period_ns: u64,
        manual: Arc<Beacon>,
        echoes: Vec<Echo>,
        gates: Vec<Gate>,
    ) -> Self {
        Self {
            commons,
            tracks,
            period_ns,
            manual,
            echoes,
            gates,
            // It differs from any count, so the beacons are looked at once in any case.
            news_seen: u64::MAX,
            is_echoing: false,
            has_news: false,
            time: RunTime::default(),
        }
    }

    /// Reads the clocks, and bars the rules whose conditions on other tracks miss.
    pub(super) fn begin_poll(&mut self, history: &History, captures: &Captures, evaluator: &mut Evaluator) {
        let to_utc_ns = -i128::from(captures.clock.measured.clock.offset_ns);
        if captures.is_replay {
            self.time = RunTime { shift_ns: to_utc_ns + i128::from(FIRST_RUN_TIME_NS), ..RunTime::default() };
            self.time.now_ns =
                history.landed().checked_sub(1).map_or(0, |last| self.time.of(history.row(last)));
        } else {
            let now_ns = FIRST_RUN_TIME_NS + (clock::now() - self.commons.started).as_nanos() as u64;
            let shift_ns = to_utc_ns + i128::from(now_ns) - i128::from(clock::utc_ns());
            self.time = RunTime { now_ns, shift_ns, earliest_ns: now_ns - self.commons.lag_ns };
        }
        // A gate's match must not be used up by a poll that has no row to apply it to.
        if history.unjudged().is_empty() {
            return;
        }
        let now_ns = self.time.now_ns;
        let stale_ns = now_ns.saturating_sub(self.commons.lag_ns.saturating_add(2 * self.period_ns));
        for gates in self.gates.chunk_by_mut(|one, next| one.rule == next.rule) {
            let open_gates =
                gates.iter_mut().filter_map(|gate| gate.is_open(now_ns, stale_ns).then_some(())).count();
            evaluator.set_barred(gates[0].rule, open_gates < gates.len());
        }
    }

    /// Tells of a flip on `row`.
    pub(super) fn tell(&mut self, beacon: &Beacon, row: &[u64], begins: bool) {
        let at_ns = self.time.told(row);
        if begins {
            beacon.begin(at_ns, self.commons.lag_ns);
        }
        beacon.reach(at_ns, if begins { self.next_word_by(at_ns) } else { 0 });
        self.has_news = true;
    }

    /// Tells of a manual event on `row`. Its whole length is told at once, since this track may give no more rows.
    pub(super) fn tell_of_trigger(&mut self, row: &[u64], samples: u64) {
        let at_ns = self.time.told(row);
        self.manual.begin(at_ns, self.commons.lag_ns);
        self.manual.reach(at_ns.saturating_add(samples.saturating_mul(self.period_ns)), 0);
        self.has_news = true;
    }

    fn next_word_by(&self, at_ns: u64) -> u64 {
        at_ns.saturating_add(2 * self.period_ns + self.commons.lag_ns)
    }

    /// Tells how far our open events have got, if any `has_new_rows`, and follows the others'. Every row is judged.
    pub(super) fn end_poll(&mut self, poll: Poll, tallies: &[Arc<Tally>], captures: &mut Captures) {
        if self.has_news && poll.has_new_rows {
            self.has_news = self.tell_of_open_events(poll.history, tallies);
            self.commons.news.announce();
        } else if self.has_news {
            self.commons.news.announce();
        }
        // With no row yet, there is nothing to capture. What is heard later is no less true.
        let Some(latest) = poll.history.latest_judged() else { return };
        if self.commons.news.take(&mut self.news_seen) {
            self.echoes.iter_mut().for_each(Echo::listen);
            self.is_echoing = true;
        }
        if self.is_echoing {
            self.begin_echoes(poll, latest, captures);
            self.end_echoes(poll, latest, captures);
            self.is_echoing = self.echoes.iter().any(|echo| echo.stage != Stage::Quiet);
        }
    }

    /// Returns whether there are any.
    fn tell_of_open_events(&self, history: &History, tallies: &[Arc<Tally>]) -> bool {
        let Some(row) = history.latest_judged().map(|latest| history.row(latest)) else { return false };
        let at_ns = self.time.told(row);
        let mut has_open_events = false;
        for tally in tallies.iter().filter(|tally| tally.read().is_active) {
            has_open_events = true;
            // A condition whose counter has no value has no verdict either.
            let lacks_value =
                matches!(tally.role, Role::Part { column } if history.layout().is_missing(row, column));
            tally.beacon.reach(at_ns, if lacks_value { 0 } else { self.next_word_by(at_ns) });
        }
        has_open_events
    }

    fn begin_echoes(&mut self, Poll { history, supply, .. }: Poll, latest: u64, captures: &mut Captures) {
        let time = self.time;
        let latest_ns = time.of(history.row(latest));
        // The earliest comes first, since the stream cannot go back for another's history.
        let due = |echo: &Echo| match echo.stage {
            Stage::Due { from_ns } if from_ns <= latest_ns || supply != Supply::MoreWaits => Some(from_ns),
            _ => None,
        };
        while let Some(from_ns) = self.echoes.iter().filter_map(due).min() {
            let earliest = history.oldest_with_whole_history().max(captures.latest_sent()).min(latest);
            let ordinal = (earliest..=latest).rfind(|&ordinal| time.of(history.row(ordinal)) <= from_ns);
            let ordinal = ordinal.unwrap_or(earliest);
            for echo in self.echoes.iter_mut().filter(|echo| due(echo) == Some(from_ns)) {
                echo.stage = Stage::Open;
                let marker = captures.marker(history, ordinal, echo.number, Measure::default());
                captures.open(history, ordinal, &Note::Begin(marker));
            }
        }
        captures.catch_up(history, latest + 1);
    }

    /// An echo ends on a row from after its events, or once such a row is overdue.
    fn end_echoes(&mut self, Poll { history, supply, .. }: Poll, latest: u64, captures: &mut Captures) {
        let RunTime { now_ns, .. } = self.time;
        let latest_ns = self.time.of(history.row(latest)).min(now_ns);
        let overdue_ns = now_ns.saturating_sub(2 * self.period_ns + self.commons.lag_ns);
        for echo in self.echoes.iter_mut().filter(|echo| echo.stage == Stage::Open) {
            let is_over = echo.open_until_ns < now_ns && echo.until_ns <= latest_ns.max(overdue_ns);
            if is_over || supply == Supply::Ended {
                echo.end(history, latest, captures);
            }
        }
    }

    /// Says that this track has told of its last events.
    pub(super) fn end(&self) {
        self.commons.tracks_ended.fetch_add(1, Release);
    }

    /// Waits a while for all others to say so, so that an event just before a stop still captures every track.
    pub(super) fn wait_for_the_others(&self) {
        let deadline = clock::now() + PATIENCE_AT_A_STOP;
        while self.commons.tracks_ended.load(Acquire) < self.tracks && clock::now() < deadline {
            clock::pause(PAUSE);
        }
    }

    /// Takes over from the peers of the rules before a reload. The echoes that are gone end.
    pub(super) fn adopt(&mut self, old: &mut Self, history: &History, captures: &mut Captures) {
        self.has_news = true;
        for echo in &mut old.echoes {
            match (self.echoes.iter_mut().find(|new| new.number == echo.number), history.latest_judged()) {
                (Some(new), _) => (new.until_ns, new.stage) = (echo.until_ns, echo.stage),
                (None, Some(latest)) if echo.stage == Stage::Open => echo.end(history, latest, captures),
                (None, _) => {}
            }
        }
    }
}

impl Echo {
    fn end(&mut self, history: &History, latest: u64, captures: &mut Captures) {
        self.stage = Stage::Quiet;
        captures.end_event(
            history,
            latest,
            captures.marker(history, latest, self.number, Measure::default()),
        );
    }
}

/// What a poll came to.
#[derive(Clone, Copy)]
pub(super) struct Poll<'a> {
    pub history: &'a History,
    pub has_new_rows: bool,
    pub supply: Supply,
}
