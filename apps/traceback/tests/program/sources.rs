//! DOCA's other domains, the kernel's tables and the gauges in sysfs.

use serde_json::{Value, json};

use crate::harness::{Done, Folder, assert_has, each, rule, until, write_rules};

/// Records these IDs every 5 ms for a moment. Returns what was said, and each counter's last value.
fn last_values(folder: &Folder, sim: &str, ids: &[&str]) -> (Done, Value) {
    write_rules(folder, ids.iter().map(|id| json!({"data_id": id, "period": "5ms"})).collect(), json!([]));
    let line = "export TRACEBACK_SIM_STATE=state TRACEBACK_PROCFS=proc TRACEBACK_SYSFS=sys; \
                traceback -d p0 --record-all --duration 400ms";
    let done = folder.run_line(sim, line);
    let mut values = json!({});
    if done.status == Some(0) {
        for row in folder.lines("export events.tbr --format jsonl") {
            for (name, value) in
                row.as_object().unwrap().iter().filter(|(name, it)| name.contains(':') && !it.is_null())
            {
                values[name] = value.clone();
            }
        }
    }
    (done, values)
}

#[test]
fn every_domain_is_decoded_and_released() {
    let expected = json!({
        "phy:link_speed": 400, "phy:link_down_events": 6, "phy:raw_errors_lane_0": 0, "phy:raw_errors_lane_1": 77,
        "phy:raw_ber": 3_000_000_000u64, "phy:module_temperature": 61, "phy:rx_power_lane_0": 501,
        "pci:link_width": 8, "pci:effective_ber": 5_000_000, "pci:rx_errors:dpn=1.0.2": 0x02_0001,
        "pcc:1.CNP": 11, "pcc:1.1": 12, "pcc:1.RTT": 13, "retx:bin_3": 33, "dpa:2.7.cycles": 9000,
    });
    let mut ids: Vec<&str> = expected.as_object().unwrap().keys().map(String::as_str).collect();
    ids.retain(|id| !id.starts_with("pcc:") && !id.contains("raw_errors"));
    // The last four have no value: no limits, an empty slot, no capability, and no such bin.
    ids.extend([
        "pcc:1.*",
        "phy:raw_errors_lane_*",
        "phy:module_voltage",
        "pcc:0.CNP",
        "pci:fber",
        "retx:bin_9",
    ]);
    let folder = Folder::new();
    let (done, values) = last_values(&folder, "", &ids);
    done.says(0, &["leaving out pci:fber", "has 4 bins", "assumed to be 0.0.0", "the slot is empty"]);
    assert_eq!(values, expected);
    assert_has(&folder.read("state"), &["handles=0"]);
}

#[test]
fn a_release_or_a_card_that_lacks_a_domain_costs_only_that() {
    let ids = ["phy:link_down_events", "phy:corrected_bits", "pcc:1.CNP", "dpa:2.7.cycles"];
    for (sim, kept, words) in [
        ("minor=3", "dpa:2.7.cycles pcc:1.CNP", "need DOCA 3.4 or later"),
        ("no_phy=1", "dpa:2.7.cycles pcc:1.CNP", "does not support them"),
        (
            "minor=6,layout=1",
            "dpa:2.7.cycles pcc:1.CNP phy:link_down_events",
            "ethtool:rx_corrected_bits_phy",
        ),
        ("minor=6,layout=2", "dpa:2.7.cycles pcc:1.CNP phy:corrected_bits", "ethtool:link_down_events_phy"),
        ("minor=9,layout=2", "pcc:1.CNP phy:corrected_bits", "may be wrong"),
    ] {
        let (done, values) = last_values(&Folder::new(), sim, &ids);
        done.says(0, &[words]);
        let mut names: Vec<&str> = values.as_object().unwrap().keys().map(String::as_str).collect();
        names.sort_unstable();
        assert_eq!(names.join(" "), kept, "{sim}");
    }
    last_values(&Folder::new(), "no_phy=1", &["phy:raw_ber"]).0.says(2, &["nothing to record"]);
}

#[test]
fn a_failed_read_is_missing_and_its_domain_comes_back() {
    let folder = Folder::new();
    let (done, _) = last_values(&folder, "failing_reads=2", &["phy:effective_errors"]);
    done.says(0, &["counter_and_ber_info failed with status 21", "can be read again"]);
    let values = each(&folder.lines("export events.tbr --format jsonl"), "phy:effective_errors");
    assert!(values.contains(&"null".to_owned()) && !values.contains(&"0".to_owned()), "{values:?}");
    assert_has(&folder.read("state"), &["handles=0"]);
}

#[test]
fn counting_that_was_started_before_a_failure_is_stopped_at_the_end() {
    let folder = Folder::new();
    last_values(&folder, "failing_reads=2", &["dpa:2.7.cycles"]).0.says(0, &["can be read again"]);
    assert_has(&folder.read("state"), &["handles=0"]);
}

/// A card behind one bridge, whose link is the narrower.
fn add_card(folder: &Folder) {
    let bridge = "sys/devices/pci0000:00/0000:00:01.0";
    let card = format!("{bridge}/0000:03:00.0");
    for (hop, speed, width) in [(bridge, "16.0 GT/s PCIe", "8"), (&card, "32.0 GT/s PCIe", "16")] {
        folder.write(&format!("{hop}/current_link_speed"), speed);
        folder.write(&format!("{hop}/current_link_width"), width);
    }
    folder.write(&format!("{card}/hwmon/hwmon3/temp1_input"), "57400\n");
    folder.write("sys/class/net/p0/speed", "200000\n");
    folder.write("sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n");
    for device in ["net/p0", "infiniband/mlx5_0"] {
        std::os::unix::fs::symlink(folder.path(&card), folder.path(&format!("sys/class/{device}/device")))
            .unwrap();
    }
}

#[test]
fn the_kernels_tables_and_the_cards_gauges_are_read() {
    let folder = Folder::new();
    add_card(&folder);
    folder.write("proc/net/snmp", "Tcp: MaxConn RetransSegs\nTcp: -1 17\nUdp: NoPorts\nUdp: 3\n");
    folder.write("proc/net/netstat", "TcpExt: ListenOverflows ListenDrops\nTcpExt: 5 6\n");
    folder.write("proc/net/snmp6", "Udp6RcvbufErrors                \t9\n");
    folder.write("proc/net/softnet_stat", "ffffffff 0000000a 00000000\n00000003 00000001 00000000\n");
    folder.write("proc/softirqs", "      CPU0  CPU1\n  HI:  1  2\n  NET_RX:  30  40\n");
    folder.write("proc/pressure/io", "some avg10=0.00 avg60=0.00 avg300=0.00 total=88\n");
    let expected = json!({
        "snmp:TcpRetransSegs": 17, "snmp:TcpExtListenOverflows": 5, "snmp:TcpExtListenDrops": 6,
        "snmp:Udp6RcvbufErrors": 9, "softnet:processed": 2, "softnet:dropped": 11, "irq:NET_RX": 70, "psi:io_some": 88,
        "sysfs:port_state": 4, "sysfs:port_rate": 200_000, "sysfs:temperature": 57, "sysfs:pcie_speed": 16_000,
        "sysfs:pcie_width": 8,
    });
    let mut ids: Vec<&str> = expected.as_object().unwrap().keys().map(String::as_str).collect();
    ids.retain(|id| !id.contains("Listen"));
    ids.push("snmp:TcpExtListen*");
    let (done, values) = last_values(&folder, "", &ids);
    done.exits(0);
    assert_eq!(values, expected);
    last_values(&folder, "", &["snmp:TcpRetransSeg"]).0.says(1, &["did you mean \"TcpRetransSegs\""]);
    last_values(&folder, "", &["psi:cpu_some"]).0.says(1, &["this kernel has none"]);
    last_values(&folder, "", &["snmp:Sctp*"]).0.says(2, &["no counter matches", "optional"]);
}

#[test]
fn a_link_that_trains_down_is_an_event_with_its_new_width() {
    let folder = Folder::new();
    add_card(&folder);
    let columns = json!([
        {"name": "width", "data_id": "sysfs:pcie_width", "period": "5ms"},
        {"name": "most", "data_id": "sysfs:pcie_width_max", "optional": true},
    ]);
    let changed = json!({"name": "narrower", "data_id": "width", "comparison_type": "changed"});
    write_rules(&folder, columns, json!([changed, rule("gone", "most", "lt", 16)]));
    let running = crate::harness::Running::start(
        folder.command("", "export TRACEBACK_SYSFS=sys; traceback -d p0 --record-all"),
    );
    running.wait_to_say("leaving out most");
    until("a sample is stored", || folder.run("export events.tbr").out.contains(",8"));
    folder.write("sys/devices/pci0000:00/0000:00:01.0/current_link_width", "4");
    running.wait_to_say("ends: \"narrower\"");
    running.stop().says(0, &["1 rule"]);
    for file in ["events.tbr", "events.log"] {
        assert_eq!(each(&folder.lines(&format!("events {file} --json")), "value"), ["4"]);
    }
}

#[test]
fn init_picks_the_starter_and_the_speed_of_its_device() {
    let folder = Folder::new();
    add_card(&folder);
    let init = |sim, device| {
        folder.run_line(sim, &format!("export TRACEBACK_SYSFS=sys; traceback init -d {device}"))
    };
    assert_has(&init("", "p0").exits(0), &["RoCE port at 200Gbit/s", "port_rx_bytes"]);
    assert_has(&init("no_permission=1", "mlx5_0").exits(0), &["RDMA port at 200Gbit/s"]);
    assert_has(&init("", "lo").exits(0), &["any Linux interface"]);
    init("", "p1").says(0, &["400G is assumed"]);
    init("", "p7").says(1, &["no device"]);
    for starter in ["roce", "rdma", "linux"] {
        folder.write("rules.json", folder.run(&format!("init {starter}")).exits(0));
        assert_has(&folder.run("check").exits(0), &[" tracks; memory", "0 warnings"]);
    }
}
