//! The four ways in which rows reach a track. Each of them ends up as a [`Source`].
//!
//! | Way | Its source |
//! |---|---|
//! | An application pushes rows | [`push::PushSource`] |
//! | An application's workers update counters | [`counters::SummingSource`] |
//! | A device is read | Whichever [`device::Device`] opens |
//! | A user brings a source | That one, inside [`checked::Checked`] |
//!
//! [`node`] turns a rules file and some devices into tracks, with the help of [`fitting`].

pub(crate) mod card;
pub(crate) mod checked;
pub(crate) mod counters;
pub(crate) mod device;
pub(crate) mod fitting;
pub(crate) mod node;
pub(crate) mod push;

use traceback_diag_sampler::{Port, Source};
use traceback_rules::RuleSet;

use crate::error::Error;

/// What the outputs call the device when the counters are a program's own.
pub(crate) const APPLICATION: &str = "application";

/// How a track is to be fed. No device has been touched yet.
pub(crate) enum Feed {
    /// Its ring is made later, since that may have to lie in the black box.
    Push,
    Device(device::Device),
    /// A port whose card another track reads.
    Port(card::Follower),
    Source(Box<dyn Source>),
}

/// A track as it is asked for.
pub(crate) struct TrackSpec {
    pub feed: Feed,
    /// It has one period.
    pub set: RuleSet,
    /// What the outputs call its device, unless that is left to its source.
    pub device: Option<String>,
}

impl TrackSpec {
    /// A track that a program feeds. There `port=device` is port 0.
    pub fn of_program(feed: Feed, mut set: RuleSet) -> Result<Self, Error> {
        if let Some(counter) = set.counters.iter().find(|counter| counter.period_ns.is_some()) {
            return Err(Error::Config(format!(
                "\"{}\" has a period of its own, but a program's counters are sampled together; give it a track of \
                 its own",
                counter.name
            )));
        }
        fitting::put_on_port(&mut set.counters, &Port::default());
        Ok(Self { feed, set, device: None })
    }
}

impl Feed {
    /// Whether its rows end in mask words.
    pub fn is_masked(&self) -> bool {
        match self {
            Self::Push | Self::Port(_) => false,
            Self::Device(device) => device.selection.is_masked(),
            Self::Source(source) => source.info().masked,
        }
    }

    /// Whether bad readings have been taken out of its rows, as they are by polled sources and by a replay.
    pub fn is_mended(&self) -> bool {
        match self {
            Self::Push | Self::Port(_) => false,
            Self::Device(device) => !device.selection.is_hardware(),
            Self::Source(source) => source.info().is_replay,
        }
    }

    /// Whether it reads DOCA's hardware counters.
    pub fn is_hardware(&self) -> bool {
        matches!(self, Self::Port(_))
            || matches!(self, Self::Device(device) if device.selection.is_hardware())
    }
}
