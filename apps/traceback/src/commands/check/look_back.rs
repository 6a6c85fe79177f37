//! Foretells how far a look-back reaches. That depends on how well the counters pack, which only a run can show.

use std::time::Duration;

use bytesize::ByteSize;
use traceback_eventlog::look_back::{Limits, STEP_NS, gains_by_thinning};
use traceback_rules::{RuleSet, words};

/// What a value takes in a whole row, where about half of the counters are busy. An idle one takes next to nothing.
const BYTES_FOR_A_VALUE: f64 = 1.0;
/// What a value, its least and its greatest take together in a thinned row of the same traffic.
const BYTES_FOR_A_THINNED_VALUE: f64 = 3.5;

/// The line about a look-back that is to `keep` the rows of these tracks within so many `bytes`.
pub fn forecast<'a>(keep: Duration, bytes: u64, tracks: impl Iterator<Item = &'a RuleSet>) -> String {
    let (mut whole_per_ns, mut thinned_per_ns) = (0.0, 0.0);
    for set in tracks {
        // The time is a value like any other.
        let values = (set.counters.len() + 1) as f64;
        let whole = values * BYTES_FOR_A_VALUE / set.period_ns as f64;
        whole_per_ns += whole;
        thinned_per_ns += if gains_by_thinning(set.period_ns) {
            values * BYTES_FOR_A_THINNED_VALUE / STEP_NS as f64
        } else {
            whole
        };
    }
    let limits = Limits { keep_ns: keep.as_nanos() as u64, bytes };
    let fitting_ns = limits.whole_bytes() as f64 / whole_per_ns;
    let asked = words::duration(limits.keep_ns as f64);
    let whole = if fitting_ns >= limits.keep_ns as f64 {
        format!("{asked} whole, in about {}", ByteSize((limits.keep_ns as f64 * whole_per_ns) as u64))
    } else {
        format!("only about {} whole, and not {asked}", words::duration(fitting_ns))
    };
    let thinned = words::duration(limits.thinned_bytes() as f64 / thinned_per_ns);
    format!(
        "look-back: {whole}; then about {thinned} thinned; memory: at most {}\n  \
         That assumes a byte for each value, as on a busy link. `traceback status` tells the real reach.",
        ByteSize(bytes)
    )
}
