//! One recorder on several devices.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use traceback_doca_sim::{STEADY, value};

use crate::harness::{Folder, Running, assert_has, each, get, rows_in, rule, until, write_rules};

fn with_square_wave() -> Folder {
    let folder = Folder::new();
    let columns = json!([
        {"name": "rx", "data_id": "port_rx_bytes:port=device"},
        {"name": "level", "data_id": "pcie_link_latency_max_read_ns"},
    ]);
    write_rules(&folder, columns, json!([rule("high", "level", "gt", 0)]));
    folder
}

fn times_of(rows: &[Value], device: &str) -> Vec<u64> {
    rows.iter()
        .filter(|row| row["device"] == device)
        .map(|row| row["timestamp_ns"].as_u64().unwrap())
        .collect()
}

#[test]
fn two_ports_of_a_card_share_its_context_and_each_has_its_own_events() {
    let folder = with_square_wave();
    let line = "export TRACEBACK_SIM_STATE=state; traceback -d p0 -d mlx5_1 -d mlx5_0 --record-all --on-overflow wait";
    folder.run_line("total=30000,cycle=10000,high=50", line).says(0, &["watching 2 tracks"]);
    assert_eq!(folder.read("state"), "handles=0 forced=0 openings=1");
    let rows = folder.lines("export events.tbr --format jsonl");
    for (device, port) in [("p0", 0), ("mlx5_1", 1)] {
        let own: Vec<&Value> = rows.iter().filter(|row| row["device"] == device).collect();
        assert_eq!(own.len(), 30_000);
        assert!(own.iter().zip(0..).all(|(row, sample)| row["rx"] == value(STEADY + port, sample)));
        let events = folder.lines("events events.tbr --json");
        let own: Vec<Value> = events.into_iter().filter(|event| event["device"] == device).collect();
        assert_eq!(each(&own, "begin_sample"), ["9950", "19950", "29950"]);
    }
}

#[test]
fn an_event_on_one_card_captures_the_same_time_on_all() {
    let folder = with_square_wave();
    let line = "traceback -d 'mlx5_*' --duration 900ms --hostname gpu7";
    let said = folder
        .run_line("paced=1,cards=3,faulty=2,cycle=5000,high=100", line)
        .says(0, &["leaving out mlx5_9"]);
    assert_has(&said, &["watching 4 tracks", "\"high\" on mlx5_11 at sample 4900"]);
    let events = folder.lines("events events.tbr --json");
    assert_eq!([each(&events, "device"), each(&events, "host")], [["mlx5_11"], ["gpu7"]]);
    assert_has(&folder.run("verify events.tbr").exits(0), &["1 event"]);
    assert_eq!(rows_in(&folder.read("events.log")), 0, "the text log has only the first track's own events");

    folder.run("export events.tbr --event 1 -o capture.tbr").exits(0);
    for source in ["events.tbr", "events.tbr --event 1", "capture.tbr"] {
        let rows = folder.lines(&format!("export {source} --format jsonl"));
        assert!(rows.iter().map(|row| row["timestamp_ns"].as_u64()).is_sorted(), "{source}");
        let cause = times_of(&rows, "mlx5_11");
        assert_eq!(cause.len(), 1100);
        for device in ["mlx5_0", "mlx5_1", "mlx5_12"] {
            // Each clock is measured to within a few polls.
            let times = times_of(&rows, device);
            assert!(
                times[0] < cause[0] + 30_000_000 && times[times.len() - 1] + 30_000_000 > cause[1099],
                "{source}"
            );
            assert!((1000..4000).contains(&times.len()), "{source}: {device} has {}", times.len());
        }
    }
    let csv = folder.run("export events.tbr --device mlx5_12").exits(0);
    assert!(csv.starts_with("sample,timestamp_ns,device,rx,level\n") && !csv.contains("mlx5_11"));
    folder.run("export events.tbr --device mlx5_7").says(2, &["only: mlx5_0, mlx5_1, mlx5_11, mlx5_12"]);
    assert_has(&folder.run("show events.tbr").exits(0), &["On the other tracks", "mlx5_12"]);

    let replayed = folder.lines("replay events.tbr --json");
    assert_eq!([each(&replayed, "device"), each(&replayed, "begin_sample")], [["mlx5_11"], ["4900"]]);
}

#[test]
fn a_card_that_is_busy_fails_or_hangs_costs_only_its_own_tracks() {
    for fault in ["in_use=1", "fail_at=500,refusals=1000000", "hang_at=500"] {
        let folder = with_square_wave();
        let running = folder
            .start(&format!("paced=1,cards=2,faulty=2,{fault}"), "-d p0 -d mlx5_11 --listen unix:control");
        until("the card is silent", || {
            get(&folder, "/metrics").contains("silent_tracks{device=\"mlx5_11\"} 1")
        });
        assert_has(
            &get(&folder, "/metrics"),
            &["silent_tracks{device=\"p0\"} 0", "healthy{device=\"all\"} 0"],
        );
        assert_has(&get(&folder, "/healthz"), &["on some tracks"]);
        folder.run("trigger --to unix:control").exits(0);
        let status = &folder.run("status --to unix:control --json").out;
        let tracks = serde_json::from_str::<Value>(status).unwrap()["tracks"].clone();
        assert!(
            tracks[0]["samples"].as_u64() > Some(15_000) && tracks[0]["lost_by_source"] == 0,
            "{fault}: {tracks}"
        );
        folder.write("resume", "");
        running.stop().says(0, &["mlx5_11 (doca): "]);
        assert!(each(&folder.lines("events events.tbr --json"), "device").contains(&"p0".to_owned()));
    }
    let folder = with_square_wave();
    folder.run_line("in_use=1", "traceback -d p0 -d p1").says(1, &["another program owns"]);
    folder.run_line("", "traceback -d p0 -d p7").says(1, &["there is no device \"p7\""]);
}

#[test]
fn each_device_has_the_labels_of_its_own_lines() {
    let folder = with_square_wave();
    folder.write("labels.ini", "[global_labels]\nrack=r7\n[device_labels]\nmlx5_1=rail|b\n");
    folder.record("total=3000,cycle=3000,high=50", "-d p1 --labels labels.ini --on-overflow wait").exits(0);
    let events = folder.lines("events events.tbr --json");
    let labels: BTreeSet<String> = each(&events, "labels").into_iter().collect();
    assert_eq!(Vec::from_iter(labels), [r#"{"rack":"r7","rail":"b"}"#, r#"{"rack":"r7"}"#]);
}

#[test]
fn eviction_and_the_write_limit_leave_a_rare_event_its_other_tracks() {
    for limit in ["--max-disk 400kB", "--max-write 2MB"] {
        let folder = with_square_wave();
        let mut file = folder.json("rules.json");
        file["data-ids"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "rare", "data_id": "file:rare", "period": "5ms"}));
        file["rules"].as_array_mut().unwrap().push(rule("rare", "rare", "gt", 0));
        folder.write("rules.json", file.to_string());
        folder.write("rare", "0");
        let flags = format!("-d p0 -d p1 -d mlx5_11 --event-log none --listen unix:control {limit}");
        let running = folder.start("paced=1,cards=2,cycle=300,high=100", &flags);
        std::thread::sleep(std::time::Duration::from_millis(300));
        folder.write("rare", "1");
        until("the rare event", || {
            get(&folder, "/metrics").contains("events_total{rule=\"rare\",device=\"host\"} 1")
        });
        folder.write("rare", "0");
        until("the flapping rule has paid", || {
            let status: Value =
                serde_json::from_str(&folder.run("status --to unix:control --json").out).unwrap();
            status["evicted_events"].as_u64() > Some(100)
                || status["max_write"]["withheld_rows"].as_u64() > Some(0)
        });
        running.stop().exits(0);
        folder.run("verify .").exits(0);
        let events = folder.lines("events . --json");
        let rare = events.iter().find(|event| event["rule"] == "rare").expect(limit);
        let rows = folder.lines(&format!("export . --event {} --format jsonl", rare["event"]));
        for device in ["p0", "p1", "mlx5_11"] {
            assert!(times_of(&rows, device).len() >= 900, "{limit}: {device}");
        }
    }
}

/// Starts a recorder of three cards that listens on `control`.
fn start_three_cards(folder: &Folder, sim: &str) -> Running {
    let recorder = folder.start(&format!("paced=1,cards=3,{sim}"), "-d 'mlx5_*' --listen unix:control");
    recorder.wait_to_say("listening on");
    recorder
}

fn tracks(folder: &Folder) -> Vec<Value> {
    let status = folder.run("status --json --to unix:control").out;
    serde_json::from_str::<Value>(&status).unwrap()["tracks"].as_array().unwrap().clone()
}

#[test]
fn a_trigger_goes_to_a_card_that_samples_and_lasts_a_depth() {
    let folder = with_square_wave();
    let recorder = start_three_cards(&folder, "faulty=1,hang_at=2000");
    until("the other port to fall silent", || !tracks(&folder)[1]["silent_seconds"].is_null());
    let answer = folder.run("trigger --to unix:control --reason now").exits(0);
    assert_has(&answer, &["capturing, though no samples come from mlx5_0 (doca), mlx5_1 (doca)"]);
    let asked_for =
        || folder.lines("events events.tbr --json").into_iter().find(|event| event["reason"] == "now");
    until("its end", || asked_for().is_some_and(|event| !event["end_ns"].is_null()));
    let event = asked_for().unwrap();
    assert_eq!((&event["device"], &event["duration_ns"]), (&json!("mlx5_11"), &json!(50_000_000)));
    drop(recorder);
}

#[test]
fn a_card_that_is_away_at_the_start_leaves_out_what_the_others_lack_and_records_later() {
    let folder = Folder::new();
    let columns = json!([
        {"name": "rx", "data_id": "port_rx_bytes:port=device"},
        {"name": "rare", "data_id": "0xf000000000000000", "optional": true},
    ]);
    write_rules(&folder, columns, json!([rule("never", "rx", "lt", 0)]));
    let recorder = start_three_cards(&folder, "faulty=1,stays_away=1");
    recorder.wait_to_say("is taken to be like mlx5_11");
    folder.write("resume", "");
    until("samples of every port", || tracks(&folder).iter().all(|track| track["samples"] != 0));
}

#[test]
fn an_event_is_whole_or_says_what_it_lacks_while_files_are_being_evicted() {
    let folder = with_square_wave();
    let line = "traceback -d 'mlx5_*' --event-log none --max-disk 256KiB --duration 6s";
    folder.run_line("paced=1,cards=3,faulty=2,cycle=1500,high=100", line).says(0, &["thinned"]);
    let listing = folder.run("events . --json");
    assert_has(&listing.err, &["were evicted"]);
    assert!(!listing.err.contains("mlx5_0"), "that card had no event: {}", listing.err);
    let rows = folder.lines("export . --format jsonl --device mlx5_11");
    let held: BTreeSet<u64> = rows.iter().map(|row| row["sample"].as_u64().unwrap()).collect();
    for event in folder.lines("events . --json").iter().filter(|event| !event["end_sample"].is_null()) {
        let number = |field: &str| event[field].as_u64().unwrap();
        let wanted = number("begin_sample") - 999..=number("end_sample");
        let missing = wanted.filter(|sample| !held.contains(sample)).count() as u64;
        assert_eq!(missing, number("lost_samples") + number("history_lost_to_eviction"), "{event}");
    }
}
