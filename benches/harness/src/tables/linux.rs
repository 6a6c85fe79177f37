//! What the Linux source costs beside a bare timer and a bare read, and what each starter costs as it ships.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::kit::Kit;
use crate::process::{self, Load, WATCHED_SECONDS};
use crate::table::{self, figure};
use crate::workload::PERIOD_NS;

const ROUNDS: usize = 5;
fn recorder(kit: &Kit, device: &str) -> Result<Command> {
    kit.remove_events()?;
    let mut command =
        kit.traceback(&format!("-d {device} -l 30 --summary summary.json --duration {WATCHED_SECONDS}s"));
    if device != "lo" {
        // The simulated counters would set off the starter's rules, so a tape holds them still.
        command
            .env("TRACEBACK_SYSFS", "sys")
            .env("TRACEBACK_SIM", "paced=1")
            .env("TRACEBACK_SIM_TAPE", "tape");
    }
    Ok(command)
}

pub fn print(kit: &Kit) -> Result<()> {
    print_beside_bare(kit)?;
    print_starters(kit)
}

fn print_beside_bare(kit: &Kit) -> Result<()> {
    let rules = json!({
        "diag_sample_period_ns": PERIOD_NS,
        "sample_history_depth": 8192,
        "data-ids": [{"data_id": "netdev:rx_bytes"}, {"data_id": "netdev:rx_dropped"}],
        "rules": [{"name": "drops", "data_id": "netdev:rx_dropped", "comparison_type": "inc_gt", "comparison_value": 1}],
    });
    std::fs::write(kit.path("rules.json"), rules.to_string())?;
    let [mut timer, mut read, mut ours] = [Load::MOST; 3];
    for _ in 0..ROUNDS {
        timer = timer.least(process::watch(&mut kit.yardstick(&format!("--timer {WATCHED_SECONDS}")))?);
        read =
            read.least(process::watch(&mut kit.yardstick(&format!("--timer-and-read {WATCHED_SECONDS}")))?);
        ours = ours.least(process::watch(&mut recorder(kit, "lo")?)?);
    }
    table::begin("The Linux source", "At 100 us | CPU, % of a core | ÷ timer and read");
    for (name, load) in [("A bare timer", timer), ("That and a bare read", read), ("Ours", ours)] {
        table::row(
            name,
            &[figure(100.0 * load.share_of_core), figure(load.share_of_core / read.share_of_core)],
        );
    }
    let summary = kit.json("summary.json")?;
    println!(
        "\nIn its last run, ours took {} samples and missed {}.",
        summary["samples"], summary["lost_by_source"]
    );
    Ok(())
}

/// Makes a sysfs of two RDMA devices with the starter's counters, and a tape on which the `roce` starter's stand still.
fn make_adapters(kit: &Kit) -> Result<()> {
    const DIAG_COUNTERS: usize = 15;
    std::fs::write(kit.path("tape"), [0; 2 * DIAG_COUNTERS * size_of::<u64>()])?;
    let rules = process::output(&mut kit.traceback("init rdma"))?;
    for device in ["hca0", "mlx5_0"] {
        let port = kit.path(&format!("sys/class/infiniband/{device}/ports/1"));
        for name in rules.split('"').filter_map(|text| text.strip_prefix("rdma:")) {
            let folder = port.join(if name.starts_with("port_") { "counters" } else { "hw_counters" });
            std::fs::create_dir_all(&folder)?;
            std::fs::write(folder.join(name), "0\n")?;
        }
        std::fs::write(port.join("state"), "4: ACTIVE\n")?;
        std::fs::write(port.join("rate"), "400 Gb/sec (4X NDR)\n")?;
    }
    Ok(())
}

fn print_starters(kit: &Kit) -> Result<()> {
    make_adapters(kit)?;
    table::begin("The starters", "Starter | On | Tracks | CPU, % of a core | Peak MiB");
    for (starter, device, place) in [
        ("linux", "lo", "`lo`"),
        ("rdma", "hca0", "Plain files"),
        ("roce", "mlx5_0", "Those, and the simulated library"),
    ] {
        let rules = process::output(&mut kit.traceback(&format!("init {starter}")))?;
        std::fs::write(kit.path("rules.json"), &rules)?;
        let mut load = Load::MOST;
        for _ in 0..3 {
            load = load.least(process::watch(&mut recorder(kit, device)?)?);
        }
        let summary = kit.json("summary.json")?;
        let tracks = summary["tracks"].as_array().context("the summary has no tracks")?;
        ensure!(summary["events"] == 0, "the starter {starter} was not quiet");
        let (percent, peak_mib) = (figure(100.0 * load.share_of_core), format!("{:.0}", load.peak_mib));
        let cells = [place.to_owned(), tracks.len().to_string(), percent, peak_mib];
        table::row(&format!("`{starter}`"), &cells);
    }
    Ok(())
}
