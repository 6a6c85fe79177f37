//! `--keep` and `--keep-memory`, which the recorder takes and `check` makes a forecast for.

use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use traceback_engine::Builder;

use crate::durations;

#[derive(clap::Args)]
#[group(skip)]
pub struct KeepArgs {
    /// Keep every sample of this last stretch in memory, and older ones thinned, for `fetch` and `trigger --at`
    #[arg(long, value_name = "TIME|none", default_value = "none")]
    keep: Keep,
    /// The most memory for --keep, of which a quarter is for thinned samples [default: 384MiB for each device]
    #[arg(long, value_name = "SIZE")]
    keep_memory: Option<ByteSize>,
}

/// The value of `--keep`, which is no look-back for the word `none`.
#[derive(Clone, Copy)]
struct Keep(Option<Duration>);

impl FromStr for Keep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        Ok(Self(Some(durations::with_unit_or_seconds(text)?)))
    }
}

impl KeepArgs {
    /// For how long samples are kept whole, if there is a look-back.
    pub fn time(&self) -> Option<Duration> {
        self.keep.0
    }

    pub fn apply_to(&self, mut builder: Builder) -> Builder {
        if let Some(time) = self.time() {
            builder = builder.keep(time);
        }
        if let Some(size) = self.keep_memory {
            builder = builder.keep_memory(size.as_u64());
        }
        builder
    }
}
