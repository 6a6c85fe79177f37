//! Made-up counters of a NIC with many ports: for each port its bytes, its packets, its discards and a latency.

use fastrand::Rng;

/// What a port of 400 Gb/s receives in 100 us.
const LINE_RATE_BYTES: u64 = 5_000_000;
const PACKET_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bytes,
    Packets,
    Discards,
    /// The only gauge.
    Latency,
}

const KINDS: [Kind; 4] = [Kind::Bytes, Kind::Packets, Kind::Discards, Kind::Latency];

impl Kind {
    pub fn of(column: usize) -> Self {
        KINDS[column % KINDS.len()]
    }
}

/// The DOCA ID of a column.
pub fn id_of(column: usize) -> String {
    let of_first_port: u64 = match Kind::of(column) {
        Kind::Bytes => 0x1020_0001_0000_0000,
        Kind::Packets => 0x1020_0003_0000_0000,
        Kind::Discards => 0x1020_0005_0000_0000,
        Kind::Latency => 0x1160_000d_0000_0000,
    };
    format!("{:#x}", of_first_port + (column / KINDS.len()) as u64)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    /// An eighth of the line rate, give or take a tenth, and nothing out of the ordinary.
    Steady,
    /// The line rate with dips, and idle spells of a few milliseconds, as in a collective. There are latency spikes and lone discards.
    Bursts,
    /// Any rate from one sample to the next, as with storage, and the same spikes and discards.
    Messages,
}

/// What one port has done so far.
#[derive(Clone, Default)]
struct Port {
    is_idle: bool,
    bytes: u64,
    discards: u64,
}

impl Traffic {
    /// So many `rows` of so many `counters`, back to back. The totals start from 0.
    pub fn rows(self, counters: usize, rows: usize) -> impl Iterator<Item = Vec<u64>> {
        let mut random = Rng::with_seed(1);
        let mut ports = vec![Port::default(); counters.div_ceil(KINDS.len())];
        (0..rows).map(move |_| {
            let values = ports.iter_mut().flat_map(|port| self.next_values(port, &mut random));
            values.take(counters).collect()
        })
    }

    fn next_values(self, port: &mut Port, random: &mut Rng) -> [u64; KINDS.len()] {
        port.is_idle ^= random.u8(..if port.is_idle { 30 } else { 60 }) == 0;
        port.bytes += match self {
            Self::Steady => random.u64(LINE_RATE_BYTES * 9 / 80..LINE_RATE_BYTES * 11 / 80),
            Self::Bursts if port.is_idle => 0,
            Self::Bursts if random.u8(..4) == 0 => LINE_RATE_BYTES - random.u64(..LINE_RATE_BYTES / 10),
            Self::Bursts => LINE_RATE_BYTES,
            Self::Messages => random.u64(..LINE_RATE_BYTES),
        };
        let mut latency_ns = random.u64(500..=900);
        if self != Self::Steady {
            port.discards += u64::from(random.u16(..2000) == 0);
            latency_ns += if random.u8(..20) == 0 { random.u64(..20_000) } else { 0 };
        }
        [port.bytes, port.bytes / PACKET_BYTES, port.discards, latency_ns]
    }
}
