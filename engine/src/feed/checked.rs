//! Holds a user's own source to the contract that the rest of the engine relies on.

use traceback_diag_sampler::{Clock, Reply, Source, SourceError, SourceInfo};
use traceback_rows::Layout;

/// Turns a reply that breaks the contract into a failure of the source.
pub(crate) struct Checked {
    source: Box<dyn Source>,
    layout: Layout,
    /// The least number that the next row may have.
    next_sample: u64,
}

impl Checked {
    pub fn new(source: Box<dyn Source>, counters: usize) -> Self {
        let layout = Layout::new(counters, source.info().masked);
        Self { source, layout, next_sample: 0 }
    }

    /// Checks the first `count` of `rows`, which the source says that it wrote.
    fn check(&mut self, rows: &[u64], count: usize) -> Result<(), SourceError> {
        let Some(written) = rows.get(..count.saturating_mul(self.layout.width())) else {
            return Err(broken("more rows than fit"));
        };
        // A reply is refused whole, so the expected number moves only once all of its rows have passed.
        let mut next_sample = self.next_sample;
        for row in self.layout.rows(written) {
            let sample = traceback_rows::sample(row);
            if sample < next_sample || sample == u64::MAX {
                return Err(broken("sample numbers that do not rise"));
            }
            next_sample = sample + 1;
        }
        self.next_sample = next_sample;
        Ok(())
    }
}

fn broken(what: &str) -> SourceError {
    SourceError::Failed(format!("the source gave {what}"))
}

impl Source for Checked {
    fn info(&self) -> SourceInfo {
        self.source.info()
    }

    fn start(&mut self) -> Result<(), SourceError> {
        self.source.start()
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        let reply = self.source.read(rows)?;
        self.check(rows, reply.rows)?;
        Ok(reply)
    }

    fn drain(&mut self, rows: &mut [u64]) -> usize {
        let count = self.source.drain(rows);
        if self.check(rows, count).is_ok() { count } else { 0 }
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        self.source.reopen()
    }

    fn clock(&self) -> Clock {
        self.source.clock()
    }

    fn take_warning(&mut self) -> Option<String> {
        self.source.take_warning()
    }
}
