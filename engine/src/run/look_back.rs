//! A run's look-back as its handles see it: how far it reaches, and the spans that they ask of it.

use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, SystemTime};

use traceback_eventlog::look_back::{Held, Plan, Reach, Refusal, Request, Shared};
use traceback_rules::words::nearest;

use crate::error::LookBackError;
use crate::output::keeper::SharedLookBack;
use crate::output::saves::Saves;
use crate::sync::clock;
use crate::sync::doorbell::Doorbell;
use crate::sync::outlet::OutletState;

/// A request looks this often whether the rows that it waits for have come.
const LOOK_EVERY: Duration = Duration::from_millis(2);
/// How long a caller waits for its span to be written. An HTTP client waits for longer than that.
const SAVE_PATIENCE: Duration = Duration::from_secs(20);

/// How far a look-back reaches, and what it takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LookBackStats {
    /// For how long it was asked to keep samples whole.
    pub keep: Duration,
    /// How far back from the latest sample it has every one.
    pub whole: Duration,
    /// How far back it has them at least thinned.
    pub reach: Duration,
    /// The memory that it takes.
    pub bytes: u64,
    /// The most that it may take.
    pub limit_bytes: u64,
    /// Rows that this run's tracks could not hand to it, because it was behind. It has gaps in their place.
    pub dropped_rows: u64,
}

pub(crate) struct RunsLookBack {
    pub shared: SharedLookBack,
    pub keepers_doorbell: Arc<Doorbell>,
    pub taps: Vec<Arc<OutletState>>,
    /// A row has reached its tap at most this long after it was sampled, if its source is well.
    pub delay: Duration,
    /// `None` if the run has no recording.
    pub saves: Option<Arc<Saves>>,
    /// The largest span that is saved.
    pub most_saved_bytes: u64,
}

impl RunsLookBack {
    pub fn stats(&self) -> LookBackStats {
        let look_back = self.shared.hold();
        let reach = look_back.reach().unwrap_or(Reach { since_ns: 0, whole_since_ns: 0, until_ns: 0 });
        LookBackStats {
            keep: Duration::from_nanos(look_back.limits().keep_ns),
            whole: Duration::from_nanos(reach.until_ns - reach.whole_since_ns),
            reach: Duration::from_nanos(reach.until_ns - reach.since_ns),
            bytes: look_back.bytes(),
            limit_bytes: look_back.limits().bytes,
            dropped_rows: self.taps.iter().map(|tap| tap.refused.load().rows).sum(),
        }
    }

    /// Finds what is held of `request`, once the rows up to its end, or up to now, have had time to arrive.
    pub fn plan(&self, request: &Request) -> Result<Plan, LookBackError> {
        if request.span.is_empty() {
            return Err(LookBackError::BadRequest("the span ends before it begins".to_owned()));
        }
        let until_ns = request.now_ns.min(*request.span.end());
        let deadline = clock::now() + self.delay;
        while !self.shared.hold().is_complete_until(until_ns) && clock::now() < deadline {
            self.keepers_doorbell.ring();
            clock::pause(LOOK_EVERY);
        }
        Plan::new(&self.shared, request).map_err(refusal_in_words)
    }

    /// Has the recording's writer copy `request`, and waits for that.
    pub fn save(&self, request: &Request) -> Result<Held, LookBackError> {
        let saves = self.saves.as_ref().ok_or(LookBackError::NoRecording)?;
        let plan = self.plan(request)?;
        let held = plan.held;
        if held.bytes > self.most_saved_bytes {
            return Err(LookBackError::TooLarge { bytes: held.bytes });
        }
        match saves.post(plan)?.recv_timeout(SAVE_PATIENCE) {
            Ok(outcome) => outcome.map(|()| held),
            Err(RecvTimeoutError::Timeout) => Err(LookBackError::Unfinished),
            Err(RecvTimeoutError::Disconnected) => Err(LookBackError::Stopped),
        }
    }
}

fn refusal_in_words(refusal: Refusal) -> LookBackError {
    match refusal {
        Refusal::NotHeld(None) => LookBackError::NotHeld("the look-back holds no sample yet".to_owned()),
        Refusal::NotHeld(Some(Reach { since_ns, whole_since_ns, until_ns })) => {
            let (since, until) = (date(since_ns), date(until_ns));
            let mut text = format!("the look-back has no sample of that span; it holds {since} to {until}");
            if whole_since_ns > since_ns {
                text += &format!(", thinned until {}", date(whole_since_ns));
            }
            LookBackError::NotHeld(text)
        }
        Refusal::NoCounter { name, known } => {
            let near = nearest(&name, known.iter().map(String::as_str)).unwrap_or_default();
            LookBackError::BadRequest(format!("there is no counter {name:?}; the nearest name is {near:?}"))
        }
        Refusal::NoDevice { name, known } => {
            let known = Vec::from_iter(known).join(", ");
            LookBackError::BadRequest(format!("there is no device {name:?}, only: {known}"))
        }
    }
}

fn date(utc_ns: u64) -> impl std::fmt::Display {
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + Duration::from_nanos(utc_ns))
}
