//! What one track's event means for another as the run stops.

mod support;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use support::until;
use traceback_engine::*;
use traceback_eventlog::Item;
use traceback_eventlog::recording::Reader;

/// Gives a row at each read, after a pause.
struct Ticker {
    sample: u64,
    pause_ms: Arc<AtomicU64>,
}

impl Source for Ticker {
    fn info(&self) -> SourceInfo {
        SourceInfo::default()
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        std::thread::sleep(Duration::from_millis(self.pause_ms.load(SeqCst)));
        rows[..3].copy_from_slice(&[self.sample, now_ns(), 0]);
        self.sample += 1;
        Ok(Reply::new(1, Next::Poll))
    }
}

#[test]
fn a_trigger_just_before_a_stop_captures_a_track_that_is_quicker_to_end() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("events.tbr");
    let config = || Config::new(Duration::from_millis(20), 16).gauge("level");
    let pause_ms = Arc::new(AtomicU64::new(0));
    let builder =
        Engine::builder(config()).add_source(Ticker { sample: 0, pause_ms: Arc::default() }, config());
    let engine =
        builder.recording(&path).start_source(Ticker { sample: 0, pause_ms: pause_ms.clone() }).unwrap();
    until(&engine, |stats| stats.tracks.iter().all(|track| track.samples > 2));
    pause_ms.store(100, SeqCst);
    std::thread::sleep(Duration::from_millis(30));
    assert!(engine.handle().trigger("last words"));
    engine.stop();

    let mut reader = Reader::open(std::fs::File::open(path).unwrap()).unwrap();
    reader.want_track(Some(1));
    let mut words = 0;
    while let Some(item) = reader.read().unwrap() {
        words += if let Item::Rows(rows) = item { rows.len() } else { 0 };
    }
    assert!(words >= 3 * 3, "{words}");
}
