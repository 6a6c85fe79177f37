//! Keeps a rule that flaps from filling the thinned part of a look-back with its markers.

use std::collections::{BTreeMap, HashMap};

use super::segment::Placed;
use crate::note::Note;

/// So many events of each rule are kept of one segment, beside those that cross its ends.
const KEPT_EVENTS: usize = 8;

/// The notes of a segment, with a count in place of the events past those that are kept.
pub(super) fn calmed(notes: Vec<Placed>) -> Vec<Placed> {
    let mut is_dropped = vec![false; notes.len()];
    let mut begins: HashMap<u32, usize> = HashMap::new();
    let mut events: BTreeMap<u32, usize> = BTreeMap::new();
    for (index, placed) in notes.iter().enumerate() {
        match placed.note {
            Note::Begin(marker) => {
                begins.insert(marker.rule, index);
            }
            Note::End(marker) => {
                let Some(begin) = begins.remove(&marker.rule) else { continue };
                let count = events.entry(marker.rule).or_default();
                *count += 1;
                is_dropped[begin] = *count > KEPT_EVENTS;
                is_dropped[index] = *count > KEPT_EVENTS;
            }
            _ => {}
        }
    }
    let Some(&last) = notes.last() else { return notes };
    let counts = events.into_iter().filter(|&(_, count)| count > KEPT_EVENTS).map(|(rule, count)| Placed {
        note: Note::Missed { rule, flips: 2 * (count - KEPT_EVENTS) as u64 },
        ..last
    });
    let kept = notes.into_iter().zip(is_dropped).filter(|&(_, is_dropped)| !is_dropped);
    kept.map(|(placed, _)| placed).chain(counts).collect()
}
