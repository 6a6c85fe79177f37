//! Finds flags that take one value and were given several, so that none of those is dropped in silence.
//!
//! The last value counts, which lets a wrapper's flags be overridden: the packaged service ends its command with
//! the operator's own. But a second device or recorder is most likely meant as well as the first, and is refused.

use std::ffi::OsString;

use anyhow::Result;
use clap::{Arg, ArgAction, Command};

use crate::usage::usage;

/// Refuses a second device or recorder among `words`, and returns a warning for each other repeated flag.
pub fn check(command: Command, words: &[OsString]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for flag in repeated_flags(command, words) {
        match flag.as_str() {
            "device" => {
                return Err(usage("-d (--device) is given more than once; this command takes one"));
            }
            "to" => return Err(usage("--to is given more than once; run one command for each recorder")),
            _ => warnings.push(format!("--{flag} is given more than once; only the last counts")),
        }
    }
    Ok(warnings)
}

/// The long names of the flags that take one value and have differing ones. Other faults are the caller's to find.
fn repeated_flags(command: Command, words: &[OsString]) -> Vec<String> {
    let keeping_all = command.clone().mut_args(keep_all).mut_subcommands(|inner| inner.mut_args(keep_all));
    let Ok(matches) = keeping_all.try_get_matches_from(words) else { return Vec::new() };
    let (command, matches) = match matches.subcommand() {
        Some((name, inner)) => (command.find_subcommand(name).unwrap_or(&command), inner),
        None => (&command, &matches),
    };
    let mut repeated = Vec::new();
    for flag in command.get_arguments().filter(|flag| takes_one_value(flag)) {
        let values: Vec<_> = matches.get_raw(flag.get_id().as_str()).into_iter().flatten().collect();
        if values.iter().any(|value| *value != values[0]) {
            repeated.extend(flag.get_long().map(str::to_owned));
        }
    }
    repeated
}

fn takes_one_value(flag: &Arg) -> bool {
    !flag.is_positional() && matches!(flag.get_action(), ArgAction::Set)
}

fn keep_all(flag: Arg) -> Arg {
    if takes_one_value(&flag) { flag.action(ArgAction::Append) } else { flag }
}
