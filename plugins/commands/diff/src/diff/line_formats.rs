//! The output of `--old-line-format` and the like.

use std::io::Write;

use toolcell_command::{Error, Result, Stdout};

use super::{
    changes::{Comparison, Row},
    options::Options,
};

pub(super) fn print(comparison: &Comparison<'_>, options: &Options) -> Result<()> {
    let formats = options.line_formats.each_ref();
    let [removed, added, shared] =
        formats.map(|format| format.as_ref().map_or(&b"%l\n"[..], |it| it.as_encoded_bytes()));
    for row in comparison.rows() {
        match row {
            Row::Shared { old, .. } => print_line(shared, &comparison.old, old)?,
            Row::Changed(mut change) => {
                change.old.try_for_each(|index| print_line(removed, &comparison.old, index))?;
                change.new.try_for_each(|index| print_line(added, &comparison.new, index))?;
            }
        }
    }
    Ok(())
}

fn print_line(mut format: &[u8], lines: &[&[u8]], index: usize) -> Result<()> {
    let line = lines[index];
    loop {
        format = match format {
            [] => return Ok(()),
            [b'%', b'L', rest @ ..] => Stdout.write_all(line).map(|()| rest),
            [b'%', b'l', rest @ ..] => {
                Stdout.write_all(line.strip_suffix(b"\n").unwrap_or(line)).map(|()| rest)
            }
            [b'%', b'd', b'n', rest @ ..] => write!(Stdout, "{}", index + 1).map(|()| rest),
            [b'%', b'%', rest @ ..] => Stdout.write_all(b"%").map(|()| rest),
            [b'%', ..] => {
                return Err(Error::new("only %L, %l, %dn and %% are supported in a line format"));
            }
            [byte, rest @ ..] => Stdout.write_all(&[*byte]).map(|()| rest),
        }?;
    }
}
