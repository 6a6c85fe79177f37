//! Claims the outputs' paths before the device is touched, and opens them once it has started.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use traceback_eventlog::disk::{Budget, Kind, LogFile, Place};
use traceback_eventlog::{Header, Output, Pipe, Store, Warn, recording, text};

use crate::Error;
use crate::error::from_place;
use crate::notice::Hub;

pub(crate) enum Target {
    Path(PathBuf),
    Store(Box<dyn Store>),
}

pub(crate) enum Claimed {
    File(Place),
    Store(Box<dyn Store>),
}

/// Claims a path that none of `others` leads to.
pub(crate) fn claim_place(path: &Path, others: &[&Option<Claimed>]) -> Result<Place, Error> {
    if others.iter().any(|other| matches!(other, Some(Claimed::File(place)) if place.is_at(path))) {
        return Err(Error::Config(format!(
            "two outputs have the path {}; give each its own",
            path.display()
        )));
    }
    Place::claim(path).map_err(from_place)
}

impl Target {
    pub fn claim(self, others: &[&Option<Claimed>]) -> Result<Claimed, Error> {
        Ok(match self {
            Self::Store(store) => Claimed::Store(store),
            Self::Path(path) => claim_place(&path, others)?.into(),
        })
    }
}

impl From<Place> for Claimed {
    fn from(place: Place) -> Self {
        if place.is_stream() {
            Self::Store(Box::new(Pipe::new(place.path().to_owned())))
        } else {
            Self::File(place)
        }
    }
}

impl Claimed {
    pub fn path(&self) -> Option<&Path> {
        if let Self::File(place) = self { Some(place.path()) } else { None }
    }

    /// A file has its header when this returns. A stream may block, so its own thread writes that.
    pub fn open(
        self,
        kind: Kind,
        header: Arc<Header>,
        budget: &Arc<Budget>,
        hub: &Arc<Hub>,
    ) -> Result<Output, Error> {
        let (format, role): (fn(_, _, _) -> _, _) = match kind {
            Kind::Text => (text::output, "the text log"),
            Kind::Recording => (recording::output, "the recording"),
        };
        let name = self.path().map_or(role.to_owned(), |path| path.display().to_string());
        let (hub, failed) = (hub.clone(), Error::io(format!("cannot begin {name}")));
        let warn: Warn = Arc::new(move |message| hub.warn(format!("{name}: {message}")));
        match self {
            Self::Store(store) => Ok(format(store, header, warn)),
            Self::File(place) => {
                let file = LogFile::begin(place, kind, budget.clone(), warn.clone()).map_err(failed)?;
                let mut output = format(Box::new(file), header, warn);
                output.flush();
                Ok(output)
            }
        }
    }
}
