//! What a table's column names mean, whatever their letter case and punctuation.

use super::row::Row;
use super::settings::TimeUnit;
use crate::matching::is_called;

/// Names that can only be a time column's, without a unit and with their words run together.
const TIME_NAMES: [&str; 6] = ["timestamp", "time", "ts", "datetime", "sampletime", "sampletimeend"];
/// Names that are taken for the time column's if it has none of those.
const LIKELY_TIME_NAMES: [&str; 8] =
    ["epoch", "epochtime", "unixtime", "unixtimestamp", "date", "t", "elapsed", "elapsedtime"];
/// Columns that say whose counters a row has.
const OWNER_NAMES: [&str; 24] = [
    "adapter",
    "card",
    "ibdev",
    "device",
    "dev",
    "devicename",
    "iface",
    "ifname",
    "interface",
    "netdev",
    "nic",
    "hca",
    "port",
    "portname",
    "portnum",
    "portnumber",
    "portguid",
    "nodeguid",
    "guid",
    "lid",
    "host",
    "hostname",
    "instance",
    "sourceid",
];
/// Columns that say which counter a row's `value` is.
const COUNTER_NAME_NAMES: [&str; 6] = ["field", "metric", "metricname", "counter", "name", "variable"];
/// Columns of numbers that are no counters.
const BOOKKEEPING: [&str; 9] = [
    "sample",
    "sample_id",
    "data_id",
    "sample_time_start",
    "interval",
    "index",
    "Unnamed: 0",
    "table",
    "result",
];

/// The column of this name, in its exact spelling if there is one.
pub fn find(names: &Row, wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|name| name == wanted);
    exact.or_else(|| names.iter().position(|name| is_called(name, wanted)))
}

/// Finds the time column by its name. Where that is repeated, the last one counts: the DOCA diag sample writes
/// a time for each counter, and a row ends on its latest reading.
pub fn find_time(names: &Row) -> Option<usize> {
    let first = names.iter().position(is_surely_time).or_else(|| names.iter().position(is_likely_time))?;
    (0..names.len()).rfind(|&column| names.cell(column).eq_ignore_ascii_case(names.cell(first)))
}

pub fn is_surely_time(name: &str) -> bool {
    TIME_NAMES.contains(&time_stem(name).as_str())
}

fn is_likely_time(name: &str) -> bool {
    LIKELY_TIME_NAMES.contains(&time_stem(name).as_str())
}

/// The unit that a name ends in, as `timestamp_ns` and `Time (s)` do.
pub fn time_unit(name: &str) -> Option<TimeUnit> {
    unit_called(words(name).last()?)
}

pub fn is_owner(name: &str) -> bool {
    OWNER_NAMES.iter().any(|other| is_called(name, other))
}

pub fn names_a_counter(name: &str) -> bool {
    COUNTER_NAME_NAMES.iter().any(|other| is_called(name, other))
}

/// Whether a column of this name is no counter, even if it holds numbers.
pub fn is_no_counter(name: &str) -> bool {
    name.is_empty()
        || is_surely_time(name)
        || is_likely_time(name)
        || is_owner(name)
        || BOOKKEEPING.iter().any(|other| is_called(name, other))
}

/// Whether these are the names that `traceback export` writes.
pub fn is_own_export(names: &Row) -> bool {
    find(names, "sample").is_some() && find(names, "timestamp_ns").is_some()
}

/// The column in which an export of several tracks says whose each row is.
pub fn device_of_export(names: &Row, first_row: &Row) -> Option<usize> {
    const COLUMN: usize = 2;
    let is_such = names.iter().take(COLUMN + 1).eq(["sample", "timestamp_ns", "device"]);
    // In an export of one track, that would be a counter's name.
    let first = first_row.cell(COLUMN);
    (is_such && !first.is_empty() && first.parse::<u64>().is_err()).then_some(COLUMN)
}

/// Whether the DOCA diag sample calls its time column so.
pub fn is_diag_sample_time(name: &str) -> bool {
    is_called(name, "sample_time") || is_called(name, "sample_time_end")
}

fn time_stem(name: &str) -> String {
    let mut words = words(name);
    words.pop_if(|word| unit_called(word).is_some());
    words.retain(|word| word != "utc");
    words.concat()
}

fn unit_called(word: &str) -> Option<TimeUnit> {
    match word {
        "ns" | "nsec" | "nanos" | "nanoseconds" => Some(TimeUnit::Nanoseconds),
        "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => Some(TimeUnit::Microseconds),
        "ms" | "msec" | "millis" | "milliseconds" => Some(TimeUnit::Milliseconds),
        "s" | "sec" | "secs" | "seconds" => Some(TimeUnit::Seconds),
        _ => None,
    }
}

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
