//! What a rules file means, with every default filled in and every unit converted.

/// A loaded rules file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleSet {
    /// Time between samples.
    pub period_ns: u64,
    /// The history holds twice this many rows.
    pub depth: u64,
    /// The columns of a row, in order.
    pub counters: Vec<Counter>,
    /// The rules, in the order in which they are judged.
    pub rules: Vec<Rule>,
    /// What loaded but looks unintended, such as an unknown key.
    pub warnings: Vec<String>,
}

/// One column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    /// The user's name for it.
    pub name: String,
    /// Its ID in canonical spelling.
    pub id: String,
    /// `None` where neither the catalogue nor the file says.
    pub kind: Option<Kind>,
    /// What it counts, such as `bytes`.
    pub unit: Option<String>,
}

/// How a column's values relate to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A running total.
    Counter,
    /// A level.
    Gauge,
}

/// Conditions that must all hold on one sample, and the runs that begin and end an event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The user's name for it.
    pub name: String,
    /// At least one.
    pub conditions: Vec<Condition>,
    /// Matches in a row that begin an event.
    pub begin_after: u64,
    /// Misses in a row that end it.
    pub end_after: u64,
    /// Sample numbers after an end in which the rule is not judged.
    pub cooldown: u64,
}

/// A test on one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// Index into [`RuleSet::counters`].
    pub column: usize,
    /// What is tested.
    pub test: Test,
    /// What it is compared with.
    pub threshold: u64,
}

/// A comparison. A `window` counts sample numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Test {
    /// `gt`: the value is above the threshold.
    Above,
    /// `lt`: the value is below it.
    Below,
    /// `inc_gt`: the value has risen by at least the threshold since the last match.
    Step,
    /// `dt_gt`: the rise over the window is above it.
    RiseAbove { window: u64 },
    /// `dt_lt`: the rise over the window is below it.
    RiseBelow { window: u64 },
    /// `ratio_gt`: the rise over that of column `per` is above `threshold / scale`.
    RatioAbove { window: u64, per: usize, min_per: u64, scale: u64 },
}

impl Test {
    /// How far back the test looks, if it does.
    pub fn window(self) -> Option<u64> {
        match self {
            Self::Above | Self::Below | Self::Step => None,
            Self::RiseAbove { window } | Self::RiseBelow { window } | Self::RatioAbove { window, .. } => {
                Some(window)
            }
        }
    }

    /// The name that the text log's header prints.
    pub fn log_name(self) -> &'static str {
        match self {
            Self::Above => "greater_than",
            Self::Below => "less_than",
            Self::Step => "incremental",
            Self::RiseAbove { .. } => "differential_greater_than",
            Self::RiseBelow { .. } => "differential_less_than",
            Self::RatioAbove { .. } => "ratio_greater_than",
        }
    }
}

impl Condition {
    /// The threshold in exact decimal digits.
    pub fn threshold_text(&self) -> String {
        match self.test {
            Test::RatioAbove { scale, .. } if scale > 1 => {
                let places = scale.ilog10() as usize;
                format!("{}.{:0places$}", self.threshold / scale, self.threshold % scale)
            }
            _ => self.threshold.to_string(),
        }
    }
}
