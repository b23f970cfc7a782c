//! `find`, as GNU find 4.9 behaves.

mod entry;
mod exec;
mod expression;
mod format;
mod parse;
mod test;
mod walk;

use std::io::Write;

use toolcell_command::{Result, Stdout};

use self::{parse::Request, walk::Walk};

/// The name and the number of the sandbox's one user and group, which own every file.
const OWNER: &str = "sandbox";
const OWNER_ID: u64 = 1000;

pub(crate) fn main(mut parser: lexopt::Parser) -> Result<u8> {
    match parse::parse(parser.raw_args()?.collect())? {
        Request::Help => Ok(Stdout.write_all(include_bytes!("help.txt")).map(|()| 0)?),
        Request::Run { starts, settings, expression } => {
            let has_failed = Walk::new(settings, expression).run(&starts)?;
            Ok(has_failed.into())
        }
    }
}
