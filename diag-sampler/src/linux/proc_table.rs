//! Counters that are the fields of a text file in `/proc`.
//!
//! The usual crates for these files build a map of owned names at each read. A track must not allocate, so each
//! source brings a small function that walks its file in place.

use std::ffi::CString;
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::backoff::Backoff;
use super::outages::{Outages, Unreadable};
use super::plan::Plan;
use super::reader::{Moment, Reader, Row, Verdict, Wanted};
use super::sysfs::c_path;
use crate::spelling::nearest;

const FIRST_ROOM_BYTES: usize = 32 << 10;

/// One number in a file. Its name is `group` and `name` together, as `Tcp` and `RetransSegs` are.
pub(crate) struct Field<'a> {
    pub group: &'a str,
    pub name: &'a str,
    pub value: u64,
}

/// Gives each field of a file's text to a function.
pub(crate) type Walk = fn(&str, &mut dyn FnMut(Field));

/// A file, and how to walk it.
#[derive(Clone, Copy)]
pub(crate) struct ProcTable {
    /// Its path within `/proc`.
    pub file: &'static str,
    pub walk: Walk,
    /// What the names of its counters have before those of its fields.
    pub prefix: &'static str,
    /// Whether its fields are 32-bit sums over its lines, of which there is one for each CPU that is online.
    pub has_a_line_for_each_cpu: bool,
}

impl ProcTable {
    /// `TRACEBACK_PROCFS` replaces `/proc`, for a container that mounts the host's elsewhere.
    fn path(&self) -> PathBuf {
        PathBuf::from(std::env::var_os("TRACEBACK_PROCFS").unwrap_or_else(|| "/proc".into())).join(self.file)
    }

    /// The names of its counters. A file that this kernel lacks has none.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        let text = std::fs::read_to_string(self.path()).unwrap_or_default();
        (self.walk)(&text, &mut |field| names.push(format!("{}{}{}", self.prefix, field.group, field.name)));
        names
    }

    /// Adds a reader for each of `tables` that has any of `counters`. The counters that none has are refused.
    pub fn add_all(tables: &[Self], plan: &mut Plan, counters: &[Wanted]) {
        let mut left: Vec<&Wanted> = counters.iter().collect();
        let mut known = Vec::new();
        for &table in tables {
            let names = table.names();
            let own: Vec<Wanted> =
                left.extract_if(.., |counter| names.contains(&counter.name)).cloned().collect();
            if let (Some(first), Ok(path)) = (own.first(), c_path(&table.path())) {
                plan.add_reader(first.column, TableReader::new(table, path, own));
            }
            known.extend(names);
        }
        for counter in left {
            if known.is_empty() {
                plan.refuse(counter, "this kernel does not keep such counters");
            } else {
                let near = nearest(&counter.name, known.iter().map(String::as_str));
                plan.refuse(counter, &format!("this kernel has none of that name; did you mean \"{near}\"?"));
            }
        }
    }
}

struct TableReader {
    table: ProcTable,
    path: CString,
    counters: Vec<Wanted>,
    /// It grows only if the file outgrows it.
    text: Vec<u8>,
    backoff: Backoff,
    /// Why a counter that has no value lacks it.
    cause: Unreadable,
    outages: Outages,
    /// One for each counter.
    splices: Vec<Splice>,
}

/// Keeps a sum over the CPUs going from where it was when one of them leaves or returns with its own count.
#[derive(Clone, Copy, Default)]
struct Splice {
    /// How many CPUs the latest sum had. It is 0 before the first.
    cpus: usize,
    latest: u32,
    shift: u32,
}

impl Splice {
    /// What is counted in the period of such a change is left out.
    fn go_on(&mut self, sum: u32, cpus: usize) -> u32 {
        if ![0, cpus].contains(&std::mem::replace(&mut self.cpus, cpus)) {
            self.shift = self.latest.wrapping_sub(sum);
        }
        self.latest = sum.wrapping_add(self.shift);
        self.latest
    }
}

impl TableReader {
    fn new(table: ProcTable, path: CString, counters: Vec<Wanted>) -> Self {
        let mut outages = Outages::default();
        counters.iter().for_each(|counter| outages.watch(counter.column, &counter.id));
        let text = vec![0; FIRST_ROOM_BYTES];
        let splices = vec![Splice::default(); counters.len()];
        Self {
            table,
            path,
            counters,
            splices,
            text,
            backoff: Backoff::default(),
            cause: Unreadable::Empty,
            outages,
        }
    }

    /// Returns the file's length.
    fn read_file(&mut self) -> Result<usize, Errno> {
        let file = rustix::fs::open(&self.path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
        let mut length = 0;
        loop {
            if length == self.text.len() {
                self.text.resize(2 * length, 0);
            }
            match rustix::io::read(&file, &mut self.text[length..])? {
                0 => return Ok(length),
                more => length += more,
            }
        }
    }

    fn fill(&mut self, length: usize, row: &mut Row) {
        let prefix = self.table.prefix;
        let text = str::from_utf8(&self.text[..length]).unwrap_or_default();
        let cpus = self.table.has_a_line_for_each_cpu.then(|| text.lines().count());
        (self.table.walk)(text, &mut |field| {
            let length = prefix.len() + field.group.len() + field.name.len();
            for (counter, splice) in
                self.counters.iter().zip(&mut self.splices).filter(|(it, _)| it.name.len() == length)
            {
                if counter.name[prefix.len()..].strip_prefix(field.group) == Some(field.name) {
                    row.set(
                        counter.column,
                        cpus.map_or(field.value, |cpus| splice.go_on(field.value as u32, cpus).into()),
                    );
                }
            }
        });
    }
}

impl Reader for TableReader {
    fn read(&mut self, moment: Moment, row: &mut Row) -> Verdict {
        if self.backoff.allows(moment) {
            match self.read_file() {
                Ok(length) => {
                    self.backoff.reset();
                    self.cause = Unreadable::Because("the kernel no longer lists it");
                    self.fill(length, row);
                }
                Err(errno) => {
                    self.backoff.note_failure(moment);
                    self.cause = Unreadable::Os(errno);
                }
            }
        }
        self.outages.note(moment, |column| (!row.has_value(column)).then_some(self.cause));
        Verdict::Keep
    }

    fn take_warning(&mut self) -> Option<String> {
        self.outages.take_warning()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpu_that_leaves_and_returns_with_its_count_is_no_fall_and_no_rise() {
        let mut splice = Splice::default();
        let readings = [(1500, 2), (1510, 2), (510, 1), (515, 1), (1515, 2), (1516, 2)];
        assert_eq!(readings.map(|(sum, cpus)| splice.go_on(sum, cpus)), [1500, 1510, 1510, 1515, 1515, 1516]);
    }
}
