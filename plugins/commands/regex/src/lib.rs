//! POSIX regular expressions with GNU's extensions, over bytes, on top of `regex-automata`.
//!
//! A [`Regex`] finds the longest of the matches that start first, and its groups. A [`LineFinder`]
//! finds the lines that match in a buffer of many. [`Syntax`] says how a pattern is read.

mod backtrack;
mod bracket;
mod error;
mod lines;
mod pcre;
mod regex;
mod syntax;
mod text;
mod translate;
mod translation;

pub use error::Error;
pub use lines::LineFinder;
pub use pcre::{PerlClasses, pcre_to_fancy};
pub use regex::{Captures, Regex};
pub use syntax::{Dialect, Extent, Syntax};
pub use text::{characters, first_character, locale_is_utf8};
