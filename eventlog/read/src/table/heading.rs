//! Finds a table's delimiter, and the line that has its column names among any titles and comments.
//!
//! The names are the last line that names a time column before the first row of data:
//!
//! ```text
//! "Host:","box1"             a title
//! "epoch","net/total",       names a time column, but is not the last to do so
//! "epoch","recv","send"      the column names
//! 1790000000,2000.5,900.25   the first row
//! ```
//!
//! If no line names one, they are the line above the first rows of numbers.

use super::names;
use super::numbers::is_numeric;
use super::row::Row;
use super::splitter::Splitter;
use crate::dates::{self, DayOrder};
use crate::error::Fault;

/// The column names must lie within this many lines of the start.
const MAX_TITLE_LINES: usize = 200;
/// Where two fit equally well, the later one is taken.
const DELIMITERS: [u8; 5] = *b" |\t;,";

/// How a table begins.
pub struct Heading {
    pub delimiter: u8,
    /// How many lines stand before the column names, not counting empty ones.
    pub title_lines: usize,
}

/// What one delimiter makes of the file's start. Of two, the greater is the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    evidence: Evidence,
    /// Spaces split any title into many cells, so another delimiter that fits is the likelier one.
    is_not_by_spaces: bool,
    is_as_wide_as_its_rows: bool,
    width: usize,
    /// The index of the line of names. `None` if there are rows and no names.
    names_at: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    TimeNameAlone,
    RowsOfNumbers,
    TimeNameAboveTimes,
}

impl Heading {
    /// Looks at the `start` of a file. `time_name` is the time column's name, if the user gave it.
    pub fn find(start: &[u8], time_name: Option<&str>) -> Result<Self, Fault> {
        let fits = DELIMITERS
            .into_iter()
            .filter_map(|delimiter| Some((best_fit(start, delimiter, time_name)?, delimiter)));
        let mut fits: Vec<(Fit, u8)> = fits.collect();
        // A name such as `Time (CET)` has a space in it, and is no sign that spaces delimit the cells.
        if fits.iter().any(|(fit, _)| {
            fit.is_not_by_spaces
                && fit.evidence >= Evidence::RowsOfNumbers
                && fit.is_as_wide_as_its_rows
                && fit.width > 2
        }) {
            fits.retain(|(fit, _)| fit.is_not_by_spaces);
        }
        let Some((fit, delimiter)) = fits.into_iter().max_by_key(|&(fit, _)| Fit { names_at: None, ..fit })
        else {
            return Err(Fault::malformed(
                "it is not a recording, a text log, a tool's saved output, or a CSV with column names and rows \
                 of numbers",
            ));
        };
        let Some(title_lines) = fit.names_at else {
            return Err(Fault::malformed(
                "its column names are missing; add a first line such as timestamp,rx_bytes",
            ));
        };
        Ok(Self { delimiter, title_lines })
    }
}

fn best_fit(start: &[u8], delimiter: u8, time_name: Option<&str>) -> Option<Fit> {
    let mut lines = Vec::new();
    let mut splitter = Splitter::new(start, delimiter);
    while lines.len() < MAX_TITLE_LINES {
        let mut line = Row::default();
        if !splitter.read(&mut line.cells).ok()? {
            break;
        }
        if delimiter == b' ' {
            line.drop_empty_cells();
        }
        lines.push(line);
    }
    let by_given_name =
        time_name.and_then(|name| by_time_name(&lines, delimiter, |line| names::find(line, name)));
    let by_name = by_given_name.or_else(|| by_time_name(&lines, delimiter, names::find_time));
    by_name.max(by_numbers(&lines, delimiter))
}

fn by_time_name(lines: &[Row], delimiter: u8, find_time: impl Fn(&Row) -> Option<usize>) -> Option<Fit> {
    let mut found: Option<Fit> = None;
    let mut time_column = 0;
    for (index, line) in lines.iter().enumerate() {
        if let Some(fit) = found
            && !line.is_comment()
            && could_be_a_time(line.cell(time_column))
            && line.len() > 1
        {
            let is_as_wide_as_its_rows = line.len() == fit.width;
            return Some(Fit { evidence: Evidence::TimeNameAboveTimes, is_as_wide_as_its_rows, ..fit });
        }
        let names = line.to_names(delimiter);
        let is_remark_on_names =
            line.is_comment() && found.and_then(|fit| fit.names_at).is_some_and(|at| !lines[at].is_comment());
        if let Some(column) = find_time(&names)
            && names.filled_cells() > 1
            && !is_remark_on_names
            && !is_dated_title(&names)
        {
            time_column = column;
            found = Some(Fit {
                evidence: Evidence::TimeNameAlone,
                is_not_by_spaces: delimiter != b' ',
                is_as_wide_as_its_rows: false,
                width: names.len(),
                names_at: Some(index),
            });
        }
    }
    // Any sentence with the word "time" in it would pass for names between spaces.
    found.filter(|fit| fit.is_not_by_spaces)
}

/// Whether the line is like `Date,2026-03-04`.
fn is_dated_title(line: &Row) -> bool {
    let is_a_date = |cell: &str| cell.starts_with(|c: char| c.is_ascii_digit()) && cell.contains(['-', '/']);
    line.filled_cells() == 2 && line.iter().any(|cell| is_a_date(cell) || is_a_time_of_day(cell))
}

fn by_numbers(lines: &[Row], delimiter: u8) -> Option<Fit> {
    let is_data = |line: &Row| {
        !line.is_comment()
            && line.iter().filter(|cell| is_numeric(cell) || is_a_time_of_day(cell)).count() > 1
    };
    let first_row = lines.iter().position(is_data)?;
    let width = lines[first_row].len();
    let names_at = lines[..first_row].iter().rposition(|line| {
        let is_in_words = line.iter().all(|cell| !is_numeric(cell) && !is_a_time_of_day(cell));
        is_in_words && line.filled_cells() > 0 && line.to_names(delimiter).len() == width
    });
    Some(Fit {
        evidence: Evidence::RowsOfNumbers,
        is_not_by_spaces: delimiter != b' ',
        is_as_wide_as_its_rows: names_at.is_some(),
        width,
        names_at,
    })
}

fn could_be_a_time(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit()) || is_a_time_of_day(cell)
}

/// Whether the cell is a time of day, with or without a date.
pub fn is_a_time_of_day(cell: &str) -> bool {
    [DayOrder::DayFirst, DayOrder::MonthFirst]
        .into_iter()
        .any(|order| dates::parse_in_order(cell, order).is_some())
}
