//! Files as people save them: the outputs of other tools, and gzipped copies.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::harness::*;

const TEXT_LOG: &[u8] = include_bytes!("../data/format-1.log");
const RECORDING: &[u8] = include_bytes!("../data/format-1.tbr");

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A folder whose rule begins when the counter `id` rises by more than one in a sample.
fn watching(id: &str) -> Folder {
    let folder = Folder::new();
    let rules = json!({
        "diag_sample_period_ns": 1_000_000_000,
        "sample_history_depth": 10,
        "data-ids": [{"name": "lost", "data_id": id}],
        "rules": [{"name": "Loss", "data_id": "lost", "comparison_type": "inc_gt", "comparison_value": 1}],
    });
    folder.write("rules.json", rules.to_string());
    folder
}

fn ethtool_loop() -> String {
    let turn = |second| {
        let discards = if second < 6 { 0 } else { 40 };
        format!("Tue Sep  1 10:00:{second:02} UTC 2026\nNIC statistics:\n     rx_discards_phy: {discards}\n")
    };
    (0..12).map(turn).collect()
}

#[test]
fn a_loop_of_date_and_ethtool_is_replayed_plain_or_gzipped() {
    let folder = watching("ethtool:rx_discards_phy");
    folder.write("loop.txt", ethtool_loop());
    folder.write("old.gz", gzip(ethtool_loop().as_bytes()));
    for files in ["loop.txt", "old.gz", "old.gz loop.txt"] {
        let events = folder.lines(&format!("replay --json {files}"));
        assert_eq!(events.len(), 1);
        assert_eq!(events[0]["begin_ns"], 1_788_256_806_000_000_000_u64);
        assert_eq!(events[0]["value"], 40);
    }
}

#[test]
fn files_from_before_and_after_give_a_count() {
    let folder = watching("rdma:out_of_sequence");
    folder.write("before", "hw_counters/lifespan:12\nhw_counters/out_of_sequence:4\n");
    folder.write("after", "hw_counters/lifespan:12\nhw_counters/out_of_sequence:94\n");
    assert_eq!(folder.lines("replay --json before after")[0]["value"], 90);
    folder.run("replay before after").says(0, &["counts and no rates"]);
}

#[test]
fn snmp_counters_are_replayed_and_read_live() {
    let folder = watching("snmp:TcpRetransSegs");
    folder.write("before", "#kernel\nTcpInSegs     10     0.0\n");
    folder.write("after", "#kernel\nTcpInSegs     90     0.0\nTcpRetransSegs     7     0.0\n");
    assert_eq!(folder.lines("replay --json before after")[0]["value"], 7);
    assert_has(&folder.run("--duration 10ms").err, &["watching host: 1 counter"]);
}

#[test]
fn a_gzipped_file_reads_as_the_plain_one_and_counts_once_beside_it() {
    for plain in [TEXT_LOG, RECORDING] {
        let folder = Folder::new();
        let (head, tail) = plain.split_at(plain.len() / 2);
        let packed = gzip(plain);
        folder.write("plain", plain);
        folder.write("whole.gz", &packed);
        folder.write("members.gz", [gzip(head), gzip(tail)].concat());
        folder.write("cut.gz", &packed[..packed.len() * 3 / 4]);
        let table = folder.run("export plain").exits(0);
        for files in ["whole.gz", "members.gz", "plain whole.gz", "cut.gz whole.gz"] {
            assert_eq!(folder.run(&format!("export {files}")).exits(0), table, "{files}");
            assert_eq!(folder.spans(files), folder.spans("plain"), "{files}");
        }
        folder.run("events plain whole.gz").says(0, &["whole.gz is left out"]);
        folder.run("events cut.gz").says(0, &["cut.gz: the gzip file is cut short"]);

        let mut damaged = packed.clone();
        damaged[packed.len() - 6] ^= 1;
        folder.write("damaged.gz", damaged);
        folder.run("events damaged.gz").says(0, &["the gzip file is damaged"]);
    }
}

#[test]
fn a_gzipped_table_is_replayed_and_other_compressions_are_named() {
    let folder = watching("file:lost");
    folder.write("table.gz", gzip(b"time_s,lost\n1,0\n2,0\n3,9\n4,9\n"));
    assert_eq!(folder.lines("replay --json table.gz")[0]["value"], 9);
    for (start, name) in [(&b"\x28\xb5\x2f\xfd"[..], "zstd"), (b"\xfd7zXZ\0", "xz"), (b"BZh91AY&SY", "bzip2")]
    {
        folder.write("packed", start);
        for command in ["events", "replay", "verify"] {
            assert_has(&folder.run(&format!("{command} packed")).err, &[&format!("compressed with {name}")]);
        }
    }
}
