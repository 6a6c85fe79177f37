//! Writes every line of the text log but the rows. Writing to a `Vec` cannot fail, so those results are
//! ignored.

use std::io::Write;
use std::time::{Duration, SystemTime};

use crate::header::{ConditionInfo, Header, Timestamps};
use crate::note::{Cause, Marker, Note, OpenEvents};
use crate::text::syntax::{POLICIES, PROGRAM, TIME_COLUMN, TITLE, tag, timestamp_of};

/// The start of each file: the header, and then whatever is already open.
pub(super) fn preamble(header: &Header, open: &OpenEvents) -> Vec<u8> {
    let mut out = Vec::new();
    configuration(&mut out, header, open.reloads.max(header.reloads));
    if open.capture.is_some() {
        column_names(&mut out, header);
    }
    for note in open.events.values() {
        marker(&mut out, header, tag::CONTINUED, note);
    }
    out
}

/// Writes the log's header, with the rules that are in force after so many reloads.
pub(super) fn configuration(out: &mut Vec<u8>, header: &Header, reloads: u32) {
    let timestamps = match header.timestamps {
        Timestamps::Doca => "doca",
        Timestamps::Ns => "ns",
    };
    let _ = writeln!(out, "{TITLE}{PROGRAM}{} (timestamps: {timestamps})", header.version);
    out.extend(b"Configuration: \n");
    let _ = writeln!(out, "\tDevice: \"{}\"", header.device);
    let _ = writeln!(out, "\tSample history depth: {}", header.depth);
    let _ = writeln!(out, "\tDiag sample period: {}ns", header.period_ns);

    out.extend(b"\tData IDs: [\n");
    for counter in &header.counters {
        out.extend(b"\t\t{\n");
        let _ = writeln!(out, "\t\t\tName: \"{}\",", counter.name);
        let _ = writeln!(out, "\t\t\tData ID: {}", counter.id);
        out.extend(b"\t\t},\n");
    }
    out.extend(b"\t]\n");

    out.extend(b"\tRules: [\n");
    for (_, rule) in header.numbered_rules().filter(|(_, rule)| rule.in_force(reloads) && !rule.echo) {
        out.extend(b"\t\t{\n");
        let _ = writeln!(out, "\t\t\tName: \"{}\",", rule.name);
        for each in &rule.conditions {
            condition(out, header, each);
        }
        out.extend(b"\t\t},\n");
    }
    out.extend(b"\t]\n\n\n");
}

fn condition(out: &mut Vec<u8>, header: &Header, condition: &ConditionInfo) {
    let _ = writeln!(out, "\t\t\tData ID: {}", counter_id(header, condition.counter));
    let _ = writeln!(out, "\t\t\tComparison type: {}", condition.comparison);
    let _ = writeln!(out, "\t\t\tComparison value: {}", condition.threshold);
    if let Some(per) = condition.per {
        let _ = writeln!(out, "\t\t\tPer: {}", counter_id(header, per));
    }
    if let Some(min_per @ 2..) = condition.min_per {
        let _ = writeln!(out, "\t\t\tMin per: {min_per}");
    }
    // A window of the history's depth goes without saying, as it does in the log of NVIDIA's program.
    if let Some(window) = condition.window
        && window != header.depth
    {
        let _ = writeln!(out, "\t\t\tWindow: {window}");
    }
}

fn counter_id(header: &Header, counter: usize) -> &str {
    header.counters.get(counter).map_or("", |counter| &counter.id)
}

/// Writes the line that begins a capture.
pub(super) fn column_names(out: &mut Vec<u8>, header: &Header) {
    out.extend(TIME_COLUMN.as_bytes());
    for counter in &header.counters {
        out.extend(b", ");
        out.extend(counter.name.as_bytes());
    }
    out.push(b'\n');
}

/// Says that so many samples are missing here.
pub(super) fn gap(out: &mut Vec<u8>, samples: u64) {
    let _ = writeln!(out, "{} Samples lost: {samples}", tag::GAP);
}

/// Says that so many rows of the gap above, up to the one at `last_ns`, were left out for `cause`. Without that
/// time, a reader could not place a capture that has no rows.
pub(super) fn omitted(out: &mut Vec<u8>, header: &Header, cause: Cause, rows: u64, last_ns: u64) {
    let Some(policy) = POLICIES.iter().find(|policy| policy.cause == cause) else { return };
    let time = timestamp_of(last_ns, header.timestamps);
    let _ = writeln!(out, "{} By: {}, Rows: {rows}, Last timestamp: {time}", tag::OMITTED, policy.name);
}

/// Says that the first so many rows of a history are further up in the log.
pub(super) fn history_above(out: &mut Vec<u8>, rows: u64) {
    let _ = writeln!(out, "{} Rows above: {rows}", tag::HISTORY);
}

/// Says that so many of a rule's markers are missing.
pub(super) fn missed(out: &mut Vec<u8>, header: &Header, rule: u32, flips: u64) {
    let _ = writeln!(out, "{} Rule: \"{}\", Markers lost: {flips}", tag::MISSED, header.rule_name(rule));
}

/// Writes the line of a note that begins or ends an event, after `tag`. Other notes have no such line.
pub(super) fn marker(out: &mut Vec<u8>, header: &Header, tag: &str, note: &Note) {
    let (Note::Begin(marker) | Note::Trigger(marker, _) | Note::End(marker)) = note else { return };
    let Marker { rule, wall_ns, .. } = *marker;
    let time = humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_nanos(wall_ns));
    let _ = write!(out, "{tag} Time: {time}, Rule: \"{}\"", header.rule_name(rule));
    if let Note::Trigger(_, reason) = note {
        let _ = write!(out, ", Reason: \"{}\"", reason.as_str());
    }
    out.push(b'\n');
}
