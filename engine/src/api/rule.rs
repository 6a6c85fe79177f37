//! A rule declared in code.

use std::fmt::Display;

use serde_json::{Map, Value};

/// A rule, with the meaning and the defaults that it has in a rules file.
///
/// A threshold or a length is a number, or text as in the file: `"80Gbit/s"`, `"5ms"`. Faults are reported
/// when the engine starts.
///
/// ```
/// # use traceback_engine::Rule;
/// let stall = Rule::dt_lt("stall", "packets", "1000/s").window("2ms").and(Rule::gt("", "queue_depth", 0));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule {
    /// The rule's own keys, as a rules file has them.
    fields: Object,
    /// Its `all_of` list, which is never empty.
    conditions: Vec<Object>,
}

type Object = Map<String, Value>;

/// Every value is stored as text, which a rules file accepts for numbers too.
fn set(object: &mut Object, key: &str, value: impl Display) {
    object.insert(key.to_owned(), value.to_string().into());
}

impl Rule {
    fn new(name: &str, counter: &str, comparison: &str, threshold: impl Display) -> Self {
        let mut condition = Object::new();
        set(&mut condition, "data_id", counter);
        set(&mut condition, "comparison_type", comparison);
        set(&mut condition, "comparison_value", threshold);
        Self { fields: Object::new(), conditions: vec![condition] }.with("name", name)
    }

    fn with(mut self, key: &str, value: impl Display) -> Self {
        set(&mut self.fields, key, value);
        self
    }

    /// The value stays above `threshold`.
    pub fn gt(name: &str, counter: &str, threshold: u64) -> Self {
        Self::new(name, counter, "gt", threshold)
    }

    /// The value stays below `threshold`.
    pub fn lt(name: &str, counter: &str, threshold: u64) -> Self {
        Self::new(name, counter, "lt", threshold)
    }

    /// The value has risen by `step` or more since the last match.
    pub fn inc_gt(name: &str, counter: &str, step: u64) -> Self {
        Self::new(name, counter, "inc_gt", step)
    }

    /// The value differs from the one before it.
    pub fn changed(name: &str, counter: &str) -> Self {
        let mut rule = Self::new(name, counter, "changed", 0);
        rule.conditions[0].remove("comparison_value");
        rule
    }

    /// The rise over the window is above `threshold`.
    pub fn dt_gt(name: &str, counter: &str, threshold: impl Display) -> Self {
        Self::new(name, counter, "dt_gt", threshold)
    }

    /// The rise over the window is below `threshold`.
    pub fn dt_lt(name: &str, counter: &str, threshold: impl Display) -> Self {
        Self::new(name, counter, "dt_lt", threshold)
    }

    /// The rise of `counter` over that of `per` is above `threshold`, while `per` rises by `min_per` or more.
    pub fn ratio_gt(name: &str, counter: &str, per: &str, min_per: u64, threshold: f64) -> Self {
        let mut rule = Self::new(name, counter, "ratio_gt", threshold);
        set(&mut rule.conditions[0], "per", per);
        set(&mut rule.conditions[0], "min_per", min_per);
        rule
    }

    /// The conditions of `other` must hold on the same sample. Of the rest of `other`, only its window counts.
    pub fn and(mut self, other: Self) -> Self {
        for mut condition in other.conditions {
            if let Some(window) = other.fields.get("window") {
                condition.entry("window").or_insert(window.clone());
            }
            self.conditions.push(condition);
        }
        self
    }

    /// How far back the rule looks, at most the depth.
    pub fn window(self, length: impl Display) -> Self {
        self.with("window", length)
    }

    /// The run of matches that begins an event.
    pub fn begin_after(self, length: impl Display) -> Self {
        self.with("begin_after", length)
    }

    /// The run of misses that ends it.
    pub fn end_after(self, length: impl Display) -> Self {
        self.with("end_after", length)
    }

    /// The rest after an end, in which the rule is not judged.
    pub fn cooldown(self, length: impl Display) -> Self {
        self.with("cooldown", length)
    }

    pub(super) fn into_json(mut self) -> Value {
        self.fields.insert("all_of".to_owned(), self.conditions.into());
        self.fields.into()
    }
}
