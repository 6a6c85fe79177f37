//! The other domains of the DOCA Telemetry library: `phy:`, `pci:`, `pcc:`, `retx:` and `dpa:`.
//!
//! Unlike Diag, these are polled, and each read waits for the firmware. So each domain has a track to itself.
//! A domain's file says which *reply* holds each counter and how to decode it, and [`reader`] does the rest.

pub(crate) mod dpa;
pub(crate) mod pcc;
pub(crate) mod pci;
pub(crate) mod phy;
mod reader;
pub(crate) mod retx;
mod version;

use super::ffi::{self, Buffer, Session, Status};
use super::find;
use crate::source::SourceError;
use crate::sources::NameError;
pub(crate) use reader::{add, list};

/// One domain, open on one device.
pub(crate) trait Domain: Send + Sized + 'static {
    /// What tells one of its calls to the firmware from another.
    type Reply: Copy + PartialEq + Send;
    /// What tells a counter from the others in its reply.
    type Field: Send;

    /// Where the counter of this canonical name is.
    fn locate(name: &str) -> Result<Place<Self>, NameError>;

    /// The names that are known without a device.
    fn known_names() -> Vec<String>;

    /// Opens the domain. That changes nothing which another program could notice.
    fn open(device: &str) -> Result<Self, SourceError>;

    /// Why the device will never give this counter, if that is known.
    fn lacks(&mut self, place: &Place<Self>) -> Option<String>;

    /// The names of the counters that the device has at present. This changes nothing either.
    fn present_names(&mut self) -> Vec<String>;

    /// Asks the firmware for one reply.
    fn fetch(&mut self, reply: Self::Reply) -> Result<Fetched, Status>;

    /// A value in the reply that was fetched last.
    fn value(&self, field: &Self::Field, fetched: Fetched) -> Option<u64>;

    /// Gives up the duty to stop the counting that it has started, so that its successor can take that on.
    fn take_started(&mut self) -> Vec<Self::Reply> {
        Vec::new()
    }

    /// Takes on what [`Domain::take_started`] gave.
    fn adopt_started(&mut self, _replies: Vec<Self::Reply>) {}

    /// Hands over something that an operator should know.
    fn take_remark(&mut self) -> Option<String> {
        None
    }
}

/// Where a counter is.
pub(crate) struct Place<D: Domain> {
    reply: D::Reply,
    field: D::Field,
}

/// What a call that did not fail came to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fetched {
    Values,
    /// There is nothing to read at present, for this reason. That is no failure, and the next read is not put off.
    Nothing(&'static str),
}

/// The `parse` of a domain whose names are all in lower case.
pub(crate) fn parse<D: Domain>(name: &str) -> Result<String, NameError> {
    let name = name.to_lowercase().replace(' ', "");
    D::locate(&name).map(|_| name)
}

/// Finds the domain's functions for `device`.
fn prepare(domain: &'static str, device: &str) -> Result<Session, SourceError> {
    Session::prepare(domain, |list| find::existing(list, device))
}

/// Fails unless the device has `part` of the domain, or for an empty one the domain itself.
fn require(session: &Session, part: &str, device: &str) -> Result<(), SourceError> {
    session.check(part).map_err(|status| match status.code {
        ffi::NOT_SUPPORTED => SourceError::Unsupported(format!("{device} does not support them")),
        _ => find::explain(status, device),
    })
}

/// The number after `prefix` in a name such as `bin_3`, if it is below `count` and has no other spelling.
fn numbered(name: &str, prefix: &str, count: usize) -> Option<usize> {
    let digits = name.strip_prefix(prefix)?;
    digits.parse().ok().filter(|number: &usize| *number < count && number.to_string() == digits)
}

/// Bit errors in 10^18 bits, from the two bytes in which a rate comes: coefficient × 10^-magnitude.
fn error_rate(reply: &Buffer, coefficient_at: usize, magnitude_at: usize) -> Option<u64> {
    let coefficient = reply.u8(coefficient_at).filter(|&coefficient| coefficient > 0)?;
    let magnitude = reply.u8(magnitude_at).filter(|&magnitude| magnitude > 0)?;
    Some(18u64.checked_sub(magnitude).map_or(0, |power| coefficient.saturating_mul(10u64.pow(power as u32))))
}

/// The unit of [`error_rate`].
const ERROR_RATE: &str = "errors/Ebit";
