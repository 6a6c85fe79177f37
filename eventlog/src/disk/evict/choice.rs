//! Chooses whose events are evicted, and from which archive.
//!
//! Each rule that holds anything has an equal *share* of the room. Its first and its latest event are
//! *protected* as far as they fit in that share, and all else that it holds is *spare*. The *losers* are the
//! rule with the most to spare, and any that have over half as much. They lose their oldest spare events.
//!
//! ```text
//! rule      holds    protected   spare
//! flap      700 MB   1 MB        699 MB   loses
//! burst     150 MB   1 MB        149 MB   keeps all, until flap is down to twice this
//! link      0.5 MB   0.5 MB      0        keeps all
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::holdings::{EventId, Fate, Holder, Holding, Holdings, Piece};
use super::stock::Shelved;
use crate::header::ALL_ROWS_NAME;

/// A rule's first or latest event, over all the files that it runs through.
#[derive(Clone)]
struct Outermost {
    id: EventId,
    fate: Fate,
}

/// The protected events of one rule.
#[derive(Default)]
struct Protected {
    events: Vec<Outermost>,
}

impl Protected {
    /// About how many bytes they would take if they were kept whole.
    fn wish(holder: &Holder, files: &[Shelved]) -> u64 {
        let whole = Self::of(holder, files, u64::MAX);
        files.iter().map(|file| whole.bytes_in(&file.holdings, holder)).sum()
    }

    fn of(holder: &Holder, files: &[Shelved], share: u64) -> Self {
        let holdings = || files.iter().filter_map(|file| file.holdings.rules.get(holder));
        let first = holdings().find_map(|holding| holding.first.as_ref());
        let latest = holdings().rev().find_map(|holding| holding.last.as_ref());
        let mut ids: Vec<&EventId> = first.iter().chain(&latest).map(|piece| &piece.id).collect();
        ids.dedup();

        let bytes = |id: &EventId, fate| -> u64 {
            files.iter().map(|file| bytes_of_event(&file.holdings, holder, id, fate)).sum()
        };
        let all_fit = ids.iter().map(|id| bytes(id, Fate::Whole)).sum::<u64>() <= share;
        let share_of_each = share / ids.len().max(1) as u64;
        let mut events = Vec::new();
        for id in ids {
            let fits = |&fate: &Fate| all_fit || bytes(id, fate) <= share_of_each;
            if let Some(fate) = [Fate::Whole, Fate::Opening].into_iter().find(fits) {
                events.push(Outermost { id: id.clone(), fate });
            }
        }
        Self { events }
    }

    fn fate(&self, id: &EventId) -> Fate {
        self.events.iter().find(|event| event.id == *id).map_or(Fate::Evicted, |event| event.fate)
    }

    /// About how many bytes of a file they take.
    fn bytes_in(&self, holdings: &Holdings, holder: &Holder) -> u64 {
        self.events.iter().map(|event| bytes_of_event(holdings, holder, &event.id, event.fate)).sum()
    }

    /// Whether a file has any event or row of the rule beyond them.
    fn leave_spare(&self, holding: &Holding) -> bool {
        // Only the rows outside captures are held without any event.
        if holding.events == 0 {
            return holding.rows > 0;
        }
        let has_spare = |piece: &Piece| match self.fate(&piece.id) {
            Fate::Evicted => true,
            fate => rows_kept(piece, fate) < rows_kept(piece, Fate::Whole),
        };
        holding.events > 2 || pieces(holding).any(has_spare)
    }

    fn fates(&self, holding: &Holding) -> Vec<Fate> {
        pieces(holding).map(|piece| self.fate(&piece.id)).collect()
    }

    /// Whether a file has any to spare that it has not been asked for before.
    fn leave_new_spare(&self, holding: &Holding) -> bool {
        let is_settled = holding.settled.as_ref().is_some_and(|fates_then| {
            self.fates(holding).iter().zip(fates_then).all(|(now, then)| now <= then)
        });
        !is_settled && self.leave_spare(holding)
    }
}

fn pieces(holding: &Holding) -> impl Iterator<Item = &Piece> {
    holding.first.iter().chain(&holding.last)
}

fn rows_kept(piece: &Piece, fate: Fate) -> u64 {
    match fate {
        Fate::Whole => piece.rows_before + piece.rows_after,
        Fate::Opening if piece.begins_here => piece.rows_before + piece.rows_after.min(piece.history_rows),
        Fate::Opening | Fate::Evicted => 0,
    }
}

/// About how many bytes of a file one of a rule's outermost events keeps, with this fate.
fn bytes_of_event(holdings: &Holdings, holder: &Holder, id: &EventId, fate: Fate) -> u64 {
    let Some(holding) = holdings.rules.get(holder) else { return 0 };
    pieces(holding).find(|piece| piece.id == *id).map_or(0, |piece| holding.bytes(rows_kept(piece, fate), 1))
}

pub(super) struct Choice<'a> {
    /// The archives, oldest first.
    files: &'a [Shelved],
    /// What each rule keeps if it loses.
    protected: BTreeMap<&'a Holder, Protected>,
    /// The rules that lose their spare events.
    losers: BTreeSet<&'a str>,
}

impl<'a> Choice<'a> {
    pub fn among(files: &'a [Shelved], room: u64) -> Self {
        let mut rules: BTreeMap<&str, BTreeSet<&Holder>> = BTreeMap::new();
        for holder in files.iter().flat_map(|file| file.holdings.rules.keys()) {
            rules.entry(&holder.rule).or_default().insert(holder);
        }
        let share = room / rules.len().max(1) as u64;
        let mut protected_by_rule = BTreeMap::new();
        let mut spare_by_rule: BTreeMap<&str, u64> = BTreeMap::new();
        for (rule, holders) in rules {
            // A rule's share goes to its holders in proportion to what each would like to protect.
            let wishes: Vec<u64> =
                holders.iter().map(|holder| Protected::wish(holder, files).max(1)).collect();
            let all_wishes: u128 = wishes.iter().copied().map(u128::from).sum();
            for (holder, wish) in holders.into_iter().zip(wishes) {
                let own_share = (u128::from(share) * u128::from(wish) / all_wishes) as u64;
                let protected = Protected::of(holder, files, own_share);
                let spare: u64 =
                    files.iter().map(|file| spare_bytes(&file.holdings, holder, &protected)).sum();
                *spare_by_rule.entry(rule).or_default() += spare;
                protected_by_rule.insert(holder, protected);
            }
        }
        let most_spare = spare_by_rule.values().copied().max().unwrap_or(0);
        spare_by_rule.retain(|_, spare| *spare > most_spare / 2);
        Self { files, protected: protected_by_rule, losers: spare_by_rule.into_keys().collect() }
    }

    /// Adds to the losers the rules that have lost in `file` before. Otherwise two long events that overlap
    /// would each keep the rows for the other's sake.
    pub fn add_earlier_losers_of(&mut self, file: &'a Shelved) {
        let settled = file.holdings.rules.iter().filter(|(_, holding)| holding.settled.is_some());
        self.losers.extend(settled.map(|(holder, _)| holder.rule.as_str()));
    }

    /// What `holder` keeps, if its rule is a loser.
    fn kept_by_loser(&self, holder: &Holder) -> Option<&Protected> {
        self.protected.get(holder).filter(|_| self.is_loser(&holder.rule))
    }

    pub fn fate(&self, holder: &Holder, id: &EventId) -> Fate {
        self.kept_by_loser(holder).map_or(Fate::Whole, |protected| protected.fate(id))
    }

    pub fn is_loser(&self, rule: &str) -> bool {
        self.losers.contains(rule)
    }

    /// Whether the rows outside captures are kept, in a run that records them.
    pub fn keeps_all_rows(&self) -> bool {
        !self.is_loser(ALL_ROWS_NAME)
    }

    /// Whether this is a loser's holding with something to spare.
    fn takes_from(&self, holder: &Holder, holding: &Holding) -> bool {
        self.kept_by_loser(holder).is_some_and(|protected| protected.leave_new_spare(holding))
    }

    /// [`Holding::settled`] for a holding of a file that this choice has just thinned.
    pub fn settlement(&self, holder: &Holder, holding: &Holding) -> Option<Vec<Fate>> {
        let protected = self.kept_by_loser(holder)?;
        protected.leave_spare(holding).then(|| protected.fates(holding))
    }

    /// The rules that lose rows in `file` and no event with them: those of a long event, or of `record-all`.
    pub fn shortened_in(&self, file: &'a Shelved) -> Vec<&'a str> {
        let mut rules = Vec::new();
        for (holder, holding) in &file.holdings.rules {
            let is_cut = |piece: &Piece| self.fate(holder, &piece.id) == Fate::Opening;
            if self.takes_from(holder, holding) && (holding.events == 0 || pieces(holding).any(is_cut)) {
                rules.push(holder.rule.as_str());
            }
        }
        rules.dedup();
        rules
    }

    /// The index of the oldest archive that has anything to give up.
    pub fn victim(&self) -> Option<usize> {
        (0..self.files.len()).find(|&index| self.has_spare(index))
    }

    /// Among the archives with anything to give up, the one whose deletion would cost the least.
    pub fn least_missed(&self) -> Option<usize> {
        (0..self.files.len()).filter(|&index| self.has_spare(index)).min_by_key(|&index| self.kept_in(index))
    }

    fn has_spare(&self, index: usize) -> bool {
        let file = &self.files[index];
        let is_nobodys = file.holdings.rules.is_empty() && !file.is_thinned();
        let mut endings = file.holdings.endings.iter();
        let has_needless_history =
            endings.any(|(&track, ending)| ending.is_in_history && self.wanted_after(index, track).is_none());
        let mut holdings = file.holdings.rules.iter();
        is_nobodys
            || (file.is_thinned() && has_needless_history)
            || holdings.any(|(holder, holding)| self.takes_from(holder, holding))
    }

    /// The first sample of `track` at the end of an archive that an event in a later one needs as its history.
    pub fn wanted_after(&self, index: usize, track: u16) -> Option<u64> {
        let ending = self.files[index].holdings.endings.get(&track)?;
        let run = ending.run.as_ref()?;
        let later_files = &self.files[index + 1..];
        if later_files.is_empty() {
            // The live file may begin an event at any moment.
            return Some(0);
        }
        let mut wanted_from = None;
        for file in later_files {
            // An event that is due to be evicted needs its history too, since readers list it until then.
            for holding in file.holdings.rules.values() {
                for piece in pieces(holding) {
                    let lacks_history = piece.begins_here && piece.rows_before < piece.history_rows;
                    if lacks_history && piece.id.run == *run {
                        wanted_from = Some(piece.first_sample.min(wanted_from.unwrap_or(u64::MAX)));
                    }
                }
            }
        }
        let last_sample = ending.last_sample?;
        wanted_from.filter(|&first| first <= last_sample)
    }

    pub fn keeps_nothing_of(&self, index: usize) -> bool {
        let mut tracks = self.files[index].holdings.endings.keys();
        self.kept_in(index) == 0 && tracks.all(|&track| self.wanted_after(index, track).is_none())
    }

    /// About how large an archive will be once it is thinned.
    pub fn bytes_kept_of(&self, index: usize) -> u64 {
        let file = &self.files[index];
        file.bytes.min(file.holdings.header_bytes + self.kept_in(index))
    }

    fn kept_in(&self, index: usize) -> u64 {
        let holdings = &self.files[index].holdings;
        let kept_of = |(holder, holding): (&Holder, &Holding)| match self.kept_by_loser(holder) {
            Some(protected) => protected.bytes_in(holdings, holder),
            None => holding.bytes(holding.rows, holding.events).max(1),
        };
        holdings.rules.iter().map(kept_of).sum()
    }
}

/// About how many bytes of a file a rule could give up. It is 0 only if there is nothing at all.
fn spare_bytes(holdings: &Holdings, holder: &Holder, protected: &Protected) -> u64 {
    match holdings.rules.get(holder) {
        Some(holding) if protected.leave_new_spare(holding) => {
            let held = holding.bytes(holding.rows, holding.events);
            held.saturating_sub(protected.bytes_in(holdings, holder)).max(1)
        }
        _ => 0,
    }
}
