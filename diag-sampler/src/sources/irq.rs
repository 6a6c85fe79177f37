//! `irq:NAME`: how often a kind of soft interrupt has run, such as `NET_RX`, summed over the CPUs.

use super::facts::Facts;
use super::kind::NameError;
use super::listing::{Listing, NamedDevice};
use super::widths;
use crate::linux::{Field, Plan, ProcTable, Wanted};
use crate::source::SourceError;

const TABLES: [ProcTable; 1] =
    [ProcTable { file: "softirqs", walk, prefix: "", has_a_line_for_each_cpu: false }];

/// A line is `NET_RX: 12 34`. Each CPU's count wraps at 32 bits, and so does their sum here.
fn walk(text: &str, take: &mut dyn FnMut(Field)) {
    for (name, counts) in text.lines().filter_map(|line| line.split_once(':')) {
        let mut counts = counts.split_ascii_whitespace();
        if let Some(sum) = counts.try_fold(0u32, |sum, count| Some(sum.wrapping_add(count.parse().ok()?))) {
            take(Field { group: "", name: name.trim(), value: sum.into() });
        }
    }
}

pub(super) fn parse(name: &str) -> Result<String, NameError> {
    Ok(name.to_uppercase())
}

pub(super) fn facts(_name: &str) -> Facts {
    Facts { width: Some(widths::WRAPPING_U32), ..Facts::total(Some("events")) }
}

pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    Listing::of_host(device, || TABLES.iter().flat_map(ProcTable::names).collect())
}

pub(super) fn add(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    ProcTable::add_all(&TABLES, plan, counters);
    Ok(())
}
