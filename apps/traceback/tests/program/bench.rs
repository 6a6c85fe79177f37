//! `traceback bench`. How fast anything is depends on the machine, so only what does not is checked here.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Folder, Running, assert_has, until, write_rules};

/// A device that samples in real time, and lengthens every period under 1 ms, which keeps the ladder short.
const SLOW_DEVICE: &str = "paced=1,afresh=1,least_period=1000000,log_max=9";

/// Checks that the line of the point with this `claim` has that verdict.
#[track_caller]
fn assert_verdict(page: &str, claim: &str, verdict: &str) {
    assert!(page.lines().any(|line| line.starts_with(verdict) && line.contains(claim)), "{claim}: {page}");
}

#[track_caller]
fn assert_released_and_never_forced(folder: &Folder) {
    assert_has(&folder.read("doca/state"), &["handles=0 forced=0"]);
}

#[test]
fn the_page_of_a_simulated_device_says_so_and_no_file_is_written() {
    let folder = Folder::new();
    folder.set_period(1_000_000);
    let before = folder.names("");
    let page = folder.run_line(SLOW_DEVICE, "traceback bench -d 03:00.0 -r rules.json").exits(0);
    assert_has(&page, &["03:00.0: SIMULATED", "version 3.4.0001", "256 counters, a ring of 2^9 samples"]);
    assert_has(&page, &["2 Diag counters and 1 rule of the user's file", "Shortest held", "of 1 sample: "]);
    for claim in ["period is applied", "A sample is", "Timestamps", "An overrun", "One owner", "other port"] {
        assert_verdict(&page, claim, "confirmed");
    }
    assert_verdict(&page, "Forcing ownership", "not checked");
    assert!(page.lines().count() <= 55 && page.lines().all(|line| line.len() <= 100), "{page}");
    assert_eq!(folder.names(""), before);
    assert_released_and_never_forced(&folder);
}

#[test]
fn a_device_that_differs_from_the_manual_contradicts_it() {
    let folder = Folder::new();
    let sim = format!("{SLOW_DEVICE},two_owners=1,only_port=0");
    let page = folder.run_line(&sim, "traceback bench -d p0").exits(0);
    assert_has(&page, &["of the starter", "asked for 100000 ns, got 1000000 ns"]);
    for claim in ["period is applied", "One owner", "other port"] {
        assert_verdict(&page, claim, "CONTRADICTED");
    }
    assert_released_and_never_forced(&folder);
}

#[test]
fn a_device_that_has_an_owner_is_left_to_it() {
    let folder = Folder::new();
    for flags in ["", "-r rules.json"] {
        let done = folder.run_line("in_use=1", &format!("traceback bench -d p0 {flags}"));
        assert_eq!(done.out, "");
        let said = done.says(1, &["another program owns the counters of p0", "never takes them by force"]);
        assert!(!said.contains("--force-ownership"), "{said}");
        assert_eq!(folder.read("doca/state"), "handles=0 forced=0 openings=0");
    }
    folder.run("bench -d p0 --force-ownership").says(2, &["unexpected argument"]);
}

#[test]
fn an_interrupt_releases_the_device() {
    let folder = Folder::new();
    let running = Running::start(folder.command("paced=1,afresh=1", "traceback bench -d p0 -r rules.json"));
    until("the device to be opened", || {
        folder.read("doca/state").split_once("openings=").is_some_and(|(_, count)| count.parse() != Ok(0))
    });
    running.signal(Signal::INT);
    running.finish().says(1, &["interrupted"]);
    assert_released_and_never_forced(&folder);
}

#[test]
fn a_failing_device_still_gets_a_page() {
    let folder = Folder::new();
    let page = folder.run_line("refuse_list=7", "traceback bench -d p0 -r rules.json").exits(0);
    assert_has(&page, &["cannot sample them", "Shortest held none", "A query       unknown"]);
    assert_verdict(&page, "Timestamps", "not checked");
}

#[test]
fn an_interface_is_measured_without_docas_points() {
    let page = Folder::new().run("bench -d lo").exits(0);
    assert_has(&page, &["lo: a Linux interface", "MISSED", "Shortest held", "A read", "does not apply"]);
    assert!(!page.contains("confirmed") && !page.contains("SIMULATED"), "{page}");
}

#[test]
fn counters_that_a_read_would_disturb_are_not_measured() {
    let folder = Folder::new();
    write_rules(&folder, json!([{"name": "late", "data_id": "retx:bin_3"}]), json!([]));
    folder.run("bench -d p0 -r rules.json").says(2, &["the rules have none"]);
}
