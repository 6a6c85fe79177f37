//! Finds the column that a rule means by a `data_id` or a `per`, which may be an ID or a column's name.

use std::collections::HashMap;

use super::context::Context;
use super::counters::EXAMPLE_ID;
use super::findings::Findings;
use super::json::Object;
use crate::words::nearest;
use crate::{Counter, Derived, RuleSet};

pub(super) struct ColumnFinder<'a> {
    counters: &'a [Counter],
    context: Context<'a>,
    /// The first column that has each ID.
    by_id: HashMap<&'a str, usize>,
    by_name: HashMap<&'a str, Named>,
    /// If so, the column that a rule cannot find may be a faulty one, and the rule is not blamed.
    counters_have_faults: bool,
}

/// What a name stands for.
#[derive(Clone, Copy)]
enum Named {
    /// The first of the columns with this name, which all have one ID.
    Column(usize),
    /// Columns with different IDs share the name.
    Ambiguous,
}

impl<'a> ColumnFinder<'a> {
    pub fn new(counters: &'a [Counter], context: Context<'a>, counters_have_faults: bool) -> Self {
        let mut by_id = HashMap::new();
        let mut by_name = HashMap::new();
        for (column, counter) in counters.iter().enumerate() {
            by_id.entry(counter.id.as_str()).or_insert(column);
            let named = by_name.entry(counter.name.as_str()).or_insert(Named::Column(column));
            if let Named::Column(first) = *named
                && counters[first].id != counter.id
            {
                *named = Named::Ambiguous;
            }
        }
        Self { counters, context, by_id, by_name, counters_have_faults }
    }

    /// The derived counter of `set` that the `data_id` of `object` names, unless a column has that name.
    pub fn find_derived<'s>(&self, set: &'s RuleSet, object: &Object) -> Option<&'s Derived> {
        let typed = object.get("data_id")?.text();
        if set.derived.is_empty() || self.by_name.contains_key(typed.trim()) {
            return None;
        }
        let id = (self.context.resolve)(typed.trim()).ok().map(|known| known.id);
        set.derived.iter().find(|derived| derived.name == typed.trim() || Some(&derived.id) == id.as_ref())
    }

    /// The column that the required `key` of `object` names.
    pub fn find(&self, object: &Object, key: &str, findings: &mut Findings) -> Option<usize> {
        let field = object.require(key, EXAMPLE_ID, findings)?;
        let typed = field.id(findings)?;
        let known = (self.context.resolve)(&typed).ok();
        let is_numeric_id = known.as_ref().is_some_and(|counter| counter.name.is_empty());
        let with_id = known.and_then(|counter| self.by_id.get(counter.id.as_str()).copied());
        // A column's own name outranks a name from the catalogue, but not a numeric ID.
        if is_numeric_id && with_id.is_some() {
            return with_id;
        }
        match self.by_name.get(typed.as_str()) {
            Some(&Named::Column(column)) => Some(column),
            Some(Named::Ambiguous) => field.refuse("names more than one column; use the ID", findings),
            None if with_id.is_some() => with_id,
            None if self.counters_have_faults => None,
            None if is_numeric_id => field.refuse("is not one of data-ids; add it there", findings),
            None => {
                let names = self.counters.iter().map(|counter| counter.name.as_str());
                let near = nearest(&typed, names).unwrap_or_default();
                field.refuse(
                    format!("is not one of data-ids; add it there, or did you mean \"{near}\"?"),
                    findings,
                )
            }
        }
    }
}
