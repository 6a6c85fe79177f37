//! `cargo bench --bench look_back`: the look-back's memory beside a recording's size, and a fetch from 200 hosts beside
//! one from the slowest of them.
//!
//! The recorder has a simulated card with 21 counters at 100 us, in real time. The hosts are mocks, which answer with
//! a real window of that recorder.

mod mock;
mod recorder;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use mock::Mock;
use recorder::Recorder;

const PROGRAM: &str = env!("CARGO_BIN_EXE_traceback");
const MIB: f64 = (1 << 20) as f64;
/// By then the queues have been all the way round, so only the look-back grows.
const WARM_UP: Duration = Duration::from_secs(15);
const MEASURED: Duration = Duration::from_secs(45);
const HOSTS: u32 = 200;
/// Most hosts take up to this long before they send their window.
const USUAL_DELAY: Duration = Duration::from_millis(500);
const SLOW_HOSTS: u32 = 3;
const SLOW_DELAY: Duration = Duration::from_secs(2);

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let recorder = Recorder::start(folder.path())?;
    compare_memory(&recorder)?;
    let (short, long) = (recorder.window("5s")?, recorder.window("25s")?);
    drop(recorder);
    compare_fetches("5 s", &short, folder.path())?;
    compare_fetches("25 s", &long, folder.path())
}

fn compare_memory(recorder: &Recorder) -> Result<()> {
    std::thread::sleep(WARM_UP);
    let before = recorder.sizes()?;
    std::thread::sleep(MEASURED);
    let after = recorder.sizes()?;
    let recording = after.recording - before.recording;
    println!("{MEASURED:?} of rows take {:.2} MiB in the recording", recording / MIB);
    println!(
        "  the look-back, by its own count  {:.3} times that",
        (after.counted - before.counted) / recording
    );
    println!(
        "  the process, by the kernel's     {:.3} times that",
        (after.resident - before.resident) / recording
    );
    Ok(())
}

fn compare_fetches(length: &str, window: &[u8], folder: &Path) -> Result<()> {
    let delay_of = |host: u32| if host < SLOW_HOSTS { SLOW_DELAY } else { USUAL_DELAY * host / HOSTS };
    let body: std::sync::Arc<[u8]> = window.into();
    let mocks = (0..HOSTS).map(|host| Mock::start(format!("node{host}"), delay_of(host), body.clone()));
    let mocks = mocks.collect::<Result<Vec<Mock>>>()?;
    let (slowest, all) = (fetch(&mocks[..1], folder)?, fetch(&mocks, folder)?);
    let in_turn: Duration = (0..HOSTS).map(delay_of).sum();
    println!(
        "{length} from each host, {:.1} MiB; their delays add up to {in_turn:.0?}",
        window.len() as f64 / MIB
    );
    println!("  the slowest alone  {:.2?}, {:.1} MiB", slowest.time, slowest.peak_bytes / MIB);
    println!("  all {HOSTS}            {:.2?}, {:.1} MiB", all.time, all.peak_bytes / MIB);
    println!("  ratio of time      {:.2}", all.time.div_duration_f64(slowest.time));
    Ok(())
}

struct Cost {
    time: Duration,
    peak_bytes: f64,
}

fn fetch(mocks: &[Mock], folder: &Path) -> Result<Cost> {
    let output = tempfile::tempdir_in(folder)?;
    let mut command = Command::new(PROGRAM);
    command.args(["fetch", "--since", "5s", "-o"]).arg(output.path()).stdout(Stdio::null());
    // Each window is from a minute ago, which would get a warning.
    command.stderr(Stdio::null());
    for mock in mocks {
        command.args(["--to", &mock.address.to_string()]);
    }
    let began = Instant::now();
    let mut client = command.spawn()?;
    let mut peak_bytes = 0.0;
    while client.try_wait()?.is_none() {
        peak_bytes = memory_of(client.id(), "VmHWM:").unwrap_or(peak_bytes);
        std::thread::sleep(Duration::from_millis(5));
    }
    let time = began.elapsed();
    ensure!(client.wait()?.success() && output.path().read_dir()?.count() == mocks.len(), "the fetch failed");
    Ok(Cost { time, peak_bytes })
}

/// One of the kernel's figures for a process, in bytes.
fn memory_of(process: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)).context("the process has ended")?;
    Ok(value.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}
