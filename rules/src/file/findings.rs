//! Collects what is wrong with a rules file, so that one attempt tells the user all of it.

use std::fmt::Display;

const MAX_WARNINGS: usize = 50;
const MOST_FAULTS_OF_A_RULE: usize = 128;
const MAX_SHOWN_CHARS: usize = 80;

/// Every fault of a rules file, each with its field, value and fix.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", faults.join("\n"))]
pub struct Refusal {
    /// What must be put right. There is at least one fault.
    pub faults: Vec<String>,
    /// Unknown keys and the like, which often explain a missing field.
    pub warnings: Vec<String>,
}

impl From<String> for Refusal {
    fn from(fault: String) -> Self {
        Self { faults: vec![fault], warnings: Vec::new() }
    }
}

/// What has been found wrong so far. A fault refuses the file, and a warning does not.
#[derive(Default)]
pub(super) struct Findings {
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
    /// The name of the rule being read, which each message then gives after the field's path.
    pub rule_name: Option<String>,
}

impl Findings {
    pub fn fault(&mut self, path: &str, what: impl Display) {
        // A rule's window is read once for each of its conditions, and would be blamed as often.
        let message = self.message(path, what);
        if !self.faults.iter().rev().take(MOST_FAULTS_OF_A_RULE).any(|earlier| *earlier == message) {
            self.faults.push(message);
        }
    }

    pub fn warn(&mut self, path: &str, what: impl Display) {
        if self.has_room_for_warnings() {
            self.warnings.push(self.message(path, what));
        }
    }

    pub fn has_room_for_warnings(&self) -> bool {
        self.warnings.len() < MAX_WARNINGS
    }

    fn message(&self, path: &str, what: impl Display) -> String {
        match &self.rule_name {
            Some(name) => format!("{path} (rule \"{name}\"): {what}"),
            None => format!("{path}: {what}"),
        }
    }
}

/// The user's text, made short and harmless to a terminal.
pub(super) fn shown(text: &str) -> String {
    let harmless = |character: char| if character.is_control() { ' ' } else { character };
    let mut short: String = text.chars().take(MAX_SHOWN_CHARS).map(harmless).collect();
    if text.chars().nth(MAX_SHOWN_CHARS).is_some() {
        short += "...";
    }
    short
}
