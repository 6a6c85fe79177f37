//! Asks `explain` about some events that have just ended, from this node's look-back or else from its recording.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rustix::fs::{MemfdFlags, memfd_create};
use traceback_engine::{Event, LookBackError, Span, Window};
use traceback_read::{Error, Files, Options};

use crate::push::node::Node;
use crate::push::record::Verdict;

const SECOND_NS: u64 = 1_000_000_000;
/// This much before an event shows what is normal, and this much after it whether the trouble has passed.
const BEFORE_NS: u64 = 10 * SECOND_NS;
const AFTER_NS: u64 = 2 * SECOND_NS;
/// Of a long event, only the last part is looked at.
const LONGEST_SPAN_NS: u64 = 60 * SECOND_NS;
/// A longer span than this is taken from the look-back in steps, which bounds its memory.
const LONGEST_WHOLE_SPAN_NS: u64 = 20 * SECOND_NS;
const STEP: Duration = Duration::from_millis(2);

/// An event that has ended. Its times are UTC.
pub struct Question {
    pub end: Event,
    pub begin_ns: u64,
    pub end_ns: u64,
}

impl Question {
    fn is_about(&self, event: &traceback_read::Event) -> bool {
        event.end_sample() == Some(self.end.sample())
            && event.end_ns() == Some(self.end.timestamp_ns())
            && event.rule().name() == self.end.rule()
            && event.run().device() == self.end.run().device()
    }
}

/// The verdict on each of `questions`, where there is one.
pub fn answer(node: &dyn Node, questions: &[Question]) -> Result<Vec<Option<Verdict>>> {
    let mut verdicts = vec![None; questions.len()];
    let until_ns = questions.iter().map(|it| it.end_ns).max().unwrap_or(0).saturating_add(AFTER_NS);
    let since_ns = questions.iter().map(|it| it.begin_ns).min().unwrap_or(0).saturating_sub(BEFORE_NS);
    let since_ns = since_ns.clamp(until_ns.saturating_sub(LONGEST_SPAN_NS), until_ns);
    let span = Span::new(since_ns, until_ns);
    let span = if until_ns - since_ns > LONGEST_WHOLE_SPAN_NS { span.step(STEP) } else { span };
    let copy;
    let files = match (node.handle().window(span), node.recording()) {
        (Ok(window), _) => {
            copy = in_memory(window)?;
            Files::open([format!("/proc/self/fd/{}", copy.as_raw_fd())])?
        }
        (Err(LookBackError::NotKept), Some(live)) => {
            recordings_since(live, since_ns)?.between(since_ns, until_ns)?
        }
        (Err(error), _) => return Err(error.into()),
    };
    let diagnosis = match files.diagnose() {
        Ok(diagnosis) if !diagnosis.incidents.is_empty() => diagnosis,
        Ok(_) | Err(Error::NothingToDiagnose) => return Ok(verdicts),
        Err(error) => return Err(error.into()),
    };
    files.for_each_event(|event| {
        if let Some(place) = questions.iter().position(|question| question.is_about(&event)) {
            verdicts[place] = diagnosis.incident_of(&event).map(Verdict::of);
        }
        anyhow::Ok(())
    })?;
    Ok(verdicts)
}

/// The reader needs a file. One that is only in memory wears no disk, and needs no folder that can be written.
fn in_memory(window: Window) -> Result<File> {
    let file = File::from(memfd_create("traceback-verdict", MemfdFlags::CLOEXEC)?);
    let mut out = BufWriter::new(&file);
    window.write_to(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(file)
}

/// The live recording, and the numbered ones that were still being written at that time. The others may be many.
fn recordings_since(live: &Path, since_ns: u64) -> Result<Files> {
    let since = SystemTime::UNIX_EPOCH + Duration::from_nanos(since_ns);
    let is_recent = |path: &&Path| {
        *path == live || path.metadata().and_then(|it| it.modified()).is_ok_and(|it| it >= since)
    };
    let all = Options::new().open_recordings_at(live)?;
    Ok(Files::open(all.paths().filter(is_recent))?)
}
