//! LEB128 numbers, and a cursor that never reads past its bytes.

pub(crate) const MAX_BYTES: usize = 10;

/// Returns its length.
#[inline]
pub(crate) fn write(out: &mut [u8], mut number: u64) -> usize {
    let mut last = 0;
    while number >= 0x80 {
        out[last] = number as u8 | 0x80;
        (number, last) = (number >> 7, last + 1);
    }
    out[last] = number as u8;
    last + 1
}

pub(crate) fn put(out: &mut impl Extend<u8>, number: u64) {
    let mut bytes = [0; MAX_BYTES];
    let length = write(&mut bytes, number);
    out.extend(bytes[..length].iter().copied());
}

/// Keeps numbers near zero short, whatever their sign.
pub(crate) fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    pub fn signed(&mut self) -> Option<i64> {
        self.number().map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
    }

    pub fn small<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.number()?.try_into().ok()
    }
}
