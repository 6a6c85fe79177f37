//! One module for each part of `docs/performance.md`.

pub mod instructions;
pub mod linux;
pub mod readers;
pub mod samples;
pub mod size;
