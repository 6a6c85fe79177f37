//! The ports of one card, which has a single Diag context for them all.
//!
//! The first port's track *leads*: it reads every port's counters, keeps its own, and relays the others'. So each
//! port still has a track, with its own rules and events.
//!
//! ```text
//! card -> Leader -+-> the first port's history
//!                 '-> relay -> Follower -> the second port's history
//! ```
//!
//! The leader reads no more than the relays have room for. The rest waits in the card's own ring.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use traceback_diag_sampler::{Clock, ClockKind, Next, Reply, Source, SourceError, SourceInfo};
use traceback_rows::{Layout, STAMP_WORDS, value_word};

use crate::sync::clock;
use crate::sync::relay::{RelayReceiver, RelaySender, relay};

const MOST_ROWS_IN_A_READ: usize = 256;
/// A relay holds a second of rows, within these bounds.
const LEAST_RELAYED_ROWS: u64 = 4096;
const MOST_RELAYED_BYTES: u64 = 64 << 20;
/// At the end of a run, a follower waits for the leader's last rows for so many pauses. It may hang.
const LAST_PAUSES: u32 = 400;
const PAUSE: Duration = Duration::from_millis(1);

/// A relayed row is followed by its clock: the kind, the offset and the error.
const CLOCK_WORDS: usize = 3;
const CLOCK_KINDS: [ClockKind; 4] =
    [ClockKind::Unknown, ClockKind::Host, ClockKind::DeviceRealTime, ClockKind::DeviceFreeRunning];

/// Another port, as the leader sees it.
struct Port {
    /// Where each of its counters is among the card's.
    columns: Vec<usize>,
    relay: RelaySender,
}

/// All that a leader needs but the card itself.
pub(crate) struct Lead {
    /// The leader's own counters are the card's first.
    own: Layout,
    ports: Vec<Port>,
    /// Set from a failure of the card until it has been reopened.
    is_away: Arc<AtomicBool>,
}

impl Lead {
    pub fn new(own_counters: usize) -> Self {
        Self { own: Layout::plain(own_counters), ports: Vec::new(), is_away: Arc::default() }
    }

    /// The bytes that a follower of so many counters has for its relay.
    pub fn relay_bytes(counters: usize, period_ns: u64) -> u64 {
        let row_bytes = Layout::plain(counters + CLOCK_WORDS).row_bytes();
        ((1_000_000_000 / period_ns).max(LEAST_RELAYED_ROWS) * row_bytes).min(MOST_RELAYED_BYTES)
    }

    /// Adds the port `device`, whose counters are these `columns` of the card's.
    pub fn add_follower(&mut self, device: &str, columns: Vec<usize>, period_ns: u64) -> Follower {
        let layout = Layout::plain(columns.len());
        let width = layout.width() + CLOCK_WORDS;
        let rows = Self::relay_bytes(columns.len(), period_ns) as usize / (width * size_of::<u64>());
        let (sender, relay) = relay(rows, width);
        self.ports.push(Port { columns, relay: sender });
        Follower {
            device: device.to_owned(),
            layout,
            relay,
            clock: [0; CLOCK_WORDS],
            is_away: self.is_away.clone(),
        }
    }

    /// Says that the card could not be opened.
    pub fn mark_away(&self) {
        self.is_away.store(true, Relaxed);
    }

    /// `card` gives plain rows of so many `counters`.
    pub fn into_source(self, card: Box<dyn Source>, counters: usize) -> Leader {
        let layout = Layout::plain(counters);
        Leader { lead: self, card, layout, rows: vec![1; MOST_ROWS_IN_A_READ * layout.width()] }
    }
}

pub(crate) struct Leader {
    card: Box<dyn Source>,
    lead: Lead,
    layout: Layout,
    /// Room for the card's rows.
    rows: Vec<u64>,
}

impl Source for Leader {
    fn info(&self) -> SourceInfo {
        self.card.info()
    }

    fn start(&mut self) -> Result<(), SourceError> {
        self.card.start()
    }

    fn read(&mut self, out: &mut [u64]) -> Result<Reply, SourceError> {
        let Lead { own, ports, is_away } = &mut self.lead;
        let rooms = ports.iter().map(|port| port.relay.room());
        let room = rooms.fold(MOST_ROWS_IN_A_READ.min(out.len() / own.width()), usize::min);
        if room == 0 {
            return Ok(Reply::new(0, Next::Poll));
        }
        let rows = &mut self.rows[..room * self.layout.width()];
        let reply = self.card.read(rows).inspect_err(|_| is_away.store(true, Relaxed))?;
        let clock = words_of(self.card.clock());
        for (row, own_row) in self.layout.rows(rows).take(reply.rows).zip(own.rows_mut(out)) {
            own_row.copy_from_slice(&row[..own.width()]);
            for Port { columns, relay } in ports.iter_mut() {
                let values = columns.iter().map(|&column| row[value_word(column)]);
                relay.send(row[..STAMP_WORDS].iter().copied().chain(values).chain(clock));
            }
        }
        Ok(reply)
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        self.card.reopen().inspect(|()| self.lead.is_away.store(false, Relaxed))
    }

    fn clock(&self) -> Clock {
        self.card.clock()
    }

    fn take_warning(&mut self) -> Option<String> {
        self.card.take_warning()
    }
}

fn words_of(clock: Clock) -> [u64; CLOCK_WORDS] {
    let kind = CLOCK_KINDS.iter().position(|&kind| kind == clock.kind).unwrap_or(0);
    [kind as u64, clock.offset_ns as u64, clock.error_ns]
}

pub(crate) struct Follower {
    device: String,
    layout: Layout,
    relay: RelayReceiver,
    /// The clock that came with the latest row.
    clock: [u64; CLOCK_WORDS],
    is_away: Arc<AtomicBool>,
}

impl Follower {
    fn receive(&mut self, out: &mut [u64]) -> usize {
        let mut rows = self.layout.rows_mut(out);
        let mut count = 0;
        while rows.next().is_some_and(|row| self.relay.receive(row.iter_mut().chain(&mut self.clock))) {
            count += 1;
        }
        count
    }

    /// Whether its card has failed, or could not be opened.
    pub fn is_away(&self) -> bool {
        self.is_away.load(Relaxed)
    }

    fn check_card(&self) -> Result<(), SourceError> {
        if self.is_away() { Err(SourceError::Failed("its card has failed".to_owned())) } else { Ok(()) }
    }
}

impl Source for Follower {
    fn info(&self) -> SourceInfo {
        let mut info = SourceInfo::default();
        info.device.clone_from(&self.device);
        info.backlog = self.relay.capacity() as u64;
        info
    }

    fn read(&mut self, out: &mut [u64]) -> Result<Reply, SourceError> {
        let rows = self.receive(out);
        if rows == 0 {
            self.check_card()?;
        }
        Ok(Reply::new(rows, if rows == out.len() / self.layout.width() { Next::Now } else { Next::Poll }))
    }

    /// Both ports end on the same sample.
    fn drain(&mut self, out: &mut [u64]) -> usize {
        for _ in 0..LAST_PAUSES {
            let is_closed = self.relay.is_closed();
            let rows = self.receive(out);
            if rows > 0 || is_closed {
                return rows;
            }
            clock::pause(PAUSE);
        }
        0
    }

    fn reopen(&mut self) -> Result<(), SourceError> {
        self.check_card()
    }

    fn clock(&self) -> Clock {
        let [kind, offset_ns, error_ns] = self.clock;
        let mut clock = Clock::default();
        clock.kind = CLOCK_KINDS[kind as usize];
        clock.offset_ns = offset_ns as i64;
        clock.error_ns = error_ns;
        clock
    }
}
