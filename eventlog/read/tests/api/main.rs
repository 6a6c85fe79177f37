//! Tests of the crate through its public API.

mod analysis;
mod csv;
mod diagnosis;
mod dumps;
mod events;
mod files;
mod folders;
mod following;
mod limits;
mod recorder;
mod rotation;
mod samples;
mod shares;
mod spans;
mod special_runs;
mod support;
