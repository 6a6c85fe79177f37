//! `traceback-read` takes any bytes as a file: a CSV, a text log or a recording, from opening to analysis.
#![no_main]

use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use tempfile::NamedTempFile;
use traceback_read::{Analysis, Entry, Error, Files, Format, Options};

/// Every input is written to this one file, since the crate reads files by their paths.
static SCRATCH: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Emptying the file first would make some file systems wait for the disk on every input.
    SCRATCH.as_file().write_all_at(bytes, 0).unwrap();
    SCRATCH.as_file().set_len(bytes.len() as u64).unwrap();
    let path = SCRATCH.path();
    let is_csv = Format::of(path).is_none();
    // An error is a right answer to most inputs. Only a panic or a hang is a wrong one.
    if let Ok(files) = Files::open([path]) {
        let _ = read_samples(&files, is_csv);
        let _ = analyse_events(&files);
        let _ = cut_spans(&files);
    }
    // An expected period changes how a CSV's times are understood.
    if is_csv && let Ok(files) = Options::new().expected_period_ns(100_000).open([path]) {
        let _ = read_samples(&files, is_csv);
    }
});

fn read_samples(files: &Files, is_csv: bool) -> Result<(), Error> {
    let mut latest = None;
    files.read(|entry| {
        match entry {
            Entry::Run(_) => latest = None,
            Entry::Sample(sample) => {
                assert!(!is_csv || latest < Some(sample.number()), "a CSV's sample numbers must rise");
                latest = Some(sample.number());
                for counter in sample.run().counters() {
                    assert!(sample.rate(counter).is_none_or(f64::is_finite), "a rate must be a number");
                }
            }
            _ => {}
        }
        Ok(())
    })
}

fn analyse_events(files: &Files) -> Result<(), Error> {
    let events = files.events()?;
    files.for_each_excerpt(events.clone(), |excerpt| {
        let analysis = Analysis::of(&excerpt)?;
        let event = excerpt.event();
        let peak = event.peak().map(|peak| peak.to_string());
        std::hint::black_box((event.rule().description(), peak, analysis.headline(), analysis.remarks()));
        Ok::<(), Error>(())
    })?;
    files.incidents(events)?;
    Ok(())
}

fn cut_spans(files: &Files) -> Result<(), Error> {
    // Each cut reads the whole file, so one is enough.
    let Some(span) = files.spans()?.into_iter().next() else { return Ok(()) };
    Analysis::of(&files.excerpt(&span)?)?;
    let (Some(begin_ns), Some(end_ns)) = (span.begin_utc_ns(), span.end_utc_ns()) else { return Ok(()) };
    let later_half = files.between(begin_ns.midpoint(end_ns), end_ns)?;
    read_samples(&later_half.without_thinned()?, false)?;
    later_half.write_recording(std::io::sink()).map(drop)
}
