//! JSON as people type it, read field by field so that every fault is found and numbers stay exact.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::decimal::Decimal;
use crate::words::nearest;

const MAX_WARNINGS: usize = 50;
const MAX_NAME_BYTES: usize = 256;

/// What has been found wrong so far.
#[derive(Default)]
pub(super) struct Findings {
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
    /// The rule being read, as it is named in messages.
    pub rule: String,
}

impl Findings {
    pub fn fault(&mut self, path: &str, what: impl fmt::Display) {
        self.faults.push(format!("{path}{}: {what}", self.rule));
    }

    pub fn warn(&mut self, path: &str, what: impl fmt::Display) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(format!("{path}{}: {what}", self.rule));
        }
    }

    /// Records the fault of `field`, if `result` is one.
    pub fn check<T>(&mut self, field: &Field, result: Result<T, impl fmt::Display>) -> Option<T> {
        result.map_err(|what| self.fault(&field.path, format!("{} {what}", shown(field.raw.get())))).ok()
    }
}

/// The user's text, short and harmless to a terminal.
pub(super) fn shown(text: &str) -> String {
    let mut short: String = text.chars().take(80).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(80).is_some() {
        short += "...";
    }
    short
}

/// A value and where it stands.
pub(super) struct Field<'a> {
    pub path: String,
    pub raw: &'a RawValue,
}

impl<'a> Field<'a> {
    /// A string's content, or anything else as it was typed.
    pub fn text(&self) -> String {
        serde_json::from_str(self.raw.get()).unwrap_or_else(|_| self.raw.get().to_owned())
    }

    pub fn keyword(&self) -> String {
        keyword(&self.text())
    }

    pub fn whole(&self) -> Result<u64, &'static str> {
        Decimal::parse(&self.text()).and_then(Decimal::whole).map_err(|fault| fault.fix())
    }

    pub fn name(&self) -> Result<String, &'static str> {
        if self.raw.get().starts_with(['{', '[']) {
            return Err("is not text; put a name in quotes");
        }
        check_name(self.text())
    }

    pub fn list(&self, most: usize, of: &str, findings: &mut Findings) -> Vec<Field<'a>> {
        let items = serde_json::from_str::<Vec<&RawValue>>(self.raw.get());
        let items = findings.check(self, items.map_err(|_| "is not a list; put its entries in [ ]"));
        let items = items.unwrap_or_default();
        if items.len() > most {
            findings.fault(&self.path, format!("{} {of} are too many; the most is {most}", items.len()));
            return Vec::new();
        }
        let field = |(index, raw)| Field { path: format!("{}[{index}]", self.path), raw };
        items.into_iter().enumerate().map(field).collect()
    }

    /// Reads an object whose keys should be among `known`.
    pub fn object(&self, known: &[&'static str], findings: &mut Findings) -> Option<Object<'a>> {
        let entries = serde_json::from_str::<Entries>(self.raw.get());
        let entries = findings.check(self, entries.map_err(|_| "is not an object; put its fields in { }"))?;
        let prefix = if self.path == TOP { String::new() } else { format!("{}.", self.path) };
        let mut object = Object { prefix, fields: Vec::new() };
        for (typed, raw) in entries.0 {
            let word = keyword(&typed);
            let Some(&key) = known.iter().find(|key| keyword(key) == word) else {
                if findings.warnings.len() < MAX_WARNINGS {
                    let near = nearest(&word, known.iter().copied()).unwrap_or_default();
                    let path = object.path(&shown(&typed));
                    findings
                        .warn(&path, format!("unknown key, ignored; the nearest known key is \"{near}\""));
                }
                continue;
            };
            if let Some(earlier) = object.fields.iter().position(|field| field.0 == key) {
                findings.warn(&object.path(key), "given twice; the last one counts");
                object.fields.remove(earlier);
            }
            if raw.get() != "null" {
                object.fields.push((key, raw));
            }
        }
        Some(object)
    }
}

/// The path of the file's outermost value.
pub(super) const TOP: &str = "top level";

pub(super) fn check_name(name: String) -> Result<String, &'static str> {
    if name.len() > MAX_NAME_BYTES {
        Err("is too long; a name has at most 256 bytes")
    } else if name.contains(char::is_control) {
        Err("has a control character, such as a line break; remove it")
    } else if name.contains(char::REPLACEMENT_CHARACTER) {
        Err("has a character that is not UTF-8; save the file as UTF-8")
    } else {
        Ok(name)
    }
}

fn keyword(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}

pub(super) struct Object<'a> {
    prefix: String,
    fields: Vec<(&'static str, &'a RawValue)>,
}

impl<'a> Object<'a> {
    pub fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        let &(_, raw) = self.fields.iter().find(|field| field.0 == key)?;
        Some(Field { path: self.path(key), raw })
    }

    pub fn require(&self, key: &str, example: &str, findings: &mut Findings) -> Option<Field<'a>> {
        let field = self.get(key);
        if field.is_none() {
            findings.fault(&self.path(key), format!("missing; add it, for example \"{key}\": {example}"));
        }
        field
    }
}

/// An object's entries in file order, repeats included.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
