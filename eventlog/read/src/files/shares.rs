//! Reads the files of several hosts at once, each on whichever core is free.
//!
//! A *share* is some neighbouring files whose runs are in no other. The results, the warnings and the first error come in
//! the order of the files, so nothing shows how many cores there were.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use super::Files;
use super::input::Input;
use crate::error::Error;
use crate::locking::lock;
use crate::observer::{Observer, Warning};

/// Each thread may hold a table that it has to turn round, so their number is bounded.
const MOST_THREADS: usize = 8;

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
struct Done<T> {
    place: usize,
    outcome: Result<T, Error>,
    heard: Vec<Heard>,
}

impl Files {
    /// Calls `read` for each share, with files whose passes go over that share alone.
    pub(crate) fn in_shares<T: Send>(
        &self,
        read: impl Fn(&Self) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let shares = shares_of(&self.inputs);
        if shares.len() <= 1 {
            return Ok(vec![read(self)?]);
        }
        let observer = &self.options.observer;
        // A file is gone through once for each of its tracks.
        let bytes_of =
            |input: &Input| input.file.handle.bytes.saturating_mul(1 + input.later_tracks.len() as u64);
        observer.pass_began(self.inputs.iter().map(bytes_of).fold(0, u64::saturating_add));
        let mut all = self.read_on_all_cores(&shares, &read);
        observer.pass_ended();

        all.sort_by_key(|done| done.place);
        let mut results = Vec::new();
        for Done { outcome, heard, .. } in all {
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

    fn read_on_all_cores<T: Send>(
        &self,
        shares: &[Range<usize>],
        read: &(impl Fn(&Self) -> Result<T, Error> + Sync),
    ) -> Vec<Done<T>> {
        let next_place = AtomicUsize::new(0);
        let all = Mutex::new(Vec::new());
        let work = || {
            loop {
                let place = next_place.fetch_add(1, Relaxed);
                let Some(share) = shares.get(place) else { return };
                let heard = Arc::default();
                let deferring =
                    Deferring { observer: self.options.observer.clone(), heard: Arc::clone(&heard) };
                let options = self.options.clone().observer(deferring);
                let outcome = read(&Self { options, share: share.clone(), ..self.clone() });
                if outcome.is_err() {
                    // The shares before this one are under way, and no later one matters.
                    next_place.store(shares.len(), Relaxed);
                }
                let heard = std::mem::take(&mut *lock(&heard));
                lock(&all).push(Done { place, outcome, heard });
            }
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            for _ in 1..cores.min(shares.len()).min(MOST_THREADS) {
                // If no thread can be had, this one does all the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        all.into_inner().unwrap_or_else(PoisonError::into_inner)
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
