//! Linux counters, and the traps that they set.

use std::net::UdpSocket;

use serde_json::{Value, json};

use crate::harness::*;
use crate::system::{Privilege, Undo, shell, skips_without};

fn linux_rules(folder: &Folder, columns: Value, rules: Value) {
    let file = json!({"diag_sample_period_ns": 1_000_000, "sample_history_depth": 20, "data-ids": columns, "rules": rules});
    folder.write("rules.json", file.to_string());
}

fn rule(name: &str, id: &str, comparison: &str, value: u64) -> Value {
    json!({"name": name, "data_id": id, "comparison_type": comparison, "comparison_value": value})
}

/// Waits until the newest row of a `--record-all` recording ends in `cells`.
#[track_caller]
fn await_row(folder: &Folder, cells: &str) {
    until(cells, || folder.run("export events.tbr").out.ends_with(&format!(",{cells}\n")));
}

#[test]
fn loopback_counters_agree_with_sysfs() {
    let folder = Folder::new();
    let statistics = std::path::Path::new("/sys/class/net/lo/statistics");
    let names: Vec<String> = statistics
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    let sysfs = || {
        names.iter().map(|name| {
            std::fs::read_to_string(statistics.join(name)).unwrap().trim().parse::<u64>().unwrap()
        })
    };
    let columns: Value =
        names.iter().map(|name| json!({"name": name, "data_id": format!("netdev:{name}")})).collect();
    linux_rules(&folder, columns, json!([rule("traffic", "rx_packets", "inc_gt", 1)]));
    let before: Vec<u64> = sysfs().collect();
    let running = folder.start("", "-d lo");
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    until("an event", || {
        socket.send_to(b"x", socket.local_addr().unwrap()).is_ok() && running.err().contains("event begins")
    });
    running.stop().exits(0);
    let row = folder.lines("export events.tbr --format jsonl").pop().unwrap();
    for ((name, before), after) in names.iter().zip(before).zip(sysfs()) {
        assert!((before..=after).contains(&row[name].as_u64().unwrap()), "{name}");
    }
    assert_eq!(folder.run("export events.tbr --format text").exits(0), folder.read("events.log"));
    assert!(folder.read("events.log").contains("(timestamps: ns)"));
    folder.run("-d nosuch0").says(1, &["nosuch0", "lo"]);
}

#[test]
fn missed_deadlines_are_a_gap() {
    let folder = Folder::new();
    linux_rules(&folder, json!([{"data_id": "netdev:rx_errors"}]), json!([]));
    let running = folder.start("", "-d lo --record-all --summary summary.json");
    await_row(&folder, "0");
    running.signal(rustix::process::Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(200));
    running.signal(rustix::process::Signal::CONT);
    let samples = || {
        folder
            .lines("export events.tbr --format jsonl")
            .iter()
            .map(|row| row["sample"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    until("a gap", || samples().windows(2).any(|pair| pair[1] - pair[0] > 100));
    running.stop().exits(0);
    let samples = samples();
    assert_eq!(
        folder.json("summary.json")["lost_by_source"],
        samples.last().unwrap() + 1 - samples.len() as u64
    );
}

/// Makes a sysfs in which `lo` and the RDMA device `mlx5_7` belong to one PCI device.
fn rdma_tree(folder: &Folder) {
    folder.write("sys/devices/pci0000:00/0000:5e:00.0/vendor", "");
    folder.write("sys/class/infiniband/mlx5_7/ports/1/counters/port_xmit_data", "100\n");
    folder.write("sys/class/infiniband/mlx5_7/ports/1/counters/symbol_error", "N/A (no PMA)\n");
    folder.write("sys/class/infiniband/mlx5_7/ports/1/hw_counters/out_of_sequence", "7\n");
    folder.write("sys/class/net/lo/dev_port", "0\n");
    for member in ["infiniband/mlx5_7", "net/lo"] {
        let link = folder.path(&format!("sys/class/{member}/device"));
        std::os::unix::fs::symlink(folder.path("sys/devices/pci0000:00/0000:5e:00.0"), link).unwrap();
    }
}

/// Starts the program on the sysfs that [`rdma_tree`] made.
fn with_tree(folder: &Folder, arguments: &str) -> Running {
    Running::start(folder.command("", &format!("export TRACEBACK_SYSFS=sys; traceback {arguments}")))
}

#[test]
fn an_rdma_counter_that_goes_missing_is_empty_and_gives_no_verdict() {
    let folder = Folder::new();
    rdma_tree(&folder);
    let columns = json!([{"data_id": "netdev:rx_errors"}, {"data_id": "rdma:port_xmit_data"}, {"data_id": "rdma:out_of_sequence"}]);
    linux_rules(
        &folder,
        columns,
        json!([
            rule("jump", "rdma:out_of_sequence", "dt_gt", 0),
            rule("zero", "rdma:out_of_sequence", "lt", 1)
        ]),
    );
    for name in ["mlx5_7", "5e:00.0", "0000:5E:00.0"] {
        with_tree(&folder, &format!("-d {name} --duration 1ms")).finish().exits(0);
    }
    let running = with_tree(&folder, "-d lo --record-all");
    let counter = "sys/class/infiniband/mlx5_7/ports/1/hw_counters/out_of_sequence";
    await_row(&folder, "0,400,7");
    folder.write(counter, "N/A (no PMA)\n");
    await_row(&folder, "0,400,");
    folder.write(counter, "5000\n");
    await_row(&folder, "0,400,5000");
    running.stop().says(0, &["0 events"]);

    linux_rules(
        &folder,
        json!([{"data_id": "rdma:symbol_error"}, {"data_id": "rdma:out_of_sequenc"}, {"data_id": "file:absent"}]),
        json!([]),
    );
    with_tree(&folder, "-d lo")
        .finish()
        .says(1, &["rdma:symbol_error", "\"rdma:out_of_sequence\"?", "file:absent"]);
}

#[test]
fn a_rule_on_a_file_fires_clears_and_fires_again_and_a_reset_is_no_burst() {
    let folder = Folder::new();
    let columns = json!([{"data_id": "file:carrier"}, {"data_id": "file:total", "kind": "counter"}]);
    linux_rules(
        &folder,
        columns,
        json!([rule("down", "file:carrier", "lt", 1), rule("burst", "file:total", "dt_gt", 10)]),
    );
    folder.write("carrier", "1\n");
    folder.write("total", "900\n");
    let running = folder.start("", "--record-all");
    folder.write("total", "3\n");
    for (carrier, flips) in [("0", 1), ("1", 2), ("0", 3)] {
        folder.write("carrier", carrier);
        until("a flip", || running.err().matches("\"down\"").count() == flips);
    }
    await_row(&folder, "0,3");
    running.stop().says(0, &["2 events"]);
}

#[test]
fn a_veth_is_followed_through_new_queues_a_rename_and_its_re_creation() {
    if skips_without(Privilege::NetworkNamespace) {
        return;
    }
    let folder = Folder::new();
    let space = format!("tb-test-{}", std::process::id());
    let ip = format!("ip -n {space}");
    let create = format!(
        "{ip} link add tb0 numrxqueues 4 numtxqueues 4 type veth peer name tb1 numrxqueues 4 numtxqueues 4"
    );
    let _undo = Undo(format!("ip netns del {space}"));
    shell(&format!("ip netns add {space}; {create}"));
    let columns = json!([{"data_id": "netdev:collisions"}, {"data_id": "ethtool:rx_queue_3_drops"}, {"data_id": "ethtool:tx_queue_0_xdp_xmit"}]);
    linux_rules(&folder, columns, json!([]));
    let inside = |arguments: &str| {
        Running::start(
            folder.command("", &format!("exec ip netns exec {space} sh -c \"traceback {arguments}\"")),
        )
    };
    let running = inside("-d tb0 --record-all");
    await_row(&folder, "0,0,0");
    shell(&format!("ip netns exec {space} ethtool -L tb0 rx 1"));
    await_row(&folder, "0,,0");
    shell(&format!(
        "for n in $(seq 20); do {ip} link set tb0 name other; {ip} link set other name tb0; done"
    ));
    shell(&format!("{ip} link set tb0 name other; ip netns exec {space} ethtool -L other rx 4"));
    await_row(&folder, "0,0,0");
    assert!(!running.err().contains("gone"));
    shell(&format!("{ip} link del other"));
    running.wait_to_say("tb0 is gone");
    shell(&create);
    running.wait_to_say("is back");
    assert!(!running.stop().says(0, &[]).contains(" 0 lost by the source"));
    linux_rules(&folder, json!([{"data_id": "ethtool:rx_queue_0_dorps"}]), json!([]));
    inside("-d tb0").finish().says(1, &["\"ethtool:rx_queue_0_drops\"?"]);
}
