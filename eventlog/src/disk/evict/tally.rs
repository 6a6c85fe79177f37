//! Counts the events that are evicted, and puts that into words.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::choice::Choice;
use super::holdings::{EventId, Fate, Holder};
use super::stock::Shelved;
use crate::header::Header;
use crate::item::Item;
use crate::note::{Marker, Note};
use crate::recording::{Evicted, OfTrack, Reader};

/// A message names at most this many rules.
const MOST_NAMED: usize = 3;

#[derive(Default)]
struct Track {
    header: Arc<Header>,
    /// The open events that are evicted, by rule.
    doomed: HashMap<u32, Evicted>,
}

/// The events that `choice` takes out of `sources`. One that runs through several files counts where it ends.
pub(super) fn evicted(sources: &[Shelved], choice: &Choice) -> io::Result<Vec<Evicted>> {
    let mut total = BTreeMap::new();
    for source in sources {
        let mut reader = Reader::open(source.open()?).map_err(io::Error::other)?;
        reader.want_rows(None);
        reader.want_track(None);
        let mut tracks: HashMap<u16, Track> = HashMap::new();
        while let Some(OfTrack { track, item }) = reader.read_any()? {
            let Track { header, doomed } = tracks.entry(track).or_default();
            let begins = match &item {
                Item::Open(notes) => notes.as_slice(),
                Item::Note(note @ (Note::Begin(_) | Note::Trigger(..))) => std::slice::from_ref(note),
                _ => &[],
            };
            for begin in begins.iter().filter_map(Note::marker) {
                doomed.remove(&begin.rule);
                doomed.extend(if_evicted(header, begin, choice).map(|event| (begin.rule, event)));
            }
            match item {
                Item::Header(latest) => *header = latest,
                Item::Note(Note::End(end) | Note::StillOpen(end)) => {
                    if let Some(event) = doomed.remove(&end.rule) {
                        add(&mut total, &event);
                    }
                }
                _ => {}
            }
        }
    }
    Ok(total.into_values().collect())
}

fn if_evicted(header: &Header, begin: &Marker, choice: &Choice) -> Option<Evicted> {
    let holder = Holder::of(header, begin.rule);
    let id = EventId { run: header.run.as_str().into(), begin_sample: begin.sample };
    (!holder.is_echo && choice.fate(&holder, &id) == Fate::Evicted).then_some(Evicted {
        rule: holder.rule,
        events: 1,
        first_utc_ns: begin.wall_ns,
        last_utc_ns: begin.wall_ns,
    })
}

/// One entry for each rule.
pub(super) fn sum<'a>(entries: impl Iterator<Item = &'a Evicted>) -> Vec<Evicted> {
    let mut total = BTreeMap::new();
    for entry in entries {
        add(&mut total, entry);
    }
    total.into_values().collect()
}

fn add(total: &mut BTreeMap<String, Evicted>, more: &Evicted) {
    match total.get_mut(&more.rule) {
        Some(entry) => {
            entry.events = entry.events.saturating_add(more.events);
            entry.first_utc_ns = entry.first_utc_ns.min(more.first_utc_ns);
            entry.last_utc_ns = entry.last_utc_ns.max(more.last_utc_ns);
        }
        None => {
            total.insert(more.rule.clone(), more.clone());
        }
    }
}

/// Such as `12 events of "flap" (TIME to TIME)`, after `lead`. It is empty if there are no events.
pub(super) fn in_words(lead: &str, evicted: &[Evicted]) -> String {
    let time = |ns| humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_nanos(ns));
    let mut phrases = Vec::new();
    for Evicted { rule, events, first_utc_ns, last_utc_ns } in evicted.iter().take(MOST_NAMED) {
        phrases.push(match events {
            1 => format!("1 event of \"{rule}\" ({})", time(*first_utc_ns)),
            _ => format!("{events} events of \"{rule}\" ({} to {})", time(*first_utc_ns), time(*last_utc_ns)),
        });
    }
    let others: u64 = evicted.iter().skip(MOST_NAMED).map(|entry| entry.events).sum();
    if others > 0 {
        phrases.push(format!("{others} of other rules"));
    }
    if phrases.is_empty() { String::new() } else { format!("{lead}{}", phrases.join(", ")) }
}

/// Such as `; cut rows of "stuck"`. It is empty if there are no rules.
pub(super) fn shortened_in_words(rules: &[&str]) -> String {
    let mut names: Vec<String> = rules.iter().take(MOST_NAMED).map(|rule| format!("\"{rule}\"")).collect();
    if rules.len() > MOST_NAMED {
        names.push("other rules".to_owned());
    }
    if names.is_empty() { String::new() } else { format!("; cut rows of {}", names.join(", ")) }
}
