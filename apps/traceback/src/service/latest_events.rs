//! Remembers when each rule's latest event began, so that a dashboard can mark it to the millisecond.

use std::collections::HashMap;
use std::sync::Mutex;

use traceback_engine::{Notice, now_ns};

use crate::threads::lock;

/// The UTC of each latest begin, by device and then by rule.
#[derive(Default)]
pub struct LatestEvents(Mutex<HashMap<String, HashMap<String, u64>>>);

impl LatestEvents {
    pub fn hear(&self, notice: &Notice) {
        let Notice::Begin(event) = notice else { return };
        let utc_ns = event.utc_ns().unwrap_or_else(now_ns);
        lock(&self.0)
            .entry(event.run().device().to_owned())
            .or_default()
            .insert(event.rule().to_owned(), utc_ns);
    }

    pub fn begin_ns(&self, device: &str, rule: &str) -> Option<u64> {
        lock(&self.0).get(device)?.get(rule).copied()
    }
}
