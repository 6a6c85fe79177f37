//! What `/metrics` says of the time between scrapes, and what a container's manager needs of a recorder.

use std::os::unix::fs::symlink;

use serde_json::json;
use traceback_doca_sim::{STEADY, value};

use crate::harness::*;

/// The value of the one series that has all of `parts` in its name and labels.
#[track_caller]
fn series(page: &str, parts: &[&str]) -> f64 {
    let has_all = |line: &&str| !line.starts_with('#') && parts.iter().all(|part| line.contains(part));
    let [line] = page.lines().filter(has_all).collect::<Vec<_>>()[..] else { panic!("{parts:?} in {page}") };
    line.rsplit_once(' ').unwrap().1.parse().unwrap()
}

fn page_with(folder: &Folder, words: &str) -> String {
    until(words, || folder.path("control").exists() && get(folder, "/metrics").contains(words));
    get(folder, "/metrics")
}

#[test]
fn every_counter_has_its_peaks_with_no_rule() {
    let folder = Folder::new();
    let mut rules = rules(10);
    rules["rules"] = json!([]);
    folder.write("rules.json", rules.to_string());
    let _recorder =
        folder.start("paced=1,cycle=500,high=1", "-d p0 --listen unix:control --label window=east");
    let page = page_with(&folder, "window=\"100ms\"");

    let samples = series(&page, &["samples_total{device"]) as u64;
    let peak_until =
        |end| (10..end).map(|n| value(STEADY, n) - value(STEADY, n - 10)).max().unwrap() as f64 * 1e3;
    let short = series(&page, &["peak_rate{counter=\"rx\",window=\"1ms\"", "label_window=\"east\""]);
    assert!((peak_until(500)..=peak_until(samples + 100_000)).contains(&short), "{short}");
    assert!((series(&page, &["peak_rate{", "window=\"100ms\""]) - 1e7).abs() < 3000.0);
    // The gauge is 1 in one sample of 500, which no scrape would ever see.
    assert_eq!(["least", "greatest"].map(|end| series(&page, &[&format!("{end}_value{{")])), [0.0, 1.0]);
    assert!(series(&page, &["counted_total{counter=\"rx\"", ",window=\"east\""]) >= 1e6);
    let [below, above] = ["1.25e+06", "1.25e+07"].map(|le| series(&page, &[&format!("le=\"{le}\"")]));
    assert_eq!([below, above], [0.0, series(&page, &["byte_rate_count{"])]);
    assert!(above >= 100.0);
    assert_has(&page, &["# TYPE traceback_counted_total counter", "kind=\"total\",unit=\"bytes\""]);
}

fn write_file_rules(folder: &Folder, name: &str, depth: u64) {
    let column = json!({"name": "jobs", "data_id": "file:jobs", "kind": "counter"});
    let file = json!({"diag_sample_period_ns": 10_000_000, "sample_history_depth": depth, "data-ids": [column], "rules": [rule("busy", "jobs", "inc_gt", 1)]});
    folder.write(name, file.to_string());
}

#[test]
fn a_slow_counter_names_its_real_window_and_outlives_a_new_run() {
    let folder = Folder::new();
    folder.write("jobs", "1000");
    write_file_rules(&folder, "rules.json", 10);
    let recorder = folder.start("", "--listen unix:control");
    page_with(&folder, "window=\"100ms\"");
    folder.write("jobs", "1500");
    let page = page_with(&folder, "counted_total{counter=\"jobs\",device=\"files\"} 500");
    assert!(!page.contains("\"1ms\"") && !page.contains("byte_rate_bucket"), "{page}");

    write_file_rules(&folder, "rules.json", 20);
    folder.run("reload --to unix:control").exits(0);
    recorder.wait_to_say("a new run has begun");
    let page = get(&folder, "/metrics");
    assert_eq!(
        [series(&page, &["counted_total{"]), series(&page, &["events_total{rule=\"busy"])],
        [500.0, 1.0]
    );
    assert!((1.0..=50_000.0).contains(&series(&page, &["window=\"10ms\""])), "{page}");
}

#[test]
fn watched_rules_follow_a_config_map_and_a_bad_one_shows() {
    let folder = Folder::new();
    // Kubernetes mounts a link through another link, and changes only that one.
    let publish = |version: &str, text: String| {
        folder.write(&format!("map/{version}/rules.json"), text);
        symlink(version, folder.path("map/..next")).unwrap();
        std::fs::rename(folder.path("map/..next"), folder.path("map/..data")).unwrap();
    };
    publish("..1", rules(10).to_string());
    symlink("..data/rules.json", folder.path("map/rules.json")).unwrap();
    let recorder = folder.start("paced=1", "-d p0 -r map/rules.json --watch-rules --listen unix:control");
    page_with(&folder, "reload_failed{device=\"p0\"} 0");

    publish("..2", "{".to_owned());
    assert_has(&page_with(&folder, "reload_failed{device=\"p0\"} 1"), &["rule=\"high\""]);
    assert_has(&get(&folder, "/livez"), &["200 OK"]);
    publish("..3", rules(10).to_string().replace("high", "tall"));
    assert_has(&page_with(&folder, "reload_failed{device=\"p0\"} 0"), &["rule=\"tall\""]);
    let said = recorder.stop().says(0, &[]);
    assert_eq!([said.matches("the old rules stay").count(), said.matches("in force").count()], [1, 1]);
}
