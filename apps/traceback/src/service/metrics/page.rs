//! Gathers the metrics, and gives each series its device and the user's labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use traceback_engine::RunInfo;

use crate::families::{Family, Kind, Label, Series, Value};

/// A user's label never has one of these names. It gives way to any other of ours only on the series that have both,
/// so that a new metric changes no old one.
const RESERVED_LABELS: [&str; 6] = ["rule", "cause", "counter", "le", "quantile", "device"];

/// A family of series.
#[derive(Clone, Copy)]
pub struct Metric<'a> {
    /// Its name, without the `traceback_` that all of them start with.
    name: &'a str,
    kind: Kind,
    help: &'a str,
}

impl<'a> Metric<'a> {
    pub const fn counter(name: &'a str, help: &'a str) -> Self {
        Self { name, kind: Kind::Counter, help }
    }

    pub const fn gauge(name: &'a str, help: &'a str) -> Self {
        Self { name, kind: Kind::Gauge, help }
    }

    pub const fn histogram(name: &'a str, help: &'a str) -> Self {
        Self { name, kind: Kind::Histogram, help }
    }
}

/// The metrics, as they grow.
pub struct Page {
    families: Vec<Family>,
    /// The labels that each new series gets.
    common_labels: Arc<[Label]>,
}

impl Page {
    /// An empty page, whose series will all have this device and these labels.
    pub fn new(device: &str, labels: &BTreeMap<String, String>) -> Self {
        Self { families: Vec::new(), common_labels: common_labels(device, labels) }
    }

    /// The series that `write` adds have the device and the labels of `run`.
    pub fn about(&mut self, run: &RunInfo, write: impl FnOnce(&mut Self)) {
        let usual = std::mem::replace(&mut self.common_labels, common_labels(run.device(), run.labels()));
        write(self);
        self.common_labels = usual;
    }

    /// Adds a series that has no labels of its own.
    pub fn single(&mut self, metric: Metric, value: impl Into<Value>) {
        self.add(metric, Vec::new(), value);
    }

    /// Adds a series for each value of `label`. They come as a map because a repeated one would fail the whole scrape.
    pub fn by_label(
        &mut self,
        metric: Metric,
        label: &str,
        series: &BTreeMap<&str, impl Into<Value> + Copy>,
    ) {
        self.family(metric);
        for (label_value, &value) in series {
            self.add(metric, vec![Label::new(label, label_value)], value);
        }
    }

    pub fn add(&mut self, metric: Metric, own_labels: Vec<Label>, value: impl Into<Value>) {
        let is_own = |label: &Label| own_labels.iter().any(|own| own.name == label.name);
        let mut common_labels = self.common_labels.clone();
        while let Some(place) = common_labels.iter().position(is_own) {
            let name = format!("label_{}", common_labels[place].name);
            Arc::make_mut(&mut common_labels)[place].name = unused_name(name, &common_labels);
        }
        self.family(metric).series.push(Series { own_labels, common_labels, value: value.into() });
    }

    /// The metric's family, which is added if it is new. One with no series still tells a reader that it exists.
    pub fn family(&mut self, Metric { name, kind, help }: Metric) -> &mut Family {
        let name = format!("traceback_{name}");
        let place = self.families.iter().rposition(|family| family.name == name).unwrap_or_else(|| {
            self.families.push(Family { name, help: help.to_owned(), kind, series: Vec::new() });
            self.families.len() - 1
        });
        &mut self.families[place]
    }

    pub fn into_families(self) -> Vec<Family> {
        self.families
    }
}

/// A user's key as a name that Prometheus allows and that is not reserved.
fn label_name(key: &str) -> String {
    let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let starts_with_letter = name.starts_with(|first: char| first.is_ascii_alphabetic());
    if starts_with_letter && !RESERVED_LABELS.contains(&name.as_str()) {
        name
    } else {
        format!("label_{name}")
    }
}

/// Two keys may come to the same name, and a series cannot have one twice.
fn unused_name(mut name: String, taken: &[Label]) -> String {
    while taken.iter().any(|label| label.name == name) {
        name.push('_');
    }
    name
}

fn common_labels(device: &str, users: &BTreeMap<String, String>) -> Arc<[Label]> {
    let mut labels = vec![Label::new("device", device)];
    for (key, value) in users {
        labels.push(Label::new(&unused_name(label_name(key), &labels), value));
    }
    labels.sort_by(|one, other| one.name.cmp(&other.name));
    labels.into()
}
