//! One file of either kind.

use std::fs::File;
use std::io::BufReader;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use traceback_eventlog::disk::Place;
use traceback_eventlog::recording::{self, ReadAt};
use traceback_eventlog::{Header, Item, ReadError, text};

use super::measure::Measurer;
use super::table::Table;

pub enum Reader {
    Recording(recording::Reader<File>),
    Text(Box<text::Reader<BufReader<File>>>, Measurer),
    Table(Box<Table>),
}

/// Which files a command reads.
#[derive(Clone, Copy)]
pub enum Accept {
    /// Recordings and text logs.
    Logs,
    /// CSV too, which is expected to have this period.
    Tables(Option<u64>),
}

/// Whether a file that starts so is a text log.
fn is_text_log(start: &[u8]) -> bool {
    start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).starts_with(text::TITLE.as_bytes())
}

/// The file, and its first bytes.
fn open(path: &Path) -> Result<(File, Vec<u8>)> {
    anyhow::ensure!(
        !Place::is_stream_at(path) || path.is_file(),
        "it is a pipe or a device; save it to a file first"
    );
    let (file, mut start) = (File::open(path)?, vec![0; 32]);
    let length = file.fill(&mut start, 0)?;
    start.truncate(length);
    Ok((file, start))
}

/// Whether a regular file is a recording or a text log.
pub fn is_evidence(path: &Path) -> bool {
    path.is_file()
        && open(path).is_ok_and(|(_, start)| is_text_log(&start) || recording::is_recording(&start))
}

pub fn is_recording(path: &Path) -> bool {
    open(path).is_ok_and(|(_, start)| recording::is_recording(&start))
}

impl Reader {
    /// A text log goes on from `earlier`, if that is one.
    pub fn open(path: &Path, accept: Accept, earlier: Option<Self>) -> Result<Self> {
        let (file, start) = open(path)?;
        if !is_text_log(&start) {
            return match (recording::Reader::open(file), accept) {
                (Err(ReadError::NotARecording), Accept::Logs) => {
                    bail!("it is neither a recording nor a text log")
                }
                (Err(ReadError::NotARecording), Accept::Tables(period_ns)) => Ok(Self::Table(Box::new(
                    Table::open(File::open(path)?, path.display().to_string(), period_ns)?,
                ))),
                (other, _) => Ok(Self::Recording(other?)),
            };
        }
        let input = BufReader::with_capacity(256 << 10, file);
        Ok(match earlier {
            Some(Self::Text(mut reader, measurer)) => {
                reader.continue_in(input);
                Self::Text(reader, measurer)
            }
            _ => Self::Text(
                Box::new(text::Reader::new(input, path.display().to_string())),
                Measurer::default(),
            ),
        })
    }

    /// A recording then skips the blocks with none of these samples. Text has to be read whole.
    pub fn want_rows(&mut self, samples: Option<RangeInclusive<u64>>) {
        if let Self::Recording(reader) = self {
            reader.want_rows(samples);
        }
    }

    pub fn offset(&self) -> u64 {
        match self {
            Self::Recording(reader) => reader.offset(),
            Self::Text(reader, _) => reader.offset(),
            Self::Table(table) => table.offset(),
        }
    }

    pub fn read(&mut self) -> Result<Option<Item<'_>>> {
        Ok(match self {
            Self::Recording(reader) => reader.read()?,
            Self::Text(reader, measurer) => reader.read()?.map(|item| measurer.complete(item)),
            Self::Table(table) => table.read()?,
        })
    }
}

/// What the start of a file says about its place among others.
pub struct Input {
    pub path: PathBuf,
    pub bytes: u64,
    /// `None` if its writer had not got so far.
    pub header: Option<Arc<Header>>,
    /// When its run began, then how far into the run it starts.
    pub order: (u64, u64),
    /// Whether it starts in the middle of a capture.
    pub continues: bool,
    /// The time of its first row.
    first_ns: Option<u64>,
}

impl Input {
    pub fn peek(path: &Path, accept: Accept) -> Result<Self> {
        Self::try_peek(path, accept).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Whether `other` has these rows too: as a copy, or as the recording beside this text log.
    pub fn repeats(&self, other: &Self) -> bool {
        let Some((own, others)) = self.header.as_ref().zip(other.header.as_ref()) else { return false };
        let is_beside =
            own.started_ns == 0 && others.started_ns > 0 && self.path.parent() == other.path.parent();
        let is_copy = own.same_run(others) && (self.bytes, &self.path) < (other.bytes, &other.path);
        let is_twin =
            is_beside && own.device == others.device && self.path.file_prefix() == other.path.file_prefix();
        self.first_ns.is_some() && self.first_ns == other.first_ns && (is_copy || is_twin)
    }

    fn try_peek(path: &Path, accept: Accept) -> Result<Self> {
        let mut reader = Reader::open(path, accept, None)?;
        let is_text = !matches!(reader, Reader::Recording(_));
        let bytes = path.metadata()?.len();
        let mut input = Self {
            path: path.to_owned(),
            bytes,
            header: None,
            order: (0, u64::MAX),
            continues: false,
            first_ns: None,
        };
        while let Some(item) = reader.read()? {
            match item {
                Item::Header(header) => (input.order.0, input.header) = (header.started_ns, Some(header)),
                Item::Open(_) => input.continues = true,
                Item::Rows(rows) => {
                    input.order = if is_text { (rows[1], 0) } else { (input.order.0, rows[0]) };
                    input.first_ns = Some(rows[1]);
                    break;
                }
                _ => {}
            }
        }
        Ok(input)
    }
}
