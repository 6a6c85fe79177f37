//! A simulated DOCA Telemetry library, which tests load through the same loader as the real libraries.
//!
//! It has a card with two ports, `0000:03:00.0` (`mlx5_0`, `p0`) and `0000:03:00.1` (`mlx5_1`, `p1`), and
//! the device `0000:01:00.0`, which lacks Diag. Every value is [`value`] of its ID and sample number, so a
//! test can check each row that it reads back. It models the documented API, not firmware.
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
//! | `fail_every` | Queries fail in that way each time that so many samples have passed |
//! | `hang_at`, `hang_in_stop` | The query for this sample blocks; a stop blocks. Each lasts until there is a file `resume` |
//! | `stays_away` | Every opening but the first fails, until there is a file `resume` |
//! | `step_at`, `offset_s` | The clock jumps 37 s at this sample; it starts so far ahead of the host's |
//! | `query_ns` | Each query keeps the CPU busy for so long |
//! | `log_max` | log2 of the largest ring |
//! | `least_period` | A shorter period than so many nanoseconds is lengthened to that |
//! | `afresh` | Each start begins again at sample 0, so that it may have another period |
//! | `two_owners` | A card that is owned can be opened again |
//! | `again_every` | One query in so many answers AGAIN |
//! | `only_port` | The IDs of [`STEADY`]'s group are unsupported on any other port |
//! | `refuse_list` | A list of IDs fails with this status, at its last ID, though each ID checks out |
//! | `subfunction` | `mlx5_2` (`enp3s0f0s0`) is listed first, with the address of `p0` and no Diag |
//! | `function` | The PCI function of `p1`, in place of 1 |
//! | `cards`, `faulty` | There are so many cards, the others `mlx5_11` and so on. Only this one fails, hangs, is in use or has the square wave |
//! | `minor`, `layout` | The release is 3.`minor`; PHY's counters have this layout |
//! | `no_phy`, `failing_reads` | PHY is unsupported; so many of its reads and of DPA's fail, from the fourth on |
//! | `in_use`, `no_rtc`, `no_permission`, `slow` | Those faults; `slow` grants twice the period |
//!
//! If `TRACEBACK_SIM_TAPE` names a file, the values are played from that, as `tape.rs` describes.
//!
//! If `TRACEBACK_SIM_STATE` names a file, the open handles and forced openings are kept in it. DOCA's log
//! has one line, on stderr, which gives its level.
//!
//! It is the Telemetry Exporter library too, which is steered by files in the working folder. The service is away while
//! there is a `dts-away`, and a flush blocks while there is a `dts-hangs`. It appends a line to `dts-records` for each
//! record, and keeps the number of open handles in `dts-handles` and the sockets' folder in `dts-folder`.

mod abi;
mod clock;
mod counters;
mod device;
mod domains;
mod exporter;
mod settings;
mod status;
mod tape;

use std::io;
use std::path::Path;

pub use counters::{SQUARE, STEADY, UNSUPPORTED, value};

/// Links the library, which Cargo builds beside the running test, into `folder` under DOCA's names.
pub fn install(folder: &Path) -> io::Result<()> {
    let library = std::env::current_exe()?.with_file_name("libtraceback_doca_sim.so");
    for name in ["libdoca_common.so.2", "libdoca_telemetry.so.2", "libdoca_telemetry_exporter.so.2"] {
        std::os::unix::fs::symlink(&library, folder.join(name))?;
    }
    Ok(())
}
