//! `grep`, as GNU grep 3.8 behaves. It searches a buffer of many lines at a time.

mod filter;
mod matcher;
mod options;
mod perl;
mod print;
mod scan;
mod search;
mod walk;

use std::io::Write;

use toolcell_command::{Result, Stdout, arguments::refuse_variables};
use toolcell_regex::Dialect;

use self::{
    matcher::Matcher,
    options::{HELP, Options, Report},
    search::Search,
    walk::Walk,
};

const NO_MATCH: u8 = 1;
const TROUBLE: u8 = 2;

/// `dialect` is what the name `egrep` or `fgrep` implies.
pub(crate) fn main(parser: lexopt::Parser, dialect: Option<Dialect>) -> Result<u8> {
    let Some(options) = Options::parse(parser, dialect)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    if options.color {
        refuse_variables(&["GREP_COLOR", "GREP_COLORS"])?;
    }
    if options.selects_nothing() && options.report != Report::FilesWithoutMatch {
        return Ok(NO_MATCH);
    }
    let matcher = Matcher::new(&options)?;
    let mut search = Search::new(&options, &matcher);
    let mut has_matched = false;
    for found in Walk::new(&options) {
        match found {
            Ok(file) => has_matched |= search.run(&file)?,
            Err(error) => search.report(error),
        }
        if has_matched && options.report == Report::Nothing {
            return Ok(0);
        }
    }
    Ok(if search.has_failed {
        TROUBLE
    } else if has_matched {
        0
    } else {
        NO_MATCH
    })
}
