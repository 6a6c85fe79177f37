//! Stands in for a sampler whose call to the source does not return.
//!
//! The sampler [lends](super::calls) its track for each call. The watcher looks a few times a second, and borrows
//! the track only if it finds the same call twice:
//!
//! | The call has lasted | The watcher |
//! |---|---|
//! | From one look to the next | Judges the last rows, and serves triggers and reloads |
//! | 2 s, and a period: a *hang* | Also saves the history as an event, and warns |
//! | 1 s since the run was told to stop | Also ends the track, so that the files are finished |

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::state::TrackState;
use super::track::Track;
use crate::output::subscribers::Hub;
use crate::sync::clock;
use crate::sync::loan::Call;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// A look that comes later than this counts as only this much. The whole process may have been stopped, and
/// then the call had no chance to return.
const LONGEST_LOOK: Duration = Duration::from_millis(300);
/// A call that lasts this long hangs, unless the period is longer still.
const PATIENCE: Duration = Duration::from_secs(2);
/// Once the run is stopping, a call gets this much more.
const PATIENCE_AT_A_STOP: Duration = Duration::from_secs(1);

/// The reason that the event of a hang is given.
const REASON: &str = "a call to the device hangs";

pub(crate) struct Watcher {
    state: Arc<TrackState>,
    hub: Arc<Hub>,
    looked_at: Instant,
    /// The sampler's latest call, as of the last look.
    call: Call,
    /// For how long that call has been watched.
    waited: Duration,
    /// The part of that time in which the run was stopping.
    waited_at_a_stop: Duration,
    /// How many rows had landed at the latest hang. One with no new row has nothing new to save.
    rows_saved: u64,
}

impl Watcher {
    pub fn new(track: &Track, hub: Arc<Hub>) -> Self {
        Self {
            state: track.state.clone(),
            hub,
            looked_at: clock::now(),
            call: track.state.loan.latest_call(),
            waited: Duration::ZERO,
            waited_at_a_stop: Duration::ZERO,
            rows_saved: 0,
        }
    }

    /// Watches until the track has ended.
    pub fn run(mut self) {
        while self.look() {
            self.state.watchers_doorbell.sleep(LOOK_EVERY);
        }
    }

    /// One turn of [`Watcher::run`]. Returns false once the track has ended.
    pub fn look(&mut self) -> bool {
        if self.finds_the_same_call()
            && let Some(track) = self.state.loan.borrow(self.call)
        {
            self.stand_in(track);
        }
        !self.state.loan.is_closed()
    }

    fn stand_in(&mut self, mut track: Box<Track>) {
        let must_end = self.waited_at_a_stop >= PATIENCE_AT_A_STOP;
        let hangs = must_end || self.waited >= PATIENCE.max(Duration::from_nanos(self.state.period_ns));

        track.stand_in();
        if hangs && !self.state.progress.is_hung.swap(true, Relaxed) {
            self.report_hang(&mut track);
        }
        if must_end {
            track.finish();
        } else {
            self.state.loan.give_back(track);
        }
    }

    /// Whether the sampler has made no new call since the last look. If so, that time is added to the call's.
    fn finds_the_same_call(&mut self) -> bool {
        let now = clock::now();
        let since_last_look = (now - self.looked_at).min(LONGEST_LOOK);
        self.looked_at = now;
        let call = self.state.loan.latest_call();
        if call != self.call {
            self.call = call;
            self.waited = Duration::ZERO;
            self.waited_at_a_stop = Duration::ZERO;
            return false;
        }
        self.waited += since_last_look;
        if self.state.is_stopping() {
            self.waited_at_a_stop += since_last_look;
        }
        true
    }

    fn report_hang(&mut self, track: &mut Track) {
        let rows = track.history.landed();
        let what_is_saved = if rows == 0 {
            "it has given no sample, so there is no history to save"
        } else if rows == self.rows_saved {
            "it has given no sample since the history was last saved"
        } else {
            track.save_history(REASON);
            "the history up to it is saved as an event"
        };
        self.rows_saved = rows;
        self.hub.warn(self.state.about(format!("{REASON}; {what_is_saved}")));
    }
}
