//! The rules file, and the evaluator that turns rows into begin and end transitions.
//!
//! [`RuleSet::parse`] checks every limit before it builds anything and lists every fault that it finds.
//! An [`Evaluator`] takes all its memory in [`Evaluator::new`]. After that it never allocates, has no I/O,
//! clock or thread, and gives the same transitions however the rows are split into blocks.
//!
//! A file describes any device. [`RuleSet::fitted`] makes it one device's, and [`RuleSet::split`] divides that
//! into *tracks*, each with one period.
//!
//! A *row* is one sample of every counter, laid out as [`traceback_rows`] says. A reader that has rows and no
//! evaluator can ask what a condition compared with [`Condition::measure_newest`].
//!
//! This crate is a part of `traceback-engine`, which is the API to write programs against.

mod evaluator;
mod file;
mod fit;
mod model;
#[cfg(feature = "plain-model")]
pub mod plain;
mod rate;
mod split;
mod transition;
mod window;
pub mod words;

pub use evaluator::{Backend, Block, Evaluator, Lack, Sight};
pub use file::{
    Columns, Context, FileError, MAX_FILE_BYTES, Options, PeriodOf, Refusal, SuppliedColumn, decode_text,
    threshold_places,
};
pub use fit::{Fit, Match};
pub use model::{
    Awaited, Condition, Counter, Derived, Join, Kind, Origin, Pace, Quotient, Rule, RuleSet, Test,
};
pub use rate::Rate;
pub use transition::{Measure, Transition};
pub use window::History;
