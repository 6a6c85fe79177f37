//! Knows since when each total has counted. OTLP tells of a reset by a new start, where Prometheus infers it from a fall.

use std::collections::HashMap;

use crate::families::{Label, Series, Value};

#[derive(PartialEq, Eq, Hash)]
struct Key {
    metric: String,
    labels: Vec<Label>,
}

struct Total {
    started_ns: u64,
    value: f64,
}

pub struct Starts {
    /// The time of the reading before the one under way, or else that at which the recorder started.
    earlier_ns: u64,
    earlier: HashMap<Key, Total>,
    current: HashMap<Key, Total>,
}

impl Starts {
    pub fn new(started_ns: u64) -> Self {
        Self { earlier_ns: started_ns, earlier: HashMap::new(), current: HashMap::new() }
    }

    /// A series that has fallen, as that of a changed rule does, or that is new, began after the reading before.
    pub fn of(&mut self, metric: &str, series: &Series) -> u64 {
        let value = match &series.value {
            Value::Number(number) => number.to_f64(),
            Value::Distribution(distribution) => distribution.count as f64,
        };
        let key = Key { metric: metric.to_owned(), labels: series.labels().cloned().collect() };
        let unbroken = self.earlier.get(&key).filter(|earlier| earlier.value <= value);
        let started_ns = unbroken.map_or(self.earlier_ns, |earlier| earlier.started_ns);
        self.current.insert(key, Total { started_ns, value });
        started_ns
    }

    pub fn end_reading(&mut self, utc_ns: u64) {
        self.earlier = std::mem::take(&mut self.current);
        self.earlier_ns = utc_ns;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_that_falls_starts_anew() {
        let mut starts = Starts::new(100);
        let mut read = |(utc_ns, value): (u64, u64)| {
            let series = Series { own_labels: Vec::new(), common_labels: [].into(), value: value.into() };
            let started_ns = starts.of("events", &series);
            starts.end_reading(utc_ns);
            started_ns
        };
        assert_eq!([(110, 2), (120, 2), (130, 1), (140, 5)].map(&mut read), [100, 100, 120, 120]);
    }
}
