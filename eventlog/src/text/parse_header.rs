//! Reads a text log's header, a line at a time.

use super::TITLE;
use crate::{ConditionInfo, CounterInfo, Header, RuleInfo, Timestamps};

/// A header of the largest rules file has fewer lines.
const MAX_LINES: usize = 500_000;

pub(super) struct HeaderParser {
    header: Header,
    in_rules: bool,
    lines: usize,
}

pub(super) enum Parsed {
    More,
    Done(Header),
}

pub(super) fn unquote(text: &str) -> &str {
    let text = text.trim().trim_end_matches(',');
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

impl HeaderParser {
    /// `None` unless `line` is a title.
    pub fn start(line: &str) -> Option<Self> {
        let title = line.strip_prefix(TITLE)?;
        // NVIDIA's program does not say, and has only the packed form.
        let timestamps = if title.contains("timestamps: ns") { Timestamps::Ns } else { Timestamps::Doca };
        let version =
            title.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or("");
        Some(Self {
            header: Header { timestamps, version: version.to_owned(), ..Header::default() },
            in_rules: false,
            lines: 0,
        })
    }

    /// `None` if the line cannot be part of a header.
    pub fn line(&mut self, line: &str) -> Option<Parsed> {
        self.lines = Some(self.lines + 1).filter(|&lines| lines < MAX_LINES)?;
        let header = &mut self.header;
        let (key, value) =
            line.split_once(':').map_or((line.trim(), ""), |(key, value)| (key.trim(), value.trim()));
        let column = |counters: &[CounterInfo]| counters.iter().position(|counter| counter.id == value);
        match (key, self.in_rules) {
            ("Device", _) => header.device = unquote(value).to_owned(),
            ("Sample history depth", _) => header.depth = value.parse().ok()?,
            ("Diag sample period", _) => header.period_ns = value.trim_end_matches("ns").parse().ok()?,
            ("Rules", _) => self.in_rules = true,
            ("Name", false) if header.counters.len() < 1024 => {
                header
                    .counters
                    .push(CounterInfo { name: unquote(value).to_owned(), ..CounterInfo::default() });
            }
            ("Data ID", false) => header.counters.last_mut()?.id = value.to_owned(),
            ("Name", true) => {
                header.rules.push(RuleInfo { name: unquote(value).to_owned(), ..RuleInfo::default() })
            }
            ("Data ID", true) => {
                let condition =
                    ConditionInfo { counter: column(&header.counters)?, ..ConditionInfo::default() };
                header.rules.last_mut()?.conditions.push(condition);
            }
            ("Comparison type" | "Comparison value" | "Window" | "Per", true) => {
                let condition = header.rules.last_mut()?.conditions.last_mut()?;
                match key {
                    "Comparison type" => {
                        let looks_back = value.starts_with("differential") || value.starts_with("ratio");
                        (condition.comparison, condition.window) =
                            (value.to_owned(), looks_back.then_some(header.depth));
                    }
                    "Comparison value" => condition.threshold = value.to_owned(),
                    "Window" => condition.window = Some(value.parse().ok()?),
                    _ => condition.per = Some(column(&header.counters)?),
                }
            }
            ("]", true) => return Some(Parsed::Done(std::mem::take(header).validated()?)),
            ("Configuration" | "Data IDs" | "{" | "}," | "}" | "]" | "", _) => {}
            _ => return None,
        }
        Some(Parsed::More)
    }
}
