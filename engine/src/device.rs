//! Chooses a device's source by the counters' IDs, and guards against a user's own source.

use traceback_diag_sampler::catalogue::CounterId;
use traceback_diag_sampler::doca::DocaSource;
use traceback_diag_sampler::linux::LinuxSource;
use traceback_diag_sampler::{Clock, Reply, Source, SourceError, SourceInfo};
use traceback_rules::{Kind, RuleSet};

use crate::Error;

/// The counters of one run, which are all of one source.
pub(crate) enum Wanted {
    Doca(Vec<u64>),
    Linux(Vec<(CounterId, bool)>),
}

impl Wanted {
    pub fn of(set: &RuleSet) -> Result<Self, Error> {
        let (mut doca, mut linux) = (Vec::new(), Vec::new());
        for counter in &set.counters {
            match CounterId::parse(&counter.id)
                .map_err(|what| Error::Config(format!("{} {what}", counter.id)))?
            {
                CounterId::Doca(id) => doca.push(id),
                id => linux.push((id, counter.kind != Some(Kind::Gauge))),
            }
        }
        match (doca.first(), linux.first()) {
            (Some(hardware), Some((other, _))) => Err(Error::Config(format!(
                "data-ids mixes DOCA hardware counters ({hardware:#018x}) with Linux counters ({other}); one run \
                 uses one kind or the other, so put them in two rules files and run two recorders"
            ))),
            (Some(_), None) => Ok(Self::Doca(doca)),
            (None, _) => Ok(Self::Linux(linux)),
        }
    }

    pub fn open(&self, device: &str, period_ns: u64, force: bool) -> Result<Box<dyn Source>, Error> {
        let is_files =
            matches!(self, Self::Linux(ids) if ids.iter().all(|id| matches!(id.0, CounterId::File(_))));
        if device.is_empty() && !is_files {
            return Err(Error::Config("these counters need a device; name one with -d".to_owned()));
        }
        Ok(match self {
            Self::Doca(ids) => Box::new(DocaSource::open(device, ids, period_ns, force)?),
            Self::Linux(ids) => {
                Box::new(LinuxSource::open((!device.is_empty()).then_some(device), ids, period_ns)?)
            }
        })
    }
}

/// Holds a user's source to the contract that the rest of the engine relies on.
pub(crate) struct Checked<S> {
    pub source: S,
    pub width: usize,
    pub next_sample: u64,
}

impl<S: Source> Source for Checked<S> {
    fn info(&self) -> SourceInfo {
        self.source.info()
    }

    fn start(&mut self) -> Result<(), SourceError> {
        self.source.start()
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        let reply = self.source.read(rows)?;
        let broken = |what: &str| SourceError::Failed(format!("the source gave {what}"));
        let rows =
            rows.get(..reply.rows.saturating_mul(self.width)).ok_or_else(|| broken("more rows than fit"))?;
        let rising = |next: u64, &sample: &u64| sample.checked_add(1).filter(|_| sample >= next);
        let next_sample = rows.iter().step_by(self.width).try_fold(self.next_sample, rising);
        self.next_sample = next_sample.ok_or_else(|| broken("sample numbers that do not rise"))?;
        Ok(reply)
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        self.source.reopen()
    }

    fn clock(&self) -> Clock {
        self.source.clock()
    }
}
