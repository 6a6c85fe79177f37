//! Crashes, full disks, stuck outputs, failing devices and damaged files, each caused for real.

use std::io::Read;
use std::time::Duration;

use rustix::process::Signal;
use traceback_doca_sim::{STEADY, value};

use crate::harness::*;
use crate::system::{Privilege, Undo, shell, skips_without};

/// Settings of the simulated device: samples arrive in real time, and the rule `high` is always active.
const ALWAYS: &str = "paced=1,cycle=1,high=1";
/// The same, but samples are ready as fast as they are asked for, so the writer is never idle.
const ALWAYS_UNPACED: &str = "cycle=1,high=1";

/// The number of rows in `events.tbr`, which must be sound.
#[track_caller]
fn verified_rows(folder: &Folder) -> u64 {
    let verdict = folder.run("verify events.tbr").exits(0);
    let counts = verdict.strip_prefix("events.tbr: sound; ").expect(&verdict);
    counts.split(' ').next().unwrap().parse().unwrap()
}

/// The same count, taken while the recorder is held still. A writer that is never idle may be faster than
/// `verify`, which would then never reach the end of the file.
fn verified_rows_while_stopped(folder: &Folder, recorder: &Running) -> u64 {
    recorder.signal(Signal::STOP);
    let rows = verified_rows(folder);
    recorder.signal(Signal::CONT);
    rows
}

/// Kills a recorder at a moment that the seed chooses, after counting the rows that could be read.
fn kill_and_check(seed: u64) {
    // Half of the writers are never idle, so that some die in the middle of a record.
    let is_paced = seed.is_multiple_of(2);
    let folder = Folder::new();
    folder.set_period(10_000);
    let sim = if is_paced { ALWAYS } else { ALWAYS_UNPACED };
    let recorder = folder.start(sim, "-d p0 --event-log none --on-overflow wait --cpu none");

    let mut rows_before = 0;
    until("the first rows", || {
        rows_before =
            if is_paced { verified_rows(&folder) } else { verified_rows_while_stopped(&folder, &recorder) };
        rows_before > 0
    });
    let delay = Duration::from_micros(fastrand::Rng::with_seed(seed).u64(..30_000));
    std::thread::sleep(delay);
    recorder.signal(Signal::KILL);
    assert_eq!(recorder.finish().status, None, "seed {seed}");

    let rows_after = verified_rows(&folder);
    assert!(rows_after >= rows_before, "seed {seed}: {rows_before} rows before, {rows_after} after");
    assert_eq!(folder.spans("events.tbr"), [(0, None)], "seed {seed}");
    // Checking every value is slow, so only two seeds in ten do it: one of each kind.
    if seed % 10 < 2 {
        let samples = folder.samples("events.tbr");
        assert_eq!(samples.len() as u64, rows_after, "seed {seed}");
        assert!(samples.is_sorted_by(|earlier, later| earlier < later), "seed {seed}");
    }
}

#[test]
fn after_kill_9_the_recording_is_sound_and_has_all_that_could_be_read_before() {
    std::thread::scope(|scope| {
        for seeds in [0..50, 50..100] {
            scope.spawn(|| seeds.for_each(kill_and_check));
        }
    });
}

#[test]
fn readers_skip_damage_and_verify_gives_its_offset() {
    let folder = Folder::new();
    folder.record("total=200000,cycle=1,high=1", "--on-overflow wait --event-log none").exits(0);
    assert!(folder.run("verify events.tbr").exits(0).ends_with("sound; 200000 rows, 1 event\n"));
    let mut bytes = std::fs::read(folder.path("events.tbr")).unwrap();
    folder.write("cut.tbr", &bytes[..bytes.len() - 100]);
    folder.run("verify cut.tbr").says(1, &["cut short at offset"]);
    let middle = bytes.len() / 3;
    bytes[middle] ^= 0x10;
    folder.write("damaged.tbr", &bytes);
    folder.run("verify events.tbr damaged.tbr").says(1, &["damaged.tbr is damaged at offset"]);
    folder.run("export damaged.tbr").says(0, &["bytes lost"]);
    let samples = folder.samples("damaged.tbr");
    // One block is lost, and that has at most 2^17 of these rows.
    assert!((1..=1 << 17).contains(&(200_000 - samples.len())) && samples.last() == Some(&199_999));
    folder.run("events rules.json").says(1, &["neither a recording nor a text log"]);
}

#[test]
fn a_text_log_that_ends_inside_a_row_says_so_and_gives_no_wrong_value() {
    let folder = Folder::new();
    folder.record("total=100,cycle=1,high=1", "").exits(0);
    let log = folder.read("events.log");
    folder.write("cut.log", &log[..log.len() - 3]);
    folder.run("export cut.log").says(0, &["cut.log: cut short at offset", "after sample 98"]);
    assert_eq!(folder.samples("cut.log"), (0..99).collect::<Vec<_>>());
}

#[test]
fn a_file_size_limit_loses_output_but_not_the_run() {
    let folder = Folder::new();
    let line = "ulimit -f 200; traceback -d p0 --on-overflow wait --summary summary.json";
    let said = folder.run_line("total=400000,cycle=100000,high=90000", line).says(1, &["output was lost"]);
    assert_eq!(said.matches("cannot write").count(), 2, "{said}");
    let summary = folder.json("summary.json");
    assert_eq!((summary["samples"].as_u64(), summary["events"].as_u64()), (Some(400_000), Some(4)));
    // Each of the four events has 19 rows of history before it, and all but the last have an ending row.
    let due = 4 * (90_000 + 19) + 3;
    assert_eq!(
        folder.samples("events.tbr").len() as u64 + summary["dropped_by_writer"].as_u64().unwrap(),
        due
    );
    folder.run("verify events.tbr").exits(0);
    let log = folder.read("events.log");
    assert!(log.ends_with('\n'));
    let text_rows = rows_in(&log) as u64;
    assert_eq!(text_rows + summary["dropped_by_text_log"].as_u64().unwrap(), due);
}

#[test]
fn on_a_full_disk_the_text_log_gives_way_and_writing_resumes_with_a_gap() {
    if skips_without(Privilege::Mount) {
        return;
    }
    let folder = Folder::new();
    let disk = folder.path("disk").display().to_string();
    shell(&format!("mkdir {disk}; mount -t tmpfs -o size=2m tmpfs {disk}"));
    let _undo = Undo(format!("umount -l {disk}"));
    std::fs::write(folder.path("disk/filler"), vec![1; 900 << 10]).unwrap();
    let running = folder.start(ALWAYS, "-d p0 --event-log disk/events.log --summary summary.json");
    running.wait_to_say("events.log: cannot write");
    assert!(!running.err().contains("events.tbr: cannot write"));
    assert!(std::fs::write(folder.path("disk/rest"), vec![1; 2 << 20]).is_err());
    running.wait_to_say("events.tbr: cannot write");
    std::thread::sleep(Duration::from_millis(200));
    shell(&format!("mount -o remount,size=64m {disk}"));
    running.wait_to_say("events.log: writing has resumed");
    running.wait_to_say("events.tbr: writing has resumed");
    let said = running.stop().says(1, &["output was lost"]);
    assert_eq!(said.matches("cannot write").count(), 2, "{said}");
    let (summary, samples) = (folder.json("summary.json"), folder.samples("disk/events.tbr"));
    assert_eq!(samples.len() as u64 + summary["dropped_by_writer"].as_u64().unwrap(), summary["samples"]);
    assert!(folder.run("verify disk/events.tbr").exits(0).contains("the recorder dropped"));
    assert!(folder.read("disk/events.log").contains("<<Gap>> Samples lost: "));
}

#[test]
fn a_text_log_that_nobody_reads_costs_the_recording_nothing_and_cannot_prevent_the_end() {
    for opened in [false, true] {
        let folder = Folder::new();
        folder.make_fifo("fifo");
        let _reader = opened
            .then(|| std::fs::File::options().read(true).write(true).open(folder.path("fifo")).unwrap());
        folder.set_period(2000);
        let flags = "--event-log fifo --summary summary.json";
        folder.record(&format!("{ALWAYS},total=200000,log_max=20"), flags).says(1, &["text log is stuck"]);
        let summary = folder.json("summary.json");
        assert_eq!(summary["dropped_by_writer"], 0);
        assert!(opened || summary["markers_lost"] == 1, "{summary}");
        // An open FIFO takes a few thousand.
        let lost = summary["dropped_by_text_log"].as_u64().unwrap();
        assert!((if opened { 190_000 } else { 200_000 }..=200_000).contains(&lost), "{summary}");
        assert!(
            folder
                .run("verify events.tbr")
                .exits(0)
                .ends_with(&format!("{} rows, 1 event\n", summary["samples"]))
        );
        assert_eq!(folder.names("fifo"), ["fifo"]);
    }
}

#[test]
fn a_recording_that_nobody_reads_costs_no_alert_and_nothing_of_the_text_log() {
    const SAMPLES: u64 = 3000;
    let folder = Folder::new();
    folder.make_fifo("fifo");
    // The rule is active for the last 2000 samples, so the log is due those and the history before them.
    let sim = format!("paced=1,total={SAMPLES},cycle={SAMPLES},high=2000");
    folder
        .record(&sim, "--recording fifo --summary summary.json")
        .says(1, &["event begins: \"high\" at sample 1000", "recording is stuck"]);

    let log = folder.read("events.log");
    assert_eq!(log.matches("<<Event start>>").count(), 1);
    assert!(!log.contains("<<Gap>>"));
    let table = folder.run("export events.log").exits(0);
    let logged: Vec<u64> =
        table.lines().skip(1).map(|row| row.split(',').nth(2).unwrap().parse().unwrap()).collect();
    let due: Vec<u64> = (981..SAMPLES).map(|sample| value(STEADY, sample)).collect();
    assert_eq!(logged, due);

    let summary = folder.json("summary.json");
    assert_eq!(summary["dropped_by_text_log"], 0);
    assert_eq!(summary["dropped_by_writer"], due.len());
}

#[test]
fn a_fifo_gets_the_text_log() {
    let folder = Folder::new();
    folder.make_fifo("fifo");
    let running = folder.start("total=100,cycle=100,high=10", "-d p0 --event-log fifo");
    let mut text = String::new();
    std::fs::File::open(folder.path("fifo")).unwrap().read_to_string(&mut text).unwrap();
    running.finish().exits(0);
    assert_eq!(text, folder.run("export events.tbr --format text").exits(0));
}

#[test]
fn a_failed_device_is_reopened_without_force_and_leaves_a_gap() {
    let folder = Folder::new();
    let sim = "total=1000,cycle=1,high=1,fail_at=300,refusals=2,in_use=1";
    folder
        .record(sim, "--force-ownership --summary summary.json")
        .says(0, &["may be disturbed", "reopening", "is back"]);
    assert_eq!(folder.samples("events.tbr"), (0..300).chain(400..1000).collect::<Vec<_>>());
    assert!(folder.read("events.log").contains("<<Gap>> Samples lost: 100\n"));
    assert_eq!(folder.read("doca/state"), "handles=0 forced=1 openings=2");
    assert_eq!(folder.json("summary.json")["lost_by_source"], 100);
    assert_eq!(folder.lines("events --json events.tbr")[0]["lost_samples"], 100);
}

#[test]
fn each_capture_knows_its_clock_and_a_step_is_no_gap() {
    for (sim, clock, offset_s) in [
        ("no_rtc=1", "device_free_running", 0),
        ("offset_s=37", "device_real_time", 37),
        ("step_at=1500", "device_real_time", 37),
    ] {
        let folder = Folder::new();
        let started = traceback_engine::now_ns() as i64;
        folder
            .record(&format!("paced=1,total=3000,cycle=3000,high=1,{sim}"), "")
            .says(0, &["3000 samples, 1 event, 0 lost"]);
        let event = &folder.lines("events --json events.tbr")[0];
        let [begin, offset, error] =
            ["begin_ns", "clock_offset_ns", "clock_error_ns"].map(|key| event[key].as_i64().unwrap());
        assert_eq!(event["clock"], clock);
        assert!((started..traceback_engine::now_ns() as i64).contains(&(begin - offset - error)), "{event}");
        assert!((offset - offset_s * 1_000_000_000).abs() < error + 2_000_000_000, "{event}");
    }
}

#[test]
fn a_small_device_ring_is_read_more_often_than_the_poll_interval_says() {
    let folder = Folder::new();
    folder.set_period(10_000_000);
    folder
        .record("paced=1,total=150,log_max=6", "--poll-interval 1h")
        .says(0, &["150 samples, 0 events, 0 lost"]);
}

#[test]
fn a_stuck_stderr_does_not_keep_the_recording_from_closing() {
    let folder = Folder::new();
    let line = "mkfifo full; exec 9<>full; timeout 0.2 cat /dev/zero >&9; traceback -d p0 2>full";
    folder.run_line("total=100,cycle=100,high=10", line).exits(0);
    assert!(folder.run("verify events.tbr").exits(0).ends_with("sound; 29 rows, 1 event\n"));
}
