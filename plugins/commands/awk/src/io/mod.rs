//! The files and commands that a program reads and writes.

mod in_place;
mod reader;
mod streams;

pub(crate) use in_place::InPlace;
pub(crate) use reader::{Reader, Terminator};
pub(crate) use streams::Streams;
