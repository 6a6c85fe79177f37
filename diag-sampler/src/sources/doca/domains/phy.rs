//! `phy:NAME`: the port's link, its error counts and its module.

use super::super::ffi::{self, Buffer, PhyPart, Status};
use super::version::Release;
use super::{Domain, ERROR_RATE, Fetched, Place, error_rate, numbered, prepare, require};
use crate::source::SourceError;
use crate::sources::{Facts, NameError};

/// Earlier releases have other structs under the same calls.
const FIRST_KNOWN: Release = Release { major: 3, minor: 4 };

const LANES: usize = 8;
const FEC_BINS: usize = 16;

/// The counters' reply has a second, longer layout from DOCA 3.6, and nothing says which one a program gets. So
/// the buffer is filled with this byte before the read, to see whether anything is written past the first layout.
const UNWRITTEN: u8 = 0xa5;
const FIRST_LAYOUT_BYTES: usize = 152;

const INFINIBAND: u64 = 1;
const ETHERNET: u64 = 4;
/// Each speed has a bit of its own, from these on.
const FIRST_INFINIBAND_BIT: u32 = 5;
const FIRST_ETHERNET_BIT: u32 = 14;
const INFINIBAND_GBITS_A_LANE: [u64; 4] = [25, 50, 100, 200];
const ETHERNET_GBITS: [u64; 9] = [10, 25, 40, 50, 100, 200, 400, 800, 1600];

/// A reply, with what is needed to decode it.
struct Reply<'a> {
    bytes: &'a Buffer,
    has_second_layout: bool,
    /// The lane or the bin that is asked for, in a numbered counter.
    number: usize,
}

/// A counter, or if it has a `count`, that many whose names end in a number.
struct Entry {
    name: &'static str,
    count: usize,
    part: PhyPart,
    facts: Facts,
    decode: fn(&Reply) -> Option<u64>,
}

const fn one(name: &'static str, part: PhyPart, facts: Facts, decode: fn(&Reply) -> Option<u64>) -> Entry {
    Entry { name, count: 0, part, facts, decode }
}

const fn several(count: usize, entry: Entry) -> Entry {
    Entry { count, ..entry }
}

const CODE: Facts = Facts::level(None);
const EVENTS: Facts = Facts::total(Some("events"));
const BITS: Facts = Facts::total(Some("bits"));
const RATE: Facts = Facts::level(Some(ERROR_RATE));
const POWER: Facts = Facts::level(Some("uW"));
const MODULE_PRESENT: &str = "module_present";

#[rustfmt::skip]
static ENTRIES: [Entry; 26] = {
    use PhyPart::{Counters, FecHistogram, Module, Operation, Troubleshooting};
    [
        one("protocol", Operation, CODE, |it| it.bytes.u32(0)),
        one("link_state", Operation, CODE, |it| it.bytes.u32(4)),
        one("link_speed", Operation, Facts::level(Some("Gbit/s")), |it| it.speed()),
        one("link_width", Operation, Facts::level(Some("lanes")), |it| it.bytes.u8(16)),
        one("fec_mode", Operation, CODE, |it| it.bytes.u32(20)),
        one("diagnosis", Troubleshooting, CODE, |it| it.bytes.u32(4)),
        one("lanes", Counters, Facts::level(Some("lanes")), |it| it.bytes.u8(0)),
        one("link_down_events", Counters, EVENTS, |it| it.bytes.u32(4).filter(|_| !it.has_second_layout)),
        one("link_recovery_events", Counters, EVENTS, |it| it.bytes.u32(8).filter(|_| !it.has_second_layout)),
        one("ms_since_clear", Counters, Facts::level(Some("ms")), |it| it.since_clear()),
        one("corrected_bits", Counters, BITS, |it| it.bytes.u64(16).filter(|_| it.has_second_layout)),
        one("symbol_errors", Counters, BITS, |it| it.bytes.u64(32).filter(|_| it.counts_symbols())),
        one("symbol_ber", Counters, RATE, |it| it.rate(40).filter(|_| it.counts_symbols())),
        one("effective_errors", Counters, BITS, |it| it.bytes.u64(48)),
        one("effective_ber", Counters, RATE, |it| it.rate(56)),
        several(LANES, one("raw_errors_lane_", Counters, BITS, |it| it.bytes.u64(it.slot(64, 8)?))),
        several(LANES, one("raw_ber_lane_", Counters, RATE, |it| it.rate(it.slot(128, 2)?))),
        one("raw_ber", Counters, RATE, |it| it.rate(144)),
        several(FEC_BINS, one("fec_bin_", FecHistogram, Facts::total(None), |it| it.bytes.u64(it.slot(40, 8)?))),
        one(MODULE_PRESENT, Module, CODE, |_| Some(1)),
        one("module_temperature", Module, Facts::level(Some("Celsius")), |it| it.temperature()),
        one("module_voltage", Module, Facts::level(Some("mV")), |it| it.bytes.u16(156).filter(|_| it.monitors(158, 2))),
        several(LANES, one("tx_bias_lane_", Module, Facts::level(Some("uA")), |it| thousandths(it.optical(172)?))),
        several(LANES, one("rx_power_lane_", Module, POWER, |it| microwatts(it.optical(212)?))),
        several(LANES, one("tx_power_lane_", Module, POWER, |it| microwatts(it.optical(252)?))),
        one("module_lanes", Module, Facts::level(Some("lanes")), |it| it.bytes.u8(0)),
    ]
};

impl Reply<'_> {
    /// The offset of this lane or bin in the array at `start`. The reply's first byte says how many there are.
    fn slot(&self, start: usize, stride: usize) -> Option<usize> {
        ((self.number as u64) < self.bytes.u8(0)?).then_some(start + stride * self.number)
    }

    fn rate(&self, at: usize) -> Option<u64> {
        error_rate(self.bytes, at, at + 1)
    }

    fn counts_symbols(&self) -> bool {
        self.bytes.u32(24) == Some(INFINIBAND)
    }

    fn since_clear(&self) -> Option<u64> {
        self.bytes.u64(if self.has_second_layout { 8 } else { 16 }).filter(|&ms| ms > 0)
    }

    fn speed(&self) -> Option<u64> {
        let code = self.bytes.u32(12)?;
        if code == 0 {
            return Some(0);
        }
        let (first_bit, gigabits) = match self.bytes.u32(0)? {
            INFINIBAND => (FIRST_INFINIBAND_BIT, &INFINIBAND_GBITS_A_LANE[..]),
            ETHERNET => (FIRST_ETHERNET_BIT, &ETHERNET_GBITS[..]),
            _ => return None,
        };
        let index = code.ilog2().checked_sub(first_bit).filter(|_| code.is_power_of_two())?;
        gigabits.get(index as usize).copied()
    }

    /// Whether the module measures the value whose two alarm limits, of `bytes` each, are at `limits`. Passive
    /// copper measures nothing.
    fn monitors(&self, limits: usize, bytes: usize) -> bool {
        self.bytes.u8(148) != Some(0)
            && self.bytes.bytes()[limits..][..2 * bytes].iter().any(|&byte| byte != 0)
    }

    fn temperature(&self) -> Option<u64> {
        self.bytes.i16(150).filter(|_| self.monitors(152, 2)).map(|celsius| celsius.max(0) as u64)
    }

    /// This lane's value in the array of floats at `start`, which its limits follow.
    fn optical(&self, start: usize) -> Option<f64> {
        let value = self.bytes.f32(self.slot(start, 4)?).filter(|_| self.monitors(start + 4 * LANES, 4));
        value.map(f64::from)
    }
}

fn thousandths(value: f64) -> Option<u64> {
    value.is_finite().then(|| (value * 1000.0).round() as u64)
}

fn microwatts(dbm: f64) -> Option<u64> {
    thousandths(10f64.powf(dbm / 10.0))
}

pub(crate) struct Field {
    entry: &'static Entry,
    number: usize,
}

pub(crate) fn facts(name: &str) -> Facts {
    Phy::locate(name).map(|place| place.field.entry.facts).unwrap_or_default()
}

pub(crate) struct Phy {
    calls: ffi::Phy,
    reply: Buffer,
    /// As of the latest reply of the counters.
    has_second_layout: bool,
    remark: Option<String>,
}

impl Phy {
    fn supports(&self, part: PhyPart) -> bool {
        let name = match part {
            PhyPart::Operation => "operation_info",
            PhyPart::Troubleshooting => "troubleshooting_info",
            PhyPart::Counters => "counter_and_ber_info",
            PhyPart::FecHistogram => "fec_histogram_info",
            PhyPart::Module => "module_info",
        };
        self.calls.session.check(name).is_ok()
    }
}

impl Domain for Phy {
    type Reply = PhyPart;
    type Field = Field;

    fn locate(name: &str) -> Result<Place<Self>, NameError> {
        let place_in = |entry: &'static Entry| {
            let is_single = entry.count == 0 && entry.name == name;
            let number = if is_single { 0 } else { numbered(name, entry.name, entry.count)? };
            Some(Place { reply: entry.part, field: Field { entry, number } })
        };
        ENTRIES.iter().find_map(place_in).ok_or(NameError::Unknown)
    }

    fn known_names() -> Vec<String> {
        let mut names = Vec::new();
        for Entry { name, count, .. } in &ENTRIES {
            names.extend((*count == 0).then(|| (*name).to_owned()));
            names.extend((0..*count).map(|number| format!("{name}{number}")));
        }
        names
    }

    fn open(device: &str) -> Result<Self, SourceError> {
        let session = prepare("phy", device)?;
        let release = Release::of(&session)?;
        if release < FIRST_KNOWN {
            let cause = format!("they need DOCA {FIRST_KNOWN} or later, and this is {release}");
            return Err(SourceError::Unsupported(cause));
        }
        require(&session, "", device)?;
        let mut calls = ffi::Phy::bind(session)?;
        calls.session.create()?;
        calls.session.start()?;
        Ok(Self { calls, reply: Buffer::default(), has_second_layout: false, remark: release.doubt("phy") })
    }

    fn lacks(&mut self, place: &Place<Self>) -> Option<String> {
        if !self.supports(place.reply) {
            return Some("the device does not support it".to_owned());
        }
        let instead = match place.field.entry.name {
            "link_down_events" => "; use ethtool:link_down_events_phy",
            "corrected_bits" => "; use ethtool:rx_corrected_bits_phy",
            "link_recovery_events" => "",
            _ => return None,
        };
        let fetched = self.fetch(place.reply).ok().filter(|&fetched| fetched == Fetched::Values)?;
        let is_lacking = self.value(&place.field, fetched).is_none();
        is_lacking.then(|| format!("its place in this DOCA release's reply is not known{instead}"))
    }

    fn present_names(&mut self) -> Vec<String> {
        let mut latest: Option<(PhyPart, Option<Fetched>)> = None;
        let mut names = Self::known_names();
        names.retain(|name| {
            let Ok(Place { reply, field }) = Self::locate(name) else { return false };
            if latest.is_none_or(|(part, _)| part != reply) {
                latest = Some((reply, self.supports(reply).then(|| self.fetch(reply).ok()).flatten()));
            }
            // While the link is down, nothing shows which of its counters it will have.
            let has = |fetched| fetched != Fetched::Values || self.value(&field, fetched).is_some();
            latest.and_then(|(_, fetched)| fetched).is_some_and(has)
        });
        names
    }

    fn fetch(&mut self, part: PhyPart) -> Result<Fetched, Status> {
        self.reply.fill(UNWRITTEN);
        match self.calls.read(part, &mut self.reply) {
            Ok(()) => {}
            Err(status) if status.code != ffi::NOT_CONNECTED => return Err(status),
            Err(_) if part == PhyPart::Module => return Ok(Fetched::Nothing("there is no module")),
            Err(_) => return Ok(Fetched::Nothing("the link is down, or has no such data")),
        }
        if part == PhyPart::Counters {
            self.has_second_layout =
                self.reply.bytes()[FIRST_LAYOUT_BYTES..].iter().any(|&byte| byte != UNWRITTEN);
        }
        Ok(Fetched::Values)
    }

    fn value(&self, Field { entry, number }: &Field, fetched: Fetched) -> Option<u64> {
        if fetched != Fetched::Values {
            return (entry.name == MODULE_PRESENT).then_some(0);
        }
        (entry.decode)(&Reply {
            bytes: &self.reply,
            has_second_layout: self.has_second_layout,
            number: *number,
        })
    }

    fn take_remark(&mut self) -> Option<String> {
        self.remark.take()
    }
}
