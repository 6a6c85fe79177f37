//! Reading several hosts' files at once.

use std::path::PathBuf;

use traceback_read::{Error, Files, Options};

use crate::support::{Scene, lines_of};

/// Each host has one more sample than the one before.
fn rack(folder: &tempfile::TempDir) -> Vec<PathBuf> {
    let hosts = "abcdefghijklmnopqrs";
    let scene = |n: usize| Scene { host: &hosts[n..=n], samples: 2000 + n as u64, ..Scene::PLAIN };
    (0..hosts.len()).map(|n| scene(n).write(folder.path())).collect()
}

#[test]
fn each_share_has_its_own_runs_and_together_they_have_every_sample_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let files = Files::open(rack(&folder)).unwrap();
    assert_eq!(files.in_shares(lines_of).unwrap().concat(), lines_of(&files).unwrap());

    let hosts_of = |files: &Files| files.runs().map(|run| run.host().to_owned()).collect::<String>();
    let nested = files.in_shares(|share| share.in_shares(|same| Ok::<_, Error>(hosts_of(same)))).unwrap();
    assert_eq!(nested.concat().join(" "), "a b c d e f g h i j k l m n o p q r s");
    let failure =
        files.in_shares(|share| if *hosts_of(share) >= *"e" { Err(hosts_of(share)) } else { Ok(()) });
    assert_eq!(failure, Err("e".to_owned()));
}

#[test]
fn files_that_are_verified_at_once_are_told_of_in_order_each_with_its_own_result() {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = rack(&folder);
    std::fs::remove_file(&paths[3]).unwrap();
    let (mut told, mut errors) = (Vec::new(), 0);
    let outcome = Options::new().verify_each(&paths, |verified| {
        match verified {
            Ok((path, found)) => told.push((path.to_owned(), found.samples)),
            Err(_) => errors += 1,
        }
        Ok::<(), Error>(())
    });
    outcome.unwrap();
    paths.remove(3);
    assert_eq!(told, Vec::from_iter(paths.into_iter().zip((2000..).filter(|&samples| samples != 2003))));
    assert_eq!(errors, 1);
}
