//! The router: one thread that takes every track's stream, and gives each message to every output.
//!
//! ```text
//! track -> queue --.             .--> inboxes -> subscribers
//! track -> queue ---+-> router --+--> queue -> writer -> recording
//! ...             --'            '--> queue -> writer -> text log
//! ```
//!
//! It does no I/O, and so always keeps up with the tracks. The outputs are equals: each has its own queue,
//! and one that is full loses only its own copy. The exception is a run that waits on overflow, such as a
//! replay. There a full queue holds up the router, and so in turn the tracks.

use std::io;

use crate::output::{Output, TrackId};
use crate::sync::clock;
use crate::sync::intake::{Flushed, Intake, Recipient};
use crate::sync::memory::Backing;
use crate::sync::outlet::PAUSE;
use crate::sync::queue::{Message, Producer, Shape};

#[derive(Default)]
pub(crate) struct Router {
    /// One queue for each track, in the order of the run's list.
    intake: Intake,
    outputs: Outputs,
}

impl Router {
    /// Adds the next track, and returns the sending end of its queue.
    pub fn add_track(&mut self, shape: Shape, backing: Backing) -> io::Result<Producer> {
        self.intake.add_queue(shape, backing)
    }

    pub fn add_output(&mut self, output: impl Output + 'static) {
        self.outputs.unfinished.push(Box::new(output));
    }

    /// Routes until every track has ended, and every output has taken all or has been given up.
    pub fn run(mut self) {
        self.intake.serve(&mut self.outputs);
        while !self.outputs.try_finish() {
            clock::pause(PAUSE);
        }
    }

    /// One step of [`Router::run`], for the simulation. Returns false when that would have returned.
    #[cfg(all(test, not(loom)))]
    pub fn step(&mut self) -> bool {
        let tracks_have_ended = self.intake.turn(&mut self.outputs) == crate::sync::intake::Turn::Closed;
        !(tracks_have_ended && self.outputs.try_finish())
    }
}

#[derive(Default)]
struct Outputs {
    unfinished: Vec<Box<dyn Output>>,
}

impl Outputs {
    /// Drops each output as soon as it is finished, so that its file is closed without waiting for one that
    /// is stuck. Returns whether none is left.
    fn try_finish(&mut self) -> bool {
        self.unfinished.retain_mut(|output| !output.try_finish());
        self.unfinished.is_empty()
    }
}

impl Recipient for Outputs {
    fn take(&mut self, queue: usize, message: Message) {
        for output in &mut self.unfinished {
            output.take(TrackId(queue), message);
        }
    }

    fn flush(&mut self) -> Flushed {
        let mut flushed = Flushed::All;
        for output in &mut self.unfinished {
            if output.flush() == Flushed::Partly {
                flushed = Flushed::Partly;
            }
        }
        flushed
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::sync::mpsc::{self, Sender};

    use traceback_eventlog::Sink;

    use super::*;

    /// Reports each message's track and words.
    struct Tap(Sender<(usize, Vec<u64>)>);

    impl Output for Tap {
        fn take(&mut self, TrackId(track): TrackId, message: Message) {
            if let Message::Rows(words) = message {
                self.0.send((track, words.to_vec())).unwrap();
            }
        }

        fn flush(&mut self) -> Flushed {
            Flushed::All
        }

        fn try_finish(&mut self) -> bool {
            true
        }
    }

    #[test]
    fn tracks_of_different_widths_take_turns_and_every_output_gets_them_all() {
        let mut router = Router::default();
        let mut narrow = router.add_track(Shape { capacity_words: 64, width: 3 }, Backing::Present).unwrap();
        let mut wide = router.add_track(Shape { capacity_words: 64, width: 4 }, Backing::Present).unwrap();
        let taps = [(); 2].map(|()| {
            let (sender, heard) = mpsc::channel();
            router.add_output(Tap(sender));
            heard
        });
        narrow.rows(&[1; 3]);
        narrow.rows(&[2; 3]);
        wide.rows(&[3; 4]);
        drop(narrow);
        for _ in 0..10 {
            assert!(router.step(), "one track has not ended");
        }
        wide.rows(&[4; 4]);
        drop(wide);
        router.run();
        for heard in taps {
            let wanted = [(0, vec![1; 3]), (1, vec![3; 4]), (0, vec![2; 3]), (1, vec![4; 4])];
            assert_eq!(heard.iter().collect::<Vec<_>>(), wanted);
        }
    }
}
