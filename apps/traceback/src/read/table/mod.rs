//! Samples in a CSV: the DOCA diag sample's, our own export, or any table with a time column.

mod cells;

use std::collections::VecDeque;
use std::io::{Chain, Cursor, Read};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use traceback_diag_sampler::catalogue::{CounterId, parse_hex};
use traceback_eventlog::{CounterInfo, HEADER_WORDS, Header, Item};

use cells::TimeUnit;

/// The column names must lie within this much of the file's start.
const START_BYTES: u64 = 512 << 10;
const MAX_TITLE_LINES: usize = 50;
/// The period and the time's unit are judged from this many rows.
const TRIAL_ROWS: usize = 256;

type Records<R> = csv::Reader<Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>>;

pub struct Table<R = std::fs::File> {
    records: Records<R>,
    /// Rows that were read to size things up.
    trial: VecDeque<StringRecord>,
    record: StringRecord,
    names: StringRecord,
    header: Arc<Header>,
    announced: bool,
    time: (usize, TimeUnit),
    /// Our own export has the sample numbers; otherwise they come from the time.
    sample: Option<usize>,
    counters: Vec<usize>,
    row: Vec<u64>,
    latest: Option<(u64, u64)>,
}

fn reader<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .from_reader(input)
}

/// Past the quotes of `a, "b"`, and the apostrophe that marks a spreadsheet's text.
fn cell(record: &StringRecord, column: usize) -> &str {
    let text = record.get(column).unwrap_or("");
    let text = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text);
    text.strip_prefix('\'').unwrap_or(text)
}

/// The last time column, since the diag sample's formats end on a sample's latest reading.
fn find_time(names: &StringRecord) -> Option<(usize, Option<TimeUnit>)> {
    let mut times =
        (0..names.len()).filter_map(|column| Some((column, cells::time_column(cell(names, column))?)));
    let first = times.next()?;
    Some(times.rfind(|time| cell(names, time.0).eq_ignore_ascii_case(cell(names, first.0))).unwrap_or(first))
}

/// The delimiter, and how many records stand before the column names.
fn find_names(start: &[u8]) -> Option<(u8, usize)> {
    let position = |delimiter| {
        let mut records = reader(start, delimiter).into_records().take(MAX_TITLE_LINES);
        let has_data = |names: &StringRecord| names.iter().filter(|name| !name.is_empty()).count() > 1;
        Some((
            delimiter,
            records
                .position(|names| names.is_ok_and(|names| has_data(&names) && find_time(&names).is_some()))?,
        ))
    };
    b",;\t|".iter().copied().filter_map(position).min_by_key(|found| found.1)
}

impl<R: Read> Table<R> {
    pub fn open(input: R, run: String, expected_period_ns: Option<u64>) -> Result<Self> {
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(input);
        let mut start = Vec::new();
        (&mut text).take(START_BYTES).read_to_end(&mut start)?;
        let (delimiter, title_lines) = find_names(&start)
            .context("it is not a recording, a text log, or a CSV with a column called timestamp, timestamp_ns or time")?;
        let mut records = reader(Cursor::new(start).chain(text), delimiter);
        let names = records.records().nth(title_lines).context("it has no column names")??;
        let (time, stated_unit) = find_time(&names).context("it has no time column")?;
        let named = |column: usize, wanted: &str| {
            cells::words(cell(&names, column)).concat() == wanted.replace('_', "")
        };
        let sample = (0..names.len()).find(|&column| named(column, "sample"));
        let mut table = Self {
            records,
            trial: VecDeque::new(),
            record: StringRecord::new(),
            names: names.clone(),
            header: Arc::default(),
            announced: false,
            time: (time, TimeUnit::Of(1)),
            sample,
            counters: Vec::new(),
            row: Vec::new(),
            latest: None,
        };
        while table.trial.len() < TRIAL_ROWS && table.next_record()? {
            table.trial.push_back(table.record.clone());
        }
        let first = table.trial.front().context("it has column names but no rows")?.clone();

        let times: Vec<&str> = table.trial.iter().map(|record| cell(record, time)).collect();
        table.parse(&first, time, |text| cells::time(text, TimeUnit::Of(1)))?;
        let is_diag = named(time, "sample_time") || named(time, "sample_time_end");
        let diag_unit =
            is_diag.then(|| TimeUnit::Of(if times[0].contains(['.', ',']) { 1_000_000_000 } else { 1 }));
        let unit = stated_unit.or(diag_unit).or_else(|| cells::infer_unit(&times, expected_period_ns));
        table.time.1 =
            unit.context("the unit of its times is unclear; call the column timestamp_ns, _us, _ms or _s")?;

        let mut counters = Vec::new();
        for column in 0..names.len() {
            let name = cell(&names, column);
            let is_own = name.is_empty()
                || ["sample", "sample_id", "data_id", "sample_time_start"]
                    .iter()
                    .any(|own| named(column, own));
            let is_number = |record: &StringRecord| {
                cell(record, column).starts_with(|first: char| first.is_ascii_digit())
            };
            let is_text = !table.trial.iter().any(is_number) && cells::value(cell(&first, column)).is_err();
            // A temperature, say. If a rule wants it, the message lists the columns that there are.
            let first_cell = cell(&first, column);
            let is_real = cells::value(first_cell).is_err()
                && !first_cell.contains(['e', 'E'])
                && first_cell.parse::<f64>().is_ok();
            if is_own || is_text || is_real || name.eq_ignore_ascii_case(cell(&names, time)) {
                continue;
            }
            // The diag sample's format 0 puts each counter's ID two cells before it.
            let stated = column.checked_sub(2).filter(|&id| named(id, "data_id")).map(|id| cell(&first, id));
            let is_word = stated.is_none() && name.len() < 16 && parse_hex(name).is_some();
            let id = CounterId::parse(stated.unwrap_or(name)).ok().filter(|_| !is_word);
            let facts = id.as_ref().map(CounterId::facts).unwrap_or_default();
            let id = id.map(|id| id.to_string()).unwrap_or_default();
            counters.push(CounterInfo {
                name: name.to_owned(),
                id,
                gauge: facts.gauge,
                unit: facts.unit.map(Into::into),
            });
            table.counters.push(column);
        }
        ensure!(
            (1..=1024).contains(&counters.len()),
            "it has {} columns of numbers, and needs 1 to 1024",
            counters.len()
        );
        let period_ns = table.period(expected_period_ns)?;
        let mut header = Header {
            run,
            period_ns,
            depth: 1,
            masked: true,
            record_all: true,
            counters,
            ..Header::default()
        };
        header.defuse();
        table.header = Arc::new(header);
        Ok(table)
    }

    /// The expected period if the rows bear it out, allowing for jitter; otherwise their own.
    fn period(&self, expected: Option<u64>) -> Result<u64> {
        let places = self.trial.iter().map(|record| self.place(record)).collect::<Result<Vec<_>>>()?;
        let step = |pair: &[(Option<u64>, u64)]| {
            let samples =
                pair[1].0.zip(pair[0].0).map_or(1, |(now, before)| now.saturating_sub(before).max(1));
            pair[1].1.saturating_sub(pair[0].1) / samples
        };
        match (cells::median(places.windows(2).map(step)), expected) {
            (Some(0), _) => {
                bail!("its times do not rise from row to row; a spreadsheet may have rounded or sorted them")
            }
            (Some(own), Some(expected)) if own.abs_diff(expected) <= expected / 10 => Ok(expected),
            (Some(own), _) => {
                let digit = 10u64.pow(own.ilog10().saturating_sub(2));
                Ok(own.saturating_add(digit / 2) / digit * digit)
            }
            (None, expected) => expected.context("one row is too few"),
        }
    }

    /// Skips empty rows, comments and repeated column names.
    fn next_record(&mut self) -> Result<bool> {
        while self.records.read_record(&mut self.record)? {
            let record = &self.record;
            if !(record.iter().all(str::is_empty)
                || cell(record, 0).starts_with('#')
                || *record == self.names)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn parse<T>(
        &self,
        record: &StringRecord,
        column: usize,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T> {
        parse(cell(record, column)).map_err(|what| {
            let line = record.position().map_or(0, csv::Position::line);
            anyhow!(
                "line {line}, column {:.60}: \"{:.60}\" {what}",
                cell(&self.names, column),
                cell(record, column)
            )
        })
    }

    /// A row's stated sample number, and its time.
    fn place(&self, record: &StringRecord) -> Result<(Option<u64>, u64)> {
        let sample =
            self.sample.map(|column| self.parse(record, column, cells::value)).transpose()?.flatten();
        Ok((sample, self.parse(record, self.time.0, |text| cells::time(text, self.time.1))?))
    }

    pub fn offset(&self) -> u64 {
        self.records.position().byte()
    }

    pub fn read(&mut self) -> Result<Option<Item<'_>>> {
        if !std::mem::replace(&mut self.announced, true) {
            return Ok(Some(Item::Header(self.header.clone())));
        }
        if let Some(record) = self.trial.pop_front() {
            self.record = record;
        } else if !self.next_record()? {
            return Ok(None);
        }
        let (line, period) = (self.record.position().map_or(0, csv::Position::line), self.header.period_ns);
        let is_ragged = self.record.iter().skip(self.names.len()).any(|extra| !extra.is_empty());
        ensure!(
            !is_ragged,
            "line {line} has more cells than there are column names; is a number written with commas?"
        );
        let (stated, ns) = self.place(&self.record)?;
        let sample = match (stated, self.latest) {
            (stated, None) => Some(stated.unwrap_or(0)),
            (Some(stated), Some((sample, _))) => Some(stated).filter(|&stated| stated > sample),
            // Nearly a whole period more counts as a lost sample; less is jitter.
            (None, Some((sample, before))) => {
                let step = ns.checked_sub(before).filter(|&step| step > 0);
                step.and_then(|step| sample.checked_add((step.saturating_add(period / 5) / period).max(1)))
            }
        };
        let sample = sample.filter(|&sample| sample < u64::MAX);
        let sample = sample.with_context(|| {
            format!("line {line} is not later than the row before; give one run, in order of time")
        })?;
        self.latest = Some((sample, ns));
        let mut row = std::mem::take(&mut self.row);
        row.clear();
        row.extend([sample, ns]);
        row.resize(self.header.width(), 0);
        for (counter, &column) in self.counters.iter().enumerate() {
            match self.parse(&self.record, column, cells::value)? {
                Some(value) => row[HEADER_WORDS + counter] = value,
                None => row[HEADER_WORDS + self.counters.len() + counter / 64] |= 1 << (counter % 64),
            }
        }
        self.row = row;
        Ok(Some(Item::Rows(&self.row)))
    }
}
