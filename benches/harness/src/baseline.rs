//! The two yardsticks for a device. Both work on `rules.json` in the current folder.
//!
//! The *baseline* has the design of NVIDIA's program, and none of its code. One thread queries the device, sleeps for a period
//! if that gave nothing, copies each sample into a ring, judges every rule on it, and flushes its text log.
//! The *floor* only drains the device, which every recorder has to do.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use traceback_diag_sampler::trial::{LARGEST_QUERY, MAX_QUERY_SAMPLES, Trial};

use crate::workload::{DEVICE, PERIOD_NS};

/// The words before a sample's values.
const HEADER_WORDS: usize = 2;

enum Test {
    Above,
    Below,
    RiseAbove,
    RiseBelow,
    /// It holds the value at the latest match.
    Step(Option<u64>),
}

struct Rule {
    test: Test,
    word: usize,
    threshold: u64,
    /// How many verdicts on end begin an event, and how many end one.
    begin_after: usize,
    end_after: usize,
    run: usize,
    is_active: bool,
}

impl Rule {
    fn parse(rule: &Value, ids: &[&str], depth: usize) -> Result<Self> {
        let (test, begin_after, end_after) = match rule["comparison_type"].as_str() {
            Some("gt") => (Test::Above, depth, depth),
            Some("lt") => (Test::Below, depth, depth),
            Some("dt_gt") => (Test::RiseAbove, 1, depth),
            Some("dt_lt") => (Test::RiseBelow, 1, depth),
            Some("inc_gt") => (Test::Step(None), 1, 1),
            _ => bail!("the baseline cannot judge {rule}"),
        };
        let column = ids.iter().position(|&id| rule["data_id"] == id).context("a rule has no counter")?;
        let threshold = rule["comparison_value"].as_u64().context("a rule has no threshold")?;
        Ok(Self {
            test,
            word: HEADER_WORDS + column,
            threshold,
            begin_after,
            end_after,
            run: 0,
            is_active: false,
        })
    }

    /// Whether an event begins or ends on the sample `now`. `old` is the one a depth earlier.
    fn flips(&mut self, now: &[u64], old: Option<&[u64]>) -> bool {
        let value = now[self.word];
        let rise = || old.map(|old| value.wrapping_sub(old[self.word]));
        let matches = match &mut self.test {
            Test::Above => value > self.threshold,
            Test::Below => value < self.threshold,
            Test::RiseAbove => rise().is_some_and(|rise| rise > self.threshold),
            Test::RiseBelow => rise().is_some_and(|rise| rise < self.threshold),
            Test::Step(base) => {
                let matches = value.wrapping_sub(*base.get_or_insert(value)) >= self.threshold;
                if matches {
                    *base = Some(value);
                }
                matches
            }
        };
        self.run = if matches == self.is_active { 0 } else { self.run + 1 };
        if self.run < if self.is_active { self.end_after } else { self.begin_after } {
            return false;
        }
        (self.run, self.is_active) = (0, !self.is_active);
        true
    }
}

/// The latest samples: twice the depth, or more, so that their number is a power of two.
struct Ring {
    words: Vec<u64>,
    width: usize,
    slots: usize,
    /// How many samples there have been.
    count: usize,
}

impl Ring {
    fn push(&mut self, sample: &[u64]) {
        self.words[(self.count & (self.slots - 1)) * self.width..][..self.width].copy_from_slice(sample);
        self.count += 1;
    }

    fn sample(&self, number: usize) -> &[u64] {
        &self.words[(number & (self.slots - 1)) * self.width..][..self.width]
    }
}

fn print(log: &mut impl Write, sample: &[u64]) -> std::io::Result<()> {
    write!(log, "{}", sample[0] >> 32 << 32 | sample[1] >> 32)?;
    for value in &sample[HEADER_WORDS..] {
        write!(log, ", {value}")?;
    }
    writeln!(log)
}

fn read_rules() -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read("rules.json")?)?)
}

fn ids_in(file: &Value) -> Vec<&str> {
    file["data-ids"].as_array().into_iter().flatten().filter_map(|it| it["data_id"].as_str()).collect()
}

/// Hands the words of each reply to `take`, until there have been so many `samples`.
fn poll(
    ids: &[&str],
    samples: usize,
    most_at_once: usize,
    mut take: impl FnMut(&[u64]) -> Result<()>,
) -> Result<()> {
    let mut device = Trial::start(DEVICE, ids, PERIOD_NS)?;
    let mut taken = 0;
    while taken < samples {
        let batch = device.query(most_at_once)?;
        if batch.follows_loss {
            bail!("a yardstick lost samples");
        }
        if batch.samples == 0 {
            std::thread::sleep(Duration::from_nanos(PERIOD_NS));
        }
        take(device.words(batch))?;
        taken += batch.samples;
    }
    Ok(())
}

pub fn drain(samples: usize) -> Result<()> {
    poll(&ids_in(&read_rules()?), samples, MAX_QUERY_SAMPLES, |_| Ok(()))
}

pub fn record(samples: usize) -> Result<()> {
    let file = read_rules()?;
    let ids = ids_in(&file);
    let depth = file["sample_history_depth"].as_u64().context("the rules have no depth")? as usize;
    let rules = file["rules"].as_array().into_iter().flatten().map(|rule| Rule::parse(rule, &ids, depth));
    let mut rules = rules.collect::<Result<Vec<Rule>>>()?;
    let (width, slots) = (HEADER_WORDS + ids.len(), (2 * depth).next_power_of_two());
    let mut ring = Ring { words: vec![0; slots * width], width, slots, count: 0 };
    let mut log = BufWriter::new(File::create("events.log")?);
    let mut open_events = 0;
    poll(&ids, samples, LARGEST_QUERY, |words| {
        for sample in words.chunks_exact(width) {
            ring.push(sample);
            if open_events > 0 {
                print(&mut log, sample)?;
            }
            let old = ring.count.checked_sub(1 + depth).map(|number| ring.sample(number));
            for rule in &mut rules {
                if !rule.flips(sample, old) {
                    continue;
                }
                if open_events == 0 {
                    let mut history = ring.count.saturating_sub(2 * depth)..ring.count;
                    history.try_for_each(|number| print(&mut log, ring.sample(number)))?;
                }
                open_events += if rule.is_active { 1 } else { -1 };
                writeln!(log, "<<Event {}>>", if rule.is_active { "start" } else { "end" })?;
            }
            log.flush()?;
        }
        Ok(())
    })
}
