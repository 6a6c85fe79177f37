use traceback_rows::Layout;

use super::*;

const MS: u64 = 1_000_000;
const SECOND: u64 = 1000 * MS;
const ONES_32: u64 = u32::MAX as u64;
const WRAP: u64 = 1 << 32;

fn total(id: &str, bits: Option<u32>) -> Treatment {
    Treatment::of(Column { id, is_total: true, bits })
}

fn plain() -> Treatment {
    total("netdev:rx_bytes", None)
}

fn rows_of(columns: &[&[u64]]) -> Vec<Vec<u64>> {
    let layout = Layout::masked(columns.len());
    let mut rows = vec![vec![0; layout.width()]; columns[0].len()];
    for (sample, row) in rows.iter_mut().enumerate() {
        traceback_rows::stamp(row, sample as u64, 0);
        for (column, values) in columns.iter().enumerate() {
            layout.set_value(row, column, values[sample]);
        }
    }
    rows
}

fn mend(mender: &mut Mender, rows: &[Vec<u64>]) -> Vec<Vec<u64>> {
    let mut out = Vec::new();
    for row in rows {
        mender.push(row);
        out.extend(std::iter::from_fn(|| mender.pop().map(<[u64]>::to_vec)));
    }
    mender.flush();
    out.extend(std::iter::from_fn(|| mender.pop().map(<[u64]>::to_vec)));
    out
}

/// One column's values, with `-` for a missing one and `x` for a row that was left out, and its findings.
fn mended(treatment: Treatment, period_ns: u64, values: &[u64]) -> (String, Vec<Finding>) {
    let mut mender = Mender::new(&[treatment], period_ns);
    let mut cells = vec!["x".to_owned(); values.len()];
    for row in mend(&mut mender, &rows_of(&[values])) {
        let value = Layout::masked(1).value(&row, 0);
        cells[traceback_rows::sample(&row) as usize] =
            value.map_or("-".to_owned(), |value| value.to_string());
    }
    (cells.join(" "), std::iter::from_fn(|| mender.take_finding()).map(|found| found.finding).collect())
}

#[test]
fn a_reading_that_nothing_confirms_is_left_out() {
    for bad in [0, 7, 0xffff, ONES_32 / 2, ONES_32, u64::MAX / 2, u64::MAX - 600, u64::MAX] {
        let wanted = ("50 x 51".to_owned(), vec![Finding::BadReading]);
        assert_eq!(mended(plain(), SECOND, &[50, bad, 51]), wanted, "{bad}");
        assert_eq!(mended(plain(), SECOND, &[50, 51, bad]).0, "50 51 x", "{bad}");
    }
    assert_eq!(mended(plain(), SECOND, &[WRAP - 9, ONES_32, WRAP - 8]).0, "4294967287 x 4294967288");
    assert_eq!(mended(plain(), SECOND, &[0, ONES_32, 0]).0, "0 x 0");
    assert_eq!(mended(plain(), SECOND, &[u64::MAX, 50, 51]).0, "- 50 51");
    assert_eq!(mended(plain(), SECOND, &[9 * WRAP, ONES_32, 9 * WRAP]).0, "38654705664 x 38654705664");
}

#[test]
fn zeros_and_ones_may_last_100_ms() {
    assert_eq!(mended(plain(), 25 * MS, &[50, 0, 0, ONES_32, 0, 51]).0, "50 x x x x 51");
    assert_eq!(mended(plain(), 25 * MS, &[50, 0, 0, 0, 0, 0, 51]).0, "50 0 0 0 0 0 51");
    assert_eq!(mended(plain(), MS, &[50, 7, 7, 51]).0, "50 7 7 51");
}

#[test]
fn a_reset_and_a_level_pass_as_they_were_read() {
    assert_eq!(mended(plain(), MS, &[50, 0, 0, 3, 4]), ("50 0 0 3 4".to_owned(), vec![]));
    assert_eq!(mended(plain(), SECOND, &[65_000, 65_535, 65_900]).0, "65000 65535 65900");
    assert_eq!(mended(plain(), SECOND, &[0, 65_535, 131_070]).0, "0 65535 131070");
    assert_eq!(mended(Treatment::NONE, MS, &[50, 0, 51, 0]).0, "50 0 51 0");
    assert_eq!(mended(plain().believing(), MS, &[50, 0, 51, 0]).0, "50 0 51 0");
}

#[test]
fn a_bad_reading_costs_no_other_counter_its_news() {
    let mut mender = Mender::new(&[plain(), Treatment::NONE], SECOND);
    let out = mend(&mut mender, &rows_of(&[&[50, 0, 51], &[1, 9, 1]]));
    assert_eq!(out[1], [1, 0, 50, 9, 0b01]);

    // Another total's ordinary rise is no news, and its burst is.
    let rows_kept = |other: &[u64]| {
        mend(&mut Mender::new(&[plain(); 2], SECOND), &rows_of(&[&[50, 51, 0, 53], other])).len()
    };
    assert_eq!([rows_kept(&[100, 110, 120, 130]), rows_kept(&[100, 110, 190, 200])], [3, 4]);
}

#[test]
fn a_wrap_is_carried_where_the_width_is_known() {
    let steps: Vec<u64> = (0..9).map(|step| 4_000_000_000 + step * 3_000_000_000).collect();
    let wrapped: Vec<u64> = steps.iter().map(|value| value % WRAP).collect();
    let slow = [WRAP - 2, WRAP - 1, 0, 0, 5];
    for treatment in [total("netdev:rx_bytes", Some(32)), total("rdma:out_of_sequence", None)] {
        assert_eq!(
            mended(treatment, SECOND, &slow).0,
            "4294967294 4294967295 4294967296 4294967296 4294967301"
        );
        let (carried, findings) = mended(treatment, SECOND, &wrapped);
        assert!(carried.ends_with(" 25000000000 28000000000") && findings.is_empty(), "{carried}");
        assert_eq!(mended(treatment, SECOND, &[700, 700, 0, 3]).0, "700 700 0 3");
        assert_eq!(mended(treatment, SECOND, &[WRAP - 9, 0, WRAP - 7]).0, "4294967287 x 4294967289");
    }
    let quads = total("rdma:port_xmit_data", Some(32));
    assert_eq!(mended(quads, SECOND, &[4 * WRAP - 8, 12]).0, "17179869176 17179869196");
}

#[test]
fn a_gap_that_may_hide_a_wrap_leaves_the_rise_across_it_unknown() {
    let values: Vec<u64> = (0..8).map(|sample| sample * 1_250_000_000 % WRAP).collect();
    let mut rows = rows_of(&[&values]);
    rows.drain(2..5);
    let out = mend(&mut Mender::new(&[total("netdev:rx_bytes", Some(32))], SECOND), &rows);
    let has_value: Vec<bool> = out.iter().map(|row| Layout::masked(1).value(row, 0).is_some()).collect();
    assert_eq!(has_value, [true, true, false, true, true]);
}

#[test]
fn a_seeming_wrap_has_no_value_and_a_warning() {
    let wanted = ("4000000000 - 2205032704".to_owned(), vec![Finding::SeemsToWrap]);
    assert_eq!(mended(plain(), SECOND, &[4_000_000_000, 955_032_704, 2_205_032_704]), wanted);
}

#[test]
fn a_counter_at_its_top_is_stuck_and_its_fall_is_a_reset() {
    let wanted = ("255 255 0 1".to_owned(), vec![Finding::Stuck(255)]);
    assert_eq!(mended(total("rdma:link_downed", None), SECOND, &[255, 255, 0, 1]), wanted);
    assert_eq!(mended(total("rdma:link_downed", Some(8)), SECOND, &[255, 255, 0, 1]), wanted);
    let just_filled = ("9 65535".to_owned(), vec![Finding::Stuck(65_535)]);
    assert_eq!(mended(total("rdma:symbol_error", None), SECOND, &[9, 65_535]), just_filled);
    assert_eq!(mended(plain(), SECOND, &[255, 255, 255]).1, []);
    assert_eq!(mended(plain(), SECOND, &[9, ONES_32, ONES_32]).1, [Finding::Stuck(ONES_32)]);
    let never_counted = ("9 - - 10".to_owned(), vec![Finding::Stuck(u64::MAX)]);
    assert_eq!(mended(plain(), SECOND, &[9, u64::MAX, u64::MAX, 10]), never_counted);
}

#[test]
fn counts_for_each_interval_keep_falling() {
    assert_eq!(mended(plain(), SECOND, &[90, 80, 95, 70, 60, 99, 98, 97]).1, [Finding::KeepsFalling]);
}

#[test]
fn every_value_that_comes_out_is_the_true_one() {
    const ROWS: usize = 400;
    let layout = Layout::masked(3);
    let mut left_out = 0;
    for seed in 0..200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut truth = Vec::new();
        let mut read = Vec::new();
        for modulus in [u64::MAX, WRAP, WRAP] {
            let (start, pace) = (rng.u64(1 << 20..WRAP / 2), [0, 3, 10_000_000][rng.usize(..3)]);
            let values: Vec<u64> = (0..ROWS as u64).map(|sample| start + sample * pace).collect();
            let mut spoilt: Vec<u64> = values.iter().map(|value| value % modulus).collect();
            for stretch in spoilt[5..].chunks_mut(50) {
                let first = rng.usize(..30);
                stretch[first..first + rng.usize(..=10)].fill([0, u64::MAX][rng.usize(..2)]);
            }
            truth.push(values);
            read.push(spoilt);
        }
        let treatments = [plain(), total("netdev:rx_bytes", Some(32)), total("rdma:out_of_buffer", None)];
        let out = mend(&mut Mender::new(&treatments, 10 * MS), &rows_of(&[&read[0], &read[1], &read[2]]));
        for (column, values) in truth.iter().enumerate() {
            let mut kept = 0;
            for row in &out {
                if let Some(value) = layout.value(row, column) {
                    assert_eq!(value, values[traceback_rows::sample(row) as usize], "seed {seed}");
                    kept += 1;
                }
            }
            assert!(kept >= ROWS / 2, "seed {seed}");
            left_out += ROWS - kept;
        }
    }
    assert!(left_out > 10_000);
}

#[test]
fn steady_readings_come_out_as_they_would_the_long_way() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let bits = [None, Some(16), Some(32)][random.usize(..3)];
        let treatment = Treatment::of(Column { id: "file:any", is_total: true, bits });
        let [mut quick, mut plain] = [(); 2].map(|()| Mender::new(&[treatment], 10_000_000));
        let (mut sample, mut total) = (0, random.u64(..1 << 16));
        for _ in 0..400 {
            sample += if random.u8(..20) == 0 { random.u64(2..30) } else { 1 };
            total = (total + random.u64(..3) * 400) % (1 << bits.unwrap_or(40));
            let odd_ones = [0, 0xffff, u32::MAX.into(), u64::MAX, total / 2];
            let value = odd_ones.get(random.usize(..60)).copied().unwrap_or(total);
            total = if random.u8(..4) == 0 { value % (1 << 32) } else { total };
            let row = [sample, 0, value, u64::from(random.u8(..30) == 0)];
            quick.push(&row);
            plain.held.push(&row);
            plain.totals[0].follow(&mut plain.held);
            plain.held.release_before(plain.totals[0].first_row_in_doubt());
            while let Some(wanted) = plain.pop() {
                assert_eq!(quick.pop(), Some(wanted), "seed {seed}");
            }
            assert_eq!((quick.pop().is_none(), quick.tally(0)), (true, plain.tally(0)), "seed {seed}");
        }
    }
}
