//! Says on stderr what the engine notices, without letting a flapping rule flood it.

use traceback_engine::{Event, Notice};
use tracing::{info, warn};

use crate::allowance::Allowance;
use crate::terminal::plain;

/// So many begins and ends may be shown at once. After that, one a second is.
const BURST: u32 = 20;

/// How the line for a begin differs from that for an end.
struct Wording {
    verb: &'static str,
    /// What stands before the event's value.
    value_prefix: &'static str,
}

const BEGINS: Wording = Wording { verb: "begins", value_prefix: "" };
const ENDS: Wording = Wording { verb: "ends", value_prefix: "peak " };

pub struct Narrator {
    allowance: Allowance,
    /// The begins and ends that were skipped since the last one that was shown.
    skipped: u64,
}

impl Narrator {
    pub fn new() -> Self {
        Self { allowance: Allowance::new(BURST), skipped: 0 }
    }

    pub fn hear(&mut self, notice: &Notice) {
        match notice {
            Notice::Warning(message) => warn!("{}", plain(message)),
            Notice::Begin(event) => self.tell(event, &BEGINS),
            Notice::End(event) => self.tell(event, &ENDS),
            _ => self.tell_of_skipped(),
        }
    }

    fn tell(&mut self, event: &Event, wording: &Wording) {
        if !self.allowance.take() {
            self.skipped += 1;
            return;
        }
        self.tell_of_skipped();
        let value = event.value_text();
        let detail = match event.reason() {
            Some(reason) => format!(" ({reason})"),
            None if value.is_empty() => String::new(),
            None => format!(" ({}{value})", wording.value_prefix),
        };
        let run = event.run();
        let place = if run.has_other_tracks() { format!(" on {}", run.device()) } else { String::new() };
        info!("event {}: \"{}\"{place} at sample {}{detail}", wording.verb, event.rule(), event.sample());
    }

    fn tell_of_skipped(&mut self) {
        if self.skipped > 0 {
            info!(
                "{} or more begins and ends are not shown here; `traceback events` lists what was recorded",
                self.skipped
            );
            self.skipped = 0;
        }
    }
}
