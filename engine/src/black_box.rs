//! The history and the input ring in a mapped file, which outlives a crash, and reading it back.
//!
//! The file has four parts, each at a multiple of 64 KiB: the front (magic, then three words: the rows of
//! the history ring, the rows of the input ring, the length of the header that follows); the count of rows
//! in the history; the history ring; the input ring. Words are little-endian.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::FallocateFlags;
use traceback_eventlog::disk::{Kind, Place};
use traceback_eventlog::{Capture, Header, MANUAL_RULE, Marker, Note, Reason};

use crate::describe::MAX_HEADER_BYTES;
use crate::error::from_place;
use crate::history::History;
use crate::outputs::Claimed;
use crate::{Error, input};

const MAGIC: &[u8; 8] = b"\x89TBX\r\n\x1a\x01";
const FRONT_BYTES: u64 = 32;
const PART_BYTES: u64 = 64 << 10;
/// A box lives in memory, so a restart loop must not pile them up.
const EARLIER_BOXES: u64 = 8;

/// Where the parts start, and where the file ends.
#[derive(Clone, Copy)]
struct Layout {
    history_count: u64,
    history: u64,
    input: u64,
    end: u64,
}

impl Layout {
    fn new(header_bytes: u64, width: usize, history_rows: u64, input_rows: u64) -> Option<Self> {
        let after = |start: u64, words: u64| {
            start.checked_add(words.checked_mul(8)?)?.checked_next_multiple_of(PART_BYTES)
        };
        let history_count = after(FRONT_BYTES + header_bytes, 0)?;
        let history = history_count + PART_BYTES;
        let input = after(history, history_rows.checked_mul(width as u64)?)?;
        let end = after(input + 8 * input::SLOTS as u64, input_rows.checked_mul(width as u64)?)?;
        Some(Self { history_count, history, input, end })
    }
}

pub(crate) struct BlackBox {
    file: File,
    layout: Layout,
    _place: Place,
}

impl BlackBox {
    pub fn create(place: Place, header: &Header, input_rows: u64) -> Result<Self, Error> {
        let failed = Error::io(format!("cannot make the black box {}", place.path().display()));
        let (file, layout) = Self::make_file(&place, header, input_rows).map_err(failed)?;
        Ok(Self { file, layout, _place: place })
    }

    fn make_file(place: &Place, header: &Header, input_rows: u64) -> io::Result<(File, Layout)> {
        if place.is_stream() {
            return Err(io::Error::other("it must be a regular file"));
        }
        let (json, history_rows) = (serde_json::to_vec(header)?, History::capacity_for(header.depth) as u64);
        let layout = Layout::new(json.len() as u64, header.width(), history_rows, input_rows);
        let layout = layout.ok_or(io::ErrorKind::FileTooLarge)?;
        let file = place.create()?;
        let oldest = place.path().with_added_extension((EARLIER_BOXES + 1).to_string());
        if fs::symlink_metadata(&oldest).is_ok_and(|there| there.is_file())
            && front(&File::open(&oldest)?).is_ok()
        {
            fs::remove_file(oldest)?;
        }
        // Every block is reserved now: a store into a hole on a full tmpfs would be a SIGBUS.
        rustix::fs::fallocate(&file, FallocateFlags::empty(), 0, layout.end)?;
        let sizes = [history_rows, input_rows, json.len() as u64].map(u64::to_le_bytes);
        file.write_all_at(&[MAGIC, sizes.as_flattened(), &json].concat(), 0)?;
        Ok((file, layout))
    }

    pub fn history_count(&self) -> (&File, u64) {
        (&self.file, self.layout.history_count)
    }

    pub fn history(&self) -> (&File, u64) {
        (&self.file, self.layout.history)
    }

    pub fn input(&self) -> (&File, u64) {
        (&self.file, self.layout.input)
    }
}

fn not_a_box() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is not a black box, or it is damaged")
}

fn words(file: &File, offset: u64, count: usize) -> io::Result<Vec<u64>> {
    let mut bytes = vec![[0; 8]; count];
    file.read_exact_at(bytes.as_flattened_mut(), offset).map_err(|_| not_a_box())?;
    Ok(bytes.into_iter().map(u64::from_le_bytes).collect())
}

fn front(file: &File) -> io::Result<[u64; 3]> {
    match words(file, 0, 4)?[..] {
        [magic, history, input, header] if magic.to_le_bytes() == *MAGIC && header <= MAX_HEADER_BYTES => {
            Ok([history, input, header])
        }
        _ => Err(not_a_box()),
    }
}

/// The header, and the rows in order: the history, then what had been pushed and not yet taken.
fn read(file: &File) -> io::Result<(Header, Vec<u64>)> {
    let [history_rows, input_rows, header_bytes] = front(file)?;
    let mut json = vec![0; header_bytes as usize];
    file.read_exact_at(&mut json, FRONT_BYTES)?;
    let header = serde_json::from_slice(&json).ok().and_then(Header::validated).ok_or_else(not_a_box)?;
    let (width, length) = (header.width(), file.metadata()?.len());
    let layout = Layout::new(header_bytes, width, history_rows, input_rows);
    let layout = layout
        .filter(|layout| layout.end <= length && history_rows > 2 * header.depth)
        .ok_or_else(not_a_box)?;

    let count = |offset: u64, word: usize| words(file, offset + 8 * word as u64, 1).map(|words| words[0]);
    let ring = |offset: u64, capacity: u64, from: u64, to: u64| {
        let mut ring = words(file, offset, capacity as usize * width)?;
        ring.rotate_left(from.checked_rem(capacity).unwrap_or(0) as usize * width);
        ring.truncate(to.saturating_sub(from).min(capacity) as usize * width);
        io::Result::Ok(ring)
    };
    // Both rings count the same rows, and the input ring keeps each one until it has landed.
    let (landed, pushed) = (count(layout.history_count, 0)?, count(layout.input, input::PUSHED)?);
    let mut rows = ring(layout.history, history_rows, landed.saturating_sub(2 * header.depth), landed)?;
    rows.extend(ring(layout.input + 8 * input::SLOTS as u64, input_rows, landed, pushed)?);
    if !rows.iter().step_by(width).is_sorted_by(|a, b| a < b) {
        return Err(not_a_box());
    }
    Ok((header, rows))
}

/// Writes what a black box holds as a recording, and returns how many samples that is.
///
/// The recording has the last history, up to the last completed [`push`](crate::Input::push), and one
/// `manual` event on its last sample. A box whose engine still runs is refused.
pub fn recover(black_box: impl AsRef<Path>, recording: impl AsRef<Path>) -> Result<u64, Error> {
    let (path, out) = (black_box.as_ref(), recording.as_ref());
    if Place::is_claimed(path) {
        return Err(Error::Busy(path.to_owned()));
    }
    let failed = Error::io(format!("cannot recover {}", path.display()));
    let (header, rows) = File::open(path).and_then(|file| read(&file)).map_err(failed)?;
    let (width, place) = (header.width(), Place::claim(out).map_err(from_place)?);
    if place.is_at(path) {
        return Err(Error::Config("the recording needs another path than the black box".to_owned()));
    }
    let header = Arc::new(Header { record_all: true, run: format!("{}-recovered", header.run), ..header });
    let budget = Arc::new(traceback_eventlog::disk::Budget::new(u64::MAX, 0, None, None, Arc::new(|_| {})));
    let mut output = Claimed::from(place).open(Kind::Recording, header, &budget, &Arc::default())?;
    output.rows(&rows);
    if let Some(last) = rows.rchunks_exact(width).next() {
        let marker =
            Marker { rule: MANUAL_RULE, sample: last[0], ns: last[1], wall_ns: last[1], ..Marker::default() };
        output.note(&Note::Capture(Capture { first_sample: rows[0], sample: last[0], ..Capture::default() }));
        output.note(&Note::Trigger(marker, Reason::new("the last sample in the black box")));
    }
    output.finish().1.map_err(Error::io(format!("cannot write {}", out.display())))?;
    Ok((rows.len() / width) as u64)
}
