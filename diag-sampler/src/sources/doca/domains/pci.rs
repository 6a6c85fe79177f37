//! `pci:NAME` or `pci:NAME:dpn=D.P.N`: the card's PCIe link. A BlueField has several, and a *DPN* names one.

use std::ffi::CString;

use super::super::ffi::{self, Buffer, Dpn, Link, PciPart, Status};
use super::super::find;
use super::version::Release;
use super::{Domain, ERROR_RATE, Fetched, Place, error_rate, numbered, prepare, require};
use crate::source::SourceError;
use crate::sources::{Facts, NameError};

const LATENCY_BIN: &str = "latency_bin_";
/// A name may have any bin below this. The device says how many it has.
const MOST_BINS: usize = 256;

/// How a field is stored.
#[derive(Clone, Copy)]
enum Form {
    U8,
    U32,
    U64,
    /// Unlike the PHY's, it has its magnitude first.
    ErrorRate,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    name: &'static str,
    part: PciPart,
    /// The further capability without which it reads 0, or nothing.
    needs: &'static str,
    at: usize,
    form: Form,
    facts: Facts,
}

const fn entry(
    name: &'static str,
    part: PciPart,
    needs: &'static str,
    at: usize,
    form: Form,
    facts: Facts,
) -> Entry {
    Entry { name, part, needs, at, form, facts }
}

const CODE: Facts = Facts::level(None);
const LANES: Facts = Facts::level(Some("lanes"));
const EVENTS: Facts = Facts::total(Some("events"));
const PACKETS: Facts = Facts::total(Some("packets"));
const PERCENT: Facts = Facts::level(Some("percent"));
const RATE: Facts = Facts::level(Some(ERROR_RATE));

#[rustfmt::skip]
static ENTRIES: [Entry; 23] = {
    use Form::{ErrorRate, U8, U32, U64};
    use PciPart::{Counters, Management};
    [
        entry("link_width_max", Management, "", 0, U32, LANES),
        entry("link_gen_max", Management, "", 4, U32, CODE),
        entry("link_width", Management, "", 8, U32, LANES),
        entry("link_gen", Management, "", 12, U32, CODE),
        entry("power_status", Management, "power_reporting", 24, U32, CODE),
        entry("correctable_error_detected", Management, "", 53, U8, CODE),
        entry("non_fatal_error_detected", Management, "", 54, U8, CODE),
        entry("fatal_error_detected", Management, "", 55, U8, CODE),
        entry("tx_overflow_dropped", Counters, "tx_overflow", 0, U64, PACKETS),
        entry("tx_overflow_marked", Counters, "tx_overflow", 8, U64, PACKETS),
        entry("rx_errors", Counters, "", 16, U32, EVENTS),
        entry("tx_errors", Counters, "", 20, U32, EVENTS),
        entry("crc_error_dllp", Counters, "", 24, U32, EVENTS),
        entry("crc_error_tlp", Counters, "", 28, U32, EVENTS),
        entry("stalled_reads", Counters, "outbound_stalled", 32, U32, PERCENT),
        entry("stalled_writes", Counters, "outbound_stalled", 36, U32, PERCENT),
        entry("stalled_read_events", Counters, "outbound_stalled", 40, U32, EVENTS),
        entry("stalled_write_events", Counters, "outbound_stalled", 44, U32, EVENTS),
        entry("fec_correctable", Counters, "fec_error", 48, U32, EVENTS),
        entry("fec_uncorrectable", Counters, "fec_error", 52, U32, EVENTS),
        entry("l0_to_recovery", Counters, "", 56, U32, EVENTS),
        entry("effective_ber", Counters, "", 60, ErrorRate, RATE),
        entry("fber", Counters, "fber", 62, ErrorRate, RATE),
    ]
};

/// One call. With no DPN, it is about the device's own link.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Request {
    part: PciPart,
    dpn: Option<Dpn>,
}

pub(crate) fn facts(name: &str) -> Facts {
    Pci::locate(name).map(|place| place.field.facts).unwrap_or_default()
}

fn parse_dpn(argument: &str) -> Option<Dpn> {
    let numbers: Vec<u8> =
        argument.strip_prefix("dpn=")?.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let [depth, index, node] = numbers[..] else { return None };
    Some(Dpn { depth, index, node })
}

fn capability_of(part: PciPart) -> &'static str {
    match part {
        PciPart::Management => "management_info",
        PciPart::Counters => "perf_counters_1",
        PciPart::Latency => "latency_histogram",
    }
}

pub(crate) struct Pci {
    calls: ffi::Pci,
    /// The device's address, until the library turns out not to know it.
    address: Option<CString>,
    reply: Buffer,
    /// The bins in the latest reply, if that was a histogram.
    bins: usize,
    remarks: Vec<String>,
}

impl Pci {
    fn read_own_link(&mut self, part: PciPart) -> Result<usize, Status> {
        if let Some(address) = &self.address {
            match self.calls.read(part, Link::Address(address), &mut self.reply) {
                Err(status) if status.code == ffi::NOT_FOUND => self.address = None,
                outcome => return outcome,
            }
            let remark = "DOCA does not find the PCIe link by its address, so it is assumed to be 0.0.0; for \
                          another, write pci:NAME:dpn=D.P.N";
            self.remarks.push(remark.to_owned());
        }
        self.calls.read(part, Link::Dpn(Dpn::default()), &mut self.reply)
    }
}

/// Whether the library finds the link of `device` by its address, so that no DPN has to be assumed.
pub(crate) fn is_found_by_address(device: &str) -> Result<bool, SourceError> {
    let mut pci = Pci::open(device)?;
    require(&pci.calls.session, capability_of(PciPart::Management), device)?;
    match pci.read_own_link(PciPart::Management) {
        Err(status) if pci.address.is_some() => Err(status.into()),
        _ => Ok(pci.address.is_some()),
    }
}

impl Domain for Pci {
    type Reply = Request;
    type Field = Entry;

    fn locate(name: &str) -> Result<Place<Self>, NameError> {
        let (name, dpn) = match name.split_once(':') {
            Some((name, argument)) => {
                let fault = || NameError::Malformed("has a bad link; write pci:NAME:dpn=0.0.0".to_owned());
                (name, Some(parse_dpn(argument).ok_or_else(fault)?))
            }
            None => (name, None),
        };
        let field = match numbered(name, LATENCY_BIN, MOST_BINS) {
            Some(bin) => {
                entry(LATENCY_BIN, PciPart::Latency, "", 8 * bin, Form::U64, Facts::total(Some("reads")))
            }
            None => *ENTRIES.iter().find(|entry| entry.name == name).ok_or(NameError::Unknown)?,
        };
        Ok(Place { reply: Request { part: field.part, dpn }, field })
    }

    fn known_names() -> Vec<String> {
        ENTRIES.iter().map(|entry| entry.name.to_owned()).chain([format!("{LATENCY_BIN}0")]).collect()
    }

    fn open(device: &str) -> Result<Self, SourceError> {
        let session = prepare("pci", device)?;
        let release = Release::of(&session)?;
        // The domain has no check of its own, and any one part will do.
        let require_part = |part| require(&session, capability_of(part), device);
        require_part(PciPart::Management)
            .or_else(|_| require_part(PciPart::Counters))
            .or_else(|_| require_part(PciPart::Latency))?;
        let mut calls = ffi::Pci::bind(session)?;
        calls.session.create()?;
        calls.session.start()?;
        let address = find::names_of(device).and_then(|names| CString::new(names.pci?).ok());
        Ok(Self {
            calls,
            address,
            reply: Buffer::default(),
            bins: 0,
            remarks: Vec::from_iter(release.doubt("pci")),
        })
    }

    fn lacks(&mut self, Place { reply, field }: &Place<Self>) -> Option<String> {
        let session = &self.calls.session;
        let part = capability_of(field.part);
        let has_field = field.needs.is_empty() || session.check(&format!("{part}_{}", field.needs)).is_ok();
        if session.check(part).is_err() || !has_field {
            return Some("the device does not support it".to_owned());
        }
        let is_past_the_bins = field.part == PciPart::Latency
            && self.fetch(*reply).is_ok_and(|fetched| self.value(field, fetched).is_none());
        is_past_the_bins.then(|| format!("the histogram has {} bins", self.bins))
    }

    fn present_names(&mut self) -> Vec<String> {
        let mut names: Vec<String> = ENTRIES.iter().map(|entry| entry.name.to_owned()).collect();
        names.retain(|name| Self::locate(name).is_ok_and(|place| self.lacks(&place).is_none()));
        if self.calls.session.check(capability_of(PciPart::Latency)).is_ok() {
            let bins = self.read_own_link(PciPart::Latency).unwrap_or(0);
            names.extend((0..bins.min(MOST_BINS)).map(|bin| format!("{LATENCY_BIN}{bin}")));
        }
        names
    }

    fn fetch(&mut self, Request { part, dpn }: Request) -> Result<Fetched, Status> {
        self.bins = match dpn {
            Some(dpn) => self.calls.read(part, Link::Dpn(dpn), &mut self.reply)?,
            None => self.read_own_link(part)?,
        };
        Ok(Fetched::Values)
    }

    fn value(&self, &Entry { part, at, form, .. }: &Entry, _: Fetched) -> Option<u64> {
        match form {
            Form::U8 => self.reply.u8(at),
            Form::U32 => self.reply.u32(at),
            Form::U64 => self.reply.u64(at).filter(|_| part != PciPart::Latency || at < 8 * self.bins),
            Form::ErrorRate => error_rate(&self.reply, at + 1, at),
        }
    }

    fn take_remark(&mut self) -> Option<String> {
        self.remarks.pop()
    }
}
