//! Writes results to files: rows in other formats, and the destination that every command writes through.

pub mod columnar;
mod destination;
pub mod lines;
mod names;
pub mod perfetto;
mod printers;
pub mod table;
mod units;

pub use destination::{Destination, regular_file};
