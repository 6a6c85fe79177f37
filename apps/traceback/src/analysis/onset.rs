//! Finds whether, and when, one counter moved.
//!
//! Leaving the earlier range means little: noise does it first, and idle traffic puts zero in range. So a
//! counter has moved if it holds a level for much longer than it ever did earlier, and its onset is the
//! start of the ramp into that level. Positions are rows of the series.

use std::ops::Range;

/// Sparse counts show a level only when averaged over some rows.
const SCALES: [usize; 4] = [1, 4, 16, 64];
/// Levels are tried at these distances on either side of the trigger.
const ANCHORS: [usize; 11] = [0, 8, 20, 45, 100, 220, 480, 1000, 2200, 4800, 10_000];
const ANCHOR_ROWS: usize = 9;
/// Anything briefer is a blip.
const LEAST_HOLD: usize = 10;
/// A hold counts if it is this many times the longest before it.
const NOVELTY: usize = 3;
/// Rows outside a band that do not end a hold.
const FORGIVEN: usize = 2;
/// With fewer rows before it, a hold has nothing to be compared with.
pub const LEAST_HISTORY: usize = 32;
/// A level that was held for more of the time than this is the counter's rest, and a return to it no move.
const RESTING_SHARE: f32 = 0.85;
/// Holds of a level that was held for less of the time than this do not make it familiar.
const FAMILIAR_SHARE: f32 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Rose,
    Fell,
    /// It stayed at its usual busy level for far longer than usual.
    Stayed,
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub onset: usize,
    /// By how many rows the onset may be off.
    pub blur: usize,
    pub direction: Direction,
    pub from: f32,
    pub to: f32,
}

#[derive(Clone)]
struct Hold {
    rows: Range<usize>,
    longest_before: usize,
    is_familiar: bool,
}

fn quantile(values: &[f32], share: f32) -> f32 {
    let mut sorted = values.to_vec();
    let place = (values.len().saturating_sub(1) as f32 * share).round() as usize;
    if sorted.is_empty() { 0.0 } else { *sorted.select_nth_unstable_by(place, f32::total_cmp).1 }
}

fn mean(values: &[f32]) -> f32 {
    (values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len().max(1) as f64) as f32
}

/// Each row's mean with those just before it, so that a change shows from its own row on.
pub fn smoothed(series: &[f32], rows: usize) -> Vec<f32> {
    let (mut sum, mut nonzero) = (0.0, 0);
    let step = |(at, &value): (usize, &f32)| {
        let leaving = at.checked_sub(rows).map_or(0.0, |old| series[old]);
        nonzero += i32::from(value != 0.0) - i32::from(leaving != 0.0);
        // Rounding must not leave a residue where all is zero.
        sum = if nonzero == 0 { 0.0 } else { sum + f64::from(value) - f64::from(leaving) };
        (sum / rows.min(at + 1) as f64) as f32
    };
    series.iter().enumerate().map(step).collect()
}

/// How far `values` stay inside the band, forgiving short excursions.
fn reach<'a>(values: impl Iterator<Item = &'a f32>, band: (f32, f32)) -> usize {
    let mut inside_to = 0;
    for (at, value) in values.enumerate() {
        if at > inside_to + FORGIVEN {
            break;
        }
        inside_to = if (band.0..=band.1).contains(value) { at + 1 } else { inside_to };
    }
    inside_to
}

/// The hold of `band` around `anchor`, if it is far longer than any before.
fn novel_hold(series: &[f32], anchor: usize, band: (f32, f32), least: usize) -> Option<Hold> {
    let rows =
        anchor - reach(series[..anchor].iter().rev(), band)..anchor + reach(series[anchor..].iter(), band);
    if rows.len() < least || rows.start < LEAST_HISTORY {
        return None;
    }
    let (mut at, mut longest_before, mut inside) = (0, 0, 0);
    while at < rows.start {
        let length = if (band.0..=band.1).contains(&series[at]) {
            reach(series[at..rows.start].iter(), band)
        } else {
            0
        };
        longest_before = longest_before.max(length);
        if longest_before * NOVELTY > rows.len() {
            return None;
        }
        (inside, at) = (inside + length, at + length.max(1));
    }
    let share = inside as f32 / rows.start as f32;
    let is_familiar = share > FAMILIAR_SHARE && longest_before >= least;
    (share <= RESTING_SHARE).then_some(Hold { rows, longest_before, is_familiar })
}

/// The novel holds of the level around `anchor`: that level, and anything beyond it on either side.
fn holds_at(series: &[f32], anchor: usize, scale: usize) -> impl Iterator<Item = Hold> {
    let reach = ANCHOR_ROWS / 2 * scale;
    let around = &series[anchor.saturating_sub(reach)..series.len().min(anchor + reach + 1)];
    let (low, high) = (quantile(around, 0.1), quantile(around, 0.9));
    let margin = (high - low).max(high * 0.01);
    // A level above zero never takes in zero.
    let (low, high) = (low - margin.min(low / 2.0), high + margin);
    let least = LEAST_HOLD.max(4 * scale);
    [(low, high), (low, f32::MAX), (f32::MIN, high)]
        .into_iter()
        .filter_map(move |band| novel_hold(series, anchor, band, least))
}

/// The hold that stands out most near the trigger, and how far it does.
fn best_hold(series: &[f32], trigger: usize, scale: usize) -> Option<(Hold, f32)> {
    let anchors = ANCHORS
        .iter()
        .flat_map(|&distance| [trigger.checked_sub(distance), Some(trigger + distance)])
        .flatten();
    let holds =
        anchors.filter(|&anchor| anchor < series.len()).flat_map(|anchor| holds_at(series, anchor, scale));
    // One that ended long before the trigger is another story.
    let near = holds.filter(|hold| hold.rows.end + hold.rows.len().max(50) >= trigger);
    let score =
        |hold: &Hold| hold.rows.len() as f32 / (hold.longest_before + LEAST_HOLD.max(4 * scale)) as f32;
    near.map(|hold| (score(&hold), hold))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(score, hold)| (hold, score))
}

/// Walks back from `start` while the series is still on its way to `level`. `sign` is 1 for a rise.
fn ramp_start(series: &[f32], mut start: usize, level: f32, sign: f32, scale: usize) -> usize {
    let signed = |rows: Range<usize>| series[rows].iter().map(|value| value * sign).collect::<Vec<f32>>();
    // A slow ramp hides in the noise from row to row, and shows in the means of longer blocks.
    let is_on_ramp = |start: usize, block: usize| {
        let Some(from) = start.checked_sub(if block == 1 { 24 * scale } else { 3 * block }) else {
            return false;
        };
        let (before, last) = (signed(from..start - block), signed(start - block..start));
        let base = quantile(&before, 0.5);
        let is_on_its_way = mean(&last) - base > 0.02 * (level * sign - base);
        if block == 1 {
            return is_on_its_way && last[0] > quantile(&before, 0.9);
        }
        let steps: Vec<f32> = last.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        let noise = mean(&steps) * scale as f32 * 2.0 / (block as f32).sqrt();
        let within = mean(&last[block / 2..]) - mean(&last[..block / 2]);
        let across = mean(&last) - mean(&before[block..]);
        // A ramp climbs inside the block too, at about the same pace. The plateau after a step does not.
        is_on_its_way && within > 2.0 * noise && across > 2.0 * noise && across < 4.0 * within
    };
    while let Some(block) =
        [1, 4 * scale, 16 * scale, 64 * scale].into_iter().find(|&block| is_on_ramp(start, block))
    {
        start -= block.div_ceil(4);
    }
    start
}

/// `series` is a rate or a level for each row, and `trigger` the row on which the event began.
pub fn find_move(series: &[f32], trigger: usize) -> Option<Move> {
    if series.iter().all(|value| Some(value) == series.first()) {
        return None;
    }
    let mut best: Option<(Hold, f32, usize, Vec<f32>)> = None;
    for scale in SCALES {
        let smooth = smoothed(series, scale);
        // A coarser look must do clearly better, since it blurs the onset.
        let is_better = |(hold, score): &(Hold, f32)| {
            best.as_ref().is_none_or(|best| hold.rows.len() > 2 * best.0.rows.len() && *score > best.1)
        };
        if let Some((hold, score)) = best_hold(&smooth, trigger, scale).filter(is_better) {
            best = Some((hold, score, scale, smooth));
        }
    }
    let (mut hold, _, scale, smooth) = best?;
    // It may have come by way of another level that it had never held.
    let lead_in = |hold: &Hold| {
        let anchor = hold.rows.start.checked_sub((ANCHOR_ROWS / 2 + 2) * scale)?;

        holds_at(&smooth[..hold.rows.start], anchor, scale)
            .filter(|other| !other.is_familiar)
            .min_by_key(|other| other.longest_before)
    };
    while let Some(earlier) = lead_in(&hold) {
        hold = earlier;
    }

    let Range { start, end } = hold.rows;
    let (to, recent) = (quantile(&smooth[start..end], 0.5), |at: usize| {
        quantile(&smooth[at.saturating_sub(24 * scale)..at], 0.5)
    });
    let rose = to > recent(start);
    if rose && hold.is_familiar {
        // Becoming busy was normal. What is new is that it did not stop.
        let onset = start + hold.longest_before;
        return Some(Move { onset, blur: hold.longest_before, direction: Direction::Stayed, from: to, to });
    }
    let onset = ramp_start(&smooth, start, to, if rose { 1.0 } else { -1.0 }, scale);
    let direction = if rose { Direction::Rose } else { Direction::Fell };
    Some(Move { onset, blur: scale + (start - onset) / 8, direction, from: recent(onset), to })
}

/// The rows of the few brief spikes that tower over the rest of `series`, in order.
pub fn find_blips(series: &[f32]) -> Vec<usize> {
    const MOST: usize = 2;
    let share = 1.0 - (LEAST_HOLD as f32 / series.len() as f32).max(0.001);
    let bound = 3.0 * quantile(series, share.max(0.5));
    let mut high: Vec<usize> = (0..series.len()).filter(|&at| series[at] > bound).collect();
    high.sort_by(|&a, &b| series[b].total_cmp(&series[a]));
    let mut blips: Vec<usize> = Vec::new();
    for at in high {
        if blips.len() < MOST && blips.iter().all(|blip| blip.abs_diff(at) > LEAST_HOLD) {
            blips.push(at);
        }
    }
    blips.sort_unstable();
    blips
}

/// A stretch's level: its mean, or for on/off traffic its mean while busy and the share of the time.
pub fn level(series: &[f32]) -> (f32, Option<f32>) {
    // Averaging first keeps packets that are merely sparse from looking like on and off.
    let smooth = smoothed(series, (series.len() / 20).clamp(1, 10));
    let cut = quantile(&smooth, 0.99) / 10.0;
    let busy: Vec<f32> = smooth.iter().copied().filter(|&value| value > cut).collect();
    let duty = busy.len() as f32 / series.len().max(1) as f32;
    let is_on_off = (0.02..0.9).contains(&duty) && busy.len() >= 40 && quantile(&busy, 0.5) > 4.0 * cut;
    if is_on_off { (quantile(&busy, 0.5), Some(duty)) } else { (mean(series), None) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT: usize = 8000;

    /// Bursts of 220 rows every 500, one of which has run for 80 rows at `AT`; then `after(rows since)`.
    fn series(seed: u64, busy: f32, after: impl Fn(usize, &mut fastrand::Rng) -> f32) -> Vec<f32> {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let value = |at: usize| {
            let level = at
                .checked_sub(AT)
                .map_or(if (at + 80) % 500 < 220 { busy } else { 0.0 }, |since| after(since, rng));
            level * (0.95 + rng.f32() * 0.1)
        };
        (0..AT + 3000).map(value).collect()
    }

    #[track_caller]
    fn moves(
        busy: f32,
        after: impl Fn(usize, &mut fastrand::Rng) -> f32,
        direction: Direction,
        onset: Range<usize>,
    ) {
        for seed in 0..10 {
            let found = find_move(&series(seed, busy, &after), AT + 150).unwrap();
            assert!(found.direction == direction && onset.contains(&found.onset), "seed {seed}: {found:?}");
        }
    }

    #[test]
    fn a_fall_to_a_level_between_idle_and_busy() {
        moves(100.0, |_, _| 8.0, Direction::Fell, AT - 1..AT + 1);
    }

    #[test]
    fn the_onset_is_the_start_of_the_ramp() {
        moves(2.0, |since, _| (7.5 * (since + 1) as f32).min(90.0), Direction::Rose, AT - 1..AT + 2);
        moves(50.0, |since, _| 50.0 + (since as f32).min(100.0), Direction::Rose, AT - 5..AT + 12);
    }

    #[test]
    fn a_brief_level_on_the_way_counts_but_the_burst_before_it_does_not() {
        moves(100.0, |_, _| 600.0, Direction::Rose, AT - 1..AT + 1);
        moves(100.0, |since, _| if since < 40 { 600.0 } else { 48.0 }, Direction::Rose, AT - 1..AT + 1);
    }

    #[test]
    fn sparse_counts_make_a_level_too() {
        moves(0.0, |since, rng| f32::from(since == 0 || rng.u8(..4) == 0), Direction::Rose, AT..AT + 25);
    }

    #[test]
    fn staying_busy_is_not_dated_from_the_bursts_start() {
        moves(100.0, |_, _| 100.0, Direction::Stayed, AT + 100..AT + 200);
    }

    #[test]
    fn normal_traffic_and_a_lone_spike_are_no_move() {
        for seed in 0..10 {
            let mut normal =
                series(seed, 100.0, |since, _| if (since + 80) % 500 < 220 { 100.0 } else { 0.0 });
            normal[AT - 5] = 2500.0;
            assert!(find_move(&normal, AT).is_none());
            assert_eq!(find_blips(&normal), [AT - 5]);
            let (busy, duty) = level(&normal);
            assert!((98.0..102.0).contains(&busy) && (0.42..0.48).contains(&duty.unwrap()));
        }
    }
}
