//! Rules files as people write them, and the refusals.

use traceback_rules::{Context, Counter, FileError, Kind, Refusal, RuleSet, Test};

fn resolve(id: &str) -> Result<Counter, String> {
    let number =
        u64::from_str_radix(id.to_lowercase().trim_start_matches("0x"), 16).map_err(|_| "is unknown")?;
    let (kind, unit) = match number {
        1 => (Some(Kind::Counter), Some("bytes")),
        2 => (Some(Kind::Counter), Some("packets")),
        3 => (Some(Kind::Gauge), Some("ns")),
        _ => (None, None),
    };
    Ok(Counter {
        name: String::new(),
        id: format!("{number:#x}"),
        kind,
        unit: unit.map(Into::into),
        bits: None,
        ..Default::default()
    })
}

fn parse(text: impl AsRef<[u8]>) -> Result<RuleSet, Refusal> {
    RuleSet::parse(text.as_ref(), Context { resolve: &resolve, options: Default::default() })
}

fn with_rule(fields: &str) -> String {
    format!(
        r#"{{"diag_sample_period_ns": 100000, "sample_history_depth": 1000,
        "data-ids": [{{"name": "rx", "data_id": "0x1"}}, {{"name": "packets", "data_id": "0x2"}},
                     {{"name": "latency", "data_id": "0x3"}}, {{"name": "odd", "data_id": "0x4"}}],
        "rules": [{{"name": "burst", {fields}}}]}}"#
    )
}

fn threshold(column: &str, kind: &str, value: &str) -> Result<u64, String> {
    let fields =
        format!(r#""data_id": "{column}", "comparison_type": "{kind}", "comparison_value": {value}"#);
    parse(with_rule(&fields))
        .map(|set| set.rules[0].conditions[0].threshold)
        .map_err(|refusal| refusal.to_string())
}

const PLAIN: &str = r#""data_id": "0x1", "comparison_type": "dt_gt", "comparison_value": 1000"#;

#[test]
fn a_file_as_people_save_it_means_the_same_as_a_clean_one() {
    let clean = with_rule(PLAIN);
    let loose = r#"/* a
        comment */ "Data_ID ": "0X01", "comparison_type": " Differential_Greater_Than ", // why
        "comparison_value": " 1e3 ","#;
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        with_rule(loose).into_bytes(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n").replace("data-ids", "DATA_IDS")).into_bytes(),
        [b"// caf\xe9\n", clean.as_bytes()].concat(),
        utf16,
    ];
    for variant in variants {
        assert_eq!(parse(variant).unwrap(), parse(&clean).unwrap());
    }
}

#[test]
fn thresholds_are_exact_over_the_whole_range() {
    for (typed, value) in [
        ("18446744073709551615", u64::MAX),
        ("1.8446744073709551615e19", u64::MAX),
        ("9007199254740993", 9_007_199_254_740_993),
        ("1000.0", 1000),
        ("\"0x1E\"", 30),
        ("0e99", 0),
    ] {
        assert_eq!(threshold("rx", "gt", typed), Ok(value));
    }
    for (typed, cause) in [
        ("18446744073709551616", "too large"),
        ("1e400", "too large"),
        ("-5", "negative"),
        ("1.5", "fraction"),
        ("1e-400", "fraction"),
        ("\"1,000\"", "not a number"),
        ("true", "not a number"),
    ] {
        let refusal = threshold("rx", "gt", typed).unwrap_err();
        assert!(refusal.starts_with("rules[0].comparison_value (rule \"burst\")"), "{refusal}");
        assert!(refusal.contains(typed) && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn rates_convert_over_the_window() {
    for (column, kind, typed, rise) in [
        ("rx", "dt_gt", "80Gbit/s", 1_000_000_000),
        ("rx", "dt_gt", "80 gbps", 1_000_000_000),
        ("rx", "dt_gt", "80Gb/s", 1_000_000_000),
        ("rx", "dt_gt", "1.5GB/s", 150_000_000),
        ("rx", "dt_gt", "10MiB/s", 1_048_576),
        ("packets", "dt_gt", "5000/s", 500),
        ("packets", "dt_gt", "2Mpps", 200_000),
        ("packets", "dt_gt", "15/s", 1),
        ("packets", "dt_lt", "15/s", 2),
    ] {
        assert_eq!(threshold(column, kind, &format!("\"{typed}\"")), Ok(rise), "{typed}");
    }
    for (column, kind, typed, cause) in [
        ("packets", "dt_gt", "80Gbit/s", "counts packets"),
        ("odd", "dt_gt", "80Gbit/s", "not known"),
        ("latency", "dt_gt", "5/s", "gauge"),
        ("rx", "dt_gt", "80gb/s", "bits or bytes"),
        ("rx", "dt_gt", "80G", "unknown unit"),
        ("rx", "gt", "80Gbit/s", "only dt_gt and dt_lt"),
    ] {
        let refusal = threshold(column, kind, &format!("\"{typed}\"")).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn runs_default_to_the_depth_or_the_window() {
    for (kind, more, wanted) in [
        ("gt", "", (1000, 1000, 0)),
        ("dt_lt", "", (1, 1000, 0)),
        ("inc_gt", "", (1, 1, 0)),
        ("gt", r#""window": 7,"#, (7, 7, 0)),
        ("dt_gt", r#""window": "1ms","#, (1, 10, 0)),
        ("dt_gt", r#""begin_after": "0.25 ms", "end_after": "3", "cooldown": "1s","#, (3, 3, 10_000)),
    ] {
        let fields = format!(r#"{more} "data_id": "rx", "comparison_type": "{kind}", "comparison_value": 1"#);
        let rule = parse(with_rule(&fields)).unwrap().rules.remove(0);
        assert_eq!((rule.begin_after, rule.end_after, rule.cooldown), wanted, "{fields}");
    }
    let refusal = parse(with_rule(&format!(r#"{PLAIN}, "window": "1s""#))).unwrap_err();
    assert!(refusal.to_string().contains("more than sample_history_depth (1000)"), "{refusal}");
}

#[test]
fn all_of_and_ratios_load_and_read_as_words() {
    let set = parse(with_rule(
        r#""window": "2ms", "all_of": [
            {"data_id": "rx", "comparison_type": "dt_lt", "comparison_value": "8Gbit/s"},
            {"data_id": "odd", "per": "packets", "comparison_type": "ratio_gt", "comparison_value": "2.5%", "window": 5}]"#,
    ))
    .unwrap();
    let ratio = set.rules[0].conditions[1];
    assert_eq!(
        (ratio.test, ratio.threshold),
        (Test::RatioAbove { window: 5, per: 1, min_per: 1, scale: 1000 }, 25)
    );
    assert_eq!(
        set.describe(&set.rules[0]),
        "begins when rx rises slower than 8 Gbit/s over 2 ms and odd per packets is above 0.025 over 500 us; \
         ends after 2 ms without a match"
    );
}

#[test]
fn a_refusal_lists_every_fault_and_the_unknown_keys() {
    let fields = r#""data_id": "pakets", "comparison_type": "gte", "comparison_valeu": 1"#;
    let refusal = parse(with_rule(fields).replace("100000", "0")).unwrap_err();
    let starts = [
        "diag_sample_period_ns: 0",
        "rules[0].data_id",
        "rules[0].comparison_type",
        "rules[0].comparison_value",
    ];
    assert_eq!(refusal.faults.len(), starts.len(), "{refusal}");
    assert!(refusal.faults.iter().zip(starts).all(|(fault, start)| fault.starts_with(start)), "{refusal}");
    assert!(refusal.faults[1].contains("did you mean \"packets\""));
    assert!(refusal.warnings[0].contains("nearest known key is \"comparison_value\""));
}

#[test]
fn a_syntax_error_names_the_line_as_typed() {
    let refusal = parse("{ /* one\ntwo\n*/\n\"a\": 1\n\"b\": 2}").unwrap_err();
    assert!(refusal.to_string().starts_with("line 5: not valid JSON"), "{refusal}");
}

#[test]
fn each_limit_is_refused() {
    let clean = with_rule(PLAIN);
    for (text, cause) in [
        (clean.replace("burst", &"n".repeat(257)), "at most 256 bytes"),
        (clean.replace("burst", "a\\u001b[2J"), "control character"),
        (clean.replace("100000", "3600000000001"), "one hour"),
        (clean.replace("depth\": 1000", "depth\": 1e12"), "2 GiB"),
        (clean.replace("\"rules\": [", &format!("\"rules\": [{}", "{},".repeat(4096))), "most is 4096"),
        (clean.replace("ids\": [", &format!("ids\": [{}", "{},".repeat(1024))), "most is 1024"),
        (clean.clone() + &" ".repeat(4 << 20), "4 MiB"),
        ("[".repeat(100_000), "not valid JSON"),
        (String::new(), "empty"),
    ] {
        let refusal = parse(text).unwrap_err().to_string();
        assert!(refusal.contains(cause) && !refusal.contains('\u{1b}'), "{refusal}");
    }
}

#[test]
fn each_message_about_a_file_names_it() {
    let context = Context { resolve: &resolve, options: Default::default() };
    let text = with_rule(r#""data_id": "rx", "comparison_type": "gt", "comparison_valeu": 1"#);
    assert_eq!(
        RuleSet::parse_named(text.as_bytes(), "a.json", context).unwrap_err().to_string(),
        "a.json: rules[0].comparison_value (rule \"burst\"): missing; add it, for example \
         \"comparison_value\": 1048576\n\
         a.json: rules[0].comparison_valeu: unknown key, ignored; the nearest known key is \"comparison_value\""
    );
    let absent = RuleSet::load("absent.json", context).unwrap_err();
    assert!(matches!(absent, FileError::Unreadable { .. }));
    assert_eq!(
        absent.to_string(),
        "cannot read the rules file absent.json: No such file or directory (os error 2)"
    );
    assert_eq!(
        RuleSet::load("/dev/zero", context).unwrap_err().to_string(),
        "/dev/zero: the file is larger than 4 MiB, the most for a rules file"
    );
}
