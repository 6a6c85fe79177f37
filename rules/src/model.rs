//! What a rules file means, with every default filled in and every unit converted.

use crate::Rate;

/// A slower track's history has at least this depth, so that a rule can see what was normal.
const LEAST_SCALED_DEPTH: u64 = 16;

/// A loaded rules file, or the part of one that a single track judges.
///
/// In a whole file, columns may have periods of their own, and each length counts the samples of the track that it
/// belongs to. [`RuleSet::split`] makes sets of one period, which are what an evaluator takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuleSet {
    /// The time between samples.
    pub period_ns: u64,
    /// The longest window, in samples. The history holds twice this many rows.
    pub depth: u64,
    /// The columns of a row, in order.
    pub counters: Vec<Counter>,
    /// The counters that are worked out from two columns when a recording is read.
    pub derived: Vec<Derived>,
    /// The rules, in the order in which they are judged.
    pub rules: Vec<Rule>,
    /// What loaded but looks unintended, such as an unknown key.
    pub warnings: Vec<String>,
}

impl RuleSet {
    /// The time between the samples of `column`.
    pub fn period_of(&self, column: usize) -> u64 {
        self.counters.get(column).and_then(|counter| counter.period_ns).unwrap_or(self.period_ns)
    }

    /// The depth of a track with this period, which covers the same time as the file's own.
    pub fn depth_at(&self, period_ns: u64) -> u64 {
        if period_ns == self.period_ns {
            return self.depth;
        }
        let span_ns = u128::from(self.depth) * u128::from(self.period_ns);
        let depth = u64::try_from(span_ns.div_ceil(period_ns.max(1).into())).unwrap_or(u64::MAX);
        depth.max(LEAST_SCALED_DEPTH)
    }

    /// Of the `columns` of a rule, the one on whose track the rule is judged. That is the first of the fastest,
    /// and a device's own comes before a host-wide one, so that the rule is judged for each device.
    pub fn home_among(&self, columns: impl Iterator<Item = usize>) -> Option<usize> {
        let is_host_wide = |column: usize| self.counters.get(column).is_some_and(|it| it.origin.is_host_wide);
        columns.min_by_key(|&column| (is_host_wide(column), self.period_of(column)))
    }

    /// The period that the runs of `rule` are counted in.
    pub fn period_of_rule(&self, rule: &Rule) -> u64 {
        let home = self.home_among(rule.conditions.iter().map(|condition| condition.column));
        home.map_or(self.period_ns, |column| self.period_of(column))
    }
}

/// One column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counter {
    /// The user's name for it.
    pub name: String,
    /// Its ID in canonical spelling.
    pub id: String,
    /// Whether it is a total or a level. It is `None` where neither the catalogue nor the file says.
    pub kind: Option<Kind>,
    /// What it counts, such as `bytes`.
    pub unit: Option<String>,
    /// How many bits wide the file says that it is. A total wraps to 0 past that width.
    pub bits: Option<u32>,
    /// The time between its samples, unless that is the set's.
    pub period_ns: Option<u64>,
    /// Whether the file states that period, so that nothing may change it.
    pub is_period_stated: bool,
    /// Whether it is left out, with its rules, where a device lacks it.
    pub is_optional: bool,
    /// What the catalogue says of how it is read.
    pub origin: Origin,
}

/// How a counter is read, as far as that decides its track.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Counters of one owner and period share a track if this is the same.
    pub reader: &'static str,
    /// Whether it belongs to the host, and not to a device.
    pub is_host_wide: bool,
    /// Whether its ID stands for every counter that matches it.
    pub is_pattern: bool,
    /// Its period where the file states none.
    pub pace: Pace,
    /// For a derived counter of the catalogue, what it is worked out from.
    pub quotient: Option<Quotient>,
}

/// A source's default period. None is ever shorter than the file's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// The file's period.
    #[default]
    OfFile,
    /// The file's period and no other, because the device samples all such counters together.
    OfHardware,
    /// So many nanoseconds in a file that has hardware counters too, and otherwise the file's period.
    BesideHardware(u64),
    /// So many nanoseconds.
    Every(u64),
}

/// The IDs of the two totals whose rises a derived counter divides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quotient {
    /// The one that is divided.
    pub dividend: String,
    /// The one that it is divided by.
    pub divisor: String,
}

/// A level that is the rise of one column over that of another, such as a mean latency.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Derived {
    /// The user's name for it.
    pub name: String,
    /// Its ID in the catalogue. It is empty for one that the file defines.
    pub id: String,
    /// The index of the column that is divided.
    pub column: usize,
    /// The index of the column that it is divided by, which is on the same track.
    pub per: usize,
    /// The unit of the quotient. A share has [`Derived::SHARE_UNIT`].
    pub unit: Option<String>,
}

impl Derived {
    /// Parts in a million. Values are whole numbers, and a whole percent would be too coarse.
    pub const SHARE_UNIT: &str = "ppm";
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The user's name for it.
    pub name: String,
    /// What must hold. There is at least one condition, and events report the measure of the first.
    pub conditions: Vec<Condition>,
    /// How many matches on end begin an event.
    pub begin_after: u64,
    /// How many misses on end close the event.
    pub end_after: u64,
    /// For how many sample numbers after an end the rule is not judged.
    pub cooldown: u64,
    /// How it stands to rules on other tracks. Only [`RuleSet::split`] sets this.
    pub join: Join,
}

/// A rule whose conditions lie on several tracks is cut into a *part* for each condition on another track, and
/// the rest, which awaits those.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Join {
    /// All its conditions are here.
    #[default]
    Whole,
    /// It is one condition of a rule on another track. It has no events, and its name is its key.
    Part,
    /// It matches only while all of these do too.
    Awaits(Vec<Awaited>),
}

/// A condition on another track.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Awaited {
    /// The name of the [part](Join::Part) that judges it.
    pub key: String,
    /// The condition in words.
    pub words: String,
}

impl Rule {
    /// The conditions on other tracks that it awaits.
    pub fn awaited(&self) -> &[Awaited] {
        if let Join::Awaits(awaited) = &self.join { awaited } else { &[] }
    }
}

/// A test on one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// The column's index in [`RuleSet::counters`].
    pub column: usize,
    /// What is tested.
    pub test: Test,
    /// What the value, the rise or the ratio is compared with.
    pub threshold: u64,
    /// For a `dt_gt` or `dt_lt` whose threshold was written as a rate, that rate. It is what the rise is held
    /// against, over the real time between two readings. `threshold` is then its rise in a nominal window.
    pub rate: Option<Rate>,
}

/// How a condition compares a column with its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// `gt`: the value is above the threshold.
    Above,
    /// `lt`: the value is below the threshold.
    Below,
    /// `inc_gt`: the value has risen by at least the threshold since the last match.
    Step,
    /// `changed`: the value differs from the one before it. There is no threshold.
    Changed,
    /// `dt_gt`: the rise over the window is above the threshold.
    RiseAbove {
        /// How many sample numbers back the rise starts.
        window: u64,
    },
    /// `dt_lt`: the rise over the window is below the threshold.
    RiseBelow {
        /// How many sample numbers back the rise starts.
        window: u64,
    },
    /// `ratio_gt`: the rise over that of column `per` is above `threshold / scale`.
    RatioAbove {
        /// How many sample numbers back both rises start.
        window: u64,
        /// The divisor's index in [`RuleSet::counters`].
        per: usize,
        /// The least rise of the divisor that gives a verdict. It is at least 1.
        min_per: u64,
        /// The power of ten that makes the threshold whole: 0.025 is 25 with a scale of 1000.
        scale: u64,
    },
}

impl Test {
    /// How far back the test looks, if it does.
    pub fn window(self) -> Option<u64> {
        match self {
            Self::Above | Self::Below | Self::Step | Self::Changed => None,
            Self::RiseAbove { window } | Self::RiseBelow { window } | Self::RatioAbove { window, .. } => {
                Some(window)
            }
        }
    }

    /// The column whose rise a ratio divides by. Other tests have none.
    pub fn divisor(self) -> Option<usize> {
        match self {
            Self::RatioAbove { per, .. } => Some(per),
            _ => None,
        }
    }

    /// The name that the text log's header prints.
    pub fn log_name(self) -> &'static str {
        match self {
            Self::Above => "greater_than",
            Self::Below => "less_than",
            Self::Step => "incremental",
            Self::Changed => "changed",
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
