//! The forms in which counters come: dumps, tables of several devices, long spans, and bad readings.

use traceback_read::{Error, Options, Times};

use super::rack::*;
use crate::support::Diary;

fn dump(device: &str, out_of_buffer: u64, sent: u64) -> String {
    let folder = format!("/sys/class/infiniband/{device}/ports/1");
    format!(
        "{folder}/hw_counters/out_of_buffer:{out_of_buffer}\n{folder}/counters/port_xmit_data:{sent}\n{folder}/counters/port_rcv_data:{sent}\n"
    )
}

#[test]
fn two_dumps_are_enough_in_whichever_order_their_names_are_given() {
    let files = [("after.txt", dump("mlx5_0", 12, 900)), ("before.txt", dump("mlx5_0", 5, 100))];
    let incidents = diagnose_files(&files).unwrap().incidents;
    assert_eq!(verdicts(&incidents), [("receiver_not_ready", None)]);
    let incident = &incidents[0];
    assert_eq!(
        (incident.times, incident.onset_utc_ns(), incident.evidence[0].value),
        (Times::None, None, 7.0)
    );
    assert_eq!(incident.device.as_deref(), Some("mlx5_0"));
    assert!(incident.next[1].command.as_ref().unwrap().contains("/mlx5_0/"));
}

#[test]
fn dumps_of_several_hosts_are_kept_apart_however_they_are_named() {
    let texts =
        [dump("mlx5_0", 5, 100), dump("mlx5_0", 5, 900), dump("mlx5_0", 70, 1000), dump("mlx5_0", 71, 2000)];
    for names in [
        ["gpu-1.before.txt", "gpu-1.after.txt", "gpu-2.before.txt", "gpu-2.after.txt"],
        ["gpu-1/before.txt", "gpu-1/after.txt", "gpu-2/before.txt", "gpu-2/after.txt"],
        ["pre/gpu-1_rdma", "post/gpu-1_rdma", "pre/gpu-2_rdma", "post/gpu-2_rdma"],
    ] {
        let mut files: Vec<_> = names.iter().zip(&texts).collect();
        // A host that crashed has no dump from after.
        files.push((&"gpu-3-before.txt", &texts[0]));
        assert_eq!(
            verdicts(&diagnose_files(&files).unwrap().incidents),
            [("receiver_not_ready", Some("gpu-2"))],
            "{names:?}"
        );
    }
}

#[test]
fn dumps_in_which_the_totals_fall_tell_nothing_and_that_is_an_error() {
    let files = [("1.txt", dump("mlx5_0", 5, 900)), ("2.txt", dump("mlx5_0", 99, 100))];
    assert!(matches!(diagnose_files(&files), Err(Error::NothingToDiagnose)));
    let files = [("a.csv", "timestamp,apples\n1780000000,1\n1780000001,2\n")];
    assert!(matches!(diagnose_files(&files), Err(Error::NothingToDiagnose)));
}

#[test]
fn each_device_of_a_dump_or_a_table_is_a_port_of_its_own() {
    let (mut dumps, mut table) = (String::new(), "timestamp,host,device,ethtool:tx_bytes_phy\n".to_owned());
    for second in 0..10 {
        let time = 1_780_000_000 + second;
        dumps += &format!("{time}\n");
        for (device, rate) in [("mlx5_0", 1_000_000_000), ("mlx5_1", 10), ("mlx5_2", 900_000_000)] {
            dumps += &dump(device, 0, second * rate);
            table += &format!("{time},gpu7.example,{device},{}\n", second * rate);
        }
    }
    for file in [("gpu7.example.txt", dumps), ("all.csv", table)] {
        let incidents = diagnose_files(&[file]).unwrap().incidents;
        assert_eq!(verdicts(&incidents), [("idle_port", Some("gpu7.example"))]);
        assert_eq!(incidents[0].device.as_deref(), Some("mlx5_1"));
    }
}

#[test]
fn a_zero_or_all_ones_for_a_moment_or_a_reset_counts_nothing() {
    let readings = [
        [0, 0],
        [9_000_000_000_000_000, 500],
        [9_000_000_000_000_100, 500],
        [0, 0],
        [9_000_000_000_000_200, 500],
    ];
    let more =
        [[9_000_000_000_000_300, u32::MAX.into()], [9_000_000_000_000_400, 500], [100, 0], [200, 0u64]];
    let output = |second: u64, bytes: u64, errors: u64| {
        format!("{second}\nNIC statistics:\n  rx_bytes_phy: {bytes}\n  rx_crc_errors_phy: {errors}\n")
    };
    let mut dumps = String::new();
    for (second, [bytes, errors]) in (1_780_000_000..).zip(readings.into_iter().chain(more)) {
        dumps += &output(second, bytes, errors);
    }
    assert_eq!(verdicts(&diagnose_files(&[("h.txt", &dumps)]).unwrap().incidents), []);
    dumps += &output(1_780_000_009, 300, 40);
    assert_eq!(diagnose_files(&[("h.txt", dumps)]).unwrap().incidents[0].evidence[0].value, 40.0);
}

#[test]
fn bytes_that_are_refreshed_seldom_are_no_silences() {
    let mut rack = Rack::bare(3, 6000, MS);
    for (number, host) in rack.hosts.iter_mut().enumerate() {
        for id in ["ethtool:rx_bytes_phy", "ethtool:tx_bytes_phy"] {
            *host.column(id) =
                (0..6000).map(|row| f64::from(row % 100 == 7 * number) * 50.0 * LINE).collect();
        }
    }
    rack.hosts[1].set(CRC, 3000..3300, 1.0).set("ethtool:tx_bytes_phy", 3001..3301, 0.0);
    let incident = rack.has("link_errors", Some("h1"));
    rack.hosts[1].set(CRC, 3000..3300, 0.0);
    assert_eq!(rack.has("straggler", Some("h1")).error_ns, 100 * MS);
    assert_eq!(incident.error_ns, MS);
}

#[test]
fn a_span_too_long_to_hold_finely_is_read_again_around_the_onset() {
    let mut rack = Rack::bare(1, 140_000, MS);
    rack.hosts[0].set(CRC, 100_001..100_401, 1.0).always(STALL, 1e4).set(STALL, 50_003..50_009, 9e5);
    let incident = rack.has("link_errors", Some("h0"));
    assert_eq!((seen_ms(&incident), incident.error_ns), (100_001..100_401, MS));
}

#[test]
fn no_counts_make_it_panic_and_every_incident_has_its_evidence() {
    let ids = [
        RX, TX, PAUSED, PAUSING, MARKS, DISCARDS, STALL, READ_NS, READS, REQUESTS, MISSES, CRC, DOWNS,
        TIMEOUTS,
    ];
    let more = [
        "sysfs:port_rate",
        "sysfs:port_state",
        "ethtool:rx_prio3_pause_duration",
        "0x1140000100000001",
        "ethtool:tx_prio0_bytes",
    ];
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..150 {
        let rows = random.usize(2..400);
        let mut rack =
            Rack::bare(random.usize(1..5), rows, random.choice([MS / 10, MS, 7 * MS, 60_000 * MS]).unwrap());
        for host in &mut rack.hosts {
            host.ahead_ns = random.u64(0..300) * MS;
            host.always(TX, LINE).always(RX, LINE);
            for _ in 0..random.usize(0..40) {
                let (id, start) = (
                    random.choice(ids.iter().chain(&more).collect::<Vec<_>>()).unwrap(),
                    random.usize(0..rows),
                );
                host.set(
                    id,
                    start..random.usize(start..=rows),
                    random.choice([0.0, 0.0, 1.0, 4.0, 1e5, LINE, 1e15]).unwrap(),
                );
            }
        }
        for incident in rack.diagnose().incidents {
            assert!(incident.seen_ns.start < incident.seen_ns.end && !incident.next.is_empty());
            assert!(
                !incident.evidence.is_empty() && incident.evidence.iter().all(|it| it.value.is_finite()),
                "{incident:#?}"
            );
        }
    }
}

/// The table of `host`, without these of its rows.
fn without_rows(host: &Host, lost: std::ops::Range<usize>) -> String {
    let lines = host.table(MS).lines().map(|line| format!("{line}\n")).collect::<Vec<_>>();
    [&lines[..=lost.start], &lines[lost.end..]].concat().concat()
}

#[test]
fn lost_rows_are_evidence_of_nothing() {
    let mut rack = Rack::steady();
    rack.hosts[0].set(PAUSING, 1300..1301, 40.0).set(STALL, 1300..1304, 9e5);
    for lost in [1250..1330, 1000..1800] {
        let tables =
            [("h0.csv", without_rows(&rack.hosts[0], lost.clone())), ("h1.csv", rack.hosts[1].table(MS))];
        assert_eq!(verdicts(&diagnose_files(&tables).unwrap().incidents), [], "{lost:?}");
    }

    rack.hosts[1].set(CRC, 1300..1400, 1.0);
    let tables = [("h0.csv", without_rows(&rack.hosts[0], 1000..1800)), ("h1.csv", rack.hosts[1].table(MS))];
    assert_eq!(diagnose_files(&tables).unwrap().incidents[0].hosts_without_samples, ["h0"]);
}

#[test]
fn a_fault_after_the_clock_was_set_back_is_still_found() {
    let mut table = format!("timestamp_ns,{CRC}\n");
    for row in 0..3000u64 {
        let errors = row.saturating_sub(2500);
        table += &format!("{},{errors}\n", START_NS + row % 2000 * MS);
    }
    assert_eq!(
        verdicts(&diagnose_files(&[("h.csv", table)]).unwrap().incidents),
        [("link_errors", Some("h"))]
    );
}

#[test]
fn files_of_one_name_in_two_folders_do_not_hide_each_other() {
    let mut rack = Rack::steady();
    rack.hosts[1].set(CRC, FAULT, 1.0);
    let place = |names: [&str; 2]| {
        let files: Vec<_> =
            names.iter().zip(&rack.hosts).map(|(name, host)| (name, host.table(MS))).collect();
        let incident = diagnose_files(&files).unwrap().incidents.remove(0);
        [incident.culprit, incident.device].map(Option::unwrap_or_default)
    };
    assert_eq!(place(["gpu1/counters.csv", "gpu2/counters.csv"]), ["gpu2", ""]);
    assert_eq!(place(["mlx5_0/gpu1.csv", "mlx5_1/gpu1.csv"]), ["gpu1", "mlx5_1"]);
}

#[test]
fn hosts_that_are_read_side_by_side_are_warned_of_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = Vec::new();
    for host in 0..6 {
        // The earlier files are the longer ones, and have their bad cell last.
        let rows = 5000 + (5 - host) * 4000;
        let line = |row: u64| format!("{},{}\n", 1_780_000_000_000 + host + row * 10, row * 1000);
        let lines: String = (0..rows).map(line).collect();
        paths.push(folder.path().join(format!("h{host}.csv")));
        let last = 1_780_000_000_000 + host + rows * 10;
        std::fs::write(&paths[host as usize], format!("timestamp_ms,netdev:tx_bytes\n{lines}{last},bad\n"))
            .unwrap();
    }
    let diary = Diary::default();
    assert_eq!(Options::new().observer(diary.clone()).open(&paths).unwrap().diagnose().unwrap().hosts, 6);
    let warnings: Vec<String> = diary.lines().into_iter().filter(|line| line.contains("\"bad\"")).collect();
    assert_eq!(warnings.len(), 6);
    assert!(
        warnings.iter().enumerate().all(|(host, line)| line.contains(&format!("h{host}.csv"))),
        "{warnings:?}"
    );
}
