//! A Python script that times a whole round by itself, so that no pipe wakes it between two calls.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};

use crate::setup::Setup;

/// Each call gives the next figure. The script ends with its stdin, when this is dropped.
pub(crate) fn timed_by(
    setup: &Setup,
    script: &str,
    arguments: &[&std::path::Path],
    round: usize,
) -> Result<impl FnMut(usize) -> Result<f64> + use<>> {
    let mut python = Command::new(setup.target.join("peers/python/bin/python"));
    let mut python = python
        .args(["-I", "-c", script])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut answers, mut timed) =
        (BufReader::new(python.stdout.take().context("no pipe")?).lines(), Vec::new());
    Ok(move |_| {
        if timed.is_empty() {
            writeln!(python.stdin.as_mut().context("no pipe")?, "{round}")?;
            timed = answers
                .next()
                .context("Python did not answer")??
                .split(' ')
                .map(str::parse)
                .collect::<Result<_, _>>()?;
        }
        timed.pop().context("Python timed nothing")
    })
}
