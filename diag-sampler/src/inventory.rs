//! What a device has of the counters that a rules file names: the matches of a pattern, and the ones that it lacks.

use crate::catalogue::CounterId;
use crate::linux;
use crate::mend::Column;
use crate::selection::Selection;
use crate::source::SourceError;
use crate::sources::{NamedDevice, OpenRequest, doca};
use crate::wildcard;

/// A counter that a pattern stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// Its ID, as a user would write it.
    pub id: String,
    /// That without its prefix.
    pub name: String,
    /// The part of that which the stars stand for.
    pub stem: String,
}

/// The counters of `device` that match `pattern`. Hardware counters are not asked for here, so see [`lacking`].
pub fn matches(pattern: &CounterId, device: &str) -> Vec<Match> {
    let source = pattern.source();
    let names: Vec<String> = if source.is_hardware() {
        doca::expand(pattern.name())
    } else if source.prefix == Some("file") {
        let paths = glob::glob(&wildcard::as_glob(pattern.name())).into_iter().flatten().flatten();
        paths.map(|path| path.display().to_string()).collect()
    } else {
        let linux = linux::find(device).unwrap_or_default();
        let listing = (source.list)(Some(NamedDevice { name: device, linux: &linux, reads_each: true }));
        let present = listing.counters.into_iter().filter(|counter| counter.available != Some(false));
        return matches_among(pattern, present.map(|counter| counter.name));
    };
    names.into_iter().map(|name| match_of(pattern, name)).collect()
}

/// Those of `names`, which have no prefix, that match `pattern`. Arguments after it go to each match.
pub fn matches_among(pattern: &CounterId, names: impl IntoIterator<Item = String>) -> Vec<Match> {
    let text = pattern.name();
    let (head, arguments) =
        text.split_at([":port=", ":dpn="].iter().find_map(|it| text.find(it)).unwrap_or(text.len()));
    let matching = names.into_iter().filter(|name| wildcard::matches(head, name));
    matching.map(|name| match_of(pattern, name + arguments)).collect()
}

fn match_of(pattern: &CounterId, name: String) -> Match {
    let id = pattern.source().prefix.map_or_else(|| name.clone(), |prefix| format!("{prefix}:{name}"));
    Match { id, stem: wildcard::stem(pattern.name(), &name).to_owned(), name }
}

/// For each of `ids`, which are of one source, why the device lacks it, if it does.
///
/// `None` for the hardware counters of a device that is busy or failing. Of any other source, such a device lacks
/// nothing as far as this can tell, and opening it will say what is wrong.
pub fn lacking(ids: &[CounterId], request: &OpenRequest) -> Option<Vec<Option<String>>> {
    if ids.first().is_some_and(CounterId::is_hardware) {
        let names: Vec<&str> = ids.iter().map(CounterId::name).collect();
        let refusal = |has: bool| (!has).then(|| "the device does not support it".to_owned());
        return match doca::has_each(&names, request) {
            Ok(has_each) => Some(has_each.into_iter().map(refusal).collect()),
            Err(error) => Some(vec![Some(cause_of_lack(error)?); ids.len()]),
        };
    }
    if refusal_of(ids, request).is_none() {
        return Some(vec![None; ids.len()]);
    }
    Some(ids.iter().map(|id| refusal_of(std::slice::from_ref(id), request)).collect())
}

fn refusal_of(ids: &[CounterId], request: &OpenRequest) -> Option<String> {
    let ids: Vec<String> = ids.iter().map(CounterId::to_string).collect();
    let selection = Selection::new(ids.iter().map(|id| Column { id, is_total: false, bits: None })).ok()?;
    let cause = cause_of_lack(selection.open(request).err()?)?;
    // The caller names the counter, so that it can name many that are lacking for one cause.
    Some(cause.strip_prefix(&format!("cannot read {}: ", ids.first()?)).unwrap_or(&cause).to_owned())
}

fn cause_of_lack(error: SourceError) -> Option<String> {
    match error {
        SourceError::InUse(_) | SourceError::Failed(_) => None,
        SourceError::NoDevice(_) => Some("that source does not see the device".to_owned()),
        lack => Some(lack.to_string()),
    }
}
