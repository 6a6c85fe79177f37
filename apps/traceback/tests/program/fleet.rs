//! Labels, HTTP and the service's notifications.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

const TOKEN: &str = "Authorization: Bearer s3cret\r\n";

/// What a route answered. The status is 0 if the connection was closed with no answer.
struct Answer {
    status: u16,
    body: Vec<u8>,
}

impl Answer {
    fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }
}

/// A recorder that listens on TCP at `address`, and on the Unix socket `control`.
struct Service {
    folder: Folder,
    running: Running,
    address: String,
}

impl Service {
    fn start(folder: Folder, sim: &str, flags: &str) -> Self {
        folder.write("token", "s3cret\r\n");
        let running = folder.start(
            &format!("paced=1,{sim}"),
            &format!("-d p0 --listen 127.0.0.1:0 --listen unix:control {flags}"),
        );
        running.wait_to_say("listening on unix");
        let address = running.err().split("listening on ").nth(1).unwrap().lines().next().unwrap().to_owned();
        Self { folder, running, address }
    }

    /// Sends a request over TCP. `line` is the method and the path, and each of `headers` ends in CRLF.
    fn ask(&self, line: &str, headers: &str) -> Answer {
        const END_OF_HEAD: &[u8] = b"\r\n\r\n";
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut reply = Vec::new();
        // The recorder may refuse a request before it has read all of it, and then either call can fail.
        let _ = stream.write_all(format!("{line} HTTP/1.1\r\n{headers}\r\n").as_bytes());
        let _ = stream.read_to_end(&mut reply);
        let Some(head_length) = reply.windows(END_OF_HEAD.len()).position(|bytes| bytes == END_OF_HEAD)
        else {
            return Answer { status: 0, body: reply };
        };
        let body = reply.split_off(head_length + END_OF_HEAD.len());
        let status = String::from_utf8_lossy(&reply).split(' ').nth(1).unwrap().parse().unwrap();
        Answer { status, body }
    }

    fn metrics(&self) -> String {
        self.ask("GET /metrics", "").text().to_owned()
    }

    fn events(&self) -> Vec<Value> {
        serde_json::from_slice(&self.ask("GET /events", TOKEN).body).unwrap()
    }

    fn status(&self) -> Value {
        self.folder.lines("status --json --to unix:control").remove(0)
    }
}

#[test]
fn on_tcp_only_metrics_and_health_are_open_and_requests_are_bounded() {
    let service = Service::start(Folder::new(), "", "--token-file token");
    for (line, headers, status) in [
        ("GET /metrics", "", 200),
        ("GET /healthz", "", 200),
        ("GET /events", "", 401),
        ("POST /trigger", "Authorization: Bearer wrong\r\n", 401),
        ("GET /events", TOKEN, 200),
        ("GET /trigger", TOKEN, 405),
        ("GET /events/../rules.json", TOKEN, 404),
        ("POST /trigger?duration=2h", TOKEN, 400),
        ("POST /trigger", "Content-Length: 99999\r\n", 413),
        ("GET /metrics", &"X: y".repeat(5000), 431),
        ("nonsense", "\0", 400),
    ] {
        assert_eq!(service.ask(line, headers).status, status, "{line}");
    }
    assert!((0..1000).any(|_| service.ask("POST /trigger", TOKEN).status == 429));
    service.folder.record("", "--event-log other.log --listen unix:control").says(1, &["cannot listen"]);
    service.running.stop().exits(0);
    assert!(service.folder.names("control").is_empty());

    let tokenless = Service::start(Folder::new(), "", "");
    assert_eq!(tokenless.ask("GET /metrics", "").status, 200);
    assert_eq!(tokenless.ask("GET /events", TOKEN).status, 403);
}

#[test]
fn a_triggered_capture_downloads_as_a_recording_that_stands_alone() {
    let service = Service::start(Folder::new(), "", "--token-file token --label rack=12");
    until("a full history", || service.status()["samples"].as_u64() > Some(20));
    service.running.signal(Signal::USR1);
    until("the signal's event to end", || {
        service.events().first().is_some_and(|event| !event["end_ns"].is_null())
    });
    let to = format!("--to {} --token-file token", service.address);
    service.folder.run(&format!("trigger {to} --reason 'job 7 \"slow\"' --duration 5ms")).exits(0);
    until("the second to end", || service.events().get(1).is_some_and(|event| !event["end_ns"].is_null()));
    let id = service.events()[1]["id"].as_str().unwrap().to_owned();
    let download = service.ask(&format!("GET /events/{id}"), TOKEN);
    assert_eq!(download.status, 200);
    service.folder.write("one.tbr", download.body);
    let events = service.folder.lines("events --json one.tbr");
    assert_eq!(events.len(), 1);
    assert_eq!(events[0]["reason"], "job 7 \"slow\"");
    assert_eq!(events[0]["labels"], json!({"rack": "12"}));
    // The history is 20 samples, and 5 ms is 50 more.
    assert_eq!(service.folder.samples("one.tbr").len(), 20 + 50);
    assert!(
        service.metrics().contains("traceback_events_total{rule=\"manual\",device=\"p0\",rack=\"12\"} 2\n")
    );
    assert_eq!(service.folder.spans("events.log").len(), 2);
}

#[test]
fn a_reload_loses_nothing_and_a_bad_file_changes_nothing() {
    let service = Service::start(Folder::new(), "cycle=1,high=1", "--summary summary.json");
    let folder = &service.folder;
    let mut file = rules(10);
    service.running.wait_to_say("event begins");
    folder.write("rules.json", file.to_string().replace("\"gt\"", "\"gte\""));
    folder.run("reload --to unix:control").says(2, &["rules[0].comparison_type", "old rules stay"]);
    file["rules"].as_array_mut().unwrap().insert(
        0,
        json!({"name": "new", "data_id": "rx", "comparison_type": "dt_gt", "comparison_value": 1}),
    );
    folder.write("rules.json", file.to_string());
    service.running.signal(Signal::HUP);
    service.running.wait_to_say("event begins: \"new\"");
    assert_eq!(
        service.status()["rules"][1],
        json!({"name": "high", "device": "p0", "events": 1, "active": true, "no_verdict": null})
    );

    let mut refused = file.clone();
    refused["data-ids"].as_array_mut().unwrap().push(json!({"name": "x", "data_id": "0xf000000000000000"}));
    folder.write("rules.json", refused.to_string());
    folder.run("reload --to unix:control").says(2, &["0xf000000000000000", "old rules stay"]);
    file["sample_history_depth"] = json!(20);
    folder.write("rules.json", file.to_string());
    assert!(folder.run("reload --to unix:control").exits(0).contains("new run"));
    service.running.stop().exits(0);
    assert!(folder.samples("events.tbr.2").iter().zip(0..).all(|(&sample, wanted)| sample == wanted));
    assert!(folder.run("export events.tbr.2 --format text").exits(0) == folder.read("events.log.2"));
    assert_eq!(folder.spans("events.log.2").len(), 2);
    assert!(
        folder.read("events.log").contains("depth: 20") && folder.read("doca/state").starts_with("handles=0")
    );
}

#[test]
fn labels_come_from_the_file_under_any_of_the_devices_names_and_follow_it() {
    let folder = Folder::new();
    let ini = "\u{feff}# rack\r\n[Global_Labels]\r\nrack = 12\r\nrule=x ; odd\r\n[device_labels]\r\n0000:03:00.0=rail|0|pod|1\r\n\
        mlx5_0=leaf-port|swp\\9\r\nmlx5_9=rail|7\r\n[data_types_mapping]\r\nanything\r\n";
    folder.write("labels.ini", ini);
    let service = Service::start(folder, "", "--labels labels.ini --label pod=3");
    assert_eq!(
        service.status()["labels"],
        json!({"rack": "12", "rule": "x", "rail": "0", "pod": "3", "leaf-port": "swp\\9"})
    );
    assert!(
        service
            .metrics()
            .contains(r#"{device="p0",label_rule="x",leaf_port="swp\\9",pod="3",rack="12",rail="0"}"#)
    );
    service.folder.write("labels.ini", "[device_labels]\np0=rail");
    service.running.wait_to_say("line 2 has a name with no value");
    service.folder.write("labels.ini", ini.replace("12", "13"));
    service.running.wait_to_say("labels have changed");
    service.folder.run("trigger --to unix:control").exits(0);
    service.running.stop().exits(0);
    assert_eq!(service.folder.lines("events --json events.tbr")[0]["labels"]["rack"], "13");
    service.folder.record("", "--labels absent.ini").says(2, &["absent.ini"]);
}

#[test]
fn health_fails_when_sampling_stops_or_output_is_lost() {
    for (sim, flags, trouble) in [
        ("fail_at=5,refusals=9999", "", "sampling has stopped"),
        ("", "--event-log /dev/full", "output is being lost"),
    ] {
        let service = Service::start(Folder::new(), sim, flags);
        until(trouble, || {
            let answer = service.ask("GET /healthz", "");
            answer.status == 503 && answer.text() == format!("{trouble}\n")
        });
        service.folder.run("status --to unix:control").says(1, &[trouble]);
    }
}

#[test]
fn systemd_hears_of_readiness_the_watchdog_and_the_end() {
    let folder = Folder::new();
    let socket = std::os::unix::net::UnixDatagram::bind(folder.path("notify")).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let line = "export NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=300000 WATCHDOG_PID=$$; traceback -d p0";
    let running = Running::start(folder.command("paced=1", line));
    let mut heard = std::iter::repeat_with(|| {
        let mut bytes = [0; 64];
        let length = socket.recv(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes[..length]).trim().to_owned()
    });
    assert_eq!(heard.by_ref().take(3).collect::<Vec<_>>(), ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]);
    running.signal(Signal::TERM);
    assert!(heard.any(|state| state == "STOPPING=1"));
    running.finish().exits(0);
}
