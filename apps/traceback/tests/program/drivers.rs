//! What Linux drivers do to their counters: shared devices, renames, outages and slow reads.
//!
//! RDMA devices are folder trees. The ethtool statistics come from `tests/data/ethtool-driver.c`.

use serde_json::{Value, json};

use crate::harness::*;
use crate::system::{Privilege, shell, skips_without};

const RDMA: &str = "sys/class/infiniband";
const NET: &str = "sys/class/net";

/// Writes a rules file with a column for each of `ids`, and a rule on any rise of the first.
fn rules_on(folder: &Folder, ids: &[&str]) {
    let columns: Vec<Value> = ids.iter().map(|id| json!({"data_id": id})).collect();
    let rule = json!({"name": "rise", "data_id": ids[0], "comparison_type": "inc_gt", "comparison_value": 1});
    let file = json!({"diag_sample_period_ns": 1_000_000, "sample_history_depth": 20, "data-ids": columns, "rules": [rule]});
    folder.write("rules.json", file.to_string());
}

/// Makes each of `members`, such as `net/p0`, a part of the `hardware` with that folder.
fn attach(folder: &Folder, hardware: &str, members: &[&str]) {
    let hardware = folder.path(&format!("sys/devices/{hardware}"));
    std::fs::create_dir_all(&hardware).unwrap();
    for member in members {
        let member = folder.path(&format!("sys/class/{member}"));
        std::fs::create_dir_all(&member).unwrap();
        std::os::unix::fs::symlink(&hardware, member.join("device")).unwrap();
    }
}

fn on_tree(folder: &Folder, arguments: &str) -> Running {
    Running::start(folder.command("", &format!("export TRACEBACK_SYSFS=sys; traceback {arguments}")))
}

/// Starts the program with the stand-in for an ethtool driver.
fn on_driver(folder: &Folder, arguments: &str) -> Running {
    let library = folder.path("driver.so");
    if !library.exists() {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/ethtool-driver.c");
        shell(&format!("cc -shared -fPIC -o '{}' '{source}'", library.display()));
    }
    Running::start(folder.command("", &format!("export LD_PRELOAD=./driver.so; traceback {arguments}")))
}

/// The first counter's cell in each row of the recording.
fn cells(folder: &Folder) -> Vec<String> {
    let table = folder.run("export events.tbr").out;
    table.lines().skip(1).map(|row| row.split(',').nth(2).unwrap().to_owned()).collect()
}

#[track_caller]
fn await_cell(folder: &Folder, cell: &str) {
    until(cell, || cells(folder).last().is_some_and(|last| last == cell));
}

/// What a run on `device` records for the counter `id`, and what it says.
#[track_caller]
fn reading(folder: &Folder, device: &str, id: &str) -> String {
    rules_on(folder, &[id]);
    let _ = std::fs::remove_file(folder.path("events.tbr"));
    let running = on_tree(folder, &format!("-d {device} --record-all"));
    until("a row", || !cells(folder).is_empty() || running.err().contains("traceback:"));
    running.stop().says(0, &["watching"]);
    cells(folder).remove(0)
}

/// A BlueField's first port: the uplink, two representors, and a sub-function with its own RDMA device.
fn switchdev_tree(folder: &Folder) {
    attach(folder, "0000:03:00.0", &["infiniband/mlx5_0", "net/p0", "net/eth7", "net/eth8"]);
    attach(folder, "0000:03:00.0/mlx5_core.sf.2", &["infiniband/mlx5_2", "net/enp3s0f0s0"]);
    for (interface, port_name) in [("p0", "p0"), ("eth7", "c1pf0vf0"), ("eth8", "pf0sf0")] {
        folder.write(&format!("{NET}/{interface}/phys_port_name"), port_name);
    }
    for (file, text) in [
        ("mlx5_0/hw_counters/out_of_buffer", "42"),
        ("mlx5_0/hw_counters/np_cnp_sent", "43"),
        ("mlx5_0/ports/1/gid_attrs/ndevs/0", "eth7\n"),
        ("mlx5_0/ports/1/hw_counters/out_of_buffer", "11"),
        ("mlx5_0/ports/1/counters/link_downed", "12"),
        ("mlx5_0/ports/10/gid_attrs/ndevs/0", "p0\n"),
        ("mlx5_0/ports/10/hw_counters/out_of_buffer", "0"),
        ("mlx5_0/ports/10/counters/link_downed", "3"),
        ("mlx5_2/ports/1/hw_counters/out_of_buffer", "99"),
    ] {
        folder.write(&format!("{RDMA}/{file}"), text);
    }
}

#[test]
fn in_switchdev_mode_each_name_reads_its_own_counters() {
    let folder = Folder::new();
    switchdev_tree(&folder);
    for (device, id, expected) in [
        ("p0", "rdma:out_of_buffer", "42"),
        ("mlx5_0", "rdma:link_downed", "3"),
        ("03:00.0", "rdma:out_of_buffer", "42"),
        ("eth7", "rdma:out_of_buffer", "11"),
        ("p0", "rdma:out_of_buffer:port=1", "11"),
        ("enp3s0f0s0", "rdma:out_of_buffer", "99"),
    ] {
        assert_eq!(reading(&folder, device, id), expected, "{device} {id}");
    }
    rules_on(&folder, &["rdma:np_cnp_sent"]);
    on_tree(&folder, "-d eth7").finish().says(1, &["only the whole device has it", "-d mlx5_0"]);
    on_tree(&folder, "-d eth8").finish().says(1, &["representor", "port=N"]);
    folder.write("rules.json", rules(10).to_string());
    on_tree(&folder, "-d eth7").finish().says(1, &["representor", "pass -d p0"]);
}

#[test]
fn bonds_and_soft_roce_lead_to_their_rdma_devices() {
    let folder = Folder::new();
    attach(&folder, "0000:21:00.0", &["infiniband/mlx5_bond_0", "net/eth0"]);
    attach(&folder, "0000:21:00.1", &["net/eth1"]);
    folder.write(&format!("{NET}/bond0/bonding/slaves"), "eth0 eth1\n");
    folder.write(&format!("{NET}/lo/dev_port"), "0\n");
    for (file, text) in [
        ("mlx5_bond_0/ports/1/hw_counters/sent", "5"),
        ("mlx5_bond_0/ports/1/gid_attrs/ndevs/0", "bond0\n"),
        ("rxe0/ports/1/hw_counters/sent", "6"),
        ("rxe0/parent", "lo\n"),
        ("hfi1_0/hw_counters/sent", "7"),
        ("hfi1_0/ports/1/hw_counters/other", "0"),
    ] {
        folder.write(&format!("{RDMA}/{file}"), text);
    }
    for (device, expected) in [("bond0", "5"), ("eth1", "5"), ("lo", "6"), ("hfi1_0", "7")] {
        assert_eq!(reading(&folder, device, "rdma:sent"), expected, "{device}");
    }
    on_tree(&folder, "-d eth1").wait_to_say("those of the bond's mlx5_bond_0");
    rules_on(&folder, &["rdma:sent", "netdev:rx_bytes"]);
    on_tree(&folder, "-d rxe0 --duration 1ms").finish().exits(0);
}

#[test]
fn an_alternative_name_of_any_length_is_its_interface() {
    if skips_without(Privilege::NetworkNamespace) {
        return;
    }
    let folder = Folder::new();
    folder.write(&format!("{NET}/lo/dev_port"), "0\n");
    folder.write(&format!("{RDMA}/rxe0/ports/1/hw_counters/sent"), "6");
    folder.write(&format!("{RDMA}/rxe0/ports/1/gid_attrs/ndevs/0"), "lo\n");
    rules_on(&folder, &["rdma:sent", "netdev:rx_bytes"]);
    for name in ["short", "enx0a1b2c3d4e5f00long"] {
        let inside =
            format!("ip link property add dev lo altname {name} && traceback -d {name} --duration 1ms");
        folder.run_line("", &format!("TRACEBACK_SYSFS=sys unshare -n sh -c \"{inside}\"")).exits(0);
    }
}

#[test]
fn a_counter_that_a_run_would_refuse_is_listed_with_the_cause() {
    let folder = Folder::new();
    folder.write(&format!("{RDMA}/hca0/ports/1/counters/good"), "1\n");
    folder.write(&format!("{RDMA}/hca0/ports/1/counters/kept_by_none"), "N/A (no PMA)\n");
    let table = on_tree(&folder, "counters -d hca0 rdma:").finish().exits(0);
    let rows: Vec<&str> = table.lines().collect();
    assert!(rows[1].ends_with("yes") && rows[2].ends_with("no: it reads N/A"), "{table}");

    folder.write("statistics", "drops 1\n");
    folder.write("failing", "");
    assert_has(&on_driver(&folder, "counters -d lo ethtool:").finish().exits(0), &["no: Input/output error"]);
    rules_on(&folder, &["ethtool:drops"]);
    on_driver(&folder, "-d lo").finish().says(1, &["ethtool", "Input/output error"]);
}

#[test]
fn an_rdma_device_is_followed_through_a_rename_and_a_reload_of_its_driver() {
    let folder = Folder::new();
    let counter = |device: &str| format!("{RDMA}/{device}/ports/1/counters/link_downed");
    folder.write(&counter("hca0"), "0\n");
    folder.write(&counter("hca1"), "500\n");
    attach(&folder, "0000:21:00.0", &["infiniband/hca0"]);
    attach(&folder, "0000:21:00.1", &["infiniband/hca1"]);
    rules_on(&folder, &["rdma:link_downed"]);
    let running = on_tree(&folder, "-d 21:00.0 --record-all");
    await_cell(&folder, "0");

    let at = |name: &str| folder.path(&format!("{RDMA}/{name}"));
    std::fs::rename(at("hca0"), at("rocep33s0")).unwrap();
    folder.write(&counter("rocep33s0"), "1\n");
    await_cell(&folder, "1");
    assert!(!running.err().contains("cannot read"), "{}", running.err());

    std::fs::rename(at("rocep33s0"), folder.path("unloaded")).unwrap();
    running.wait_to_say("cannot read rdma:link_downed");
    folder.write(&counter("mlx5_4"), "1\n");
    attach(&folder, "0000:21:00.0", &["infiniband/mlx5_4"]);
    running.wait_to_say("rdma:link_downed can be read again");
    running.stop().says(0, &[" 1 event"]);
}

#[test]
fn a_recorder_that_can_judge_no_rule_is_not_healthy() {
    let folder = Folder::new();
    folder.write("judged", "1\n");
    folder.write("other", "1\n");
    rules_on(&folder, &["file:judged", "file:other"]);
    let running = folder.start("", "--listen unix:s.sock");
    let status = || folder.run("status --to unix:s.sock");

    folder.write("other", "N/A (no PMA)\n");
    running.wait_to_say("cannot read file:other: it reads N/A");
    status().exits(0);
    folder.write("other", "1\n");
    std::fs::remove_file(folder.path("judged")).unwrap();
    running.wait_to_say("cannot read file:judged: No such file");
    until("ill health", || status().status == Some(1));
    assert_has(&status().out, &["no rule can be judged"]);
    folder.write("judged", "1\n");
    running.wait_to_say("file:judged can be read again");
    until("health", || status().status == Some(0));
}

#[test]
fn statistics_that_move_but_keep_their_number_put_no_wrong_value_in_a_row() {
    let folder = Folder::new();
    folder.write("statistics", "rx0 5\ntx0_drops 7\ntx1 3\n");
    rules_on(&folder, &["ethtool:tx0_drops"]);
    let running = on_driver(&folder, "-d lo --record-all");
    await_cell(&folder, "7");
    // The statistic's old place rises by 1, and then falls, and last keeps its value under another name.
    for (statistics, cell) in [
        ("rx0 5\nrx1 8\ntx0_drops 10\n", "10"),
        ("tx0_drops 20\ntx1 9\ntx2 0\n", "20"),
        ("a 20\nb 9\nc 0\n", ""),
    ] {
        folder.write("statistics", statistics);
        await_cell(&folder, cell);
    }
    running.wait_to_say("cannot read ethtool:tx0_drops: the driver has no statistic of that name");
    running.stop().exits(0);
    let mut seen = cells(&folder);
    seen.dedup();
    assert_eq!(seen, ["7", "10", "20", ""]);
}

#[test]
fn slow_ethtool_reads_are_told_of_by_check_and_once_by_a_run() {
    let folder = Folder::new();
    folder.write("statistics", "drops 1\n");
    folder.write("slow", "");
    rules_on(&folder, &["ethtool:drops"]);
    let report = on_driver(&folder, "check -d lo").finish().exits(0);
    assert_has(&report, &["warning: a read of the ethtool statistics takes", "RTNL", "1 warning"]);
    let running = on_driver(&folder, "-d lo --record-all");
    running.wait_to_say("RTNL");
    let rows = cells(&folder).len();
    until("more slow reads", || cells(&folder).len() > rows + 200);
    assert_eq!(running.stop().says(0, &[]).matches("RTNL").count(), 1);

    folder.set_period(60_000_000_000);
    assert_has(&on_driver(&folder, "check -d lo").finish().exits(0), &["cost: a read of", "0 warnings"]);
}

#[test]
fn a_costly_read_gets_a_longer_period_unless_one_is_stated() {
    let folder = Folder::new();
    folder.write("statistics", "drops 1\n");
    folder.write("slow", "");
    let report_for = |period: Value| {
        let columns = json!([{"data_id": "ethtool:drops", "period": period}, {"data_id": "softnet:dropped"}]);
        write_rules(&folder, columns, json!([]));
        on_driver(&folder, "check -d lo").finish().exits(0)
    };
    let lengthened = report_for(Value::Null);
    assert_has(&lengthened, &["and not every 100 us", "state a \"period\""]);
    assert!(!lengthened.contains("counter every 100 us"));
    assert_has(&report_for(json!("1ms")), &["lo (ethtool): 1 counter every 1 ms", "RTNL"]);
}

#[test]
fn check_warns_of_each_counter_that_is_stuck_at_its_top() {
    let folder = Folder::new();
    let values = [
        ("link_downed", 255u64),
        ("symbol_error", 65_535),
        ("port_xmit_wait", 4_294_967_295),
        ("VL15_dropped", 255),
    ];
    for (name, value) in values {
        folder.write(&format!("{RDMA}/hca0/ports/1/counters/{name}"), value.to_string());
    }
    rules_on(&folder, &["rdma:link_downed", "rdma:symbol_error", "rdma:port_xmit_wait", "rdma:VL15_dropped"]);
    let report = on_tree(&folder, "check -d hca0").finish().exits(0);
    assert_has(
        &report,
        &["rdma:link_downed is stuck at its maximum of 255", "of 65535", "of 4294967295", "3 warnings"],
    );
}
