use std::time::Duration;

use traceback_eventlog::DerivedInfo;

use super::*;

const US: u64 = 1000;

/// Meters on the columns `bytes`, `reads` and `level`, and on `bytes` for each read.
struct Bench {
    metering: Metering,
    dials: Vec<Arc<Dial>>,
    began: Instant,
    period_ns: u64,
}

impl Bench {
    fn new(period_ns: u64) -> Self {
        let column = |gauge, unit: &str| CounterInfo {
            gauge: Some(gauge),
            unit: Some(unit.into()),
            ..Default::default()
        };
        let header = Header {
            period_ns,
            masked: true,
            counters: vec![column(false, "bytes"), column(false, "reads"), column(true, "bytes")],
            derived: vec![DerivedInfo { counter: 0, per: 1, ..Default::default() }],
            ..Header::default()
        };
        let began = Instant::now();
        let dials: Vec<_> = (0..4).map(|_| Arc::new(Dial::new(began))).collect();
        Self { metering: Metering::new(&header, dials.clone()), dials, began, period_ns }
    }

    fn at(&self, second: u64) -> Instant {
        self.began + Duration::from_secs(second)
    }

    /// Feeds these samples, whose `bytes` come from a function, in the given second.
    fn feed(&mut self, second: u64, samples: impl Iterator<Item = u64>, bytes: impl Fn(u64) -> Option<u64>) {
        for number in samples {
            let (value, mask) = bytes(number).map_or((0, 1), |value| (value, 0));
            self.metering.take(&[number, number * self.period_ns, value, number, 5 + number % 3, mask]);
        }
        self.metering.publish(self.at(second));
    }

    fn rates(&self, second: u64) -> [f64; 2] {
        let peaks = self.dials[0].peaks(self.at(second));
        [peaks.short_rate.round(), peaks.long_rate.round()]
    }

    /// The bins that have any time, as Mbit/s and microseconds.
    fn bins(&self) -> Vec<(f64, u64)> {
        self.dials[0].bins().filter(|bin| bin.ns > 0).map(|bin| (bin.bound / 125e3, bin.ns / US)).collect()
    }
}

#[test]
fn a_burst_is_spread_over_each_window_wherever_it_falls() {
    for first in 1500..1520 {
        let mut bench = Bench::new(100 * US);
        bench.feed(0, 0..3000, |number| Some(700 + number.saturating_sub(first).min(10) * 500));
        assert_eq!(bench.rates(0), [5e6, 5e4]);
        assert_eq!(bench.dials[0].counted(), Some(5000));
    }
}

#[test]
fn a_steady_rate_is_its_own_peak_at_any_period() {
    for period_us in [1, 7, 30, 100, 300, 1000, 1500, 30_000, 1_000_000] {
        let mut bench = Bench::new(period_us * US);
        bench.feed(0, 0..250_000 / period_us + 3, |number| Some(number * period_us));
        assert_eq!(bench.rates(0), [1e6, 1e6], "{period_us} us");
        assert_eq!(bench.dials[0].counted(), Some((250_000 / period_us + 2) * period_us));
    }
}

#[test]
fn no_gap_reset_missing_value_or_failed_read_is_a_burst() {
    let mut bench = Bench::new(100 * US);
    bench.feed(0, (0..2000).chain(9000..20_000), |number| match number {
        10_000..12_000 => None,
        17_000 => Some(u64::MAX),
        _ => Some(1 + number % 15_000),
    });
    assert_eq!(bench.rates(0), [1e4, 1e4]);
    assert_eq!(bench.dials[0].counted(), Some(19_999 - 3));
}

#[test]
fn a_peak_stands_for_a_minute_however_often_it_is_read() {
    let mut bench = Bench::new(100 * US);
    bench.feed(3, 0..100, |number| Some(number * 9));
    for second in 4..200 {
        bench.feed(second, (second - 3) * 100..(second - 2) * 100, |number| Some(891 + (number - 99) / 10));
        let wanted = if second <= 63 {
            90_000.0
        } else if second == 64 {
            81_000.0
        } else {
            1000.0
        };
        assert_eq!([bench.rates(second)[0], bench.rates(second)[0]], [wanted; 2], "second {second}");
    }
    assert!(bench.rates(260)[0].is_nan());
}

#[test]
fn each_millisecond_that_was_seen_is_in_the_bin_of_its_rate() {
    let mut bench = Bench::new(100 * US);
    // It is idle for 30 ms, has 10 ms at exactly 360 Gbit/s and 5 ms at 392, and then loses 45 ms of samples.
    let bytes =
        |number: u64| (number.clamp(300, 400) - 300) * 4_500_000 + (number.clamp(400, 450) - 400) * 4_900_000;
    bench.feed(0, (0..=450).chain([900]), |number| Some(bytes(number)));
    assert_eq!(bench.bins(), [(0.0, 30_000), (360_000.0, 10_000), (400_000.0, 5000)]);
    assert_eq!(bench.dials[0].binned_bytes(), bytes(450));
    assert!(bench.dials[2].bins().all(|bin| bin.ns == 0));
}

#[test]
fn gauges_and_derived_counters_have_their_least_and_greatest() {
    let mut bench = Bench::new(10 * US);
    bench.feed(0, 0..2000, |number| Some(number * 2 + number.saturating_sub(1000) * 6));
    let [gauge, derived] = [2, 3].map(|dial| bench.dials[dial].peaks(bench.at(0)));
    assert_eq!([gauge.least, gauge.greatest, derived.least, derived.greatest], [5.0, 7.0, 2.0, 8.0]);
    assert!(gauge.short_rate.is_nan() && bench.dials[2].counted().is_none());
}

#[test]
fn rough_rows_have_the_peak_that_a_search_of_them_finds() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut rows, mut number, mut total) = (Vec::new(), 0, 0);
        for _ in 0..1500 {
            number += if random.u8(..) == 0 { random.u64(1..40) } else { 1 };
            total += if random.u8(..20) == 0 { random.u64(..100_000) } else { random.u64(..100) };
            rows.push([number, number * 100 * US + random.u64(..20 * US), total, 0, 0, 0]);
        }
        let mut wanted: f64 = 0.0;
        for later in &rows {
            if let Some(earlier) = rows.iter().rfind(|earlier| earlier[0] + 10 <= later[0]) {
                let elapsed_ns = (later[1] - earlier[1]).max(SHORT_WINDOW_NS);
                wanted = wanted.max((later[2] - earlier[2]) as f64 * 1e9 / elapsed_ns as f64);
            }
        }
        let mut bench = Bench::new(100 * US);
        rows.chunks(random.usize(1..300)).for_each(|block| bench.metering.take(block.as_flattened()));
        bench.metering.publish(bench.at(0));
        assert_eq!(bench.rates(0)[0], wanted.round(), "seed {seed}");
    }
}
