//! What is open at a point of the stream, so that a file begun there can be read alone.

use std::collections::BTreeMap;

use crate::{Capture, Note};

/// The state that a stream's notes leave behind.
#[derive(Clone, Debug, Default)]
pub struct OpenEvents {
    /// How many reloads there have been.
    pub reloads: u32,
    /// The capture under way.
    pub capture: Option<Capture>,
    /// The note that began each open event, by rule.
    pub events: BTreeMap<u32, Note>,
}

impl OpenEvents {
    /// Follows one note.
    pub fn apply(&mut self, note: &Note) {
        match *note {
            Note::Capture(capture) => self.capture = Some(capture),
            Note::CaptureEnd(_) => self.capture = None,
            Note::Begin(marker) | Note::Trigger(marker, _) => drop(self.events.insert(marker.rule, *note)),
            Note::End(marker) => drop(self.events.remove(&marker.rule)),
            Note::Reload(reloads) => self.reloads = reloads,
            Note::StillOpen(_) | Note::Gap(_) | Note::Missed { .. } => {}
        }
    }

    /// The notes that lead to this state.
    pub fn notes(&self) -> impl Iterator<Item = Note> {
        let reload = (self.reloads > 0).then_some(Note::Reload(self.reloads));
        reload.into_iter().chain(self.capture.map(Note::Capture)).chain(self.events.values().copied())
    }
}
