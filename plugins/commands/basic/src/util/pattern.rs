//! Wildcards, as in `ls --ignore`.

use lexopt::Parser;
use toolcell_command::{
    Result,
    arguments::{invalid, text},
    fail,
    report::quote,
};

/// Reads a pattern for file names.
pub(crate) fn pattern(parser: &mut Parser) -> Result<glob::Pattern> {
    let text = text(parser)?;
    // The library has no escapes, and knows only `!` for negation.
    if text.contains('\\') || text.contains("[:") {
        fail!("escapes and character classes are not supported in the pattern {}", quote(&text));
    }
    glob::Pattern::new(&text.replace("[^", "[!")).map_err(|_| invalid("pattern", text))
}
