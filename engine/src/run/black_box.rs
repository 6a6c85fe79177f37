//! A track's history and input ring in a mapped file, which outlives a crash.
//!
//! The file has four parts, each at a multiple of 64 KiB. Words are little-endian.
//!
//! | Part | Content |
//! |---|---|
//! | The front | The magic; the rows in the history's ring; those in the input ring; the header's length; the header as JSON |
//! | The history's count | How many rows have landed; then the source's clock, and from word 64 on two flags about the run. A box of an earlier release has zeros for those |
//! | The history's ring | Row `n` is in slot `n` modulo its rows |
//! | The input ring | Its counts and its slots |

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use traceback_eventlog::disk::{Draft, Place};
use traceback_eventlog::{Anchor, Header};

use super::describe::MAX_HEADER_BYTES;
use crate::error::Error;
use crate::sync::input_ring;
use crate::sync::memory::Backing;
use crate::track::boxed_clock;
use crate::track::history::InBlackBox;

const MAGIC: u64 = u64::from_le_bytes(*b"\x89TBX\r\n\x1a\x01");
const WORD_BYTES: u64 = size_of::<u64>() as u64;
const FRONT_WORDS: usize = 4;
const HEADER_OFFSET: u64 = FRONT_WORDS as u64 * WORD_BYTES;
/// The largest page size of the kernels that we run on.
const PART_BYTES: u64 = 64 << 10;

/// The sizes at the start of the file.
#[derive(Clone, Copy)]
struct Front {
    history_rows: u64,
    input_rows: u64,
    header_bytes: u64,
}

impl Front {
    fn read(file: &File) -> io::Result<Self> {
        match read_words(file, 0, FRONT_WORDS)?[..] {
            [MAGIC, history_rows, input_rows, header_bytes] if header_bytes <= MAX_HEADER_BYTES => {
                Ok(Self { history_rows, input_rows, header_bytes })
            }
            _ => Err(not_a_box()),
        }
    }

    fn to_bytes(self) -> Vec<u8> {
        [MAGIC, self.history_rows, self.input_rows, self.header_bytes].map(u64::to_le_bytes).concat()
    }

    /// Where the parts lie, for rows of `row_bytes`. `None` if the sizes are absurd.
    fn offsets(self, row_bytes: u64) -> Option<Offsets> {
        let part_after =
            |start: u64, bytes: u64| start.checked_add(bytes)?.checked_next_multiple_of(PART_BYTES);
        let history_count = part_after(HEADER_OFFSET, self.header_bytes)?;
        let history = history_count + PART_BYTES;
        let input_counts = part_after(history, self.history_rows.checked_mul(row_bytes)?)?;
        let input_slots = input_counts + input_ring::COUNT_WORDS as u64 * WORD_BYTES;
        let end = part_after(input_slots, self.input_rows.checked_mul(row_bytes)?)?;
        Some(Offsets { history_count, history, input_counts, input_slots, end })
    }
}

/// In bytes from the start of the file.
#[derive(Clone, Copy)]
struct Offsets {
    history_count: u64,
    history: u64,
    input_counts: u64,
    input_slots: u64,
    end: u64,
}

/// A word in the part for the history's count, which is 1 if the statement holds.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    /// The run was stopped, and nothing had failed.
    EndedWell = 64,
    /// The run was started after a crash, or after only short runs since one.
    FollowsCrash = 65,
}

/// The rows that each ring has room for.
#[derive(Clone, Copy)]
pub(super) struct Rings {
    pub history_rows: u64,
    /// It is 0 unless rows are pushed.
    pub input_rows: u64,
}

/// A new, empty black box. It lies beside its path until its draft is installed, so a refused start moves nothing.
pub(super) struct BlackBox {
    /// Fields are dropped in order, so a draft is removed while its path is still claimed.
    pub draft: Draft,
    pub place: Place,
    offsets: Offsets,
}

impl BlackBox {
    /// `make_room` is asked to delete something each time that the file does not fit, and says whether it has.
    pub fn create(
        place: Place,
        header: &Header,
        rings: Rings,
        make_room: fn(&Place) -> bool,
    ) -> Result<Self, Error> {
        let failed = Error::io(format!("cannot make the black box {}", place.path().display()));
        Self::try_create(place, header, rings, make_room).map_err(failed)
    }

    fn try_create(
        place: Place,
        header: &Header,
        Rings { history_rows, input_rows }: Rings,
        make_room: fn(&Place) -> bool,
    ) -> io::Result<Self> {
        if place.is_stream() {
            return Err(io::Error::other("it must be a regular file"));
        }
        let json = serde_json::to_vec(header)?;
        let front = Front { history_rows, input_rows, header_bytes: json.len() as u64 };
        let offsets = front.offsets(header.layout().row_bytes()).ok_or(io::ErrorKind::FileTooLarge)?;

        let draft = loop {
            match Draft::beside(&place, offsets.end) {
                Err(error) if error.kind() == io::ErrorKind::StorageFull && make_room(&place) => {}
                outcome => break outcome?,
            }
        };
        draft.file().write_all_at(&[front.to_bytes(), json].concat(), 0)?;
        Ok(Self { draft, place, offsets })
    }

    pub fn set(&self, flag: Flag) -> io::Result<()> {
        let offset = self.offsets.history_count + flag as u64 * WORD_BYTES;
        self.draft.file().write_all_at(&1u64.to_le_bytes(), offset)
    }

    pub fn history(&self) -> InBlackBox<'_> {
        InBlackBox { count: self.part(self.offsets.history_count), ring: self.part(self.offsets.history) }
    }

    pub fn input_ring(&self) -> Backing<'_> {
        self.part(self.offsets.input_counts)
    }

    fn part(&self, offset: u64) -> Backing<'_> {
        Backing::File { file: self.draft.file(), offset }
    }
}

/// The start of a box that is being read.
struct Opened {
    front: Front,
    header: Header,
    offsets: Offsets,
}

impl Opened {
    /// Trusts nothing in the file.
    fn read(file: &File) -> io::Result<Self> {
        let front = Front::read(file)?;
        let mut json = vec![0; front.header_bytes as usize];
        file.read_exact_at(&mut json, HEADER_OFFSET)?;
        let header = serde_json::from_slice(&json).ok().and_then(Header::validated).ok_or_else(not_a_box)?;
        let offsets = front.offsets(header.layout().row_bytes()).ok_or_else(not_a_box)?;
        if offsets.end > file.metadata()?.len() || front.history_rows <= 2 * header.depth {
            return Err(not_a_box());
        }
        Ok(Self { front, header, offsets })
    }
}

/// What a black box says of its run.
#[derive(Clone, Copy)]
pub(super) struct Fate {
    /// Whether it holds the last samples of a run that did not end well.
    pub holds_a_crash: bool,
    pub follows_crash: bool,
    /// Its samples times its period.
    pub lasted: Duration,
}

impl Fate {
    pub fn read(file: &File) -> io::Result<Self> {
        let Opened { header, offsets, .. } = Opened::read(file)?;
        let count_part = read_words(file, offsets.history_count, Flag::FollowsCrash as usize + 1)?;
        let pushed = read_words(file, offsets.input_counts, input_ring::COUNT_WORDS)?[input_ring::PUSHED];
        let samples = count_part[0].max(pushed);
        Ok(Self {
            holds_a_crash: samples > 0 && count_part[Flag::EndedWell as usize] == 0,
            follows_crash: count_part[Flag::FollowsCrash as usize] != 0,
            lasted: Duration::from_nanos(samples.saturating_mul(header.period_ns)),
        })
    }
}

/// What a black box holds.
pub(super) struct Contents {
    pub header: Header,
    /// In order: the history, and then what had been pushed and had not landed yet.
    pub rows: Vec<u64>,
    /// The latest measurement of the source's clock, if the box has one.
    pub clock: Option<Anchor>,
}

impl Contents {
    /// Trusts nothing in the file.
    pub fn read(file: &File) -> io::Result<Self> {
        let Opened { front, header, offsets } = Opened::read(file)?;
        let layout = header.layout();
        let kept_rows = 2 * header.depth;

        // Both rings count the same rows, and the input ring keeps each one until it has landed.
        let count_part = read_words(file, offsets.history_count, boxed_clock::PART_WORDS)?;
        let landed = count_part[0];
        let pushed = read_words(file, offsets.input_counts, input_ring::COUNT_WORDS)?[input_ring::PUSHED];
        let width = layout.width();
        let history = StoredRing { offset: offsets.history, capacity_rows: front.history_rows, width };
        let input = StoredRing { offset: offsets.input_slots, capacity_rows: front.input_rows, width };
        let mut rows = history.read(file, landed.saturating_sub(kept_rows), landed)?;
        rows.extend(input.read(file, landed, pushed)?);

        if !layout.rows(&rows).map(traceback_rows::sample).is_sorted_by(|earlier, later| earlier < later) {
            return Err(not_a_box());
        }
        Ok(Self { header, rows, clock: boxed_clock::load(&count_part) })
    }
}

/// One of the two rings in the file.
struct StoredRing {
    offset: u64,
    capacity_rows: u64,
    width: usize,
}

impl StoredRing {
    /// The rows from count `from` up to count `to`, but at most a ring of them.
    fn read(&self, file: &File, from: u64, to: u64) -> io::Result<Vec<u64>> {
        let mut words = read_words(file, self.offset, self.capacity_rows as usize * self.width)?;
        let first_slot = from.checked_rem(self.capacity_rows).unwrap_or(0);
        words.rotate_left(first_slot as usize * self.width);
        words.truncate(to.saturating_sub(from).min(self.capacity_rows) as usize * self.width);
        Ok(words)
    }
}

fn read_words(file: &File, offset: u64, count: usize) -> io::Result<Vec<u64>> {
    let mut bytes = vec![[0; 8]; count];
    file.read_exact_at(bytes.as_flattened_mut(), offset).map_err(|_| not_a_box())?;
    Ok(bytes.into_iter().map(u64::from_le_bytes).collect())
}

fn not_a_box() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is not a black box, or it is damaged")
}
