//! `softnet:NAME`: what the kernel's receive path did, summed over the CPUs.

use super::facts::Facts;
use super::kind::NameError;
use super::listing::{Listing, NamedDevice};
use super::widths;
use crate::linux::{Field, Plan, ProcTable, Wanted};
use crate::source::SourceError;

/// The first columns of the file, which has a line of hexadecimal numbers for each CPU.
const NAMES: [&str; 3] = ["processed", "dropped", "time_squeeze"];
const TABLES: [ProcTable; 1] =
    [ProcTable { file: "net/softnet_stat", walk, prefix: "", has_a_line_for_each_cpu: true }];

/// Each CPU's count wraps at 32 bits. So does their sum here, which makes that one ordinary wrapping counter.
fn walk(text: &str, take: &mut dyn FnMut(Field)) {
    let mut sums = [0u32; NAMES.len()];
    for line in text.lines() {
        for (sum, digits) in sums.iter_mut().zip(line.split_ascii_whitespace()) {
            let Ok(count) = u32::from_str_radix(digits, 16) else { return };
            *sum = sum.wrapping_add(count);
        }
    }
    for (name, sum) in NAMES.into_iter().zip(sums).filter(|_| !text.is_empty()) {
        take(Field { group: "", name, value: sum.into() });
    }
}

pub(super) fn parse(name: &str) -> Result<String, NameError> {
    Some(name.to_lowercase()).filter(|name| NAMES.contains(&name.as_str())).ok_or(NameError::Unknown)
}

pub(super) fn facts(name: &str) -> Facts {
    let unit = if name == "time_squeeze" { "events" } else { "packets" };
    Facts { width: Some(widths::WRAPPING_U32), ..Facts::total(Some(unit)) }
}

pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    Listing::of_host(device, || TABLES.iter().flat_map(ProcTable::names).collect())
}

pub(super) fn add(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    ProcTable::add_all(&TABLES, plan, counters);
    Ok(())
}
