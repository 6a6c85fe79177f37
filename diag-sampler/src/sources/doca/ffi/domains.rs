//! The calls of the PHY, PCI, PCC, RETX and DPA domains. What their replies mean is not known here.
//!
//! Every reply goes to a [`Buffer`], which is far larger than any that the library is known to write.

use std::ffi::{CString, c_char, c_int};

use libloading::Library;

use super::api::{Handle, Status, symbols};
use super::session::{Buffer, Session, lacks};
use crate::source::SourceError;

/// Calls a function of `$table` for `$session`, and gives a `Result<(), Status>`.
macro_rules! ask {
    ($session:expr, $table:expr, $name:ident($($argument:expr),*)) => {{
        // SAFETY: facts 1 and 2. Every other pointer is to a local of the size that the call writes, or to a
        // buffer with the room that the library has asked for.
        let code = unsafe { ($table.$name)($($argument),*) };
        $session.api.check(stringify!($name), code)
    }};
}

/// The same for a function whose last argument is where it puts its one answer, which this gives.
macro_rules! get {
    ($session:expr, $table:expr, $name:ident($($argument:expr),*)) => {{
        let mut answer = Default::default();
        ask!($session, $table, $name($($argument,)* &mut answer)).map(|()| answer)
    }};
}

symbols! { PhyCalls, "doca_telemetry_phy_get_":
    operation_info(Handle, Handle) -> c_int;
    troubleshooting_info(Handle, Handle) -> c_int;
    counter_and_ber_info(Handle, Handle) -> c_int;
    fec_histogram_info(Handle, Handle) -> c_int;
    module_info(Handle, Handle) -> c_int;
}

/// One of the PHY's replies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PhyPart {
    Operation,
    Troubleshooting,
    Counters,
    FecHistogram,
    Module,
}

pub struct Phy {
    pub session: Session,
    calls: PhyCalls,
}

impl Phy {
    pub fn bind(session: Session) -> Result<Self, SourceError> {
        Ok(Self { calls: PhyCalls::bind(&session.api.telemetry_library).map_err(lacks)?, session })
    }

    pub fn read(&self, part: PhyPart, reply: &mut Buffer) -> Result<(), Status> {
        let Self { session, calls } = self;
        let out = reply.as_mut_ptr();
        match part {
            PhyPart::Operation => ask!(session, calls, operation_info(session.context, out)),
            PhyPart::Troubleshooting => ask!(session, calls, troubleshooting_info(session.context, out)),
            PhyPart::Counters => ask!(session, calls, counter_and_ber_info(session.context, out)),
            PhyPart::FecHistogram => ask!(session, calls, fec_histogram_info(session.context, out)),
            PhyPart::Module => ask!(session, calls, module_info(session.context, out)),
        }
    }
}

/// A PCIe link's place in a card. It is passed by value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Dpn {
    pub depth: u8,
    pub index: u8,
    pub node: u8,
}

symbols! { PciCalls, "doca_telemetry_pci_":
    read_management_info(Handle, Dpn, Handle) -> c_int;
    read_perf_counters_1(Handle, Dpn, Handle) -> c_int;
    read_latency_histogram(Handle, Dpn, Handle) -> c_int;
    get_latency_histogram_dimensions(Handle, Dpn, *mut u32, *mut u32) -> c_int;
}

symbols! { PciAddressCalls, "doca_telemetry_pci_":
    read_management_info_by_pci_addr(Handle, *const c_char, Handle) -> c_int;
    read_perf_counters_1_by_pci_addr(Handle, *const c_char, Handle) -> c_int;
    read_latency_histogram_by_pci_addr(Handle, *const c_char, Handle) -> c_int;
    get_latency_histogram_dimensions_by_pci_addr(Handle, *const c_char, *mut u32, *mut u32) -> c_int;
}

/// One of a PCIe link's replies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PciPart {
    Management,
    Counters,
    Latency,
}

/// How a PCIe link is named to the library.
#[derive(Clone, Copy)]
pub enum Link<'a> {
    Dpn(Dpn),
    Address(&'a CString),
}

pub struct Pci {
    pub session: Session,
    calls: PciCalls,
    /// They came with DOCA 3.4.
    by_address: Option<PciAddressCalls>,
}

impl Pci {
    pub fn bind(session: Session) -> Result<Self, SourceError> {
        let library = &session.api.telemetry_library;
        let calls = PciCalls::bind(library).map_err(lacks)?;
        Ok(Self { calls, by_address: PciAddressCalls::bind(library).ok(), session })
    }

    /// Returns the number of bins, for a histogram. A library that takes no address says that it finds none.
    pub fn read(&self, part: PciPart, link: Link, reply: &mut Buffer) -> Result<usize, Status> {
        let Self { session, calls, by_address } = self;
        let context = session.context;
        let (mut bins, mut width_ns) = (0, 0);
        let no_address = || session.api.failure("search by address", super::NOT_FOUND);
        if part == PciPart::Latency {
            match link {
                Link::Dpn(dpn) => {
                    ask!(
                        session,
                        calls,
                        get_latency_histogram_dimensions(context, dpn, &mut bins, &mut width_ns)
                    )?;
                }
                Link::Address(address) => {
                    let (calls, at) = (by_address.as_ref().ok_or_else(no_address)?, address.as_ptr());
                    ask!(
                        session,
                        calls,
                        get_latency_histogram_dimensions_by_pci_addr(context, at, &mut bins, &mut width_ns)
                    )?;
                }
            }
            reply.make_room_for(bins as usize * size_of::<u64>());
        }
        let out = reply.as_mut_ptr();
        match link {
            Link::Dpn(dpn) => match part {
                PciPart::Management => ask!(session, calls, read_management_info(context, dpn, out)),
                PciPart::Counters => ask!(session, calls, read_perf_counters_1(context, dpn, out)),
                PciPart::Latency => ask!(session, calls, read_latency_histogram(context, dpn, out)),
            },
            Link::Address(address) => {
                let (calls, at) = (by_address.as_ref().ok_or_else(no_address)?, address.as_ptr());
                match part {
                    PciPart::Management => {
                        ask!(session, calls, read_management_info_by_pci_addr(context, at, out))
                    }
                    PciPart::Counters => {
                        ask!(session, calls, read_perf_counters_1_by_pci_addr(context, at, out))
                    }
                    PciPart::Latency => {
                        ask!(session, calls, read_latency_histogram_by_pci_addr(context, at, out))
                    }
                }
            }
        }?;
        Ok(bins as usize)
    }
}

// `get_and_clear_counters` is left out on purpose: it zeroes the counters for every program.
symbols! { PccCalls, "doca_telemetry_pcc_":
    cap_get_max_counter_info_len(Handle, *mut u32) -> c_int;
    get_algo_id(Handle, u8, *mut u32) -> c_int;
    get_num_counters(Handle, u8, *mut u32) -> c_int;
    get_counter_info(Handle, u8, u8, Handle) -> c_int;
    get_counters(Handle, u8, *mut u32, Handle) -> c_int;
}

symbols! { PccLimits, "doca_telemetry_pcc_":
    get_max_algo_slots(Handle, *mut u32) -> c_int;
    get_max_num_counters(Handle, *mut u32) -> c_int;
}

symbols! { OldPccLimits, "doca_telemetry_pcc_cap_":
    get_max_algo_slots(Handle, *mut u32) -> c_int;
    get_max_num_counters(Handle, *mut u32) -> c_int;
}

pub struct Pcc {
    pub session: Session,
    calls: PccCalls,
    /// How many algorithms the device can hold.
    pub slots: u32,
    /// The most that a reply of values, or a counter's description, takes.
    reply_bytes: usize,
}

impl Pcc {
    /// The session's context has been created.
    pub fn bind(session: Session) -> Result<Self, SourceError> {
        let library = &session.api.telemetry_library;
        let calls = PccCalls::bind(library).map_err(lacks)?;
        // From DOCA 3.4 the limits are asked of the context, and before that of the device.
        let (slots, counters): (u32, u32) = match PccLimits::bind(library) {
            Ok(limits) => (
                get!(session, limits, get_max_algo_slots(session.context))?,
                get!(session, limits, get_max_num_counters(session.context))?,
            ),
            Err(_) => {
                let limits = OldPccLimits::bind(library).map_err(lacks)?;
                (
                    get!(session, limits, get_max_algo_slots(session.info))?,
                    get!(session, limits, get_max_num_counters(session.info))?,
                )
            }
        };
        let text_bytes: u32 = get!(session, calls, cap_get_max_counter_info_len(session.info))?;
        let reply_bytes = (counters as usize * size_of::<u32>()).max(text_bytes as usize);
        Ok(Self { session, calls, slots, reply_bytes })
    }

    pub fn algorithm(&self, slot: u8) -> Result<u32, Status> {
        get!(self.session, self.calls, get_algo_id(self.session.context, slot))
    }

    pub fn counter_count(&self, slot: u8) -> Result<u32, Status> {
        get!(self.session, self.calls, get_num_counters(self.session.context, slot))
    }

    /// Puts a counter's description in `reply`, as a C string.
    pub fn describe(&self, slot: u8, index: u8, reply: &mut Buffer) -> Result<(), Status> {
        reply.make_room_for(self.reply_bytes);
        ask!(
            self.session,
            self.calls,
            get_counter_info(self.session.context, slot, index, reply.as_mut_ptr())
        )
    }

    /// Returns how many values `reply` has.
    pub fn read(&self, slot: u8, reply: &mut Buffer) -> Result<usize, Status> {
        reply.make_room_for(self.reply_bytes);
        let mut filled = 0;
        ask!(
            self.session,
            self.calls,
            get_counters(self.session.context, slot, &mut filled, reply.as_mut_ptr())
        )?;
        Ok(filled as usize)
    }
}

symbols! { RetxCalls, "doca_telemetry_adp_retx_":
    cap_get_hist_max_bins(Handle, *mut u32) -> c_int;
    cap_get_hist_time_units(Handle, *mut u32) -> c_int;
    set_hist_num_bins(Handle, u32) -> c_int;
    set_hist_bin0_width(Handle, u16) -> c_int;
    set_hist_bin1_width(Handle, u16) -> c_int;
    set_hist_bin_width_mode(Handle, c_int) -> c_int;
    set_hist_time_unit(Handle, c_int) -> c_int;
    set_hist_clear_on_read(Handle, u8) -> c_int;
    set_hist_count_enable(Handle, u8) -> c_int;
    read_hist_bins(Handle, *mut u32, Handle) -> c_int;
    detect_hist_conf_change(Handle, *mut u8) -> c_int;
}

/// From the third bin on, each is twice as wide as the one before.
const DOUBLING_BINS: c_int = 1;

pub struct Retx {
    pub session: Session,
    calls: RetxCalls,
    pub most_bins: u32,
    /// A bit for each unit of time that bins can have.
    pub units: u32,
}

impl Retx {
    pub fn bind(session: Session) -> Result<Self, SourceError> {
        let calls = RetxCalls::bind(&session.api.telemetry_library).map_err(lacks)?;
        let most_bins = get!(session, calls, cap_get_hist_max_bins(session.info))?;
        let units = get!(session, calls, cap_get_hist_time_units(session.info))?;
        Ok(Self { session, calls, most_bins, units })
    }

    /// Starts to count in so many bins, of which the first two are `width` of `unit` wide. Reading never clears them.
    pub fn start(&mut self, bins: u32, unit: u32, width: u16) -> Result<(), Status> {
        let Self { session, calls, .. } = self;
        let context = session.context;
        ask!(session, calls, set_hist_num_bins(context, bins))?;
        ask!(session, calls, set_hist_bin0_width(context, width))?;
        ask!(session, calls, set_hist_bin1_width(context, width))?;
        ask!(session, calls, set_hist_bin_width_mode(context, DOUBLING_BINS))?;
        ask!(session, calls, set_hist_time_unit(context, unit as c_int))?;
        ask!(session, calls, set_hist_clear_on_read(context, 0))?;
        ask!(session, calls, set_hist_count_enable(context, 1))?;
        session.start()
    }

    /// Returns how many bins `reply` has, or `None` if another program has set other bins.
    pub fn read(&self, reply: &mut Buffer) -> Result<Option<usize>, Status> {
        let Self { session, calls, .. } = self;
        reply.make_room_for(self.most_bins as usize * size_of::<u64>());
        let mut filled = 0;
        ask!(session, calls, read_hist_bins(session.context, &mut filled, reply.as_mut_ptr()))?;
        // This is asked second, so that a change just before the read is seen too.
        let has_changed: u8 = get!(session, calls, detect_hist_conf_change(session.context))?;
        Ok((has_changed == 0).then_some(filled as usize))
    }
}

// `counter_restart` is left out on purpose: it zeroes the counters for every program.
symbols! { DpaCalls, "doca_telemetry_dpa_":
    get_all_process_id(Handle, *mut u32) -> c_int;
    get_all_thread_id(Handle, *mut u32) -> c_int;
    get_cumul_samples_size(Handle, u32, u32, *mut u32) -> c_int;
    get_counter_state(Handle, u32, *mut c_int) -> c_int;
    get_counter_type(Handle, u32, *mut c_int) -> c_int;
    counter_start(Handle, u32, c_int) -> c_int;
    counter_stop(Handle, u32, c_int) -> c_int;
    read_cumul_info_list(Handle, u32, u32, *mut u32, Handle) -> c_int;
}

const COUNTING: c_int = 1;
const CUMULATIVE: c_int = 0;

pub struct Dpa {
    pub session: Session,
    calls: DpaCalls,
    /// The ID that stands for every process.
    pub all_processes: u32,
    all_threads: u32,
}

impl Dpa {
    pub fn bind(session: Session) -> Result<Self, SourceError> {
        let calls = DpaCalls::bind(&session.api.telemetry_library).map_err(lacks)?;
        let all_processes = get!(session, calls, get_all_process_id(session.info))?;
        let all_threads = get!(session, calls, get_all_thread_id(session.info))?;
        Ok(Self { session, calls, all_processes, all_threads })
    }

    pub fn is_counting(&self, process: u32) -> Result<bool, Status> {
        get!(self.session, self.calls, get_counter_state(self.session.context, process))
            .map(|state: c_int| state == COUNTING)
    }

    /// Whether what counts is running totals, and not a profiler's tracer.
    pub fn is_cumulative(&self, process: u32) -> Result<bool, Status> {
        get!(self.session, self.calls, get_counter_type(self.session.context, process))
            .map(|kind: c_int| kind == CUMULATIVE)
    }

    pub fn start_counting(&self, process: u32) -> Result<(), Status> {
        ask!(self.session, self.calls, counter_start(self.session.context, process, CUMULATIVE))
    }

    pub fn stop_counting(&self, process: u32) -> Result<(), Status> {
        ask!(self.session, self.calls, counter_stop(self.session.context, process, CUMULATIVE))
    }

    /// Puts a record for each thread of `process` in `reply`, and returns how many.
    pub fn read(&self, process: u32, reply: &mut Buffer) -> Result<usize, Status> {
        let Self { session, calls, all_threads, .. } = self;
        let bytes: u32 =
            get!(session, calls, get_cumul_samples_size(session.context, process, *all_threads))?;
        reply.make_room_for(bytes as usize);
        let (mut count, out) = (0, reply.as_mut_ptr());
        ask!(session, calls, read_cumul_info_list(session.context, process, *all_threads, &mut count, out))?;
        Ok(count as usize)
    }
}
