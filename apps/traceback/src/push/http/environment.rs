//! Reads an HTTP output's options from the environment, in the forms that OpenTelemetry has made standard.

use std::fmt::Display;

use crate::usage::usage;

/// A variable's value, trimmed. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    if value.is_empty() { None } else { Some(value.to_owned()) }
}

/// The variables whose names begin in these ways. The first prefix outranks the others.
#[derive(Clone, Copy)]
pub struct Options(pub &'static [&'static str]);

impl Options {
    /// The value of an option, such as `TIMEOUT`.
    pub fn get(self, name: &str) -> Option<String> {
        variable(&self.variable_for(name))
    }

    /// The usage error for an option whose value is wrong.
    pub fn bad(self, name: &str, fault: impl Display) -> anyhow::Error {
        usage(format!("{}: {fault}", self.variable_for(name)))
    }

    /// The variable that sets an option, or else the most general one that could.
    fn variable_for(self, name: &str) -> String {
        let candidates = || self.0.iter().map(|prefix| format!("{prefix}{name}"));
        candidates().find(|name| variable(name).is_some()).or(candidates().next_back()).unwrap_or_default()
    }
}

/// The keys and values of `key=value,key=value`, percent-decoded. An entry with no `=` is skipped.
pub fn pairs(list: &str) -> impl Iterator<Item = (String, String)> {
    let entries = list.split(',').filter_map(|entry| entry.split_once('='));
    entries.map(|(key, value)| (decoded(key), decoded(value)))
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text.trim()).decode_utf8_lossy().into_owned()
}
