//! A counting allocator shows that the sampler thread and the hot calls never allocate. The engine's
//! simulation shows the same for a track whose own queue is full.

#[path = "support/counting.rs"]
mod counting;
mod support;

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use counting::CALLS;
use support::{Calls, this_test_again, until};
use traceback_diag_sampler::{Column, OpenRequest, Selection};
use traceback_doca_sim::{SQUARE, STEADY};
use traceback_engine::*;

/// Runs on the sampler thread, and so sees every call that it makes from one read to the next.
struct Watched {
    source: Box<dyn Source>,
    at_first_read: Option<u64>,
    calls: Arc<AtomicU64>,
}

impl Source for Watched {
    fn info(&self) -> SourceInfo {
        self.source.info()
    }
    fn start(&mut self) -> Result<(), SourceError> {
        self.source.start()
    }
    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        self.calls.store(CALLS.get() - *self.at_first_read.get_or_insert(CALLS.get()), SeqCst);
        self.source.read(rows)
    }
}

/// Opens the counters of `device` as the engine would.
fn watched(device: &str, ids: &[&str], period_ns: u64, calls: &Arc<AtomicU64>) -> Watched {
    let selection = Selection::new(ids.iter().map(|id| Column { id, is_total: true, bits: None })).unwrap();
    let source = selection.open(&OpenRequest { device, period_ns, force: false }).unwrap();
    Watched { source, at_first_read: None, calls: calls.clone() }
}

#[test]
fn the_sampler_allocates_nothing_through_quiet_events_gaps_and_a_stuck_disk() {
    // The loader reads its path when the process starts.
    if std::env::var_os("TRACEBACK_SIM").is_none() {
        let folder = tempfile::tempdir().unwrap();
        traceback_doca_sim::install(folder.path()).unwrap();
        let mut again = this_test_again();
        again.arg("through_quiet").env("LD_LIBRARY_PATH", folder.path());
        let output = again.env("TRACEBACK_SIM", "cycle=300000,high=200000,lose_every=200").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let [steady, square] = [STEADY, SQUARE].map(|id| format!("{id:#x}"));
    let config = Config::new(Duration::from_micros(100), 10_000)
        .counter(&steady)
        .gauge(&square)
        .rule(Rule::gt("long", &square, 0))
        .rule(Rule::inc_gt("flapping", &steady, 2500).and(Rule::gt("", &square, 0)).end_after(1))
        .rule(Rule::ratio_gt("ratio", &steady, &square, 1, 0.5).window(7).cooldown(9));
    let calls = Arc::new(AtomicU64::new(u64::MAX));
    let gate = Arc::new(Mutex::new(()));
    let closed = gate.lock().unwrap();
    let disks_gate = gate.clone();
    let gated_disk = Calls(move |_: &[u8]| drop(disks_gate.lock()));
    let source = watched("p0", &[&steady, &square], 100_000, &calls);
    let builder = Engine::builder(config).meters(true).keep(Duration::from_secs(1)).keep_memory(1 << 20);
    let engine = builder.recording_to(gated_disk).start_source(source).unwrap();
    assert!(engine.handle().trigger("by hand"));
    until(&engine, |stats| stats.dropped_by_writer > 100_000);
    drop(closed);
    let recovered = until(&engine, |stats| stats.markers_lost > 0);
    until(&engine, |stats| stats.samples > recovered.samples + 300_000);
    let stats = engine.stop();
    assert!(stats.lost_by_source > 0 && stats.rules.iter().all(|rule| rule.events > 0), "{stats:?}");
    assert_eq!(calls.load(SeqCst), 0);
}

#[test]
fn the_linux_source_allocates_nothing_even_while_a_counter_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("level");
    std::fs::write(&path, "5\n").unwrap();
    let ids = ["netdev:rx_bytes".to_owned(), format!("file:{}", path.display())];
    let calls = Arc::new(AtomicU64::new(u64::MAX));
    let source = watched("lo", &[&ids[0], &ids[1]], 200_000, &calls);
    let config = Config::new(Duration::from_micros(200), 5)
        .counter(&ids[0])
        .gauge(&ids[1])
        .rule(Rule::gt("high", &ids[1], 1));
    let engine = Engine::builder(config).start_source(source).unwrap();
    until(&engine, |stats| stats.events == 1);
    std::fs::remove_file(&path).unwrap();
    until(&engine, |stats| stats.latest[1].1.is_none());
    engine.stop();
    assert_eq!(calls.load(SeqCst), 0);
}

#[test]
fn the_kernels_tables_and_following_another_tracks_events_allocate_nothing() {
    let ids = ["snmp:TcpRetransSegs", "softnet:processed", "irq:NET_RX", "qdisc:drops"];
    let calls = Arc::new(AtomicU64::new(u64::MAX));
    let tables = ids.iter().fold(Config::new(Duration::from_millis(1), 20), |config, id| config.counter(id));
    let own = Config::new(Duration::from_millis(1), 20).gauge("level").rule(Rule::changed("moves", "level"));
    let builder = Engine::builder(own).add_source(watched("lo", &ids, 1_000_000, &calls), tables);
    let (engine, mut input) = builder.recording_to(std::io::sink()).start_push().unwrap();
    for step in 0..400 {
        input.push(now_ns(), &[step / 100]).unwrap();
        std::thread::sleep(Duration::from_millis(1));
    }
    let stats = engine.stop();
    assert!(stats.events == 3 && stats.tracks[1].samples > 0, "{stats:?}");
    assert_eq!(calls.load(SeqCst), 0);
}

#[test]
fn a_search_for_an_rdma_device_that_is_gone_allocates_nothing() {
    let Some(sysfs) = std::env::var_os("TRACEBACK_SYSFS") else {
        let folder = tempfile::tempdir().unwrap();
        let output =
            this_test_again().arg("that_is_gone").env("TRACEBACK_SYSFS", folder.path()).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    };
    let devices = std::path::Path::new(&sysfs).join("class/infiniband");
    for device in ["hca0", "hca1"] {
        let counters = devices.join(device).join("ports/1/counters");
        std::fs::create_dir_all(&counters).unwrap();
        std::fs::write(counters.join("sent"), "5\n").unwrap();
    }
    let calls = Arc::new(AtomicU64::new(u64::MAX));
    let source = watched("hca0", &["rdma:sent"], 200_000, &calls);
    let config = Config::new(Duration::from_micros(200), 5).counter("rdma:sent");
    let engine = Engine::builder(config).start_source(source).unwrap();
    assert!(!until(&engine, |stats| stats.samples > 0).blind);
    let elsewhere = devices.with_file_name("unloaded");
    std::fs::rename(devices.join("hca0"), &elsewhere).unwrap();
    until(&engine, |stats| stats.blind);
    std::fs::rename(&elsewhere, devices.join("hca0")).unwrap();
    until(&engine, |stats| !stats.blind);
    engine.stop();
    assert_eq!(calls.load(SeqCst), 0);
}

#[test]
fn push_trigger_and_add_allocate_nothing() {
    let config =
        Config::new(Duration::from_micros(100), 10).counter("drops").rule(Rule::inc_gt("drop", "drops", 1));
    let (engine, mut input) = Engine::builder(config.clone()).start_push().unwrap();
    let (_summing, mut workers) = Engine::builder(config).start_counters(1).unwrap();
    let before = CALLS.get();
    let mut was_full = false;
    for n in 0..1_000_000 {
        was_full |= input.push(n, &[n / 100]).is_err();
        workers[0].add(0, 1);
        if n % 1000 == 0 {
            engine.handle().trigger("a reason\nof two lines");
        }
    }
    assert_eq!(CALLS.get(), before);
    assert!(was_full);
}
