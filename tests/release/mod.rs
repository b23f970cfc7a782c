//! What a release is made of, and what it promises to later ones.

mod dist;
mod formats;
mod interfaces;

use std::{fs, path::PathBuf};

use crate::support::*;

/// A file that 0.1 has written. Nothing under tests/released ever changes: a release that changes a
/// format adds a directory of its own.
fn released(name: &str) -> PathBuf {
    repository().join("tests/released/0.1").join(name)
}
