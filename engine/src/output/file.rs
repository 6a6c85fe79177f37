//! The router's half of a recording or a text log: the sending end of the queue to its writer.

use std::collections::VecDeque;

use traceback_eventlog::{Header, Note};

use super::{Output, TrackId};
use crate::sync::intake::Flushed;
use crate::sync::latest::Follower;
use crate::sync::outlet::Outlet;
use crate::sync::queue::Message;

pub(crate) struct FileOutput {
    /// A file that takes several tracks has one of these, and one queue, for each.
    track: TrackId,
    header: Follower<Header>,
    outlet: Outlet,
    /// The notes of the events that are open as the run ends, which come last in a stream. A full backlog
    /// would discard them, so they are held here until it is empty.
    still_open: VecDeque<Note>,
}

impl FileOutput {
    pub fn new(track: TrackId, header: Follower<Header>, outlet: Outlet) -> Self {
        Self { track, header, outlet, still_open: VecDeque::new() }
    }
}

impl Output for FileOutput {
    fn take(&mut self, track: TrackId, message: Message) {
        if track != self.track {
            return;
        }
        if let Message::Note(note) = message {
            if let Note::StillOpen(_) = note {
                self.still_open.push_back(*note);
                return;
            }
            if self.header.follow(note) {
                self.outlet.make_room_for(self.header.get().rule_count());
            }
        }
        self.outlet.send(message);
    }

    fn flush(&mut self) -> Flushed {
        self.outlet.flush()
    }

    fn try_finish(&mut self) -> bool {
        // Each note is sent into an empty backlog, where it can wait but cannot be folded away.
        while self.outlet.flush() == Flushed::All {
            let Some(note) = self.still_open.pop_front() else { return true };
            self.outlet.note(&note);
        }
        // Something still waits. The output is finished all the same if its writer will never make room.
        !self.outlet.may_get_room()
    }
}
