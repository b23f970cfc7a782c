//! `grep` and ripgrep, over the same real files.

use std::{collections::BTreeSet, path::Path, process::Command};

use anyhow::{Result, ensure};
use serde_json::json;
use toolcell::MountMode;

use crate::{
    measure::{Samples, alternate, time},
    report::{Target, headline, row},
    setup::Setup,
};

pub(crate) const PATTERN: &str = r"(TODO|FIXME)\(\w+\)|function \w+Error\(";

pub(crate) fn both_trees(setup: &Setup) -> Result<()> {
    let peers = setup.target.join("peers");
    tree(setup, &peers.join("node_modules"), 2_000, 1.5)?;
    let [ours, theirs] = tree(setup, &peers, 20_000, 1.0)?;
    headline("grep over a large tree of real files", &ours, "rg -j1", &theirs);
    Ok(())
}

fn tree(setup: &Setup, dir: &Path, at_least: usize, target: f64) -> Result<[Samples; 2]> {
    // The flags make it pick the files that `grep` picks.
    let ripgrep = |arguments: &[&str]| {
        let mut command = Command::new("rg");
        command.args(["-j1", "--no-config", "--hidden", "--no-require-git", "--no-ignore-parent"]);
        command.args(["--no-ignore-global", "--no-ignore-dot"]).args(arguments).arg(".");
        anyhow::Ok(String::from_utf8_lossy(&command.current_dir(dir).output()?.stdout).into_owned())
    };
    let files = ripgrep(&["--files"])?.lines().count();
    ensure!(files >= at_least, "{} has only {files} files", dir.display());

    let sandbox = setup.mount(dir, MountMode::ReadOnly)?;
    let ours = || setup.call(&sandbox, "grep", json!({ "pattern": PATTERN, "limit": 1_000_000 }));
    let theirs = || ripgrep(&["--line-number", PATTERN]);
    let found = places(&ours()?.text());
    ensure!(!found.is_empty() && found == places(&theirs()?), "the two find different lines");

    let [ours, theirs] = alternate(20, [&mut |_| time(ours), &mut |_| time(theirs)])?;
    row(&format!("`grep`, {files} real files"), &ours, "`rg -j1`", &theirs, Target::AtMost(target));
    Ok([ours, theirs])
}

/// The `path:line` of each match.
fn places(lines: &str) -> BTreeSet<String> {
    let place =
        |line: &str| Vec::from_iter(line.trim_start_matches("./").split(':').take(2)).join(":");
    lines.lines().map(place).collect()
}
