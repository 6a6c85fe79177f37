//! Patterns in which `*` stands for any text. Every other character is itself, since drivers' names have brackets.

use glob::Pattern;

/// Whether `text` has a star.
pub fn is_pattern(text: &str) -> bool {
    text.contains('*')
}

/// The pattern as the `glob` crate takes it.
pub(crate) fn as_glob(pattern: &str) -> String {
    let mut glob = pattern.split('*').map(Pattern::escape).collect::<Vec<_>>().join("*");
    // To that crate, two stars together mean something else than one.
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }
    glob
}

/// Whether all of `name` matches.
pub fn matches(pattern: &str, name: &str) -> bool {
    Pattern::new(&as_glob(pattern)).is_ok_and(|pattern| pattern.matches(name))
}

/// The part of a matching `name` from the first star to the last.
pub(crate) fn stem<'a>(pattern: &str, name: &'a str) -> &'a str {
    let start = pattern.split('*').next().unwrap_or_default();
    let end = pattern.rsplit('*').next().unwrap_or_default();
    name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)).unwrap_or(name)
}
