//! Reads a text log's header, a line at a time. After the title, nearly every line is `key: value`:
//!
//! ```text
//! Configuration:
//!     Device: "mlx5_0"
//!     Sample history depth: 1024
//!     Diag sample period: 100000ns
//!     Data IDs: [
//!         {
//!             Name: "discards",
//!             Data ID: 0x1020000500000001
//!         },
//!     ]
//!     Rules: [
//!         {
//!             Name: "Drops",
//!             Data ID: 0x1020000500000001
//!             Comparison type: greater_than
//!             Comparison value: 0
//!         },
//!     ]
//! ```

use std::io::{self, BufRead};

use traceback_rows::MAX_COUNTERS;

use super::line::unquote;
use crate::contents::Contents;
use crate::header::{ConditionInfo, CounterInfo, Header, RuleInfo, Timestamps};
use crate::text::syntax::{PROGRAM, TITLE};

/// A header of the largest rules file has fewer lines.
const MAX_LINES: usize = 500_000;
/// It has fewer bytes too. Without this bound, a small gzip file could fill the memory with long names.
const MAX_BYTES: usize = 64 << 20;
/// A header that traceback wrote ends in so many empty lines, and has no others.
const CLOSING_EMPTY_LINES: usize = 2;

/// The part of the header that is being read. It decides what `Name` and `Data ID` lines describe.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Counters,
    Rules,
}

/// What came of one line of a header.
pub(super) enum Parsed {
    /// The header goes on.
    More,
    /// That was its last line.
    Done(Box<Header>),
}

/// The program that wrote a log.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    Traceback,
    /// It writes no line where samples are lost.
    Nvidia,
}

pub(super) struct HeaderParser {
    pub author: Author,
    /// What the lines so far have said.
    header: Header,
    section: Section,
    /// How many lines have come since the title.
    lines: usize,
    /// How many bytes those lines had.
    bytes: usize,
}

impl HeaderParser {
    /// Begins a header, if `line` is a title.
    pub fn start(line: &str) -> Option<Self> {
        let title = line.strip_prefix(TITLE)?;
        // NVIDIA's program does not name the form of its timestamps, and has only DOCA's.
        let timestamps = if title.contains("timestamps: ns") { Timestamps::Ns } else { Timestamps::Doca };
        let version = title.split(' ').find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        let header = Header { timestamps, version: version.unwrap_or("").to_owned(), ..Header::default() };
        let author = if title.starts_with(PROGRAM) { Author::Traceback } else { Author::Nvidia };
        Some(Self { author, header, section: Section::Counters, lines: 0, bytes: 0 })
    }

    /// Takes the next line. `None` if it cannot be part of a header, or ends one that breaks the limits.
    pub fn line(&mut self, line: &str) -> Option<Parsed> {
        self.bytes += line.len();
        if self.lines + 1 >= MAX_LINES || self.bytes > MAX_BYTES {
            return None;
        }
        self.lines += 1;
        let (key, value) = line.split_once(':').unwrap_or((line, ""));
        let key = key.trim();
        let value = value.trim();
        match key {
            "Device" => self.header.device = unquote(value).to_owned(),
            "Sample history depth" => self.header.depth = value.parse().ok()?,
            "Diag sample period" => self.header.period_ns = value.trim_end_matches("ns").parse().ok()?,
            "Rules" => self.section = Section::Rules,
            "]" if self.section == Section::Rules => {
                let header = std::mem::take(&mut self.header);
                return header.validated().map(Box::new).map(Parsed::Done);
            }
            "Configuration" | "Data IDs" | "{" | "}," | "}" | "]" | "" => {}
            _ => match self.section {
                Section::Counters => self.counter_field(key, value)?,
                Section::Rules => self.rule_field(key, value)?,
            },
        }
        Some(Parsed::More)
    }

    /// Takes a line of the list of counters, in which each `Name` begins another counter.
    fn counter_field(&mut self, key: &str, value: &str) -> Option<()> {
        let counters = &mut self.header.counters;
        match key {
            "Name" if counters.len() < MAX_COUNTERS => {
                counters.push(CounterInfo { name: unquote(value).to_owned(), ..CounterInfo::default() });
            }
            "Data ID" => counters.last_mut()?.id = value.to_owned(),
            _ => return None,
        }
        Some(())
    }

    /// Takes a line of the list of rules, in which each `Name` begins another rule, and each `Data ID`
    /// another of its conditions.
    fn rule_field(&mut self, key: &str, value: &str) -> Option<()> {
        match key {
            "Name" => {
                self.header.rules.push(RuleInfo { name: unquote(value).to_owned(), ..RuleInfo::default() });
            }
            "Data ID" => {
                let condition = ConditionInfo { counter: self.counter_with_id(value)?, ..Default::default() };
                self.header.rules.last_mut()?.conditions.push(condition);
            }
            "Comparison type" => {
                // Such a comparison looks back by the history's depth, unless a `Window` line follows.
                let looks_back = value.starts_with("differential") || value.starts_with("ratio");
                let window = looks_back.then_some(self.header.depth);
                let condition = self.latest_condition()?;
                condition.comparison = value.to_owned();
                condition.window = window;
            }
            "Comparison value" => self.latest_condition()?.threshold = value.to_owned(),
            "Window" => self.latest_condition()?.window = Some(value.parse().ok()?),
            "Min per" => self.latest_condition()?.min_per = Some(value.parse().ok()?),
            "Per" => self.latest_condition()?.per = Some(self.counter_with_id(value)?),
            _ => return None,
        }
        Some(())
    }

    fn counter_with_id(&self, id: &str) -> Option<usize> {
        self.header.counters.iter().position(|counter| counter.id == id)
    }

    fn latest_condition(&mut self) -> Option<&mut ConditionInfo> {
        self.header.rules.last_mut()?.conditions.last_mut()
    }
}

/// Judges a file by whether anything follows its header. A log of NVIDIA's program is foreign.
pub(crate) fn contents(mut file: impl BufRead) -> io::Result<Contents> {
    if !file.fill_buf()?.starts_with(format!("{TITLE}{PROGRAM}").as_bytes()) {
        return Ok(Contents::Foreign);
    }
    let mut empty_lines = 0;
    while empty_lines < CLOSING_EMPTY_LINES {
        match file.skip_until(b'\n')? {
            // A file whose header has no end is not understood, so it is safer to keep it.
            0 => return Ok(Contents::Evidence),
            1 => empty_lines += 1,
            _ => {}
        }
    }
    let has_ended = file.fill_buf()?.is_empty();
    Ok(if has_ended { Contents::HeaderOnly } else { Contents::Evidence })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_log_of_ours_that_ends_with_its_header_has_no_evidence() {
        let judge = |after_title: &str| contents(format!("{TITLE}{after_title}").as_bytes()).unwrap();
        assert_eq!(judge("DOCA 2.9\n\t]\n\n\n"), Contents::Foreign);
        assert_eq!(judge("traceback 0.1\n\t]\n\n\n"), Contents::HeaderOnly);
        assert_eq!(judge("traceback 0.1\n\t]\n\n\ntimestamp, c0\n"), Contents::Evidence);
        assert_eq!(judge("traceback 0.1\n\t]\n"), Contents::Evidence);
    }
}
