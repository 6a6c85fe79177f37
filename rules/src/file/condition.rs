//! Reads one condition: its column, its test and its threshold.

use super::column::ColumnFinder;
use super::decimal::{Decimal, Fraction, NotANumber, Rounding};
use super::derived::fault_of_quotient;
use super::findings::Findings;
use super::json::Object;
use super::rate::TypedRate;
use crate::{Condition, Derived, RuleSet, Test};

pub(super) const CONDITION_KEYS: [&str; 6] =
    ["data_id", "comparison_type", "comparison_value", "window", "per", "min_per"];
/// The keys that only `ratio_gt` uses.
const RATIO_KEYS: [&str; 2] = ["per", "min_per"];

pub(super) struct ConditionReader<'a> {
    /// The file's period, depth and counters. It has no rules yet.
    pub set: &'a RuleSet,
    pub columns: ColumnFinder<'a>,
}

/// What a condition tests.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Column(usize),
    Derived(&'a Derived),
    /// Its `data_id` is faulty.
    Unknown,
}

impl Subject<'_> {
    /// The column whose track it is on.
    pub fn column(self) -> Option<usize> {
        match self {
            Self::Column(column) => Some(column),
            Self::Derived(derived) => Some(derived.column),
            Self::Unknown => None,
        }
    }
}

impl<'a> ConditionReader<'a> {
    pub fn subject(&self, object: &Object, findings: &mut Findings) -> Subject<'a> {
        match self.columns.find_derived(self.set, object) {
            Some(derived) => Subject::Derived(derived),
            None => self.columns.find(object, "data_id", findings).map_or(Subject::Unknown, Subject::Column),
        }
    }

    /// Reads the condition on `subject` in `object`. If its test looks back, it does so by `window`.
    pub fn read(
        &self,
        object: &Object,
        subject: Subject,
        window: u64,
        findings: &mut Findings,
    ) -> Option<Condition> {
        let column = subject.column();
        let test = match subject {
            Subject::Derived(derived) => read_test_of_derived(object, derived, window, findings),
            _ => self.read_test(object, column, window, findings),
        };
        if test == Some(Test::Changed) {
            if object.has("comparison_value") {
                findings.warn(&object.path("comparison_value"), "ignored; changed has no threshold");
            }
            return Some(Condition { column: column?, test: Test::Changed, threshold: 0, rate: None });
        }
        let value = object.require("comparison_value", "1048576", findings)?;
        if let Some(Test::RatioAbove { window, per, min_per, .. }) = test {
            let Fraction { numerator, scale } = value.accept(ratio_threshold(&value.text()), findings)?;
            let test = Test::RatioAbove { window, per, min_per, scale };
            return Some(Condition { column: column?, test, threshold: numerator, rate: None });
        }
        if let Some(typed) = TypedRate::parse(&value.text()) {
            // A rate cannot be checked if the test or the column was faulty.
            return value.accept(self.with_rate(column?, test?, &typed), findings);
        }
        let threshold = value.accept(value.whole(), findings);
        Some(Condition { column: column?, test: test?, threshold: threshold?, rate: None })
    }

    /// A ratio's scale is left at 1, for its threshold to decide.
    fn read_test(
        &self,
        object: &Object,
        column: Option<usize>,
        window: u64,
        findings: &mut Findings,
    ) -> Option<Test> {
        let field = object.require("comparison_type", "\"dt_gt\"", findings)?;
        let test = match field.keyword().as_str() {
            "gt" | "greater_than" => Test::Above,
            "lt" | "less_than" => Test::Below,
            "inc_gt" | "incremental_greater_than" | "incremental" => Test::Step,
            "changed" => Test::Changed,
            "dt_gt" | "differential_greater_than" => Test::RiseAbove { window },
            "dt_lt" | "differential_less_than" => Test::RiseBelow { window },
            "ratio_gt" | "ratio_greater_than" => {
                let per = self.columns.find(object, "per", findings);
                if let Some(fault) =
                    column.zip(per).and_then(|(column, per)| fault_of_quotient(self.set, column, per))
                {
                    findings.fault(&object.path("per"), fault);
                }
                // A faulty `per` refuses the file, so column 0 only stands in until then.
                let per = per.unwrap_or(0);
                let min_per = read_min_per(object, findings).unwrap_or(1);
                return Some(Test::RatioAbove { window, per, min_per, scale: 1 });
            }
            _ => {
                return field.refuse(
                    "is not a comparison; use gt, lt, inc_gt, dt_gt, dt_lt, ratio_gt or changed",
                    findings,
                );
            }
        };
        for key in RATIO_KEYS {
            if object.has(key) {
                findings.warn(&object.path(key), "ignored; only ratio_gt uses it");
            }
        }
        Some(test)
    }

    /// The condition whose threshold is a rate.
    fn with_rate(&self, column: usize, test: Test, typed: &TypedRate) -> Result<Condition, String> {
        let window = test.window().ok_or("is not a plain number; only dt_gt and dt_lt take a rate")?;
        let window_ns = u128::from(window) * u128::from(self.set.period_of(column));
        // A whole rise is below a fractional bound exactly when it is below the bound's ceiling, and above
        // one exactly when it is above its floor.
        let rounding = if matches!(test, Test::RiseBelow { .. }) { Rounding::Up } else { Rounding::Down };
        let counter = &self.set.counters[column];
        let threshold = typed.rise(counter, window_ns, rounding)?;
        Ok(Condition { column, test, threshold, rate: Some(typed.exact(counter, rounding)?) })
    }
}

/// `gt` on a derived counter is a ratio of its totals over the window.
fn read_test_of_derived(
    object: &Object,
    derived: &Derived,
    window: u64,
    findings: &mut Findings,
) -> Option<Test> {
    let field = object.require("comparison_type", "\"gt\"", findings)?;
    if !matches!(field.keyword().as_str(), "gt" | "greater_than") {
        return field.refuse("is not for a derived counter; use gt", findings);
    }
    let min_per = read_min_per(object, findings).unwrap_or(1);
    Some(Test::RatioAbove { window, per: derived.per, min_per, scale: 1 })
}

fn read_min_per(object: &Object, findings: &mut Findings) -> Option<u64> {
    let field = object.get("min_per")?;
    match field.accept(field.whole(), findings)? {
        0 => field.refuse("is too small; use 1 or more", findings),
        min_per => Some(min_per),
    }
}

/// Reads a ratio such as `0.025` or `2.5%`.
fn ratio_threshold(text: &str) -> Result<Fraction, NotANumber> {
    let number = match TypedRate::parse(text) {
        Some(TypedRate { number, unit: "%" }) => number.shifted(-2),
        _ => Decimal::parse(text)?,
    };
    number.fraction()
}
