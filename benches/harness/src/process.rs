//! Runs a program to its end, and says what it used.
#![allow(unsafe_code)]

use std::process::{Command, Stdio};
use std::time::Instant;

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
    let child = command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot run {command:?}"))?;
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

/// The least that so many `runs` used.
pub fn least_of(runs: usize, command: &mut Command) -> Result<Usage> {
    (0..runs).try_fold(Usage::MOST, |least, _| Ok(least.least(run(command)?)))
}

/// What a program that must succeed prints on stdout.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
