//! Writes the recording of a long run, with every row and one event, in a fraction of the time that it spans.
//!
//! The recorder cannot do that: it would rightly note that its device's clock ran ahead, and put all rows in the same few seconds.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail};
use traceback_eventlog::{Capture, Header, Item, Marker, Note, Stream, Timestamps, recording};

use crate::kit::Kit;
use crate::process;
use crate::traffic::Traffic;
use crate::workload::{PERIOD_NS, Runner, Workload};

const START_UTC_NS: u64 = 1_772_366_400_000_000_000;
const EVENT_SAMPLES: u64 = 1000;
const WORKLOAD: Workload =
    Workload { traffic: Traffic::Bursts, lap_rows: 20_000, flags: "--record-all", ..Workload::QUIET };

/// The header that the recorder writes for the workload, whose `rules.json` stays in the kit.
fn real_header(kit: &Kit) -> Result<Header> {
    WORKLOAD.prepare(kit)?;
    process::run(&mut WORKLOAD.command(kit, Runner::Ours, 1)?)?;
    match recording::Reader::open(File::open(kit.path("events.tbr"))?)?.read()? {
        Some(Item::Header(header)) => Ok(Header::clone(&header)),
        _ => bail!("a recording starts with no header"),
    }
}

/// Writes so many `samples` of a `host` to the file `name`, and returns the UTC of its event.
pub fn write(kit: &Kit, name: &str, host: &str, samples: u64) -> Result<u64> {
    let (run, host) = (host.to_owned(), host.to_owned());
    let header =
        Header { run, host, started_ns: START_UTC_NS, timestamps: Timestamps::Ns, ..real_header(kit)? };
    let store = Stream::new(File::create(kit.path(name))?);
    let mut output = recording::output(Box::new(store), Arc::new(header), Arc::new(|_| {}));
    output.keep_all_rows();
    output.note(&Note::Capture(Capture::default()));

    let time_of = |sample| START_UTC_NS + sample * PERIOD_NS;
    let marker =
        |sample| Marker { sample, ns: time_of(sample), wall_ns: time_of(sample), ..Marker::default() };
    let (lap, lap_rises) = (Vec::from_iter(WORKLOAD.lap()), WORKLOAD.lap_rises());
    let begin_sample = samples * 2 / 3;
    let mut row = Vec::new();
    for (sample, values) in (0..samples).zip(lap.iter().cycle()) {
        let laps = sample / lap.len() as u64;
        row.clear();
        row.extend([sample, time_of(sample)]);
        row.extend(values.iter().zip(&lap_rises).map(|(value, rise)| value + laps * rise));
        output.rows(&row);
        if sample == begin_sample {
            output.note(&Note::Begin(marker(sample)));
        } else if sample == begin_sample + EVENT_SAMPLES {
            output.note(&Note::End(marker(sample)));
        }
    }
    output.finish().outcome?;
    Ok(time_of(begin_sample))
}
