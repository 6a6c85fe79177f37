//! `traceback check`: validates a rules file, says each rule in words, and warns of rules that cannot work.

mod cost;
mod lint;
mod look_back;
mod ports;
mod probe;
mod review;

use std::io::Write;

use anyhow::Result;

use super::keep_args::KeepArgs;
use super::rules_file::RulesArgs;
use super::sdk_log::SdkLogArgs;
use crate::terminal;
use review::Review;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RulesArgs,
    /// Also see that this device has the counters, how often they change, and what a read costs; may be repeated, or a pattern
    #[arg(short, long = "device", value_name = "DEVICE")]
    devices: Vec<String>,
    #[command(flatten)]
    keep: KeepArgs,
    #[command(flatten)]
    sdk_log: SdkLogArgs,
}

pub fn run(args: &Args) -> Result<()> {
    args.sdk_log.apply();
    let review = Review::of(&args.rules, &args.devices, &args.keep)?;
    let mut out = terminal::stdout();
    review.write(&mut out)?;
    out.flush()?;
    Ok(())
}
