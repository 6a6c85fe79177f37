//! How long the commands that read take: on one large recording, on many, and on a CSV file. All are in the page cache.

use std::process::{Command, Stdio};

use anyhow::Result;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::kit::Kit;
use crate::past;
use crate::process::{self, Usage};
use crate::table::{self, figure};

const RUNS: usize = 3;
const LARGE_SAMPLES: u64 = 55_000_000;
const HOSTS: usize = 8;
const HOST_SAMPLES: u64 = 600_000;
const CSV_SAMPLES: u64 = 500_000;
const SECOND_NS: u64 = 1_000_000_000;

pub fn print(kit: &Kit) -> Result<()> {
    print_large(kit)?;
    print_many(kit)?;
    print_csv(kit)
}

fn megabytes(kit: &Kit, name: &str) -> Result<u64> {
    Ok(kit.path(name).metadata()?.len() / 1_000_000)
}

fn time(kit: &Kit, arguments: &str) -> Result<Usage> {
    // `replay` warns that there are several runs.
    process::least_of(RUNS, kit.traceback(arguments).stderr(Stdio::null()))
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
    table::begin(&title, "Command | Time, s | ÷ `events` | Peak MiB");
    let events = time(kit, "events large.tbr")?;
    for (name, usage) in [
        ("`events`", events),
        ("`explain`, of 10 s", time(kit, &format!("explain large.tbr {span}"))?),
        ("`show`, of 10 s", time(kit, &format!("show large.tbr {span}"))?),
        ("`show`, of the event", time(kit, "show large.tbr")?),
        ("`verify`", time(kit, "verify large.tbr")?),
    ] {
        table::row(
            name,
            &[figure(usage.wall_s), figure(usage.wall_s / events.wall_s), format!("{:.0}", usage.peak_mib)],
        );
    }
    Ok(std::fs::remove_file(kit.path("large.tbr"))?)
}

fn print_many(kit: &Kit) -> Result<()> {
    std::fs::create_dir(kit.path("rack"))?;
    for host in 0..HOSTS {
        past::write(kit, &format!("rack/host{host}.tbr"), &format!("host{host}"), HOST_SAMPLES)?;
    }
    let title = format!("{HOSTS} hosts' recordings, of {} MB each", megabytes(kit, "rack/host0.tbr")?);
    table::begin(&title, "Command | One core, s | All cores, s | Ratio | Peak MiB");
    for command in ["events", "verify", "replay", "explain", "report -o report.html"] {
        let arguments = format!("{command} rack");
        let (one, all) = (on_one_core(|| time(kit, &arguments))?, time(kit, &arguments)?);
        let name = format!("`{}`", command.split(' ').next().unwrap_or(command));
        let ratio = one.wall_s / all.wall_s;
        table::row(
            &name,
            &[figure(one.wall_s), figure(all.wall_s), figure(ratio), format!("{:.0}", all.peak_mib)],
        );
    }
    Ok(())
}

fn print_csv(kit: &Kit) -> Result<()> {
    past::write(kit, "table.tbr", "host", CSV_SAMPLES)?;
    process::run(&mut kit.traceback("export table.tbr -o table.csv"))?;
    table::begin(
        &format!("A CSV file of {} MB", megabytes(kit, "table.csv")?),
        "On one core | Time, s | ÷ ours",
    );
    let ours = on_one_core(|| time(kit, "replay table.csv"))?;
    table::row("`replay`, with 32 rules", &[figure(ours.wall_s), figure(1.0)]);
    let Ok(version) = process::output(Command::new("duckdb").arg("--version")) else {
        println!("\nDuckDB's `duckdb` is not on the PATH, so it was not timed.");
        return Ok(());
    };
    let mut duckdb = Command::new("duckdb");
    duckdb.current_dir(kit.path("")).args(["-c", "SET threads = 1; CREATE TABLE rows AS FROM 'table.csv'"]);
    let theirs = on_one_core(|| process::least_of(RUNS, &mut duckdb))?;
    let name = format!("DuckDB {}, into a table", version.split(' ').next().unwrap_or_default());
    table::row(&name, &[figure(theirs.wall_s), figure(theirs.wall_s / ours.wall_s)]);
    Ok(())
}
