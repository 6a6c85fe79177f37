//! `--keep`, and what can be had of it: `fetch`, `/window` and `trigger --at`.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

const SECOND_NS: u64 = 1_000_000_000;

fn look_back(folder: &Folder) -> Value {
    serde_json::from_str::<Value>(&folder.run("status --json --to unix:control").out).unwrap()["look_back"]
        .take()
}

/// Starts a recorder on the socket `control`, and waits until its look-back reaches back so far.
fn keeping(folder: &Folder, sim: &str, flags: &str, seconds: f64) -> Running {
    let recorder = folder.start(&format!("paced=1,{sim}"), &format!("--listen unix:control {flags}"));
    recorder.wait_to_say("listening on unix");
    until("the look-back to fill", || look_back(folder)["reach_seconds"].as_f64().unwrap() >= seconds);
    recorder
}

fn now_ns() -> u64 {
    traceback_engine::now_ns()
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
fn an_event_that_outlasts_a_thinned_window_has_lost_nothing_and_shows_on_the_other_tracks() {
    let folder = Folder::new();
    let _recorder = keeping(&folder, "cycle=100000,high=99000", "-d 'mlx5_*' --keep 100ms", 1.0);
    folder.run("fetch --to unix:control --since 1h --until 400ms -o open.tbr").exits(0);
    let event = &folder.lines("events open.tbr --json")[0];
    assert!(event["end_sample"].is_null() && event["lost_samples"] == 0, "{event}");
    assert_has(&folder.run("show open.tbr 1").exits(0), &["On the other tracks", "level  was"]);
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
    folder.run("trigger --to unix:control --at 1100ms --duration 1s").says(1, &["left of --max-write"]);
}

fn post(address: &str, target: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let head =
        format!("POST {target} HTTP/1.1\r\nAuthorization: Bearer s3cret\r\nContent-Length: {}", body.len());
    write!(stream, "{head}\r\n\r\n{body}").unwrap();
    std::io::read_to_string(stream).unwrap()
}

/// Answers every request on a port of its own with this body, and returns its address.
fn serve(body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let length = stream.read(&mut request).unwrap();
            assert!(!String::from_utf8_lossy(&request[..length]).contains("s3cret"));
            let _ = write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    address
}

#[test]
fn many_hosts_give_a_file_each_and_those_that_fail_are_named() {
    let folder = Folder::new();
    folder.write("token", "s3cret\n");
    let recorder = keeping(
        &folder,
        "",
        "-d p0 --keep 1m --hostname ../gpu7 --listen 127.0.0.1:0 --token-file token",
        0.5,
    );
    recorder.wait_to_say("listening on 127");
    let address =
        format!("127{}", recorder.err().split("listening on 127").nth(1).unwrap().lines().next().unwrap());
    folder.run(&format!("fetch --to {address} --since 200ms -o one.tbr")).says(1, &["bearer token"]);

    let stranger = serve("<html>".to_owned());
    let _silent = UnixListener::bind(folder.path("silent")).unwrap();
    folder.write("hosts", format!("unix:silent\n{stranger}\nunix:gone\n{address}\nunix:control\n"));
    let done = folder.run("fetch --hosts hosts --token-file token --since 200ms --timeout 2s -o out");
    let lines = [
        "unix:silent: cannot reach",
        &format!("{stranger}: that is not a recorder"),
        "3 of 5 recorders gave nothing",
    ];
    done.says(1, &lines);
    let files: Vec<_> = folder.path("out").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() == 2 && files.contains(&folder.path("out/_gpu7.tbr")), "{files:?}");
    assert_eq!(
        folder.samples(&files[0].display().to_string()),
        folder.samples(&files[1].display().to_string())
    );

    let target = |job: &str, address: &str| json!({"labels": {"job": job}, "scrapeUrl": format!("http://{address}/metrics")});
    let prometheus = serve(
        json!({"data": {"activeTargets": [target("node", &stranger), target("traceback", &address)]}})
            .to_string(),
    );
    let line = format!("fetch --prometheus {prometheus} --token-file token --since 200ms -o by_job");
    assert_has(&folder.run(&line).exits(0), &["by_job/_gpu7.tbr"]);
    folder.run(&format!("{line} --job tb")).says(2, &["one of these: node, traceback"]);

    let alert = |status: &str| {
        json!({"version": "4", "status": status, "alerts": [{"labels": {"alertname": "JobStalled"}}]})
            .to_string()
    };
    assert_has(
        &post(&address, "/trigger?at=300ms&duration=100ms", &alert("resolved")),
        &["200 OK", "nothing is captured"],
    );
    assert_has(&post(&address, "/trigger?at=300ms&duration=100ms", &alert("firing")), &["200 OK", "saved"]);
    assert_eq!(each(&folder.lines("events events.tbr --json"), "reason"), ["JobStalled"]);
}

/// Answers with what `window` makes of a query, as a host whose clock is so far ahead.
fn mock_recorder(
    folder: &Folder,
    host: &'static str,
    ahead_ns: u64,
    window: impl Fn(&str) -> Vec<u8> + Send + 'static,
) {
    let listener = UnixListener::bind(folder.path(host)).unwrap();
    let answer = move |mut stream: UnixStream| {
        let mut request = [0; 4096];
        let length = stream.read(&mut request).unwrap();
        let target = str::from_utf8(&request[..length]).unwrap().split(' ').nth(1).unwrap();
        let time = || json!({"host": host, "utc_ns": now_ns() + ahead_ns}).to_string().into_bytes();
        let body = target.strip_prefix("/window?").map_or_else(time, &window);
        stream.write_all(&[b"HTTP/1.1 200 OK\r\n\r\n", &body[..]].concat()).unwrap();
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(answer));
}

/// An engine that has seen a level rise so long after `start_ns`, by a clock that is so far ahead.
fn host_with_a_rise(folder: &Folder, host: &'static str, start_ns: u64, rise_ms: u64, ahead_ns: u64) {
    use std::time::Duration;
    use traceback_engine::{Config, Engine, Rule, Span};

    let config = Config::new(Duration::from_millis(1), 300)
        .gauge("level")
        .rule(Rule::gt("high", "level", 0).window(1));
    let (engine, mut input) =
        Engine::builder(config).host(host).keep(Duration::from_secs(60)).start_push().unwrap();
    for ms in 0..3000 {
        input
            .push(start_ns + ahead_ns + ms * 1_000_000, &[u64::from((rise_ms..2500).contains(&ms))])
            .unwrap();
    }
    let handle = engine.handle().clone();
    assert_eq!(engine.stop().samples, 3000);
    mock_recorder(folder, host, ahead_ns, move |query| {
        let (_, clock) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "clock").unwrap();
        let fields: Vec<&str> = clock.split(',').collect();
        let span = Span::new(0, u64::MAX).host_clock(
            fields[2],
            fields[0].parse().unwrap(),
            fields[1].parse().unwrap(),
        );
        let mut bytes = Vec::new();
        handle.window(span).unwrap().write_to(&mut bytes).unwrap();
        bytes
    });
}

#[test]
fn a_culprit_whose_clock_is_ahead_still_comes_before_its_bystander() {
    let folder = Folder::new();
    let start_ns = now_ns() - 10 * SECOND_NS;
    host_with_a_rise(&folder, "culprit", start_ns, 1000, 600_000_000);
    host_with_a_rise(&folder, "bystander", start_ns, 1300, 0);
    folder.run("fetch --to unix:culprit --to unix:bystander --since 1m -o out").exits(0);
    let hosts = folder.lines("events out --incidents --json")[0]["hosts"].as_array().unwrap().clone();
    assert_eq!([each(&hosts, "host"), each(&hosts, "rank")], [["culprit", "bystander"], ["1", "2"]]);
    let error_ns = hosts[0]["error_ns"].as_u64().unwrap();
    assert!(hosts[0]["host_offset_ns"].as_u64().unwrap().abs_diff(600_000_000) <= error_ns, "{hosts:?}");
    let incident = &folder.lines("events out --incidents --json")[0];
    let text = folder.run("events out --incidents").exits(0);
    let shown_ns = text.split([' ', ',']).nth(2).and_then(traceback_read::date_ns).unwrap();
    assert_eq!(shown_ns / 1000, incident["begin_utc_ns"].as_u64().unwrap() / 1000);
    assert_has(&text, &["corrected by the offset"]);

    write_rules(
        &folder,
        json!([{"name": "level", "data_id": "app:level"}]),
        json!([rule("up", "level", "gt", 0)]),
    );
    for host in ["culprit", "bystander"] {
        folder.run(&format!("replay out/{host}.tbr -o {host}.tbr")).exits(0);
    }
    let replayed = folder.lines("events bystander.tbr culprit.tbr --incidents --json");
    assert_eq!(each(replayed[0]["hosts"].as_array().unwrap(), "host"), ["culprit", "bystander"]);

    let whole = std::fs::read(folder.path("out/culprit.tbr")).unwrap();
    mock_recorder(&folder, "dying", 0, move |_| whole[..whole.len() - 16].to_vec());
    folder.run("fetch --to unix:dying --since 1m -o cut.tbr").says(1, &["the download broke off"]);
    assert!(folder.names("cut").is_empty());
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
