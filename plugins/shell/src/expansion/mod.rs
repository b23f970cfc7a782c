//! Turning words into strings, and reading and writing the variables that they name.
//!
//! Braces are expanded first, on a word's text. Tildes, parameters, arithmetic and commands then
//! go, from left to right, into a buffer that remembers which bytes were quoted. From the buffer
//! come either fields, which are matched with file names, or one string or pattern.

mod arithmetic;
mod assign;
mod brace;
mod buffer;
mod glob;
mod operator;
mod parameter;
mod prompt;
mod reference;
mod word;

pub(crate) use assign::Element;
pub(crate) use buffer::Separators;
pub(crate) use reference::Reference;
pub(crate) use word::Purpose;
