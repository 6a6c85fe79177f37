//! The addresses of the recorders to ask. A name is not looked up here, so that one which is slow to resolve holds up
//! only its own host.

use std::collections::HashSet;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::service::http::Address;
use crate::text_file::read_text;
use crate::usage::usage;

/// The port of an address that states none.
const USUAL_PORT: u16 = 9464;
const MAX_TARGETS: usize = 65_536;

/// An address that has the right form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target(String);

impl Target {
    /// Takes what `--listen` does, and also a name or an IP address with no port.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.starts_with("unix:") || text.starts_with('/') {
            return Ok(Self(text.to_owned()));
        }
        let bare = text.trim_start_matches("http://").trim_end_matches('/');
        if let Ok(ip) = bare.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Ok(Self(SocketAddr::new(ip, USUAL_PORT).to_string()));
        }
        if let Ok(address) = bare.parse::<SocketAddr>() {
            return Ok(Self(address.to_string()));
        }
        let (name, port) =
            bare.split_once(':').map_or((bare, Ok(USUAL_PORT)), |(name, port)| (name, port.parse()));
        // A bare number is a count of tasks, which the system would take for an address.
        let is_a_name = !name.bytes().all(|byte| byte.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        match port {
            Ok(port) if is_a_name => Ok(Self(format!("{}:{port}", name.to_ascii_lowercase()))),
            _ => {
                Err(format!("{text:?} is no address; write one such as node17:9464, 10.0.0.17 or unix:PATH"))
            }
        }
    }

    pub fn resolve(&self) -> Result<Address> {
        self.0.parse().map_err(|_| anyhow!("the name cannot be resolved"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Reads a file of addresses, with blanks, commas or lines between them. It may be an Open MPI host file, whose words such
/// as `slots=8` are passed over. A `#` begins a comment.
pub fn read(path: &Path) -> Result<Vec<Target>> {
    let text = read_text(path)?;
    let mut targets = Vec::new();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let line = line.split('#').next().unwrap_or_default();
        let words = line.split(|it: char| it.is_whitespace() || ",;\"'".contains(it));
        for word in words.filter(|word| !word.is_empty() && !word.contains('=')) {
            let blame = |fault| usage(format!("{}, line {number}: {fault}", path.display()));
            targets.push(Target::parse(word).map_err(blame)?);
        }
    }
    if targets.is_empty() {
        return Err(usage(format!("{} has no address", path.display())));
    }
    Ok(targets)
}

/// Each target once, in order. A scheduler's host file names a host once for each of its tasks.
pub fn without_repeats(mut targets: Vec<Target>) -> Result<Vec<Target>> {
    let mut seen = HashSet::new();
    targets.retain(|target| seen.insert(target.clone()));
    if targets.len() > MAX_TARGETS {
        return Err(usage(format!("{} recorders are too many; the most is {MAX_TARGETS}", targets.len())));
    }
    Ok(targets)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn targets_in(text: &str) -> Result<Vec<String>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        Ok(without_repeats(read(file.path())?)?.iter().map(Target::to_string).collect())
    }

    #[test]
    fn a_host_file_is_read_as_schedulers_and_people_write_it() {
        let text = "\u{feff}# rack 4\r\nNode1 slots=8\r\nnode1\n\n 10.0.0.2:9000, fe80::1 # spare\nhttp://n3:1/\runix:/run/a";
        let wanted = ["node1:9464", "10.0.0.2:9000", "[fe80::1]:9464", "n3:1", "unix:/run/a"];
        assert_eq!(targets_in(text).unwrap(), wanted);
    }

    #[test]
    fn what_is_no_address_is_refused_with_its_line() {
        for word in ["8", "node[1-4]", "node1:http", "node1:70000", "https://node1", ":9464"] {
            let error = targets_in(&format!("good\n{word}\n")).unwrap_err().to_string();
            assert!(error.contains("line 2") && error.contains(word), "{error}");
        }
    }
}
