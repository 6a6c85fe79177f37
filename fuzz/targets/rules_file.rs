//! Any bytes are a rules file or a refusal, and neither can carry a control character to a terminal.
#![no_main]

use traceback_columns::look_up;
use traceback_rows::Layout;
use traceback_rules::{Backend, Context, Evaluator, RuleSet};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let context = Context { resolve: &look_up, options: Default::default() };
    let said = match RuleSet::parse_named(bytes, "fuzz", context) {
        Ok(set) => {
            for track in set.split("p0") {
                Evaluator::new(&track, Layout::masked(track.counters.len()), Backend::best());
            }
            let text = traceback_rules::decode_text(bytes);
            let places = traceback_rules::threshold_places(&text);
            assert_eq!(places.len(), set.rules.len());
            assert!(places.into_iter().flatten().all(|place| text.get(place).is_some()));
            set.rules.iter().map(|rule| set.describe(rule)).chain(set.warnings.clone()).collect()
        }
        Err(refusal) => refusal.to_string().replace('\n', ""),
    };
    assert!(!said.contains(char::is_control), "{said:?}");
});
