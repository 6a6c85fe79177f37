//! Counters that any Linux host has: `netdev:`, `ethtool:`, `rdma:` and `file:`.

mod backoff;
mod devices;
mod ethtool;
mod ethtool_ioctl;
mod falls;
mod interface;
mod netlink;
mod number_file;

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Instant;

use crate::catalogue::{CounterId, counts_quads};
use crate::{
    DeviceNames, HEADER_WORDS, Next, Pacer, Reply, Source, SourceError, SourceInfo, host_ns, nearest,
};
use backoff::Backoff;
pub use devices::devices;
use falls::Falls;
use interface::Interface;
use number_file::{NumberFile, Unreadable};

/// What may follow `netdev:`.
pub fn netdev_names<'a>() -> impl Iterator<Item = &'a str> {
    netlink::NETDEV_NAMES.into_iter().chain([netlink::CARRIER_CHANGES])
}

/// The device called `name`. With `needs_interface`, a name that several interfaces share is refused.
pub fn find(name: &str, needs_interface: bool) -> Result<DeviceNames, SourceError> {
    let all = devices();
    let named: Vec<&DeviceNames> = all.iter().filter(|device| device.answers_to(name)).collect();
    match named[..] {
        [_, _, ..] if needs_interface => {
            let choices: Vec<&str> = named.iter().filter_map(|device| device.interface.as_deref()).collect();
            Err(SourceError::NoDevice(format!(
                "{name} has several interfaces; pass one to -d: {}",
                choices.join(", ")
            )))
        }
        [device, ..] => Ok(device.clone()),
        // sysfs may show another network namespace than ours.
        [] if Interface::open(name, &[]).is_ok() => {
            Ok(DeviceNames { interface: Some(name.to_owned()), ..DeviceNames::default() })
        }
        [] => Err(crate::no_such_device(name, all.into_iter())),
    }
}

/// Every counter that `device` has.
pub fn counters(device: &DeviceNames) -> Vec<CounterId> {
    let interface = device.interface.as_deref().and_then(|name| Interface::open(name, &[]).ok());
    let mut ids = interface.map(|interface| interface.counters()).unwrap_or_default();
    let rdma = devices::rdma_folders(device, None)
        .into_iter()
        .flatten()
        .flat_map(|folder| devices::listing(&folder));
    ids.extend(rdma.map(|name| CounterId::Rdma { name, port: None }));
    ids
}

struct FileColumn {
    column: usize,
    file: NumberFile,
    backoff: Backoff,
}

/// Reads its counters once at each deadline.
pub struct LinuxSource {
    info: SourceInfo,
    counters: usize,
    period_ns: u64,
    pacer: Pacer,
    interface: Option<Interface>,
    files: Vec<FileColumn>,
    falls: Falls,
    row: Vec<u64>,
}

impl LinuxSource {
    /// Each counter comes with whether it is cumulative. `file:` counters need no device.
    /// Every counter that cannot be read now is refused by name.
    pub fn open(
        name: Option<&str>,
        counters: &[(CounterId, bool)],
        period_ns: u64,
    ) -> Result<Self, SourceError> {
        let ids: Vec<&CounterId> = counters.iter().map(|counter| &counter.0).collect();
        let needs_interface = ids.iter().any(|id| matches!(id, CounterId::Netdev(_) | CounterId::Ethtool(_)));
        let device = name.map(|name| find(name, needs_interface)).transpose()?.unwrap_or_default();
        let name = name.unwrap_or("files");
        let interface = match &device.interface {
            _ if !needs_interface => None,
            Some(interface) => Some(Interface::open(interface, &ids)?),
            None => return Err(SourceError::Unsupported(format!("{name} has no network interface"))),
        };

        let mut unreadable: Vec<(usize, String)> = interface.iter().flat_map(Interface::unreadable).collect();
        let mut files = Vec::new();
        for (column, id) in ids.iter().enumerate() {
            let file = match id {
                CounterId::Netdev(_) | CounterId::Ethtool(_) => continue,
                CounterId::Doca(_) => Err("it is a hardware ID".to_owned()),
                CounterId::App(_) => {
                    Err("only a program that embeds the engine has app: counters".to_owned())
                }
                CounterId::Rdma { name, port } => rdma_file(&device, name, *port),
                CounterId::File(path) => readable_file(Path::new(path), 1),
            };
            match file {
                Ok(file) => files.push(FileColumn { column, file, backoff: Backoff::default() }),
                Err(cause) => unreadable.push((column, cause)),
            }
        }
        if !unreadable.is_empty() {
            let lines =
                unreadable.iter().map(|(column, cause)| format!("cannot read {}: {cause}", ids[*column]));
            return Err(SourceError::Unsupported(lines.collect::<Vec<_>>().join("\n")));
        }

        let width = HEADER_WORDS + ids.len() + ids.len().div_ceil(64);
        let cumulative: Vec<bool> = counters.iter().map(|counter| counter.1).collect();
        Ok(Self {
            info: SourceInfo { device: name.to_owned(), masked: true, backlog: 0 },
            counters: ids.len(),
            period_ns: period_ns.max(1),
            pacer: Pacer::new(period_ns),
            interface,
            files,
            falls: Falls::new(&cumulative, width),
            row: vec![0; width],
        })
    }

    /// Fills `self.row`. Returns false if the sample is better lost.
    fn take(&mut self, sample: u64) -> Result<bool, SourceError> {
        let (header, rest) = self.row.split_at_mut(HEADER_WORDS);
        let (values, masks) = rest.split_at_mut(self.counters);
        // A missing value keeps its last one under the mask, which costs the recording nothing.
        for (word, mask) in masks.iter_mut().enumerate() {
            *mask = u64::MAX >> (64 - (self.counters - word * 64).min(64));
        }
        let mut report = |column: usize, value: u64| {
            values[column] = value;
            masks[column / 64] &= !(1 << (column % 64));
        };
        if let Some(interface) = &mut self.interface
            && !interface.read(sample, self.period_ns, &mut report)
            && self.files.is_empty()
        {
            return Err(SourceError::Failed(format!("the interface {} is gone", self.info.device)));
        }
        for FileColumn { column, file, backoff } in &mut self.files {
            let was_failing = backoff.failing();
            // A file caught empty is read again at once: its writer is about to fill it.
            let read = || {
                file.read().or_else(|cause| if cause == Unreadable::Empty { file.read() } else { Err(cause) })
            };
            match backoff.attempt(sample, self.period_ns, read) {
                Some(Ok(value)) => report(*column, value),
                Some(Err(Unreadable::Empty)) if !was_failing => return Ok(false),
                _ => {}
            }
        }
        header.copy_from_slice(&[sample, host_ns()]);
        Ok(true)
    }
}

fn readable_file(path: &Path, scale: u64) -> Result<NumberFile, String> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    let file = NumberFile { path, scale };
    file.read().map_err(|cause| cause.to_string())?;
    Ok(file)
}

fn rdma_file(device: &DeviceNames, name: &str, port: Option<u32>) -> Result<NumberFile, String> {
    let folders = devices::rdma_folders(device, port).ok_or("the device has no RDMA counters")?;
    let Some(path) = folders.iter().map(|folder| folder.join(name)).find(|path| path.exists()) else {
        let known: Vec<String> = folders.iter().flat_map(|folder| devices::listing(folder)).collect();
        return Err(match nearest(name, known.iter().map(String::as_str)) {
            "" => "the device has no such port".to_owned(),
            near => format!("the port has none of that name; did you mean \"rdma:{near}\"?"),
        });
    };
    readable_file(&path, if counts_quads(name) { 4 } else { 1 })
}

impl Source for LinuxSource {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        let (due, deadline) = self.pacer.tick(Instant::now());
        let taken = due.map_or(Ok(false), |sample| self.take(sample))?;
        Ok(Reply::new(if taken { self.falls.pass(&self.row, rows) } else { 0 }, Next::At(deadline)))
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        self.interface.as_mut().map_or(Ok(()), Interface::find_again)
    }
}
