//! `-r` and `--data-ids`, for every command that takes rules.

mod counter_list;

use std::path::{Path, PathBuf};

use anyhow::Result;
use traceback_columns::look_up;
use traceback_diag_sampler::Port;
use traceback_read::Run;
use traceback_rules::{Columns, Context, Options, RuleSet};

use crate::logging::Warn;
use crate::text_file::read_text;

const DEFAULT_PATH: &str = "rules.json";
/// Stands in for the rules file when `--record-all --data-ids FILE` is given none.
const NO_RULES: &str = r#"{"diag_sample_period_ns": 100000, "sample_history_depth": 10000}"#;

#[derive(clap::Args)]
#[group(skip)]
pub struct RulesArgs {
    /// The rules file [default: rules.json]
    #[arg(short, long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Where the rules file has no data-ids: a DOCA Telemetry Service counter set, or the diag sample's JSON
    #[arg(long, value_name = "FILE")]
    data_ids: Option<PathBuf>,
}

impl RulesArgs {
    pub fn path(&self) -> &Path {
        self.rules.as_deref().unwrap_or(Path::new(DEFAULT_PATH))
    }

    /// The rules file, and the list of counters if one is named.
    pub fn paths(&self) -> Vec<PathBuf> {
        [self.path().to_owned()].into_iter().chain(self.data_ids.clone()).collect()
    }

    /// Whether either flag was given.
    pub fn is_given(&self) -> bool {
        self.rules.is_some() || self.data_ids.is_some()
    }

    /// Reads the rules, and logs their warnings.
    pub fn load(&self, options: Options) -> Result<RuleSet> {
        let set = self.load_quietly(options)?;
        for warning in &set.warnings {
            tracing::warn!("{}: {warning}", self.path().display());
        }
        Ok(set)
    }

    /// Reads the rules, and leaves their warnings to the caller.
    pub fn load_quietly(&self, options: Options) -> Result<RuleSet> {
        let Some(list_path) = &self.data_ids else {
            return Ok(RuleSet::load(self.path(), context(options))?);
        };
        // The list is read only if the rules file turns out to have no columns of its own.
        let read_list = || read_counter_list(list_path);
        let options = Options { columns: Some(&read_list), ..options };
        let has_no_rules_file = self.path().as_os_str() == DEFAULT_PATH && !self.path().exists();
        if options.rules_optional && has_no_rules_file {
            return parse(NO_RULES, "--record-all", options);
        }
        Ok(RuleSet::load(self.path(), context(options))?)
    }
}

/// Reads rules that are in no file. Messages about them start with `origin`.
pub fn parse(text: &str, origin: &str, options: Options) -> Result<RuleSet> {
    Ok(RuleSet::parse_named(text.as_bytes(), origin, context(options))?)
}

/// The options for data that has a sample of every counter every `period_ns`, or at the file's own period.
pub fn for_data(period_ns: Option<u64>) -> Options<'static> {
    Options { period_ns, period_of: Some(&|_| None), ..Options::default() }
}

/// The same rules for recorded `data`, in which `port=device` is the data's only port, or else port 0.
pub fn on_port_of<'a>(data: impl IntoIterator<Item = &'a Run>, mut set: RuleSet, warn: Warn) -> RuleSet {
    let wanted: Vec<&str> = set.counters.iter().map(|counter| counter.id.as_str()).collect();
    let present: Vec<&str> = data.into_iter().flat_map(Run::counters).map(|counter| counter.id()).collect();
    let port = Port::of_data(&present, &wanted);
    if let Some(assumption) = &port.assumption {
        warn(assumption.clone());
    }
    for counter in &mut set.counters {
        counter.id = port.fill_in(&counter.id);
    }
    set
}

fn context(options: Options) -> Context {
    Context { resolve: &look_up, options }
}

/// The columns in the file that `--data-ids` names.
pub fn read_counter_list(path: &Path) -> Columns {
    let text = read_text(path).map_err(|error| error.to_string())?;
    counter_list::parse(&text).map_err(|fault| format!("{}: {fault}", path.display()))
}
