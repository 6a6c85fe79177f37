//! `pcc:SLOT.NAME`: a counter of the programmable congestion control algorithm in that slot.

use std::collections::BTreeMap;
use std::ffi::CStr;

use super::super::ffi::{self, Buffer, Status};
use super::{Domain, Fetched, Place, prepare, require};
use crate::source::SourceError;
use crate::sources::{Facts, NameError, widths};

/// The algorithm decides what its values mean. They are taken for running totals.
pub(crate) fn facts(_name: &str) -> Facts {
    Facts { width: Some(widths::WRAPPING_U32), ..Facts::total(None) }
}

/// An algorithm's names keep their case.
pub(crate) fn parse(name: &str) -> Result<String, NameError> {
    Pcc::locate(name).map(|Place { reply, field }| format!("{reply}.{}", field.name))
}

pub(crate) struct Field {
    slot: u8,
    name: String,
}

/// What a slot held when it was last looked at.
struct Algorithm {
    id: u32,
    /// The name of each counter.
    names: Vec<String>,
}

pub(crate) struct Pcc {
    calls: ffi::Pcc,
    slots: BTreeMap<u8, Algorithm>,
    reply: Buffer,
    /// The values in the latest reply.
    filled: usize,
}

impl Pcc {
    /// Learns the names in a slot again if its algorithm has been replaced. Only then does this allocate.
    fn look_at(&mut self, slot: u8) -> Result<(), Status> {
        let id = self.calls.algorithm(slot)?;
        let count = self.calls.counter_count(slot)? as usize;
        if self.slots.get(&slot).is_some_and(|known| known.id == id && known.names.len() == count) {
            return Ok(());
        }
        let mut described = Vec::new();
        for index in (0..=u8::MAX).take(count) {
            self.calls.describe(slot, index, &mut self.reply)?;
            let text = CStr::from_bytes_until_nul(self.reply.bytes()).unwrap_or_default().to_string_lossy();
            described.push(text.split(',').next().unwrap_or_default().trim().replace(char::is_control, " "));
        }
        let name_of = |index: usize| match described.get(index) {
            Some(name)
                if !name.is_empty() && described.iter().filter(|other| *other == name).count() == 1 =>
            {
                name.clone()
            }
            _ => index.to_string(),
        };
        self.slots.insert(slot, Algorithm { id, names: (0..count).map(name_of).collect() });
        Ok(())
    }
}

impl Domain for Pcc {
    type Reply = u8;
    type Field = Field;

    fn locate(name: &str) -> Result<Place<Self>, NameError> {
        let parts =
            name.split_once('.').and_then(|(slot, name)| Some((slot.trim().parse().ok()?, name.trim())));
        match parts {
            Some((slot, name)) if !name.is_empty() => {
                Ok(Place { reply: slot, field: Field { slot, name: name.to_owned() } })
            }
            _ => Err(NameError::Malformed("needs a slot and a name; write pcc:0.NAME".to_owned())),
        }
    }

    fn known_names() -> Vec<String> {
        Vec::new()
    }

    fn open(device: &str) -> Result<Self, SourceError> {
        let mut session = prepare("pcc", device)?;
        require(&session, "", device)?;
        session.create()?;
        let mut calls = ffi::Pcc::bind(session)?;
        calls.session.start()?;
        Ok(Self { calls, slots: BTreeMap::new(), reply: Buffer::default(), filled: 0 })
    }

    /// An empty slot may get its algorithm later, so only a wrong name in a filled one is refused.
    fn lacks(&mut self, Place { field: Field { slot, name }, .. }: &Place<Self>) -> Option<String> {
        if u32::from(*slot) >= self.calls.slots {
            return Some(format!("the device has {} slots", self.calls.slots));
        }
        self.look_at(*slot).ok()?;
        let names = &self.slots.get(slot)?.names;
        (!names.contains(name))
            .then(|| format!("the algorithm in slot {slot} has only: {}", names.join(", ")))
    }

    fn present_names(&mut self) -> Vec<String> {
        for slot in (0..=u8::MAX).take(self.calls.slots as usize) {
            // An empty slot fails, and has no names.
            let _ = self.look_at(slot);
        }
        let of_slot = |(slot, algorithm): (&u8, &Algorithm)| -> Vec<String> {
            algorithm.names.iter().map(|name| format!("{slot}.{name}")).collect()
        };
        self.slots.iter().flat_map(of_slot).collect()
    }

    fn fetch(&mut self, slot: u8) -> Result<Fetched, Status> {
        match self.look_at(slot).and_then(|()| self.calls.read(slot, &mut self.reply)) {
            Ok(filled) => {
                self.filled = filled;
                Ok(Fetched::Values)
            }
            Err(status) if status.code == ffi::BAD_STATE => Ok(Fetched::Nothing(
                "the slot is empty, or its algorithm is not running with counters turned on",
            )),
            Err(status) => Err(status),
        }
    }

    fn value(&self, Field { slot, name }: &Field, fetched: Fetched) -> Option<u64> {
        let index = self.slots.get(slot)?.names.iter().position(|known| known == name)?;
        self.reply.u32(index * size_of::<u32>()).filter(|_| fetched == Fetched::Values && index < self.filled)
    }
}
