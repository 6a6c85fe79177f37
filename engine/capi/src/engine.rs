//! Starting, feeding and stopping an engine. The wait-free calls cannot panic, and so need no guard.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::time::Duration;

use ::traceback_engine::{Counters, Engine, Error, Input, PushError, Stats, TriggerError};

use crate::failure::{Failure, guard};
use crate::options::traceback_options;
use crate::pointers::{into_handle, null_argument, required, text};
use crate::status::*;

/// A recorder at work.
pub struct traceback_engine {
    inner: Engine,
}

/// Pushes samples into an engine.
pub struct traceback_input {
    inner: Input,
}

/// One worker's share of the counters.
pub struct traceback_counters {
    inner: Counters,
}

/// What an engine has done so far.
#[derive(Default)]
#[repr(C)]
pub struct traceback_stats {
    /// Samples judged.
    pub samples: u64,
    /// Samples that the source lost, or that found the input ring full.
    pub lost_by_source: u64,
    /// Rows that should be in the recording and are not.
    pub dropped_by_writer: u64,
    /// Events begun.
    pub events: u64,
    /// Zero, until later releases use them.
    pub reserved: [u64; 12],
}

impl From<&Stats> for traceback_stats {
    fn from(stats: &Stats) -> Self {
        Self {
            samples: stats.samples,
            lost_by_source: stats.lost_by_source,
            dropped_by_writer: stats.dropped_by_writer,
            events: stats.events,
            reserved: Default::default(),
        }
    }
}

/// The host's UTC, in nanoseconds since 1970.
///
/// Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_now_ns() -> u64 {
    ::traceback_engine::now_ns()
}

/// Starts an engine that is fed by `traceback_push`. The results are set only on success.
///
/// Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_start_push(
    options: Option<&traceback_options>,
    engine: Option<&mut MaybeUninit<*mut traceback_engine>>,
    input: Option<&mut MaybeUninit<*mut traceback_input>>,
) -> traceback_status {
    guard(|| {
        let engine_out = required(engine, "engine")?;
        let input_out = required(input, "input")?;
        let builder = required(options, "options")?.builder()?;
        let (engine, input) = builder.start_push()?;
        engine_out.write(into_handle(traceback_engine { inner: engine }));
        input_out.write(into_handle(traceback_input { inner: input }));
        Ok(())
    })
}

/// Starts an engine that sums its workers' counters once a period. `counters` has room for `workers` handles.
///
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_start_counters(
    options: Option<&traceback_options>,
    engine: Option<&mut MaybeUninit<*mut traceback_engine>>,
    counters: *mut *mut traceback_counters,
    workers: usize,
) -> traceback_status {
    guard(|| {
        let engine_out = required(engine, "engine")?;
        if counters.is_null() {
            return Err(null_argument("counters"));
        }
        let builder = required(options, "options")?.builder()?;
        let (engine, shares) = builder.start_counters(workers)?;
        engine_out.write(into_handle(traceback_engine { inner: engine }));
        for (worker, share) in shares.into_iter().enumerate() {
            let handle = into_handle(traceback_counters { inner: share });
            // SAFETY: by the header's rule there is room for `workers` handles, which is how many were made.
            unsafe { counters.add(worker).write(handle) };
        }
        Ok(())
    })
}

/// Starts an engine on a device's DOCA or Linux counters.
///
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_start_device(
    options: Option<&traceback_options>,
    engine: Option<&mut MaybeUninit<*mut traceback_engine>>,
    device: *const c_char,
) -> traceback_status {
    guard(|| {
        let engine_out = required(engine, "engine")?;
        // SAFETY: by the header's rule, `device` is null or a C string.
        let device = unsafe { text(device, "device") }?;
        let builder = required(options, "options")?.builder()?;
        let engine = builder.start_device(device)?;
        engine_out.write(into_handle(traceback_engine { inner: engine }));
        Ok(())
    })
}

/// Adds a sample: its time, and each counter's value in order. Wait-free, with no allocation or system call.
/// With `TRACEBACK_FULL` the sample is lost, and becomes a gap. After `traceback_stop` it gives
/// `TRACEBACK_STOPPED`.
///
/// Threads: one at a time for each input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_push(
    input: Option<&mut traceback_input>,
    timestamp_ns: u64,
    values: *const u64,
    count: usize,
) -> traceback_status {
    let Some(input) = input else { return TRACEBACK_NULL_ARGUMENT };
    if values.is_null() {
        return TRACEBACK_NULL_ARGUMENT;
    }
    if count != input.inner.counters() {
        return TRACEBACK_WRONG_LENGTH;
    }
    // SAFETY: `values` is not null, so by the header's rule it has `count` entries, which is a sample's worth.
    let values = unsafe { std::slice::from_raw_parts(values, count) };
    match input.inner.push(timestamp_ns, values) {
        Ok(()) => TRACEBACK_OK,
        Err(PushError::Stopped) => TRACEBACK_STOPPED,
        Err(_) => TRACEBACK_FULL,
    }
}

/// Frees an input, before or after its engine stops. Null does nothing.
///
/// Threads: any, when no other call is using it.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_input_free(input: Option<Box<traceback_input>>) {
    drop(input);
}

/// Adds to this worker's share of the counter at that position. Wait-free. Null, or a position past the
/// last, does nothing.
///
/// Threads: one at a time for each handle.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_add(counters: Option<&mut traceback_counters>, counter: usize, amount: u64) {
    if let Some(counters) = counters {
        counters.inner.add(counter, amount);
    }
}

/// Sets this worker's share, for a gauge. Otherwise as `traceback_add`.
///
/// Threads: one at a time for each handle.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_set(counters: Option<&mut traceback_counters>, counter: usize, value: u64) {
    if let Some(counters) = counters {
        counters.inner.set(counter, value);
    }
}

/// Frees a worker's handle, before or after its engine stops. Its share still counts. Null does nothing.
///
/// Threads: any, when no other call is using it.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_counters_free(counters: Option<Box<traceback_counters>>) {
    drop(counters);
}

/// Captures the history and one depth of samples after it. Wait-free, with no allocation or system call.
/// `reason` may be null; it is cut to 120 bytes, and before anything that is not UTF-8.
/// Nothing is captured after `TRACEBACK_NO_SAMPLE`, `TRACEBACK_FULL` or `TRACEBACK_STOPPED`. While the device is
/// away or hung, the history up to its last sample is captured.
///
/// Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_trigger(
    engine: Option<&traceback_engine>,
    reason: *const c_char,
) -> traceback_status {
    let Some(engine) = engine else { return TRACEBACK_NULL_ARGUMENT };
    // SAFETY: by the header's rule, a `reason` that is not null is a C string.
    let reason = if reason.is_null() { c"" } else { unsafe { CStr::from_ptr(reason) } };
    match engine.inner.handle().try_trigger(utf8_prefix(reason), None) {
        Ok(()) => TRACEBACK_OK,
        Err(TriggerError::NoSample) => TRACEBACK_NO_SAMPLE,
        Err(TriggerError::Full) => TRACEBACK_FULL,
        Err(_) => TRACEBACK_STOPPED,
    }
}

/// Saves a past span of the look-back into the recording, as an event that begins at `utc_ns` and lasts for
/// `duration_ns`, or for one depth of samples if that is 0. Whatever part of it is held is saved; if none is, the
/// status is `TRACEBACK_NOT_HELD`. It needs `traceback_options_keep`, and `reason` is as for `traceback_trigger`.
/// This waits until the recording has taken the span, so it is not for a poll loop.
///
/// Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_trigger_at(
    engine: Option<&traceback_engine>,
    reason: *const c_char,
    utc_ns: u64,
    duration_ns: u64,
) -> traceback_status {
    guard(|| {
        // SAFETY: by the header's rule, a `reason` that is not null is a C string.
        let reason = if reason.is_null() { c"" } else { unsafe { CStr::from_ptr(reason) } };
        let duration = (duration_ns > 0).then(|| Duration::from_nanos(duration_ns));
        required(engine, "engine")?.inner.handle().trigger_at(utf8_prefix(reason), utc_ns, duration)?;
        Ok(())
    })
}

/// `text` up to its first byte that is not UTF-8. Unlike a lossy conversion, this never allocates.
fn utf8_prefix(text: &CStr) -> &str {
    text.to_bytes().utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// The live statistics. This allocates, but never delays the engine. After a failure they are all zero.
///
/// Threads: any number at once.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_get_stats(
    engine: Option<&traceback_engine>,
    stats: Option<&mut MaybeUninit<traceback_stats>>,
) -> traceback_status {
    guard(|| {
        let stats_out = required(stats, "stats")?.write(traceback_stats::default());
        let engine = &required(engine, "engine")?.inner;
        check_is_own(engine)?;
        let stats = engine.handle().stats();
        *stats_out = traceback_stats::from(&stats);
        Ok(())
    })
}

/// Writes everything that has been fed, closes the files, and frees the engine, whatever the status.
/// `summary` may be null. Otherwise it is always written, with zeros if there is no engine.
///
/// Threads: any, when no other call is using the engine.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_stop(
    engine: Option<Box<traceback_engine>>,
    summary: Option<&mut MaybeUninit<traceback_stats>>,
) -> traceback_status {
    let summary = summary.map(|summary| summary.write(traceback_stats::default()));
    guard(|| {
        let engine = required(engine, "engine")?.inner;
        check_is_own(&engine)?;
        let stats = engine.stop();
        if let Some(summary) = summary {
            *summary = traceback_stats::from(&stats);
        }
        if stats.is_complete() { Ok(()) } else { Err(output_lost(&stats)) }
    })
}

/// Fails in the child of a `fork`, for an engine of its parent's.
fn check_is_own(engine: &Engine) -> Result<(), Error> {
    if engine.handle().is_inherited() { Err(Error::Inherited) } else { Ok(()) }
}

/// The failure of a run that did not write all that it detected.
fn output_lost(stats: &Stats) -> Failure {
    let dropped = stats.dropped_by_writer.max(stats.dropped_by_text_log);
    Failure::new(TRACEBACK_OUTPUT_LOST, format!("{dropped} rows were dropped. {}", stats.faults.join(". ")))
}
