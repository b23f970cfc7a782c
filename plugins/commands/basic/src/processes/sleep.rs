//! `sleep`.

use std::{thread, time::Duration};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{duration, require},
    report::print,
};

const HELP: &str = "\
Usage: sleep NUMBER[s|m|h|d]...

Waits for the sum of the times. A number may have a fraction, or be `infinity`.";

/// More than a command line can run, and little enough for a clock in nanoseconds.
pub(super) const FOREVER: Duration = Duration::from_secs(u32::MAX as u64);

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut times = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("help") => return print(HELP),
            Value(time) => times.push(duration(&time)?.min(FOREVER)),
            other => return Err(other.unexpected().into()),
        }
    }
    require(&times)?;
    times.into_iter().for_each(thread::sleep);
    Ok(0)
}
