//! Where a file goes. Its path is claimed before the device is touched, and opened once that has started.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use traceback_eventlog::disk::{Budget, Kind, LogFile, Place};
use traceback_eventlog::recording::SharedStore;
use traceback_eventlog::{self as eventlog, Clocks, Header, Pipe, Store, Warn, WriteLimit, recording, text};

use super::late_claim::LateClaim;
use super::subscribers::Hub;
use crate::error::Error;
use crate::sync::clock;

/// What messages call a file of this kind.
pub(crate) fn name_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Text => "text log",
        Kind::Recording => "recording",
    }
}

/// Where the user asked a file to go.
pub(crate) enum Target {
    Path(PathBuf),
    Store(Box<dyn Store>),
}

/// A target that no other recorder can take. Nothing has been written to it yet.
pub(crate) enum Claimed {
    /// A regular file, which is rotated and kept within the disk budget.
    File(Place),
    /// A regular file on a disk that has not answered yet.
    Late(LateClaim),
    /// A pipe, a device, or the user's own writer.
    Store(Box<dyn Store>),
}

impl Claimed {
    pub fn of(place: Place) -> Self {
        if place.is_stream() {
            Self::Store(Box::new(Pipe::new(place.path().to_owned())))
        } else {
            Self::File(place)
        }
    }

    /// Waits for a late claim, however long that takes.
    pub fn settle(self) -> Result<Self, Error> {
        match self {
            Self::Late(claim) => Ok(Self::of(claim.wait()?)),
            settled => Ok(settled),
        }
    }

    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::File(place) => Some(place),
            Self::Late(_) | Self::Store(_) => None,
        }
    }

    /// The path, if it is that of a regular file.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(place) => Some(place.path()),
            Self::Late(claim) => Some(&claim.path),
            Self::Store(_) => None,
        }
    }

    /// A limit of so many bytes a day, unless this is no regular file and so wears out no disk.
    pub fn write_limit(
        &self,
        kind: Kind,
        bytes: u64,
        headers: &[Arc<Header>],
        clocks: Clocks,
        hub: &Arc<Hub>,
    ) -> Option<WriteLimit> {
        let path = self.path()?;
        Some(WriteLimit::new(bytes, kind, path, headers, clocks, warn_of(path.display().to_string(), hub)))
    }

    /// Moves an earlier run's file aside, and begins this one. A regular file has its header when this
    /// returns. Any other store may block, so its header is left to its writer's thread.
    pub fn open(
        self,
        kind: Kind,
        headers: &[Arc<Header>],
        budget: &Arc<Budget>,
        hub: &Arc<Hub>,
    ) -> Result<Encoders, Error> {
        let name = match self.path() {
            Some(path) => path.display().to_string(),
            None => format!("the {}", name_of(kind)),
        };
        let cannot_begin = Error::io(format!("cannot begin {name}"));
        let warn = warn_of(name, hub);
        match self {
            Self::Late(_) => self.settle()?.open(kind, headers, budget, hub),
            Self::Store(store) => Ok(encoder(kind, store, headers, warn)),
            Self::File(place) => {
                let file = LogFile::begin(place, kind, budget.clone(), warn.clone()).map_err(cannot_begin)?;
                let mut encoders = encoder(kind, Box::new(file), headers, warn);
                encoders.outputs.iter_mut().for_each(eventlog::Output::flush);
                Ok(encoders)
            }
        }
    }
}

/// Warns the subscribers, of the output that is called `name`.
fn warn_of(name: String, hub: &Arc<Hub>) -> Warn {
    let hub = hub.clone();
    Arc::new(move |message| hub.warn(format!("{name}: {message}")))
}

/// What turns the tracks' streams into one file.
pub(crate) struct Encoders {
    /// One for each track. A text log takes only the first.
    pub outputs: Vec<eventlog::Output>,
    /// Where more can be made, for spans of a look-back.
    pub store: Option<SharedStore>,
}

fn encoder(kind: Kind, store: Box<dyn Store>, headers: &[Arc<Header>], warn: Warn) -> Encoders {
    let mut encoders = match (kind, headers) {
        (Kind::Text, [first, ..]) => {
            Encoders { outputs: vec![text::output(store, first.clone(), warn)], store: None }
        }
        (_, [first, ..]) if first.look_back => {
            let store = SharedStore::new(store, warn);
            Encoders { outputs: store.outputs(headers), store: Some(store) }
        }
        _ => Encoders { outputs: recording::outputs(store, headers, warn), store: None },
    };
    encoders.outputs.iter_mut().for_each(|output| output.set_clock(clock::now));
    encoders
}
