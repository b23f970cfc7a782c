//! Reading scripts.
//!
//! As in bash, there are two steps. The [`Parser`] reads one complete command at a time, and finds
//! only where each word ends. A word is divided into [`Part`]s when it is first expanded, so a bad
//! substitution is an error at run time, and brace expansion works on the word as it was written.
//!
//! brush-parser, the one library that knows bash's grammar, reads UTF-8 only, and takes a whole
//! script at once. A shell must take any bytes, and let one command change how the next is read.

mod assignment;
mod command;
mod compound;
mod condition;
mod parameter;
mod parser;
mod print;
mod redirect;
mod scan;
mod tree;
mod word;

pub(crate) use assignment::{AssignedValue, Assignment, array_words, split_keyed, split_reference};
pub(crate) use condition::{is_binary_test, is_unary_test};
pub(crate) use parameter::{Anchor, Name, Operator, Parameter};
pub(crate) use parser::{Aliases, Construct, Parser, RESERVED_WORDS, SyntaxError};
pub(crate) use print::{and_or_text, command_text, exported_function_text, function_text, heading};
pub(crate) use scan::{construct_end, matching_end};
pub(crate) use tree::*;
pub(crate) use word::{Context, Part, Word, parse_parts};
