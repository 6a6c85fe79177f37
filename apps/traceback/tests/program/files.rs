//! Rotation, the disk budget, logrotate, and paths that others share.

use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::process::Signal;

use crate::harness::*;

fn bytes_of(folder: &Folder, names: &[String]) -> u64 {
    names.iter().map(|name| folder.path(name).metadata().unwrap().len()).sum()
}

#[test]
fn files_rotate_within_the_budget_and_an_event_spans_them() {
    let folder = Folder::new();
    let foreign = [
        ("events.log.900", "Telemetry monitor : 3.4.0\n"),
        ("events.tbr.900", "notes"),
        ("events.log.old", "x"),
    ];
    for (name, text) in foreign {
        folder.write(name, text);
    }
    let flags = "--max-disk 1MB --on-overflow wait";
    let said = folder
        .record("total=250000,cycle=1,high=1", flags)
        .says(0, &["events.log.", "to stay within --max-disk"]);
    assert!(!said.contains("events.tbr."), "a recording went before a text log: {said}");
    for (name, text) in foreign {
        assert_eq!(folder.read(name), text);
        std::fs::remove_file(folder.path(name)).unwrap();
    }
    assert!(bytes_of(&folder, &folder.names("events")) <= 1_000_000);
    assert!(folder.names("events.tbr").len() > 2);
    assert_eq!(folder.spans("events.tbr*"), [(0, None)]);
    assert!(folder.samples("events.tbr*") == (0..250_000).collect::<Vec<_>>());
    for name in folder.names("events.tbr") {
        folder.run(&format!("verify {name}")).exits(0);
        assert_eq!(folder.spans(&name), [(0, None)]);
    }
    assert!(folder.read("events.log").contains("\n\n\ntimestamp, rx, level\n<<Continued>> Time: "));
    assert_eq!(folder.spans("events.log*").len(), 1);

    folder.record("total=900000,cycle=1,high=1", flags).says(0, &["thinned", "events.tbr."]);
    assert_restarts_delete_no_evidence(&folder, flags);
}

/// Counts the files that hold more than a header.
fn files_with_rows(folder: &Folder) -> usize {
    const MOST_HEADER_BYTES: u64 = 5000;
    let has_rows = |name: &&String| folder.path(name).metadata().unwrap().len() > MOST_HEADER_BYTES;
    folder.names("events").iter().filter(has_rows).count()
}

/// Restarts the recorder again and again in a folder whose budget of 1 MB is full.
fn assert_restarts_delete_no_evidence(folder: &Folder, flags: &str) {
    // Each of the two outputs has its live file, and keeps 32 earlier ones that hold only a header.
    const MOST_HEADER_ONLY_FILES: usize = 2 * 33;
    let (before, all_before) = (files_with_rows(folder), folder.names("events").len());
    for _ in 0..40 {
        let said = folder.record("total=1", flags).says(0, &[]);
        assert!(!said.contains("deleted") && !said.contains("thinned"), "{said}");
        assert!(bytes_of(folder, &folder.names("events")) <= 1_000_000);
    }
    assert_eq!(files_with_rows(folder), before);
    assert!(folder.names("events").len() <= all_before + MOST_HEADER_ONLY_FILES);
}

#[test]
fn moved_deleted_and_truncated_files_start_again_with_a_header() {
    let folder = Folder::new();
    let running = folder.start("paced=1,cycle=1,high=1", "-d p0");
    let is_whole_again = || {
        let log = folder.read("events.log");
        log.starts_with("Telemetry monitor")
            && rows_in(&log) > 0
            && folder.run("export events.tbr").out.lines().count() > 1
    };
    until("rows", is_whole_again);
    for name in ["events.log", "events.tbr"] {
        std::fs::rename(folder.path(name), folder.path(&format!("moved-{name}"))).unwrap();
    }
    running.signal(Signal::HUP);
    until("new files after a move", is_whole_again);
    assert!(folder.samples("moved-events.tbr events.tbr").is_sorted_by(|a, b| a + 1 == *b));
    for name in ["events.log", "events.tbr"] {
        std::fs::remove_file(folder.path(name)).unwrap();
    }
    until("new files after a deletion", is_whole_again);
    std::fs::File::create(folder.path("events.log")).unwrap();
    until("a header after copytruncate", is_whole_again);
    running.stop().says(0, &["moved or deleted", "truncated"]);
    assert!(!folder.read("events.log").contains('\0'));
}

#[test]
fn a_recording_truncated_between_blocks_is_begun_again() {
    let folder = Folder::new();
    let running = folder.start("paced=1,cycle=10000,high=1", "-d p0");
    until("an event", || folder.spans("events.tbr").first().is_some_and(|(_, end)| end.is_some()));
    std::fs::File::create(folder.path("events.tbr")).unwrap();
    until("the next event", || !folder.spans("events.tbr").is_empty());
    running.stop().says(0, &["truncated"]);
    folder.run("verify events.tbr").exits(0);
}

#[test]
fn a_second_recorder_on_one_path_is_refused() {
    let folder = Folder::new();
    let first = folder.start("paced=1", "-d p0");
    let before = ["events.log", "events.tbr"].map(|name| folder.read(name));
    folder.record("", "").says(1, &["another recorder is writing events.log"]);
    folder.record("", "--event-log other.log --recording ./events.tbr").says(1, &["another recorder"]);
    assert_eq!(["events.log", "events.tbr"].map(|name| folder.read(name)), before);
    assert_eq!((folder.names("events").len(), folder.names("other").len()), (2, 0));
    first.stop().exits(0);
}

#[test]
fn files_are_0640_and_a_planted_link_is_not_followed() {
    let folder = Folder::new();
    folder.write("victim", "untouched");
    folder.write("public/.keep", "");
    std::fs::set_permissions(folder.path("public"), std::fs::Permissions::from_mode(0o1777)).unwrap();
    let names = ["public/events.log", "public/events.tbr", "public/summary.json"];
    for name in names {
        symlink(folder.path("victim"), folder.path(name)).unwrap();
    }
    let line = "umask 0; traceback -d p0 --event-log public/events.log --summary public/summary.json";
    folder.run_line("total=5", line).exits(0);
    assert_eq!(folder.read("victim"), "untouched");
    for name in names {
        let file = folder.path(name).symlink_metadata().unwrap();
        assert!(file.is_file(), "{name}");
        assert_eq!(file.permissions().mode() & 0o7777, 0o640, "{name}");
    }

    // In a private folder, a link is the user's own wish.
    symlink("public/real.log", folder.path("link.log")).unwrap();
    folder.record("total=5", "--event-log link.log").exits(0);
    assert!(folder.path("link.log").is_symlink() && folder.read("public/real.log").starts_with("Telemetry"));
}

#[test]
fn a_result_never_overwrites_evidence() {
    let folder = Folder::new();
    folder.record("total=100,cycle=100,high=10", "").exits(0);
    folder.run("export events.log -o events.log").says(2, &["overwritten"]);
    folder.run("export events.log --format csv -o events.tbr").says(2, &["overwritten"]);
    for path in ["events.log", "events.tbr", "rules.json", "./new.tbr"] {
        folder.record("total=1", &format!("--event-log new.log --summary {path}")).says(2, &["overwritten"]);
    }
    folder.run("replay events.tbr -o rules.json").says(2, &["overwritten"]);
    folder.run("report events.tbr -o events.log").says(2, &["overwritten"]);
    folder.run("export events.tbr -o events.log").exits(0);
    assert_eq!(folder.read("events.log.1"), folder.read("events.log"));
    folder.run("export events.tbr --format text -o /dev/full").says(1, &["No space"]);
    folder.run("verify events.tbr").exits(0);
}

/// Written by the first release, on x86. It must read the same for good, on every architecture.
#[test]
fn the_golden_recording_of_format_1_reads_as_it_always_has() {
    let folder = Folder::new();
    let golden = |name: &str| format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"));
    let recording = golden("format-1.tbr");
    assert!(folder.run(&format!("verify {recording}")).exits(0).contains("sound"));
    for (format, name) in [("csv", "format-1.csv"), ("text", "format-1.log")] {
        let got = folder.run(&format!("export {recording} --format {format}")).exits(0);
        assert!(got == std::fs::read_to_string(golden(name)).unwrap(), "{name}");
    }
    let events = folder.lines(&format!("events --json {recording}"));
    for (got, line) in events.iter().zip(std::fs::read_to_string(golden("format-1.jsonl")).unwrap().lines()) {
        let wanted: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        assert!(wanted.iter().all(|(key, value)| got[key] == *value), "{got}");
    }
    assert_eq!(events.len(), 4);
}

#[test]
fn the_golden_recording_of_format_2_reads_as_it_always_has() {
    let folder = Folder::new();
    let recording = format!("{}/tests/data/format-2.tbr", env!("CARGO_MANIFEST_DIR"));
    assert_has(&folder.run(&format!("verify {recording}")).exits(0), &["sound"]);
    assert!(folder.run(&format!("export {recording}")).exits(0) == include_str!("../data/format-2.csv"));
    let events = folder.lines(&format!("events --json {recording}"));
    assert_eq!([each(&events, "device"), each(&events, "begin_sample")], [["mlx5_11"], ["90"]]);
}

#[test]
fn the_golden_recording_of_format_3_reads_as_it_always_has() {
    let folder = Folder::new();
    let recording = format!("{}/tests/data/format-3.tbr", env!("CARGO_MANIFEST_DIR"));
    assert_has(&folder.run(&format!("verify {recording}")).exits(0), &["sound"]);
    assert!(folder.run(&format!("export {recording}")).exits(0) == include_str!("../data/format-3.csv"));
}

#[test]
fn the_golden_window_and_saved_span_read_as_they_always_have() {
    let folder = Folder::new();
    let data = format!("{}/tests/data", env!("CARGO_MANIFEST_DIR"));
    for (name, rules) in [("window", &["high"][..]), ("saved-span", &["high", "high", "manual"])] {
        assert_has(&folder.run(&format!("verify {data}/{name}.tbr")).exits(0), &["sound"]);
        let rows = std::fs::read_to_string(format!("{data}/{name}.csv")).unwrap();
        assert!(folder.run(&format!("export {data}/{name}.tbr")).exits(0) == rows, "{name}");
        assert_eq!(each(&folder.lines(&format!("events --json {data}/{name}.tbr")), "rule"), rules);
    }
}
