//! The colors of `--color=always`.

use std::io::{self, Write};

use toolcell_command::Stdout;

use super::options::Options;

/// Each value is the number in a terminal's escape sequence.
#[derive(Clone, Copy)]
pub(super) enum Color {
    Header = 1,
    Removed = 31,
    Added = 32,
    Range = 36,
}

impl Color {
    /// Prints `parts`, in this color if colors are wanted.
    pub(super) fn print(self, options: &Options, parts: &[&[u8]]) -> io::Result<()> {
        if options.color {
            write!(Stdout, "\x1b[{}m", self as u8)?;
        }
        parts.iter().try_for_each(|part| Stdout.write_all(part))?;
        if options.color {
            Stdout.write_all(b"\x1b[0m")?;
        }
        Ok(())
    }
}
