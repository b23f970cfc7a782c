//! Runs each command beside the real program, and compares all that they do.

mod archive;
mod native;
mod rg;
mod sed;
mod sed_random;
mod support;
mod wc;
