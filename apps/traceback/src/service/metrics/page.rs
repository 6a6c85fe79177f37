//! Writes Prometheus's text format. Writing to a `String` cannot fail, so those results are ignored.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use traceback_engine::{Latency, RunInfo};

/// The label names that our own series use, which a user's label may not take.
const OWN_LABELS: [&str; 6] = ["rule", "cause", "counter", "le", "quantile", "device"];

/// A family of series.
#[derive(Clone, Copy)]
pub struct Metric<'a> {
    /// Its name, without the `traceback_` that all of them start with.
    name: &'a str,
    /// Its Prometheus type.
    kind: &'static str,
    help: &'a str,
}

impl<'a> Metric<'a> {
    pub fn counter(name: &'a str, help: &'a str) -> Self {
        Self { name, kind: "counter", help }
    }

    pub fn gauge(name: &'a str, help: &'a str) -> Self {
        Self { name, kind: "gauge", help }
    }
}

/// A value, and what has brought it about.
pub struct Caused {
    pub cause: &'static str,
    pub value: f64,
}

/// The text of `/metrics`, as it grows.
pub struct Page {
    text: String,
    /// The labels that every series has, as they stand between its braces.
    common_labels: String,
    /// Those of the recorder as a whole.
    own_labels: String,
    /// The metric of the latest heading, which may be followed by the series of several devices.
    latest_metric: String,
}

impl Page {
    /// An empty page, whose series will all have the run's device and labels.
    pub fn new(device: &str, labels: &BTreeMap<String, String>) -> Self {
        let own_labels = label_pairs(device, labels);
        Self {
            text: String::new(),
            common_labels: own_labels.clone(),
            own_labels,
            latest_metric: String::new(),
        }
    }

    /// The series that `write` adds have the device and the labels of `run`.
    pub fn about(&mut self, run: &RunInfo, write: impl FnOnce(&mut Self)) {
        self.common_labels = label_pairs(run.device(), run.labels());
        write(self);
        self.common_labels.clone_from(&self.own_labels);
    }

    /// Adds a metric that has one series.
    pub fn single(&mut self, metric: Metric, value: impl Display) {
        self.heading(metric);
        self.series(metric.name, value);
    }

    /// Adds a metric that has a series for each value of `label`.
    ///
    /// The series come as a map because a repeated one would fail the whole scrape.
    pub fn by_label(&mut self, metric: Metric, label: &str, series: &BTreeMap<&str, u64>) {
        self.heading(metric);
        for (label_value, value) in series {
            self.labelled_series(metric.name, &label_pair(label, label_value), value);
        }
    }

    /// Adds a metric that has a series for each rule, which also names a cause.
    pub fn by_rule_and_cause(&mut self, metric: Metric, series: &BTreeMap<&str, Caused>) {
        self.heading(metric);
        for (rule, Caused { cause, value }) in series {
            let labels = format!("{},{}", label_pair("rule", rule), label_pair("cause", cause));
            self.labelled_series(metric.name, &labels, value);
        }
    }

    /// Adds a histogram in seconds.
    pub fn histogram(&mut self, name: &str, help: &str, latency: &Latency) {
        self.heading(Metric { name, kind: "histogram", help });
        let bucket = format!("{name}_bucket");
        for (bound, count) in &latency.buckets {
            self.labelled_series(&bucket, &label_pair("le", &bound.as_secs_f64().to_string()), count);
        }
        self.labelled_series(&bucket, &label_pair("le", "+Inf"), latency.count);
        self.series(&format!("{name}_sum"), latency.total.as_secs_f64());
        self.series(&format!("{name}_count"), latency.count);
    }

    pub fn into_text(self) -> String {
        self.text
    }

    fn heading(&mut self, Metric { name, kind, help }: Metric) {
        if self.latest_metric == name {
            return;
        }
        name.clone_into(&mut self.latest_metric);
        let _ = writeln!(self.text, "# HELP traceback_{name} {help}");
        let _ = writeln!(self.text, "# TYPE traceback_{name} {kind}");
    }

    fn series(&mut self, name: &str, value: impl Display) {
        let _ = writeln!(self.text, "traceback_{name}{{{}}} {value}", self.common_labels);
    }

    fn labelled_series(&mut self, name: &str, own_label: &str, value: impl Display) {
        let _ = writeln!(self.text, "traceback_{name}{{{own_label},{}}} {value}", self.common_labels);
    }
}

/// `name="value"`, with the value escaped.
fn label_pair(name: &str, value: &str) -> String {
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("{name}=\"{escaped}\"")
}

/// A user's key as a name that Prometheus allows and that none of our own labels has.
fn label_name(key: &str) -> String {
    let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let starts_with_letter = name.starts_with(|first: char| first.is_ascii_alphabetic());
    if starts_with_letter && !OWN_LABELS.contains(&name.as_str()) { name } else { format!("label_{name}") }
}

fn label_pairs(device: &str, users: &BTreeMap<String, String>) -> String {
    let mut labels: BTreeMap<String, &str> = BTreeMap::new();
    for (key, value) in users {
        // Two keys may come to the same name, and a series cannot have one twice.
        let mut name = label_name(key);
        while labels.contains_key(&name) {
            name.push('_');
        }
        labels.insert(name, value);
    }
    labels.insert("device".to_owned(), device);
    labels.iter().map(|(name, value)| label_pair(name, value)).collect::<Vec<_>>().join(",")
}
