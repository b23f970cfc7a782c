//! POSIX awk, with gawk's common extensions.
//!
//! `syntax` parses a program, `compile` turns it into instructions, and `vm` runs them. Strings
//! are bytes throughout, and are counted in characters unless the locale is C.

mod compile;
mod fields;
mod io;
mod locale;
mod number;
mod options;
mod pattern;
mod syntax;
mod text;
mod value;
mod vm;

use std::io::Write;

use toolcell_command::{Result, Stdout};

use crate::{options::Options, vm::Machine};

/// The command. Returns its exit code.
pub fn main(arguments: lexopt::Parser) -> Result<u8> {
    let Some(options) = Options::parse(arguments)? else {
        Stdout.write_all(options::HELP.as_bytes())?;
        return Ok(0);
    };
    let code = compile::compile(&syntax::parse(&options.program)?)?;
    Machine::run(&code, &options)
}

/// Parses and compiles a program without running it, for a fuzzer.
pub fn check(program: &[u8]) -> Result<()> {
    compile::compile(&syntax::parse(program)?).map(drop)
}
