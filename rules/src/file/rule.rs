//! Reads one rule: its name, its conditions, its window and its runs.

use super::STAND_IN;
use super::condition::{CONDITION_KEYS, ConditionReader, Subject};
use super::decimal::Decimal;
use super::findings::Findings;
use super::json::{Field, Object};
use crate::{Condition, Join, Rule, RuleSet, Test};

const MAX_CONDITIONS: usize = 16;
/// A rule may also have a condition's keys, in place of `all_of`.
const RULE_KEYS: [&str; 5] = ["name", "all_of", "begin_after", "end_after", "cooldown"];

/// What a rule's lengths are measured by. A faulty value is `None`, and no length is blamed for not fitting it.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub period_ns: Option<u64>,
    pub depth: Option<u64>,
}

impl Scale {
    /// The scale of the track that `column` is on, given the file's own. An unknown column has the file's if all
    /// columns do.
    fn of(self, set: &RuleSet, column: Option<usize>) -> Self {
        let Some(column) = column else {
            let has_one_period = set.counters.iter().all(|counter| counter.period_ns.is_none());
            return if has_one_period { self } else { Self { period_ns: None, depth: None } };
        };
        let period_ns = set.period_of(column);
        Self {
            period_ns: self.period_ns.and(Some(period_ns)),
            depth: self.depth.and(Some(set.depth_at(period_ns))),
        }
    }
}

/// One of a rule's conditions, as far as it could be read.
struct Clause<'a> {
    subject: Subject<'a>,
    condition: Option<Condition>,
}

pub(super) fn read(
    field: &Field,
    reader: &ConditionReader,
    scale: Scale,
    findings: &mut Findings,
) -> Option<Rule> {
    let set = reader.set;
    let rule = field.object(&[&RULE_KEYS[..], &CONDITION_KEYS].concat(), findings)?;
    let name = rule.require("name", "\"Rx burst\"", findings).and_then(|name| name.name(findings));

    findings.rule_name = name.clone();
    let clauses = match rule.get("all_of") {
        Some(list) => read_all_of(&rule, &list, reader, scale, findings),
        None => vec![read_clause(&rule, &rule, reader, scale, findings)],
    };
    let home = set.home_among(clauses.iter().filter_map(|clause| clause.subject.column()));
    let scale = scale.of(set, home);
    let depth = scale.depth.unwrap_or(STAND_IN);
    let window = read_window(&rule, scale, findings);
    let begin_after = rule.get("begin_after").and_then(|field| read_nonzero_length(&field, scale, findings));
    let end_after = rule.get("end_after").and_then(|field| read_nonzero_length(&field, scale, findings));
    let cooldown = rule.get("cooldown").and_then(|field| read_length(&field, scale, findings));
    findings.rule_name = None;

    let conditions: Vec<Condition> = clauses.iter().map(|clause| clause.condition).collect::<Option<_>>()?;
    // The other conditions' windows count the samples of other tracks.
    let at_home = |condition: &&Condition| {
        home.is_some_and(|home| set.track_of(home) == set.track_of(condition.column))
    };
    Some(Rule {
        name: name?,
        begin_after: begin_after.unwrap_or(default_begin_after(&conditions, window.unwrap_or(depth))),
        end_after: end_after.or(window).or(default_end_after(conditions.iter().filter(at_home), depth))?,
        cooldown: cooldown.unwrap_or(0),
        conditions,
        join: Join::Whole,
    })
}

/// A rule on levels alone must hold for its whole `window`. Any other begins on its first match.
fn default_begin_after(conditions: &[Condition], window: u64) -> u64 {
    let all_on_levels =
        conditions.iter().all(|condition| matches!(condition.test, Test::Above | Test::Below));
    if all_on_levels { window } else { 1 }
}

/// A rule that states no window ends after the longest run that any of its conditions asks for.
fn default_end_after<'a>(conditions: impl Iterator<Item = &'a Condition>, depth: u64) -> Option<u64> {
    let run_of = |condition: &Condition| match condition.test {
        Test::Step | Test::Changed => 1,
        test => test.window().unwrap_or(depth),
    };
    conditions.map(run_of).max()
}

/// Reads the condition in `object`. The window of its `rule` serves if it has none of its own.
fn read_clause<'a>(
    object: &Object,
    rule: &Object,
    reader: &ConditionReader<'a>,
    scale: Scale,
    findings: &mut Findings,
) -> Clause<'a> {
    let subject = reader.subject(object, findings);
    let scale = scale.of(reader.set, subject.column());
    let window = read_window(object, scale, findings).or_else(|| read_window(rule, scale, findings));
    let condition = reader.read(object, subject, window.or(scale.depth).unwrap_or(STAND_IN), findings);
    Clause { subject, condition }
}

/// Reads the `list` of a rule's conditions.
fn read_all_of<'a>(
    rule: &Object,
    list: &Field,
    reader: &ConditionReader<'a>,
    scale: Scale,
    findings: &mut Findings,
) -> Vec<Clause<'a>> {
    for key in CONDITION_KEYS {
        if key != "window" && rule.has(key) {
            findings.fault(&rule.path(key), "stands beside \"all_of\"; move it into that list");
        }
    }
    let Some(fields) = list.list(MAX_CONDITIONS, "conditions", findings) else { return Vec::new() };
    if fields.is_empty() {
        findings.fault(&list.path, "is empty; list at least one condition");
    }
    // Every entry is read, so that one fault does not hide the next condition's.
    let mut clauses = Vec::new();
    for field in &fields {
        clauses.push(match field.object(&CONDITION_KEYS, findings) {
            Some(entry) => read_clause(&entry, rule, reader, scale, findings),
            None => Clause { subject: Subject::Unknown, condition: None },
        });
    }
    clauses
}

/// The `window` of a rule or of a condition, if it has one. A faulty one gives a stand-in.
fn read_window(object: &Object, scale: Scale, findings: &mut Findings) -> Option<u64> {
    let field = object.get("window")?;
    let window = read_nonzero_length(&field, scale, findings).unwrap_or(STAND_IN);
    if let Some(depth) = scale.depth
        && window > depth
    {
        let what = format!(
            "is {window} samples, more than sample_history_depth ({depth}); shorten it or raise the depth"
        );
        return field.refuse(what, findings).or(Some(STAND_IN));
    }
    Some(window)
}

fn read_nonzero_length(field: &Field, scale: Scale, findings: &mut Findings) -> Option<u64> {
    match read_length(field, scale, findings)? {
        0 => field.refuse("is too short; use at least 1 sample", findings),
        samples => Some(samples),
    }
}

/// Reads a count of samples, or a duration, which is rounded up to whole samples.
fn read_length(field: &Field, scale: Scale, findings: &mut Findings) -> Option<u64> {
    let text = field.text();
    if let Ok(count) = Decimal::parse(&text) {
        return field.accept(count.whole(), findings);
    }
    let Ok(duration) = humantime::parse_duration(&text.trim().to_lowercase()) else {
        return field
            .refuse("is not a length; write a count of samples, or a duration such as \"5ms\"", findings);
    };
    // Where the period is faulty, all that is known is whether the duration is any samples at all.
    let samples = duration.as_nanos().div_ceil(scale.period_ns.map_or(u128::MAX, u128::from));
    Some(u64::try_from(samples).unwrap_or(u64::MAX))
}
