//! Streams written through both outputs and read back: whole, damaged, and with stores that refuse them.

mod atlas;
mod damage;
mod disk;
mod loss;
mod random;
mod reloads;
mod round_trip;
mod support;
mod text_log;
mod write_limit;
