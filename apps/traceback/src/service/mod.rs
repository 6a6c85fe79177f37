//! The running recorder as the rest of a site sees it: its health, its statistics, its labels, and the HTTP
//! server that answers for it.
//!
//! Requests are served on threads that the sampler and the writers never wait for.

pub mod bulletin;
pub mod health;
pub mod http;
mod label_file;
pub mod labels;
pub mod latest_events;
mod metrics;
pub mod recorder;
pub mod summary;
