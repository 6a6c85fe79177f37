//! Plays `inc_gt` and `changed`, the tests whose verdict on a row depends on the rows before.
//!
//! A row's *step* is how far its value is above a *base*. A step that reaches the threshold is a match, and
//! the base moves to that value. The base also follows a value that falls below it, as after a reset.
//!
//! For `changed`, the base is simply the value before, and what is measured is the new value.

use std::hint::select_unpredictable;

use traceback_rows::value_word;

use super::chunk::{CHUNK_ROWS, Chunk};
use super::sets::RowSet;
use crate::{Condition, Test};

pub(super) struct Steps {
    /// It is `None` until the first row that has a value.
    pub base: Option<u64>,
    /// The step of each row of the chunk last played. It is empty for a condition with another test.
    sizes: Vec<u64>,
}

impl Steps {
    pub fn new(test: Test) -> Self {
        let rows = if matches!(test, Test::Step | Test::Changed) { CHUNK_ROWS } else { 0 };
        Self { base: None, sizes: vec![0; rows] }
    }

    /// Takes the steps of the `known` rows in order, and returns those that match.
    pub fn play(&mut self, condition: &Condition, chunk: &Chunk, known: RowSet) -> RowSet {
        let Condition { column, threshold, .. } = *condition;
        let value_of = |row: usize| chunk.row(row)[value_word(column)];
        let Some(first) = known.first() else { return RowSet::EMPTY };
        let mut base = self.base.unwrap_or_else(|| value_of(first));
        let mut matched = RowSet::EMPTY;
        // On a busy counter the matches follow no pattern, so this loop has no branch on them.
        for row in known {
            let value = value_of(row);
            let (step, fell) = value.overflowing_sub(base);
            let reached = step >= threshold;
            matched.insert_if(row, reached & !fell);
            base = select_unpredictable(reached | fell, value, base);
            self.sizes[row] = step;
        }
        self.base = Some(base);
        matched
    }

    /// Takes the `known` rows in order, and returns those whose value is not that of the one before.
    pub fn play_changes(&mut self, column: usize, chunk: &Chunk, known: RowSet) -> RowSet {
        let mut matched = RowSet::EMPTY;
        for row in known {
            let value = chunk.row(row)[value_word(column)];
            matched.insert_if(row, self.base.is_some_and(|base| base != value));
            self.base = Some(value);
            self.sizes[row] = value;
        }
        matched
    }

    /// The step of a `row` that matched.
    pub fn size(&self, row: usize) -> u64 {
        self.sizes[row]
    }

    /// The rows whose step is above `bound`. Only the answers for rows that matched mean anything.
    pub fn above(&self, bound: u64) -> RowSet {
        RowSet::matching(self.sizes.iter(), |&step| step > bound)
    }
}
