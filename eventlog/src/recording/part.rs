//! A file's place among the files that were written to one path, and what has been evicted from it.
//!
//! Names cannot give the order of those files, because every rotation changes them all. So each file says
//! which *part* of its *series* it is. The numbers go on across restarts, and a step in them is a hole.
//!
//! ```text
//! events.tbr.3   parts 0 to 6, thinned   what eviction has left of seven files
//! events.tbr.2   part 7
//! events.tbr.1   part 8, only a header   a quiet run does not use up its number
//! events.tbr     part 8
//! ```

use std::io;

use serde::{Deserialize, Serialize};

use super::read_at::ReadAt;
use super::record::{self, Label, kind};
use super::scanner::{Scanned, Scanner};
use crate::header::defuse;

/// The payload of a Part record, which comes before a file's first Notes or Rows record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    /// An ID that is the same in all files of the series.
    pub series: String,
    /// The number of the first part that this file stands for.
    pub first: u64,
    /// The number of the last. It is `first` unless thinned files have been joined.
    pub last: u64,
    /// Whether eviction wrote this file, from the captures that it kept of those parts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub thinned: bool,
    /// The events that eviction has taken out of those parts, by rule.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evicted: Vec<Evicted>,
}

/// Events of one rule that were evicted, markers and all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evicted {
    /// The rule's name.
    pub rule: String,
    /// How many events.
    pub events: u64,
    /// The host's UTC when the first of them was detected, in nanoseconds since 1970.
    pub first_utc_ns: u64,
    /// The same for the last of them.
    pub last_utc_ns: u64,
}

impl Part {
    /// What a recording says of itself. `None` for one that is no part of a series, such as an export or a
    /// file of the first release, and where the record is damaged or not yet written.
    pub fn of(file: impl ReadAt) -> io::Result<Option<Self>> {
        let mut scanner = Scanner::new(file);
        loop {
            match scanner.scan()? {
                Scanned::Record(Label { kind: kind::PART, .. }) => return Ok(Self::parse(scanner.payload())),
                Scanned::Record(Label { kind: kind::NOTES | kind::ROWS, .. })
                | Scanned::Cut
                | Scanned::End => {
                    return Ok(None);
                }
                Scanned::Record(_) | Scanned::Damaged => {}
            }
        }
    }

    fn parse(payload: &[u8]) -> Option<Self> {
        let mut part: Self = serde_json::from_slice(payload).ok()?;
        for evicted in &mut part.evicted {
            defuse(&mut evicted.rule);
        }
        (part.first <= part.last).then_some(part)
    }

    /// Whether `other` is a thinned file that has been joined into this one. It is deleted directly after
    /// that, so only a reader that looks in between, or a crash, finds both.
    pub fn supersedes(&self, other: &Self) -> bool {
        let covers = self.first <= other.first && other.last < self.last;
        self.thinned && other.thinned && self.series == other.series && covers
    }

    /// The whole record.
    pub fn record(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        record::put(&mut bytes, 0, kind::PART, &serde_json::to_vec(self).unwrap_or_default());
        bytes
    }
}
