//! The text log, as `docs/text-log.md` specifies.

mod lines;
mod parse_header;
mod reader;
mod row;
mod writer;

use std::io::{self, BufRead};

pub use reader::Reader;
pub use writer::output;

/// How every text log starts, NVIDIA's too.
pub const TITLE: &str = "Telemetry monitor : ";
/// What follows the title in ours.
const PROGRAM: &str = "traceback ";

/// `None` if the file is not a text log of ours; otherwise whether anything follows its header.
pub(crate) fn has_evidence(mut file: impl BufRead) -> io::Result<Option<bool>> {
    if !file.fill_buf()?.starts_with(format!("{TITLE}{PROGRAM}").as_bytes()) {
        return Ok(None);
    }
    // The header ends in two empty lines.
    let mut empty_lines = 0;
    while empty_lines < 2 {
        match file.skip_until(b'\n')? {
            0 => break,
            length => empty_lines += usize::from(length == 1),
        }
    }
    Ok(Some(empty_lines < 2 || !file.fill_buf()?.is_empty()))
}
