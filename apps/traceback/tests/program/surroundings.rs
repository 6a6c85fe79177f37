//! What the program meets on a real host: proxies, systemd, HTTP clients of all kinds, and flags given twice.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixStream};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::harness::*;

const PATIENCE: Duration = Duration::from_secs(60);
/// Starts a shell line so that it inherits none of the proxy variables.
const NO_PROXIES: &str =
    "unset http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// A server on loopback that stands for a proxy or a collector. It answers 200 to all.
struct Mock {
    address: String,
    /// The head of each request.
    heads: Receiver<String>,
}

impl Mock {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (heard, heads) = mpsc::channel();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let head = read_head(&mut stream);
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
                let _ = stream.read_exact(&mut body);
                let _ = heard.send(head);
                let _ = stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
            }
        });
        Self { address, heads }
    }

    fn heard(&self) -> String {
        self.heads.try_iter().collect()
    }
}

fn read_head(stream: &mut impl BufRead) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).unwrap_or(0) > 0 {}
    head
}

/// Records one event, which is sent to `url` with these variables set.
fn export(variables: &str, url: &str) -> Done {
    let line = format!("{NO_PROXIES}; export {variables}; traceback -d p0 --otlp {url}");
    Folder::new().run_line("total=150,cycle=100,high=10", &line)
}

#[test]
fn otlp_goes_through_the_proxy_for_its_scheme() {
    let (proxy, collector) = (Mock::start(), Mock::start());
    let (via, to) = (&proxy.address, &collector.address);
    for name in ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"] {
        export(&format!("{name}=http://ann:p%40ss@{via} no_proxy="), &format!("http://{to}")).exits(0);
        let line = format!("POST http://{to}/v1/logs HTTP/1.1\r\n");
        assert_has(
            &proxy.heard(),
            &[&line, &format!("host: {to}"), "proxy-authorization: Basic YW5uOnBAc3M="],
        );
    }
    let err = export(&format!("HTTPS_PROXY={via} ALL_PROXY={to}"), &format!("https://{to}")).says(0, &[]);
    assert_has(&proxy.heard(), &[&format!("CONNECT {to} HTTP/1.1")]);
    assert_has(&err, &[&format!("by way of the proxy {via}")]);
    assert_eq!(collector.heard(), "");
}

#[test]
fn otlp_goes_directly_where_no_proxy_applies() {
    let (proxy, collector) = (Mock::start(), Mock::start());
    let (via, url) = (&proxy.address, format!("http://{}", collector.address));
    for variables in [
        format!("HTTPS_PROXY={via}"),
        format!("HTTP_PROXY={via} NO_PROXY='localhost, 127.0.0.1'"),
        format!("all_proxy=socks5://{via} no_proxy=127.0.0.0/8"),
    ] {
        export(&variables, &url).exits(0);
        assert_has(&collector.heard(), &["POST /v1/logs HTTP/1.1"]);
    }
    let err =
        export(&format!("ALL_PROXY=socks5://ann:secret@{via}"), &url).says(2, &["ALL_PROXY", "NO_PROXY"]);
    assert!(!err.contains("secret"));
    assert_eq!(proxy.heard(), "");
}

#[test]
fn a_client_never_shows_its_token_to_a_proxy() {
    let (proxy, recorder) = (Mock::start(), Mock::start());
    let folder = Folder::new();
    folder.write("token", "s3cret");
    let line = format!(
        "{NO_PROXIES}; export http_proxy={0} ALL_PROXY={0}; traceback trigger --to {1} --token-file token",
        proxy.address, recorder.address
    );
    folder.run_line("", &line).exits(0);
    assert_has(&recorder.heard(), &["Bearer s3cret"]);
    assert_eq!(proxy.heard(), "");
}

#[test]
fn systemds_socket_may_be_abstract() {
    let folder = Folder::new();
    let name = folder.path("notify").display().to_string();
    let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    socket.set_nonblocking(true).unwrap();
    folder.run_line("total=5", &format!("export NOTIFY_SOCKET='@{name}'; traceback -d p0")).exits(0);
    for expected in ["READY=1\n", "STOPPING=1\n"] {
        let mut bytes = [0; 64];
        let length = socket.recv(&mut bytes).unwrap();
        assert_eq!(&bytes[..length], expected.as_bytes());
    }
    folder
        .run_line("total=5", "export NOTIFY_SOCKET=$PWD/absent; traceback -d p0")
        .says(0, &["NOTIFY_SOCKET"]);
}

#[test]
fn the_server_meets_expectations_takes_whole_urls_and_names_the_methods() {
    let folder = Folder::new();
    let running = folder.start("paced=1", "-d p0 --listen unix:control");
    running.wait_to_say("listening on unix");
    let send = |head: &str| {
        let mut stream = UnixStream::connect(folder.path("control")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("{head}\r\n\r\n").as_bytes()).unwrap();
        BufReader::new(stream)
    };
    let answer = |head: &str| read_head(&mut send(head));

    let mut stream = send(
        "POST HTTP://node1:9464/trigger?duration=1ms HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: 10",
    );
    assert_eq!(read_head(&mut stream), "HTTP/1.1 100 Continue\r\n\r\n");
    stream.get_mut().write_all(b"reason=why").unwrap();
    assert_has(&read_head(&mut stream), &["HTTP/1.1 200"]);
    assert!(
        answer("POST /trigger HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 99999")
            .starts_with("HTTP/1.1 413")
    );

    assert_has(&answer("GET http://[::1]/metrics HTTP/1.1"), &["HTTP/1.1 200"]);
    assert_has(&answer("GET http://node1?/metrics HTTP/1.1"), &["HTTP/1.1 404"]);
    assert_has(&answer("GET /reload HTTP/1.1"), &["HTTP/1.1 405", "Allow: POST\r\n"]);
    assert_has(&answer("PUT /status HTTP/1.1"), &["HTTP/1.1 405", "Allow: GET, HEAD\r\n"]);
    running.stop().exits(0);
}

#[test]
fn a_second_device_or_recorder_is_refused_where_one_is_taken_and_other_repeats_are_told() {
    let folder = Folder::new();
    for command in ["init", "counters"] {
        folder.run(&format!("{command} -d p0 --device=p1")).says(2, &["-d", "more than once"]);
    }
    for command in ["status", "trigger", "reload"] {
        folder.run(&format!("{command} --to unix:a --to unix:b")).says(2, &["--to", "more than once"]);
    }

    folder.write("flags.json", r#"{"device": "p1", "event-log": "file.log"}"#);
    let err =
        folder.record("total=5", "-d p0 -j flags.json --event-log a.log --event-log b.log").says(0, &[]);
    assert_eq!(err.matches("more than once").count(), 1);
    assert_has(&err, &["--event-log is given more than once; only the last counts"]);
    assert_has(&folder.read("b.log"), &["Device: \"p0\""]);
}

#[test]
fn check_warns_where_the_onset_would_not_be_in_the_capture() {
    let folder = Folder::new();
    for (begin_after, verdict) in [("2ms", "0 warnings"), ("21", "raise sample_history_depth to 11 or more")]
    {
        let mut file = rules(10);
        file["rules"][0]["begin_after"] = begin_after.into();
        folder.write("rules.json", file.to_string());
        assert_has(&folder.run("check").exits(0), &[verdict]);
    }
}
