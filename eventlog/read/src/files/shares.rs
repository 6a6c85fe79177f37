//! Reads the files of several hosts at once, each on whichever core is free.
//!
//! A *share* is some neighbouring files whose runs are in no other. The results, the warnings and the first error come in
//! the order of the files, so nothing shows how many cores there were.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::Files;
use super::cores::on_all_cores;
use super::input::Input;
use crate::locking::lock;
use crate::observer::{Observer, Warning};

enum Heard {
    Warning(Warning),
    Unclosed(PathBuf),
}

/// Passes progress on at once, and keeps the rest for later.
struct Deferring {
    observer: Arc<dyn Observer>,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl Deferring {
    fn keep(&self, heard: Heard) {
        lock(&self.heard).push(heard);
    }
}

impl Observer for Deferring {
    fn warning(&self, warning: &Warning) {
        self.keep(Heard::Warning(warning.clone()));
    }

    fn found_unclosed(&self, path: &Path) {
        self.keep(Heard::Unclosed(path.to_owned()));
    }

    fn pass_advanced(&self, bytes: u64) {
        self.observer.pass_advanced(bytes);
    }
}

/// What came of one share.
struct Done<T, E> {
    outcome: Result<T, E>,
    heard: Vec<Heard>,
}

impl Files {
    /// Divides the files into *shares* that have no run in common, such as each host's, and calls `read` for each on
    /// whichever core is free. The results, the observer's warnings and the first error come in the order of the files.
    ///
    /// A share is for reading runs and samples. Its events are not numbered as those of all the files are.
    pub fn in_shares<T: Send, E: Send>(
        &self,
        read: impl Fn(&Self) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let inputs = self.own_inputs();
        let shares = shares_of(inputs);
        if shares.len() <= 1 {
            return Ok(vec![read(self)?]);
        }
        let observer = &self.options.observer;
        // A file is gone through once for each of its tracks.
        let bytes_of =
            |input: &Input| input.file.handle.bytes.saturating_mul(1 + input.later_tracks.len() as u64);
        observer.pass_began(inputs.iter().map(bytes_of).fold(0, u64::saturating_add));
        let all = on_all_cores(&shares, |share| self.read_share(share, &read), |done| done.outcome.is_err());
        observer.pass_ended();

        let mut results = Vec::new();
        for Done { outcome, heard } in all {
            for heard in heard {
                match heard {
                    Heard::Warning(warning) => observer.warning(&warning),
                    Heard::Unclosed(path) => observer.found_unclosed(&path),
                }
            }
            results.push(outcome?);
        }
        Ok(results)
    }

    /// `places` count from the first of its own inputs.
    fn read_share<T, E>(&self, places: &Range<usize>, read: impl Fn(&Self) -> Result<T, E>) -> Done<T, E> {
        let heard = Arc::default();
        let deferring = Deferring { observer: self.options.observer.clone(), heard: Arc::clone(&heard) };
        let share = self.share.start + places.start..self.share.start + places.end;
        let outcome =
            read(&Self { options: self.options.clone().observer(deferring), share, ..self.clone() });
        Done { outcome, heard: std::mem::take(&mut *lock(&heard)) }
    }
}

fn shares_of(inputs: &[Input]) -> Vec<Range<usize>> {
    let mut last_places = HashMap::new();
    for (place, input) in inputs.iter().enumerate() {
        last_places.extend(input.all_runs().map(|run| (run.key(), place)));
    }
    let mut shares = Vec::new();
    let mut share = 0..0;
    for (place, input) in inputs.iter().enumerate() {
        let last_of_its_runs = input.all_runs().map(|run| last_places[&run.key()]).max().unwrap_or(place);
        share.end = share.end.max(last_of_its_runs + 1);
        // A text log does not name its run, so each is read in the light of the one before it.
        if input.is_text_log() && inputs.get(place + 1).is_some_and(Input::is_text_log) {
            share.end = share.end.max(place + 2);
        }
        if share.end == place + 1 {
            shares.push(share.clone());
            share.start = share.end;
        }
    }
    shares
}
