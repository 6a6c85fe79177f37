//! Types of record, and their bytes: the fields in order, with no padding, in the host's byte order.

use std::ffi::CStr;

/// The library's buffer has 60,000 bytes, its own notes included, and is sent when it is full. A batch that stays below
/// this leaves whole or not at all.
pub const MOST_BATCH_BYTES: usize = 48_000;

/// What a field holds.
#[derive(Clone, Copy)]
pub enum Form {
    /// An unsigned 64-bit number.
    Whole,
    /// A 64-bit float.
    Real,
    /// Text in so many bytes, which include the NUL at its end.
    Text(u16),
}

impl Form {
    /// The library's name for the type of its elements.
    pub(crate) fn type_name(self) -> &'static CStr {
        match self {
            Self::Whole => c"uint64_t",
            Self::Real => c"double",
            Self::Text(_) => c"char",
        }
    }

    pub(crate) fn elements(self) -> u16 {
        if let Self::Text(bytes) = self { bytes } else { 1 }
    }

    const fn bytes(self) -> usize {
        if let Self::Text(bytes) = self { bytes as usize } else { size_of::<u64>() }
    }
}

/// One field of a [`RecordType`].
pub struct Field {
    pub(crate) name: &'static CStr,
    pub(crate) form: Form,
    pub(crate) description: &'static CStr,
}

impl Field {
    /// The service shows the name and the description.
    pub const fn new(name: &'static CStr, form: Form, description: &'static CStr) -> Self {
        Self { name, form, description }
    }
}

/// A value for a field of the same [`Form`].
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    /// A whole number.
    Whole(u64),
    /// A float.
    Real(f64),
    /// Text, which is cut to the characters that fit.
    Text(&'a str),
}

/// The fields that all records of one kind have.
pub struct RecordType {
    /// No other type of the schema has it.
    pub name: &'static CStr,
    /// There is at least one.
    pub fields: &'static [Field],
}

impl RecordType {
    pub(crate) const fn bytes(&self) -> usize {
        let (mut bytes, mut index) = (0, 0);
        while index < self.fields.len() {
            bytes += self.fields[index].form.bytes();
            index += 1;
        }
        bytes
    }

    /// How many records a batch may have.
    pub const fn most_at_once(&self) -> usize {
        MOST_BATCH_BYTES / self.bytes()
    }

    /// One record, from a cell for each field.
    pub fn pack(&self, cells: &[Cell]) -> Vec<u8> {
        let mut record = Vec::with_capacity(self.bytes());
        for (field, cell) in self.fields.iter().zip(cells) {
            let end = record.len() + field.form.bytes();
            match cell {
                Cell::Whole(whole) => record.extend(whole.to_ne_bytes()),
                Cell::Real(real) => record.extend(real.to_ne_bytes()),
                Cell::Text(text) => {
                    let fitting = &text[..text.floor_char_boundary(field.form.bytes().saturating_sub(1))];
                    record.extend(fitting.replace('\0', " ").bytes());
                }
            }
            record.resize(end, 0);
        }
        record
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters_and_always_ends_in_a_nul() {
        const TYPE: RecordType = RecordType {
            name: c"type",
            fields: &[Field::new(c"text", Form::Text(5), c""), Field::new(c"number", Form::Whole, c"")],
        };
        for (text, wanted) in [("abcdef", b"abcd\0"), ("abcé", b"abc\0\0"), ("a\0b", b"a b\0\0")] {
            let record = TYPE.pack(&[Cell::Text(text), Cell::Whole(7)]);
            assert_eq!(record, [&wanted[..], &7u64.to_ne_bytes()].concat());
        }
    }
}
