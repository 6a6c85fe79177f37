//! `cargo bench --bench cards`: what eight simulated cards cost in one recorder, beside what one costs.
//!
//! Each card has 21 counters and 32 rules at 100 us, in real time. The simulated library runs inside the recorder,
//! so its own work is part of both figures.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use traceback_doca_sim::STEADY;

const ROUNDS: usize = 5;
/// By then the history has been all the way round, so its memory is resident.
const WARM_UP: Duration = Duration::from_secs(3);
const MEASURED: Duration = Duration::from_secs(5);

struct Cost {
    share_of_core: f64,
    peak_mib: f64,
    /// Samples that a source lost or a writer dropped.
    lost: u64,
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    traceback_doca_sim::install(folder.path())?;
    std::fs::write(folder.path().join("rules.json"), rules().to_string())?;
    for (title, flags) in [("quiet", &[][..]), ("every row recorded", &["--record-all"])] {
        let (mut one, mut eight) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            one.push(measure(folder.path(), 1, flags)?);
            eight.push(measure(folder.path(), 8, flags)?);
        }
        let (one, eight) = (Cost::usual(&one), Cost::usual(&eight));
        println!("{title}");
        for (cards, Cost { share_of_core, peak_mib, lost }) in [("1 card ", &one), ("8 cards", &eight)] {
            println!("  {cards}  {:.2}% of a core, {peak_mib:.1} MiB, {lost} lost", 100.0 * share_of_core);
        }
        let (cpu, memory) = (eight.share_of_core / one.share_of_core, eight.peak_mib / one.peak_mib);
        println!("  ratio    CPU {cpu:.1}, memory {memory:.1}");
    }
    Ok(())
}

fn rules() -> Value {
    let id = |column: u64| format!("{:#x}", STEADY + ((column % 21) << 8));
    let rule = |number: u64| {
        json!({
            "name": format!("rule {number}"),
            "data_id": id(number),
            "comparison_type": "dt_gt",
            "comparison_value": 1u64 << 60,
        })
    };
    json!({
        "diag_sample_period_ns": 100_000,
        "sample_history_depth": 8192,
        "data-ids": Value::from_iter((0..21).map(|column| json!({"name": format!("counter {column}"), "data_id": id(column)}))),
        "rules": Value::from_iter((0..32).map(rule)),
    })
}

fn measure(folder: &Path, cards: u32, flags: &[&str]) -> Result<Cost> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_traceback"));
    command.current_dir(folder).env("LD_LIBRARY_PATH", folder);
    command.env("TRACEBACK_SIM", format!("paced=1,cards={cards}"));
    command
        .args(["-l", "30", "--event-log", "none", "--summary", "summary.json", "-d", "mlx5_0"])
        .args(flags);
    for card in 1..cards {
        command.args(["-d", &format!("mlx5_{}", 10 + card)]);
    }
    let mut recorder = command.spawn()?;
    let process = Path::new("/proc").join(recorder.id().to_string());

    std::thread::sleep(WARM_UP);
    let (began, cpu_before) = (Instant::now(), cpu_time(&process)?);
    std::thread::sleep(MEASURED);
    let share_of_core = cpu_time(&process)?.saturating_sub(cpu_before).div_duration_f64(began.elapsed());
    let peak_mib = peak_mib(&process)?;
    kill_process(Pid::from_child(&recorder), Signal::TERM)?;
    ensure!(recorder.wait()?.success(), "the recorder failed");

    let summary: Value = serde_json::from_slice(&std::fs::read(folder.join("summary.json"))?)?;
    let count = |field: &str| summary[field].as_u64().with_context(|| format!("the summary lacks {field}"));
    Ok(Cost { share_of_core, peak_mib, lost: count("lost_by_source")? + count("dropped_by_writer")? })
}

/// The time for which all its threads have run.
fn cpu_time(process: &Path) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in process.join("task").read_dir()? {
        let statistics = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += Duration::from_nanos(statistics.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(total)
}

fn peak_mib(process: &Path) -> Result<f64> {
    let status = std::fs::read_to_string(process.join("status"))?;
    let field =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the recorder has ended")?;
    Ok(field.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

impl Cost {
    /// The medians of some rounds, with the losses of them all.
    fn usual(rounds: &[Self]) -> Self {
        let median = |field: fn(&Self) -> f64| {
            let mut values: Vec<f64> = rounds.iter().map(field).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Self {
            share_of_core: median(|cost| cost.share_of_core),
            peak_mib: median(|cost| cost.peak_mib),
            lost: rounds.iter().map(|cost| cost.lost).sum(),
        }
    }
}
