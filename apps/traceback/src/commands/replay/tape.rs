//! A source for the engine whose rows come, in batches, from another thread.

use std::sync::mpsc::Receiver;

use traceback_engine::{Clock, ClockKind, Next, Reply, Source, SourceError, SourceInfo};
use traceback_read::{self as read, Run};
use traceback_rows::Layout;

/// Some rows of the data.
#[derive(Default)]
pub struct Batch {
    /// Whole rows, back to back.
    pub rows: Vec<u64>,
    /// The clock of their timestamps. It is `None` until a sample has been read.
    pub clock: Option<read::Clock>,
}

/// The source ends when the sender of its batches is dropped.
pub struct Tape {
    info: SourceInfo,
    layout: Layout,
    batches: Receiver<Batch>,
    current: Batch,
    /// How much of the current batch the engine has had.
    words_given: usize,
}

impl Tape {
    pub fn new(data: &Run, layout: Layout, batches: Receiver<Batch>) -> Self {
        let mut info = SourceInfo::default();
        info.device = data.device().to_owned();
        info.masked = layout.is_masked();
        info.timing = data.timing();
        info.is_replay = true;
        Self { info, layout, batches, current: Batch::default(), words_given: 0 }
    }
}

impl Source for Tape {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        // An empty batch only lets its sender know that all before it have been judged.
        while self.words_given == self.current.rows.len() {
            let Ok(next) = self.batches.recv() else { return Ok(Reply::new(0, Next::Never)) };
            self.current = next;
            self.words_given = 0;
        }
        let left = &self.current.rows[self.words_given..];
        let words = rows.len().min(left.len());
        rows[..words].copy_from_slice(&left[..words]);
        self.words_given += words;
        Ok(Reply::new(words / self.layout.width(), Next::Now))
    }

    fn clock(&self) -> Clock {
        let mut clock = Clock::default();
        let Some(data) = self.current.clock else { return clock };
        clock.kind = match data.kind {
            read::ClockKind::Host => ClockKind::Host,
            read::ClockKind::DeviceRealTime | read::ClockKind::Other => ClockKind::DeviceRealTime,
            read::ClockKind::DeviceFreeRunning => ClockKind::DeviceFreeRunning,
            _ => ClockKind::Unknown,
        };
        clock.offset_ns = data.offset_ns;
        clock.error_ns = data.error_ns;
        clock
    }
}
