//! Runs a program to its end, and says what it used.
#![allow(unsafe_code)]

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub struct Usage {
    /// The time of all its threads, in the kernel too.
    pub cpu_s: f64,
    pub wall_s: f64,
    /// The kernel never reports less here than this process had when it started the other.
    pub peak_mib: f64,
}

impl Usage {
    pub const MOST: Self = Self { cpu_s: f64::MAX, wall_s: f64::MAX, peak_mib: f64::MAX };

    /// Other work on the machine only ever adds to a figure, so the least of several is the truest.
    pub fn least(self, other: Self) -> Self {
        Self {
            cpu_s: self.cpu_s.min(other.cpu_s),
            wall_s: self.wall_s.min(other.wall_s),
            peak_mib: self.peak_mib.min(other.peak_mib),
        }
    }
}

/// Fails unless the program succeeds. What it prints on stdout is thrown away.
pub fn run(command: &mut Command) -> Result<Usage> {
    let began = Instant::now();
    let child = spawn(command)?;
    wait(&child, command, began)
}

fn spawn(command: &mut Command) -> Result<Child> {
    command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot run {command:?}"))
}

fn wait(child: &Child, command: &Command, began: Instant) -> Result<Usage> {
    let mut status = 0;
    // SAFETY: the structure is all integers, and the call writes only it and the status.
    let (waited_for, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &raw mut status, 0, &raw mut usage), usage)
    };
    ensure!(waited_for > 0 && status == 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        cpu_s: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        wall_s: began.elapsed().as_secs_f64(),
        peak_mib: usage.ru_maxrss as f64 / 1024.0,
    })
}

/// For so long, a program that runs in real time must go on, to be [watched](watch).
pub const WATCHED_SECONDS: u64 = 4;

/// What a program uses once it has settled.
#[derive(Clone, Copy)]
pub struct Load {
    pub share_of_core: f64,
    pub peak_mib: f64,
}

impl Load {
    pub const MOST: Self = Self { share_of_core: f64::MAX, peak_mib: f64::MAX };

    pub fn least(self, other: Self) -> Self {
        Self {
            share_of_core: self.share_of_core.min(other.share_of_core),
            peak_mib: self.peak_mib.min(other.peak_mib),
        }
    }
}

/// Runs a program, and measures it between its start and its exit, whose costs vary by more than a second of it takes.
pub fn watch(command: &mut Command) -> Result<Load> {
    const WARM_UP: Duration = Duration::from_millis(1200);
    const WINDOW: Duration = Duration::from_millis(2500);
    let child = spawn(command)?;
    std::thread::sleep(WARM_UP);
    let (began, cpu_before) = (Instant::now(), cpu_so_far(&child)?);
    std::thread::sleep(WINDOW);
    let share_of_core = cpu_so_far(&child)?.saturating_sub(cpu_before).div_duration_f64(began.elapsed());
    Ok(Load { share_of_core, peak_mib: wait(&child, command, began)?.peak_mib })
}

/// The time for which all its threads have run.
fn cpu_so_far(child: &Child) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir(format!("/proc/{}/task", child.id()))? {
        let statistics = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += Duration::from_nanos(statistics.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(total)
}

/// What a program that must succeed prints on stdout.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
