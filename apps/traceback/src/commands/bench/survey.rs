//! Observes how a DOCA device behaves. What that means for the manual is judged elsewhere.

use std::time::{Duration, Instant};

use anyhow::Result;
use traceback_diag_sampler::trial::{self, LARGEST_QUERY, MAX_QUERY_SAMPLES, Stamp, Trial};
use traceback_diag_sampler::{Port, SourceError, host_ns};

use super::progress::{Interrupted, Progress};
use super::subject::Subject;

/// A count that has 16 bits must wrap within so many samples.
const SAMPLES_FOR_A_WRAP: usize = (1 << 16) + 2;
/// The longest that samples are read for, in order to see that wrap.
const LONGEST_STREAM: Duration = Duration::from_secs(8);
/// How long they are read for if the period is too long for that.
const SHORT_STREAM: Duration = Duration::from_secs(1);
/// The longest that the ring is left unread, in order to overrun it.
const LONGEST_NEGLECT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(2);
/// A device may give an empty reply though it has samples, so it is asked up to so many times.
const ATTEMPTS: usize = 5;
const ONE_FUNCTION: &str = "DOCA lists no other function of this card";

/// An observation, or the reason that there is none.
pub type Seen<T> = Result<T, String>;

/// Makes a refusal a finding. Only a signal, or another owner of the device, ends the whole command.
pub fn unless_refused<T>(outcome: Result<T>) -> Result<Seen<T>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(error) if error.is::<Interrupted>() => Err(error),
        Err(error) if matches!(error.downcast_ref(), Some(SourceError::InUse(_))) => Err(error),
        Err(error) => Ok(Err(error.to_string())),
    }
}

/// What the device granted when it was asked for the rules' own period.
#[derive(Clone, Copy)]
pub struct Grant {
    pub asked_ns: u64,
    pub period_ns: u64,
    pub sample_bytes: usize,
    pub expected_sample_bytes: usize,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub stamp: Stamp,
    /// Whether the device said that it had lost samples just before this one.
    pub follows_loss: bool,
}

/// Samples as they came, at least two of them.
pub struct Stream {
    pub period_ns: u64,
    pub samples: Vec<Sample>,
    /// The host's UTC before the device was started, and so before the first sample was taken.
    pub started_ns: u64,
    /// The host's UTC once the first sample had arrived.
    pub first_arrived_ns: u64,
}

/// The samples on each side of a pause in which the ring should have been overwritten.
pub struct Overrun {
    pub period_ns: u64,
    pub before: Stamp,
    pub after: Sample,
}

/// How many samples a full ring gave to a query of a recorder's size, and then to a larger one.
pub struct QuerySizes {
    pub usual: Seen<usize>,
    pub larger: Seen<usize>,
}

/// Everything that was observed.
pub struct Survey {
    pub grant: Seen<Grant>,
    pub stream: Seen<Stream>,
    pub overrun: Seen<Overrun>,
    pub query_sizes: Seen<QuerySizes>,
    /// Whether the card's other function was refused as in use, while this one was owned.
    pub is_card_owned_whole: Seen<bool>,
    /// The card's other port, and whether this function accepts an ID of it.
    pub other_port: Seen<(u8, bool)>,
    pub undocumented_ids: Seen<Vec<bool>>,
    pub finds_pcie_link: Seen<bool>,
}

impl Survey {
    /// Samples are watched at the shortest period that was held, since their count then wraps soonest.
    pub fn take(subject: &Subject, shortest_held_ns: Option<u64>, progress: &Progress) -> Result<Self> {
        let device = subject.device.as_str();
        progress.begin("Asking about the card")?;
        let other = trial::other_function_of(device).ok_or_else(|| ONE_FUNCTION.to_owned());
        let mut survey = Self {
            grant: unless_refused(grant(subject))?,
            is_card_owned_whole: with_other(&other, |other| is_card_owned_whole(subject, other))?,
            other_port: with_other(&other, |other| other_port(device, other))?,
            undocumented_ids: unless_refused(trial::accepts_undocumented_ids(device).map_err(Into::into))?,
            finds_pcie_link: trial::finds_pcie_link(device).map_err(|error| error.to_string()),
            ..Self::unseen("no samples could be read")
        };
        let period_ns = shortest_held_ns.unwrap_or(subject.set.period_ns);
        if let Err(reason) = unless_refused(survey.watch_samples(subject, period_ns, progress))? {
            survey.stream = survey.stream.or(Err(reason));
        }
        Ok(survey)
    }

    /// A survey in which nothing was observed, for that reason.
    pub fn unseen(reason: &str) -> Self {
        Self {
            grant: Err(reason.to_owned()),
            stream: Err(reason.to_owned()),
            overrun: Err(reason.to_owned()),
            query_sizes: Err(reason.to_owned()),
            is_card_owned_whole: Err(reason.to_owned()),
            other_port: Err(reason.to_owned()),
            undocumented_ids: Err(reason.to_owned()),
            finds_pcie_link: Err(reason.to_owned()),
        }
    }

    fn watch_samples(&mut self, subject: &Subject, period_ns: u64, progress: &Progress) -> Result<()> {
        progress.begin("Watching the samples' numbers and times")?;
        let started_ns = host_ns();
        let mut trial = Trial::start(&subject.device, &subject.ids(), period_ns)?;
        anyhow::ensure!(
            trial.sample_bytes == trial.expected_sample_bytes(),
            "the samples' format is unknown"
        );
        let stream = read_stream(&mut trial, started_ns, progress)?;
        let last = stream.samples.last().map(|sample| sample.stamp);
        self.stream = Ok(stream);

        progress.begin("Leaving the device's ring unread")?;
        self.overrun = unless_refused(overrun(&mut trial, last, progress))?;
        // The larger query comes last, because a device that refuses it may refuse everything after it.
        let usual = unless_refused(ask(&mut trial, MAX_QUERY_SAMPLES))?.map(|samples| samples.len());
        let larger = unless_refused(ask(&mut trial, LARGEST_QUERY))?.map(|samples| samples.len());
        // Where the device had failed already, a refusal says nothing about the size of a query.
        self.query_sizes = match &self.overrun {
            Err(reason) if usual.is_err() => Err(reason.clone()),
            _ => Ok(QuerySizes { usual, larger }),
        };
        Ok(())
    }
}

fn with_other<T>(other: &Seen<String>, observe: impl FnOnce(&str) -> Result<T>) -> Result<Seen<T>> {
    match other {
        Ok(other) => unless_refused(observe(other)),
        Err(reason) => Ok(Err(reason.clone())),
    }
}

fn grant(subject: &Subject) -> Result<Grant> {
    let asked_ns = subject.set.period_ns;
    let trial = Trial::start(&subject.device, &subject.ids(), asked_ns)?;
    Ok(Grant {
        asked_ns,
        period_ns: trial.period_ns,
        sample_bytes: trial.sample_bytes,
        expected_sample_bytes: trial.expected_sample_bytes(),
    })
}

fn is_card_owned_whole(subject: &Subject, other: &str) -> Result<bool> {
    // A refusal proves something only if the other function is free while this one is.
    match trial::take_and_release(other) {
        Err(SourceError::InUse(_)) => anyhow::bail!("another program owns {other}"),
        outcome => outcome?,
    }
    let _owner = Trial::start(&subject.device, &subject.ids(), subject.set.period_ns)?;
    match trial::take_and_release(other) {
        Ok(()) => Ok(false),
        Err(SourceError::InUse(_)) => Ok(true),
        Err(error) => Err(error.into()),
    }
}

fn other_port(device: &str, other: &str) -> Result<(u8, bool)> {
    let known_port = |name| Port::of_device(name).filter(|port| port.assumption.is_none());
    match (known_port(device), known_port(other)) {
        (Some(own), Some(other)) if own != other => Ok((other.number, trial::accepts_port(device, &other)?)),
        _ => anyhow::bail!("nothing says that the card has another port"),
    }
}

fn read_stream(trial: &mut Trial, started_ns: u64, progress: &Progress) -> Result<Stream> {
    let period_ns = trial.period_ns.max(1);
    let time_to_wrap = Duration::from_nanos(period_ns.saturating_mul(SAMPLES_FOR_A_WRAP as u64));
    let deadline = Instant::now() + if time_to_wrap < LONGEST_STREAM { LONGEST_STREAM } else { SHORT_STREAM };
    let mut stream = Stream { period_ns, samples: Vec::new(), started_ns, first_arrived_ns: 0 };
    let mut follows_loss = false;
    loop {
        // One more query follows the deadline, so that a thread that was held up still gets its samples.
        let is_last = Instant::now() >= deadline;
        let samples = query(trial, MAX_QUERY_SAMPLES, &mut follows_loss)?;
        if stream.samples.is_empty() {
            stream.first_arrived_ns = host_ns();
        }
        let pause = if samples.len() < MAX_QUERY_SAMPLES { POLL } else { Duration::ZERO };
        stream.samples.extend(samples);
        if is_last || stream.samples.len() >= SAMPLES_FOR_A_WRAP {
            break;
        }
        progress.wait(pause)?;
    }
    anyhow::ensure!(stream.samples.len() >= 2, "too few samples arrived");
    Ok(stream)
}

/// `last` is the latest sample that has been read.
fn overrun(trial: &mut Trial, last: Option<Stamp>, progress: &Progress) -> Result<Overrun> {
    let period_ns = trial.period_ns.max(1);
    let time_to_fill = Duration::from_nanos(period_ns.saturating_mul(trial.ring_samples));
    let neglect = time_to_fill + time_to_fill / 4;
    anyhow::ensure!(neglect <= LONGEST_NEGLECT, "at this period the ring takes too long to fill");
    progress.wait(neglect)?;
    match (last, ask(trial, 1)?.first()) {
        (Some(before), Some(&after)) => Ok(Overrun { period_ns, before, after }),
        _ => anyhow::bail!("no sample arrived after the pause"),
    }
}

/// The first reply that is not empty, if one comes soon.
fn ask(trial: &mut Trial, most_samples: usize) -> Result<Vec<Sample>> {
    let mut follows_loss = false;
    for _ in 0..ATTEMPTS {
        let samples = query(trial, most_samples, &mut follows_loss)?;
        if !samples.is_empty() {
            return Ok(samples);
        }
    }
    Ok(Vec::new())
}

/// An empty reply may report a loss too. `follows_loss` keeps that until there is a sample to mark.
fn query(trial: &mut Trial, most_samples: usize, follows_loss: &mut bool) -> Result<Vec<Sample>> {
    let batch = trial.query(most_samples)?;
    *follows_loss |= batch.follows_loss;
    Ok(trial
        .stamps(batch)
        .map(|stamp| Sample { stamp, follows_loss: std::mem::take(follows_loss) })
        .collect())
}
