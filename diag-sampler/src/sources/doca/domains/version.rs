//! Which DOCA releases the layouts of the replies are known for. No reply says what its own layout is.

use super::super::ffi::Session;
use crate::source::SourceError;

/// A release, such as 3.4.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Release {
    pub major: u32,
    pub minor: u32,
}

/// Nothing is known of the layouts after this one.
pub(super) const LATEST_KNOWN: Release = Release { major: 3, minor: 6 };

impl Release {
    /// The library's release. One that does not say is refused, since its replies could be anything.
    pub fn of(session: &Session) -> Result<Self, SourceError> {
        let mut numbers = session.version().unwrap_or_default().split('.').map(|number| number.parse().ok());
        match (numbers.next().flatten(), numbers.next().flatten()) {
            (Some(major), Some(minor)) => Ok(Self { major, minor }),
            _ => Err(SourceError::Unsupported("this DOCA does not say which release it is".to_owned())),
        }
    }

    /// What the user is told about the counters with this `prefix`, if their layout has to be assumed.
    pub fn doubt(self, prefix: &str) -> Option<String> {
        (self > LATEST_KNOWN).then(|| {
            format!(
                "DOCA {self} is newer than this program knows; its {prefix}: replies are assumed to be laid out as \
                 in {LATEST_KNOWN}, so their values may be wrong"
            )
        })
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}
