//! The tools that read, search and edit files.

mod edit;
mod glob;
mod grep;
mod libc;
mod lines;
mod literals;
mod media;
mod paths;
mod read;
mod replace;
mod search;
mod skill;
mod text;
mod tree;
mod walk;
mod write;
