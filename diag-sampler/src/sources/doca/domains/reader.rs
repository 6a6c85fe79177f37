//! Reads any [`Domain`] into rows: each reply once a sample, with back-off for one that fails.

use super::{Domain, Fetched, Place};
use crate::linux::{Backoff, Moment, Outages, Plan, Reader, Row, Unreadable, Verdict, Wanted};
use crate::source::SourceError;
use crate::sources::listing::{Listing, NamedDevice};

/// The counters that the device has, or with none those that are known in advance.
pub(crate) fn list<D: Domain>(device: Option<NamedDevice>) -> Listing {
    match device {
        None => Listing::known(D::known_names()),
        Some(device) if device.reads_each => {
            D::open(device.name).map(|mut domain| Listing::found(domain.present_names())).unwrap_or_default()
        }
        Some(_) => Listing::default(),
    }
}

pub(crate) fn add<D: Domain>(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    let device = plan.name().to_owned();
    let mut domain = D::open(&device)?;
    let mut calls: Vec<Call<D>> = Vec::new();
    let mut outages = Outages::default();
    for counter in counters {
        let Ok(place) = D::locate(&counter.name) else { continue };
        if let Some(cause) = domain.lacks(&place) {
            plan.refuse(counter, &cause);
            continue;
        }
        let Place { reply, field } = place;
        let index = calls.iter().position(|call| call.reply == reply).unwrap_or_else(|| {
            calls.push(Call { reply, columns: Vec::new(), backoff: Backoff::default() });
            calls.len() - 1
        });
        calls[index].columns.push(Column { index: counter.column, field });
        outages.watch(counter.column, &counter.id);
    }
    let columns = counters.iter().map(|counter| counter.column + 1).max().unwrap_or(0);
    let faults = vec![None; columns];
    let reader = DomainReader { device, domain: Some(domain), started: Vec::new(), calls, faults, outages };
    plan.add_reader(counters.first().map_or(0, |counter| counter.column), reader);
    Ok(())
}

struct Column<D: Domain> {
    index: usize,
    field: D::Field,
}

/// One call to the firmware, and the columns that it fills.
struct Call<D: Domain> {
    reply: D::Reply,
    columns: Vec<Column<D>>,
    backoff: Backoff,
}

struct DomainReader<D: Domain> {
    device: String,
    /// `None` while it cannot be opened again.
    domain: Option<D>,
    /// What a closed domain had started, and could not have stopped while its device was failing.
    started: Vec<D::Reply>,
    calls: Vec<Call<D>>,
    /// For each column, why its latest attempt gave no value.
    faults: Vec<Option<Unreadable>>,
    outages: Outages,
}

impl<D: Domain> DomainReader<D> {
    /// A context does not outlive a reset of its device, so one on which every call fails is made anew.
    fn reopen_if_due(&mut self, moment: Moment) {
        let is_any_due = self.calls.iter().any(|call| call.backoff.allows(moment));
        if is_any_due && self.calls.iter().all(|call| call.backoff.is_failing()) {
            if let Some(mut failing) = self.domain.take() {
                self.started = failing.take_started();
            }
            self.domain = D::open(&self.device).ok();
            if let Some(domain) = &mut self.domain {
                domain.adopt_started(std::mem::take(&mut self.started));
                // What there is to say of the library was said at the first opening.
                while domain.take_remark().is_some() {}
            }
        }
    }
}

impl<D: Domain> Reader for DomainReader<D> {
    fn read(&mut self, moment: Moment, row: &mut Row) -> Verdict {
        self.reopen_if_due(moment);
        for call in self.calls.iter_mut().filter(|call| call.backoff.allows(moment)) {
            let Some(domain) = &mut self.domain else {
                call.backoff.note_failure(moment);
                continue;
            };
            let outcome = domain.fetch(call.reply);
            let cause = match &outcome {
                Ok(Fetched::Values) => Unreadable::Because("the device gives no value for it"),
                Ok(Fetched::Nothing(why)) => Unreadable::Because(why),
                Err(status) => Unreadable::Doca { call: status.call, code: status.code },
            };
            match outcome {
                Ok(_) => call.backoff.reset(),
                Err(_) => call.backoff.note_failure(moment),
            }
            for column in &call.columns {
                let value = outcome.as_ref().ok().and_then(|&fetched| domain.value(&column.field, fetched));
                self.faults[column.index] = value.is_none().then_some(cause);
                if let Some(value) = value {
                    row.set(column.index, value);
                }
            }
        }
        self.outages.note(moment, |column| self.faults[column]);
        Verdict::Keep
    }

    fn take_warning(&mut self) -> Option<String> {
        self.domain.as_mut().and_then(D::take_remark).or_else(|| self.outages.take_warning())
    }
}
