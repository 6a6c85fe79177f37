//! Checks a window that has been downloaded, and says where it falls short of the span that was asked for.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use traceback_eventlog::recording::Reader;
use traceback_eventlog::{Cause, Header, Item, Note};

use crate::plural::count;
use crate::times::edge_slack_ns;
use crate::view::phrases::time;

/// What a window has, by its recorder's UTC.
#[derive(Default)]
pub struct Contents {
    /// By a title that is the same for a track before and after a restart.
    tracks: BTreeMap<String, Track>,
    thinned_until_ns: Option<u64>,
    overtaken_rows: u64,
}

struct Track {
    /// From its first row to its last, if it has any.
    held: Option<RangeInclusive<u64>>,
    slack_ns: u64,
}

impl Contents {
    /// Checks every record's checksum, and unpacks none.
    pub fn of(path: &Path) -> Result<Self> {
        let mut reader = Reader::open(File::open(path)?).context("what it sent is no recording")?;
        reader.want_track(None);
        reader.want_rows(None);
        let mut contents = Self::default();
        while let Some(item) = reader.read()? {
            match item {
                Item::Header(header) => contents.add(&header),
                Item::Note(Note::Gap(gap)) if gap.cause == Cause::Overtaken => {
                    contents.overtaken_rows = contents.overtaken_rows.saturating_add(gap.rows);
                }
                Item::Damage(damage) => bail!("what it sent is {damage}"),
                _ => {}
            }
        }
        ensure!(reader.is_closed(), "the download broke off");
        Ok(contents)
    }

    fn add(&mut self, header: &Header) {
        let Some(window) = &header.window else { return };
        self.thinned_until_ns = self.thinned_until_ns.max(window.thinned_until_utc_ns);
        let title = format!("{} ({})", header.device, header.sources());
        let track = self
            .tracks
            .entry(title)
            .or_insert(Track { held: None, slack_ns: edge_slack_ns(header.period_ns) });
        let own = window.first_utc_ns.zip(window.last_utc_ns).map(|(first, last)| first..=last);
        track.held = track.held.take().into_iter().chain(own).reduce(covering);
    }

    /// From the first row of any track to the last.
    pub fn held(&self) -> Option<RangeInclusive<u64>> {
        self.tracks.values().filter_map(|track| track.held.clone()).reduce(covering)
    }

    /// A sentence for each way in which it is less than all samples of the span that was `asked` for.
    pub fn shortfalls(&self, asked: &RangeInclusive<u64>) -> Vec<String> {
        let mut sentences = Vec::new();
        let Some(held) = self.held() else { return sentences };
        if self.tracks.values().all(|track| track.held.is_none() || !track.covers(asked)) {
            sentences.push(format!(
                "only a part of the span is held: {} to {}",
                time(*held.start()),
                time(*held.end())
            ));
        }
        let short = self.tracks.iter().filter(|(_, track)| !track.covers(&held));
        let titles: Vec<&str> = short.map(|(title, _)| title.as_str()).collect();
        if !titles.is_empty() {
            sentences.push(format!("the start or the end of the span is missing for {}", titles.join(", ")));
        }
        if let Some(until_ns) = self.thinned_until_ns {
            sentences.push(format!("the look-back has only thinned samples until {}", time(until_ns)));
        }
        if self.overtaken_rows > 0 {
            let rows = count(self.overtaken_rows, "row");
            sentences
                .push(format!("{rows} left the look-back during the download, and the file has a gap there"));
        }
        sentences
    }
}

impl Track {
    fn covers(&self, span: &RangeInclusive<u64>) -> bool {
        // A slow track rightly has no row in a short span.
        let Some(held) = &self.held else { return span.end().saturating_sub(*span.start()) <= self.slack_ns };
        held.start().saturating_sub(*span.start()).max(span.end().saturating_sub(*held.end()))
            <= self.slack_ns
    }
}

fn covering(one: RangeInclusive<u64>, other: RangeInclusive<u64>) -> RangeInclusive<u64> {
    *one.start().min(other.start())..=*one.end().max(other.end())
}
