//! Which CPU the sampler gets, and which are left to the engine's other threads.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

/// The value of `--cpu`.
#[derive(Clone, Copy)]
pub enum CpuChoice {
    Pinned(usize),
    Unpinned,
}

impl FromStr for CpuChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self::Unpinned);
        }
        text.parse().map(Self::Pinned).map_err(|_| "use a CPU's number, or none")
    }
}

#[derive(Clone)]
pub struct Placement {
    /// The CPU that the sampler is pinned to, if it is pinned.
    pub sampler: Option<usize>,
    /// The CPUs that the writers may use.
    pub others: Vec<usize>,
    /// Keeps other recorders off the sampler's CPU, for as long as it is open.
    _claim: Option<Arc<File>>,
}

impl Placement {
    /// Shares out the CPUs that this process may use. With no `choice`, the sampler gets the last of them
    /// that no other recorder has.
    pub fn new(choice: Option<CpuChoice>) -> Self {
        let allowed = core_affinity::get_core_ids().unwrap_or_default();
        let mut others: Vec<usize> = allowed.iter().map(|core| core.id).collect();
        let folders = Path::new("/sys/devices/system/cpu");
        let Choice { cpu: sampler, claim } = match choice {
            Some(CpuChoice::Pinned(cpu)) => {
                Choice::claim(cpu, folders).unwrap_or(Choice { cpu: Some(cpu), claim: None })
            }
            Some(CpuChoice::Unpinned) => Choice { cpu: None, claim: None },
            None => Choice::among(&others, folders),
        };
        // The writers keep off the sampler's CPU, unless that would pin them all to a single one.
        if others.len() > 2 {
            others.retain(|&cpu| Some(cpu) != sampler);
        }
        Self { sampler, others, _claim: claim.map(Arc::new) }
    }
}

struct Choice {
    cpu: Option<usize>,
    claim: Option<File>,
}

impl Choice {
    /// With more recorders than CPUs, the rest spread themselves by their process IDs.
    fn among(cpus: &[usize], folders: &Path) -> Self {
        cpus.iter().rev().find_map(|&cpu| Self::claim(cpu, folders)).unwrap_or_else(|| {
            let index = (std::process::id() as usize).checked_rem(cpus.len());
            Self { cpu: index.map(|index| cpus[index]), claim: None }
        })
    }

    /// `None` if another recorder has this CPU. A claim is a lock on the CPU's folder in sysfs, which needs no
    /// privilege, leaves no file behind, and ends with its process.
    fn claim(cpu: usize, folders: &Path) -> Option<Self> {
        let folder = File::open(folders.join(format!("cpu{cpu}"))).ok();
        if let Some(Err(TryLockError::WouldBlock)) = folder.as_ref().map(File::try_lock) {
            return None;
        }
        Some(Self { cpu: Some(cpu), claim: folder })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recorders_take_different_cpus_and_give_them_back() {
        let folder = tempfile::tempdir().unwrap();
        for cpu in 0..3 {
            std::fs::create_dir(folder.path().join(format!("cpu{cpu}"))).unwrap();
        }
        let choose = || Choice::among(&[0, 1, 2], folder.path());
        let (first, second) = (choose(), choose());
        assert_eq!([first.cpu, second.cpu], [Some(2), Some(1)]);
        drop(first);
        assert_eq!(choose().cpu, Some(2));
    }
}
