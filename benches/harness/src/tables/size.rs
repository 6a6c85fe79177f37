//! The size of a recording, beside what pcodec makes of the same columns when it has each one whole.

use anyhow::Result;

use crate::kit::Kit;
use crate::process;
use crate::table::{self, figure};
use crate::traffic::Traffic;
use crate::workload::{PERIOD_NS, Runner, Workload};

const ROWS: usize = 100_000;

fn pcodec_bytes(workload: &Workload) -> Result<usize> {
    let compressed =
        |column: Vec<u64>| pco::standalone::simple_compress(&column, &pco::ChunkConfig::default());
    let mut bytes = compressed((0..ROWS as u64).map(|sample| sample * PERIOD_NS).collect())?.len();
    for column in 0..workload.counters {
        bytes += compressed(workload.lap().map(|row| row[column]).collect())?.len();
    }
    Ok(bytes)
}

pub fn print(kit: &Kit) -> Result<()> {
    table::begin("Size", "Traffic | Text log | Recording | pcodec | Recording ÷ pcodec | 15 minutes, MiB");
    for (name, traffic) in
        [("Steady", Traffic::Steady), ("Bursts", Traffic::Bursts), ("Messages", Traffic::Messages)]
    {
        let workload = Workload { traffic, lap_rows: ROWS, ..Workload::STORM };
        workload.prepare(kit)?;
        process::run(&mut workload.command(kit, Runner::Ours, ROWS as u64)?)?;
        workload.check_summary(kit, ROWS as u64)?;
        let size_of = |name| kit.path(name).metadata().map(|file| file.len() as f64);
        let (text, recording, pcodec) =
            (size_of("events.log")?, size_of("events.tbr")?, pcodec_bytes(&workload)? as f64);
        let [text_cell, recording_cell, pcodec_cell] =
            [text, recording, pcodec].map(|bytes| figure(bytes / (ROWS * workload.counters) as f64));
        let quarter_mib = recording / ROWS as f64 * (900e9 / PERIOD_NS as f64) / f64::from(1 << 20);
        table::row(
            name,
            &[
                text_cell,
                recording_cell,
                pcodec_cell,
                figure(recording / pcodec),
                format!("{quarter_mib:.0}"),
            ],
        );
    }
    Ok(())
}
