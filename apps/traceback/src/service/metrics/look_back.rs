//! The metrics of the look-back, which a recorder has only with `--keep`.

use traceback_engine::LookBackStats;

use super::page::{Metric, Page};

pub fn add(page: &mut Page, stats: &LookBackStats) {
    page.single(Metric::gauge("look_back_keep_seconds", "The value of --keep."), stats.keep.as_secs_f64());
    let whole = Metric::gauge("look_back_whole_seconds", "How far back every sample is held.");
    page.single(whole, stats.whole.as_secs_f64());
    let reach = Metric::gauge("look_back_reach_seconds", "How far back samples are held, at least thinned.");
    page.single(reach, stats.reach.as_secs_f64());
    page.single(Metric::gauge("look_back_bytes", "The memory that the look-back takes."), stats.bytes);
    page.single(Metric::gauge("look_back_limit_bytes", "The value of --keep-memory."), stats.limit_bytes);
    let dropped = Metric::counter(
        "look_back_dropped_rows_total",
        "Rows that the look-back was too far behind to take.",
    );
    page.single(dropped, stats.dropped_rows);
}
