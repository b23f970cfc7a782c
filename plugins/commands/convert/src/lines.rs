//! Going through the lines of the files on a command line.

use std::{ffi::OsString, io};

use bstr::io::BufReadExt;
use toolcell_command::{Error, Input, warn};

/// Passes each line to `handle`, with its line break. Without `files` it reads stdin. Returns the
/// exit code, which is 1 if a file could not be read.
pub(crate) fn for_each(files: &[OsString], mut handle: impl FnMut(&[u8]) -> io::Result<()>) -> u8 {
    let stdin = ["-".into()];
    let mut code = 0;
    for file in if files.is_empty() { &stdin } else { files } {
        let read = Input::open(file).and_then(|mut input| {
            input.for_byte_line_with_terminator(|line| handle(line).map(|()| true))
        });
        if let Err(error) = read {
            warn(Error::io(file.display(), &error));
            code = 1;
        }
    }
    code
}
