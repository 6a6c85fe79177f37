//! Reads a text log, ours or NVIDIA's, back as a stream: each row once, and each history before its capture.
//!
//! The text has no sample numbers. Its first row is taken as sample 0; within a capture the gap lines give
//! the rest, and between captures the time does. Nor does it have values that tripped rules: those are 0.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io::{BufRead, Read};
use std::sync::Arc;
use std::time::SystemTime;

use super::parse_header::{HeaderParser, Parsed, unquote};
use crate::{
    Capture, Damage, HEADER_WORDS, Header, Item, MANUAL_RULE, Marker, Note, ReadError, Reason, RowRing,
    Timestamps,
};

/// The column names of the widest log are shorter.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Where a capture stands.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// After the column names.
    BeforeRows,
    /// In rows that an earlier capture had; the next should be at this index of the ring.
    Repeating(usize),
    Rows,
}

/// One run's state. A new file that continues it keeps this.
struct Run {
    header: Arc<Header>,
    by_name: HashMap<String, Vec<u32>>,
    recent: RowRing,
    phase: Phase,
    /// The capture's first sample, until its first marker has announced it.
    history_from: Option<u64>,
    gap: u64,
    lost: u64,
    /// Events that an earlier file began. They are dated from the next row.
    continued: Vec<Note>,
    open: BTreeSet<u32>,
}

/// Reads one text log, and then any that continue it.
pub struct Reader<R> {
    input: R,
    line: Vec<u8>,
    offset: u64,
    line_number: u64,
    parser: Option<HeaderParser>,
    run: Option<Run>,
    runs: u64,
    name: String,
    row: Vec<u64>,
    ready: VecDeque<Item<'static>>,
}

impl<R: BufRead> Reader<R> {
    /// `name` tells this log's runs from those of others.
    pub fn new(input: R, name: String) -> Self {
        let (line, row, ready) = Default::default();
        Self { input, line, offset: 0, line_number: 0, parser: None, run: None, runs: 0, name, row, ready }
    }

    /// Goes on in the next file of the same run.
    pub fn continue_in(&mut self, input: R) {
        (self.input, self.offset, self.line_number, self.parser) = (input, 0, 0, None);
        self.line.clear();
    }

    /// How far it has read in this file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// After the last item: the line that the file ends in the middle of, if it does.
    pub fn unfinished_line(&self) -> Option<Damage> {
        (!self.line.trim_ascii().is_empty()).then(|| self.damage(self.offset, self.line.len() as u64, true))
    }

    fn damage(&self, offset: u64, bytes: u64, cut: bool) -> Damage {
        Damage { offset, bytes, cut, after_sample: self.run.as_ref().and_then(Run::latest).map(|row| row[0]) }
    }

    /// The next item, or `None` at the end of the complete lines. A live log can be asked again later.
    pub fn read(&mut self) -> Result<Option<Item<'_>>, ReadError> {
        while self.ready.is_empty() {
            let room = MAX_LINE_BYTES.saturating_sub(self.line.len() as u64);
            let count = (&mut self.input).take(room).read_until(b'\n', &mut self.line)? as u64;
            if !self.line.ends_with(b"\n") && count < room {
                return Ok(None);
            }
            let mut bytes = std::mem::take(&mut self.line);
            let (offset, length) = (self.offset, bytes.len() as u64);
            (self.offset, self.line_number) = (offset + length, self.line_number + 1);
            let outcome =
                self.interpret(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim_end())?;
            bytes.clear();
            self.line = bytes;
            match outcome {
                Some(true) => return Ok(Some(Item::Rows(&self.row))),
                Some(false) => {}
                None => return Ok(Some(Item::Damage(self.damage(offset, length, false)))),
            }
        }
        Ok(self.ready.pop_front())
    }

    /// `None` for a line that makes no sense; otherwise whether it left a new row in `self.row`.
    fn interpret(&mut self, line: &str) -> Result<Option<bool>, ReadError> {
        if let Some(parser) = &mut self.parser {
            if let Parsed::Done(header) = parser.line(line).ok_or(ReadError::BadHeader(self.line_number))? {
                self.parser = None;
                self.take_header(header);
            }
            return Ok(Some(false));
        }
        self.parser = HeaderParser::start(line);
        if self.parser.is_some() || line.is_empty() {
            return Ok(Some(false));
        }
        let run = self.run.as_mut().ok_or(ReadError::BadHeader(self.line_number))?;
        Ok(if line.starts_with(|first: char| first.is_ascii_digit()) {
            let is_sound = parse_row(line, &run.header, &mut self.row).is_some();
            // A damaged row still had its number.
            run.gap = run.gap.saturating_add((!is_sound).into());
            let is_new = is_sound.then(|| run.number(&mut self.row));
            if is_sound && !run.continued.is_empty() {
                for note in &mut run.continued {
                    if let Note::Begin(marker) | Note::Trigger(marker, _) = note {
                        (marker.sample, marker.ns) = (self.row[0], self.row[1]);
                    }
                }
                self.ready.push_back(Item::Open(std::mem::take(&mut run.continued)));
            }
            is_new
        } else {
            run.other_line(line, &mut self.ready).map(|()| false)
        })
    }

    /// A header with the same columns is a reload or a rotation: its rules join the run's.
    fn take_header(&mut self, header: Header) {
        let columns = |h: &Header| (h.counters.clone(), h.device.clone(), h.period_ns, h.depth, h.timestamps);
        let same = self.run.take().filter(|run| columns(&run.header) == columns(&header));
        let mut run = same.unwrap_or_else(|| {
            self.runs += 1;
            let run = format!("{}#{}", self.name, self.runs);
            let header = Header { run, masked: true, rules: Vec::new(), ..header.clone() };
            Run {
                recent: RowRing::new(header.width(), 2 * header.depth),
                header: Arc::new(header),
                by_name: HashMap::new(),
                phase: Phase::BeforeRows,
                history_from: None,
                gap: 0,
                lost: 0,
                continued: Vec::new(),
                open: BTreeSet::new(),
            }
        });
        let (known, before) = (Arc::make_mut(&mut run.header), std::mem::take(&mut run.by_name));
        for rule in header.rules {
            let earlier =
                before.get(&rule.name).into_iter().flatten().find(|&&id| known.rules[id as usize] == rule);
            let ids = run.by_name.entry(rule.name.clone()).or_default();
            ids.push(earlier.copied().filter(|id| !ids.contains(id)).unwrap_or_else(|| {
                known.rules.push(rule);
                known.rules.len() as u32 - 1
            }));
        }
        self.ready.push_back(Item::Header(run.header.clone()));
        self.run = Some(run);
    }
}

fn parse_row(line: &str, header: &Header, row: &mut Vec<u64>) -> Option<()> {
    row.clear();
    row.resize(header.width(), 0);
    let mut cells = line.split(',').map(str::trim_ascii);
    let time: u64 = cells.next()?.parse().ok()?;
    row[1] = match header.timestamps {
        Timestamps::Doca => (time >> 32) * 1_000_000_000 + (time & 0xffff_ffff),
        Timestamps::Ns => time,
    };
    let counters = header.counters.len();
    for counter in 0..counters {
        match cells.next()? {
            "" => row[HEADER_WORDS + counters + counter / 64] |= 1 << (counter % 64),
            cell => row[HEADER_WORDS + counter] = cell.parse().ok()?,
        }
    }
    cells.next().is_none().then_some(())
}

impl Run {
    fn latest(&self) -> Option<&[u64]> {
        self.recent.count().checked_sub(1).map(|index| self.recent.row(index))
    }

    /// Gives a row its sample number. Returns false if an earlier capture had it.
    fn number(&mut self, row: &mut [u64]) -> bool {
        let (count, gap) = (self.recent.count(), std::mem::take(&mut self.gap));
        let is_same = |&index: &usize| index < count && self.recent.row(index)[1..] == row[1..];
        let repeated = match self.phase {
            Phase::BeforeRows => (0..count).rev().find(is_same),
            Phase::Repeating(index) => Some(index).filter(is_same),
            Phase::Rows => None,
        };
        row[0] = match (repeated, self.latest()) {
            (Some(index), _) => self.recent.row(index)[0],
            (None, Some(latest)) if self.phase == Phase::BeforeRows => {
                let period = self.header.period_ns;
                latest[0].saturating_add(
                    (row[1].saturating_sub(latest[1]).saturating_add(period / 2) / period).max(1),
                )
            }
            (None, Some(latest)) => latest[0].saturating_add(gap).saturating_add(1),
            (None, None) => 0,
        };
        if self.phase == Phase::BeforeRows {
            self.history_from = Some(row[0]);
        }
        self.phase = repeated.map_or(Phase::Rows, |index| Phase::Repeating(index + 1));
        if repeated.is_none() {
            self.lost = self.lost.saturating_add(gap);
            self.recent.push(row);
        }
        repeated.is_none()
    }

    fn other_line(&mut self, line: &str, ready: &mut VecDeque<Item<'static>>) -> Option<()> {
        let count = |text: &str| text.rsplit_once(": ")?.1.parse::<u64>().ok();
        if line.starts_with("timestamp") {
            (self.phase, self.gap) = (Phase::BeforeRows, 0);
            return Some(());
        }
        let (tag, rest) = line.strip_prefix("<<")?.split_once(">>")?;
        match tag {
            "Gap" => self.gap = self.gap.saturating_add(count(rest)?),
            "History" => {
                let first = self.recent.count().saturating_sub(usize::try_from(count(rest)?).ok()?);
                if first < self.recent.count() {
                    (self.phase, self.history_from) = (Phase::Rows, Some(self.recent.row(first)[0]));
                }
            }
            "Event start" | "Event end" | "Continued" => self.marker(tag, rest, ready)?,
            _ => {}
        }
        Some(())
    }

    fn marker(&mut self, tag: &str, text: &str, ready: &mut VecDeque<Item<'static>>) -> Option<()> {
        let (time, name) = text.trim().strip_prefix("Time: ")?.split_once(", Rule: ")?;
        let wall = humantime::parse_rfc3339(time).ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        let wall_ns = u64::try_from(wall.as_nanos()).ok()?;
        let reason = name.strip_prefix("\"manual\", Reason: ").map(|reason| Reason::new(unquote(reason)));
        let name = if reason.is_some() { "manual" } else { unquote(name) };
        // Rules may share a name, so take the first that can make this flip.
        let ids = self.by_name.get(name).filter(|_| reason.is_none()).into_iter().flatten().copied();
        let ids = ids.chain((name == "manual").then_some(MANUAL_RULE));
        let rule =
            ids.clone().find(|id| self.open.contains(id) == (tag != "Event start")).or(ids.clone().next())?;

        // A marker stands after the rows that were lost before it. In a capture that lost all of its
        // rows, only its own time, to the second, says when it was.
        let (sample, ns) = self.latest().map_or((0, wall_ns), |row| (row[0], row[1]));
        let (sample, ns) = (
            sample.saturating_add(self.gap),
            ns.saturating_add(self.gap.saturating_mul(self.header.period_ns)),
        );
        let ns = if self.phase == Phase::BeforeRows && tag != "Continued" { wall_ns } else { ns };
        let marker =
            Marker { rule, sample, ns, wall_ns, lost: self.lost.saturating_add(self.gap), value: 0, per: 0 };
        let begin = reason.map_or(Note::Begin(marker), |reason| Note::Trigger(marker, reason));
        let capture = |first_sample| Note::Capture(Capture { first_sample, sample, ..Capture::default() });
        match tag {
            "Continued" => {
                self.phase = Phase::Rows;
                if self.open.insert(rule) {
                    ready.push_back(Item::Open(vec![capture(sample)]));
                    self.continued.push(begin);
                }
            }
            "Event start" => {
                if let Some(first_sample) = self.history_from.take() {
                    self.open.clear();
                    ready.push_back(Item::Note(capture(first_sample)));
                }
                self.open.insert(rule);
                ready.push_back(Item::Note(begin));
            }
            _ => {
                ready.extend(
                    (!self.continued.is_empty()).then(|| Item::Open(std::mem::take(&mut self.continued))),
                );
                self.open.remove(&rule);
                ready.push_back(Item::Note(Note::End(marker)));
                ready.extend(self.open.is_empty().then_some(Item::Note(Note::CaptureEnd(sample))));
            }
        }
        Some(())
    }
}
