//! From the text of a program to its syntax tree.

pub(crate) mod ast;
mod builtin;
mod escape;
mod expression;
mod lexer;
mod parser;
mod statement;
mod token;

use std::fmt::Display;

pub(crate) use builtin::{Builtin, Parameter};
pub(crate) use escape::unescape;
pub(crate) use parser::parse;
use toolcell_command::Error;

/// An error in the text of a program. These exit with 1, and those of a running program with 2.
pub(crate) fn error(line: u32, message: impl Display) -> Error {
    Error::new(format_args!("line {line}: {message}")).with_code(1)
}
