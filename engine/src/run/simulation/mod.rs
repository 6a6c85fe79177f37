//! A whole run under seeded faults: a source that fails and is slow, threads that stall, full queues, and disks that refuse
//! and rotate. Every row that is due must be in each file or be counted as lost, and each must be right.
//!
//! The shipped parts all run on one thread and a virtual clock, and the seed decides whose turn it is. So a
//! seed gives the same bytes each time. `TRACEBACK_SEED=7 cargo test -p traceback-engine simulation` runs one.

mod checks;
#[path = "../../../tests/support/counting.rs"]
mod counting;
mod node;
mod scenario;
mod slicing;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;

use checks::Met;
use scenario::Scenario;

fn seeds(usual: Range<u64>) -> Range<u64> {
    match std::env::var("TRACEBACK_SEED") {
        Ok(seed) => seed.parse().map(|seed| seed..seed + 1).unwrap(),
        Err(_) => usual,
    }
}

#[test]
fn every_row_and_marker_reaches_each_output_or_is_counted() {
    let mut met = BTreeSet::new();
    for seed in seeds(0..80) {
        // The test runner shows this only if the test fails, and the last line is then the seed that did.
        println!("seed {seed}");
        let scenario = Scenario::new(seed);
        met.extend(checks::check(&scenario, &world::play(&scenario)));
    }
    if seeds(0..0).is_empty() {
        assert_eq!(met, BTreeSet::from(Met::ALL), "the seeds did not meet every kind of fault");
    }
}

#[test]
fn a_seed_replays_to_the_byte() {
    for seed in seeds(0..12) {
        let [first, second] = [(); 2].map(|()| world::play(&Scenario::new(seed)));
        assert!(first.recordings == second.recordings, "seed {seed}: the recordings differ");
        assert!(first.text_logs == second.text_logs, "seed {seed}: the text logs differ");
        assert_eq!(format!("{:?}", first.stats), format!("{:?}", second.stats), "seed {seed}");
    }
}
