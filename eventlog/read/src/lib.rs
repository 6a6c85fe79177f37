//! Reads what traceback recorded: recordings, text logs, and CSV files of counters.
//!
//! [`Files`] opens any number of files and folders, and puts them in the order in which they were written. From there you
//! can list the [events](Files::events), get one counter as a [series](Files::series), stream every
//! [sample](Files::read), or take the [excerpt](Files::excerpt) around an event and [analyse](Analysis) it.
//! [`Files::diagnose`] says what broke, and where. The `traceback` program's own views are built on this API.
//!
//! ```
//! use traceback_read::{Analysis, Files};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../apps/traceback/tests/data/format-1.tbr");
//! let files = Files::open([path])?;
//!
//! let events = files.events()?;
//! assert_eq!(events[0].rule().name(), "high");
//! assert_eq!(events[0].duration_ns(), Some(160_000_000));
//!
//! let received = files.series("rx_bytes")?;
//! assert_eq!(received.readings()[1].value, 52_117);
//! assert_eq!(received.readings()[1].rate, Some(903_000.0));
//!
//! let analysis = Analysis::of(&files.excerpt(&events[0])?)?;
//! assert_eq!(analysis.headline(), "Only level rose.");
//! # Ok::<(), traceback_read::Error>(())
//! ```
//!
//! # What it promises
//!
//! - It never prints, and no file makes it panic. Damage is skipped, and reported to your [`Observer`].
//! - A method that takes a callback streams, in memory that does not grow with the files. The callback may
//!   fail with your own error type, which stops the reading.
//! - Sentences for people, such as a headline or an error's text, may be worded better in a later release.
//! - Each call reads the files from their start, so it also sees what a live recorder has added to them
//!   since. They are kept open, so no rotation takes one away.
//!
//! # Words
//!
//! A *run* is one start of a recorder, and may fill many files. A *sample* is one reading of the run's
//! *counters*. A counter is a running *total*, such as bytes received, or a *gauge*, such as a queue's depth.
//! A *rule* begins and ends an *event*. A *capture* is what the recorder keeps of overlapping events: the
//! *history* before the first, and every sample until the last one ends.
//!
//! A recorder of several devices, sources or periods has a *track* for each. Every track is a [`Run`] of its own,
//! with its own samples and events. [`Files::companions`] and [`Files::read_in_time_order`] put them side by side.
//!
//! [`Files::between`] narrows the samples to a span of time, and [`Files::spans`] gives an excerpt where there is no event.
//!
//! Times are nanoseconds since 1970 on the samples' own [`Clock`], unless their name says `utc`.

// Each folder imports only from those before it in this order: `table`, `dump`, `files`, `events`, `series`,
// `diagnosis`, `analysis`. The single files are the base that all of them may use.
mod analysis;
mod clock;
mod dates;
mod derived;
mod diagnosis;
mod dump;
mod error;
mod events;
mod evicted;
mod files;
mod locking;
mod matching;
mod observer;
mod omitted;
mod rule;
mod run;
mod series;
mod table;
mod words;

pub use analysis::{Analysis, Blip, Direction, Incident, Level, Levels, Move, Party};
pub use clock::{Clock, ClockKind};
pub use diagnosis::{
    Advice, Affected, Confidence, Diagnosis, Effect, Evidence, Explanation, NotRecorded, RuledOut, Times,
};
pub use error::{Error, Fault};
pub use events::{Event, Measurement, News};
pub use evicted::Evicted;
pub use files::{Files, Format, Options, Verification, verify};
pub use observer::{Damage, Observer, Warning};
pub use omitted::Omitted;
pub use rule::Rule;
pub use run::{Counter, HostClock, Kind, Run};
pub use series::{
    Bucket, Count, Entry, Excerpt, Extremes, Gap, Moment, Nearness, Reading, Sample, Series, Summary,
};
pub use table::TimeUnit;
pub use traceback_rows::Timing;
pub use words::{date_ns, duration_text, milliseconds_text};
