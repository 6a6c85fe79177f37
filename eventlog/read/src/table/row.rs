//! One line of a table, as cells of text.

use super::cells::Cells;

#[derive(Clone, Default)]
pub struct Row {
    pub cells: Cells,
    /// The line of the file on which it starts, from 1.
    pub line: u64,
    /// Whether it is the file's last line and has no line end, so that its last cell may be cut short.
    pub is_unfinished: bool,
    /// Its time, once the table's clock has read that.
    pub time_ns: u64,
}

impl Row {
    /// A cell's text, which is empty past the row's end.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        bare(self.cells.get(column).unwrap_or(""))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(bare)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn filled_cells(&self) -> usize {
        self.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn is_comment(&self) -> bool {
        self.cell(0).starts_with('#')
    }

    /// The row as column names, which some programs write as a comment.
    pub fn to_names(&self, delimiter: u8) -> Self {
        let first = self.cell(0).trim_start_matches('#').trim_start();
        // Where spaces are the delimiter, the comment's mark may be a cell of its own.
        let first = (delimiter != b' ' || !first.is_empty()).then_some(first);
        Self {
            cells: first.into_iter().chain(self.iter().skip(1)).collect(),
            line: self.line,
            ..Self::default()
        }
    }

    /// Makes a run of spaces count as one delimiter.
    pub fn drop_empty_cells(&mut self) {
        self.cells = self.cells.iter().filter(|cell| !cell.is_empty()).collect();
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        const BOOKKEEPING_BYTES: usize = 192;
        BOOKKEEPING_BYTES + 2 * (self.cells.text_bytes() + self.len() * size_of::<usize>())
    }

    /// Says where a cell is and what it holds, as the start of a sentence.
    pub fn quote(&self, names: &Self, column: usize) -> String {
        let text = self.cell(column);
        match names.cell(column) {
            "" => format!("line {}, column {}: \"{text:.60}\"", self.line, column + 1),
            name => format!("line {}, column {name:.60}: \"{text:.60}\"", self.line),
        }
    }
}

/// Takes off spaces, the quotes of `a, "b"`, the marks of a spreadsheet's text (`'1`, `="1"`), and the byte
/// order mark that `cat` leaves between two files.
#[inline]
fn bare(text: &str) -> &str {
    // Nearly every cell is a plain number, which has nothing to take off.
    let ends = [text.as_bytes().first(), text.as_bytes().last()];
    if ends.iter().all(|end| end.is_some_and(u8::is_ascii_digit)) { text } else { without_marks(text) }
}

fn without_marks(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}').trim();
    let unquoted =
        text.strip_prefix('"').or(text.strip_prefix("=\"")).and_then(|text| text.strip_suffix('"'));
    let text = unquoted.unwrap_or(text);
    text.strip_prefix('\'').map_or(text, |text| text.strip_suffix('\'').unwrap_or(text))
}
