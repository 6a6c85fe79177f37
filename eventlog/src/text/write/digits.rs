//! Prints the numbers of one column in decimal. This is most of the text log's cost, so it has two tricks.
//!
//! Digits are made four at a time, from a table. And from one row to the next a counter seldom changes above
//! its last eight digits, so the *leading* digits are kept as text, and made again only when they change:
//!
//! ```text
//! number          leading   last eight
//! 123499990000    1234      9999 0000    the leading digits are made
//! 123499995000    1234      9999 5000    they are copied
//! 123500000000    1235      0000 0000    they are made again
//! ```

/// The least number that has more than eight digits.
const EIGHT_DIGITS: u64 = 100_000_000;
/// The least number that has more than four digits.
const FOUR_DIGITS: u32 = 10_000;
/// Room for the leading digits, of which there are at most 12. One vector store copies it all.
const LEADING_BYTES: usize = 16;

/// The text of 0000 to 9999, each as a little-endian word, so that its first digit is its lowest byte.
static TEXT_OF_FOUR: [u32; FOUR_DIGITS as usize] = {
    let mut table = [0; FOUR_DIGITS as usize];
    let mut n = 0;
    while n < table.len() {
        let digits = [digit(n / 1000), digit(n / 100), digit(n / 10), digit(n)];
        table[n] = u32::from_le_bytes(digits);
        n += 1;
    }
    table
};

/// The character of the last digit of `number`.
const fn digit(number: usize) -> u8 {
    b'0' + (number % 10) as u8
}

/// The text of a number below [`EIGHT_DIGITS`], with zeros in front, as a little-endian word.
#[inline(always)]
fn text_of_eight(number: u32) -> u64 {
    // The bound changes nothing, but it spares the look-ups a bounds check.
    let number = number.min(EIGHT_DIGITS as u32 - 1);
    let first_four = TEXT_OF_FOUR[(number / FOUR_DIGITS) as usize];
    let last_four = TEXT_OF_FOUR[(number % FOUR_DIGITS) as usize];
    u64::from(first_four) | (u64::from(last_four) << 32)
}

/// Writes a number below [`EIGHT_DIGITS`] without zeros in front, and returns its length. It always
/// overwrites 8 bytes.
#[inline(always)]
fn put_short(out: &mut [u8], number: u32) -> usize {
    /// A bit in the last digit's byte, which keeps that digit even if it is a zero.
    const KEEP_LAST_DIGIT: u64 = 1 << 56;

    let text = text_of_eight(number);
    // This makes each '0' a zero byte, so that those in front are the word's trailing zeros.
    let digits = text ^ u64::from_le_bytes(*b"00000000");
    let zeros_in_front = (digits | KEEP_LAST_DIGIT).trailing_zeros() / 8;
    out[..8].copy_from_slice(&(text >> (8 * zeros_in_front)).to_le_bytes());
    8 - zeros_in_front as usize
}

/// Prints one column's numbers, and remembers the leading digits of the latest that had any.
#[derive(Clone, Copy, Default)]
pub(super) struct ColumnPrinter {
    /// The number that the leading digits stand for: they, followed by eight zeros.
    base: u64,
    leading_text: [u8; LEADING_BYTES],
    leading_length: u8,
}

impl ColumnPrinter {
    /// Writes `number` at the start of `out`, and returns its length. It may overwrite up to 24 bytes.
    #[inline(always)]
    pub fn put(&mut self, out: &mut [u8], number: u64) -> usize {
        // Most counters count errors, and have never had one.
        if number == 0 {
            out[0] = b'0';
            return 1;
        }
        if number < EIGHT_DIGITS {
            return put_short(out, number as u32);
        }
        if number.checked_sub(self.base).is_none_or(|rest| rest >= EIGHT_DIGITS) {
            self.set_leading(number / EIGHT_DIGITS);
        }
        // The remainder changes nothing, but it spares the second store a bounds check.
        let length = usize::from(self.leading_length) % LEADING_BYTES;
        out[..LEADING_BYTES].copy_from_slice(&self.leading_text);
        let last_eight = text_of_eight((number - self.base) as u32);
        out[length..length + 8].copy_from_slice(&last_eight.to_le_bytes());
        length + 8
    }

    #[inline(never)]
    fn set_leading(&mut self, leading: u64) {
        let mut buffer = itoa::Buffer::new();
        let text = buffer.format(leading).as_bytes();
        self.leading_text[..text.len()].copy_from_slice(text);
        self.leading_length = text.len() as u8;
        self.base = leading * EIGHT_DIGITS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_agree_with_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        let edges = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]).chain([u64::MAX]);
        let every_table_entry = (0..10_000).flat_map(|n| [n, n * 10_001, n * 1_000_003]);
        let random = (0..100_000).map(|_| rng.u64(..) >> rng.u8(..64));

        let mut column = ColumnPrinter::default();
        for number in edges.chain(every_table_entry).chain(random) {
            let mut out = [0; 24];
            let length = column.put(&mut out, number);
            assert_eq!(&out[..length], number.to_string().as_bytes());
        }
    }
}
