//! Compiling input to instructions, a line at a time and in one pass.

mod expression;
mod lexer;
mod parser;
mod statement;

pub(crate) use parser::Parser;
