//! A job for a recorder: the tape that the simulated library plays, the rules, and the commands that run them.

use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::kit::Kit;
use crate::traffic::{Kind, Traffic, id_of};

pub const PERIOD_NS: u64 = 100_000;
pub const DEVICE: &str = "03:00.0";
/// A guess at what the firmware takes to answer. Nothing here has measured it.
const QUERY_NS: u64 = 64_000;

#[derive(Clone, Copy)]
pub struct Workload {
    pub counters: usize,
    pub rules: usize,
    pub depth: u64,
    pub traffic: Traffic,
    /// The rows of the tape. A short one stays in the cache, and so costs the least.
    pub lap_rows: usize,
    /// Whether an event is open from the time that the history is full. Otherwise no rule fires.
    pub is_storm: bool,
    /// Whether samples come in real time, and a query takes time. Otherwise all are ready at once.
    pub is_live: bool,
    /// The recorder's own flags.
    pub flags: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    Floor,
    Baseline,
    Ours,
}

impl Workload {
    pub const QUIET: Self = Self {
        counters: 21,
        rules: 32,
        depth: 8192,
        traffic: Traffic::Steady,
        lap_rows: 512,
        is_storm: false,
        is_live: false,
        flags: "",
    };
    pub const STORM: Self = Self { is_storm: true, ..Self::QUIET };
    pub const RECORDING: Self = Self { flags: "--event-log none", ..Self::STORM };

    /// The values of each row of the tape.
    pub fn lap(&self) -> impl Iterator<Item = Vec<u64>> {
        self.traffic.rows(self.counters, self.lap_rows)
    }

    /// How much higher each counter is in each lap than in the one before.
    pub fn lap_rises(&self) -> Vec<u64> {
        let rise_of = |(column, last)| if Kind::of(column) == Kind::Latency { 0 } else { last };
        self.lap().last().unwrap_or_default().into_iter().enumerate().map(rise_of).collect()
    }

    /// Writes the tape and `rules.json`.
    pub fn prepare(&self, kit: &Kit) -> Result<()> {
        let lap_rises = self.lap_rises();
        let mut tape = BufWriter::new(std::fs::File::create(kit.path("tape"))?);
        for row in [lap_rises.clone()].into_iter().chain(self.lap()) {
            row.iter().try_for_each(|word| tape.write_all(&word.to_ne_bytes()))?;
        }
        tape.flush()?;

        let mut random = Rng::with_seed(1);
        let counter = |column| json!({"name": format!("counter_{column}"), "data_id": id_of(column)});
        let file = json!({
            "diag_sample_period_ns": PERIOD_NS,
            "sample_history_depth": self.depth,
            "data-ids": Value::from_iter((0..self.counters).map(counter)),
            "rules": Value::from_iter((0..self.rules).map(|number| self.rule(number, &lap_rises, &mut random))),
        });
        Ok(std::fs::write(kit.path("rules.json"), file.to_string())?)
    }

    /// On steady traffic, some thresholds are within 3% of what the counter does.
    fn rule(&self, number: usize, lap_rises: &[u64], random: &mut Rng) -> Value {
        let column = number % self.counters;
        let is_second_kind = number / self.counters % 2 == 1;
        let usual_rise = lap_rises[column] * self.depth / self.lap_rows as u64;
        let (comparison, threshold) = match Kind::of(column) {
            _ if self.is_storm && number == 0 => ("dt_gt", 1),
            _ if self.traffic != Traffic::Steady => ("gt", u64::MAX / 2),
            Kind::Latency if is_second_kind => ("lt", random.u64(100..500)),
            Kind::Latency => ("gt", random.u64(901..2000)),
            Kind::Discards => ("inc_gt", random.u64(1..100)),
            _ if is_second_kind => ("dt_lt", usual_rise * random.u64(50..=97) / 100),
            _ => ("dt_gt", usual_rise * random.u64(103..200) / 100),
        };
        json!({
            "name": format!("rule_{number}"),
            "data_id": id_of(column),
            "comparison_type": comparison,
            "comparison_value": threshold,
        })
    }

    /// The command that takes so many `samples`, and then ends.
    pub fn command(&self, kit: &Kit, runner: Runner, samples: u64) -> Result<Command> {
        kit.remove_events()?;
        let overflow = if self.is_live { "drop" } else { "wait" };
        let mut command = match runner {
            Runner::Floor => kit.yardstick(&format!("--floor {samples}")),
            Runner::Baseline => kit.yardstick(&format!("--baseline {samples}")),
            Runner::Ours => kit.traceback(&format!(
                "-d {DEVICE} -l 30 --summary summary.json --max-disk 64GiB --on-overflow {overflow} {}",
                self.flags
            )),
        };
        let pace = if self.is_live { format!(",paced=1,query_ns={QUERY_NS}") } else { String::new() };
        command.env("TRACEBACK_SIM", format!("total={samples}{pace}")).env("TRACEBACK_SIM_TAPE", "tape");
        Ok(command)
    }

    /// Fails unless the latest run of ours took so many `samples`, lost none, and had the events that it should.
    pub fn check_summary(&self, kit: &Kit, samples: u64) -> Result<()> {
        let summary = kit.json("summary.json")?;
        let is_whole = summary["samples"] == samples
            && summary["lost_by_source"] == 0
            && summary["dropped_by_writer"] == 0;
        ensure!(is_whole && summary["events"] == u64::from(self.is_storm), "the run went wrong: {summary}");
        Ok(())
    }
}
