//! Metrics in Prometheus's terms, before they are written as text or as a protocol's messages.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Counter,
    Gauge,
    Histogram,
}

/// All series of one metric.
pub struct Family {
    pub name: String,
    pub help: String,
    pub kind: Kind,
    pub series: Vec<Series>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Label {
    pub name: String,
    pub value: String,
}

impl Label {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.to_owned() }
    }
}

/// No two of its labels have the same name, and no other series of its family has the same labels.
pub struct Series {
    pub own_labels: Vec<Label>,
    /// The device and the user's labels, which many series share.
    pub common_labels: Arc<[Label]>,
    pub value: Value,
}

impl Series {
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        self.own_labels.iter().chain(self.common_labels.iter())
    }
}

pub enum Value {
    Number(Number),
    Distribution(Distribution),
}

#[derive(Clone, Copy)]
pub enum Number {
    Whole(u64),
    Real(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Whole(whole) => whole.fmt(out),
            Self::Real(real) => real.fmt(out),
        }
    }
}

impl From<u64> for Value {
    fn from(whole: u64) -> Self {
        Self::Number(Number::Whole(whole))
    }
}

impl From<f64> for Value {
    fn from(real: f64) -> Self {
        Self::Number(Number::Real(real))
    }
}

/// The value of a histogram.
pub struct Distribution {
    /// Their bounds rise, and are finite.
    pub buckets: Vec<Bucket>,
    pub count: u64,
    pub sum: f64,
}

pub struct Bucket {
    pub bound: f64,
    /// The bound as its `le` label has it. Queries match this as text.
    pub label: String,
    /// How many observations were at most the bound.
    pub at_most: u64,
}

/// One number with its name and labels. A histogram has one for each bucket, and a sum and a count.
pub struct Line<'a> {
    pub name: &'a str,
    pub value: Number,
    bound: Option<Label>,
    series: &'a Series,
}

impl Line<'_> {
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        self.series.own_labels.iter().chain(&self.bound).chain(self.series.common_labels.iter())
    }
}

impl Family {
    pub fn for_each_line(&self, mut take: impl FnMut(Line)) {
        let [bucket_name, sum_name, count_name] =
            ["bucket", "sum", "count"].map(|part| format!("{}_{part}", self.name));
        for series in &self.series {
            let mut give = |name, bound: Option<&str>, value| {
                take(Line { name, value, bound: bound.map(|bound| Label::new("le", bound)), series });
            };
            match &series.value {
                Value::Number(number) => give(&self.name, None, *number),
                Value::Distribution(Distribution { buckets, count, sum }) => {
                    for bucket in buckets {
                        give(&bucket_name, Some(&bucket.label), Number::Whole(bucket.at_most));
                    }
                    give(&bucket_name, Some("+Inf"), Number::Whole(*count));
                    give(&sum_name, None, Number::Real(*sum));
                    give(&count_name, None, Number::Whole(*count));
                }
            }
        }
    }
}
