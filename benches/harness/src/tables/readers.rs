//! How long the commands that read take: on one large recording, on many, and on a CSV file.

use std::fs::File;
use std::process::{Command, Stdio};

use anyhow::Result;
use rustix::fs::{Advice, fadvise};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::kit::Kit;
use crate::past;
use crate::process::{self, Usage};
use crate::table::{self, figure};

/// Whatever is compared takes turns for so many rounds, so that a busy spell on the machine slows all alike.
const ROUNDS: usize = 5;
const LARGE_SAMPLES: u64 = 55_000_000;
const HOSTS: usize = 8;
const MINUTE_SAMPLES: u64 = 600_000;
const CSV_SAMPLES: u64 = 500_000;
const SECOND_NS: u64 = 1_000_000_000;

pub fn print(kit: &Kit) -> Result<()> {
    print_large(kit)?;
    print_many(kit, 10 * MINUTE_SAMPLES, &["events"])?;
    print_many(kit, MINUTE_SAMPLES, &["verify", "export", "replay", "explain", "report -o report.html"])?;
    print_csv(kit)
}

fn megabytes(kit: &Kit, name: &str) -> Result<u64> {
    Ok(kit.path(name).metadata()?.len() / 1_000_000)
}

fn time(kit: &Kit, arguments: &str) -> Result<Usage> {
    // `replay` warns that there are several runs.
    process::run(kit.traceback(arguments).stderr(Stdio::null()))
}

/// The same, where the file `name` has left the page cache.
fn time_from_disk(kit: &Kit, name: &str, arguments: &str) -> Result<Usage> {
    let file = File::open(kit.path(name))?;
    // Only clean pages can be dropped.
    file.sync_all()?;
    fadvise(&file, 0, None, Advice::DontNeed)?;
    time(kit, arguments)
}

/// Does `work`, and whatever that starts, on one core.
fn on_one_core<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (all, mut one) = (sched_getaffinity(None)?, CpuSet::new());
    one.set(rustix::thread::sched_getcpu());
    sched_setaffinity(None, &one)?;
    let outcome = work();
    sched_setaffinity(None, &all)?;
    outcome
}

fn print_large(kit: &Kit) -> Result<()> {
    let began_ns = past::write(kit, "large.tbr", "host", LARGE_SAMPLES)?;
    let span = format!("--since {} --until {}", began_ns - 5 * SECOND_NS, began_ns + 5 * SECOND_NS);
    let title = format!("One recording of {} MB", megabytes(kit, "large.tbr")?);
    table::begin(
        &title,
        "Command | From the disk, s | ÷ `events` | From the page cache, s | ÷ `events` | Peak MiB",
    );
    let commands = [
        ("`events`", "events".to_owned()),
        ("`explain`, of 10 s", format!("explain {span}")),
        ("`show`, of 10 s", format!("show {span}")),
        ("`show`, of the event", "show".to_owned()),
        ("`verify`", "verify".to_owned()),
    ];
    let (mut cold, mut warm) = (vec![Usage::MOST; commands.len()], vec![Usage::MOST; commands.len()]);
    for _ in 0..ROUNDS {
        for (index, (_, command)) in commands.iter().enumerate() {
            let arguments = format!("{command} large.tbr");
            cold[index] = cold[index].least(time_from_disk(kit, "large.tbr", &arguments)?);
            warm[index] = warm[index].least(time(kit, &arguments)?);
        }
    }
    for (index, (name, _)) in commands.iter().enumerate() {
        let mut cells = Vec::new();
        for usages in [&cold, &warm] {
            cells.extend([figure(usages[index].wall_s), figure(usages[index].wall_s / usages[0].wall_s)]);
        }
        cells.push(format!("{:.0}", warm[index].peak_mib));
        table::row(name, &cells);
    }
    Ok(std::fs::remove_file(kit.path("large.tbr"))?)
}

/// Times `commands` on the recordings of several hosts, each with so many `samples`.
fn print_many(kit: &Kit, samples: u64, commands: &[&str]) -> Result<()> {
    std::fs::create_dir(kit.path("rack"))?;
    for host in 0..HOSTS {
        past::write(kit, &format!("rack/host{host}.tbr"), &format!("host{host}"), samples)?;
    }
    let title = format!("{HOSTS} hosts' recordings, of {} MB each", megabytes(kit, "rack/host0.tbr")?);
    table::begin(&title, "Command | One core, s | All cores, s | Ratio | Peak MiB");
    for command in commands {
        let arguments = format!("{command} rack");
        let [mut one, mut all] = [Usage::MOST; 2];
        for _ in 0..ROUNDS {
            one = one.least(on_one_core(|| time(kit, &arguments))?);
            all = all.least(time(kit, &arguments)?);
        }
        let name = format!("`{}`", command.split(' ').next().unwrap_or(command));
        let ratio = one.wall_s / all.wall_s;
        table::row(
            &name,
            &[figure(one.wall_s), figure(all.wall_s), figure(ratio), format!("{:.0}", all.peak_mib)],
        );
    }
    Ok(std::fs::remove_dir_all(kit.path("rack"))?)
}

fn print_csv(kit: &Kit) -> Result<()> {
    past::write(kit, "table.tbr", "host", CSV_SAMPLES)?;
    process::run(&mut kit.traceback("export table.tbr -o table.csv"))?;
    table::begin(
        &format!("A CSV file of {} MB", megabytes(kit, "table.csv")?),
        "On one core | Time, s | ÷ ours",
    );
    let version = process::output(Command::new("duckdb").arg("--version")).ok();
    let mut duckdb = Command::new("duckdb");
    duckdb.current_dir(kit.path("")).args(["-c", "SET threads = 1; CREATE TABLE rows AS FROM 'table.csv'"]);
    let [mut ours, mut theirs] = [Usage::MOST; 2];
    for _ in 0..ROUNDS {
        ours = ours.least(on_one_core(|| time(kit, "replay table.csv"))?);
        if version.is_some() {
            theirs = theirs.least(on_one_core(|| process::run(&mut duckdb))?);
        }
    }
    table::row("`replay`, with 32 rules", &[figure(ours.wall_s), figure(1.0)]);
    let Some(version) = version else {
        println!("\nDuckDB's `duckdb` is not on the PATH, so it was not timed.");
        return Ok(());
    };
    let name = format!("DuckDB {}, into a table", version.split(' ').next().unwrap_or_default());
    table::row(&name, &[figure(theirs.wall_s), figure(theirs.wall_s / ours.wall_s)]);
    Ok(())
}
