//! Finds where thresholds stand in a rules file's text, so that a tool can change them and nothing else.

use std::ops::Range;

use serde_json::value::RawValue;

use super::findings::Findings;
use super::json::Field;

/// For each rule of a valid file, the bytes of `text` that hold its first condition's `comparison_value`.
/// A `changed` need not have one.
pub fn threshold_places(text: &str) -> Vec<Option<Range<usize>>> {
    // Stripping puts blanks in the place of comments, so everything else keeps its offset.
    let mut json = text.to_owned();
    let _ = json_strip_comments::strip(&mut json);
    let Ok(top) = serde_json::from_str::<&RawValue>(&json) else { return Vec::new() };
    let rules = member(&Field::top(top), "rules").map(|list| entries(&list)).unwrap_or_default();
    rules.iter().map(|rule| Some(first_threshold(rule)?.place_in(&json))).collect()
}

fn first_threshold<'a>(rule: &Field<'a>) -> Option<Field<'a>> {
    match member(rule, "all_of") {
        Some(list) => member(entries(&list).first()?, "comparison_value"),
        None => member(rule, "comparison_value"),
    }
}

fn member<'a>(object: &Field<'a>, key: &'static str) -> Option<Field<'a>> {
    object.object(&[key], &mut Findings::default())?.get(key)
}

fn entries<'a>(list: &Field<'a>) -> Vec<Field<'a>> {
    list.list(usize::MAX, "entries", &mut Findings::default()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_with_no_threshold_hides_none_of_those_after_it() {
        let text = r#"{"rules": [{"comparison_type": "changed"}, {"comparison_value": 900}]}"#;
        let found: Vec<Option<&str>> =
            threshold_places(text).into_iter().map(|place| text.get(place?)).collect();
        assert_eq!(found, [None, Some("900")]);
    }
}
