//! Reads a rules file into a [`RuleSet`].
//!
//! [`syntax`] turns the bytes into JSON, which [`json`] hands out field by field. This file reads the top
//! level; [`counters`], [`derived`] and [`periods`] the columns; and [`rule`] and [`condition`] each rule.
//!
//! Reading goes on after a fault, so that the user learns of all of them at once. A function that takes
//! [`Findings`] records its faults there, and returns `None` or a stand-in. A function that returns a
//! `Result` gives the end of a sentence about the field's value, such as "is negative; use a number from 0
//! up".

mod column;
mod condition;
mod context;
mod counters;
mod decimal;
mod derived;
mod findings;
mod json;
mod load;
mod periods;
mod places;
mod rate;
mod rule;
mod syntax;

use traceback_rows::Layout;

use crate::RuleSet;
use column::ColumnFinder;
use condition::ConditionReader;
pub use context::{Columns, Context, Options, PeriodOf, SuppliedColumn};
use findings::Findings;
pub use findings::Refusal;
use json::{Field, Object};
pub use load::FileError;
pub use places::threshold_places;
use rule::Scale;
pub use syntax::{MAX_FILE_BYTES, decode_text};

const TOP_KEYS: [&str; 4] = ["diag_sample_period_ns", "sample_history_depth", "data-ids", "rules"];
pub(crate) const MAX_RULES: usize = 4096;
const MAX_PERIOD_NS: u64 = 3_600_000_000_000;
const MAX_HISTORY_BYTES: u64 = 2 << 30;
/// This stands in for a faulty period, depth or window, so that the rules' own faults are found in the same pass.
/// It is the least that each can be, so a rate that is too large with it is too large with the true value.
const STAND_IN: u64 = 1;

impl RuleSet {
    /// Reads the bytes of a rules file.
    pub fn parse(bytes: &[u8], context: Context) -> Result<Self, Refusal> {
        let json = syntax::parse(bytes)?;
        let mut findings = Findings::default();
        let set = read_set(&Field::top(&json), context, &mut findings);
        let Findings { faults, warnings, .. } = findings;
        match set {
            Some(set) if faults.is_empty() => Ok(Self { warnings, ..set }),
            _ => Err(Refusal { faults, warnings }),
        }
    }
}

fn read_set(top: &Field, context: Context, findings: &mut Findings) -> Option<RuleSet> {
    let top = top.object(&TOP_KEYS, findings)?;
    let period_ns = read_period(&top, findings);
    let faults_before_counters = findings.faults.len();
    let counters::Declared { mut counters, derived } = counters::read(&top, context, findings);
    let period_in_file = period_ns;
    let period_ns = context.options.period_ns.or(period_ns).map(|ns| ns.clamp(1, MAX_PERIOD_NS));
    periods::settle(&mut counters, period_in_file, period_ns, context.options, findings);
    let counters_have_faults = findings.faults.len() > faults_before_counters;
    let depth = read_depth(&top, Layout::plain(counters.len()), findings);
    let scale = Scale { period_ns, depth };
    let set = RuleSet {
        period_ns: period_ns.unwrap_or(STAND_IN),
        depth: depth.unwrap_or(STAND_IN),
        counters,
        derived,
        ..RuleSet::default()
    };
    derived::check_tracks(&set, findings);

    let columns = ColumnFinder::new(&set.counters, context, counters_have_faults);
    let reader = ConditionReader { set: &set, columns };
    let fields = rule_fields(&top, context.options, findings);
    let rules = fields.iter().filter_map(|field| rule::read(field, &reader, scale, findings)).collect();
    Some(RuleSet { rules, ..set })
}

fn read_period(top: &Object, findings: &mut Findings) -> Option<u64> {
    let field = top.require("diag_sample_period_ns", "100000", findings)?;
    let period_ns = field.accept(field.whole(), findings)?;
    if !(1..=MAX_PERIOD_NS).contains(&period_ns) {
        return field
            .refuse("is out of range; the period is from 1 ns to one hour (3600000000000)", findings);
    }
    Some(period_ns)
}

fn read_depth(top: &Object, layout: Layout, findings: &mut Findings) -> Option<u64> {
    let field = top.require("sample_history_depth", "10000", findings)?;
    let depth = field.accept(field.whole(), findings)?;
    if depth == 0 {
        return field.refuse("is too small; the depth is at least 1", findings);
    }
    // The history holds twice the depth.
    if depth > MAX_HISTORY_BYTES / (2 * layout.row_bytes()) {
        return field.refuse("is too large: all buffers together may take 2 GiB; lower it", findings);
    }
    Some(depth)
}

fn rule_fields<'a>(top: &Object<'a>, options: Options, findings: &mut Findings) -> Vec<Field<'a>> {
    let list =
        if options.rules_optional { top.get("rules") } else { top.require("rules", "[...]", findings) };
    list.and_then(|list| list.list(MAX_RULES, "rules", findings)).unwrap_or_default()
}
