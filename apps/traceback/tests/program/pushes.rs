//! `--dts` on the simulated library, `--fluent` on a mock, and the verdicts that ends carry. `.ci/interop` tests the
//! outputs that use HTTP against the real things.

use std::io::Write;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::time::{Duration, UNIX_EPOCH};

use rmpv::Value as Packed;
use serde_json::json;

use crate::harness::*;

/// Starts a recorder whose rule `high` holds while the file `level` has more than 5 in it.
fn start_on_a_level(folder: &Folder, flags: &str) -> Running {
    folder.write("level", "0");
    let columns = json!([{"name": "level", "data_id": "file:level"}]);
    write_rules(folder, columns, json!([rule("high", "level", "gt", 5)]));
    folder.set_period(2_000_000);
    folder.start("", &format!("--hostname gpu7 --summary summary.json {flags}"))
}

fn have_an_event(folder: &Folder, recorder: &Running) {
    for (level, words) in [("9", "event begins"), ("0", "event ends")] {
        let before = recorder.err().matches(words).count();
        folder.write("level", level);
        until(words, || recorder.err().matches(words).count() > before);
    }
}

#[test]
fn the_telemetry_service_gets_each_record_once_through_an_outage() {
    let folder = Folder::new();
    let recorder = start_on_a_level(&folder, "--dts /sockets --label rack=12");
    until("a counter", || folder.read("dts-records").contains("gpu7\ttraceback_counter\t"));
    folder.write("dts-away", "");
    have_an_event(&folder, &recorder);
    recorder.wait_to_say("DTS: the DOCA Telemetry Service does not answer; retrying");
    std::fs::remove_file(folder.path("dts-away")).unwrap();
    recorder.wait_to_say("DTS: records arrive again");
    folder.write("level", "3");
    until("the new level", || folder.read("dts-records").contains("counter=level\tvalue=3\n"));
    recorder.stop().exits(0);

    let records = folder.read("dts-records");
    let [begin, end] =
        records.lines().filter(|line| line.contains("traceback_event")).collect::<Vec<_>>()[..]
    else {
        panic!("{records}")
    };
    assert_has(begin, &["device=files\trule=high\tstate=begin\tvalue=9\t", "labels={\"rack\":\"12\"}"]);
    assert_has(end, &["state=end"]);
    assert_eq!([folder.read("dts-handles"), folder.read("dts-folder")], ["0", "/sockets"]);
    assert_eq!(folder.json("summary.json")["dts_dropped"], 0);
}

#[test]
fn a_service_that_hangs_costs_no_event_and_no_exit() {
    let folder = Folder::new();
    folder.write("dts-hangs", "");
    let recorder = start_on_a_level(&folder, "--dts");
    have_an_event(&folder, &recorder);
    recorder.stop().says(0, &["DTS: ", "did not arrive"]);
    assert!(folder.json("summary.json")["dts_dropped"].as_u64().unwrap() >= 3);
    assert_eq!(folder.spans("events.tbr").len(), 1);
}

#[test]
fn what_cannot_work_is_refused_before_any_file_is_made() {
    let folder = Folder::new();
    for (flags, words) in [
        ("--remote-write prometheus:9090", "write a URL"),
        ("--remote-write http://127.0.0.1:1 --push-interval 1ms", "100 ms"),
        ("--push-interval 5s", "is for --remote-write"),
        ("--fluent http://logs:24224", "HOST:PORT"),
        ("--fluent-ack", "--fluent"),
    ] {
        folder.record("", flags).says(2, &[words]);
    }
    std::fs::remove_file(folder.path("doca/libdoca_telemetry_exporter.so.2")).unwrap();
    folder.record("", "--dts").says(1, &["Telemetry Exporter library"]);
    assert!(folder.names("events").is_empty());
}

/// A Forward input on loopback.
struct Fluentd(TcpListener);

impl Fluentd {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn flag(&self) -> String {
        format!("--fluent {}", self.0.local_addr().unwrap())
    }

    fn message(&self) -> (Packed, TcpStream) {
        let mut accepted = None;
        until("a connection", || {
            accepted = self.0.accept().ok();
            accepted.is_some()
        });
        let (mut stream, _) = accepted.unwrap();
        (rmpv::decode::read_value(&mut stream).unwrap(), stream)
    }

    fn records(&self, count: usize) -> Vec<Packed> {
        let mut records = Vec::new();
        while records.len() < count {
            records.extend(self.message().0[1].as_array().unwrap().iter().map(|entry| entry[1].clone()));
        }
        records
    }
}

fn answer(mut stream: TcpStream, reply: &Packed) {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, reply).unwrap();
    stream.write_all(&bytes).unwrap();
}

#[test]
fn a_chunk_is_sent_again_until_it_is_acknowledged() {
    let (folder, fluentd) = (Folder::new(), Fluentd::start());
    let recorder = start_on_a_level(
        &folder,
        &format!("{} --fluent-ack --label host=other --label verdict=mine", fluentd.flag()),
    );
    folder.write("level", "9");
    let (first, _) = fluentd.message();
    let (second, stream) = fluentd.message();
    answer(stream, &Packed::Map(vec![("ack".into(), "another chunk".into())]));
    let (third, stream) = fluentd.message();
    answer(stream, &Packed::Map(vec![("ack".into(), third[2]["chunk"].clone())]));
    recorder.stop().says(0, &["did not acknowledge", "arrive again"]);
    assert_eq!([&second, &third], [&first; 2]);
    assert_eq!(folder.json("summary.json")["fluent_dropped"], 0);

    assert_eq!((first[0].as_str(), first[2]["size"].as_u64()), (Some("traceback.event"), Some(1)));
    let (time, record) = (first[1][0][0].as_ext().unwrap(), &first[1][0][1]);
    let [seconds, ns] = [0, 4].map(|at| u32::from_be_bytes(time.1[at..at + 4].try_into().unwrap()));
    let age = (UNIX_EPOCH + Duration::new(seconds.into(), ns)).elapsed().unwrap();
    assert!(time.0 == 0 && age < Duration::from_secs(600));
    let fields =
        ["rule", "state", "host", "label_host", "label_verdict"].map(|key| record[key].as_str().unwrap());
    assert_eq!((fields, record["value"].as_u64()), (["high", "begin", "gpu7", "other", "mine"], Some(9)));
}

#[test]
fn a_server_that_wants_a_shared_key_is_named_and_its_records_are_counted() {
    let (folder, fluentd) = (Folder::new(), Fluentd::start());
    let recorder = start_on_a_level(&folder, &format!("{} --fluent-ack", fluentd.flag()));
    folder.write("level", "9");
    answer(fluentd.message().1, &Packed::Array(vec!["HELO".into(), Packed::Map(Vec::new())]));
    recorder.stop().says(0, &["wants a shared key", "Fluent: 1 record did not arrive"]);
}

#[test]
fn a_rules_begins_and_ends_stay_in_order_however_it_flaps() {
    let (folder, fluentd) = (Folder::new(), Fluentd::start());
    let recorder = folder.start("total=5050,cycle=100,high=10", &format!("-d p0 {}", fluentd.flag()));
    let samples: Vec<u64> =
        fluentd.records(100).iter().map(|record| record["sample"].as_u64().unwrap()).collect();
    assert_eq!(samples, (0..50).flat_map(|cycle| [cycle * 100 + 90, cycle * 100 + 100]).collect::<Vec<_>>());
    recorder.finish().exits(0);
}

/// The fault is a real one: a socket that nobody reads overflows.
#[test]
fn an_end_carries_the_verdict_that_explain_gives() {
    for flags in ["", "--keep 1m --recording none"] {
        let (folder, fluentd) = (Folder::new(), Fluentd::start());
        let columns = json!([{"name": "overflows", "data_id": "snmp:UdpRcvbufErrors"}]);
        let mut overflow = rule("overflow", "overflows", "dt_gt", 0);
        overflow["end_after"] = json!("500ms");
        write_rules(&folder, columns, json!([overflow]));
        folder.set_period(5_000_000);
        let recorder = folder.start("", &format!("{} {flags}", fluentd.flag()));
        std::thread::sleep(Duration::from_secs(1));
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        for _ in 0..200 {
            (0..20).for_each(|_| drop(socket.send_to(&[0; 8000], socket.local_addr().unwrap())));
            std::thread::sleep(Duration::from_millis(1));
        }
        // Another test's sockets may overflow too, and begin the rule again while an end waits.
        let records = std::iter::repeat_with(|| fluentd.records(1)).flatten();
        let end = records.into_iter().find(|record| !record["verdict"].is_nil()).unwrap();
        recorder.stop().exits(0);
        let fields = ["state", "verdict"].map(|key| end[key].as_str().unwrap());
        assert_eq!(fields, ["end", "socket_overflow"], "{flags}");
        assert_eq!(folder.lines("explain --json events.log")[0]["verdict"], "socket_overflow");
    }
}
