//! `--keep`, and the windows that `fetch` gets of one recorder.

use serde_json::{Value, json};
use traceback_engine::now_ns;

use crate::harness::*;

pub const SECOND_NS: u64 = 1_000_000_000;

pub fn look_back(folder: &Folder) -> Value {
    serde_json::from_str::<Value>(&folder.run("status --json --to unix:control").out).unwrap()["look_back"]
        .take()
}

/// Starts a recorder on the socket `control`, and waits until its look-back reaches back so far.
pub fn keeping(folder: &Folder, sim: &str, flags: &str, seconds: f64) -> Running {
    let recorder = folder.start(&format!("paced=1,{sim}"), &format!("--listen unix:control {flags}"));
    recorder.wait_to_say("listening on unix");
    until("the look-back to fill", || look_back(folder)["reach_seconds"].as_f64().unwrap() >= seconds);
    recorder
}

#[test]
fn a_fetched_span_has_every_sample_with_its_events_and_labels_and_needs_no_rule() {
    let folder = Folder::new();
    let recorder = keeping(&folder, "cycle=3000,high=100", "-d p0 --keep 1m --label rack=r4", 1.5);
    let (since_ns, until_ns) = (now_ns() - SECOND_NS, now_ns());
    let done =
        folder.run(&format!("fetch --to unix:control --since {since_ns} --until {until_ns} -o span.tbr"));
    assert_eq!(done.err, "");
    assert_has(&done.exits(0), &["span.tbr: ", "clock "]);
    let samples = folder.samples("span.tbr");
    assert!(samples.len().abs_diff(10_000) < 500 && samples.windows(2).all(|pair| pair[1] == pair[0] + 1));
    let events = folder.lines("events span.tbr --json");
    assert!(events.len() >= 3 && events.iter().all(|event| event["labels"]["rack"] == "r4"), "{events:?}");
    assert!(events.iter().all(|event| event["begin_sample"].as_u64().unwrap() % 3000 == 2900));
    folder.run("verify span.tbr").exits(0);

    folder.run("fetch --to unix:control --since 1h -o all.tbr").says(0, &["only a part of the span is held"]);
    assert_eq!(folder.samples("all.tbr")[0], 0);
    folder
        .run("fetch --to unix:control --since 2h --until 1h -o none.tbr")
        .says(1, &["no sample of that span; it holds 20"]);
    folder
        .run("fetch --to unix:control --since 1s --counters rz -o none.tbr")
        .says(2, &["nearest name is \"rx\""]);
    assert!(folder.names("none").is_empty() && folder.names(".traceback").is_empty());
    assert_has(
        &get(&folder, "/metrics"),
        &["traceback_look_back_whole_seconds", "traceback_look_back_bytes"],
    );
    assert_has(&folder.run("status --to unix:control").exits(0), &["look-back", "whole (--keep 60 s)"]);
    recorder.stop().exits(0);

    write_rules(&folder, json!([{"name": "rx", "data_id": "port_rx_bytes"}]), json!([]));
    let _recorder = keeping(&folder, "", "-d p0 --keep 1m --recording none", 0.2);
    folder.run("fetch --to unix:control --since 100ms -o quiet.tbr").exits(0);
    assert_has(&folder.run("show quiet.tbr").exits(0), &["rx ", "no events in this span"]);
    folder.run("trigger --to unix:control --at 100ms").says(1, &["writes no recording"]);
}

#[test]
fn the_files_are_the_same_with_a_look_back_as_without() {
    let results = ["", "--keep 200ms"].map(|keep| {
        let folder = Folder::new();
        folder.record("total=30000,cycle=7000,high=100", &format!("--on-overflow wait {keep}")).exits(0);
        (folder.samples("events.tbr"), folder.spans("events.tbr"), rows_in(&folder.read("events.log")))
    });
    assert!(results[0] == results[1] && results[0].1.len() == 4);
}

#[test]
fn a_spike_of_one_sample_survives_thinning_and_every_view_says_that_it_is_thinned() {
    let folder = Folder::new();
    let _recorder = keeping(&folder, "cycle=2550,high=1", "-d p0 --keep 300ms", 1.5);
    folder.run("fetch --to unix:control --since 1h -o span.tbr").says(0, &["only thinned samples until"]);
    let rows = folder.lines("export span.tbr --format jsonl");
    assert_eq!(
        [&rows[1]["thinned_samples"], &rows[rows.len() - 1]["thinned_samples"]],
        [&json!(100), &Value::Null]
    );
    let spike = rows.iter().find(|row| row["sample"].as_u64() >= Some(2549)).unwrap();
    assert_eq!([&spike["level_least"], &spike["level_greatest"]], [0, 1]);
    assert!(spike["rx_least"].as_u64() > Some(700) && spike["rx_greatest"].as_u64() < Some(1300), "{spike}");

    let event = &folder.lines("show span.tbr 1 --json")[0];
    assert!(event["counters"][1]["peak"] == 1.0 && event["thinned_until_sample"].is_u64(), "{event}");
    assert_has(
        &folder.run("show span.tbr 1").exits(0),
        &["thinned to steps of 10 ms", "what moved first is unknown"],
    );
    let track = &folder.lines("show span.tbr --since 1h --json")[0]["tracks"][0];
    assert!(track["is_thinned"] == true && track["missing_samples"] == 0, "{track}");
    folder.run("report span.tbr").exits(0);
    assert_has(&folder.read("report.html"), &["samples are thinned to steps of 10 ms"]);
    let replayed = folder.run("replay span.tbr --json");
    assert_has(&replayed.err, &["thinned samples are left out"]);
    assert!((1..3).contains(&replayed.exits(0).lines().count()));
    assert!(track["counters"][0]["mean"].is_f64() && track["counters"][1]["mean"].is_null(), "{track}");
    let last_ns = track["end_utc_ns"].as_u64().unwrap();
    assert!(
        !folder.run(&format!("replay span.tbr --since {}", last_ns - SECOND_NS / 10)).err.contains("thinned")
    );
    folder.run("export span.tbr -o span.log").says(0, &["thinned samples are left out"]);
    folder.run("export span.tbr -o span.csv").exits(0);
    folder.run("replay span.csv").says(1, &["this table has thinned rows"]);

    folder.run("fetch --to unix:control --since 1s --step 100ms --counters level -o steps.tbr").exits(0);
    let table = folder.run("export steps.tbr").exits(0);
    assert!(table.starts_with("sample,timestamp_ns,level,thinned_samples,level_least,level_greatest\n"));
    assert!((10..=13).contains(&table.lines().count()), "{table}");
    folder.run("suggest steps.tbr").says(1, &["all thinned"]);
}

#[test]
fn the_look_back_survives_a_reload_even_one_that_begins_a_new_run() {
    let folder = Folder::new();
    let _recorder = keeping(&folder, "", "-d p0 --keep 1m", 0.5);
    let mut renamed = rules(10);
    renamed["rules"][0]["name"] = "other".into();
    folder.write("rules.json", renamed.to_string());
    assert_has(&folder.run("reload --to unix:control").exits(0), &["in force"]);
    folder.write("rules.json", rules(20).to_string());
    assert_has(&folder.run("reload --to unix:control").exits(0), &["a new run"]);
    folder.run("fetch --to unix:control --since 1h -o span.tbr").exits(0);
    let rows = folder.lines("export span.tbr --format jsonl");
    let samples: Vec<u64> = rows.iter().map(|row| row["sample"].as_u64().unwrap()).collect();
    let runs: Vec<&[u64]> = samples.chunk_by(|one, next| one + 1 == *next).collect();
    assert!(runs.len() == 2 && runs[0].len() >= 5000 && runs.iter().all(|run| run[0] == 0));
}

#[test]
fn an_event_that_outlasts_a_thinned_window_has_lost_nothing_and_shows_on_the_other_tracks() {
    let folder = Folder::new();
    let _recorder = keeping(&folder, "cycle=100000,high=99000", "-d 'mlx5_*' --keep 100ms", 1.0);
    folder.run("fetch --to unix:control --since 1h --until 400ms -o open.tbr").exits(0);
    let event = &folder.lines("events open.tbr --json")[0];
    assert!(event["end_sample"].is_null() && event["lost_samples"] == 0, "{event}");
    assert_has(&folder.run("show open.tbr 1").exits(0), &["On the other tracks", "level  was"]);
}

#[test]
fn check_foretells_the_reach_and_flags_that_cannot_work_are_refused() {
    let folder = Folder::new();
    assert_has(&folder.run("check --keep 15m").exits(0), &["look-back: 15 min whole", "at most 384.0 MiB"]);
    assert_has(&folder.run("check --keep 15m --keep-memory 4MiB").exits(0), &["only about", "That assumes"]);
    for (flags, words) in [
        ("--keep-memory 1GiB", "needs --keep"),
        ("--keep 1ms", "the least"),
        ("--keep 1m --keep-memory 9", "1MiB"),
    ] {
        folder.record("", flags).says(2, &[words]);
    }
    let _recorder = folder.start("paced=1", "-d p0 --listen unix:control");
    until("a socket", || folder.path("control").exists());
    folder.run("fetch --to unix:control --since 1s -o x.tbr").says(1, &["start it with --keep"]);
    assert_has(&get(&folder, "/window?snice=1m"), &["400", "is not a parameter"]);
}
