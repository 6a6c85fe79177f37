//! Commands that take several hosts' files at once.

use serde_json::json;

use crate::harness::{Folder, each, rule, write_rules};

#[test]
fn replay_gives_the_hosts_events_and_warnings_in_the_order_of_their_files() {
    let folder = Folder::new();
    // The first host has the most rows, so that it is the last to be done.
    for (host, rows, columns) in [("a", 30_000, "x,y"), ("b", 50, "x,z"), ("c", 60, "x,z"), ("d", 70, "x,y")]
    {
        let row = |n: u64| format!("{},{},0\n", 1_800_000_000_000 + n, if n + 1 == rows { rows } else { 0 });
        let text: String = (0..rows).map(row).collect();
        folder.write(&format!("{host}.csv"), format!("timestamp_ms,{columns}\n{text}"));
    }
    let optional = |name: &str| json!({"name": name, "data_id": format!("app:{name}"), "optional": true});
    write_rules(
        &folder,
        json!([optional("x"), optional("y"), optional("z")]),
        json!([rule("up", "x", "inc_gt", 1)]),
    );

    let done = folder.run("replay a.csv b.csv c.csv d.csv");
    let warnings: Vec<&str> = done.err.lines().filter(|line| line.contains("lacks these")).collect();
    assert!(warnings[0].contains("a.csv and 1 more: ") && warnings[0].ends_with(": z"), "{warnings:?}");
    assert!(warnings[1].contains("b.csv and 1 more: ") && warnings[1].ends_with(": y"), "{warnings:?}");
    assert_eq!(warnings.len(), 2);
    let events = folder.lines("replay a.csv b.csv c.csv d.csv --json");
    assert_eq!(each(&events, "begin_sample"), ["29999", "49", "59", "69"]);
}
