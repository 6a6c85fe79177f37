//! Counts of instructions for each sample on x86 and on Arm, and `llvm-mca`'s estimate of the cycles that Arm's take.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::emulator::{Block, LOG_FLAGS, Trace};
use crate::kit::Kit;
use crate::table::{self, figure};
use crate::traffic::Traffic;
use crate::workload::{Runner, Workload};
use crate::{past, process};

/// Of LLVM's models, this one is the nearest to the Cortex-A78: four integer pipes, three for loads, and two for vectors.
const MODEL: &str = "neoverse-n2";
/// A function is listed if it has at least one instruction in so many.
const LEAST_SHARE: f64 = 50.0;

const CASES: [(&str, Workload); 3] = [
    ("Quiet", Workload::QUIET),
    (
        "Every row to the recording, in bursts",
        Workload { traffic: Traffic::Bursts, lap_rows: 4096, ..Workload::RECORDING },
    ),
    ("Every row to the recording", Workload::RECORDING),
];

/// A short run and a long one, whose difference leaves out the start and the exit.
struct Runs {
    short: Trace,
    long: Trace,
    samples: f64,
}

impl Runs {
    fn of(kit: &Kit, workload: Workload, runner: Runner) -> Result<Self> {
        // The baseline does the same for every sample at any depth, so a small job will do. Our work comes in blocks.
        let (workload, samples) = if runner == Runner::Ours {
            (workload, 16_384)
        } else {
            (Workload { depth: 512, ..workload }, 1024)
        };
        workload.prepare(kit)?;
        let short_samples = workload.depth + 512;
        let trace = |samples| {
            let trace = Trace::of(&mut workload.command(kit, runner, samples)?)?;
            if runner == Runner::Ours {
                workload.check_summary(kit, samples)?;
            }
            anyhow::Ok(trace)
        };
        Ok(Self {
            short: trace(short_samples)?,
            long: trace(short_samples + samples)?,
            samples: samples as f64,
        })
    }

    /// Those of `verify`, which unpacks every row.
    fn of_reading(kit: &Kit) -> Result<Self> {
        const SAMPLES: u64 = 16_384;
        let trace = |samples| {
            past::write(kit, "past.tbr", "host", samples)?;
            Trace::of(&mut kit.traceback("verify past.tbr"))
        };
        Ok(Self { short: trace(SAMPLES)?, long: trace(2 * SAMPLES)?, samples: SAMPLES as f64 })
    }

    fn for_each_sample(&self) -> f64 {
        (self.long.instructions() as f64 - self.short.instructions() as f64) / self.samples
    }

    /// Each block of the program itself that at least one sample in a hundred executes, and how often each sample does.
    fn busy_blocks(&self) -> Vec<(&Block, f64)> {
        let own = self.long.0.iter().filter(|(_, block)| !block.function.is_empty());
        let with_rates = own.map(|(address, block)| {
            let earlier = self.short.0.get(address).map_or(0, |block| block.executions);
            (block, (block.executions as f64 - earlier as f64) / self.samples)
        });
        with_rates.filter(|&(_, rate)| rate >= 0.01).collect()
    }
}

pub fn print(arm_folder: &Path) -> Result<()> {
    let launcher = |qemu: &str| format!("{qemu} {LOG_FLAGS}").split(' ').map(str::to_owned).collect();
    let x86 = Kit::new(&Kit::own_folder()?, launcher("qemu-x86_64 -cpu max"))?;
    let arm = Kit::new(arm_folder, launcher("qemu-aarch64 -L /usr/aarch64-linux-gnu"))?;
    let columns =
        "Workload | Baseline, x86 | Ours, x86 | Ratio | Baseline, Arm | Ours, Arm | Ratio | Arm's ÷ x86's";
    table::begin("Instructions for each sample (counts)", columns);
    let mut last_on_arm = None;
    for (name, workload) in CASES {
        let (mut cells, mut ratios) = (Vec::new(), Vec::new());
        for kit in [&x86, &arm] {
            let baseline = Runs::of(kit, workload, Runner::Baseline)?.for_each_sample();
            let ours = last_on_arm.insert(Runs::of(kit, workload, Runner::Ours)?).for_each_sample();
            cells.extend([baseline, ours, baseline / ours].map(figure));
            ratios.push(baseline / ours);
        }
        cells.push(figure(ratios[1] / ratios[0]));
        table::row(name, &cells);
    }
    print_estimates("Recording on Arm", &arm, &last_on_arm.context("nothing was counted")?)?;
    print_estimates("Unpacking bursts on Arm", &arm, &Runs::of_reading(&arm)?)
}

/// What one function does for each sample.
#[derive(Default)]
struct Load {
    instructions: f64,
    on_vectors: f64,
    cycles: f64,
}

fn print_estimates(title: &str, kit: &Kit, runs: &Runs) -> Result<()> {
    let blocks = runs.busy_blocks();
    let mut loads: HashMap<&str, Load> = HashMap::new();
    for ((block, rate), cycles) in blocks.iter().zip(cycles_of(kit, &blocks)?) {
        let is_on_vectors = |line: &&String| line.contains(" v") || line.contains(" q");
        let load = loads.entry(&block.function).or_default();
        load.instructions += rate * block.instructions.len() as f64;
        load.on_vectors += rate * block.instructions.iter().filter(is_on_vectors).count() as f64;
        load.cycles += rate * cycles;
    }
    let mut loads = Vec::from_iter(loads);
    loads.retain(|(_, load)| load.instructions * LEAST_SHARE >= runs.for_each_sample());
    loads.sort_by(|(_, one), (_, other)| other.cycles.total_cmp(&one.cycles));
    table::begin(title, "Function | Instructions | Of them NEON | Cycles (estimate)");
    for (function, load) in loads {
        let name = format!("`{:#}`", rustc_demangle::demangle(function));
        table::row(&name, &[load.instructions, load.on_vectors, load.cycles].map(figure));
    }
    Ok(())
}

/// The least cycles that each block takes when the pipes alone limit it. No cache misses and no wrong guesses are in that.
fn cycles_of(kit: &Kit, blocks: &[(&Block, f64)]) -> Result<Vec<f64>> {
    let mut source = String::from("anywhere:\n");
    for (block, _) in blocks {
        source += "# LLVM-MCA-BEGIN\n";
        for line in &block.instructions {
            // The listing has the addresses of a running program, which the assembler cannot reach.
            let takes_address =
                ["b ", "b.", "bl ", "cb", "tbz", "tbnz", "adr"].iter().any(|it| line.starts_with(it));
            source += &match line.rsplit_once('#').filter(|_| takes_address) {
                Some((front, _address)) => format!("{front}anywhere\n"),
                None if line.starts_with(".byte") => "nop\n".to_owned(),
                None => format!("{line}\n"),
            };
        }
        source += "# LLVM-MCA-END\n";
    }
    std::fs::write(kit.path("blocks.s"), source)?;
    let flags = format!("-mtriple=aarch64 -mcpu={MODEL} -mattr=+aes -all-views=false -summary-view");
    let report = process::output(Command::new("llvm-mca").args(flags.split(' ')).arg(kit.path("blocks.s")))?;
    let figures = report.lines().filter_map(|line| line.strip_prefix("Block RThroughput:"));
    let cycles = figures.map(|figure| figure.trim().parse()).collect::<Result<Vec<f64>, _>>()?;
    ensure!(cycles.len() == blocks.len(), "llvm-mca left some blocks out");
    Ok(cycles)
}
