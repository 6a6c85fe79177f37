//! Values that are played from a file, over and over. They cost little more than a copy, as a benchmark needs.
//!
//! The file is rows of 64-bit words in the host's byte order, with a word for each ID in the order in which they are applied.
//! Its first row says how much higher each counter is in each *lap* than in the one before. The other rows are one lap.

use crate::clock::SAMPLE_HEADER_WORDS;

pub struct Tape {
    rises: Vec<u64>,
    lap: Vec<u64>,
}

impl Tape {
    /// The tape that `TRACEBACK_SIM_TAPE` names, if that has a lap of so many `counters`.
    pub fn from_environment(counters: usize) -> Option<Self> {
        let bytes = std::fs::read(std::env::var_os("TRACEBACK_SIM_TAPE")?).ok()?;
        let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect();
        let (rises, lap) = words.split_at_checked(counters)?;
        let is_whole = !lap.is_empty() && lap.len().is_multiple_of(counters);
        is_whole.then(|| Self { rises: rises.to_vec(), lap: lap.to_vec() })
    }

    /// Writes the values of the samples in `out`, which start with number `first`.
    pub fn play(&self, first: u64, out: &mut [u64]) {
        let counters = self.rises.len();
        let lap_rows = (self.lap.len() / counters) as u64;
        let mut bases: Vec<u64> = self.rises.iter().map(|rise| rise * (first / lap_rows)).collect();
        let mut rest = &self.lap[(first % lap_rows) as usize * counters..];
        for sample in out.chunks_exact_mut(SAMPLE_HEADER_WORDS + counters) {
            if rest.is_empty() {
                rest = &self.lap;
                bases.iter_mut().zip(&self.rises).for_each(|(base, rise)| *base += rise);
            }
            let (row, later) = rest.split_at(counters);
            for ((slot, value), base) in sample[SAMPLE_HEADER_WORDS..].iter_mut().zip(row).zip(&bases) {
                *slot = base + value;
            }
            rest = later;
        }
    }
}
