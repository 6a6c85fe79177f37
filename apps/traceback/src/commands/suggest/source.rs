//! The text of a rules file, in which thresholds can be replaced and all else kept as it was typed.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use traceback_rules::{Columns, Options, RuleSet, threshold_places};

use super::fit::{Fit, Outcome};
use crate::commands::rules_file;
use crate::text_file::read_text;

pub struct Source {
    pub text: String,
    /// What messages call it.
    pub origin: String,
    /// The file of `--data-ids`.
    counter_list: Option<PathBuf>,
    /// For each rule, where in the text its first threshold stands, if it has one.
    places: Vec<Option<Range<usize>>>,
}

impl Source {
    pub fn read(path: &Path, counter_list: Option<PathBuf>) -> Result<Self> {
        Ok(Self::new(read_text(path)?, path.display().to_string(), counter_list))
    }

    pub fn of_draft(text: String) -> Self {
        Self::new(text, "the suggested rules".to_owned(), None)
    }

    fn new(text: String, origin: String, counter_list: Option<PathBuf>) -> Self {
        Self { places: threshold_places(&text), text, origin, counter_list }
    }

    /// The rules, at their own period or at another.
    pub fn parse(&self, period_ns: Option<u64>) -> Result<RuleSet> {
        let options = rules_file::for_data(period_ns);
        let read_list = || self.counter_list.as_deref().map_or(Ok(Vec::new()), rules_file::read_counter_list);
        let columns = self.counter_list.as_ref().map(|_| &read_list as &dyn Fn() -> Columns);
        rules_file::parse(&self.text, &self.origin, Options { columns, ..options })
    }

    /// A rule's first threshold, as it was typed.
    pub fn threshold(&self, rule: usize) -> &str {
        self.places.get(rule).cloned().flatten().map_or("", |place| &self.text[place])
    }

    /// A copy in which each fitted rule has the threshold that `choose` takes from its fit, if any.
    pub fn with_thresholds(&self, outcomes: &[Outcome], choose: impl Fn(&Fit) -> Option<&String>) -> Self {
        let mut text = String::new();
        let mut copied_to = 0;
        for (place, outcome) in self.places.iter().zip(outcomes) {
            if let (Some(place), Some(threshold)) = (place, outcome.fit().and_then(&choose)) {
                text += &self.text[copied_to..place.start];
                text += threshold;
                copied_to = place.end;
            }
        }
        text += &self.text[copied_to..];
        Self::new(text, self.origin.clone(), self.counter_list.clone())
    }
}
