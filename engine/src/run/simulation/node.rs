//! A run of several tracks, each of which takes its turns at seeded moments, with a disk that is full for a while.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use traceback_eventlog::recording::{OfTrack, Reader};
use traceback_eventlog::{Header, Item, Note};

use super::counting::CALLS;
use super::scenario::pick;
use super::world::{Disk, Files, Scheduler, writer_turns};
use crate::api::config::{Config, Sampled};
use crate::api::rule::Rule;
use crate::feed::Feed;
use crate::run::assemble::{Parts, assemble};
use crate::run::plan::RunPlan;
use crate::run::settings::Settings;
use crate::run::stats::Stats;
use crate::sync::clock::{self, virtual_time};

const MS: u64 = 1_000_000;
const RUN_NS: u64 = 3000 * MS;

/// One track: a gauge that is 1 during its spells, and a rule on that.
struct Script {
    period_ns: u64,
    depth: u64,
    /// The samples on which the gauge is 1.
    spells: Vec<Range<u64>>,
}

impl Script {
    fn new(rng: &mut Rng) -> Self {
        let period_ns = pick(rng, &[MS / 10, MS, 10 * MS, 100 * MS]);
        let mut spells: Vec<Range<u64>> = Vec::new();
        for _ in 0..pick(rng, &[0, 1, 3, 20]) {
            let start = spells.last().map_or(0, |last| last.end) + 1 + rng.u64(..600 * MS) / period_ns;
            let longest_ns = pick(rng, &[MS, 400 * MS]);
            spells.push(start..start + 1 + rng.u64(..longest_ns) / period_ns);
        }
        spells.retain(|spell| spell.end * period_ns < RUN_NS - 500 * MS);
        Self { period_ns, depth: pick(rng, &[2, 16, 300, 1600]), spells }
    }

    fn rows(&self, samples: Range<u64>, start_ns: u64) -> Vec<u64> {
        let value = |sample: u64| u64::from(self.spells.iter().any(|spell| spell.contains(&sample)));
        samples.flat_map(|sample| [sample, start_ns + sample * self.period_ns, value(sample)]).collect()
    }
}

fn play(scripts: &[Script], rng: &mut Rng) -> (Files, Stats) {
    let scheduler = Rc::new(Scheduler::default());
    scheduler.rng.replace(rng.fork());
    let in_pauses = scheduler.clone();
    virtual_time::install(move || in_pauses.take_some_turns());
    let files = Arc::default();
    let mut settings = Settings { recording: Some(Disk::target(&files, rng)), ..Settings::default() };
    let set_of = |(index, script): (usize, &Script)| {
        // Some tracks have a rule of the same name, as the tracks of two devices do.
        let rule = Rule::gt(["a", "b"][index % 2], "level", 0).window(1);
        let config =
            Config::new(Duration::from_nanos(script.period_ns), script.depth).gauge("level").rule(rule);
        config.into_set(Sampled::ByProgram).unwrap()
    };
    let plan = RunPlan::of_sets(scripts.iter().enumerate().map(set_of).collect(), || Feed::Push, &settings);
    let Parts { run, mut tracks, mut router, files: outputs, .. } = assemble(plan, &mut settings).unwrap();
    scheduler.add(move || router.step());
    outputs.into_iter().for_each(|file| scheduler.add(writer_turns(file, run.clone())));

    let start_ns = clock::utc_ns();
    let mut landed = vec![0; scripts.len()];
    let mut due_ns = vec![0; scripts.len()];
    while let Some(now_ns) = Some(clock::utc_ns() - start_ns).filter(|&now_ns| now_ns < RUN_NS) {
        for (index, script) in
            scripts.iter().enumerate().filter(|(index, _)| due_ns[*index] <= now_ns).collect::<Vec<_>>()
        {
            let taken = now_ns / script.period_ns + 1;
            let rows = script.rows(std::mem::replace(&mut landed[index], taken)..taken, start_ns);
            let allocator_calls = CALLS.get();
            tracks[index].track.poll_with(&rows);
            assert_eq!(CALLS.get(), allocator_calls, "a track has allocated");
            let longest_pause_ns = pick(rng, &[20 * MS, 20 * MS, 120 * MS]);
            due_ns[index] = now_ns + rng.u64(..longest_pause_ns);
        }
        clock::pause(Duration::from_millis(2));
    }
    tracks.into_iter().for_each(|parts| Box::new(parts.track).finish());
    while !scheduler.all_have_ended() {
        clock::pause(Duration::from_millis(5));
    }
    run.mark_ended();
    let files = files.lock().unwrap().clone();
    (files, run.stats())
}

/// What the recording has of one track.
#[derive(Default)]
struct Recorded {
    header: Arc<Header>,
    samples: BTreeSet<u64>,
    /// The samples that it says are missing.
    in_gaps: BTreeSet<u64>,
    begins: Vec<u64>,
}

fn read(files: &Files) -> BTreeMap<u16, Recorded> {
    let mut tracks: BTreeMap<u16, Recorded> = BTreeMap::new();
    for file in files {
        let mut reader = Reader::open(&file[..]).unwrap();
        reader.want_track(None);
        while let Some(OfTrack { track, item }) = reader.read_any().unwrap() {
            let track = tracks.entry(track).or_default();
            match item {
                Item::Header(header) => track.header = header,
                Item::Rows(rows) => {
                    rows.chunks(3).for_each(|row| assert!(track.samples.insert(row[0]), "a row came twice"))
                }
                Item::Note(Note::Gap(gap)) => track.in_gaps.extend(gap.first_sample..=gap.last_sample),
                Item::Note(Note::Begin(begin)) if !track.header.is_echo(begin.rule) => {
                    track.begins.push(begin.sample)
                }
                Item::Damage(damage) => panic!("{damage}"),
                _ => {}
            }
        }
    }
    tracks
}

#[test]
fn every_track_has_the_time_of_every_event_or_a_gap_for_it() {
    let only_seed = std::env::var("TRACEBACK_SEED").ok().map(|seed| seed.parse().unwrap());
    for seed in only_seed.map_or(0..40, |seed: u64| seed..seed + 1) {
        let mut rng = Rng::with_seed(seed);
        let scripts: Vec<Script> = (0..rng.usize(2..5)).map(|_| Script::new(&mut rng)).collect();
        let (files, stats) = play(&scripts, &mut rng.clone());
        assert_eq!(play(&scripts, &mut rng).0, files, "seed {seed} gave other bytes");
        let tracks = read(&files);
        let mut missing = 0;
        for (script, track) in scripts.iter().zip(tracks.values()) {
            assert_eq!(
                track.begins,
                Vec::from_iter(script.spells.iter().map(|spell| spell.start)),
                "seed {seed}"
            );
            missing += track.in_gaps.difference(&track.samples).count() as u64;
            for cause in &scripts {
                for spell in &cause.spells {
                    let first = spell.start * cause.period_ns / script.period_ns;
                    let last = (spell.end * cause.period_ns).div_ceil(script.period_ns);
                    // A capture that was already under way cannot go back for more history than it had.
                    let is_there =
                        |sample: &u64| track.samples.contains(sample) || track.in_gaps.contains(sample);
                    let is_alone = scripts.iter().map(|script| script.spells.len()).sum::<usize>() == 1;
                    let first =
                        if is_alone { (first + 1).saturating_sub(2 * script.depth) } else { first + 1 };
                    let lacking = (first..=last).find(|sample| !is_there(sample));
                    // That can even cost it rows of the event itself, if its history is shorter than news may take.
                    let is_promised = is_alone || 2 * script.depth * script.period_ns >= 300 * MS;
                    assert!(lacking.is_none() || !is_promised, "seed {seed}: {lacking:?} of {spell:?}");
                }
            }
        }
        assert_eq!(tracks.len(), scripts.len(), "seed {seed}");
        assert!(
            missing >= stats.dropped_by_writer && (missing > 0) == (stats.dropped_by_writer > 0),
            "seed {seed}"
        );
        assert_eq!(
            stats.events,
            scripts.iter().map(|script| script.spells.len() as u64).sum::<u64>(),
            "seed {seed}"
        );
    }
}
