//! A counter's kind and unit, and how to guess them from a name that a driver chose.

/// The shortest Ethernet frame. A number this large in a name is taken for a packet size, not for a queue.
const SMALLEST_PACKET_BYTES: u32 = 64;
/// InfiniBand counts data in units of this many bytes.
const QUAD_BYTES: u64 = 4;

/// What is known about a counter without asking a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// True for a level, false for a running total, and `None` if that is not known.
    pub gauge: Option<bool>,
    /// What it counts.
    pub unit: Option<&'static str>,
    /// How far it can count, where that is known.
    pub width: Option<Width>,
    /// Whether the device counts it in units of 4 bytes. It is recorded in bytes.
    pub counts_quads: bool,
}

/// How far a running total can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Width {
    /// From 1 to 64.
    pub bits: u32,
    /// What it does once all of them are ones.
    pub at_top: AtTop,
}

/// What a running total does at its greatest value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtTop {
    /// It goes on from 0.
    Wraps,
    /// It stays there until it is reset.
    Stops,
}

impl Facts {
    /// A running total.
    pub(super) const fn total(unit: Option<&'static str>) -> Self {
        Self { gauge: Some(false), unit, width: None, counts_quads: false }
    }

    /// A level, which may rise and fall.
    pub(super) const fn level(unit: Option<&'static str>) -> Self {
        Self { gauge: Some(true), unit, width: None, counts_quads: false }
    }

    /// What the device's own count is multiplied by when it is recorded.
    pub fn scale(&self) -> u64 {
        if self.counts_quads { QUAD_BYTES } else { 1 }
    }
}

/// The unit that the words in a driver's name for a counter suggest.
pub fn guess_unit(name: &str) -> Option<&'static str> {
    let has_word = |word: &str| name.split(['_', ' ', '#']).any(|part| part.eq_ignore_ascii_case(word));
    if name.ends_with("pause_duration") {
        Some("us")
    } else if is_size_bucket(name) {
        None
    } else if has_word("bytes") || has_word("octets") {
        Some("bytes")
    } else if has_word("packets") || has_word("pkts") {
        Some("packets")
    } else {
        None
    }
}

/// Whether the name is like `rx_64_bytes_phy`, which counts packets of that size and not bytes.
fn is_size_bucket(name: &str) -> bool {
    name.split('_').any(|part| part.parse::<u32>().is_ok_and(|size| size >= SMALLEST_PACKET_BYTES))
}
