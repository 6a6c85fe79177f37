//! A device's own counters as a feed.

use traceback_columns::selection_of;
use traceback_diag_sampler::{Clock, OpenRequest, Reply, Selection, Source, SourceError, SourceInfo};
use traceback_rules::Counter;

use super::card::Lead;
use crate::error::Error;

/// A device, and the counters that one track reads from it.
pub(crate) struct Device {
    /// Empty if none was named, or if the counters are the host's.
    name: String,
    pub(super) selection: Selection,
    /// Set if it also reads the counters of its card's other ports, which then follow its own in `selection`.
    lead: Option<Lead>,
    columns: usize,
}

/// How a run opens its devices.
#[derive(Clone, Copy)]
pub(crate) struct Opening {
    /// Whether hardware counters are taken from another owner.
    pub force: bool,
    /// Whether a device that is busy or failing is tried again later, and does not refuse the start.
    pub is_patient: bool,
}

/// A device's source, and why it could not be opened yet, if that is so.
pub(crate) struct Opened {
    pub source: Box<dyn Source>,
    pub failure: Option<SourceError>,
}

impl Device {
    /// Refuses counters that no one source can read together.
    pub fn new(name: &str, counters: &[Counter]) -> Result<Self, Error> {
        Ok(Self {
            name: name.to_owned(),
            selection: selection_of(counters).map_err(|error| Error::Config(error.to_string()))?,
            lead: None,
            columns: counters.len(),
        })
    }

    pub fn leading(self, lead: Lead) -> Self {
        Self { lead: Some(lead), ..self }
    }

    pub fn open(self, period_ns: u64, opening: Opening) -> Result<Opened, Error> {
        let Self { name, selection, lead, columns } = self;
        if name.is_empty() && selection.needs_device() {
            return Err(Error::Config("these counters need a device; name one with -d".to_owned()));
        }
        let outcome = selection.open(&OpenRequest { device: &name, period_ns, force: opening.force });
        let (mut source, failure): (Box<dyn Source>, _) = match outcome {
            Ok(source) if !opening.is_patient => (source, None),
            Ok(source) => (Box::new(Patient { name, selection, period_ns, source: Ok(source) }), None),
            Err(error) if opening.is_patient && may_pass(&error) => (
                Box::new(Patient { name, selection, period_ns, source: Err(error.to_string()) }),
                Some(error),
            ),
            Err(error) => return Err(error.into()),
        };
        if let Some(lead) = lead {
            if failure.is_some() {
                lead.mark_away();
            }
            source = Box::new(lead.into_source(source, columns));
        }
        Ok(Opened { source, failure })
    }
}

/// Whether the error is the device's state at present, and no fault of the rules or the flags.
fn may_pass(error: &SourceError) -> bool {
    matches!(error, SourceError::InUse(_) | SourceError::Failed(_))
}

/// A source that fails at its first read, where it could not be opened or started, and is then reopened as any is.
struct Patient {
    name: String,
    selection: Selection,
    period_ns: u64,
    /// The error is why there is none yet.
    source: Result<Box<dyn Source>, String>,
}

impl Source for Patient {
    fn info(&self) -> SourceInfo {
        if let Ok(source) = &self.source {
            return source.info();
        }
        let mut info = SourceInfo::default();
        info.device.clone_from(&self.name);
        info.masked = self.selection.is_masked();
        info
    }

    fn start(&mut self) -> Result<(), SourceError> {
        match self.source.as_mut().map(|source| source.start()) {
            Ok(Err(error)) if may_pass(&error) => self.source = Err(error.to_string()),
            Ok(outcome) => return outcome,
            Err(_) => {}
        }
        Ok(())
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        self.source.as_mut().map_err(|cause| SourceError::Failed(cause.clone()))?.read(rows)
    }

    fn drain(&mut self, rows: &mut [u64]) -> usize {
        self.source.as_mut().map_or(0, |source| source.drain(rows))
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        if let Ok(source) = &mut self.source {
            return source.reopen();
        }
        let mut source = self.selection.open(&OpenRequest {
            device: &self.name,
            period_ns: self.period_ns,
            force: false,
        })?;
        source.start()?;
        self.source = Ok(source);
        Ok(())
    }

    fn clock(&self) -> Clock {
        self.source.as_ref().map(|source| source.clock()).unwrap_or_default()
    }

    fn take_warning(&mut self) -> Option<String> {
        self.source.as_mut().ok()?.take_warning()
    }
}
