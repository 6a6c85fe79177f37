//! Makes the tables of `docs/performance.md`. `benches/run` builds all that this needs, and then runs it.
//!
//! It runs the release program on the simulated library, beside the yardsticks, which are this same program under other
//! arguments. A figure counts only if the run did its whole job: it took every sample, and logged what the baseline logged.

mod bare;
mod baseline;
mod emulator;
mod kit;
mod past;
mod process;
mod table;
mod tables;
mod traffic;
mod workload;

use std::path::Path;

use anyhow::{Result, bail};

use kit::Kit;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        ["--baseline", samples] => baseline::record(samples.parse()?),
        ["--floor", samples] => baseline::drain(samples.parse()?),
        ["--timer", seconds] => bare::tick(seconds.parse()?, false),
        ["--timer-and-read", seconds] => bare::tick(seconds.parse()?, true),
        ["instructions", arm_folder] => tables::instructions::print(Path::new(arm_folder)),
        [] => print(&["live", "samples", "scale", "linux", "size", "readers"]),
        _ => print(&arguments),
    }
}

fn print(names: &[&str]) -> Result<()> {
    for &name in names {
        let kit = Kit::native()?;
        match name {
            "live" => tables::samples::print_live(&kit)?,
            "samples" => tables::samples::print(&kit)?,
            "scale" => tables::samples::print_scale(&kit)?,
            "linux" => tables::linux::print(&kit)?,
            "size" => tables::size::print(&kit)?,
            "readers" => tables::readers::print(&kit)?,
            _ => bail!("there is no table {name:?}; the top of benches/run lists them"),
        }
    }
    Ok(())
}
