use super::*;

/// The groups of all `rows` but the first, which are checked to give those rows back.
fn packed(rows: &[u64], width: usize) -> Vec<u8> {
    let mut group = Group::new(width);
    let (first, mut rest) = rows.split_at(width);
    group.follow(first);
    let (mut bytes, mut room) = (Vec::new(), vec![0; group.most_bytes()]);
    while !rest.is_empty() {
        rest = &rest[group.take(rest)..];
        let length = group.pack(&mut room);
        bytes.extend(&room[..length]);
    }
    let (mut at_once, mut same_bytes) = (Group::new(width), Vec::<u8>::new());
    at_once.follow(first);
    for rows in rows[width..].chunks(at_once.capacity() * width) {
        let length = at_once.pack_at_once(rows, &mut room);
        same_bytes.extend(&room[..length]);
    }
    assert!(same_bytes == bytes, "the two ways to pack differ");
    let mut unpacked = vec![0; rows.len()];
    unpacked[..width].copy_from_slice(first);
    assert_eq!(unpack_groups(&bytes, width, &mut unpacked), Some(()));
    assert!(unpacked == rows, "the rows did not come back");
    bytes
}

/// The bits that a counter takes in each row, when `next` makes each of its values of the one before.
fn bits_in_a_row(mut next: impl FnMut(u64, &mut fastrand::Rng) -> u64) -> f64 {
    const ROWS: u64 = 64 * 128;
    let (mut random, mut value, mut rows) = (fastrand::Rng::with_seed(1), 1 << 40, Vec::new());
    for _ in 0..=ROWS {
        value = next(value, &mut random);
        rows.extend([0, 0, value]);
    }
    packed(&rows, 3).len() as f64 * 8.0 / ROWS as f64
}

#[test]
fn the_example_packs_as_it_says() {
    let rows = [7, 1000, 500, 8, 1100, 510, 9, 1200, 523, 10, 1300, 534];
    assert_eq!(packed(&rows, 3), [0x03, 0x80, 0x02, 0x80, 0xc8, 0x01, 0x82, 0x14, 0x1c]);
}

#[test]
fn a_few_far_rises_above_or_below_do_not_widen_the_others() {
    let far = |random: &mut fastrand::Rng| if random.u8(..50) == 0 { random.u64(..4_000_000) } else { 0 };
    let bursts = bits_in_a_row(|total, random| total + random.u64(..16) + far(random));
    let dips = bits_in_a_row(|total, random| total + 5_000_000 - random.u64(..16) - far(random));
    assert!(bursts < 5.5 && dips < 5.5, "{bursts} and {dips} bits, where the usual rise needs 4");
}

#[test]
fn a_port_that_is_idle_half_the_time_takes_about_half_the_bits() {
    let bits = bits_in_a_row(|total, random| total + if random.bool() { random.u64(..1 << 22) } else { 0 });
    assert!(bits < 13.0, "{bits}");
}

#[test]
fn a_gauge_is_stored_as_levels_if_it_jumps_about_and_as_steps_if_it_drifts() {
    let jumping = bits_in_a_row(|_, random| 5000 + random.u64(..256));
    let drifting = bits_in_a_row(|level, random| level + random.u64(..16) - 8);
    assert!(jumping < 8.6 && drifting < 4.6, "{jumping} and {drifting} bits, where they need 8 and 4");
}

#[test]
fn any_rows_come_back_however_their_columns_change_their_ways() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (width, count) = (random.usize(3..12), random.usize(2..2500));
        let mut rows = vec![0; width * count];
        for column in 0..width {
            let (mut word, mut base, mut near, mut far, mut one_in, mut is_level) = (0u64, 0, 0, 0, 1, false);
            for row in rows.chunks_mut(width) {
                if random.u16(..700) == 0 || base == 0 {
                    let mut of_any_width =
                        || random.u64(..).unbounded_shr(random.u32(..=64).max(random.u32(..=64)));
                    (base, near, far) = (of_any_width().max(1), of_any_width(), of_any_width());
                    (one_in, is_level) = (random.u8(1..60), random.bool());
                }
                let is_far = random.u8(..one_in) == 0;
                let noise = random.u64(..=if is_far { far } else { near });
                let number = if base % 2 == 0 { base.wrapping_add(noise) } else { base.wrapping_sub(noise) };
                word = if is_level { number } else { word.wrapping_add(number) };
                row[column] = word;
            }
        }
        let mut bytes = packed(&rows, width);
        // Damage may give other rows, or none, but must not panic.
        for _ in 0..10 {
            let place = random.usize(..bytes.len().min(200));
            bytes[place] = [random.u8(..), 0x70 | random.u8(..8)][random.usize(..2)];
            unpack_groups(&bytes, width, &mut rows);
        }
    }
}

#[test]
fn a_tag_with_an_unknown_flag_or_an_impossible_cut_is_refused() {
    let unpacks = |tag: &[u8]| unpack_groups(&[&[1, 0, 0], tag, &[0; 16]].concat(), 3, &mut [0; 6]).is_some();
    assert!(unpacks(&[0x72, 31, 30, 1]));
    for tag in [&[0x78, 4][..], &[0x72, 4, 4, 1], &[0x72, 32, 4, 1], &[0x71, 57], &[65]] {
        assert!(!unpacks(tag), "{tag:x?}");
    }
}
