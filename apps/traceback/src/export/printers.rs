//! Prints batches of rows on the other cores, and writes their texts in the order of the batches.
//!
//! Making digits is most of the work of an export as text. Each batch gets a thread of its own, whose start costs little beside
//! that. The caller's thread does all the writing, so a failure to write is its own at once.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

/// One thread reads and writes for all the printers, and cannot keep more than these busy.
const MOST_PRINTERS: usize = 6;

/// Some rows, with all that is needed to print them.
pub trait Batch: Send + Sync + 'static {
    fn print(&self) -> Vec<u8>;
}

pub struct Printers {
    /// How many batches may be printed at once. With none, the caller's thread prints each.
    most_at_once: usize,
    /// The threads whose texts have yet to be written, with the earliest first.
    busy: VecDeque<JoinHandle<Vec<u8>>>,
}

impl Printers {
    pub fn for_this_machine() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        // With more printers than cores, no core goes idle while the earliest printer is waited for.
        Self::new(if cores == 1 { 0 } else { (2 * cores).min(MOST_PRINTERS) })
    }

    fn new(most_at_once: usize) -> Self {
        Self { most_at_once, busy: VecDeque::new() }
    }

    /// Has `batch` printed, and meanwhile may write the text of an earlier one.
    pub fn hand_out(&mut self, batch: impl Batch, out: &mut impl Write) -> io::Result<()> {
        let batch = Arc::new(batch);
        let its_share = batch.clone();
        let start = || thread::Builder::new().spawn(move || its_share.print()).ok();
        match (self.most_at_once > 0).then(start).flatten() {
            Some(printer) => {
                self.busy.push_back(printer);
                self.write_all_but(self.most_at_once - 1, out)
            }
            None => self.end_with(&*batch, out),
        }
    }

    /// Prints `batch` on this thread, and writes it after all the earlier ones.
    pub fn end_with(&mut self, batch: &impl Batch, out: &mut impl Write) -> io::Result<()> {
        let text = batch.print();
        self.write_all_but(0, out)?;
        out.write_all(&text)
    }

    fn write_all_but(&mut self, latest: usize, out: &mut impl Write) -> io::Result<()> {
        while self.busy.len() > latest
            && let Some(printer) = self.busy.pop_front()
        {
            let text = printer.join().map_err(|_| io::Error::other("some rows could not be printed"));
            // Later rows must not follow a gap.
            text.and_then(|text| out.write_all(&text)).inspect_err(|_| self.busy.clear())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Every third of these takes longer than the next two.
    struct Number(u8);

    impl Batch for Number {
        fn print(&self) -> Vec<u8> {
            if self.0.is_multiple_of(3) {
                thread::sleep(Duration::from_millis(2));
            }
            vec![self.0]
        }
    }

    #[test]
    fn texts_are_written_in_order_and_few_are_held_however_many_printers_there_are() {
        for most_at_once in 0..=MOST_PRINTERS {
            let (mut printers, mut out) = (Printers::new(most_at_once), Vec::new());
            for number in 0..20 {
                printers.hand_out(Number(number), &mut out).unwrap();
                assert!(usize::from(number) + 1 - out.len() <= most_at_once);
            }
            printers.end_with(&Number(20), &mut out).unwrap();
            assert_eq!(out, Vec::from_iter(0..=20));
        }
    }

    #[test]
    fn a_text_that_could_not_be_written_takes_the_later_ones_with_it() {
        let (mut printers, mut full) = (Printers::new(3), &mut [0; 2][..]);
        let refused = (0..20).find(|&number| printers.hand_out(Number(number), &mut full).is_err());
        assert_eq!(refused, Some(4));
        assert!(printers.busy.is_empty());
    }
}
