//! How a test has asked the device to behave. The crate's own documentation has the table of settings.

use std::collections::HashMap;

use crate::counters::{STEADY, UNSUPPORTED};

/// The sample of something that never happens.
pub const NEVER: u64 = u64::MAX;

const DEFAULT_LOG_MAX: u64 = 15;
/// An ID's group is its top 16 bits, and a port is its last byte.
const GROUP_SHIFT: u32 = 48;
const PORT_MASK: u64 = 0xff;

/// Each field is the setting of that name.
#[derive(Default)]
pub struct Settings {
    pub total: u64,
    pub paced: bool,
    pub cycle: u64,
    pub high: u64,
    pub lose_every: Option<u64>,
    /// Once the failure has happened, it moves on by `fail_every`.
    pub fail_at: u64,
    pub fail_every: u64,
    /// It counts down as openings are refused.
    pub refusals: u64,
    /// It becomes [`NEVER`] once the query has returned.
    pub hang_at: u64,
    pub hang_in_stop: bool,
    pub stays_away: bool,
    pub step_at: u64,
    pub offset_s: u64,
    pub query_ns: u64,
    pub log_max: u8,
    pub least_period: u64,
    pub afresh: bool,
    pub two_owners: bool,
    pub again_every: u64,
    pub only_port: Option<u64>,
    pub refuse_list: Option<u64>,
    pub subfunction: bool,
    pub function: u64,
    pub in_use: bool,
    pub no_rtc: bool,
    pub no_permission: bool,
    /// How many times the period asked for is added to it.
    pub slow: u64,
    pub cards: usize,
    pub faulty: usize,
    pub minor: u64,
    pub layout: u64,
    pub no_phy: bool,
    pub failing_reads: u64,
}

impl Settings {
    /// Reads `TRACEBACK_SIM`. Anything in it but `name=number` is ignored.
    pub fn from_environment() -> Self {
        let text = std::env::var("TRACEBACK_SIM").unwrap_or_default();
        let mut given: HashMap<&str, u64> = HashMap::new();
        for pair in text.split(',') {
            if let Some((name, value)) = pair.split_once('=')
                && let Ok(value) = value.parse()
            {
                given.insert(name, value);
            }
        }
        let number = |name: &str| given.get(name).copied();
        Self {
            total: number("total").unwrap_or(NEVER),
            paced: given.contains_key("paced"),
            cycle: number("cycle").unwrap_or(1),
            high: number("high").unwrap_or(0),
            lose_every: number("lose_every"),
            fail_at: number("fail_at").or(number("fail_every")).unwrap_or(NEVER),
            fail_every: number("fail_every").unwrap_or(NEVER),
            refusals: number("refusals").unwrap_or(0),
            hang_at: number("hang_at").unwrap_or(NEVER),
            hang_in_stop: given.contains_key("hang_in_stop"),
            stays_away: given.contains_key("stays_away"),
            step_at: number("step_at").unwrap_or(NEVER),
            offset_s: number("offset_s").unwrap_or(0),
            query_ns: number("query_ns").unwrap_or(0),
            log_max: number("log_max").unwrap_or(DEFAULT_LOG_MAX) as u8,
            least_period: number("least_period").unwrap_or(0),
            afresh: given.contains_key("afresh"),
            two_owners: given.contains_key("two_owners"),
            again_every: number("again_every").unwrap_or(NEVER),
            only_port: number("only_port"),
            refuse_list: number("refuse_list"),
            subfunction: given.contains_key("subfunction"),
            function: number("function").unwrap_or(1),
            in_use: given.contains_key("in_use"),
            no_rtc: given.contains_key("no_rtc"),
            no_permission: given.contains_key("no_permission"),
            slow: number("slow").unwrap_or(0),
            cards: number("cards").unwrap_or(1) as usize,
            faulty: number("faulty").unwrap_or(1) as usize,
            minor: number("minor").unwrap_or(4),
            layout: number("layout").unwrap_or(1),
            no_phy: given.contains_key("no_phy"),
            failing_reads: number("failing_reads").unwrap_or(0),
        }
    }

    /// The settings of one card. All but the faulty one are sound, and never see the square wave.
    pub fn for_card(self, number: usize) -> Self {
        if number == self.faulty {
            return self;
        }
        Self { fail_at: NEVER, hang_at: NEVER, in_use: false, stays_away: false, high: 0, ..self }
    }

    /// Whether the device has a counter of that ID.
    pub fn supports(&self, id: u64) -> bool {
        let is_of_a_port = id >> GROUP_SHIFT == STEADY >> GROUP_SHIFT;
        let is_on_absent_port = is_of_a_port && self.only_port.is_some_and(|port| id & PORT_MASK != port);
        id < UNSUPPORTED && !is_on_absent_port
    }

    /// What the [`SQUARE`](crate::SQUARE) counter reads at `sample`.
    pub fn square(&self, sample: u64) -> u64 {
        u64::from(sample % self.cycle + self.high >= self.cycle)
    }
}
