//! Sends events and metrics to a site's own systems.
//!
//! ```text
//! begins and ends -> verdicts -> encode -.
//!                                         +-> queue -> back end: otlp, remote_write, fluent or dts
//! a timer -> readings ---------> encode -'
//! ```
//!
//! Each output has a `queue` and a thread to itself, so none can hold up another, the sampler or the exit. A protocol's
//! file has only its encoding, and one try at sending a batch.

mod dts;
mod flags;
mod fluent;
mod http;
mod node;
mod otlp;
mod outputs;
mod queue;
mod readings;
mod record;
mod remote_write;
mod verdicts;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use traceback_engine::Notice;

use crate::threads::spawn_aside;
pub use flags::Flags;
pub use node::Node;
use outputs::Output;
pub use outputs::{ALL_KINDS, Kind, OTLP};
pub use queue::Progress;
use record::EventRecord;
use verdicts::WaitingRoom;

/// As the run ends, the last ends wait this long for their verdicts, and the outputs then get this long for all that waits.
const LAST_VERDICTS_GRACE: Duration = Duration::from_millis(700);
const GRACE: Duration = Duration::from_secs(2);

/// What the outputs need to know besides their flags.
pub struct Setting<'a> {
    pub host: &'a str,
    pub sampler_cpu: Option<usize>,
    /// Whether there is a look-back or a recording to find verdicts in.
    pub keeps_samples: bool,
}

/// How one output is doing.
pub struct Tally {
    pub kind: &'static Kind,
    pub progress: Progress,
}

impl Tally {
    /// Its dropped records of either kind.
    pub fn dropped(&self) -> u64 {
        self.progress.dropped.events + self.progress.dropped.readings
    }
}

/// All the outputs that the flags have turned on, which may be none.
pub struct Pushes {
    outputs: Arc<[Output]>,
    waiting_room: Option<Arc<WaitingRoom>>,
    sampler_cpu: Option<usize>,
}

impl Pushes {
    /// Refuses bad settings, and starts each output's thread. Events can be queued from then on.
    pub fn start(flags: &Flags, setting: &Setting) -> Result<Self> {
        let outputs: Arc<[Output]> = outputs::start(flags, setting.host, setting.sampler_cpu)?.into();
        let mut pushes =
            Self { outputs: outputs.clone(), waiting_room: None, sampler_cpu: setting.sampler_cpu };
        if pushes.takes_events() && setting.keeps_samples {
            pushes.waiting_room = Some(WaitingRoom::new(move |record| post(&outputs, record)));
        }
        Ok(pushes)
    }

    /// Starts the threads that read the recorder.
    pub fn follow(&self, node: &Arc<dyn Node>) -> io::Result<()> {
        if let Some(room) = self.waiting_room.clone() {
            let node = node.clone();
            spawn_aside("tb-verdicts", self.sampler_cpu, move || room.run(node))?;
        }
        for feed in self.outputs.iter().filter_map(|output| output.feed.clone()) {
            let node = node.clone();
            spawn_aside("tb-readings", self.sampler_cpu, move || feed.run(&*node))?;
        }
        Ok(())
    }

    pub fn takes_events(&self) -> bool {
        self.outputs.iter().any(|output| output.kind.takes_events())
    }

    /// Passes the notice on if it is a begin or an end. This never waits for an output.
    pub fn hear(&self, notice: &Notice) {
        let Some(record) = EventRecord::of(notice) else { return };
        match &self.waiting_room {
            Some(room) => room.hear(record),
            None => post(&self.outputs, &record),
        }
    }

    pub fn tallies(&self) -> Vec<Tally> {
        self.outputs
            .iter()
            .map(|output| Tally { kind: output.kind, progress: output.outbox.progress() })
            .collect()
    }

    /// Sends the last verdicts and readings of a recorder that has stopped, and returns by `limit` at the latest.
    pub fn finish(&self, node: &dyn Node, limit: Instant) -> Vec<Tally> {
        if let Some(room) = &self.waiting_room {
            // The records themselves matter more than their verdicts.
            room.close(LAST_VERDICTS_GRACE.min(limit.saturating_duration_since(Instant::now() + GRACE)));
        }
        let deadline = limit.min(Instant::now() + GRACE);
        for output in self.outputs.iter() {
            if let Some(feed) = &output.feed {
                feed.post_last(node);
            }
            output.outbox.close(deadline);
        }
        self.outputs
            .iter()
            .map(|output| Tally { kind: output.kind, progress: output.outbox.finish() })
            .collect()
    }
}

fn post(outputs: &[Output], record: &EventRecord) {
    for output in outputs {
        if let Some(encode) = output.kind.encode_event {
            output.outbox.post_event(encode(record));
        }
    }
}
