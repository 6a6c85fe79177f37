//! Tells the observer of a file's damage and of its reader's remarks, once however many passes meet it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use super::holes;
use crate::locking::lock;
use crate::observer::{Damage, Observer, Warning};

/// A file's damaged places past this many are only counted.
const MAX_REPORTED_PLACES: u64 = 20;

/// What the observer has been told of one file.
#[derive(Debug, Default)]
pub struct Told(Mutex<HashSet<Topic>>);

#[derive(Debug, PartialEq, Eq, Hash)]
enum Topic {
    Place { offset: u64 },
    NumberOfPlaces,
    Hole,
    Remark(String),
}

impl Told {
    /// Returns whether this is the first time that `topic` comes up.
    fn is_news(&self, topic: Topic) -> bool {
        lock(&self.0).insert(topic)
    }
}

/// The damage that one pass meets in one file.
pub struct DamageReport<'a> {
    path: &'a Path,
    told: &'a Told,
    observer: &'a dyn Observer,
    places: u64,
}

impl<'a> DamageReport<'a> {
    pub fn new(path: &'a Path, told: &'a Told, observer: &'a dyn Observer) -> Self {
        Self { path, told, observer, places: 0 }
    }

    /// Counts a damaged place, and reports it if it is among the file's first.
    pub fn add(&mut self, damage: Damage) {
        self.places += 1;
        if self.places <= MAX_REPORTED_PLACES {
            self.report(damage);
        }
    }

    /// Reports a damaged place, however many came before it.
    pub fn report(&self, damage: Damage) {
        if self.told.is_news(Topic::Place { offset: damage.offset() }) {
            self.observer.warning(&Warning::Damaged { path: self.path.to_owned(), damage });
        }
    }

    /// Reports that a file seems to be missing between the one at `earlier` and this one.
    pub fn report_hole_after(&self, earlier: &Path) {
        if self.told.is_news(Topic::Hole) {
            self.observer.warning(&holes::warning(earlier, self.path, None));
        }
    }

    /// Passes on what the file's reader has assumed or skipped.
    pub fn remark(&self, remarks: Vec<String>) {
        for remark in remarks {
            // A remark may quote the file, whose text must not steer a terminal.
            let what = remark.replace(char::is_control, " ");
            if self.told.is_news(Topic::Remark(remark)) {
                self.observer.warning(&Warning::Remark { path: self.path.to_owned(), what });
            }
        }
    }

    /// Reports how many places there were, if that is more than were reported one by one.
    pub fn report_number(&self) {
        if self.places > MAX_REPORTED_PLACES && self.told.is_news(Topic::NumberOfPlaces) {
            self.observer.warning(&Warning::MuchDamaged { path: self.path.to_owned(), places: self.places });
        }
    }
}
