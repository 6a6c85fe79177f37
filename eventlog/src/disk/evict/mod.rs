//! Makes room among a recording's archives, fairly between the rules.
//!
//! A file holds whatever happened while it was live, so deleting the oldest would let one flapping rule push
//! out the only capture of every other. Instead, each step goes like this:
//!
//! 1. [`holdings`] finds how much of each archive is each rule's.
//! 2. [`choice`] finds the rules that hold the most, and the oldest archive in which they have some to spare.
//! 3. [`thin`] writes that archive again without those events, and the copy takes its name.
//!
//! The copy is usually tiny, and it is joined with the thinned files before it, so that they stay few.

mod choice;
mod copy;
mod holdings;
mod stock;
mod tally;
mod thin;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use self::choice::Choice;
use self::stock::Shelved;
pub(super) use self::stock::Stock;
use super::hidden::{create_hidden, hidden_beside};
use super::series;
use crate::Warn;
use crate::recording::{Evicted, Part};

/// The ending of the hidden file that a copy is written to.
const COPY: &str = "thinning";

/// What one step did.
#[derive(Default)]
pub(super) struct Step {
    pub bytes_written: u64,
    pub bytes_removed: u64,
    pub events_evicted: u64,
}

/// What eviction has to work within.
pub(super) struct Bounds {
    /// The bytes that the archives can count on, which the rules share.
    pub room: u64,
    /// The most that joining may make a file.
    pub file_bytes: u64,
}

/// Removes the copy that a crash may have left half written.
pub(super) fn remove_copy(live: &Path) {
    let _ = fs::remove_file(hidden_beside(live, COPY));
}

/// One eviction among the archives beside `live`.
pub(super) struct Eviction<'a> {
    pub live: &'a Path,
    /// The archives with evidence, oldest first.
    pub files: Vec<Shelved>,
    pub stock: &'a Stock,
    pub bounds: Bounds,
    /// False once thinning has made no room for many steps. Files are then deleted, which always does.
    pub may_thin: bool,
    pub warn: &'a Warn,
}

impl Eviction<'_> {
    /// Thins or deletes one archive. Fails if it can do neither.
    pub fn step(&self) -> io::Result<Step> {
        if let Some(joined) = self.already_joined() {
            fs::remove_file(&joined.path)?;
            return Ok(Step { bytes_removed: joined.bytes, ..Step::default() });
        }
        let mut choice = self.choose();
        let Some(victim) = choice.victim() else {
            return self.delete(self.files.first().ok_or(io::ErrorKind::NotFound)?);
        };
        if !self.may_thin {
            return self.delete(&self.files[victim]);
        }
        choice.add_earlier_losers_of(&self.files[victim]);
        self.thin(&choice, victim).or_else(|error| {
            remove_copy(self.live);
            (self.warn)(format!("cannot thin {}: {error}", self.files[victim].path.display()));
            // On a full disk, deleting is the only way to make room.
            self.delete(&self.files[choice.least_missed().unwrap_or(victim)])
        })
    }

    /// Sizes are estimates, and leave out the files' headers. So what every rule is promised may not fit
    /// together, and then the shares shrink until the largest of the protected events have something to spare.
    fn choose(&self) -> Choice<'_> {
        let mut room = self.bounds.room;
        loop {
            let choice = Choice::among(&self.files, room);
            if choice.victim().is_some() || room == 0 {
                return choice;
            }
            room -= room.div_ceil(8);
        }
    }

    /// A file that a crash left behind after it had been joined into the next.
    fn already_joined(&self) -> Option<&Shelved> {
        let parts = || self.files.iter().filter_map(|file| file.part.as_ref());
        let is_joined = |part: &Part| parts().any(|other| other.supersedes(part));
        self.files.iter().find(|file| file.part.as_ref().is_some_and(is_joined))
    }

    fn delete(&self, file: &Shelved) -> io::Result<Step> {
        fs::remove_file(&file.path)?;
        let evicted = file.holdings.events();
        (self.warn)(format!(
            "deleted {} ({} bytes) to stay within --max-disk{}",
            file.path.display(),
            file.bytes,
            tally::in_words(", and with it ", &evicted)
        ));
        Ok(Step {
            bytes_written: 0,
            bytes_removed: file.bytes,
            events_evicted: evicted.iter().map(|rule| rule.events).sum(),
        })
    }

    fn thin<'a>(&'a self, choice: &Choice<'a>, victim: usize) -> io::Result<Step> {
        let file = &self.files[victim];
        // With nothing before it, an archive that is missing is no hole, so it needs no stand-in.
        if victim == 0 && choice.keeps_nothing_of(victim) {
            return self.delete(file);
        }
        let shortened = tally::shortened_in_words(&choice.shortened_in(file));
        let sources = &self.files[self.first_to_join(choice, victim)..=victim];
        let evicted = tally::evicted(sources, choice)?;
        let part = joined_part(sources, &evicted);

        let copy = create_hidden(self.live, COPY)?;
        let has_rows =
            thin::write(sources, choice, &|track| choice.wanted_after(victim, track), &part, &copy)?;
        copy.set_modified(file.modified)?;
        if has_rows {
            // Otherwise a power cut could leave the name with an empty file, and the evidence gone.
            copy.sync_data()?;
        }
        let bytes = copy.metadata()?.len();
        fs::rename(hidden_beside(self.live, COPY), &file.path)?;
        self.remove_joined(&sources[..sources.len() - 1], has_rows);
        self.stock.settle(&copy, choice);

        let bytes_removed = sources.iter().map(|source| source.bytes).sum();
        (self.warn)(format!(
            "thinned {} from {bytes_removed} to {bytes} bytes to stay within --max-disk{}{shortened}",
            file.path.display(),
            tally::in_words(": evicted ", &evicted)
        ));
        Ok(Step {
            bytes_written: bytes,
            bytes_removed,
            events_evicted: evicted.iter().map(|rule| rule.events).sum(),
        })
    }

    /// The oldest of the thinned files before `victim` that are to be joined with it.
    ///
    /// A file is taken only if it is at most twice the size of what has been gathered so far. So a byte is
    /// copied again only as its file grows by half, and the sizes of the files that remain fall by halves.
    fn first_to_join(&self, choice: &Choice, victim: usize) -> usize {
        let mut first = victim;
        let mut gathered = choice.bytes_kept_of(victim);
        while let Some(earlier) = first.checked_sub(1).map(|index| &self.files[index]) {
            let is_small =
                earlier.bytes <= 2 * gathered && earlier.bytes + gathered <= self.bounds.file_bytes;
            if !is_small || !earlier.is_thinned() || !earlier.is_directly_before(&self.files[first]) {
                break;
            }
            gathered += earlier.bytes;
            first -= 1;
        }
        first
    }

    /// One that cannot be removed now is known by its part, and is removed at the next step.
    fn remove_joined(&self, joined: &[Shelved], has_rows: bool) {
        let paths: Vec<&PathBuf> = joined.iter().map(|file| &file.path).collect();
        if has_rows && !paths.is_empty() {
            // The copy's new name must reach the disk before these removals do.
            let folder = self.live.parent().and_then(|folder| File::open(folder).ok());
            let _ = folder.map(|folder| folder.sync_data());
        }
        for path in paths {
            let _ = fs::remove_file(path);
        }
    }
}

/// The part that stands for all of `sources`, from which `evicted` goes now.
fn joined_part(sources: &[Shelved], evicted: &[Evicted]) -> Part {
    let parts: Vec<&Part> = sources.iter().filter_map(|source| source.part.as_ref()).collect();
    let earlier = parts.iter().flat_map(|part| &part.evicted);
    let evicted = tally::sum(earlier.chain(evicted));
    match (parts.first(), parts.last()) {
        (Some(oldest), Some(newest)) => Part {
            series: newest.series.clone(),
            first: oldest.first,
            last: newest.last,
            thinned: true,
            evicted,
        },
        // A file of the first release is a series by itself.
        _ => Part { series: series::new_id(), first: 0, last: 0, thinned: true, evicted },
    }
}
