//! A port's speed, in the many ways that people write it: `400G`, `100GbE`, `25 Gbit/s` or just `400`.

use std::ops::RangeInclusive;
use std::str::FromStr;

/// What may follow the `M`, `G` or `T`. Where one ends in another, the longer comes first.
const UNIT_ENDINGS: [&str; 6] = ["bit/s", "bps", "b/s", "be", "bit", "b"];
const PLAUSIBLE_MEGABITS: RangeInclusive<f64> = 100.0..=1e7;
const ADVICE: &str = "write a line rate from 100M to 10T, such as 400G";

#[derive(Clone, Copy)]
pub struct LineRate {
    megabits_a_second: u32,
}

impl LineRate {
    pub const USUAL: Self = Self { megabits_a_second: 400_000 };

    /// `None` if no port has such a rate.
    pub fn of_megabits(megabits: u64) -> Option<Self> {
        PLAUSIBLE_MEGABITS.contains(&(megabits as f64)).then_some(Self { megabits_a_second: megabits as u32 })
    }

    pub fn gigabits(self) -> f64 {
        f64::from(self.megabits_a_second) / 1000.0
    }

    /// So many percent of the rate, as a rules file writes a threshold.
    pub fn percent(self, percent: u32) -> String {
        let megabits = self.megabits_a_second * percent / 100;
        format!("{}Gbit/s", f64::from(megabits) / 1000.0)
    }
}

impl FromStr for LineRate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let prefix = UNIT_ENDINGS.iter().find_map(|ending| unit.strip_suffix(ending)).unwrap_or(unit);
        let megabits_in_unit = match prefix {
            "m" => 1.0,
            "g" | "" => 1e3,
            "t" => 1e6,
            _ => return Err(ADVICE),
        };
        let megabits = number.trim().parse::<f64>().map_err(|_| ADVICE)? * megabits_in_unit;
        if !PLAUSIBLE_MEGABITS.contains(&megabits) {
            return Err(ADVICE);
        }
        Ok(Self { megabits_a_second: megabits as u32 })
    }
}
