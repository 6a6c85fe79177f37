//! Reads some files, and then whatever their recorders add. Each recorder has a [`Trail`] of its own.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use traceback_eventlog::Item;
use traceback_eventlog::disk::Place;

use super::handle::Room;
use super::input::Input;
use super::pass::{Manner, NO_SAMPLES, Pass, Progress};
use super::reader::CsvPolicy;
use super::trail::Trail;
use crate::error::Error;
use crate::observer::{Observer, Warning};
use crate::run::Run;

/// How long to wait before reading on in the files.
const PAUSE: Duration = Duration::from_millis(50);
/// A rotation ends the pause, since under a small budget a file may be evicted within it. The paths are looked
/// at after 1 ms, and then at doubling steps up to this one.
const LONGEST_GLANCE: Duration = Duration::from_millis(10);
const SHORTEST_GLANCE: Duration = Duration::from_millis(1);
/// No more recorders than this are followed at once.
const MAX_TRAILS: u64 = 256;

/// One step of following. Recorders are numbered from 0, in the order in which they first come.
pub enum Followed<'a> {
    Item {
        recorder: usize,
        run: &'a Run,
        item: Item<'a>,
    },
    /// No more will come from this recorder.
    Ended {
        recorder: usize,
    },
    /// Everything that has been written so far has been given.
    CaughtUp,
}

/// Reads all of `inputs`, and then whatever is written after them.
pub fn follow<E: From<Error>>(
    inputs: &[Input],
    csv: &CsvPolicy,
    observer: &dyn Observer,
    mut visit: impl FnMut(Followed) -> Result<(), E>,
) -> Result<(), E> {
    if inputs.is_empty() {
        return Ok(());
    }
    let mut trails = catch_up(inputs, csv, observer, &mut visit)?;
    visit(Followed::CaughtUp)?;
    // Following may last for weeks, and must not keep evicted files on the disk.
    inputs.iter().for_each(|input| input.file.handle.let_go());

    let mut glance = SHORTEST_GLANCE;
    loop {
        let paused_at = Instant::now();
        while paused_at.elapsed() < PAUSE {
            std::thread::sleep(glance);
            glance = LONGEST_GLANCE.min(2 * glance);
            if trails.iter().flatten().any(Trail::has_rotated) {
                glance = SHORTEST_GLANCE;
                break;
            }
        }
        for (recorder, trail) in trails.iter_mut().enumerate() {
            if let Some(trail) = trail {
                trail.read_on(&mut |run, item| visit(Followed::Item { recorder, run, item }))?;
            }
        }
        visit(Followed::CaughtUp)?;
    }
}

/// Reads the files that were opened. Returns each recorder's trail, unless it is not followed.
fn catch_up<'a, E: From<Error>>(
    inputs: &'a [Input],
    csv: &'a CsvPolicy,
    observer: &'a dyn Observer,
    visit: &mut impl FnMut(Followed) -> Result<(), E>,
) -> Result<Vec<Option<Trail<'a>>>, E> {
    let mut progress = Progress::begin(observer, inputs);
    let in_order = with_live_files_last(inputs);
    let recorders = recorders_of(&in_order);
    let last_of_recorder: HashMap<usize, usize> =
        recorders.iter().enumerate().map(|(index, &recorder)| (recorder, index)).collect();
    let mut room = Room(Room::one_share().0.min(MAX_TRAILS));
    let mut unfollowed = Vec::new();
    let mut trails: Vec<Option<Trail>> = Vec::new();
    for (index, (&input, &recorder)) in in_order.iter().zip(&recorders).enumerate() {
        if recorder == trails.len() {
            trails.push(Some(Trail::new(Pass::new(csv, observer, NO_SAMPLES, Manner::EVENTS), input)));
        }
        let Some(trail) = &mut trails[recorder] else { continue };
        trail.read_opened(input, &mut progress, &mut |run, item| {
            visit(Followed::Item { recorder, run, item })
        })?;
        if last_of_recorder[&recorder] != index {
            continue;
        }
        let has_room = Place::is_claimed(&input.file.name.live) || room.take_one();
        if !has_room {
            unfollowed.push(input.path().to_owned());
        }
        if !has_room || !input.may_be_followed {
            trails[recorder] = None;
            visit(Followed::Ended { recorder })?;
        }
    }
    if !unfollowed.is_empty() {
        let why = "read but not followed, since there are too many and no recorder is writing it".to_owned();
        observer.warning(&Warning::LeftAside { paths: unfollowed, why });
    }
    Ok(trails)
}

/// A file at a recorder's own path is the one that grows, even if the clock makes it seem older than the rest.
fn with_live_files_last(inputs: &[Input]) -> Vec<&Input> {
    let last_of_family: HashMap<&Path, usize> =
        inputs.iter().enumerate().map(|(index, input)| (&*input.file.name.live, index)).collect();
    let mut in_order: Vec<(usize, &Input)> = inputs.iter().enumerate().collect();
    in_order.sort_by_key(|&(index, input)| match last_of_family.get(input.path()) {
        Some(&last) => (last, true),
        None => (index, false),
    });
    in_order.into_iter().map(|(_, input)| input).collect()
}

/// The number of each file's recorder. That is the same for one family, and for files that continue each other.
fn recorders_of(inputs: &[&Input]) -> Vec<usize> {
    let mut of_family: HashMap<&Path, usize> = HashMap::new();
    let mut recorders: Vec<usize> = Vec::new();
    let mut count = 0;
    for (index, input) in inputs.iter().enumerate() {
        let continued = index.checked_sub(1).filter(|&earlier| input.continues(inputs[earlier]));
        let recorder = *of_family
            .entry(&input.file.name.live)
            .or_insert_with(|| continued.map_or(count, |earlier| recorders[earlier]));
        count = count.max(recorder + 1);
        recorders.push(recorder);
    }
    recorders
}
