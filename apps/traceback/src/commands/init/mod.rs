//! `traceback init`: writes one of the starter rules files that lie beside this one.

mod line_rate;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::export::Destination;
use crate::terminal::plain;
use crate::usage::usage;
pub use line_rate::LineRate;
use traceback_diag_sampler::{discover, sources};

/// The priority on which RoCE is most often made lossless.
const USUAL_PRIORITY: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// [default: the one that suits -d]
    #[arg(value_enum, ignore_case = true, required_unless_present = "device")]
    pack: Option<Pack>,
    /// Pick the starter for this device, and read its link's speed
    #[arg(short, long)]
    device: Option<String>,
    /// For roce: the port, from 0, or that of whichever device is recorded
    #[arg(long, value_name = "N|device", default_value = "device", value_parser = parse_port)]
    port: String,
    /// For roce and rdma: the lossless priority
    #[arg(long, value_name = "N", default_value_t = USUAL_PRIORITY, value_parser = clap::value_parser!(u8).range(..8))]
    priority: u8,
    /// For roce and rdma: the line rate [default: the device's, else 400G]
    #[arg(long)]
    speed: Option<LineRate>,
    /// Write here instead of to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pack {
    /// Microbursts, PFC storms, incast, PCIe stalls and cache misses from DOCA's hardware counters, and all that rdma has
    Roce,
    /// Retransmissions, pauses, link and PCIe faults on an RDMA port, with no DOCA
    Rdma,
    /// Drops, errors, carrier changes and the kernel's own overflows, on any interface
    Linux,
}

/// The port as a rules file writes it.
fn parse_port(text: &str) -> Result<String, &'static str> {
    if text.eq_ignore_ascii_case("device") {
        return Ok("device".to_owned());
    }
    let number: u8 = text.parse().map_err(|_| "write a number from 0 to 255, or device")?;
    Ok(number.to_string())
}

pub fn run(args: &Args) -> Result<()> {
    let device = args.device.as_deref().map(first_match).transpose()?;
    let pack = match (args.pack, &device) {
        (Some(pack), _) => pack,
        (None, Some(device)) => best_pack(device),
        (None, None) => return Err(usage("name a starter, or a device to pick one for")),
    };
    let text = text_of(pack, args, device.as_deref());
    let mut out = Destination::new_file(args.output.as_deref())?;
    out.write_all(text.as_bytes())?;
    out.finish()?;
    Ok(())
}

/// What `traceback init -d DEVICE` writes when it is given no other flag.
pub fn starter_for(device: &str) -> Result<String> {
    let device = first_match(device)?;
    let args = Args {
        pack: None,
        device: None,
        port: "device".to_owned(),
        priority: USUAL_PRIORITY,
        speed: None,
        output: None,
    };
    Ok(text_of(best_pack(&device), &args, Some(&device)))
}

fn text_of(pack: Pack, args: &Args, device: Option<&str>) -> String {
    match pack {
        Pack::Linux => include_str!("linux.json").to_owned(),
        Pack::Rdma => fill_in(include_str!("rdma.json"), args, device),
        Pack::Roce => fill_in(include_str!("roce.json"), args, device),
    }
}

/// The first device that `-d` stands for. Fails if there is none.
fn first_match(argument: &str) -> Result<String> {
    // Named twice, even a plain name is looked for.
    Ok(discover::expand(&[argument, argument])?.swap_remove(0))
}

fn best_pack(device: &str) -> Pack {
    let has_rdma = discover::names_of(device).iter().any(|names| names.rdma.is_some());
    let (pack, why) = match discover::lack_of_hardware(device) {
        None => (Pack::Roce, "has DOCA's hardware counters, so this is the roce starter".to_owned()),
        Some(lack) if has_rdma => {
            (Pack::Rdma, format!("has RDMA counters, so this is the rdma starter; for roce: {lack}"))
        }
        Some(_) => (Pack::Linux, "has no RDMA counters, so this is the linux starter".to_owned()),
    };
    tracing::info!("{}", plain(&format!("{device} {why}")));
    pack
}

fn line_rate(args: &Args, device: Option<&str>) -> LineRate {
    let of_device = || sources::port_rate(device?).and_then(LineRate::of_megabits);
    args.speed.or_else(of_device).unwrap_or_else(|| {
        if let Some(device) = device {
            tracing::warn!(
                "{} does not say its speed, so 400G is assumed; `traceback init --speed` sets it",
                plain(device)
            );
        }
        LineRate::USUAL
    })
}

/// A RoCE pack, with the part that both have, and its thresholds set as shares of the line rate.
fn fill_in(pack: &str, args: &Args, device: Option<&str>) -> String {
    let speed = line_rate(args, device);
    pack.replace("$COUNTERS\n", include_str!("common-counters.txt"))
        .replace("$SLOW", if pack.contains("port_rx_bytes") { "" } else { ", \"period\": \"100ms\"" })
        .replace("$RULES\n", include_str!("common-rules.txt"))
        .replace("$PORT", &args.port)
        .replace("$PRIORITY", &args.priority.to_string())
        .replace("$SPEED", &speed.percent(100))
        .replace("$FULL", &speed.percent(80))
        .replace("$HALF", &speed.percent(50))
        .replace("$BUSY", &speed.percent(40))
        .replace("$IDLE", &speed.percent(2))
}
