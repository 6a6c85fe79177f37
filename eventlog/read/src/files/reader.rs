//! Reads one file of any kind as a stream of items.

use std::io::BufReader;
use std::ops::RangeInclusive;
use std::path::Path;

use traceback_eventlog::{Damage, Item, ReadError, recording, text};

use super::contents::Contents;
use super::format::Format;
use super::handle::Handle;
use super::lines::BoundedLines;
use super::measure::Measurer;
use crate::dump::{Dump, Plan};
use crate::error::Fault;
use crate::table::{Owner, Settings, Table};

use traceback_eventlog::recording::{Atlas, OfTrack};

const TEXT_BUFFER_BYTES: usize = 256 << 10;

/// What becomes of a file that is in neither of the recorder's formats.
#[derive(Clone, Debug)]
pub struct CsvPolicy {
    /// Whether it is read as a dump or a CSV. Otherwise it is refused.
    pub is_accepted: bool,
    pub settings: Settings,
}

impl CsvPolicy {
    pub fn refuse() -> Self {
        Self { is_accepted: false, settings: Settings::default() }
    }
}

/// An open file, and how far it has been read.
pub struct Reader {
    pub parser: Parser,
    /// The bytes that the parser reads.
    contents: Contents,
}

/// What makes items of a file's bytes.
pub enum Parser {
    Recording(Box<recording::Reader<Contents>>),
    TextLog(Box<TextLog>),
    Table(Box<Table>),
    Dump(Box<Dump>),
}

/// A text log, and what fills in the facts that it does not state.
pub struct TextLog {
    lines: text::Reader<BufReader<BoundedLines>>,
    measurer: Measurer,
}

impl Reader {
    /// Starts to read a file. If both it and `earlier` are text logs, it is read as the next part of that
    /// one, because a text log's sample numbers are counted from the first row of its first file.
    pub fn open(file: &Handle, csv: &CsvPolicy, earlier: Option<Self>) -> Result<Self, Fault> {
        let contents = Contents::of(file)?;
        let parser = Parser::open(contents.clone(), &file.path, csv, earlier.map(|reader| reader.parser))?;
        Ok(Self { parser, contents })
    }

    /// Opens a run of dumps, whose first file is `file`.
    pub fn of_dumps(file: &Handle, plan: &Plan) -> Result<Self, Fault> {
        Ok(Self { parser: Parser::Dump(Box::new(Dump::new(plan))), contents: Contents::of(file)? })
    }

    /// Opens the rows of one `owner` in a table.
    pub fn of_rows(file: &Handle, csv: &CsvPolicy, owner: &Owner) -> Result<Self, Fault> {
        let contents = Contents::of(file)?;
        let table =
            Table::open_for(owner, contents.clone(), &file.path.display().to_string(), &csv.settings)?;
        Ok(Self { parser: Parser::Table(Box::new(table)), contents })
    }

    /// Lets a recording skip unwanted blocks without reading them, where an earlier reader has.
    pub fn with_atlas(mut self, atlas: &Atlas) -> Self {
        if let Parser::Recording(reader) = &mut self.parser {
            reader.use_atlas(atlas.clone());
        }
        self
    }

    /// Lets a recording skip the blocks that have none of these samples. Text has to be read whole.
    pub fn want_samples(&mut self, samples: Option<RangeInclusive<u64>>) {
        if let Parser::Recording(reader) = &mut self.parser {
            reader.want_rows(samples);
        }
    }

    /// Chooses the track of a recording that is read, or for `None` all as they come. Other files have only track 0.
    pub fn want_track(&mut self, track: Option<u16>) {
        if let Parser::Recording(reader) = &mut self.parser {
            reader.want_track(track);
        }
    }

    /// Chooses the tracks of the spans that were saved into a recording.
    pub fn want_saved_tracks(&mut self) {
        if let Parser::Recording(reader) = &mut self.parser {
            reader.want_saved_tracks();
        }
    }

    /// Lets a recording give only the first row of each block.
    pub fn want_first_rows(&mut self) {
        if let Parser::Recording(reader) = &mut self.parser {
            reader.want_first_rows();
        }
    }

    /// The next item, and the number of its track.
    pub fn read_any(&mut self) -> Result<Option<OfTrack<'_>>, Fault> {
        if !matches!(self.parser, Parser::Recording(_)) {
            return Ok(self.read()?.map(|item| OfTrack { track: 0, item }));
        }
        let Parser::Recording(reader) = &mut self.parser else { return Ok(None) };
        Ok(reader.read_any()?)
    }

    /// Leaves a text log's markers without their values.
    pub fn skip_measuring(&mut self) {
        if let Parser::TextLog(log) = &mut self.parser {
            log.measurer.ignores_rows = true;
        }
    }

    /// How many bytes of the file, as it is stored, have been read.
    pub fn offset(&self) -> u64 {
        self.contents.packed_offset().unwrap_or_else(|| self.unpacked_offset())
    }

    pub fn is_gzipped(&self) -> bool {
        self.contents.is_gzipped()
    }

    /// Whether it is a recording whose closing record was the last to be read.
    pub fn is_closed_recording(&self) -> bool {
        matches!(&self.parser, Parser::Recording(reader) if reader.is_closed())
    }

    /// How many bytes the parser has read.
    pub fn unpacked_offset(&self) -> u64 {
        match &self.parser {
            Parser::Recording(reader) => reader.offset(),
            Parser::TextLog(log) => log.lines.offset(),
            Parser::Table(table) => table.offset(),
            Parser::Dump(dump) => dump.offset(),
        }
    }

    /// The next item, or `None` at the end of what has been written so far.
    pub fn read(&mut self) -> Result<Option<Item<'_>>, Fault> {
        match &mut self.parser {
            Parser::Recording(reader) => Ok(reader.read()?),
            Parser::TextLog(log) => {
                let item = log.lines.read().map_err(Fault::of_log)?;
                Ok(item.map(|item| log.measurer.complete(item)))
            }
            Parser::Table(table) => table.read(),
            Parser::Dump(dump) => dump.read(),
        }
    }

    /// What the reader has assumed or skipped since the last call, as sentences for a person.
    pub fn take_remarks(&mut self) -> Vec<String> {
        let mut remarks = match &mut self.parser {
            Parser::Table(table) => table.take_remarks(),
            Parser::Dump(dump) => dump.take_remarks(),
            Parser::Recording(_) | Parser::TextLog(_) => Vec::new(),
        };
        remarks.extend(self.contents.remarks());
        remarks
    }

    /// After the last item of a text log, the line that the file ends in the middle of, if there is one.
    pub fn unfinished_line(&self) -> Option<Damage> {
        match &self.parser {
            Parser::TextLog(log) => log.lines.unfinished_line(),
            Parser::Recording(_) | Parser::Table(_) | Parser::Dump(_) => None,
        }
    }
}

impl Parser {
    fn open(contents: Contents, path: &Path, csv: &CsvPolicy, earlier: Option<Self>) -> Result<Self, Fault> {
        match Format::of_contents(&contents)? {
            Some(Format::TextLog) => return Ok(Self::text_log(contents, path, earlier)),
            Some(Format::Recording) => {}
            None => contents.refuse_other_packings()?,
        }
        // The recording's reader also takes a file that is empty, or cut short in its first bytes.
        match recording::Reader::open(contents.clone()) {
            Ok(reader) => Ok(Self::Recording(Box::new(reader))),
            Err(ReadError::NotARecording) if csv.is_accepted => {
                let table = Table::open(contents, path.display().to_string(), &csv.settings)?;
                Ok(Self::Table(Box::new(table)))
            }
            Err(error) => Err(Fault::of_log(error)),
        }
    }

    fn text_log(contents: Contents, path: &Path, earlier: Option<Self>) -> Self {
        let input = BufReader::with_capacity(TEXT_BUFFER_BYTES, BoundedLines::new(contents));
        if let Some(Self::TextLog(mut log)) = earlier {
            log.lines.continue_in(input);
            return Self::TextLog(log);
        }
        let lines = text::Reader::new(input, path.display().to_string());
        Self::TextLog(Box::new(TextLog { lines, measurer: Measurer::default() }))
    }
}
