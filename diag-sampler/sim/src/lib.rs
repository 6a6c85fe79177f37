//! A simulated DOCA Telemetry Diag, which tests load through the same loader as the real libraries.
//!
//! It has two devices: `0000:03:00.0` (`mlx5_0`, `p0`), and `0000:01:00.0`, which lacks Diag. Every value
//! is [`value`] of its ID and sample number, so a test can check each row that it reads back. It models
//! the documented API, not firmware.
//!
//! The variable `TRACEBACK_SIM` holds settings such as `total=500,paced=1`:
//!
//! | Setting | Effect |
//! |---|---|
//! | `total` | After this many samples, send SIGINT to the process |
//! | `paced` | Samples arrive in real time, and overrun the ring; otherwise all are ready at once |
//! | `cycle`, `high` | The [`SQUARE`] counter is 1 for the last `high` of each `cycle` samples |
//! | `lose_every` | Each sample whose number ends a stretch of this length is lost |
//! | `fail_at`, `refusals` | Queries fail from this sample; so many openings then fail; 100 samples are lost |
//! | `step_at`, `offset_s` | The clock jumps 37 s at this sample; it starts so far ahead of the host's |
//! | `log_max` | log2 of the largest ring |
//! | `in_use`, `no_rtc`, `no_permission`, `slow` | Those faults; `slow` grants twice the period |
//!
//! If `TRACEBACK_SIM_STATE` names a file, the open handles and forced openings are kept in it.

mod abi;
mod device;

use std::io;
use std::path::Path;

/// A counter that rises by about 1000 a sample.
pub const STEADY: u64 = 0x1020_0001_0000_0000;
/// A gauge that is 0 or 1.
pub const SQUARE: u64 = 0x1160_000d_0000_0000;
/// IDs from here up are unsupported.
pub const UNSUPPORTED: u64 = 0xf000_0000_0000_0000;

/// What `id` reads at `sample`, for any ID but [`SQUARE`].
pub fn value(id: u64, sample: u64) -> u64 {
    (id & 0xffff) * 1_000_003 + sample * 1000 + ((sample ^ id).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56)
}

/// Links the library, which Cargo builds beside the running test, into `folder` under DOCA's two names.
pub fn install(folder: &Path) -> io::Result<()> {
    let library = std::env::current_exe()?.with_file_name("libtraceback_doca_sim.so");
    for name in ["libdoca_common.so.2", "libdoca_telemetry.so.2"] {
        std::os::unix::fs::symlink(&library, folder.join(name))?;
    }
    Ok(())
}
