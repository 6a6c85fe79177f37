//! `-j FILE`: flags from a JSON file, in DOCA's layout or flat.

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use clap::Parser;
use serde_json::{Map, Value};

use crate::cli::Cli;
use crate::usage;

/// Flags on the command line outrank those in the file.
pub fn parse_command_line() -> Result<Cli> {
    let cli = Cli::parse();
    let Some(path) = &cli.record.json else { return Ok(cli) };
    let in_file = |error: &dyn std::fmt::Display| usage(format!("{}: {error}", path.display()));
    let mut typed = std::env::args_os();
    let flags = flags(&read_text(path)?).map_err(|error| in_file(&error))?;
    let words: Vec<OsString> =
        typed.next().into_iter().chain(flags.into_iter().map(Into::into)).chain(typed).collect();
    Cli::try_parse_from(words).map_err(|error| in_file(&error.to_string().lines().next().unwrap_or_default()))
}

/// A small file that a user wrote.
pub fn read_text(path: &Path) -> Result<String> {
    let (mut bytes, most) = (Vec::new(), traceback_rules::MAX_FILE_BYTES);
    match std::fs::File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes)) {
        Ok(length) if length > most => Err(usage(format!("{} is larger than 4 MiB", path.display()))),
        Ok(_) => Ok(traceback_rules::decode_text(&bytes)),
        Err(error) => Err(usage(format!("cannot read {}: {error}", path.display()))),
    }
}

fn flags(text: &str) -> Result<Vec<String>> {
    let mut text = text.to_owned();
    json_strip_comments::strip(&mut text)?;
    let mut words = Vec::new();
    add_flags(serde_json::from_str(&text)?, &mut words);
    Ok(words)
}

fn add_flags(object: Map<String, Value>, words: &mut Vec<String>) {
    for (key, value) in object {
        let key = key.trim().trim_start_matches('-').to_lowercase().replace('_', "-");
        let flag = format!("{}{key}", if key.len() == 1 { "-" } else { "--" });
        let values = match value {
            Value::Object(section) if key != "doca-dpdk-flags" => {
                add_flags(section, words);
                continue;
            }
            Value::Array(values) => values,
            value => vec![value],
        };
        words.extend(values.into_iter().filter_map(|value| match value {
            Value::Bool(true) => Some(flag.clone()),
            Value::String(text) => Some(format!("{flag}={text}")),
            Value::Number(number) => Some(format!("{flag}={number}")),
            _ => None,
        }));
    }
}
