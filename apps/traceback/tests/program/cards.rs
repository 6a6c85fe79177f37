//! A DOCA card's ports, sub-functions, refusals and log, on the simulated library.

use rustix::process::Signal;
use serde_json::{Value, json};
use traceback_doca_sim::{STEADY, value};

use crate::harness::*;

/// Writes a rules file with a column for each of `ids`, and a rule that the first always trips.
fn rules_on(folder: &Folder, ids: &[&str], threshold: u64) {
    let column = |(index, id)| json!({"name": format!("c{index}"), "data_id": id});
    let columns: Vec<Value> = ids.iter().enumerate().map(column).collect();
    let rule =
        json!({"name": "up", "data_id": ids[0], "comparison_type": "gt", "comparison_value": threshold});
    let file = json!({"diag_sample_period_ns": 100_000, "sample_history_depth": 10, "data-ids": columns, "rules": [rule]});
    folder.write("rules.json", file.to_string());
}

#[track_caller]
fn run_on(folder: &Folder, sim: &str, arguments: &str) -> Done {
    folder.run_line(sim, &format!("traceback {arguments}"))
}

#[test]
fn the_starter_watches_the_port_of_its_device_under_any_name() {
    let folder = Folder::new();
    folder.write("rules.json", folder.run("init roce").exits(0));
    for (device, port) in [("p0", 0), ("p1", 1), ("mlx5_1", 1), ("03:00.1", 1)] {
        let sim = format!("total=30,only_port={port}");
        let said = run_on(&folder, &sim, &format!("-d {device} --record-all")).says(0, &[]);
        assert!(!said.contains("which port"), "{said}");
        let first_row = &folder.lines("export events.tbr --format jsonl --counters rx_bytes")[0];
        assert_eq!(first_row["rx_bytes"], value(STEADY + port, 0));
        let log = folder.read("events.log");
        assert!(log.contains(&format!("{:x}", STEADY + port)) && !log.contains("port=device"), "{log}");
        assert!(!folder.read("events.tbr").contains("port=device"));
    }
}

#[test]
fn the_drivers_name_for_a_port_outranks_a_guess_from_its_function() {
    let folder = Folder::new();
    rules_on(&folder, &["port_rx_bytes:port=device"], 0);
    run_on(&folder, "total=30,function=2,only_port=2", "-d p1").says(0, &["port 2 is assumed", "port=N"]);
    folder.write("sys/class/net/p1/phys_port_name", "p0\n");
    let done =
        folder.run_line("total=30,function=2,only_port=0", "export TRACEBACK_SYSFS=sys; traceback -d p1");
    assert!(!done.says(0, &[]).contains("assumed"));
}

#[test]
fn a_reload_keeps_the_port_and_the_run() {
    let folder = Folder::new();
    rules_on(&folder, &["port_rx_bytes:port=1"], u64::MAX - 1);
    let running = folder.start("paced=1,only_port=1", "-d p1");
    rules_on(&folder, &["port_rx_bytes:port=device"], 0);
    running.signal(Signal::HUP);
    running.wait_to_say("the new rules are in force");
    running.wait_to_say("event begins");
    running.stop().exits(0);
}

#[test]
fn a_list_of_counters_may_leave_the_port_to_the_device() {
    let folder = Folder::new();
    folder.write("ids.json", r#"{"data-ids": [{"name": "rx", "data_id": "port_rx_bytes:port=device"}]}"#);
    folder.write("rules.json", r#"{"diag_sample_period_ns": 100000, "sample_history_depth": 10}"#);
    run_on(&folder, "total=5", "-d p1 --record-all --data-ids ids.json").exits(0);
    assert_eq!(folder.lines("export events.tbr --format jsonl")[0]["rx"], value(STEADY + 1, 0));
}

#[test]
fn a_replay_takes_the_only_port_of_its_data_or_says_that_it_took_the_first() {
    let folder = Folder::new();
    rules_on(&folder, &["port_rx_bytes:port=device"], 5);
    let first_id = |table: &str| {
        folder.write("data.csv", table);
        let _ = std::fs::remove_file(folder.path("out.tbr"));
        let said = folder.run("replay data.csv -o out.tbr").says(0, &[]);
        let text = folder.run("export out.tbr --format text").exits(0);
        let port = (0..2).find(|port| text.contains(&format!("{:x}", STEADY + port)));
        (port, said.contains("taken for port 0"))
    };
    let rows = |cells: &str| -> String {
        (0..30u64).map(|row| format!("{},{cells}\n", 1_798_000_000_000_000_000 + row * 100_000)).collect()
    };
    assert_eq!(first_id(&format!("timestamp_ns,0x1020000100000001\n{}", rows("9"))), (Some(1), false));
    let both = format!("timestamp_ns,0x1020000100000001,0x1020000100000000\n{}", rows("1,9"));
    assert_eq!(first_id(&both), (Some(0), true));
}

#[test]
fn check_and_counters_ask_about_the_devices_own_port() {
    let folder = Folder::new();
    rules_on(&folder, &["port_tx_bytes:port=device", "port_rx_bytes", "pcie_link_inbound_bytes"], 0);
    let report = folder.run("check -d p1").exits(0);
    assert_has(
        &report,
        &["port=device is port 1 on p1", "warning: p1 is port 1, but these counters read port 0: c1;"],
    );
    assert!(!folder.run("check -d p0").exits(0).contains("these counters read"));
    assert_has(&folder.run("check").exits(0), &["port=device is taken for port 0"]);

    let listed = run_on(&folder, "only_port=1", "counters -d p1 --json port_rx_bytes");
    assert_has(&listed.err, &["port 1", "port=device"]);
    assert_has(&listed.out, &[r#""id":"0x1020000100000001""#, r#""available":true"#]);
}

#[test]
fn a_sub_function_is_not_its_parent() {
    let folder = Folder::new();
    let listing = run_on(&folder, "subfunction=1", "devices --json").exits(0);
    let devices: Vec<Value> = listing.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let named = |name: &str| devices.iter().find(|device| device["interface"] == name).unwrap();
    assert_eq!((&named("p0")["sources"], &named("p0")["doca_error"]), (&json!(["doca"]), &Value::Null));
    assert_eq!(named("enp3s0f0s0")["sources"], json!([]));

    run_on(&folder, "subfunction=1,total=5", "-d 03:00.0").exits(0);
    for name in ["mlx5_2", "enp3s0f0s0"] {
        run_on(&folder, "subfunction=1", &format!("-d {name}")).says(1, &["sub-function", "pass -d p0"]);
    }
}

#[test]
fn refusals_name_the_id_and_the_way_out() {
    let folder = Folder::new();
    let last = "0x1160000d00000000 (pcie_link_latency_max_read_ns)";
    folder.record("refuse_list=4", "").says(1, &["refused the ID", last, "--sdk-log-level"]);
    folder.record("refuse_list=7", "").says(1, &["cannot sample them together", last]);
    folder.record("only_port=1", "").says(1, &["0x1020000100000000 (port_rx_bytes, port 0)"]);
    folder.record("in_use=1", "").says(1, &["crashed", "--force-ownership"]);
}

#[test]
fn a_query_that_answers_again_loses_nothing() {
    let folder = Folder::new();
    folder.record("total=2000,again_every=3", "--record-all --on-overflow wait").exits(0);
    assert_eq!(folder.samples("events.tbr"), Vec::from_iter(0..2000));
}

#[test]
fn docas_log_is_turned_on_only_when_asked_for() {
    let folder = Folder::new();
    folder.record("total=5", "--sdk-log-level 20").says(0, &["logs at level 20"]);
    folder.run("check -d p0 --sdk-log-level debug").says(0, &["logs at level 60"]);
    for flags in ["", "--sdk-log-level 10"] {
        assert!(!folder.record("total=5", flags).says(0, &[]).contains("[DOCA]"));
    }
}
