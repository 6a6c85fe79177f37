//! The types through which a program configures, starts and controls an engine.

pub(crate) mod builder;
pub(crate) mod config;
pub(crate) mod engine;
pub(crate) mod handle;
pub(crate) mod rule;
pub(crate) mod window;
