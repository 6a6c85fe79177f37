//! Lets idle cores check the later recordings while a pass that wants few rows is still in the earlier ones.
//!
//! Such a pass spends its time on reading blocks and checking their sums. A *scout* does that first, and leaves the result
//! in the file's atlas, so the pass can jump over the blocks. It is only a hint: the pass never waits for one, and
//! checks any block that no scout has. The scouts begin with the last file, and are recalled when the pass ends.
//!
//! ```text
//! files    0    1    2    3    4    5
//!          pass --->      <--- scouts
//! ```

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use super::Files;
use super::cores::usable_threads;
use super::input::Input;
use super::reader::CsvPolicy;
use crate::locking::lock;

/// Calls the scouts back when the pass ends, even by a panic in a caller's function.
struct Recall<'a>(&'a AtomicBool);

impl Drop for Recall<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Files {
    /// Runs `pass`, with scouts ahead of it if it is the first such. Later ones have the atlases already.
    pub(crate) fn with_scouts<T>(&self, pass: impl FnOnce() -> T) -> T {
        // Within a share, the other cores have shares of their own.
        if self.share.len() < self.inputs.len() || self.were_scouted.swap(true, Relaxed) {
            return pass();
        }
        let ahead = Vec::from_iter(self.inputs.iter().skip(1).filter(|input| input.is_recording()));
        let scouts = ahead.len().min(usable_threads() - 1);
        let (ahead, is_recalled) = (Mutex::new(ahead), AtomicBool::new(false));
        let take_the_last = || lock(&ahead).pop().filter(|_| !is_recalled.load(Relaxed));
        let take_turns = || {
            while let Some(input) = take_the_last() {
                scout(input, &is_recalled);
            }
        };
        thread::scope(|scope| {
            let _recall = Recall(&is_recalled);
            for _ in 0..scouts {
                // If no thread can be had, the pass does all the work.
                let _ = thread::Builder::new().spawn_scoped(scope, take_turns);
            }
            pass()
        })
    }
}

/// Reads through a recording, for the sake of its atlas. A failure only ends this early, since the pass will report it.
fn scout(input: &Input, is_recalled: &AtomicBool) {
    let Ok(mut reader) = input.open(&CsvPolicy::refuse(), None) else { return };
    // The pass would have to unpack a gzipped file all the same.
    if reader.is_gzipped() {
        return;
    }
    reader.want_track(None);
    // A row from each block costs little, and lets the scout hear that it is recalled.
    reader.want_first_rows();
    while !is_recalled.load(Relaxed) && matches!(reader.read_any(), Ok(Some(_))) {}
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::unix::fs::FileExt;
    use std::sync::Arc;

    use traceback_eventlog::{CounterInfo, Header, Item, Stream, recording};

    use super::*;

    /// Whether a pass for events still reads the middle of a file, after a scout has been sent to it.
    fn pass_reads_the_blocks(is_recalled: bool) -> bool {
        let file = tempfile::NamedTempFile::new().unwrap();
        let counters = vec![CounterInfo::default()];
        let header = Header { run: "run".into(), period_ns: 1000, depth: 1, counters, ..Header::default() };
        let store = Box::new(Stream::new(File::create(&file).unwrap()));
        let mut output = recording::output(store, Arc::new(header), Arc::new(|_| {}));
        let mut random = fastrand::Rng::with_seed(1);
        (0..100_000).for_each(|sample| output.rows(&[sample, sample * 1000, random.u64(..)]));
        output.finish().outcome.unwrap();

        let files = Files::open([&file]).unwrap();
        scout(&files.inputs[0], &AtomicBool::new(is_recalled));
        file.as_file().write_all_at(b"damage", 500_000).unwrap();
        let mut reader = files.inputs[0].open(&CsvPolicy::refuse(), None).unwrap();
        reader.want_samples(None);
        while let Some(item) = reader.read().unwrap() {
            if matches!(item, Item::Damage(_)) {
                return true;
            }
        }
        false
    }

    #[test]
    fn a_pass_jumps_over_the_blocks_that_a_scout_has_checked() {
        assert!(!pass_reads_the_blocks(false));
    }

    #[test]
    fn a_scout_that_is_recalled_reads_no_further() {
        assert!(pass_reads_the_blocks(true));
    }
}
