//! What the caller tells the reader of a rules file, which itself knows nothing of devices or flags.

use crate::Counter;

/// A column that comes from outside the rules file, as its own file spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SuppliedColumn {
    /// The user's name for it.
    pub name: String,
    /// Its `data_id`.
    pub id: String,
}

/// Supplied columns, or why they could not be read.
pub type Columns = Result<Vec<SuppliedColumn>, String>;

/// What the reader of a rules file needs to be told.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Looks up a `data_id`. The counter's name is its default, or empty if it has none, as for a numeric ID.
    /// An error continues a sentence that begins with the ID.
    pub resolve: &'a dyn Fn(&str) -> Result<Counter, String>,
    /// What the program's flags add.
    pub options: Options<'a>,
}

/// See [`Options::period_of`].
pub type PeriodOf<'a> = &'a dyn Fn(&Counter) -> Option<u64>;

/// Departures from the file as it stands.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Replaces the file's period, so that its durations and rates suit data that was sampled otherwise.
    pub period_ns: Option<u64>,
    /// Supplies the columns where the file has none.
    pub columns: Option<&'a dyn Fn() -> Columns>,
    /// Gives the period of a column that states none, in place of its source's default. `None` from it is the
    /// file's period. This is for samples that no source of ours takes, such as an application's or a table's.
    pub period_of: Option<PeriodOf<'a>>,
    /// Whether the file may have no `rules` key.
    pub rules_optional: bool,
}
