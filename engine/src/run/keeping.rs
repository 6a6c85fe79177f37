//! Joins a run's tracks and its recording to a look-back.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use traceback_eventlog::Header;
use traceback_eventlog::disk::Kind;
use traceback_eventlog::look_back::Limits;

use super::assemble::{FileParts, LONGEST_SLOW_POLL, TrackParts};
use super::look_back::RunsLookBack;
use super::settings::Settings;
use super::state::TrackEntry;
use crate::output::keeper::{Keeper, SharedLookBack};
use crate::output::saves::Saves;
use crate::sync::intake::Intake;
use crate::sync::latest::Follower;
use crate::sync::memory::Backing;
use crate::sync::outlet::Outlet;
use crate::sync::queue::Shape;
use crate::track::tap::Tap;

/// No request waits longer than this for its last rows, however rare the polls are.
const LONGEST_DELAY: Duration = Duration::from_secs(2);

/// The work of the keeper's thread.
pub(super) struct KeeperParts {
    /// Its ends of the taps' queues.
    pub intake: Intake,
    look_back: SharedLookBack,
    headers: Vec<Follower<Header>>,
    limits: Limits,
}

impl KeeperParts {
    /// Begins the run in the look-back, and fills that until every track has ended.
    pub fn run(mut self) {
        self.intake.serve(&mut Keeper::new(self.look_back, self.headers, self.limits));
    }
}

/// What a look-back is joined to.
pub(super) struct Joints<'a> {
    pub tracks: &'a mut [TrackParts],
    pub entries: &'a [TrackEntry],
    /// The shape of each track's queue to it.
    pub queues: &'a [Shape],
    pub files: &'a mut [FileParts],
}

pub(super) fn join(
    joints: Joints,
    limits: Limits,
    settings: &Settings,
) -> io::Result<(RunsLookBack, KeeperParts)> {
    let shared = settings.inherited_look_back.clone().unwrap_or_else(|| SharedLookBack::new(limits));
    let mut keeper =
        KeeperParts { intake: Intake::default(), look_back: shared.clone(), headers: Vec::new(), limits };
    let mut taps = Vec::new();
    for ((parts, TrackEntry { state, .. }), &queue) in
        joints.tracks.iter_mut().zip(joints.entries).zip(joints.queues)
    {
        let header = state.header.get();
        // A track must not meet a page fault.
        let outlet = Outlet::new(
            keeper.intake.add_queue(queue, Backing::Present)?.compact(),
            &header,
            settings.overflow,
        );
        taps.push(outlet.state());
        parts.track.set_tap(Tap::new(outlet, &header, queue.capacity_words));
        keeper.headers.push(Follower::new(&state.header));
    }
    let mut look_back = RunsLookBack {
        shared,
        keepers_doorbell: keeper.intake.doorbell(),
        taps,
        delay: (2 * settings.poll_interval + LONGEST_SLOW_POLL).min(LONGEST_DELAY),
        saves: None,
        most_saved_bytes: u64::MAX,
    };
    if let Some(recording) = joints.files.iter_mut().find(|file| file.kind == Kind::Recording) {
        look_back.saves = Some(Arc::new(Saves::new(look_back.shared.clone(), recording.intake.doorbell())));
        recording.writer.saves = look_back.saves.clone();
        if recording.claimed.path().is_some() {
            // Eviction would take the rest of a larger one, or all else, as soon as it was written.
            look_back.most_saved_bytes = settings.max_disk_bytes / 2;
        }
    }
    Ok((look_back, keeper))
}
