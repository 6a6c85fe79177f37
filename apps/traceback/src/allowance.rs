//! A token bucket that regains one token a second.

use std::time::{Duration, Instant};

const REGAIN: Duration = Duration::from_secs(1);

pub struct Allowance {
    burst: u32,
    full_at: Instant,
}

impl Allowance {
    pub fn new(burst: u32) -> Self {
        Self { burst, full_at: Instant::now() }
    }

    pub fn take(&mut self) -> bool {
        let now = Instant::now();
        let allowed = self.full_at + REGAIN <= now + REGAIN * self.burst;
        if allowed {
            self.full_at = self.full_at.max(now) + REGAIN;
        }
        allowed
    }
}
