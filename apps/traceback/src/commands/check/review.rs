//! Finds out all that `check` has to say of a rules file, and says it.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use bytesize::ByteSize;
use traceback_engine::{Config, Engine, TrackPreview};
use traceback_rules::{Join, Options, Rule, RuleSet};

use super::probe::{self, Findings};
use super::{lint, look_back, ports};
use crate::commands::keep_args::KeepArgs;
use crate::commands::rules_file::RulesArgs;
use crate::plural::count;
use crate::terminal::plain;

/// A valid rules file, and what was learnt about it.
pub struct Review<'a> {
    path: &'a Path,
    set: RuleSet,
    tracks: Vec<Track>,
    /// The devices that were seen to have the counters.
    devices: Vec<String>,
    /// What is true of no one track.
    findings: Findings,
    /// How far `--keep` would reach, if that was given.
    look_back: Option<String>,
}

struct Track {
    preview: TrackPreview,
    findings: Findings,
}

impl<'a> Review<'a> {
    /// Fails if a recorder would refuse these rules, or these devices.
    pub fn of(rules: &'a RulesArgs, named: &[String], keep: &KeepArgs) -> Result<Self> {
        let set =
            rules.load_quietly(Options { rules_optional: keep.time().is_some(), ..Options::default() })?;
        let named: Vec<&str> = named.iter().map(String::as_str).collect();
        // The files are named only so that their buffers count, as they do by default. Neither is opened.
        let builder =
            Engine::builder(Config::from(set.clone())).recording("events.tbr").text_log("events.log");
        let preview = keep.apply_to(builder).preview((!named.is_empty()).then_some(&named))?;
        let sets = preview.tracks.iter().map(|track| &track.set);
        let look_back =
            keep.time().zip(preview.keep_memory).map(|(time, bytes)| look_back::forecast(time, bytes, sets));
        let mut findings = Findings { warnings: preview.warnings, ..Findings::default() };
        let mut devices: Vec<String> = Vec::new();
        let mut tracks = Vec::new();
        for preview in preview.tracks {
            let TrackPreview { device, set: own, .. } = &preview;
            let own_findings =
                if named.is_empty() { probe::without_device(own) } else { probe::on_device(own, device)? };
            if !device.is_empty() && !devices.contains(device) {
                ports::compare(&set, device, &mut findings);
                devices.push(device.clone());
            }
            tracks.push(Track { preview, findings: own_findings });
        }
        if named.is_empty() && ports::is_left_open(&set) {
            findings.facts.push("port=device is taken for port 0, since no device is named".to_owned());
        }
        Ok(Self { path: rules.path(), set, tracks, devices, findings, look_back })
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut warnings = match &self.tracks[..] {
            [only] => self.write_only_track(out, only)?,
            several => self.write_tracks(out, several)?,
        };
        if let Some(forecast) = &self.look_back {
            writeln!(out, "{forecast}")?;
        }
        warnings += write_findings(out, "", &self.findings)?;
        for warning in &self.set.warnings {
            writeln!(out, "warning: {warning}")?;
            warnings += 1;
        }
        let mut told: Vec<Said> = Vec::new();
        for track in &self.tracks {
            let earlier_tracks = told.len();
            for rule in track.preview.set.rules.iter().filter(|rule| rule.join != Join::Part) {
                let said = track.say(rule);
                // Each device has the same rules.
                if !told[..earlier_tracks].iter().any(|earlier| earlier.text == said.text) {
                    write!(out, "{}", said.text)?;
                    warnings += said.warnings;
                    told.push(said);
                }
            }
        }
        write!(out, "\nThe file is valid")?;
        if !self.devices.is_empty() {
            let verb = if self.devices.len() == 1 { "has" } else { "have" };
            write!(out, ", and {} {verb} its counters", plain(&self.devices.join(", ")))?;
        }
        writeln!(out, ": {}, {}.", count(told.len() as u64, "rule"), count(warnings as u64, "warning"))
    }

    /// Returns how many warnings it has written, as the next function does.
    fn write_only_track(&self, out: &mut impl Write, track: &Track) -> io::Result<usize> {
        writeln!(out, "{}: {}", self.name(), track.contents())?;
        writeln!(out, "history: {}; memory: at most {} for all buffers", track.history(), track.memory())?;
        write_findings(out, "", &track.findings)
    }

    fn write_tracks(&self, out: &mut impl Write, tracks: &[Track]) -> io::Result<usize> {
        let memory = ByteSize(tracks.iter().map(|track| track.preview.buffer_bytes).sum());
        writeln!(out, "{}: {} tracks; memory: at most {memory} for all buffers", self.name(), tracks.len())?;
        let mut warnings = 0;
        for track in tracks {
            writeln!(out, "{}: {}", plain(&track.title()), track.contents())?;
            writeln!(out, "  history: {}; memory: at most {}", track.history(), track.memory())?;
            warnings += write_findings(out, "  ", &track.findings)?;
        }
        Ok(warnings)
    }

    fn name(&self) -> String {
        plain(&self.path.display().to_string())
    }
}

/// Returns how many of them are warnings.
fn write_findings(out: &mut impl Write, indent: &str, findings: &Findings) -> io::Result<usize> {
    for fact in &findings.facts {
        writeln!(out, "{indent}{}", plain(fact))?;
    }
    for warning in &findings.warnings {
        writeln!(out, "{indent}warning: {}", plain(warning))?;
    }
    Ok(findings.warnings.len())
}

/// The lines about one rule.
struct Said {
    text: String,
    warnings: usize,
}

impl Track {
    /// Such as `mlx5_0 (netdev+rdma)`.
    fn title(&self) -> String {
        let TrackPreview { device, set, sources, .. } = &self.preview;
        let is_host_wide = set.counters.iter().all(|counter| counter.origin.is_host_wide);
        let owner = if is_host_wide {
            "host"
        } else if device.is_empty() {
            "each device"
        } else {
            device
        };
        format!("{owner} ({sources})")
    }

    fn contents(&self) -> String {
        let set = &self.preview.set;
        let derived = if set.derived.is_empty() {
            String::new()
        } else {
            format!(", and {} derived", set.derived.len())
        };
        format!("{} every {}{derived}", count(set.counters.len() as u64, "counter"), set.span(1))
    }

    fn history(&self) -> String {
        let samples = 2 * self.preview.set.depth;
        format!("{} ({})", self.preview.set.span(samples), count(samples, "sample"))
    }

    fn memory(&self) -> ByteSize {
        ByteSize(self.preview.buffer_bytes)
    }

    fn say(&self, rule: &Rule) -> Said {
        let set = &self.preview.set;
        let longest_window =
            rule.conditions.iter().filter_map(|condition| condition.test.window()).max().unwrap_or(0);
        let warm_up = set.span(longest_window.saturating_add(rule.begin_after - 1));
        let mut lines = vec![
            format!("\n\"{}\"", plain(&rule.name)),
            format!("  {}", plain(&set.describe(rule))),
            format!("  warm-up: {warm_up} before it can first begin"),
        ];
        let of_conditions = rule.conditions.iter().filter_map(|condition| {
            lint::doubt(set, condition, self.findings.refresh_times.get(&condition.column).copied())
        });
        let doubts: Vec<String> = of_conditions.chain(lint::doubt_of_onset(set, rule)).collect();
        lines.extend(doubts.iter().map(|doubt| format!("  warning: {}", plain(doubt))));
        Said { text: lines.join("\n") + "\n", warnings: doubts.len() }
    }
}
