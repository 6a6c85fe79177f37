//! A driver's own statistics, found by name however the driver reorders them.

use std::collections::HashMap;
use std::io;

use super::ethtool_ioctl::{Target, Values};
use crate::nearest;

/// Trims names, and numbers those that repeat: `name#1`, `name#2`.
pub(super) fn distinct(names: &[String]) -> Vec<String> {
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
    for name in names {
        counts.entry(name.trim()).or_default().0 += 1;
    }
    let mut number = |name| {
        let (total, seen) = counts.entry(name).or_default();
        *seen += 1;
        if *total > 1 { format!("{name}#{seen}") } else { name.to_owned() }
    };
    names.iter().map(|name| number(name.trim())).collect()
}

fn find(wanted: &str, names: &[String]) -> Result<usize, String> {
    let position = |wanted: &str| names.iter().position(|name| name == wanted);
    if let Some(index) = position(wanted).or_else(|| position(wanted.strip_suffix("#1")?)) {
        Ok(index)
    } else if position(&format!("{wanted}#2")).is_some() {
        Err(format!("the driver has several of that name; write {wanted}#1, {wanted}#2 and so on"))
    } else if names.is_empty() {
        Err("the driver has no ethtool statistics".to_owned())
    } else {
        let near = nearest(wanted, names.iter().map(String::as_str));
        Err(format!("the driver has none of that name; did you mean \"ethtool:{}\"?", near.escape_debug()))
    }
}

pub(super) struct Ethtool {
    /// Each wanted name's column.
    wanted: Vec<(usize, String)>,
    /// Each one's place among the values, or why it has none.
    pub places: Vec<Result<usize, String>>,
    values: Values,
}

impl Ethtool {
    pub fn open(target: Target, wanted: Vec<(usize, String)>) -> io::Result<Self> {
        let mut ethtool = Self { wanted, places: Vec::new(), values: Values::new(0) };
        ethtool.resolve(target)?;
        Ok(ethtool)
    }

    pub fn resolve(&mut self, target: Target) -> io::Result<()> {
        let names = distinct(&target.names()?);
        self.places = self.wanted.iter().map(|(_, name)| find(name, &names)).collect();
        self.values = Values::new(names.len());
        Ok(())
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.wanted.iter().map(|wanted| wanted.0)
    }

    /// Reports each counter that the driver has at present.
    pub fn read(&mut self, target: Target, mut report: impl FnMut(usize, u64)) -> io::Result<()> {
        if !self.values.read(target)? {
            self.resolve(target)?;
            if !self.values.read(target)? {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        for (column, place) in self.columns().zip(&self.places) {
            if let Ok(place) = place {
                report(column, self.values.get(*place));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_names_are_numbered_and_ambiguous_ones_refused() {
        let mut names: Vec<String> = (0..19_338).map(|n| format!("stat{n}")).collect();
        names.extend(["Tx Queue#", "  drops", "Tx Queue#", "  drops ", " lone"].map(String::from));
        let names = distinct(&names);
        assert_eq!(find("stat19337", &names), Ok(19_337));
        assert_eq!(find("drops#1", &names), Ok(19_339));
        assert_eq!(find("drops#2", &names), Ok(19_341));
        assert_eq!(find("lone#1", &names), find("lone", &names));
        assert!(find("drops", &names).unwrap_err().contains("drops#1, drops#2"));
        assert!(find("lnoe", &names).unwrap_err().contains("ethtool:lone"));
    }
}
