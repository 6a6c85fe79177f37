//! A table's cells as numbers. Nothing that a spreadsheet has rounded is taken as exact.

use std::fmt;
use std::ops::Range;

/// A number is held as so many billionths, which keeps every count and every nanosecond exact.
pub const ONE: u128 = 1_000_000_000;

/// What other programs write for a value that is missing.
const MISSING: [&str; 12] =
    ["", "-", "--", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "undefined"];
/// Some countries write a decimal comma, and then points between thousands.
pub const MARKS: [char; 2] = ['.', ','];
/// What else may stand between thousands.
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\'', '’', '_'];
/// Programs that round a number with an exponent keep six or seven digits.
const ROUNDED_DIGITS: usize = 7;

/// Why a cell is no number. Its text ends a sentence that starts with the cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Text,
    Negative,
    TooLarge,
    Rounded,
    Ambiguous,
}

impl Flaw {
    /// Whether it comes from how the column was saved, so that the other cells are in doubt too.
    pub fn is_of_the_column(self) -> bool {
        matches!(self, Self::Rounded | Self::Ambiguous)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Text => "is not a plain number",
            Self::Negative => "is negative",
            Self::TooLarge => "does not fit in 64 bits",
            Self::Rounded => {
                "has an exponent, so a spreadsheet has probably rounded it; save that column as text"
            }
            Self::Ambiguous => "may be a fraction or thousands; save that column without separators",
        })
    }
}

/// How one column writes its numbers. It settles the cells that are unclear alone.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Tells whether `1.250` is a fraction or thousands.
    decimal_mark: Option<char>,
    /// Whether some cell has more digits than rounding leaves, so that `1e+09` is short only for being round.
    keeps_all_digits: bool,
}

impl Style {
    /// Judges by some of the column's `cells`. The `usual_mark` holds if none of them shows its own.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone, usual_mark: Option<char>) -> Self {
        let mut numbers = cells.filter(|cell| is_numeric(cell)).map(Parts::of);
        Self {
            decimal_mark: numbers.clone().find_map(|parts| parts.decimal_mark()).or(usual_mark),
            keeps_all_digits: numbers.any(|parts| parts.digits() > ROUNDED_DIGITS),
        }
    }

    /// The cell in billionths, or `None` for a value that is missing.
    pub fn parse(self, cell: &str) -> Result<Option<u128>, Flaw> {
        if let Some(whole) = plain_number(cell).or_else(|| cell.parse().ok()) {
            return Ok(Some(u128::from(whole) * ONE));
        }
        if is_missing(cell) {
            return Ok(None);
        }
        if let Some(Ok(whole)) = cell.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16)) {
            return Ok(Some(u128::from(whole) * ONE));
        }
        if !is_numeric(cell) {
            let is_negative = cell.strip_prefix(['-', '−']).is_some_and(is_numeric);
            return Err(if is_negative { Flaw::Negative } else { Flaw::Text });
        }
        self.parse_decimal(cell).map(Some)
    }

    fn parse_decimal(self, cell: &str) -> Result<u128, Flaw> {
        let parts = Parts::of(cell);
        let exponent: i16 = parts.exponent.map_or(Ok(0), str::parse).map_err(|_| Flaw::Text)?;
        let mark = match parts.decimal_mark().or(self.decimal_mark) {
            Some(mark) => mark,
            None if parts.mantissa.contains(MARKS) && is_well_grouped(parts.mantissa) => {
                return Err(Flaw::Ambiguous);
            }
            None => '.',
        };
        let (whole, fraction) = parts.mantissa.split_once(mark).unwrap_or((parts.mantissa, ""));
        if !is_well_grouped(whole) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Flaw::Text);
        }
        // Spreadsheets write a capital E, and drop digits whatever the rest of the column is like.
        let lacks_digits = i64::from(exponent) > fraction.len() as i64;
        let is_only_round = !cell.contains('E') && (self.keeps_all_digits || exponent <= 5);
        if lacks_digits && !is_only_round {
            return Err(Flaw::Rounded);
        }
        in_billionths(whole, fraction, exponent).ok_or(Flaw::TooLarge)
    }
}

/// The number in a cell of 1 to 19 digits and nothing else, which nearly every cell is.
#[inline]
fn plain_number(cell: &str) -> Option<u64> {
    plain_number_in(cell.as_bytes(), 0..cell.len())
}

/// The same for a `cell` of a `line`. It takes eight digits at a time, and may look at the bytes after the cell to do so.
#[inline(always)]
pub fn plain_number_in(line: &[u8], cell: Range<usize>) -> Option<u64> {
    const MOST_DIGITS: usize = 19;
    const ZEROS: u64 = u64::from_le_bytes(*b"00000000");
    if !(1..=MOST_DIGITS).contains(&cell.len()) {
        return None;
    }
    let (leading, eights) = line.get(cell.clone())?.split_at((cell.len() - 1) % 8 + 1);
    let mut number = match line[cell.start..].first_chunk() {
        // The shift pushes out whatever follows the leading digits, and makes room for zeros before them.
        Some(&bytes) => {
            let padded = u64::from_le_bytes(bytes) << (64 - 8 * leading.len())
                | ZEROS.unbounded_shr(8 * leading.len() as u32);
            eight_digits(padded.to_le_bytes())?
        }
        None => leading
            .iter()
            .try_fold(0, |number, &byte| Some(number * 10 + u64::from(char::from(byte).to_digit(10)?)))?,
    };
    for &eight in eights.as_chunks().0 {
        number = number * 100_000_000 + eight_digits(eight)?;
    }
    Some(number)
}

/// Joins neighbouring digits into pairs, those into fours, and those into one number, each step with one multiplication.
#[inline]
fn eight_digits(bytes: [u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(bytes) ^ (u64::from(b'0') * EACH_BYTE);
    // A byte above 9 has a high bit set, either as it is or once 6 is added.
    if (digits | digits.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether the cell is made of nothing but what a number without a sign may have.
pub fn is_numeric(cell: &str) -> bool {
    if cell.bytes().all(|byte| byte.is_ascii_digit()) {
        return !cell.is_empty();
    }
    let Parts { mantissa, exponent } = Parts::of(cell);
    mantissa.strip_prefix(MARKS).unwrap_or(mantissa).starts_with(|c: char| c.is_ascii_digit())
        && mantissa.chars().all(|c| c.is_ascii_digit() || is_separator(c))
        && exponent.is_none_or(|exponent| exponent.parse::<i16>().is_ok())
}

/// A number's text on either side of its `e`.
#[derive(Clone, Copy)]
struct Parts<'a> {
    mantissa: &'a str,
    exponent: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(cell: &'a str) -> Self {
        match cell.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => Self { mantissa, exponent: Some(exponent) },
            None => Self { mantissa: cell, exponent: None },
        }
    }

    fn digits(self) -> usize {
        self.mantissa.bytes().filter(u8::is_ascii_digit).count()
    }

    /// The decimal mark, if this number alone shows which it is. `1,000,000` shows that it is the point.
    fn decimal_mark(self) -> Option<char> {
        let last = self.mantissa.chars().rfind(|c| MARKS.contains(c))?;
        let (before, _) = self.mantissa.rsplit_once(last)?;
        if before.contains(last) {
            return MARKS.into_iter().find(|&mark| mark != last && is_well_grouped(self.mantissa));
        }
        let may_be_thousands =
            self.exponent.is_none() && !before.contains(is_separator) && is_well_grouped(self.mantissa);
        (!may_be_thousands).then_some(last)
    }
}

fn is_separator(c: char) -> bool {
    MARKS.contains(&c) || GROUP_SEPARATORS.contains(&c)
}

/// Whether any separators stand between thousands.
fn is_well_grouped(whole: &str) -> bool {
    let Some((first, rest)) = whole.split_once(is_separator) else { return true };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(is_separator).all(|group| group.len() == 3)
}

/// Cuts off what is smaller than a billionth. `None` if the whole part does not fit in 64 bits.
fn in_billionths(whole: &str, fraction: &str, exponent: i16) -> Option<u128> {
    let whole_digits = whole.bytes().filter(u8::is_ascii_digit);
    let places = whole_digits.clone().count() as i64 + i64::from(exponent) + i64::from(ONE.ilog10());
    let digits = whole_digits.chain(fraction.bytes()).chain(std::iter::repeat(b'0'));
    let mut number: u128 = 0;
    for digit in digits.take(usize::try_from(places).unwrap_or(0)) {
        number = number.checked_mul(10)?.checked_add((digit - b'0').into())?;
    }
    (number / ONE <= u64::MAX.into()).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of a column's cells, in thousandths.
    fn first_of(column: &[&str]) -> Result<Option<u128>, Flaw> {
        let number = Style::of(column.iter().copied(), None).parse(column[0])?;
        Ok(number.map(|billionths| billionths / 1_000_000))
    }

    #[test]
    fn a_number_is_read_in_each_spelling_that_is_clear() {
        for cell in
            ["1250000", "1250000.0", "1,250,000", "1.250.000,00", "1 250 000", "1.250000E+06", "0x1312d0"]
        {
            assert_eq!(first_of(&[cell]), Ok(Some(1_250_000_000)), "{cell}");
        }
        assert_eq!(first_of(&["0,125"]), Ok(Some(125)));
        assert_eq!(first_of(&["1.5e-02"]), Ok(Some(15)));
        assert_eq!(first_of(&["undefined"]), Ok(None));
    }

    #[test]
    fn the_rest_of_its_column_settles_an_unclear_number() {
        assert_eq!(first_of(&["1.250"]), Err(Flaw::Ambiguous));
        assert_eq!(first_of(&["1.250", "1.000.000"]), Ok(Some(1_250_000)));
        assert_eq!(first_of(&["1.250", "0.125"]), Ok(Some(1250)));
        assert_eq!(first_of(&["1.25e+09", "1.25001e+09"]), Err(Flaw::Rounded));
        assert_eq!(first_of(&["1.25E+09", "1250000001"]), Err(Flaw::Rounded));
        assert_eq!(first_of(&["1.25e+09", "1.250000001e+09"]), Ok(Some(1_250_000_000_000)));
    }

    #[test]
    fn a_plain_number_is_what_the_standard_parser_makes_of_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..22).cycle().take(20_000) {
            let character =
                |_| if random.u8(..40) == 0 { random.char('\0'..'\u{100}') } else { random.digit(10) };
            let cell: String = (0..length).map(character).collect();
            let is_plain = cell.len() < 20 && !cell.starts_with('+');
            assert_eq!(plain_number(&cell), cell.parse().ok().filter(|_| is_plain), "{cell:?}");
            let line = format!("9{cell}{}", "9".repeat(random.usize(..9)));
            assert_eq!(plain_number_in(line.as_bytes(), 1..1 + cell.len()), plain_number(&cell), "{line:?}");
        }
    }

    #[test]
    fn what_is_no_count_says_why() {
        assert_eq!(first_of(&["-1"]), Err(Flaw::Negative));
        assert_eq!(first_of(&["18446744073709551616"]), Err(Flaw::TooLarge));
        for cell in ["1.2 GB", "10.0.0.1", "12 34", "1e"] {
            assert_eq!(first_of(&[cell]), Err(Flaw::Text), "{cell}");
        }
    }
}
