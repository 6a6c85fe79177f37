//! A *track* is one source read at one period. It has its own row layout, history, evaluator and queue.
//!
//! ```text
//! source -> history -> evaluator -> packer -> queue to the router
//! '-----'   '-----'    '-------'    '---------------------------'
//! sampler   history    detector     capture, slices
//! ```
//!
//! Once it runs, a track never allocates, locks, formats or touches a file of ours, on its loss paths too.
//! Only reopening a source and reloading rules are exempt. If a call to the source hangs, the
//! [`watcher`] carries on in the sampler's place. [`peers`] is all that it knows of other tracks.

pub(crate) mod blind_spot;
pub(crate) mod boxed_clock;
mod calls;
mod capture;
mod clock_notes;
pub(crate) mod detector;
pub(crate) mod history;
pub(crate) mod metering;
pub(crate) mod peers;
mod pending;
pub(crate) mod punctual;
mod reopen;
pub(crate) mod sampler;
pub(crate) mod slices;
pub(crate) mod state;
pub(crate) mod tally;
pub(crate) mod tap;
#[allow(clippy::module_inception, reason = "the other files here are the parts of this one's type")]
pub(crate) mod track;
pub(crate) mod watcher;
