//! `retx:bin_N`: RoCE retransmissions of the whole physical function, by the length of their timeout.
//!
//! Bin 0 counts those under 100 us, bin 1 those under 200 us, and each later bin ends at twice the time. The last
//! has no end. The device has one such histogram for all programs, so it is set up only by a run's first read.

use super::super::ffi::{self, Buffer, Status};
use super::{Domain, Fetched, Place, numbered, prepare, require};
use crate::source::SourceError;
use crate::sources::{Facts, NameError};

const BIN: &str = "bin_";
const MOST_BINS: usize = 16;

/// A unit's bit in the device's mask, and how many of it make 100 us.
struct Unit {
    bit: u32,
    in_first_bin: u16,
}

const UNITS: [Unit; 2] = [Unit { bit: 4, in_first_bin: 1 }, Unit { bit: 2, in_first_bin: 100 }];

pub(crate) fn facts(_name: &str) -> Facts {
    Facts::total(Some("timeouts"))
}

pub(crate) struct Retx {
    calls: ffi::Retx,
    unit: &'static Unit,
    bins: usize,
    reply: Buffer,
    /// The bins in the latest reply.
    filled: usize,
}

impl Domain for Retx {
    type Reply = ();
    type Field = usize;

    fn locate(name: &str) -> Result<Place<Self>, NameError> {
        Ok(Place { reply: (), field: numbered(name, BIN, MOST_BINS).ok_or(NameError::Unknown)? })
    }

    fn known_names() -> Vec<String> {
        (0..MOST_BINS).map(|bin| format!("{BIN}{bin}")).collect()
    }

    fn open(device: &str) -> Result<Self, SourceError> {
        let session = prepare("adp_retx", device)?;
        require(&session, "", device)?;
        require(&session, "histogram", device)?;
        let mut calls = ffi::Retx::bind(session)?;
        let no_unit = || SourceError::Unsupported(format!("{device} cannot count in bins of 100 us"));
        let unit = UNITS.iter().find(|unit| calls.units & unit.bit != 0).ok_or_else(no_unit)?;
        calls.session.create()?;
        let bins = MOST_BINS.min(calls.most_bins as usize);
        Ok(Self { calls, unit, bins, reply: Buffer::default(), filled: 0 })
    }

    fn lacks(&mut self, place: &Place<Self>) -> Option<String> {
        (place.field >= self.bins).then(|| format!("the histogram has {} bins", self.bins))
    }

    fn present_names(&mut self) -> Vec<String> {
        Self::known_names().into_iter().take(self.bins).collect()
    }

    fn fetch(&mut self, (): ()) -> Result<Fetched, Status> {
        if !self.calls.session.is_started() {
            self.calls.start(self.bins as u32, self.unit.bit, self.unit.in_first_bin)?;
        }
        let filled = self.calls.read(&mut self.reply)?;
        self.filled = filled.unwrap_or(0);
        Ok(if filled.is_some() {
            Fetched::Values
        } else {
            Fetched::Nothing("another program has set other bins")
        })
    }

    fn value(&self, &bin: &usize, _: Fetched) -> Option<u64> {
        self.reply.u64(bin * size_of::<u64>()).filter(|_| bin < self.filled)
    }
}
