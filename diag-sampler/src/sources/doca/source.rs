//! The source that drains a device's ring of samples.

use traceback_rows::Layout;

use super::backlog::{Backlog, Left};
use super::clock::{ClockEstimate, Observation};
use super::context::Context;
use super::ffi::{Batch, Diag, Granted, Ownership};
use super::numbering::Numbering;
use crate::source::{Clock, Next, Reply, Source, SourceError, SourceInfo, host_ns};

/// The most samples that a recorder asks for at once. Larger queries are not known to work on hardware.
pub const MAX_QUERY_SAMPLES: usize = 255;

/// Has the device write its samples straight into the caller's rows. A sample has the shape of a plain row,
/// so only the words before its values need rewriting.
pub(super) struct DocaSource {
    info: SourceInfo,
    ids: Vec<u64>,
    layout: Layout,
    period_ns: u64,
    /// `None` between a failure and the reopening.
    diag: Option<Diag>,
    numbering: Numbering,
    backlog: Backlog,
    clock: ClockEstimate,
    /// When the latest query returned, if the next is to follow at once. It serves as the time before that one too.
    hurried_on_ns: Option<u64>,
    /// Something to tell the operator once.
    warning: Option<String>,
}

impl DocaSource {
    /// Takes ownership of the counters of `device`: a PCI address, an RDMA name or an interface.
    pub fn open(
        device: &str,
        ids: Vec<u64>,
        period_ns: u64,
        ownership: Ownership,
    ) -> Result<Self, SourceError> {
        let period_ns = period_ns.max(1);
        let context = Context::open(device, &ids, period_ns, ownership)?;
        let layout = Layout::plain(ids.len());
        Ok(Self {
            info: SourceInfo {
                device: device.to_owned(),
                masked: false,
                backlog: context.ring_samples,
                ..SourceInfo::default()
            },
            ids,
            layout,
            period_ns,
            diag: Some(context.diag),
            numbering: Numbering::new(layout, period_ns, context.clock),
            backlog: Backlog::new(period_ns),
            clock: ClockEstimate::new(context.clock, period_ns),
            hurried_on_ns: None,
            warning: None,
        })
    }

    pub fn with_warning(self, warning: Option<String>) -> Self {
        Self { warning, ..self }
    }

    /// Refuses a device that will not sample as it was asked to.
    fn check_granted(&self, granted: Granted) -> Result<(), SourceError> {
        let Granted { period_ns, sample_bytes } = granted;
        let device = &self.info.device;
        if period_ns != self.period_ns {
            return Err(SourceError::Unsupported(format!(
                "{device} granted a period of {period_ns} ns, not the {} ns asked for; set diag_sample_period_ns \
                 to {period_ns}, or sample fewer counters",
                self.period_ns
            )));
        }
        let expected = self.layout.row_bytes();
        if sample_bytes as u64 != expected {
            return Err(SourceError::Unsupported(format!(
                "{device} gives samples of {sample_bytes} bytes, not the {expected} expected; this DOCA release has \
                 another format"
            )));
        }
        Ok(())
    }

    /// Fills `rows` from the ring. A failure closes the device.
    fn query(&mut self, rows: &mut [u64]) -> Result<Batch, SourceError> {
        let diag = self.diag.as_mut().ok_or_else(closed)?;
        match diag.query(rows) {
            Ok(batch) => Ok(batch),
            Err(status) => {
                self.diag = None;
                Err(status.into())
            }
        }
    }
}

fn closed() -> SourceError {
    SourceError::Failed("the device is closed".to_owned())
}

impl Source for DocaSource {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn start(&mut self) -> Result<(), SourceError> {
        // The context is taken out, so that any failure closes it.
        let mut diag = self.diag.take().ok_or_else(closed)?;
        self.clock.note_start(host_ns());
        self.check_granted(diag.start()?)?;
        self.diag = Some(diag);
        Ok(())
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        let width = self.layout.width();
        let asked = MAX_QUERY_SAMPLES.min(rows.len() / width);
        let began_ns = self.hurried_on_ns.take().unwrap_or_else(host_ns);
        let batch = self.query(&mut rows[..asked * width])?;
        let returned_ns = host_ns();

        let rows = &mut rows[..batch.samples * width];
        if batch.follows_loss {
            self.numbering.note_loss();
        }
        self.numbering.rewrite(rows, returned_ns);

        let left = self.backlog.after(batch, asked, returned_ns);
        self.hurried_on_ns = (left == Left::Any).then_some(returned_ns);
        if let Some(last) = batch.samples.checked_sub(1) {
            let newest = &rows[last * width..];
            self.clock.observe(Observation {
                sample: traceback_rows::sample(newest),
                sample_ns: traceback_rows::time_ns(newest),
                samples: batch.samples as u64,
                began_ns,
                returned_ns,
                most_left: match left {
                    Left::Nothing => 0,
                    Left::AtMost(samples) => samples,
                    Left::Any => self.info.backlog,
                },
            });
        }
        Ok(Reply::new(batch.samples, if left == Left::Any { Next::Now } else { Next::Poll }))
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        self.diag = None;
        // Reopening never uses force: whoever took the counters meanwhile keeps them.
        let context = Context::open(&self.info.device, &self.ids, self.period_ns, Ownership::IfFree)?;
        self.clock.set_clock(context.clock);
        self.numbering.note_reopening(context.clock);
        self.diag = Some(context.diag);
        self.start()
    }

    fn clock(&self) -> Clock {
        self.clock.best()
    }

    fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }
}
