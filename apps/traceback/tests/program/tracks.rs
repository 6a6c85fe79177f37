//! Columns with periods of their own, rules across them, patterns and derived counters: live and in a replay.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::harness::{Folder, assert_has, each, get, rule, until, write_rules};

const START_NS: u64 = 1_800_000_000_000_000_000;

fn level() -> Value {
    json!({"name": "level", "data_id": "pcie_link_latency_max_read_ns"})
}

fn both(fast: &str, slow: &str) -> Value {
    let above = |column| json!({"data_id": column, "comparison_type": "gt", "comparison_value": 0});
    json!({"name": "both", "begin_after": 1, "end_after": 1, "all_of": [above(slow), above(fast)]})
}

/// Three seconds at 100 us, with the cells that `cells` gives for each sample.
fn write_table(folder: &Folder, names: &str, cells: impl Fn(u64) -> String) {
    let mut table = format!("timestamp_ns,{names}\n");
    for sample in 0..30_000 {
        writeln!(table, "{},{}", START_NS + sample * 100_000, cells(sample)).unwrap();
    }
    folder.write("data.csv", table);
}

#[test]
fn lengths_count_the_samples_of_their_own_track() {
    let folder = Folder::new();
    let columns = json!([
        level(),
        {"name": "naks", "data_id": "rdma:packet_seq_err"},
        {"name": "crc", "data_id": "ethtool:rx_crc_errors_phy", "period": "2ms"},
    ]);
    let by_default =
        json!({"name": "default", "data_id": "crc", "comparison_type": "dt_gt", "comparison_value": 0});
    write_rules(&folder, columns.clone(), json!([rule("one", "naks", "dt_gt", 0), by_default]));
    let said = folder.run("check").exits(0);
    assert_has(&said, &["3 tracks", "every 10 ms", "320 ms (32 samples)", "100 ms (50 samples)"]);
    assert_has(&said, &["naks rises at all over 10 ms", "crc rises at all over 50 ms"]);

    // With no hardware counter, a file is one track at its own period, as it always was.
    write_rules(
        &folder,
        json!([columns[1], {"data_id": "file:x"}]),
        json!([rule("one", "naks", "dt_gt", 0)]),
    );
    assert_has(&folder.run("check").exits(0), &["2 counters every 100 us", "over 100 us"]);

    for (column, words) in [
        (json!({"data_id": "port_rx_bytes", "period": "1s"}), "together"),
        (json!({"data_id": "netdev:rx_bytes", "period": 100}), "has no unit"),
        (json!({"data_id": "netdev:rx_bytes", "optional": "maybe"}), "neither true nor false"),
        (json!({"name": "x", "data_id": "port_rx_bytes", "per": "netdev:rx_packets"}), "not read together"),
    ] {
        write_rules(&folder, json!([column]), json!([]));
        folder.run("check").says(2, &[words]);
    }
}

#[test]
fn a_rule_across_tracks_needs_both_and_a_reload_keeps_the_run() {
    let folder = Folder::new();
    let columns = json!([level(), {"name": "armed", "data_id": "file:armed", "period": "10ms"}]);
    write_rules(&folder, columns.clone(), json!([both("level", "armed")]));
    folder.write("armed", "0");
    let running = folder.start("paced=1,cycle=1000,high=100", "-d p0 --listen unix:control --record-all");
    until("some waves have passed", || folder.run("export events.tbr").out.lines().count() > 3000);
    assert!(!running.err().contains("begins"));
    folder.write("armed", "1");
    running.wait_to_say("ends: \"both\"");
    write_rules(&folder, columns, json!([both("level", "armed"), rule("armed", "armed", "gt", 0)]));
    assert_has(&folder.run("reload --to unix:control").exits(0), &["in force"]);
    running.wait_to_say("begins: \"armed\"");
    running.stop().exits(0);
    let rows = folder.lines("export events.tbr --format jsonl");
    assert!(
        rows.iter().all(|row| row["level"].is_null() != row["armed"].is_null()),
        "a slow value is stored once"
    );
    assert_has(&folder.run("show events.tbr 1").exits(0), &["level is above 0", "armed is above 0"]);
}

#[test]
fn a_replay_judges_each_column_as_often_as_it_is_refreshed() {
    let folder = Folder::new();
    // The slow total gains 10 at each refresh, but 500 at one. At the table's period every refresh is a burst.
    let total = |sample: u64| sample / 100 * 10 + if sample >= 20_000 { 490 } else { 0 };
    for is_sparse in [false, true] {
        write_table(&folder, "level,naks", |sample| match is_sparse && sample % 100 != 0 {
            true => "0,".to_owned(),
            false => format!("0,{}", total(sample)),
        });
        let period = if is_sparse { Value::Null } else { json!("10ms") };
        let columns = json!([level(), {"name": "naks", "data_id": "rdma:packet_seq_err", "period": period}]);
        write_rules(&folder, columns, json!([rule("burst", "naks", "dt_gt", "5000/s")]));
        let events = folder.lines(&format!("replay data.csv --json -o {is_sparse}.tbr"));
        assert_eq!(each(&events, "begin_ns"), [(START_NS + 2_000_000_000).to_string()]);
        let rows = folder.lines(&format!("export {is_sparse}.tbr --event 1 --format jsonl"));
        assert_eq!(rows.iter().filter(|row| row["level"] == 0).count(), 1000 + 101);
    }
}

#[test]
fn a_long_export_has_each_row_once_and_in_order() {
    let folder = Folder::new();
    write_table(&folder, "level,load", |sample| format!("{},7", sample + 1));
    let columns = json!([level(), {"name": "load", "data_id": "file:load", "period": "10ms"}]);
    write_rules(&folder, columns, json!([rule("always", "level", "gt", 0)]));
    folder.run("replay data.csv -o all.tbr").exits(0);

    let rows = folder.lines("export all.tbr --format jsonl");
    let (fast, slow): (Vec<&Value>, Vec<&Value>) = rows.iter().partition(|row| row["load"].is_null());
    assert!(fast.iter().map(|row| row["level"].as_u64().unwrap()).eq(1..=30_000));
    assert_eq!(slow.len(), 300);
}

#[test]
fn a_verdict_on_another_track_stands_until_its_next_sample() {
    let folder = Folder::new();
    write_table(&folder, "level,armed", |sample| {
        format!("1,{}", u8::from((10_050..10_250).contains(&sample)))
    });
    let columns = json!([level(), {"name": "armed", "data_id": "file:armed", "period": "10ms"}]);
    write_rules(&folder, columns, json!([both("level", "armed")]));
    let events = folder.lines("replay data.csv --json");
    assert_eq!([each(&events, "begin_sample"), each(&events, "end_sample")], [["10100"], ["10300"]]);
}

#[test]
fn a_rule_on_patterns_is_one_rule_for_each_match() {
    let folder = Folder::new();
    let names = "rx_prio0_pause,rx_prio0_bytes,rx_prio3_pause,rx_prio3_bytes,rx_prio5_pause";
    write_table(&folder, names, |sample| format!("{0},0,{0},{sample},{0}", u8::from(sample > 700)));
    let rises = |id| json!({"data_id": id, "comparison_type": "dt_gt", "comparison_value": 0});
    let (pauses, bytes) = ("ethtool:rx_prio*_pause", "ethtool:rx_prio*_bytes");
    let busy = json!({"name": "busy", "window": 1, "all_of": [rises(pauses), rises(bytes)]});
    write_rules(
        &folder,
        json!([{"data_id": pauses}, {"data_id": bytes}]),
        json!([rule("any", pauses, "inc_gt", 1), busy]),
    );
    assert_eq!(
        each(&folder.lines("replay data.csv --json"), "rule"),
        ["any (rx_prio0_pause)", "any (rx_prio3_pause)", "any (rx_prio5_pause)", "busy (rx_prio3_pause)"]
    );

    write_rules(&folder, json!([{"data_id": "port_priority_rx_bytes:port=device,priority=*"}]), json!([]));
    folder.run_line("total=10", "traceback -d p1 --record-all").says(0, &["8 counters"]);
    assert_has(&folder.read("events.log"), &["0x1020000200000701"]);
}

#[test]
fn a_derived_counter_is_judged_exported_and_shown_but_not_stored() {
    let folder = Folder::new();
    let misses = |sample: u64| 2 * sample + 23 * sample.clamp(9000, 9100) - 23 * 9000;
    write_table(&folder, "global_icmc_miss,global_icmc_request", |sample| {
        format!("{},{}", misses(sample), 100 * sample)
    });
    let columns = json!([{"name": "cold", "data_id": "derived:icmc_miss_share"}]);
    write_rules(&folder, columns, json!([rule("cache", "cold", "gt", "10%")]));
    assert_eq!(each(&folder.lines("replay data.csv --json -o out.tbr"), "begin_sample"), ["9001"]);
    let shares = each(&folder.lines("export out.tbr --format jsonl"), "cold");
    assert_eq!([&shares[0], &shares[1], &shares[1000]], ["null", "20000", "250000"]);
    assert_has(&folder.run("show out.tbr").exits(0), &["cold", "2% to 25%"]);
    assert!(!folder.run("export out.tbr --format text").exits(0).contains("cold"));
}

#[test]
fn slow_readings_on_rows_of_their_own_do_not_blind_a_rule_on_the_fast_ones() {
    let folder = Folder::new();
    // This is what an outer join of two series gives.
    let mut table = "timestamp_ns,rx,naks\n".to_owned();
    for sample in 0..30_000u64 {
        let time_ns = START_NS + sample * 100_000;
        writeln!(table, "{time_ns},{},", 1000 * sample.min(20_000)).unwrap();
        if sample % 100 == 0 {
            writeln!(table, "{},,7", time_ns + 30_000).unwrap();
        }
    }
    folder.write("data.csv", table);
    let columns = json!([{"name": "rx", "data_id": "port_rx_bytes"}, {"name": "naks", "data_id": "rdma:packet_seq_err"}]);
    let stall = json!({"name": "stall", "data_id": "rx", "comparison_type": "dt_lt", "comparison_value": 1, "window": "20ms"});
    write_rules(&folder, columns, json!([stall]));
    let events = folder.lines("replay data.csv --json");
    assert_eq!(events.len(), 1);
    assert!(events[0]["begin_ns"].as_u64().unwrap().abs_diff(START_NS + 2_020_000_000) < 500_000);
}

#[test]
fn one_devices_export_replays_and_its_first_track_is_tuned() {
    let folder = Folder::new();
    let rx = json!({"name": "rx", "data_id": "port_rx_bytes:port=device"});
    let columns = json!([rx, level(), {"name": "idle", "data_id": "file:idle", "period": "10ms"}]);
    let rules = [
        rule("high", "level", "gt", 0),
        rule("fast", "rx", "dt_gt", "900Gbit/s"),
        rule("slow", "idle", "gt", 5),
    ];
    write_rules(&folder, columns, json!(rules));
    folder.write("idle", "0");
    folder.record("paced=1,cycle=4000,high=50", "-d p1 --record-all --duration 700ms").exits(0);

    for row in folder.lines("export events.tbr --format jsonl") {
        assert_eq!(row["idle"].is_number(), row["device"] == "host", "{row}");
    }
    folder.run("export events.tbr -o all.csv").exits(0);
    folder.run("replay all.csv").says(1, &["several devices (p0, p1)", "--device"]);
    folder.run("export events.tbr --device p1 -o one.csv").exits(0);
    let live =
        folder.lines("events events.tbr --json").into_iter().find(|event| event["device"] == "p1").unwrap();
    assert_eq!(folder.lines("replay one.csv --json")[0]["begin_utc_ns"], live["begin_utc_ns"]);

    let report = folder.run("suggest events.tbr -r rules.json -o tuned.json").exits(0);
    assert_has(&report, &["\"fast\" goes from", "\"slow\" is not tuned", "idle has a period of its own"]);
}

#[test]
fn rules_that_are_suggested_for_mixed_counters_keep_their_ids_and_make_one_period() {
    let folder = Folder::new();
    write_table(&folder, "port_rx_bytes,netdev:rx_packets", |sample| {
        format!("{},{}", 900 * sample, 3 * sample)
    });
    folder.run("suggest data.csv -o new.json").exits(0);
    assert!(!folder.read("new.json").contains("\"app:"));
    assert_eq!(folder.run("check -r new.json").exits(0).matches("1 counter every 100 us").count(), 2);
}

#[test]
fn tracks_of_one_period_whose_rows_alternate_in_a_table_replay_at_that_period() {
    let folder = Folder::new();
    let columns = json!([{"name": "tx", "data_id": "netdev:tx_bytes"}, {"name": "udp", "data_id": "snmp:UdpOutDatagrams"}]);
    let burst = json!({"name": "burst", "data_id": "tx", "comparison_type": "dt_gt", "comparison_value": 1000, "window": "300ms"});
    let file = json!({"diag_sample_period_ns": 10_000_000, "sample_history_depth": 100, "data-ids": columns, "rules": [burst]});
    folder.write("rules.json", file.to_string());
    let mut table = "sample,timestamp_ns,device,tx,udp\n".to_owned();
    for sample in 0..300u64 {
        let ns = 1_800_000_000_000_000_000 + sample * 10_000_000 + sample % 7 * 20_000;
        let tx = if sample < 150 { 0 } else { 5000 };
        table += &format!("{sample},{ns},va0,{tx},\n{sample},{},host,,53\n", ns + 300_000);
    }
    folder.write("va0.csv", table);
    let done = folder.run("replay va0.csv --json");
    assert!(!done.err.contains("a sample every"), "{}", done.err);
    let event: Value = serde_json::from_str(&done.exits(0)).unwrap();
    assert_eq!([&event["begin_sample"], &event["lost_samples"]], [150, 0]);
}

#[test]
fn a_match_on_another_track_that_is_long_over_begins_no_event_when_a_card_returns() {
    let folder = Folder::new();
    folder.write("flag", "0\n");
    let flag = json!({"name": "flag", "data_id": "file:flag", "kind": "gauge", "period": "10ms"});
    let above_zero =
        |column| json!({"data_id": column, "comparison_type": "gt", "comparison_value": 0, "window": 1});
    let both = json!({"name": "both", "all_of": [above_zero("rx"), above_zero("flag")]});
    write_rules(&folder, json!([{"name": "rx", "data_id": "port_rx_bytes"}, flag]), json!([both]));
    let recorder = folder.start("paced=1,fail_at=1000,stays_away=1", "-d p0 --listen unix:control");
    recorder.wait_to_say("still trying");
    for level in ["1", "0"] {
        std::fs::write(folder.path("flag"), level).unwrap();
        until("the level to be read", || {
            get(&folder, "/metrics")
                .lines()
                .any(|line| line.contains("counter=\"flag\"") && line.ends_with(level))
        });
    }
    std::thread::sleep(std::time::Duration::from_secs(1));
    folder.write("resume", "");
    recorder.wait_to_say("the device is back");
    std::thread::sleep(std::time::Duration::from_millis(100));
    recorder.stop().says(0, &[" 0 events"]);
}
