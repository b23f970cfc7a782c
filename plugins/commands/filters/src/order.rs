//! Checking that the inputs of `comm` and `join` are sorted.

use std::ffi::OsString;

use toolcell_command::{Input, Result, fail, report::Context, warn};

#[derive(Default)]
pub(crate) struct OrderCheck {
    /// Set by `--check-order` and `--nocheck-order`. Otherwise disorder is a warning, and only once
    /// a line has been without a partner.
    pub(crate) is_forced: Option<bool>,
    pub(crate) has_seen_unpaired: bool,
    is_unsorted: [bool; 2],
}

impl OrderCheck {
    /// Takes note of a line of the input `side` that sorts before the previous one.
    pub(crate) fn report(&mut self, side: usize) -> Result<()> {
        let message = format!("file {} is not in sorted order", side + 1);
        match self.is_forced {
            Some(true) => fail!("{message}"),
            None if self.has_seen_unpaired && !self.is_unsorted[side] => {
                warn(message);
                self.is_unsorted[side] = true;
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn finish(&self) -> Result<u8> {
        if self.is_unsorted.contains(&true) {
            fail!("input is not in sorted order");
        }
        Ok(0)
    }
}

pub(crate) fn open_both(names: &[OsString]) -> Result<[Input; 2]> {
    match names {
        [first, second] if first == "-" && second == "-" => fail!("both files can't be stdin"),
        [first, second] => {
            Ok([Input::open(first).about(first)?, Input::open(second).about(second)?])
        }
        [] | [_] => fail!("missing operand"),
        _ => fail!("extra operand"),
    }
}
