//! The text log's lines. Writing to a `Vec` cannot fail, so those results are dropped.

use std::io::Write;
use std::time::{Duration, SystemTime};

use super::{PROGRAM, TITLE};
use crate::{Header, Marker, Note, OpenEvents, Timestamps};

/// The header, then whatever is open.
pub(super) fn preamble(header: &Header, open: &OpenEvents) -> Vec<u8> {
    let mut out = Vec::new();
    configuration(&mut out, header, open.reloads);
    if open.capture.is_some() {
        column_names(&mut out, header);
    }
    open.events.values().for_each(|note| begin(&mut out, header, "<<Continued>>", note));
    out
}

pub(super) fn configuration(out: &mut Vec<u8>, header: &Header, reloads: u32) {
    let Header { version, device, depth, period_ns, counters, .. } = header;
    let timestamps = if header.timestamps == Timestamps::Doca { "doca" } else { "ns" };
    let _ = write!(
        out,
        "{TITLE}{PROGRAM}{version} (timestamps: {timestamps})\nConfiguration: \n\tDevice: \"{device}\"\n\
         \tSample history depth: {depth}\n\tDiag sample period: {period_ns}ns\n\tData IDs: [\n"
    );
    for counter in counters {
        let _ = write!(
            out,
            "\t\t{{\n\t\t\tName: \"{}\",\n\t\t\tData ID: {}\n\t\t}},\n",
            counter.name, counter.id
        );
    }
    out.extend(b"\t]\n\tRules: [\n");
    let id = |counter: usize| counters.get(counter).map_or("", |counter| &counter.id);
    for rule in header.rules.iter().filter(|rule| rule.in_force(reloads)) {
        let _ = write!(out, "\t\t{{\n\t\t\tName: \"{}\",\n", rule.name);
        for condition in &rule.conditions {
            let mut field =
                |key: &str, value: &dyn std::fmt::Display| drop(writeln!(out, "\t\t\t{key}: {value}"));
            field("Data ID", &id(condition.counter));
            field("Comparison type", &condition.comparison);
            field("Comparison value", &condition.threshold);
            condition.per.inspect(|&per| field("Per", &id(per)));
            condition.window.filter(|window| window != depth).inspect(|window| field("Window", window));
        }
        out.extend(b"\t\t},\n");
    }
    out.extend(b"\t]\n\n\n");
}

pub(super) fn column_names(out: &mut Vec<u8>, header: &Header) {
    out.extend(b"timestamp");
    for counter in &header.counters {
        out.extend(b", ");
        out.extend(counter.name.as_bytes());
    }
    out.push(b'\n');
}

pub(super) fn count(out: &mut Vec<u8>, label: &str, count: u64) {
    let _ = writeln!(out, "{label}: {count}");
}

pub(super) fn begin(out: &mut Vec<u8>, header: &Header, tag: &str, note: &Note) {
    match note {
        Note::Begin(begun) => marker(out, header, tag, begun),
        Note::Trigger(begun, reason) => {
            marker(out, header, tag, begun);
            out.pop();
            let _ = writeln!(out, ", Reason: \"{}\"", reason.as_str());
        }
        _ => {}
    }
}

pub(super) fn marker(out: &mut Vec<u8>, header: &Header, tag: &str, marker: &Marker) {
    let time =
        humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_nanos(marker.wall_ns));
    let _ = writeln!(out, "{tag} Time: {time}, Rule: \"{}\"", header.rule_name(marker.rule));
}
