//! Plays each run of some files through an engine of its own.
//!
//! Several tracks go in step: each batch has been judged before the next is sent, to whichever track. So they hear
//! of each other's events and verdicts at the same places in every replay.

use std::fs::File;
use std::sync::mpsc::{self, SyncSender};

use anyhow::{Context, Result, ensure};
use traceback_diag_sampler::Column;
use traceback_engine::{Config, Engine, Stats};
use traceback_read::{Entry, Files, Run, Sample};
use traceback_rules::{Join, Kind, RuleSet, Test};

use super::columns::match_columns;
use super::tape::{Batch, Tape};
use crate::logging::Warn;
use crate::mended::{MendedRows, Wanted};

/// A batch is sent to the engine once it has this many words.
const BATCH_WORDS: usize = 64 << 10;
/// The reading waits while this many batches are ahead of the engine.
const BATCHES_AHEAD: usize = 2;

/// No track gets further ahead of another than this, which is well within the rows that each keeps to spare.
const STEP_NS: u64 = 50_000_000;

/// How to replay one run.
pub struct Setup {
    /// There is at least one.
    pub tracks: Vec<TrackSetup>,
    /// Where the engine writes its recording.
    pub recording: File,
}

pub struct TrackSetup {
    /// They have one period.
    pub rules: RuleSet,
    /// The run, or the track of it, that has their counters.
    pub data: Run,
    /// Whether their cells are empty between readings.
    pub is_sparse: bool,
}

/// Replays each run of `files` as `set_up` says, given its tracks. Returns each engine's statistics.
pub fn play_each_run(
    files: &Files,
    warn: Warn,
    mut set_up: impl FnMut(&[Run]) -> Result<Setup>,
) -> Result<Vec<Stats>> {
    let mut current: Option<Player> = None;
    let mut stats_by_run = Vec::new();
    files.read_in_time_order(
        None,
        |_| true,
        |entry| -> Result<()> {
            match (entry, &mut current) {
                (Entry::Sample(sample), Some(player)) => player.feed(sample),
                (Entry::Run(run), Some(player)) if player.data.is_recorded_with(run) => player.turn_to(run),
                (Entry::Run(run), _) => {
                    if let Some(player) = current.take() {
                        stats_by_run.push(player.finish(warn)?);
                    }
                    current.insert(Player::start(run, set_up(&tracks_with(run, files))?)?).turn_to(run);
                }
                _ => {}
            }
            Ok(())
        },
    )?;
    if let Some(player) = current {
        stats_by_run.push(player.finish(warn)?);
    }
    Ok(stats_by_run)
}

/// The tracks that were recorded with `run`, itself included, in order.
fn tracks_with(run: &Run, files: &Files) -> Vec<Run> {
    let mut tracks = vec![run.clone()];
    if run.track().is_some() {
        tracks.extend(files.runs().filter(|other| other.is_recorded_with(run)).cloned());
        tracks.sort_by_key(Run::track);
        tracks.dedup_by_key(|track| track.track());
    }
    tracks
}

/// One run of the data on its way through an engine.
struct Player {
    // Fields are dropped in order. After an error the tapes must end first, or the engine would wait for them.
    tracks: Vec<Track>,
    engine: Engine,
    data: Run,
    /// The tracks that are fed by the samples to come.
    fed: Vec<usize>,
    /// When the tracks were last level with each other, by the data's UTC.
    level_at_ns: u64,
}

struct Track {
    to_tape: SyncSender<Batch>,
    data: Run,
    rows: MendedRows,
    /// The rows that have not been sent yet.
    batch: Batch,
    is_one_of_several: bool,
    /// Whether a rule on another track goes by its verdicts, which must then change at just the right row.
    is_awaited: bool,
}

impl Player {
    fn start(data: &Run, setup: Setup) -> Result<Self> {
        let is_one_of_several = setup.tracks.len() > 1;
        let mut tracks = Vec::new();
        let mut tapes = Vec::new();
        for TrackSetup { rules, data, is_sparse } in setup.tracks {
            let rows =
                MendedRows::at_period(&data, wanted_columns(&rules, &data)?, rules.period_ns, is_sparse);
            let (to_tape, batches) = mpsc::sync_channel(if is_one_of_several { 0 } else { BATCHES_AHEAD });
            let is_awaited = rules.rules.iter().any(|rule| rule.join == Join::Part);
            tapes.push((Tape::new(&data, rows.layout(), batches), Config::from(rules)));
            tracks.push(Track {
                to_tape,
                data,
                rows,
                batch: Batch::default(),
                is_one_of_several,
                is_awaited,
            });
        }
        let mut tapes = tapes.into_iter();
        let (first_tape, first_rules) = tapes.next().context("the data has none of the rules' counters")?;
        let mut builder = Engine::builder(first_rules)
            .host(data.host())
            .wait_on_overflow(true)
            .recording_to(setup.recording);
        if let Some(clock) = data.host_clock() {
            builder = builder.host_clock(clock.against, clock.offset_ns, clock.error_ns);
        }
        for Track { data, .. } in &tracks {
            builder = builder.device_labels(data.device(), data.labels().clone());
        }
        for (tape, rules) in tapes {
            builder = builder.add_source(tape, rules);
        }
        let engine = builder.start_source(first_tape)?;
        Ok(Self { tracks, engine, data: data.clone(), fed: Vec::new(), level_at_ns: 0 })
    }

    fn turn_to(&mut self, run: &Run) {
        self.fed.clear();
        self.fed
            .extend((0..self.tracks.len()).filter(|&index| self.tracks[index].data.track() == run.track()));
        // A verdict holds from its own row on, so it comes before the other tracks' rows of the same time.
        self.fed.sort_by_key(|&index| !self.tracks[index].is_awaited);
    }

    fn feed(&mut self, sample: Sample) {
        if self.tracks.len() > 1 {
            let utc_ns = sample.clock().to_utc_ns(sample.time_ns());
            if utc_ns.abs_diff(self.level_at_ns) >= STEP_NS {
                self.level_at_ns = utc_ns;
                self.tracks.iter_mut().for_each(Track::send_batch);
            }
        }
        for turn in 0..self.fed.len() {
            let index = self.fed[turn];
            self.tracks[index].feed(sample);
            if self.tracks[index].is_awaited && !self.tracks[index].batch.rows.is_empty() {
                self.tracks.iter_mut().filter(|track| !track.is_awaited).for_each(Track::send_batch);
                self.tracks[index].send_batch();
            }
        }
    }

    fn finish(mut self, warn: Warn) -> Result<Stats> {
        for track in &mut self.tracks {
            track.rows.finish(|row| track.batch.rows.extend(row));
            track.rows.warnings().into_iter().for_each(warn);
            track.send_batch();
        }
        // Dropping a sender ends its tape, and the engine stops when all have ended.
        drop(self.tracks);
        let stats = self.engine.wait();
        ensure!(stats.is_complete(), "cannot write the replay's recording: {}", stats.faults.join("; "));
        Ok(stats)
    }
}

impl Track {
    fn feed(&mut self, sample: Sample) {
        let clock = Some(sample.clock());
        if clock != self.batch.clock {
            self.send_batch();
            self.batch.clock = clock;
        }
        self.rows.add(sample, |row| self.batch.rows.extend(row));
        if self.batch.rows.len() >= BATCH_WORDS {
            self.send_batch();
        }
    }

    /// A send fails only if the engine has stopped, and then its statistics say why.
    fn send_batch(&mut self) {
        if self.batch.rows.is_empty() {
            return;
        }
        let clock = self.batch.clock;
        // The next batch is likely to be as long as this one.
        let room = Vec::with_capacity(self.batch.rows.len());
        let _ = self.to_tape.send(Batch { rows: std::mem::replace(&mut self.batch.rows, room), clock });
        if self.is_one_of_several {
            let _ = self.to_tape.send(Batch { rows: Vec::new(), clock });
        }
    }
}

/// The rules' counters, each with the data's column for it.
pub fn wanted_columns<'a>(rules: &'a RuleSet, data: &Run) -> Result<Vec<Wanted<'a>>> {
    let mut wanted = Vec::new();
    for (index, (counter, source)) in rules.counters.iter().zip(match_columns(rules, data)?).enumerate() {
        // An `app:` counter is a total only for want of a stated kind, so its rules are the better guide.
        let is_level = counter.kind == Some(Kind::Gauge)
            || (counter.id.starts_with("app:") && !has_rule_on_rise(rules, index));
        let column = Column { id: &counter.id, is_total: !is_level, bits: counter.bits };
        wanted.push(Wanted { name: &counter.name, source, column });
    }
    Ok(wanted)
}

/// Whether any rule judges how `column` rises, rather than its value.
fn has_rule_on_rise(rules: &RuleSet, column: usize) -> bool {
    let mut conditions = rules.rules.iter().flat_map(|rule| &rule.conditions);
    conditions.any(|condition| match condition.test {
        Test::Above | Test::Below | Test::Changed => false,
        Test::RatioAbove { per, .. } => condition.column == column || per == column,
        _ => condition.column == column,
    })
}
