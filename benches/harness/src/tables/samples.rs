//! The CPU that each sample costs. At full speed that is a long run's less a short one's, over the samples between them.

use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader};

use anyhow::{Result, ensure};

use crate::kit::Kit;
use crate::process::{self, Load, Usage, WATCHED_SECONDS};
use crate::table::{self, figure};
use crate::traffic::Traffic;
use crate::workload::{PERIOD_NS, Runner, Workload};

const ROUNDS: usize = 5;
const QUIET: Workload = Workload::QUIET;
const LIVE: Workload = Workload { is_live: true, ..QUIET };

struct Case {
    name: &'static str,
    workload: Workload,
    /// How many more samples the baseline's long run has than its short one.
    samples: u64,
}

impl Case {
    /// The others are so quick in a quiet run that, with as few samples as the baseline has, their start would drown those.
    fn samples_for(&self, runner: Runner) -> u64 {
        if runner == Runner::Baseline || self.workload.is_storm { self.samples } else { 4 * self.samples }
    }
}

const fn case(name: &'static str, samples: u64, workload: Workload) -> Case {
    Case { name, workload, samples }
}

const CASES: [Case; 9] = [
    case("Quiet", 4_000_000, QUIET),
    case("Quiet, 1 counter and 1 rule", 20_000_000, Workload { counters: 1, rules: 1, ..QUIET }),
    case("Quiet, 512 rules", 2_000_000, Workload { rules: 512, ..QUIET }),
    case("Quiet, 128 counters and 256 rules", 600_000, Workload { counters: 128, rules: 256, ..QUIET }),
    case("Every row to both files", 400_000, Workload::STORM),
    case("Every row to the recording alone", 400_000, Workload::RECORDING),
    case(
        "The same, in bursts",
        400_000,
        Workload { traffic: Traffic::Bursts, lap_rows: 4096, ..Workload::RECORDING },
    ),
    case("Quiet, `--keep 2m`", 4_000_000, Workload { flags: "--keep 2m", ..QUIET }),
    case("Quiet, `--listen`", 2_000_000, Workload { flags: "--listen unix:socket", ..QUIET }),
];

const LIVE_CASES: [(&str, Workload); 4] = [
    ("Quiet", LIVE),
    ("Quiet, `--keep 10m`", Workload { flags: "--keep 10m", ..LIVE }),
    ("Quiet, `--listen`", Workload { flags: "--listen unix:socket", ..LIVE }),
    ("Every row to the recording alone", Workload { is_live: true, ..Workload::RECORDING }),
];

/// The least that one runner has used so far, in its short runs and in its long ones.
#[derive(Clone, Copy)]
struct Cost {
    short: Usage,
    long: Usage,
    /// How many more samples those have.
    samples: u64,
}

impl Cost {
    const UNKNOWN: Self = Self { short: Usage::MOST, long: Usage::MOST, samples: 0 };

    fn add_round(&mut self, kit: &Kit, case: &Case, runner: Runner) -> Result<()> {
        // By then the history is full, and a storm has begun.
        let short_samples = case.workload.depth + 1024;
        self.samples = case.samples_for(runner);
        for (usage, samples) in
            [(&mut self.short, short_samples), (&mut self.long, short_samples + self.samples)]
        {
            *usage = usage.least(process::run(&mut case.workload.command(kit, runner, samples)?)?);
            if runner == Runner::Ours {
                case.workload.check_summary(kit, samples)?;
            }
        }
        Ok(())
    }

    /// NaN unless the samples took longer than the start and the exit, whose noise could otherwise be all that is measured.
    fn ns_for_each_sample(&self) -> f64 {
        let samples_s = self.long.cpu_s - self.short.cpu_s;
        if samples_s < self.short.cpu_s { f64::NAN } else { samples_s * 1e9 / self.samples as f64 }
    }
}

/// The values in each row of the text log, and its markers, as a checksum.
fn logged(kit: &Kit) -> Result<u64> {
    let mut checksum = DefaultHasher::new();
    for line in BufReader::new(std::fs::File::open(kit.path("events.log"))?).lines() {
        let line = line?;
        if line.starts_with("<<Event") {
            checksum.write(b"marker");
        } else if line.starts_with(|first: char| first.is_ascii_digit()) {
            // The times differ from run to run.
            checksum.write(line.trim_start_matches(char::is_numeric).as_bytes());
        }
    }
    Ok(checksum.finish())
}

/// Fails unless both log the same under this workload's rules, with one of them made to fire.
fn check_against_baseline(kit: &Kit, workload: Workload) -> Result<()> {
    let storm = Workload { is_storm: true, flags: "", ..workload };
    storm.prepare(kit)?;
    let log_of =
        |runner| process::run(&mut storm.command(kit, runner, 3 * storm.depth)?).and_then(|_| logged(kit));
    ensure!(log_of(Runner::Baseline)? == log_of(Runner::Ours)?, "the baseline logged other rows or markers");
    Ok(())
}

pub fn print(kit: &Kit) -> Result<()> {
    table::begin(
        "CPU for each sample",
        "Workload | Floor, ns | Baseline, ns | Ours, ns | Baseline ÷ ours | Ours ÷ floor",
    );
    for case in &CASES {
        check_against_baseline(kit, case.workload)?;
        case.workload.prepare(kit)?;
        let [mut floor, mut baseline, mut ours] = [Cost::UNKNOWN; 3];
        for _ in 0..ROUNDS {
            floor.add_round(kit, case, Runner::Floor)?;
            baseline.add_round(kit, case, Runner::Baseline)?;
            ours.add_round(kit, case, Runner::Ours)?;
        }
        let [floor, baseline, ours] = [floor, baseline, ours].map(|cost| cost.ns_for_each_sample());
        table::row(case.name, &[floor, baseline, ours, baseline / ours, ours / floor].map(figure));
    }
    Ok(())
}

pub fn print_live(kit: &Kit) -> Result<()> {
    table::begin("In real time", "Workload | Baseline, % of a core | Ours | Baseline ÷ ours | Our peak MiB");
    let samples = WATCHED_SECONDS * 1_000_000_000 / PERIOD_NS;
    for (name, workload) in LIVE_CASES {
        workload.prepare(kit)?;
        let [mut baseline, mut ours] = [Load::MOST; 2];
        for _ in 0..3 {
            baseline =
                baseline.least(process::watch(&mut workload.command(kit, Runner::Baseline, samples)?)?);
            ours = ours.least(process::watch(&mut workload.command(kit, Runner::Ours, samples)?)?);
            workload.check_summary(kit, samples)?;
        }
        let shares = [baseline, ours].map(|load| 100.0 * load.share_of_core);
        let figures = [shares[0], shares[1], shares[0] / shares[1]].map(figure);
        table::row(name, &[&figures[..], &[format!("{:.0}", ours.peak_mib)]].concat());
    }
    Ok(())
}

pub fn print_scale(kit: &Kit) -> Result<()> {
    let columns =
        "Ten times the | Quiet, ns | Peak MiB | Start and exit, ms | Every row to both files, ns | Peak MiB";
    table::begin("Ten times the job", columns);
    for (name, workload) in [
        ("(as it is)", QUIET),
        ("Rules", Workload { rules: 10 * QUIET.rules, ..QUIET }),
        ("Depth", Workload { depth: 10 * QUIET.depth, ..QUIET }),
        ("Counters, and rules", Workload { counters: 10 * QUIET.counters, rules: 10 * QUIET.rules, ..QUIET }),
    ] {
        let mut cells = Vec::new();
        for (is_storm, values) in [(false, 100_000_000), (true, 20_000_000)] {
            let case = case(name, values / workload.counters as u64, Workload { is_storm, ..workload });
            case.workload.prepare(kit)?;
            let mut cost = Cost::UNKNOWN;
            (0..ROUNDS).try_for_each(|_| cost.add_round(kit, &case, Runner::Ours))?;
            cells.extend([figure(cost.ns_for_each_sample()), format!("{:.0}", cost.long.peak_mib)]);
            if !is_storm {
                cells.push(format!("{:.0}", cost.short.cpu_s * 1e3));
            }
        }
        table::row(name, &cells);
    }
    Ok(())
}
