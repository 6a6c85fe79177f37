//! Writes the page: plain text of at most 100 columns, to be pasted into a report.

use std::io::{self, Write};
use std::time::Duration;

use traceback_diag_sampler::discover;
use traceback_diag_sampler::trial::Statement;
use traceback_rules::words;

use super::cost::{Cost, Parts, Queries, ROUNDS};
use super::ladder::{Grade, Ladder, Outcome, RUN, Run, Rung};
use super::machine;
use super::points::{Point, Verdict};
use super::subject::Subject;
use super::survey::Seen;
use crate::plural::count;
use crate::terminal::{self, plain};

const COLUMNS: usize = 100;
/// The width of the column that says what a line is about.
const LABEL_COLUMNS: usize = 14;

pub struct Page {
    pub subject: Subject,
    pub ladder: Ladder,
    pub findings: Findings,
}

/// What only one kind of device has.
pub enum Findings {
    Diag { statement: Statement, queries: Seen<Queries>, points: Vec<Point> },
    Interface { read: Cost },
}

impl Page {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let build = if cfg!(debug_assertions) { " (a debug build, which uses more CPU)" } else { "" };
        writeln!(out, "traceback bench {}{build}", env!("CARGO_PKG_VERSION"))?;
        line(out, "Host", &machine::processor())?;
        line(out, "Kernel", &machine::kernel())?;
        match &self.findings {
            Findings::Diag { statement, .. } => self.write_card(out, statement)?,
            Findings::Interface { .. } => self.write_interface(out)?,
        }
        self.write_counters(out)?;
        writeln!(out)?;
        self.write_ladder(out)?;
        writeln!(out)?;
        match &self.findings {
            Findings::Diag { queries, points, .. } => {
                write_queries(out, queries)?;
                writeln!(out, "\nWhat the manual assumes:")?;
                points.iter().try_for_each(|point| write_point(out, point))
            }
            Findings::Interface { read } => {
                line(out, "A read", &format!("{}; the median of {ROUNDS}", wall_and_cpu(read)))?;
                line(out, "DOCA", &self.why_not_doca())
            }
        }
    }

    fn write_card(&self, out: &mut impl Write, statement: &Statement) -> io::Result<()> {
        let card = if statement.is_simulated {
            "SIMULATED by the library, so nothing on this page is a finding about hardware".to_owned()
        } else {
            let doubt = "the kernel has no such card, so this may be SIMULATED, and not hardware";
            machine::card(&self.subject.device).unwrap_or_else(|| doubt.to_owned())
        };
        line(out, "Device", &format!("{}: {card}", self.subject.device))?;
        line(out, "Library", &format!("DOCA, version {}", statement.version.unwrap_or("unknown")))?;
        let Statement { max_counters, log2_max_ring_samples: log2_ring, .. } = statement;
        let clock = if statement.has_real_time_clock { "a" } else { "no" };
        let limits =
            format!("{max_counters} counters, a ring of 2^{log2_ring} samples, {clock} real-time clock");
        line(out, "Its limits", &limits)
    }

    fn write_interface(&self, out: &mut impl Write) -> io::Result<()> {
        let device = &self.subject.device;
        let driver =
            machine::driver(device).map_or("no known driver".to_owned(), |it| format!("the driver {it}"));
        line(out, "Device", &format!("{device}: a Linux interface, with {driver}"))
    }

    fn write_counters(&self, out: &mut impl Write) -> io::Result<()> {
        let Subject { set, is_starter, .. } = &self.subject;
        let kind = if self.subject.is_diag() { "Diag counter" } else { "interface counter" };
        let counters = count(set.counters.len() as u64, kind);
        let rules = count(set.rules.len() as u64, "rule");
        let origin = if *is_starter { "the starter" } else { "the user's file" };
        line(out, "Measured", &format!("{counters} and {rules} of {origin}, whose period is {}", set.span(1)))
    }

    fn write_ladder(&self, out: &mut impl Write) -> io::Result<()> {
        let lost = if self.subject.is_diag() { "LOST" } else { "MISSED" };
        let titles = ["ASKED", "APPLIED", "SAMPLES", lost, "CPU OF A CORE", "RESULT"];
        let mut rows = vec![titles.map(str::to_owned).to_vec()];
        rows.extend(self.ladder.rungs.iter().map(cells_of));
        terminal::table(out, &rows)?;
        for rung in &self.ladder.rungs {
            if let Outcome::Refused(refusal) = &rung.outcome {
                line(out, "Refusal", refusal)?;
            }
        }
        line(out, "Shortest held", &self.shortest_held())
    }

    fn shortest_held(&self) -> String {
        let method = format!("each ran for {}, with no outputs", said(RUN));
        let Some(shortest_ns) = self.ladder.shortest_held_ns() else {
            return format!("none of these; {method}");
        };
        let is_longer_and_unheld = |run: &Run| run.period_ns > shortest_ns && run.grade() != Grade::Held;
        let doubt =
            if self.ladder.runs().any(is_longer_and_unheld) { ", though a longer one was not" } else { "" };
        format!("{}{doubt}; {method}", said_ns(shortest_ns))
    }

    fn why_not_doca(&self) -> String {
        let device = &self.subject.device;
        let has_rdma = discover::names_of(device).iter().any(|names| names.rdma.is_some());
        match discover::lack_of_hardware(device) {
            None => "not measured, since the rules have none of its hardware counters".to_owned(),
            Some(lack) if has_rdma => format!("not measured: {lack}"),
            Some(_) => "what the manual assumes of it does not apply to this device".to_owned(),
        }
    }
}

fn cells_of(Rung { asked_ns, outcome }: &Rung) -> Vec<String> {
    let none = || "-".to_owned();
    let without_run = |applied: String, result: String| [applied, none(), none(), none(), result];
    let cells = match outcome {
        Outcome::Ran(run) => [
            said_ns(run.period_ns),
            run.samples.to_string(),
            run.lost.to_string(),
            format!("{:.2}%", run.cpu_share * 100.0),
            said_result(run),
        ],
        Outcome::AsAbove { period_ns } => without_run(said_ns(*period_ns), "as above".to_owned()),
        Outcome::Refused(_) => without_run(none(), "refused".to_owned()),
        Outcome::TooCostly { read } => {
            without_run(none(), format!("not tried: a read holds kernel locks for {}", said(*read)))
        }
    };
    [said_ns(*asked_ns)].into_iter().chain(cells).collect()
}

fn said_result(run: &Run) -> String {
    let percent_lost = 100.0 * run.lost as f64 / run.samples.saturating_add(run.lost).max(1) as f64;
    match run.grade() {
        Grade::Held => "held".to_owned(),
        Grade::Failed => "the device failed".to_owned(),
        // A busy host misses a few deadlines at any period, and the share tells that from a period that is too short.
        Grade::Lost => format!("not held: {percent_lost:.3}% are missing"),
        Grade::Behind => "fell behind".to_owned(),
        Grade::Ahead => "samples came faster than real time".to_owned(),
    }
}

fn write_queries(out: &mut impl Write, queries: &Seen<Queries>) -> io::Result<()> {
    let queries = match queries {
        Ok(queries) => queries,
        Err(reason) => return line(out, "A query", &format!("unknown: {reason}")),
    };
    for (label, cost) in [("A query", &queries.small), ("", &queries.large)] {
        let samples = count(cost.samples as u64, "sample");
        line(out, label, &format!("of {samples}: {}; the median of {ROUNDS}", wall_and_cpu(cost)))?;
    }
    line(out, "  wall time", &said_parts(queries.parts(|cost| cost.wall)))?;
    line(out, "  CPU time", &said_parts(queries.parts(|cost| cost.cpu)))
}

fn wall_and_cpu(cost: &Cost) -> String {
    format!("{} of wall time, {} of CPU", said(cost.wall.median), said(cost.cpu.median))
}

fn said_parts(parts: Option<Parts>) -> String {
    let Some(Parts { fixed_ns, each_sample_ns }) = parts else {
        return "the fixed part and the part for each sample cannot be told apart".to_owned();
    };
    format!("{} fixed, and {} for each sample", words::duration(fixed_ns), words::duration(each_sample_ns))
}

fn write_point(out: &mut impl Write, point: &Point) -> io::Result<()> {
    let verdict = match point.verdict {
        Verdict::Confirmed => "confirmed",
        Verdict::Contradicted => "CONTRADICTED",
        Verdict::NotChecked => "not checked",
    };
    line(out, verdict, &format!("{}: {}", point.claim, point.evidence))
}

fn said(time: Duration) -> String {
    words::duration(time.as_nanos() as f64)
}

fn said_ns(ns: u64) -> String {
    words::duration(ns as f64)
}

/// Writes `text` beside its label, over as many lines as it needs. It may hold a device's or a user's words.
fn line(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    let mut line = format!("{label:LABEL_COLUMNS$}");
    let mut has_words = false;
    for word in plain(text).split_whitespace() {
        if has_words && line.chars().count() + 1 + word.chars().count() > COLUMNS {
            writeln!(out, "{line}")?;
            line = " ".repeat(LABEL_COLUMNS + 2);
        } else if has_words {
            line.push(' ');
        }
        line.push_str(word);
        has_words = true;
    }
    writeln!(out, "{line}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_devices_words_stay_text_and_within_the_page() {
        let mut out = Vec::new();
        line(&mut out, "Refusal", &"no\x1b[2J way ".repeat(20)).unwrap();
        let text = String::from_utf8(out).unwrap();
        assert!(!text.contains('\x1b') && text.matches("way").count() == 20, "{text}");
        assert!(text.lines().all(|line| line.len() <= COLUMNS), "{text}");
    }
}
