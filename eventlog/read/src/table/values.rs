//! Turns one column's cells into a counter's values, row by row.

use super::numbers::{ONE, Style};
use super::remarks::Remarks;
use super::row::Row;
use crate::error::Fault;

/// A total that rises by this many times its greatest rise so far has leapt.
const LEAP: u128 = 100;

/// How much a bad cell in a column matters.
#[derive(Clone, Copy, PartialEq)]
pub enum Concern {
    /// The caller uses the column. A number that a spreadsheet has changed refuses the file.
    Wanted,
    /// The caller has not said which columns it uses. A bad cell is missing, with a remark.
    MayBeUsed,
    /// The caller uses other columns. A bad cell is missing.
    Unused,
}

pub struct Values {
    column: usize,
    style: Style,
    concern: Concern,
    multiplier: u128,
    /// The running total in billionths, if the cells are counts to be added up.
    sum: Option<u128>,
    has_rounded: bool,
    // What the cells have been so far, in billionths. A cell that is in doubt is held against these.
    latest: Option<u128>,
    greatest: u128,
    greatest_rise: u128,
    latest_rise: u128,
    can_fall: bool,
}

impl Values {
    pub fn new(column: usize, style: Style, concern: Concern) -> Self {
        Self {
            column,
            style,
            concern,
            multiplier: 1,
            sum: None,
            has_rounded: false,
            latest: None,
            greatest: 0,
            greatest_rise: 0,
            latest_rise: 0,
            can_fall: false,
        }
    }

    pub fn mark_as_gauge(&mut self) {
        self.can_fall = true;
    }

    /// Makes the values the running total of the cells.
    pub fn add_up(&mut self) {
        self.sum = Some(0);
        self.can_fall = true;
    }

    pub fn is_added_up(&self) -> bool {
        self.sum.is_some()
    }

    /// Whether it is a running total, as far as its cells have shown.
    pub fn is_a_total(&self) -> bool {
        self.is_added_up() || !self.can_fall
    }

    pub fn multiply_by(&mut self, multiplier: u128) {
        self.multiplier = multiplier;
    }

    /// The counter's value in the next row, or `None` if it is missing.
    #[inline]
    pub fn read(&mut self, names: &Row, row: &Row, remarks: &mut Remarks) -> Result<Option<u64>, Fault> {
        // A plain number on a whole line needs none of the checks, and no arithmetic on fractions.
        if !self.may_be_cut(names, row)
            && self.multiplier == 1
            && self.sum.is_none()
            && let Some(whole) = row.cells.plain_number(self.column)
        {
            self.remember(u128::from(whole) * ONE);
            return Ok(Some(whole));
        }
        self.read_any_cell(names, row, remarks)
    }

    #[inline]
    fn may_be_cut(&self, names: &Row, row: &Row) -> bool {
        self.column + 1 == row.len() && (row.is_unfinished || row.len() < names.len())
    }

    #[inline]
    fn remember(&mut self, cell: u128) {
        // Many counters stand still, and then nothing else changes.
        if self.latest == Some(cell) {
            self.latest_rise = 0;
            return;
        }
        self.can_fall |= self.latest.is_some_and(|latest| cell < latest);
        self.latest_rise = cell.saturating_sub(self.latest.unwrap_or(cell));
        self.greatest_rise = self.greatest_rise.max(self.latest_rise);
        self.latest = Some(cell);
        self.greatest = self.greatest.max(cell);
    }

    #[inline(never)]
    fn read_any_cell(&mut self, names: &Row, row: &Row, remarks: &mut Remarks) -> Result<Option<u64>, Fault> {
        let Some(cell) = self.read_cell(names, row, remarks)? else { return Ok(None) };
        self.remember(cell);

        let mut number = cell * self.multiplier;
        if let Some(sum) = &mut self.sum {
            *sum = sum.saturating_add(number);
            number = *sum;
        }
        let whole = number.saturating_add(ONE / 2) / ONE;
        if whole * ONE != number && !self.has_rounded && self.concern != Concern::Unused {
            self.has_rounded = true;
            let name = names.cell(self.column);
            remarks
                .add_column(format!("column {name:.60} has fractions, which are rounded to whole numbers"));
        }
        Ok(Some(u64::try_from(whole).unwrap_or(u64::MAX)))
    }

    /// Whether this is a running total in use that falls or leaps in the next row.
    pub fn breaks_off_in(&self, row: &Row) -> bool {
        let (Ok(Some(cell)), Some(latest)) = (self.style.parse(row.cell(self.column)), self.latest) else {
            return false;
        };
        let goes_on = (latest..=latest + LEAP * self.greatest_rise).contains(&cell);
        self.concern != Concern::Unused && !self.can_fall && !goes_on
    }

    /// Whether the next row's rise is within a tenth of the latest. `None` unless this is a rising total in use.
    pub fn repeats_its_rise_in(&self, row: &Row) -> Option<bool> {
        if self.concern == Concern::Unused || self.can_fall || self.latest_rise == 0 {
            return None;
        }
        let cell = self.style.parse(row.cell(self.column)).ok()??;
        Some(cell.abs_diff(self.latest? + self.latest_rise) <= self.latest_rise / 10)
    }

    fn read_cell(&self, names: &Row, row: &Row, remarks: &mut Remarks) -> Result<Option<u128>, Fault> {
        let may_be_cut = self.may_be_cut(names, row);
        let mut remark = |text: &str| {
            if self.concern != Concern::Unused {
                remarks.add_place(format!("{} {text}", row.quote(names, self.column)));
            }
        };
        match self.style.parse(row.cell(self.column)) {
            Ok(Some(cell)) if may_be_cut && self.looks_cut(cell) => {
                remark("ends a line that seems to be cut short, so it is taken as missing");
                Ok(None)
            }
            Ok(Some(cell)) if may_be_cut && row.is_unfinished && self.is_out_of_the_ordinary(cell) => {
                remark("has no line end after it, and is assumed not to be cut short");
                Ok(Some(cell))
            }
            // Once added into a total, a bad reading could no longer be told from a count.
            Ok(Some(cell)) if self.is_added_up() && is_all_ones(cell / ONE) => {
                remark("is all ones, as a failed read gives; it is taken as missing");
                Ok(None)
            }
            Ok(cell) => Ok(cell),
            Err(flaw) if flaw.is_of_the_column() && self.concern == Concern::Wanted && !may_be_cut => {
                Err(Fault::malformed(format!("{} {flaw}", row.quote(names, self.column))))
            }
            Err(flaw) => {
                remark(&format!("{flaw}; it is taken as missing"));
                Ok(None)
            }
        }
    }

    /// A number that has lost digits is below a total's latest value, and shorter than a level's greatest.
    fn looks_cut(&self, cell: u128) -> bool {
        // No number starts with a zero, and a level that has not changed is likelier than a cut one.
        if self.can_fall {
            return cell != 0 && Some(cell) != self.latest && digits(cell) < digits(self.greatest);
        }
        self.latest.is_some_and(|latest| cell < latest)
    }

    /// Whether the cell has leapt, so that the earlier ones do not tell how many digits it should have.
    fn is_out_of_the_ordinary(&self, cell: u128) -> bool {
        digits(cell) > digits(self.greatest)
    }
}

fn is_all_ones(number: u128) -> bool {
    number == u32::MAX.into() || number >= i64::MAX as u128
}

/// How many digits stand before a number's decimal mark.
fn digits(billionths: u128) -> u32 {
    (billionths / ONE).checked_ilog10().map_or(0, |log| log + 1)
}
