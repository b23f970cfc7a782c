//! The shell's commands and loops, against GNU's.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use toolcell::{Exec, MountMode, Sandbox};

use crate::{
    measure::{Samples, alternate, time},
    report::{Target, row},
    setup::Setup,
};

/// Each filter with its arguments. `cksum` follows it on both sides, so the answers can be compared.
const FILTERS: [&str; 6] = [
    "sed s/user=/name=/",
    "sort",
    "awk '{ sum[$3] += $5 } END { print sum[\"INFO\"], sum[\"WARN\"] }'",
    "cut -d ' ' -f 2,4",
    "wc",
    "grep -E 'WARN.* 9[0-9]+ ms'",
];

/// A directory with the file `log`, of `lines` lines of about 50 bytes.
fn dir_with_log(setup: &Setup, lines: u64) -> Result<PathBuf> {
    let dir = setup.dir()?;
    let mut log = BufWriter::new(File::create(dir.join("log"))?);
    for line in 0..lines {
        // Multiplying by an odd constant scatters the lines, so that they need sorting.
        let scattered = line.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let level = ["INFO", "INFO", "INFO", "WARN"][(scattered >> 62) as usize];
        let id = scattered >> 16;
        let user = scattered % 1000;
        let time = (scattered >> 20) % 1000;
        writeln!(log, "{id:012x} request-{:011} {level} user={user:03} {time} ms", line)?;
    }
    log.flush()?;
    Ok(dir)
}

/// Times `line` in the sandbox and in the machine's bash, and checks that both print the same.
fn against_bash(
    setup: &Setup,
    sandbox: &Sandbox,
    dir: &Path,
    line: &str,
    rounds: usize,
) -> Result<[Samples; 2]> {
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    let mut bash = Command::new("bash");
    bash.args(["-c", line]).current_dir(dir).env("LC_ALL", "C.UTF-8");
    let samples = alternate(
        rounds,
        [
            &mut |_| {
                time(|| {
                    ours = setup.wait(sandbox.exec(Exec::new(line)))?.stdout;
                    Ok(())
                })
            },
            &mut |_| {
                time(|| {
                    theirs = bash.output()?.stdout;
                    Ok(())
                })
            },
        ],
    )?;
    ensure!(ours == theirs && !ours.is_empty(), "`{line}` prints something else than in bash");
    Ok(samples)
}

pub(crate) fn filters(setup: &Setup) -> Result<()> {
    filter(setup, 2_000_000, "100 MB", 3)
}

pub(crate) fn filters_of_a_gigabyte(setup: &Setup) -> Result<()> {
    filter(setup, 20_000_000, "1 GB", 1)
}

fn filter(setup: &Setup, lines: u64, size: &str, rounds: usize) -> Result<()> {
    let dir = dir_with_log(setup, lines)?;
    let sandbox = setup.mount(&dir, MountMode::Held)?;
    for filter in FILTERS {
        let line = format!("{filter} log | cksum");
        let [ours, theirs] = against_bash(setup, &sandbox, &dir, &line, rounds)?;
        let name = filter.split(' ').next().unwrap_or_default();
        row(&format!("`{name}` over {size}"), &ours, "GNU's", &theirs, Target::AtMost(1.5));
    }
    Ok(())
}

pub(crate) fn while_read(setup: &Setup) -> Result<()> {
    const LINE: &str = "n=0; while read -r id rest; do n=$((n + ${#rest})); done < log; echo $n";
    let of_lines = |lines| {
        let dir = dir_with_log(setup, lines)?;
        against_bash(setup, &setup.mount(&dir, MountMode::Held)?, &dir, LINE, 20)
    };
    let [ours, bash] = of_lines(10_000)?;
    row("`while read` over 10,000 lines", &ours, "bash", &bash, Target::AtMost(1.5));
    let [tenth, _] = of_lines(1000)?;
    row("the same", &ours, "a tenth of it", &tenth, Target::AtMost(10.0));
    Ok(())
}

pub(crate) fn first_command(setup: &Setup) -> Result<()> {
    let mut first_ever = |_| {
        let mut toolcell = Command::new(setup.target.join("release/toolcell"));
        toolcell.args(["exec", "-n", "ls /"]);
        toolcell.env("TOOLCELL_HOME", setup.dir()?).env("TOOLCELL_CACHE", setup.dir()?);
        time(|| {
            ensure!(toolcell.output()?.stdout.ends_with(b"workspace\n"));
            Ok(())
        })
    };
    let [ours] = alternate(5, [&mut first_ever])?;
    let budget = Samples(vec![2.0]);
    row(
        "the first ever `ls`, compiling included",
        &ours,
        "the budget",
        &budget,
        Target::AtMost(1.0),
    );
    Ok(())
}
