//! Judges each point that the manual only assumes of a DOCA device, by what a survey saw.
//!
//! The points are those of "Measuring your device" in `docs/counters.md`, in the same order.

use traceback_diag_sampler::trial::{LARGEST_QUERY, MAX_QUERY_SAMPLES, Stamp};
use traceback_rules::words;

use super::survey::{Grant, Overrun, QuerySizes, Seen, Stream, Survey};

const SECOND_NS: f64 = 1e9;
/// How far TAI is ahead of UTC.
const TAI_AHEAD_NS: f64 = 37.0 * SECOND_NS;
/// The share of a period by which the usual step between timestamps may differ from it.
const STEP_TOLERANCE: f64 = 0.01;

/// The points that cannot be checked safely, or from one host, each with the reason.
const OUT_OF_REACH: [(&str, &str); 6] = [
    ("A crash leaves the counters owned", "it would take force to free them"),
    ("Forcing ownership does not stop the other owner", "bench never forces"),
    ("The replies of phy:, pci: and dpa: are laid out as assumed", "no reply states its layout"),
    ("pcc: names and totals are as assumed", "it needs counting turned on, and known traffic"),
    ("32-bit counters wrap, and do not stick", "it needs 2^32 events"),
    ("Reading a module leaves its alarms", "trying could clear them for other tools"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Confirmed,
    Contradicted,
    NotChecked,
}

pub struct Point {
    pub claim: &'static str,
    pub verdict: Verdict,
    /// What was observed, or why nothing was.
    pub evidence: String,
}

/// A verdict with its evidence.
struct Judgement(Verdict, String);

fn confirmed_if(is_so: bool, evidence: String) -> Judgement {
    Judgement(if is_so { Verdict::Confirmed } else { Verdict::Contradicted }, evidence)
}

fn not_checked(reason: impl Into<String>) -> Judgement {
    Judgement(Verdict::NotChecked, reason.into())
}

fn point<T>(claim: &'static str, seen: &Seen<T>, judge: impl FnOnce(&T) -> Judgement) -> Point {
    let Judgement(verdict, evidence) = seen.as_ref().map_or_else(not_checked, judge);
    Point { claim, verdict, evidence }
}

pub fn judge(survey: &Survey, has_real_time_clock: bool) -> Vec<Point> {
    let mut points = vec![
        point("The rules' period is applied as asked", &survey.grant, period),
        point("A sample is 16 bytes, and 8 for each counter", &survey.grant, sample_size),
        point("A query may ask for 255 samples", &survey.query_sizes, query_size),
        point("sample_id counts samples, in 16 bits or more", &survey.stream, numbers),
        point("Timestamps are one period apart", &survey.stream, times),
        point("An overrun is reported, and can be sized", &survey.overrun, overrun),
        point("The real-time clock is on TAI", &survey.stream, |stream| clock(stream, has_real_time_clock)),
        point("One owner has the whole card", &survey.is_card_owned_whole, ownership),
        point("A function can read the other port", &survey.other_port, other_port),
        point("DOCA finds the PCIe link by its address", &survey.finds_pcie_link, pcie_link),
        point("Inferred ID parameters are right", &survey.undocumented_ids, |each| undocumented_ids(each)),
    ];
    for (claim, reason) in OUT_OF_REACH {
        points.push(Point { claim, verdict: Verdict::NotChecked, evidence: reason.to_owned() });
    }
    points
}

fn period(&Grant { asked_ns, period_ns, .. }: &Grant) -> Judgement {
    confirmed_if(period_ns == asked_ns, format!("asked for {asked_ns} ns, got {period_ns} ns"))
}

fn sample_size(&Grant { sample_bytes, expected_sample_bytes, .. }: &Grant) -> Judgement {
    let evidence = format!("expected {expected_sample_bytes} bytes, got {sample_bytes}");
    confirmed_if(sample_bytes == expected_sample_bytes, evidence)
}

fn query_size(sizes: &QuerySizes) -> Judgement {
    let larger = match &sizes.larger {
        Ok(samples) => format!("a query for {LARGEST_QUERY} gave {samples}"),
        Err(refusal) => format!("a query for {LARGEST_QUERY} was refused: {refusal}"),
    };
    match &sizes.usual {
        Ok(0) => not_checked(format!("a query for {MAX_QUERY_SAMPLES} gave none")),
        Ok(samples) => confirmed_if(true, format!("it gave {samples}; {larger}")),
        Err(refusal) => confirmed_if(false, refusal.clone()),
    }
}

/// Each two samples between which the device reported no loss.
fn neighbours(stream: &Stream) -> impl Iterator<Item = (Stamp, Stamp)> {
    stream.samples.windows(2).filter(|pair| !pair[1].follows_loss).map(|pair| (pair[0].stamp, pair[1].stamp))
}

/// The recorder trusts only the low 16 bits of the count.
fn id_step(earlier: Stamp, later: Stamp) -> u16 {
    later.id.wrapping_sub(earlier.id) as u16
}

/// The step is negative if the clock went back.
fn time_step_ns(earlier: Stamp, later: Stamp) -> f64 {
    later.time_ns.wrapping_sub(earlier.time_ns).cast_signed() as f64
}

fn numbers(stream: &Stream) -> Judgement {
    if let Some((earlier, later)) = neighbours(stream).find(|&(earlier, later)| id_step(earlier, later) != 1)
    {
        return confirmed_if(false, format!("{} followed {}, with no loss reported", later.id, earlier.id));
    }
    let largest = neighbours(stream).map(|(_, later)| later.id).max().unwrap_or(0);
    if largest > u16::MAX.into() {
        confirmed_if(true, format!("it has more than 16: it reached {largest}"))
    } else if neighbours(stream).any(|(earlier, later)| later.id < earlier.id) {
        confirmed_if(true, "it has 16, and wrapped after 65535".to_owned())
    } else {
        not_checked(format!("it rose by 1 each time, but was followed only to {largest}"))
    }
}

fn times(stream: &Stream) -> Judgement {
    let mut steps: Vec<f64> =
        neighbours(stream).map(|(earlier, later)| time_step_ns(earlier, later)).collect();
    steps.sort_by(f64::total_cmp);
    let (Some(&least), Some(&most)) = (steps.first(), steps.last()) else {
        return not_checked("no two samples came without a loss between them");
    };
    // A mean is not misled by a coarse clock. The extremes are left out of it, since the clock may have been set.
    let extremes = steps.len() / 100;
    let usual = &steps[extremes..steps.len() - extremes];
    let mean = usual.iter().sum::<f64>() / usual.len() as f64;
    let period_ns = stream.period_ns as f64;
    let [said_period, said_mean, least, most] = [period_ns, mean, least, most].map(words::duration);
    let evidence = format!("at {said_period}, the mean was {said_mean} ({least} to {most})");
    confirmed_if((mean - period_ns).abs() <= period_ns * STEP_TOLERANCE, evidence)
}

fn overrun(&Overrun { period_ns, before, after }: &Overrun) -> Judgement {
    let by_id = id_step(before, after.stamp);
    let by_time = (time_step_ns(before, after.stamp) / period_ns as f64).round() as i64;
    let steps = format!("time stepped {by_time} periods, sample_id {by_id}");
    if after.follows_loss {
        // This is the recorder's own test of whether the two agree.
        let disagreement = (by_time as u16).wrapping_sub(by_id).cast_signed();
        confirmed_if(disagreement.unsigned_abs() <= 1, steps)
    } else if by_id == 1 && by_time <= 1 {
        not_checked("nothing was lost while the ring was left unread")
    } else {
        confirmed_if(false, format!("no loss was reported, but {steps}"))
    }
}

fn clock(stream: &Stream, has_real_time_clock: bool) -> Judgement {
    if !has_real_time_clock {
        return not_checked("the device offers none");
    }
    // The first sample was taken between the start and its arrival.
    let error_ns = stream.first_arrived_ns.abs_diff(stream.started_ns) / 2;
    let Some(first) = stream.samples.first().filter(|_| error_ns as f64 <= SECOND_NS / 2.0) else {
        return not_checked("the first sample took too long to arrive");
    };
    let middle_ns = stream.started_ns.saturating_add(error_ns);
    let ahead_ns = first.stamp.time_ns.wrapping_sub(middle_ns).cast_signed() as f64;
    let direction = if ahead_ns < 0.0 { "behind" } else { "ahead of" };
    let evidence = format!("it is {:.1} s {direction} the host's UTC", ahead_ns.abs() / SECOND_NS);
    confirmed_if((ahead_ns - TAI_AHEAD_NS).abs() <= SECOND_NS, evidence)
}

fn ownership(&is_whole: &bool) -> Judgement {
    let fate = if is_whole { "was refused as in use" } else { "could be taken as well" };
    confirmed_if(is_whole, format!("its other function {fate}"))
}

fn other_port(&(port, is_accepted): &(u8, bool)) -> Judgement {
    let fate = if is_accepted { "accepted" } else { "refused" };
    confirmed_if(is_accepted, format!("an ID of port {port} was {fate}"))
}

fn pcie_link(&is_found: &bool) -> Judgement {
    let evidence = if is_found { "a read by address succeeded" } else { "it does not, so 0.0.0 is assumed" };
    confirmed_if(is_found, evidence.to_owned())
}

/// A device may simply lack a counter, and one that it accepts may count something else, so neither is a verdict.
fn undocumented_ids(accepts_each: &[bool]) -> Judgement {
    let accepted = accepts_each.iter().filter(|&&is_accepted| is_accepted).count();
    not_checked(format!("it needs known traffic; {accepted} of {} IDs are accepted", accepts_each.len()))
}

#[cfg(test)]
mod tests {
    use super::super::survey::Sample;
    use super::Verdict::{Confirmed, Contradicted, NotChecked};
    use super::*;

    const PERIOD_NS: u64 = 1000;
    const START_NS: u64 = 1_800_000_000_000_000_000;

    fn sample(id: u32, periods: u64, follows_loss: bool) -> Sample {
        Sample { stamp: Stamp { id, time_ns: START_NS + periods * PERIOD_NS }, follows_loss }
    }

    fn stream(samples: impl IntoIterator<Item = Sample>) -> Stream {
        let samples = Vec::from_iter(samples);
        Stream { period_ns: PERIOD_NS, samples, started_ns: START_NS, first_arrived_ns: START_NS }
    }

    #[test]
    fn the_width_of_the_count_is_stated_only_once_it_has_shown() {
        let of = |ids: [u32; 3]| numbers(&stream(ids.map(|id| sample(id, 0, false))));
        assert_eq!(of([7, 8, 9]).0, NotChecked);
        assert!(matches!(of([65_534, 65_535, 0]), Judgement(Confirmed, said) if said.contains("has 16")));
        assert!(
            matches!(of([65_534, 65_535, 65_536]), Judgement(Confirmed, said) if said.contains("more than"))
        );
        assert_eq!(of([254, 255, 0]).0, Contradicted);
        assert_eq!(
            numbers(&stream([sample(1, 0, false), sample(2, 1, false), sample(9, 8, true)])).0,
            NotChecked
        );
    }

    #[test]
    fn one_step_of_the_clock_does_not_contradict_the_period_but_another_pace_does() {
        let of = |periods: fn(u64) -> u64| times(&stream((0..500).map(|n| sample(0, periods(n), false)))).0;
        assert_eq!(of(|n| if n < 200 { n } else { n + 37_000_000 }), Confirmed);
        assert_eq!(of(|n| n * 2), Contradicted);
        assert_eq!(times(&stream([sample(0, 0, false), sample(5, 5, true)])).0, NotChecked);
    }

    #[test]
    fn an_overrun_must_be_reported_and_its_two_sizes_agree() {
        let of =
            |after| overrun(&Overrun { period_ns: PERIOD_NS, before: sample(0, 0, false).stamp, after }).0;
        assert_eq!(of(sample(70_000 % 65_536, 70_000, true)), Confirmed);
        assert_eq!(of(sample(1, 500, true)), Contradicted);
        assert_eq!(of(sample(500, 500, false)), Contradicted);
        assert_eq!(of(sample(1, 500, false)), Contradicted);
        assert_eq!(of(sample(1, 1, false)), NotChecked);
    }

    #[test]
    fn the_clock_is_judged_only_if_it_is_real_time_and_was_read_promptly() {
        let ahead_by = |seconds: u64| stream([sample(0, seconds * 1_000_000, false)]);
        assert_eq!(clock(&ahead_by(37), true).0, Confirmed);
        assert_eq!(clock(&ahead_by(0), true).0, Contradicted);
        assert_eq!(clock(&ahead_by(37), false).0, NotChecked);
        let late = Stream { first_arrived_ns: START_NS + 5_000_000_000, ..ahead_by(37) };
        assert_eq!(clock(&late, true).0, NotChecked);
    }

    #[test]
    fn nothing_is_confirmed_without_an_observation() {
        assert!(judge(&Survey::unseen("it failed"), true).iter().all(|point| point.verdict == NotChecked));
    }
}
