//! Splits a table into its column names and its rows of text, and leaves out the lines that are no rows.

use std::collections::BTreeSet;
use std::io::Read;

use super::heading::Heading;
use super::names;
use super::numbers::{is_missing, is_numeric};
use super::remarks::{MAX_LISTED, Remarks, list};
use super::row::Row;
use super::settings::{Filter, Settings};
use super::splitter::Splitter;
use super::swallowed::Swallowed;
use super::text::Text;
use crate::error::{Fault, MAX_LINE_BYTES};

/// The rows of a table that follow its column names and pass the user's conditions.
pub struct Records {
    splitter: Splitter<Text>,
    pub delimiter: u8,
    pub names: Row,
    /// The lines down to the names as they were written. A program that is started again writes them again.
    heading_lines: Vec<Row>,
    /// Whether any of those starts with a digit.
    has_heading_like_a_row: bool,
    /// After a later line of names in another order, the place in each row of each of the first names.
    moved_columns: Option<Vec<usize>>,
    /// The name by which a later line of names is known, if the time column has one.
    time_name: Option<String>,
    conditions: Vec<Condition>,
    /// The lines that a stray quote took into one cell, and that have yet to be read as rows.
    swallowed: Swallowed,
}

/// One `--where`.
struct Condition {
    column: usize,
    filter: Filter,
    /// The first few values that the column has had, for a message.
    values_seen: BTreeSet<String>,
    has_held: bool,
}

impl Records {
    /// Reads as far as the column names.
    pub fn open(file: impl Read + Send + 'static, settings: &Settings) -> Result<Self, Fault> {
        let text = Text::open(file)?;
        let Heading { delimiter, title_lines } =
            Heading::find(text.start(), settings.time_column.as_deref())?;
        let mut records = Self {
            splitter: Splitter::new(text, delimiter),
            delimiter,
            names: Row::default(),
            heading_lines: Vec::new(),
            has_heading_like_a_row: false,
            moved_columns: None,
            time_name: None,
            conditions: Vec::new(),
            swallowed: Swallowed::default(),
        };
        let mut line = Row::default();
        while records.heading_lines.len() <= title_lines && records.read_line(&mut line)? {
            records.has_heading_like_a_row |= line.cell(0).starts_with(|first: char| first.is_ascii_digit());
            records.heading_lines.push(line.clone());
        }
        let names = line.to_names(delimiter);
        let named_by_user = settings.time_column.as_deref().and_then(|name| names::find(&names, name));
        let time_column = named_by_user.or_else(|| names::find_time(&names));
        records.time_name = time_column.map(|column| names.cell(column).to_owned());
        records.conditions =
            settings.filters.iter().map(|filter| Condition::on(&names, filter)).collect::<Result<_, _>>()?;
        records.names = names;
        Ok(records)
    }

    /// Reads the next row into `row`, and says whether there was one.
    pub fn read(&mut self, row: &mut Row, remarks: &mut Remarks) -> Result<bool, Fault> {
        while self.read_line(row)? {
            if self.has_swallowed_rows(row) {
                remarks
                    .add_place(format!("a quote is left open near line {}, and is taken as text", row.line));
                self.swallowed = Swallowed::of(row, self.delimiter);
                continue;
            }
            if !self.is_surely_a_row(row)
                && (row.iter().all(str::is_empty) || self.take_as_heading(row)? || row.is_comment())
            {
                continue;
            }
            if let Some(places) = &self.moved_columns {
                row.cells = places.iter().map_while(|&place| row.cells.get(place)).collect();
            }
            // Every condition sees every row, so that each can say what its column has.
            let failures =
                self.conditions.iter_mut().map(|condition| condition.holds(row)).filter(|holds| !holds);
            if failures.count() == 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a delimiter inside some cell has pushed the later ones into the wrong columns. Text that spills
    /// out of the last column does no harm.
    pub fn is_shifted(&self, row: &Row) -> bool {
        if row.len() <= self.names.len() {
            return false;
        }
        let last = row.cell(self.names.len().saturating_sub(1));
        let has_extra_cells = row.iter().skip(self.names.len()).any(|cell| !cell.is_empty());
        has_extra_cells && (is_missing(last) || last.starts_with(|c: char| c.is_ascii_digit()))
    }

    /// Explains a table in which no row was found.
    pub fn why_no_rows(&self) -> Fault {
        let unmet = self.conditions.iter().find(|condition| !condition.has_held);
        Fault::malformed(match unmet {
            Some(Condition { filter, values_seen, .. }) if !values_seen.is_empty() => format!(
                "no row passes --where {}={}; that column has {}",
                filter.column,
                filter.value,
                list(values_seen.iter().map(String::as_str))
            ),
            None if !self.conditions.is_empty() => "no row passes every --where at once".to_owned(),
            _ => "it has column names but no rows".to_owned(),
        })
    }

    /// How many bytes of text have been read.
    pub fn offset(&self) -> u64 {
        self.splitter.offset()
    }

    fn read_line(&mut self, line: &mut Row) -> Result<bool, Fault> {
        if let Some(next) = self.swallowed.next_row(self.delimiter) {
            *line = next;
            return Ok(true);
        }
        let (start, start_line) = (self.offset(), self.splitter.line());
        self.splitter.input().begin_row(start);
        let outcome = self.splitter.read(&mut line.cells);
        let end = self.offset();
        let bytes = end - start;
        // Rows that a stray quote has swallowed are split again, so together they may pass the limit.
        let may_be_split =
            |line| outcome.is_ok() && !self.names.cells.is_empty() && self.has_swallowed_rows(line);
        if bytes > 2 * MAX_LINE_BYTES as u64 || (bytes > MAX_LINE_BYTES as u64 && !may_be_split(line)) {
            return Err(Fault::LongLine { line: start_line });
        }
        if !outcome? {
            return Ok(false);
        }
        // A record's own position lies before any empty lines above it, so its line is counted from its end.
        line.line = self.splitter.line().saturating_sub(1 + line.cells.line_ends()).max(1);
        line.is_unfinished = self.splitter.input().is_unfinished_at(end);
        if self.delimiter == b' ' {
            line.drop_empty_cells();
        }
        Ok(true)
    }

    /// A short cut for the usual line, which starts with a number.
    fn is_surely_a_row(&self, line: &Row) -> bool {
        !self.has_heading_like_a_row && line.cells.plain_number(0).is_some()
    }

    /// Says whether `line` repeats a title or names the columns anew, and follows the new names if so.
    fn take_as_heading(&mut self, line: &Row) -> Result<bool, Fault> {
        if let Some(index) = self.heading_lines.iter().rposition(|known| known.iter().eq(line.iter())) {
            if index + 1 == self.heading_lines.len() {
                self.moved_columns = None;
            }
            return Ok(true);
        }
        let is_a_remark = line.is_comment() && !self.heading_lines.last().is_some_and(Row::is_comment);
        if is_a_remark || line.is_unfinished || line.iter().any(is_numeric) {
            return Ok(false);
        }
        let names = line.to_names(self.delimiter);
        let has_time_name = self.time_name.as_deref().is_some_and(|name| names::find(&names, name).is_some());
        if !has_time_name || names.filled_cells() < 2 {
            return Ok(false);
        }
        self.moved_columns = Some(self.places_among(&names)?);
        Ok(true)
    }

    /// Where each of the first names stands among `later_names`.
    fn places_among(&self, later_names: &Row) -> Result<Vec<usize>, Fault> {
        let mut places = Vec::new();
        for (column, name) in self.names.iter().enumerate() {
            let has_stayed = later_names.cell(column) == name;
            let Some(place) = has_stayed.then_some(column).or_else(|| names::find(later_names, name)) else {
                return Err(Fault::malformed(format!(
                    "line {} starts another table, which has no column {name:.60}; split the file there",
                    later_names.line
                )));
            };
            places.push(place);
        }
        Ok(places)
    }

    /// A cell may have line ends in it, but one that has whole rows in it comes from a stray quote.
    fn has_swallowed_rows(&self, row: &Row) -> bool {
        let is_a_row = |line: &str| line.matches(char::from(self.delimiter)).count() + 1 >= self.names.len();
        row.cells.line_ends() > 0 && row.cells.iter().any(|cell| cell.lines().skip(1).any(is_a_row))
    }
}

impl Condition {
    fn on(names: &Row, filter: &Filter) -> Result<Self, Fault> {
        let Some(column) = names::find(names, &filter.column) else {
            return Err(no_such_column("--where", &filter.column, names));
        };
        Ok(Self { column, filter: filter.clone(), values_seen: BTreeSet::new(), has_held: false })
    }

    fn holds(&mut self, row: &Row) -> bool {
        let value = row.cell(self.column);
        let holds = value == self.filter.value;
        self.has_held |= holds;
        if !self.has_held && self.values_seen.len() <= MAX_LISTED {
            self.values_seen.insert(value.to_owned());
        }
        holds
    }
}

pub fn no_such_column(flag: &str, name: &str, names: &Row) -> Fault {
    Fault::malformed(format!("it has no column {name} for {flag}; its columns are {}", list(names.iter())))
}
