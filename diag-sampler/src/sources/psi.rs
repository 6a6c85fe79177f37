//! `psi:cpu_some` and the like: for how long some tasks, or all of them, were stalled for want of a resource.

use super::facts::Facts;
use super::kind::NameError;
use super::listing::{Listing, NamedDevice};
use crate::linux::{Field, Plan, ProcTable, Wanted};
use crate::source::SourceError;

const TABLES: [ProcTable; 4] = [
    ProcTable { file: "pressure/cpu", walk, prefix: "cpu_", has_a_line_for_each_cpu: false },
    ProcTable { file: "pressure/memory", walk, prefix: "memory_", has_a_line_for_each_cpu: false },
    ProcTable { file: "pressure/io", walk, prefix: "io_", has_a_line_for_each_cpu: false },
    ProcTable { file: "pressure/irq", walk, prefix: "irq_", has_a_line_for_each_cpu: false },
];

/// A line is `some avg10=0.00 avg60=0.00 avg300=0.00 total=123`.
fn walk(text: &str, take: &mut dyn FnMut(Field)) {
    for (name, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
        if let Some(value) = rest.split_once("total=").and_then(|(_, total)| total.trim().parse().ok()) {
            take(Field { group: "", name, value });
        }
    }
}

pub(super) fn parse(name: &str) -> Result<String, NameError> {
    let name = name.to_lowercase();
    if TABLES.iter().any(|table| matches!(name.strip_prefix(table.prefix), Some("some" | "full"))) {
        return Ok(name);
    }
    let fault = "is not known; write cpu, memory, io or irq, and then _some or _full, as in \"psi:cpu_some\"";
    Err(NameError::Malformed(fault.to_owned()))
}

pub(super) fn facts(_name: &str) -> Facts {
    Facts::total(Some("us"))
}

pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    Listing::of_host(device, || TABLES.iter().flat_map(ProcTable::names).collect())
}

pub(super) fn add(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    ProcTable::add_all(&TABLES, plan, counters);
    Ok(())
}
