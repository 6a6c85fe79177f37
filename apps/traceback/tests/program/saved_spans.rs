//! `trigger --at`, and how the recordings that have its spans are read.

use std::collections::HashSet;

use rustix::process::Signal;
use serde_json::json;
use traceback_engine::now_ns;

use crate::harness::*;
use crate::look_back::{SECOND_NS, keeping, look_back};

#[test]
fn a_past_span_becomes_an_event_of_the_recording_on_every_track() {
    let folder = Folder::new();
    let recorder =
        keeping(&folder, "cards=2", "-d 'mlx5_*' --keep 1m --max-disk 768KiB --event-log none", 2.2);
    let follower = Running::start(folder.command("", "traceback events --follow events.tbr"));
    let at_ns = now_ns() - 2 * SECOND_NS;
    for reason in ["first", "again"] {
        let done = folder
            .run(&format!("trigger --to unix:control --at {at_ns} --duration 1500ms --reason {reason}"));
        assert!(done.err.is_empty() && done.exits(0).starts_with("saved 20"));
    }
    until("the follower to tell", || follower.out().contains("manual: again"));
    folder.run("trigger --to unix:control --at 1h").says(1, &["it holds"]);
    folder.run("trigger --to unix:control --at 20ms --duration 10s").says(0, &["only that part"]);
    assert_has(&get(&folder, "/events"), &["again"]);
    recorder.stop().exits(0);

    assert!(folder.names("events.tbr").len() > 2, "the spans cross files");
    let events = folder.lines("events . --json");
    assert_eq!(each(&events, "reason"), ["first", "again", ""]);
    for (number, event) in (1..).zip(&events[..2]) {
        assert!(event["begin_utc_ns"].as_u64().unwrap() - at_ns <= 100_000, "{event}");
        assert!(event["duration_ns"].as_u64().unwrap().abs_diff(1_500_000_000) < 30_000_000, "{event}");
        folder.run(&format!("export . --event {number} -o doca/{number}.recording")).exits(0);
        for source in [format!(". --event {number}"), format!("doca/{number}.recording")] {
            let rows = folder.lines(&format!("export {source} --format jsonl"));
            for device in ["mlx5_0", "mlx5_1", "mlx5_11"] {
                let count = rows.iter().filter(|row| row["device"] == device).count();
                assert!(count.abs_diff(15_020) < 300, "{source}: {device} has {count}");
            }
        }
    }
    assert_has(&folder.run("show . 1").exits(0), &["manual: first", "On the other tracks"]);
    folder.run("verify .").exits(0);
}

#[test]
fn a_saved_span_counts_its_lost_samples_and_has_a_level_before_it_even_if_thinned() {
    let folder = Folder::new();
    write_rules(&folder, json!([{"name": "rx", "data_id": "port_rx_bytes"}]), json!([]));
    let _recorder = keeping(&folder, "lose_every=700", "-d p0 --keep 500ms", 2.0);
    folder.run("trigger --to unix:control --at 1500ms --duration 1400ms").says(0, &["thinned"]);
    let (listed, shown) =
        (&folder.lines("events events.tbr --json")[0], &folder.lines("show events.tbr --json")[0]);
    let (begin, end) = (listed["begin_sample"].as_u64().unwrap(), listed["end_sample"].as_u64().unwrap());
    let lost = (begin..=end).filter(|sample| sample % 700 == 699).count();
    assert!(
        lost > 0 && listed["lost_samples"] == lost && shown["lost_samples"] == lost,
        "{lost}: {listed} {shown}"
    );
    assert!((9e6..11e6).contains(&shown["counters"][0]["before"]["value"].as_f64().unwrap()), "{shown}");
}

#[test]
fn samples_that_a_saved_span_repeats_are_exported_and_judged_once() {
    for flags in ["", "--record-all"] {
        let folder = Folder::new();
        let recorder = keeping(&folder, "cycle=3000,high=100", &format!("-d p0 --keep 1m {flags}"), 1.6);
        let at_ns = now_ns() - 3 * SECOND_NS / 2;
        for (later_ns, duration) in [(0, "600ms"), (SECOND_NS / 2, "700ms")] {
            folder
                .run(&format!("trigger --to unix:control --at {} --duration {duration}", at_ns + later_ns))
                .exits(0);
        }
        recorder.stop().exits(0);
        let mut samples = folder.samples("events.tbr");
        samples.sort_unstable();
        assert!(samples.len() > 12_000 && samples.windows(2).all(|pair| pair[0] < pair[1]), "{flags}");
        let span = format!("events.tbr --since {} --until {}", at_ns + SECOND_NS / 2, at_ns + 1_100_000_000);
        assert_eq!(folder.lines(&format!("show {span} --json"))[0]["tracks"].as_array().unwrap().len(), 1);
        let mut begins = each(&folder.lines(&format!("replay {span} --json")), "begin_sample");
        let listed = begins.len();
        begins.sort();
        begins.dedup();
        assert!((2..=3).contains(&listed) && begins.len() == listed, "{flags}: {begins:?}");
        folder.run(&format!("export {span} -o span.tbr")).exits(0);
        assert_eq!(folder.run("replay events.tbr").err.contains("may be listed twice"), flags.is_empty());
        let incident = &folder.lines("events events.tbr --incidents --json")[0];
        assert_eq!(incident["hosts"].as_array().unwrap().len(), 1, "{incident}");
    }
}

#[test]
fn thinned_rows_of_two_saved_spans_are_exported_once_and_a_move_on_any_card_ranks_its_host() {
    let folder = Folder::new();
    write_rules(&folder, json!([{"name": "level", "data_id": "pcie_link_latency_max_read_ns"}]), json!([]));
    let _recorder =
        keeping(&folder, "cards=2,faulty=1,cycle=100000,high=90000", "-d mlx5_11 -d mlx5_1 --keep 1m", 1.8);
    folder.run("trigger --to unix:control --at 1500ms --duration 1400ms").exits(0);
    let party = &folder.lines("events events.tbr --incidents --json")[0]["hosts"][0];
    assert!(party["device"] == "mlx5_1" && party["counter"] == "level" && party["event"] == 1, "{party}");

    let folder = Folder::new();
    let _recorder = keeping(&folder, "", "-d p0 --keep 100ms", 1.2);
    for duration in ["300ms", "500ms"] {
        folder.run(&format!("trigger --to unix:control --at 1s --duration {duration}")).says(0, &["thinned"]);
    }
    let mut samples = folder.samples("events.tbr");
    samples.sort_unstable();
    assert!(samples.len() > 50 && samples.windows(2).all(|pair| pair[0] < pair[1]), "{samples:?}");
}

#[test]
fn a_span_whose_start_is_evicted_says_so_and_hides_no_capture() {
    let folder = Folder::new();
    let recorder =
        keeping(&folder, "cycle=9000,high=10", "-d p0 --keep 1m --max-disk 256KiB --event-log none", 4.0);
    let at_ns = now_ns() - 39 * SECOND_NS / 10;
    for _ in 0..9 {
        folder.run(&format!("trigger --to unix:control --at {at_ns} --duration 3500ms")).exits(0);

        // Events are numbered anew by each eviction, so none may come between the readings.
        recorder.signal(Signal::STOP);
        let exported: HashSet<u64> = folder.samples(".").into_iter().collect();
        for event in folder.lines("events . --json") {
            let (begin, end) =
                (event["begin_sample"].as_u64().unwrap(), event["end_sample"].as_u64().unwrap_or(0));
            let own = folder.samples(&format!(". --event {}", event["event"]));
            let held = own.iter().filter(|sample| (begin..=end).contains(sample)).count() as u64;
            assert!(
                end == 0 || held + event["lost_samples"].as_u64().unwrap() > end - begin,
                "{held}: {event}"
            );
            assert!(
                own.iter().filter(|&&sample| sample < 39_000).all(|sample| exported.contains(sample)),
                "{event}"
            );
        }
        recorder.signal(Signal::CONT);
    }
    recorder.stop().exits(0);
    assert_has(&folder.run("events .").err, &["evicted"]);
}

#[test]
fn hosts_are_ranked_by_where_they_moved_inside_their_saved_spans() {
    use std::time::Duration;
    use traceback_engine::{Config, Engine};

    let folder = Folder::new();
    let start_ns = now_ns() - 100 * SECOND_NS;
    for (host, rise_ms) in [("quiet", u64::MAX), ("bystander", 14_500), ("culprit", 14_000)] {
        let builder = Engine::builder(Config::new(Duration::from_millis(1), 300).gauge("level")).host(host);
        let builder = builder.keep(Duration::from_secs(60)).recording(folder.path(&format!("{host}.tbr")));
        let (engine, mut input) = builder.start_push().unwrap();
        for ms in 0..16_000 {
            input.push(start_ns + ms * 1_000_000, &[u64::from(ms >= rise_ms)]).unwrap();
        }
        until("the samples to be judged", || engine.handle().stats().samples == 16_000);
        engine.handle().trigger_at("", start_ns + SECOND_NS, Some(Duration::from_millis(14_900))).unwrap();
    }
    let hosts = folder.lines("events . --incidents --json")[0]["hosts"].as_array().unwrap().clone();
    assert_eq!(
        [each(&hosts, "host"), each(&hosts, "rank")],
        [["culprit", "bystander", "quiet"], ["1", "2", "3"]]
    );
    assert!(
        hosts[0]["onset_utc_ns"] == start_ns + 14 * SECOND_NS && hosts[2]["onset_utc_ns"].is_null(),
        "{hosts:?}"
    );
    assert_has(&folder.run("events . --incidents").exits(0), &["+500 ms", "none found"]);
}

#[test]
fn saved_spans_keep_within_the_disk_budget_and_the_days_writes() {
    let folder = Folder::new();
    let recorder =
        keeping(&folder, "cycle=4000,high=10", "-d p0 --keep 1m --max-disk 128KiB --event-log none", 1.5);
    for number in 0..16 {
        until("a trigger to be allowed", || {
            folder
                .run(&format!("trigger --to unix:control --at 1200ms --duration 1s --reason {number}"))
                .status
                == Some(0)
        });
    }
    until("much to be held", || look_back(&folder)["bytes"].as_u64() > Some(70_000));
    until("a refusal", || {
        folder.run("trigger --to unix:control --at 1h --duration 1h").err.contains("over half of --max-disk")
    });
    recorder.stop().says(0, &["evicted"]);
    let bytes: u64 =
        folder.names("events.tbr").iter().map(|name| folder.path(name).metadata().unwrap().len()).sum();
    assert!(bytes <= 128 << 10, "{bytes}");
    let events = folder.lines("events . --json");
    for reason in ["0", "15"] {
        let event = events.iter().find(|event| event["reason"] == reason).unwrap();
        assert!(folder.samples(&format!(". --event {}", event["event"])).len() >= 10_000, "{event}");
    }

    let folder = Folder::new();
    let _recorder = keeping(&folder, "", "-d p0 --keep 1m --max-write 80KiB --event-log none", 1.2);
    folder.run("trigger --to unix:control --at 1100ms --duration 1s").exits(0);
    until("the spans to add up to the limit", || {
        folder.run("trigger --to unix:control --at 1100ms --duration 1s").err.contains("left of --max-write")
    });
}
