//! A non-interactive bash 5.2, for toolcell's sandbox and for Unix.
//!
//! `syntax` reads a script, `expansion` turns its words into strings, `execution` runs its commands,
//! and `builtins` has those that are part of the shell. All of them work on the `Shell` of `state`.

mod builtins;
mod execution;
mod expansion;
mod invocation;
mod stack;
mod startup;
mod state;
mod syntax;
mod text;
mod unwind;

pub use invocation::main;

/// Parses a script without running it, and returns it in the layout of `declare -f`.
///
/// The words are divided into their parts too, so that a fuzzer reaches all of the parser.
pub fn parse(script: &[u8]) -> Result<Vec<u8>, String> {
    let mut parser = syntax::Parser::new(script, 1);
    parser.extglob = true;
    syntax::parse_parts(script, syntax::Context::Argument);
    let mut printed = Vec::new();
    while let Some(list) = parser.complete_command().map_err(|error| error.message)? {
        for and_or in list {
            printed.extend(syntax::and_or_text(&and_or));
            printed.push(b'\n');
        }
    }
    Ok(printed)
}
